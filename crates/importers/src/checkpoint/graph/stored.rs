//! A translated graph as facts and tensors. Links hold these, and so none of the code, names or paths in the file.
//!
//! Each line of the fact `graph` is a node, an output or the next state: a word, and then numbers. Elements are
//! given in runs of a node, a start and a length. The tensors of a node bear its number.

use std::fmt::Write;
use std::rc::Rc;

use episcope_containers::Value;
use episcope_core::policy::Scaling;
use episcope_core::setting::{Form, SettingValues};
use episcope_saved::packed;

use super::{Draft, MOST_NODES, Tensor, WIDEST, too_large};
use crate::checkpoint::Checkpoint;
use crate::checkpoint::assembly::Assembly;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Binary, Builder, Id, Network, Op, Reduce, Unary};
use episcope_policy::{Result, refusal, weights};

const MOST_OUTPUTS: usize = 32;
const MOST_SIZES_SHOWN: usize = 12;
/// Of all nodes together.
const MOST_ELEMENTS: usize = 1 << 20;

const UNARY: [(&str, Unary); 9] = [
    ("tanh", Unary::Tanh),
    ("sigmoid", Unary::Sigmoid),
    ("relu", Unary::Relu),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("sqrt", Unary::Sqrt),
    ("abs", Unary::Abs),
    ("softplus", Unary::Softplus),
    ("erf", Unary::Erf),
];
const BINARY: [(&str, Binary); 7] = [
    ("add", Binary::Add),
    ("sub", Binary::Sub),
    ("mul", Binary::Mul),
    ("div", Binary::Div),
    ("min", Binary::Min),
    ("max", Binary::Max),
    ("greater", Binary::Greater),
];
const REDUCE: [(&str, Reduce); 3] =
    [("sum", Reduce::Sum), ("largest", Reduce::Max), ("argmax", Reduce::ArgMax)];
const ENDINGS: [(&str, Ending); 7] = [
    ("integer", Ending::Integer),
    ("tanh", Ending::Tanh),
    ("sigmoid", Ending::Sigmoid),
    ("softmax", Ending::Softmax),
    ("positive", Ending::Positive),
    ("bounded", Ending::Bounded),
    ("unbounded", Ending::Unbounded),
];

fn word_for<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> &'static str {
    table.iter().find(|(_, own)| own == wanted).map_or("", |(word, _)| word)
}

fn meaning<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(own, _)| *own == word).map(|(_, meaning)| *meaning)
}

pub struct Translation {
    pub origin: String,
    /// A name is empty where the file gives none.
    pub outputs: Vec<(String, Tensor)>,
    pub next_state: Vec<Tensor>,
    /// Its library maps a last tanh to the bounds of the action.
    pub rescales: bool,
}

fn runs(elements: &[(Id, usize)]) -> String {
    let runs = elements.chunk_by(|one, next| one.0 == next.0 && one.1 + 1 == next.1);
    runs.map(|run| format!("{} {} {}", run[0].0.0, run[0].1, run.len())).collect::<Vec<_>>().join(" ")
}

fn elements(network: &Network, id: Id) -> Vec<(Id, usize)> {
    match &network.nodes[id.0].op {
        Op::Gather(elements) => elements.clone(),
        _ => (0..network.width(id)).map(|index| (id, index)).collect(),
    }
}

impl Draft {
    fn output_name(&self, outputs: &[(String, Tensor)], index: usize) -> String {
        let plain = |name: &str| -> String {
            name.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').take(40).collect()
        };
        let (name, output) = (plain(&outputs[index].0), &outputs[index].1);
        let is_unique = outputs.iter().filter(|(other, _)| plain(other) == name).count() == 1;
        // One free number beside the scores or actions is a critic's.
        let is_value = || {
            output.len() == 1
                && outputs[1 - index].1.len() > 1
                && self.ending(output) == Ending::Unbounded
                && output.item().is_none()
        };
        match outputs.len() {
            _ if !name.is_empty() && is_unique => name,
            1 => "output".into(),
            2 if is_value() => "value".into(),
            _ => format!("output_{index}"),
        }
    }

    fn architecture(&self) -> String {
        let mut sizes: Vec<_> = self.sizes.iter().map(String::as_str).collect();
        if sizes.len() > MOST_SIZES_SHOWN {
            sizes.splice(MOST_SIZES_SHOWN - 2..sizes.len() - 1, ["…"]);
        }
        self.labels.iter().fold(sizes.join(" → "), |text, label| format!("{text}, {label}"))
    }

    pub fn store(mut self, translation: Translation) -> Result<(SettingValues, Value)> {
        let Translation { origin, outputs, next_state, rescales } = translation;
        if !(1..=MOST_OUTPUTS).contains(&outputs.len()) {
            return Err(refusal!(
                "it gives {} tensors, and a policy gives 1 to {MOST_OUTPUTS}",
                outputs.len()
            ));
        }
        let mut cells = [Vec::new(), Vec::new()];
        for (part, tensor) in
            outputs.iter().map(|(_, own)| (0, own)).chain(next_state.iter().map(|own| (1, own)))
        {
            cells[part].extend(self.read(tensor)?);
        }
        if cells[0].len() > WIDEST || cells[1].len() != self.state_len {
            return Err(too_large());
        }
        let output = self.node(&cells[0]);
        let next = Vec::from_iter((self.state_len > 0).then(|| self.node(&cells[1])));
        let network = std::mem::replace(&mut self.builder, Builder::new(0, 0)).finish(&[output], &next);

        let (mut graph, tensors) = nodes(&network);
        let mut rest = &elements(&network, network.output)[..];
        for (index, (_, output)) in outputs.iter().enumerate() {
            let (name, ending) =
                (self.output_name(&outputs, index), word_for(&ENDINGS, &self.ending(output)));
            let own = rest.split_off(..output.len()).unwrap_or_default();
            writeln!(graph, "output:{name}:{ending} {}", runs(own)).ok();
        }
        graph.extend(network.next_state.map(|id| format!("next {}", runs(&elements(&network, id)))));
        let facts = SettingValues::default()
            .with("graph", graph)
            .with("inputs", network.input_len)
            .with("states", self.state_len)
            .with("origin", origin)
            .with("architecture", self.architecture())
            .with("rescales", rescales);
        Ok((facts, weights::state_dict(tensors)?))
    }
}

fn nodes(network: &Network) -> (String, Vec<packed::Tensor>) {
    let (mut text, mut tensors) = (String::new(), Vec::new());
    for (index, node) in network.nodes.iter().enumerate() {
        let mut keep = |part: &str, shape: &[usize], values: &[f32]| {
            let shape = shape.iter().map(|&size| size as u64).collect();
            tensors.push(packed::Tensor { name: format!("{index}.{part}"), shape, values: values.into() });
        };
        text += &match &node.op {
            Op::Input => "input".into(),
            Op::State => "state".into(),
            Op::Constant(values) => {
                keep("values", &[node.width], values);
                "constant".into()
            }
            Op::Dense(input, layer) => {
                keep("weight", &[node.width, network.width(*input)], &layer.weights);
                keep("bias", &[node.width], &layer.bias);
                format!("dense {}", input.0)
            }
            Op::Unary(op, x) => format!("{} {}", word_for(&UNARY, op), x.0),
            Op::Binary(op, left, right) => format!("{} {} {}", word_for(&BINARY, op), left.0, right.0),
            Op::Select(condition, one, other) => format!("select {} {} {}", condition.0, one.0, other.0),
            Op::Gather(elements) => format!("gather {}", runs(elements)),
            Op::Reduce(op, x) => format!("{} {}", word_for(&REDUCE, op), x.0),
            Op::Implicit(..) => "implicit".into(),
        };
        text.push('\n');
    }
    (text, tensors)
}

fn gather(builder: &mut Builder, ids: &[Id], runs: &[usize]) -> Option<Id> {
    let mut elements = Vec::new();
    for run in runs.chunks(3) {
        let &[node, start, len] = run else { return None };
        let id = *ids.get(node)?;
        let end =
            start.checked_add(len).filter(|end| *end <= builder.width(id) && elements.len() <= WIDEST)?;
        elements.extend((start..end).map(|index| (id, index)));
    }
    (!elements.is_empty()).then(|| builder.gather(elements))
}

/// A node without tensors. `None` if the line is unsound.
fn operation(builder: &mut Builder, ids: &[Id], word: &str, numbers: &[usize]) -> Option<Id> {
    let operands: Vec<Id> = numbers.iter().map(|&node| ids.get(node).copied()).collect::<Option<_>>()?;
    let width = operands.iter().map(|&id| builder.width(id)).max().unwrap_or(1);
    if width == 0 || !operands.iter().all(|&id| [1, width].contains(&builder.width(id))) {
        return None;
    }
    Some(match (word, &operands[..]) {
        ("input", []) => Builder::INPUT,
        ("state", []) => Builder::STATE,
        ("select", &[condition, one, other]) => builder.select(condition, one, other),
        (_, &[left, right]) => builder.binary(meaning(&BINARY, word)?, left, right),
        (_, &[x]) => match meaning(&REDUCE, word) {
            Some(op) => builder.reduce(op, x),
            None => builder.unary(meaning(&UNARY, word)?, x),
        },
        _ => return None,
    })
}

pub fn build(checkpoint: &Rc<Checkpoint>, _: &mut Form) -> Result<Model> {
    let damaged = || refusal!("the saved policy is damaged, or was saved by a newer version of Episcope");
    let fact = |name: &str| checkpoint.facts.get(name).ok_or_else(damaged);
    let size =
        |name: &str| fact(name)?.parse::<usize>().ok().filter(|size| *size <= WIDEST).ok_or_else(damaged);
    let (input_len, state_len) = (size("inputs")?, size("states")?);
    let mut assembly = Assembly::new(checkpoint, input_len, state_len);
    let (mut ids, mut elements, mut outputs) = (Vec::new(), 0, 0);
    for (index, line) in fact("graph")?.lines().enumerate() {
        let mut words = line.split(' ');
        let word = words.next().unwrap_or_default();
        let numbers: Vec<usize> =
            words.map(|number| number.parse().map_err(|_| damaged())).collect::<Result<_>>()?;
        let id = match (word.split(':').next().unwrap_or_default(), &numbers[..]) {
            ("constant", []) => {
                let values = assembly.weights.take(&format!("{index}.values"))?;
                (!values.is_empty()).then(|| assembly.builder.constant(values))
            }
            ("dense", &[input]) => {
                Some(assembly.dense(&index.to_string(), *ids.get(input).ok_or_else(damaged)?)?)
            }
            ("gather" | "output" | "next", runs) => gather(&mut assembly.builder, &ids, runs),
            _ => operation(&mut assembly.builder, &ids, word, &numbers),
        };
        let id = id.ok_or_else(damaged)?;
        match word.split(':').collect::<Vec<_>>()[..] {
            ["output", name, ending] => {
                assembly.expose(name, id, meaning(&ENDINGS, ending).ok_or_else(damaged)?);
                outputs += 1;
            }
            ["next"] => assembly.next_state = vec![id],
            _ => ids.push(id),
        }
        elements += assembly.builder.width(id);
        if elements > MOST_ELEMENTS || index > 2 * MOST_NODES {
            return Err(too_large());
        }
    }
    let next_len = assembly.next_state.first().map_or(0, |&id| assembly.builder.width(id));
    if input_len == 0 || outputs == 0 || next_len != state_len {
        return Err(damaged());
    }
    let declared = Declared {
        scaling: (fact("rescales")? == "true").then_some(Scaling::Rescale),
        asks_about_tanh: true,
        ..Declared::default()
    };
    Ok(assembly.finish(fact("origin")?.into(), fact("architecture")?.into(), declared))
}
