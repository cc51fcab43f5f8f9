//! TorchScript, traced or scripted. Its code is translated into the small form, and never run.

mod archive;
mod arguments;
mod item;
mod layers;
mod movement;
mod operators;
mod plain;
mod syntax;
mod walk;

use std::collections::BTreeSet;
use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::archive::Archive;
use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_core::setting::SettingValues;

use self::archive::Script;
use self::item::Item;
use self::syntax::{Expression, Parameter};
use self::walk::Walk;
use super::Layout;
use super::contents::{Contents, last_part};
pub use super::graph::build;
use super::graph::{Draft, Tensor, Translation};
use crate::importer::Candidate;
use episcope_policy::model::Ending;
use episcope_policy::{PolicyError, Result, refusal};

/// The longest observation that is tried although no tensor has its length.
const LONGEST_GUESS: usize = 512;
const MOST_STATE_TENSORS: usize = 32;

pub(super) const LAYOUT: Layout = Layout { owns, ..Layout::single(recognises) };

fn owns(file: &Candidate) -> bool {
    let has_code = |archive: Archive| archive.names().iter().any(|name| name.contains("/code/"));
    file.kind == Some(Kind::TorchSave) && Archive::open(file.data).is_ok_and(has_code)
}

fn recognises(root: &Value) -> bool {
    root.class_name().is_some_and(|class| class.starts_with("__torch__."))
}

/// What the tree of modules shows without any code.
struct Survey {
    /// Of every axis of every tensor.
    sizes: BTreeSet<usize>,
    /// The shape of each recurrent module's state.
    memories: Vec<Vec<usize>>,
    is_sb3: bool,
    is_frozen: bool,
}

impl Survey {
    fn of(script: &Script) -> Self {
        let (own, constants) =
            (Contents::of(&script.root).tensors, script.constants.as_list().unwrap_or_default());
        let arrays = own.iter().map(|(_, value)| value).chain(constants).filter_map(Value::as_array);
        let memory = |(name, value): &(String, Value)| {
            let size = *value.as_array()?.shape().last()?;
            if name.ends_with("weight_hh") {
                return Some(vec![1, size]);
            }
            let stem = name.strip_suffix('0').filter(|stem| stem.ends_with("weight_hh_l"))?;
            Some(vec![own.iter().filter(|(other, _)| other.starts_with(stem)).count(), 1, size])
        };
        let is_sb3 = |value: &Value| {
            value.class_name().is_some_and(|class| class.starts_with("__torch__.stable_baselines3."))
        };
        Self {
            sizes: arrays.flat_map(|array| array.shape()).copied().collect(),
            memories: own.iter().filter_map(memory).collect(),
            is_sb3: is_sb3(&script.root) || script.root.pairs().any(|(_, module)| is_sb3(module)),
            is_frozen: own.is_empty(),
        }
    }

    fn may_be_memory(&self, shape: &[usize]) -> bool {
        self.memories.iter().any(|memory| memory.last() == shape.last())
    }

    /// The file need not state the observation's shape, so it is the first of these that the code accepts. One number
    /// comes late, since it is broadcast against anything. A vector comes before a batch of one, since code that is
    /// meant for vectors may take the first axis for its own.
    fn observations(&self, example: Option<&Value>) -> Vec<Vec<usize>> {
        let traced = example.and_then(Value::as_array).map(|array| match array.shape() {
            [_, rest @ ..] if !rest.is_empty() => [&[1], rest].concat(),
            vector => vector.into(),
        });
        let others = (2..=LONGEST_GUESS).filter(|len| !self.sizes.contains(len));
        let lengths = self.sizes.range(2..).copied().chain([1]).chain(others);
        traced.into_iter().chain(lengths.flat_map(|len| [vec![len], vec![1, len]])).collect()
    }
}

pub fn extract(file: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let Value::Bytes(file) = file else { return Err(refusal!("this TorchScript file lacks its code")) };
    let mut script = Script::open(file)?;
    let survey = Survey::of(&script);
    // The attempt that came furthest has the error that matters.
    let (mut work, mut furthest): (usize, Option<(usize, PolicyError)>) = (0, None);
    for shape in survey.observations(script.examples.first()) {
        let mut state: Vec<Rc<str>> = Vec::new();
        while let Ok((draft, observation)) = Draft::new(&shape, work) {
            let mut walk = Walk::new(&mut script, draft);
            let error = match translate(&mut walk, &survey, observation, &state) {
                Ok(translation) => return walk.draft.store(translation),
                Err(error) => error,
            };
            work = walk.draft.work;
            let saved = walk.written.as_ref().and_then(|path| walk.script.saved(path).cloned());
            let starts_at_zero = |saved: &Tensor| {
                survey.may_be_memory(&saved.shape)
                    || walk
                        .draft
                        .known(saved)
                        .is_ok_and(|values| values.iter().flatten().all(|value| *value == 0.0))
            };
            let is_state = saved.filter(starts_at_zero).is_some() && state.len() < MOST_STATE_TENSORS;
            if let Some(path) = walk.written.filter(|_| is_state) {
                state.push(path);
                continue;
            }
            if furthest.as_ref().is_none_or(|(steps, _)| walk.steps > *steps) {
                furthest = Some((walk.steps, error));
            }
            break;
        }
    }
    Err(furthest.map_or_else(|| refusal!("it takes no observation"), |(_, error)| error))
}

/// `hidden` names the saved tensors that `forward` is known to overwrite.
fn translate(
    walk: &mut Walk,
    survey: &Survey,
    observation: Tensor,
    hidden: &[Rc<str>],
) -> Result<Translation> {
    for path in hidden {
        let shape = walk.script.saved(path).ok_or_else(|| walk::changes(path))?.shape.clone();
        let tensor = walk.draft.state(&shape)?;
        walk.state.push((path.clone(), tensor));
    }
    let root = walk.script.root.clone();
    let forward = walk.script.definition(root.class_name().unwrap_or_default(), Some("forward"))?;
    let mut arguments =
        vec![(String::new(), Item::Module("".into(), root)), (String::new(), Item::Tensor(observation))];
    let mut passed = Vec::new();
    for (index, parameter) in forward.parameters.iter().enumerate().skip(2) {
        let shapes = state_shapes(parameter, walk.script.examples.get(index - 1), survey, passed.len());
        let item = match shapes {
            _ if parameter.name == "deterministic" => Item::Bool(true),
            Some(shapes) => {
                let mut parts: Vec<_> =
                    shapes.iter().map(|shape| walk.draft.state(shape)).collect::<Result<_>>()?;
                passed.extend(shapes.into_iter().map(|shape| (parameter, shape)));
                if parts.len() == 1 { Item::Tensor(parts.remove(0)) } else { Item::tensors(parts)? }
            }
            // State that always started anew would give wrong actions.
            None if parameter.default.is_some() && tensors_in(parameter.annotation.as_ref()) == 0 => continue,
            None => return Err(takes_more(parameter)),
        };
        arguments.push((parameter.name.clone(), item));
    }
    let returned = walk.call(&forward, arguments)?.leaves();
    let tensor = |(name, item)| if let Item::Tensor(tensor) = item { Some((name, tensor)) } else { None };
    let mut outputs: Vec<(String, Tensor)> = returned.into_iter().filter_map(tensor).collect();

    let mut next_state: Vec<_> = walk.state.iter().map(|(_, tensor)| tensor.clone()).collect();
    for (parameter, shape) in passed.iter().rev() {
        let place = outputs.iter().rposition(|(_, output)| output.shape == *shape);
        next_state.insert(hidden.len(), outputs.remove(place.ok_or_else(|| takes_more(parameter))?).1);
    }
    // Stable-Baselines3's policies give the action, its value and its log-probability.
    if let [action, value, log_probability] = &mut outputs[..]
        && (survey.is_sb3 || survey.is_frozen)
        && value.1.shape == [1, 1]
        && log_probability.1.shape == [1]
    {
        (action.0, value.0) = ("action".into(), "value".into());
        outputs.pop();
    }
    let class = last_part(walk.script.root.class_name().unwrap_or_default());
    let is_squashed = matches!(&outputs[..], [(_, only)] if walk.draft.ending(only) == Ending::Tanh);
    Ok(Translation {
        origin: format!("TorchScript, {class:.40}"),
        outputs,
        next_state,
        rescales: survey.is_sb3 && is_squashed,
    })
}

fn takes_more(parameter: &Parameter) -> PolicyError {
    refusal!(
        "its forward also takes '{:.60}', which is not the state of a GRU or LSTM that it returns; export it to ONNX",
        parameter.name
    )
}

fn tensors_in(annotation: Option<&Expression>) -> usize {
    match annotation {
        Some(Expression::Name(name)) => usize::from(name == "Tensor"),
        Some(Expression::Index(_, inner)) => tensors_in(Some(inner)),
        Some(Expression::List(items)) => items.iter().map(|item| tensors_in(Some(item))).sum(),
        _ => 0,
    }
}

/// The shapes of the tensors in a further parameter of `forward`, if they can be recurrent state.
fn state_shapes(
    parameter: &Parameter,
    example: Option<&Value>,
    survey: &Survey,
    earlier: usize,
) -> Option<Vec<Vec<usize>>> {
    let count = Some(tensors_in(parameter.annotation.as_ref()))
        .filter(|count| *count > 0 && earlier < MOST_STATE_TENSORS)?;
    let Some(example) = example else {
        return survey.memories.first().map(|shape| vec![shape.clone(); count.min(MOST_STATE_TENSORS)]);
    };
    let shape = |part: &Value| {
        let mut shape = part.as_array()?.shape().to_vec();
        // The batch lies before the last axis.
        shape.iter_mut().rev().skip(1).take(1).for_each(|batch| *batch = 1);
        Some(shape).filter(|shape| survey.may_be_memory(shape))
    };
    example.as_list().unwrap_or(std::slice::from_ref(example)).iter().map(shape).collect()
}
