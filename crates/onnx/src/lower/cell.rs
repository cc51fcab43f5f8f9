//! Recurrent cells, step by step in plain operators. tract's own ignore most of their attributes.

use episcope_policy::Result;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, NodeProto};

use super::Lowering;
use super::rewrite::hard_sigmoid;
use crate::draft::{Draft, attribute_of};
use crate::operators::{attribute, input, integer, unsupported};

const MOST_STEPS: i64 = 128;

/// Each with the defaults of the parameters that it takes from the node's lists.
const ACTIVATIONS: [(&str, &[f32]); 10] = [
    ("Relu", &[]),
    ("Tanh", &[]),
    ("Sigmoid", &[]),
    ("Softsign", &[]),
    ("Softplus", &[]),
    ("LeakyRelu", &[0.01]),
    ("Elu", &[1.0]),
    ("HardSigmoid", &[0.2, 0.5]),
    ("Affine", &[1.0, 0.0]),
    ("ScaledTanh", &[1.0, 1.0]),
];

struct Activation(&'static str, Vec<f32>);

impl Activation {
    fn all_of(node: &NodeProto, usual: &[&str], directions: usize) -> Result<Vec<Self>> {
        let names: Vec<String> = match attribute(node, "activations") {
            Some(names) => names.strings.iter().map(|name| String::from_utf8_lossy(name).into()).collect(),
            None => usual.repeat(directions).into_iter().map(Into::into).collect(),
        };
        if names.len() < usual.len() * directions {
            return Err(unsupported(node, "too few activations"));
        }
        let mut lists = ["activation_alpha", "activation_beta"]
            .map(|name| attribute(node, name).map_or(&[][..], |list| &list.floats).iter());
        let read = |name: &String| {
            let found = ACTIVATIONS.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
            let (name, defaults) =
                found.ok_or_else(|| unsupported(node, &format!("{name:.60} in its activations")))?;
            let given =
                defaults.iter().zip(&mut lists).map(|(default, list)| *list.next().unwrap_or(default));
            Ok(Self(name, given.collect()))
        };
        names.iter().map(read).collect()
    }

    fn of(&self, draft: &Draft, x: &str) -> String {
        match (self.0, &self.1[..]) {
            ("HardSigmoid", &[alpha, beta]) => hard_sigmoid(draft, x, alpha, beta),
            ("Affine", &[alpha, beta]) => draft.with_number("Add", &draft.with_number("Mul", x, alpha), beta),
            (_, &[alpha, beta]) => {
                draft.with_number("Mul", &draft.op("Tanh", &[&draft.with_number("Mul", x, beta)]), alpha)
            }
            (name, &[f]) => draft.node(
                name,
                &[x],
                vec![AttributeProto { f, ..attribute_of("alpha", AttributeType::Float) }],
            ),
            (name, _) => draft.op(name, &[x]),
        }
    }
}

/// One direction of a recurrent node.
struct Cell<'a> {
    node: &'a NodeProto,
    draft: &'a Draft,
    activations: &'a [Activation],
    /// For each gate, the weights and bias for the input, then those for the hidden vector.
    gates: Vec<[[String; 2]; 2]>,
    peepholes: Vec<String>,
}

impl Cell<'_> {
    fn project(&self, gate: usize, side: usize, x: &str) -> String {
        let [weights, bias] = &self.gates[gate][side];
        let operands: &[&str] = if bias.is_empty() { &[x, weights] } else { &[x, weights, bias] };
        self.draft.op_with("Gemm", operands, "transB", 1)
    }

    fn activate(&self, activation: usize, one: &str, other: &str) -> String {
        let mut sum = self.draft.op("Add", &[one, other]);
        if let Some(limit) = attribute(self.node, "clip") {
            sum = self.draft.clamp(&sum, -limit.f, limit.f);
        }
        self.activations[activation].of(self.draft, &sum)
    }

    /// The next hidden and cell vectors.
    fn step(&self, x: &str, hidden: &str, cell: &str) -> [String; 2] {
        let draft = self.draft;
        let (times, plus) =
            (|a: &str, b: &str| draft.op("Mul", &[a, b]), |a: &str, b: &str| draft.op("Add", &[a, b]));
        let rest = |share: &str| draft.op("Sub", &[&draft.number(1.0, share), share]);
        let gate = |gate: usize, activation: usize, cell: &str| {
            let mut recalled = self.project(gate, 1, hidden);
            if let Some(peephole) = self.peepholes.get(gate) {
                recalled = plus(&recalled, &times(peephole, cell));
            }
            self.activate(activation, &self.project(gate, 0, x), &recalled)
        };
        match self.gates.len() {
            // The gates are input, output, forget and candidate.
            4 => {
                let admitted = gate(0, 0, cell);
                let is_coupled = integer(self.node, "input_forget", 0) != 0;
                let kept = if is_coupled { rest(&admitted) } else { gate(2, 0, cell) };
                let cell = plus(&times(&kept, cell), &times(&admitted, &gate(3, 1, cell)));
                [times(&gate(1, 0, &cell), &self.activations[2].of(draft, &cell)), cell]
            }
            3 => {
                let (update, reset) = (gate(0, 0, cell), gate(1, 0, cell));
                let recalled = match integer(self.node, "linear_before_reset", 0) {
                    0 => self.project(2, 1, &times(&reset, hidden)),
                    _ => times(&reset, &self.project(2, 1, hidden)),
                };
                let candidate = self.activate(1, &self.project(2, 0, x), &recalled);
                [plus(&times(&rest(&update), &candidate), &times(&update, hidden)), cell.into()]
            }
            _ => [gate(0, 0, cell), cell.into()],
        }
    }
}

impl Lowering<'_> {
    /// The names of its results, or `None` for a cell as torch exports it, which tract and the kernels know.
    pub(super) fn unroll(&self, node: &NodeProto, draft: &Draft) -> Result<Option<Vec<String>>> {
        let direction = attribute(node, "direction").map_or(&b"forward"[..], |direction| &direction.s);
        let directions = if direction == b"bidirectional" { 2 } else { 1 };
        let (gates, usual): (i64, &[&str]) = match node.op_type.as_str() {
            "LSTM" => (4, &["Sigmoid", "Tanh", "Tanh"]),
            "GRU" => (3, &["Sigmoid", "Tanh"]),
            _ => (1, &["Tanh"]),
        };
        let shape = |position: usize| self.get(input(node, position)).map(|known| &known.shape[..]);
        let (&[steps @ 1..=i64::MAX, batch, _], &[sides, rows, size @ 1..=0x4000]) = (shape(0)?, shape(2)?)
        else {
            return Err(unsupported(node, "inputs of such shapes"));
        };
        if (sides, rows, size) != (directions, gates * size, integer(node, "hidden_size", size)) {
            return Err(unsupported(node, "weights that fit neither its direction nor its hidden_size"));
        }
        let has = |position: usize| !input(node, position).is_empty();
        if has(4)
            && !self
                .fixed(input(node, 4), node)
                .is_ok_and(|lengths| lengths.iter().all(|&len| len == steps as f64))
        {
            return Err(unsupported(node, "sequence_lens other than the whole length"));
        }
        let is_plain = ["activations", "clip"].iter().all(|name| attribute(node, name).is_none())
            && (direction, has(4), has(7), integer(node, "input_forget", 0)) == (b"forward", false, false, 0)
            && (gates == 4 || (gates == 3 && integer(node, "linear_before_reset", 0) == 1));
        if is_plain {
            return Ok(None);
        }
        if steps > MOST_STEPS {
            return Err(unsupported(node, &format!("over {MOST_STEPS} steps")));
        }

        let activations = Activation::all_of(node, usual, directions as usize)?;
        let mut results: [Vec<String>; 3] = Default::default();
        for (side, activations) in (0..directions).zip(activations.chunks(usual.len())) {
            let own = [1, 2, 3, 5, 6, 7].map(|at| has(at).then(|| draft.entry(input(node, at), side)));
            let [weights, recurrences, biases, hidden, cell, peepholes] = own;
            let block = |whole: &Option<String>, block: i64| {
                let rows = block * size..(block + 1) * size;
                whole.as_ref().map(|whole| draft.gather(whole, 0, rows.collect())).unwrap_or_default()
            };
            let gate = |gate: i64| {
                [
                    [block(&weights, gate), block(&biases, gate)],
                    [block(&recurrences, gate), block(&biases, gates + gate)],
                ]
            };
            let peepholes = (0..3).filter(|_| has(7)).map(|gate| block(&peepholes, gate)).collect();
            let one = Cell { node, draft, activations, gates: (0..gates).map(gate).collect(), peepholes };
            let zeros = || {
                draft.op("Expand", &[&draft.number(0.0, input(node, 0)), &draft.integers(vec![batch, size])])
            };
            let (mut state, mut all) = ([hidden, cell].map(|given| given.unwrap_or_else(zeros)), Vec::new());
            let is_reversed = side == 1 || direction == b"reverse";
            for step in 0..steps {
                let x = draft.entry(input(node, 0), if is_reversed { steps - 1 - step } else { step });
                state = one.step(&x, &state[0], &state[1]);
                all.insert(
                    if is_reversed { 0 } else { all.len() },
                    draft.reshape(&state[0], vec![1, 1, batch, size]),
                );
            }
            results[0].push(draft.concat(&all, 0));
            results[1..]
                .iter_mut()
                .zip(&state)
                .for_each(|(all, last)| all.push(draft.reshape(last, vec![1, batch, size])));
        }
        Ok(Some(results.iter().zip([1, 0, 0]).map(|(parts, axis)| draft.concat(parts, axis)).collect()))
    }
}
