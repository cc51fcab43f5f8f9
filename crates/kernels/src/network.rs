//! The small form of a dense or recurrent network, which feeds the SIMD kernels and the shader generator.
//!
//! Each node holds one vector per episode and reads only earlier nodes.

mod implicit;
mod layers;

pub use implicit::{Implicit, Recentred};
pub use layers::{Activation, Linear};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Tanh,
    Sigmoid,
    Relu,
    Exp,
    Log,
    Sqrt,
    Abs,
    Softplus,
    Erf,
    /// 2 tanh x − x.
    RecentredTanh,
}

/// An operand of width 1 is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    /// 1 or 0.
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    Sum,
    Max,
    /// The first index of the maximum, or NaN if any element is.
    ArgMax,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Input,
    /// What [`Network::next_state`] held after the previous step; zero at the start of an episode.
    State,
    Constant(Vec<f32>),
    Dense(Id, Linear),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    /// The second where the first is not zero, else the third.
    Select(Id, Id, Id),
    /// Single elements of other nodes.
    Gather(Vec<(Id, usize)>),
    Reduce(Reduce, Id),
    /// From a drive and a first guess.
    Implicit(Id, Id, Implicit),
}

impl Op {
    fn operands_mut(&mut self) -> Vec<&mut Id> {
        match self {
            Self::Input | Self::State | Self::Constant(_) => vec![],
            Self::Dense(a, _) | Self::Unary(_, a) | Self::Reduce(_, a) => vec![a],
            Self::Binary(_, a, b) | Self::Implicit(a, b, _) => vec![a, b],
            Self::Select(a, b, c) => vec![a, b, c],
            Self::Gather(elements) => elements.iter_mut().map(|(id, _)| id).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub width: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub nodes: Vec<Node>,
    pub input_len: usize,
    /// All that the head reads, side by side.
    pub output: Id,
    pub next_state: Option<Id>,
}

impl Network {
    pub fn width(&self, id: Id) -> usize {
        self.nodes[id.0].width
    }

    pub fn state_len(&self) -> usize {
        self.next_state.map_or(0, |id| self.width(id))
    }

    pub fn multiplications(&self) -> u64 {
        const USUAL_SWEEPS: u64 = 8;
        let count = |node: &Node| match &node.op {
            Op::Dense(_, layer) => layer.weights.len() as u64,
            Op::Implicit(.., layer) => USUAL_SWEEPS * layer.feedback.weights.len() as u64,
            _ => 0,
        };
        self.nodes.iter().map(count).sum()
    }
}

/// Adds nodes one by one. Callers check the widths of what comes from a file.
#[derive(Clone, Debug)]
pub struct Builder {
    nodes: Vec<Node>,
}

impl Builder {
    pub const INPUT: Id = Id(0);
    pub const STATE: Id = Id(1);

    pub fn new(input_len: usize, state_len: usize) -> Self {
        Self {
            nodes: vec![Node { op: Op::Input, width: input_len }, Node { op: Op::State, width: state_len }],
        }
    }

    fn push(&mut self, op: Op, width: usize) -> Id {
        self.nodes.push(Node { op, width });
        Id(self.nodes.len() - 1)
    }

    pub fn width(&self, id: Id) -> usize {
        self.nodes[id.0].width
    }

    pub fn constant(&mut self, values: Vec<f32>) -> Id {
        let width = values.len();
        self.push(Op::Constant(values), width)
    }

    pub fn dense(&mut self, input: Id, layer: Linear) -> Id {
        assert_eq!(self.width(input) * layer.bias.len(), layer.weights.len());
        let width = layer.bias.len();
        self.push(Op::Dense(input, layer), width)
    }

    pub fn unary(&mut self, op: Unary, input: Id) -> Id {
        self.push(Op::Unary(op, input), self.width(input))
    }

    fn common_width(&self, operands: &[Id]) -> usize {
        let width = operands.iter().map(|&id| self.width(id)).max().unwrap_or(1);
        assert!(operands.iter().all(|&id| [1, width].contains(&self.width(id))));
        width
    }

    pub fn binary(&mut self, op: Binary, left: Id, right: Id) -> Id {
        self.push(Op::Binary(op, left, right), self.common_width(&[left, right]))
    }

    pub fn with_scalar(&mut self, op: Binary, left: Id, right: f32) -> Id {
        let right = self.constant(vec![right]);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        self.push(
            Op::Select(condition, if_true, if_false),
            self.common_width(&[condition, if_true, if_false]),
        )
    }

    pub fn reduce(&mut self, op: Reduce, input: Id) -> Id {
        self.push(Op::Reduce(op, input), 1)
    }

    /// Adds nothing if the elements are a whole node, in order.
    pub fn gather(&mut self, elements: Vec<(Id, usize)>) -> Id {
        match elements.first() {
            Some(&(id, _)) if elements.iter().copied().eq(self.elements(id)) => id,
            _ => {
                let width = elements.len();
                self.push(Op::Gather(elements), width)
            }
        }
    }

    pub fn elements(&self, id: Id) -> impl Iterator<Item = (Id, usize)> + use<> {
        (0..self.width(id)).map(move |index| (id, index))
    }

    pub fn slice(&mut self, input: Id, start: usize, len: usize) -> Id {
        assert!(start + len <= self.width(input));
        self.gather(self.elements(input).skip(start).take(len).collect())
    }

    pub fn concat(&mut self, parts: &[Id]) -> Id {
        self.gather(parts.iter().flat_map(|&id| self.elements(id)).collect())
    }

    /// Keeps only the nodes that the results depend on.
    pub fn finish(mut self, outputs: &[Id], next_state: &[Id]) -> Network {
        let output = self.concat(outputs);
        let next_state = (!next_state.is_empty()).then(|| self.concat(next_state));
        let input_len = self.width(Self::INPUT);

        let mut needed = vec![false; self.nodes.len()];
        for id in next_state.iter().chain([&output]) {
            needed[id.0] = true;
        }
        for (index, node) in self.nodes.iter_mut().enumerate().rev() {
            if needed[index] {
                node.op.operands_mut().into_iter().for_each(|id| needed[id.0] = true);
            }
        }
        let (mut nodes, mut renamed) = (Vec::new(), Vec::new());
        for (mut node, needed) in self.nodes.into_iter().zip(needed) {
            renamed.push(Id(nodes.len()));
            if needed {
                node.op.operands_mut().into_iter().for_each(|id| *id = renamed[id.0]);
                nodes.push(node);
            }
        }
        Network {
            nodes,
            input_len,
            output: renamed[output.0],
            next_state: next_state.map(|id| renamed[id.0]),
        }
    }
}
