//! A graph may take its observation in several inputs, or as whole numbers. Nodes put before it cut one flat
//! row into those inputs.

use episcope_core::goal::{ACHIEVED, DESIRED, OBSERVATION};
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_policy::{Result, refusal};

use crate::dictionary::{Input, ROW, row_declaration, with_row};
use crate::draft::Draft;
use crate::proto::Proto;

/// Lists the inputs that hold the observation, with commas between them.
const METADATA: &str = "episcope.observation";
/// The input that is the whole of an observation.
const WHOLE: &str = "obs";
const NETHACK_KEYS: [&str; 2] = ["glyphs", "blstats"];
const MOST_ELEMENTS: i64 = 1 << 22;

/// The dictionary's key in the name of an input, as in `obs.glyphs` or `obs_glyphs`.
fn key_of(name: &str) -> &str {
    ["obs.", "obs_", "obs/"].into_iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name)
}

/// The entry of a goal task that an input stands for.
fn goal_key(input: &Input) -> Option<&'static str> {
    match key_of(&input.declaration.name) {
        OBSERVATION | "observations" | WHOLE | "state" => Some(OBSERVATION),
        ACHIEVED => Some(ACHIEVED),
        DESIRED | "goal" | "goals" => Some(DESIRED),
        _ => None,
    }
}

/// Whether an environment that runs in Python has such an entry, or could have.
fn is_known(input: &Input) -> bool {
    let key = key_of(&input.declaration.name);
    let has_it = |env: &EnvSpec| {
        env.observation_space.entry(key).is_some_and(|place| place.len() as i64 == size_of(input))
    };
    NETHACK_KEYS.contains(&key) || episcope_envs::bridged::all().any(has_it)
}

fn size_of(input: &Input) -> i64 {
    input.sizes.iter().fold(1, |count, &size| count.saturating_mul(size.max(1)))
}

/// Unless a Python environment has an entry of the goal's very name.
fn takes_goal(inputs: &[Input]) -> bool {
    inputs.iter().any(|input| {
        goal_key(input) == Some(DESIRED) && (!is_known(input) || key_of(&input.declaration.name) == DESIRED)
    })
}

fn entries(proto: &Proto) -> Result<Vec<Input>> {
    let Some(names) = proto.metadata(METADATA) else {
        let inputs: Vec<_> = proto.inputs().filter_map(|input| Input::named(proto, &input.name)).collect();
        let has_goal = takes_goal(&inputs);
        return Ok(inputs
            .into_iter()
            .filter(|input| is_known(input) || (has_goal && goal_key(input).is_some()))
            .collect());
    };
    let find = |name: &str| {
        Input::named(proto, name)
            .ok_or_else(|| refusal!("in its metadata, {METADATA}: it has no input '{name:.60}'"))
    };
    names.split(',').map(find).collect()
}

pub fn are_stated(proto: &Proto) -> bool {
    proto.metadata(METADATA).is_some()
}

/// Gives the graph that takes a flat row, and the dictionary that the row holds, if it holds one.
pub fn flatten(proto: &Proto) -> Result<Option<(Proto, Option<Space>)>> {
    let inputs = entries(proto)?;
    let Some(first) = inputs.first() else { return Ok(None) };
    let (draft, mut entries, mut len) = (Draft::new(ROW), Vec::new(), 0);
    for input in &inputs {
        let size = size_of(input);
        if size > MOST_ELEMENTS - len {
            return Err(refusal!("its observation has over four million elements"));
        }
        let [start, end, axis] = [len, len + size, 1].map(|value| draft.integers(vec![value]));
        input.feed(&draft, &draft.op("Slice", &[ROW, &start, &end, &axis]));
        len += size;
        let unbounded = Space::symmetric(&vec![f32::INFINITY; size as usize]);
        let key = goal_key(input)
            .filter(|_| takes_goal(&inputs) && !are_stated(proto))
            .unwrap_or(key_of(&input.declaration.name));
        entries.push((key.to_owned(), unbounded));
    }
    // One episode at a time: the graph's other inputs need not have their batch where these do.
    let row = row_declaration(&Input { sizes: Vec::new(), ..first.clone() }, len);
    let is_whole = inputs.len() == 1 && first.declaration.name == WHOLE;
    Ok(Some((with_row(proto, draft, row, &inputs), (!is_whole).then_some(Space::Dict(entries)))))
}
