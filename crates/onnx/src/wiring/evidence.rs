//! What the names of inputs and outputs, and the graph between them, tell of their parts.

use episcope_core::text::letters_and_digits;
use tract_onnx::pb::NodeProto;
use tract_onnx::prelude::*;

use super::{Given, Source};
use crate::operators::input;
use crate::proto::{Proto, guarded};
use crate::signature::Port;

fn without(name: &str, words: &str) -> String {
    words.split(' ').fold(letters_and_digits(name), |name, word| name.replace(word, ""))
}

fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

fn is_among(name: &str, words: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

fn contains_any(name: &str, words: &str) -> bool {
    let name = letters_and_digits(name);
    words.split(' ').any(|word| name.contains(word))
}

/// What an input gets, if its name leaves no doubt.
pub fn named(name: &str) -> Option<Given> {
    let rest = without(name, "previous prev last input");
    let word = unnumbered(&rest);
    let flag = word.strip_prefix("is").unwrap_or(word).trim_end_matches('s');
    Some(match word {
        "action" | "actions" | "act" | "actiononehot" | "actionin" => Given::Action,
        "reward" | "rewards" | "rew" | "rewardin" => Given::Reward,
        "a" | "u" if contains_any(name, "prev last input") => Given::Action,
        "r" if contains_any(name, "prev last input") => Given::Reward,
        _ if is_among(flag, "episodestart newepisode first firststep init done nextdone reset") => {
            Given::Start
        }
        _ if is_among(flag, "notdone notdonemask notfirst notreset nonterminal") => Given::Continues,
        _ if is_among(flag, "deterministic greedy seqlen") || is_action_mask(name) => Given::Ones,
        _ if is_among(flag, "stochastic explore exploring training") => Given::Zeros,
        _ => return None,
    })
}

/// With 1 for each legal action.
pub fn is_action_mask(name: &str) -> bool {
    let rest = without(name, "observation obs input actions action masks mask legal valid available avail");
    let is_mask = contains_any(name, "action") && contains_any(name, "mask legal valid avail");
    is_mask && unnumbered(&rest).is_empty()
}

/// It marks the start of an episode, but libraries differ on whether by 1 or by 0.
pub fn is_flag(name: &str) -> bool {
    contains_any(name, "mask done reset start first termin")
}

pub fn is_observation(name: &str) -> bool {
    is_among(&letters_and_digits(name), "obs observation observations")
}

pub fn is_state(name: &str) -> bool {
    contains_any(name, "state hidden cell memory rnn lstm gru recurrent carry hxs")
        || root(name, false).is_some_and(|root| is_among(&root, "h c"))
}

pub fn is_action(name: &str) -> bool {
    contains_any(name, "act mean mu logit")
}

pub fn is_value(name: &str) -> bool {
    contains_any(name, "val critic vf")
}

pub fn is_head(name: &str) -> bool {
    is_value(name) || (is_action(name) || contains_any(name, "std sigma prob alpha beta")) && !is_state(name)
}

/// As exporters call an input that was given no name.
pub fn is_unnamed(name: &str) -> bool {
    name.starts_with("onnx::") || unnumbered(&without(name, "inputs input args arg in x")).is_empty()
}

/// What a state's input and output have in common, as `h` for `h_in`, `h0` and `next_h`.
pub fn root(name: &str, keeps_number: bool) -> Option<String> {
    let root = without(name, "inputs input outputs output initial final next previous prev new out in");
    let root = match if keeps_number { &root } else { unnumbered(&root) } {
        short @ ("h0" | "hn" | "hx" | "hy" | "c0" | "cn" | "cx" | "cy") => &short[..1],
        root => root,
    };
    (!unnumbered(root).is_empty()).then(|| root.into())
}

/// Follows a value back through the operations that only move or mask it.
fn origin<'a>(proto: &'a Proto, mut value: &'a str) -> (&'a str, Option<&'a NodeProto>) {
    const MOST_STEPS: usize = 16;
    let moves = "Identity Reshape Squeeze Unsqueeze Transpose Concat Slice Split Gather Cast Mul";
    for _ in 0..MOST_STEPS {
        match proto.producer_of(value) {
            Some(node) if is_among(&node.op_type, moves) => value = input(node, 0),
            producer => return (value, producer),
        }
    }
    (value, None)
}

/// Whether they are the first and the last hidden vector, or cell vector, of one recurrent node.
pub fn share_a_cell(proto: &Proto, state: &str, output: &str) -> bool {
    let (last, Some(node)) = origin(proto, output) else { return false };
    let slot = node.output.iter().position(|name| name == last).filter(|slot| *slot > 0);
    is_among(&node.op_type, "LSTM GRU RNN")
        && slot.is_some_and(|slot| origin(proto, input(node, 4 + slot)).0 == state)
}

/// The flag that an input is, if one of its values, 0 or 1, makes the graph forget its state.
pub fn resets(
    proto: &Proto,
    inputs: &[Port],
    sources: &[Option<Source>],
    outputs: &[Port],
    flag: usize,
) -> Option<Given> {
    let names: Vec<_> = outputs.iter().map(|output| output.name.as_str()).collect();
    let plan = proto.plan(&inputs.iter().collect::<Vec<_>>(), 1, &names, false).ok()?;
    let run = |value: f32, state: f32| {
        let tensor = |(index, port): (usize, &Port)| {
            let fill = match sources[index] {
                Some(Source::Output(_)) => state,
                _ if index == flag => value,
                _ => 0.0,
            };
            port.tensor(1, &vec![fill; port.row_len()])
        };
        guarded(|| plan.run(inputs.iter().enumerate().map(tensor).collect::<TractResult<_>>()?)).ok()
    };
    let forgets = |value: f32| Some(run(value, 0.3)? == run(value, -0.7)?);
    match (forgets(0.0)?, forgets(1.0)?) {
        (true, false) => Some(Given::Continues),
        (false, true) => Some(Given::Start),
        _ => None,
    }
}
