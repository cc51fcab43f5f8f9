//! Layers and activations, composed from the few operations that the kernels know.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::{Binary, Builder, Id, Reduce, Unary};

/// `y = W x + b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// One row for each output.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Identity,
    Plain(Unary),
    Clamp(f32, f32),
    LeakyRelu { slope: f32 },
    Elu { alpha: f32, scale: f32 },
    Gelu,
    TanhGelu,
    Silu,
    Mish,
    Softsign,
}

impl Activation {
    pub const SELU: Self = Self::Elu { alpha: 1.673_263_2, scale: 1.050_701 };
    /// Stands for a class, since torch has only an argument for it.
    pub const TANH_GELU: &str = "TanhGELU";

    /// The `torch.nn` class of this name, with its default arguments.
    pub fn from_torch(class: &str) -> Option<Self> {
        Some(match class {
            "Identity" => Self::Identity,
            "Tanh" => Self::Plain(Unary::Tanh),
            "ReLU" => Self::Plain(Unary::Relu),
            "Sigmoid" => Self::Plain(Unary::Sigmoid),
            "Softplus" => Self::Plain(Unary::Softplus),
            "ReLU6" => Self::Clamp(0.0, 6.0),
            "Hardtanh" => Self::Clamp(-1.0, 1.0),
            "LeakyReLU" => Self::LeakyRelu { slope: 0.01 },
            "ELU" | "CELU" => Self::Elu { alpha: 1.0, scale: 1.0 },
            "SELU" => Self::SELU,
            "GELU" => Self::Gelu,
            Self::TANH_GELU => Self::TanhGelu,
            "SiLU" => Self::Silu,
            "Mish" => Self::Mish,
            "Softsign" => Self::Softsign,
            _ => return None,
        })
    }
}

impl Builder {
    pub fn activate(&mut self, activation: Activation, x: Id) -> Id {
        match activation {
            Activation::Identity => x,
            Activation::Plain(op) => self.unary(op, x),
            Activation::Clamp(low, high) => {
                let raised = self.with_scalar(Binary::Max, x, low);
                self.with_scalar(Binary::Min, raised, high)
            }
            Activation::LeakyRelu { slope } => {
                let leak = self.with_scalar(Binary::Mul, x, slope);
                self.unless_positive(x, leak)
            }
            Activation::Elu { alpha, scale } => {
                let negative = self.with_scalar(Binary::Min, x, 0.0);
                let growth = self.unary(Unary::Exp, negative);
                let shifted = self.with_scalar(Binary::Sub, growth, 1.0);
                let tail = self.with_scalar(Binary::Mul, shifted, alpha);
                let joined = self.unless_positive(x, tail);
                self.with_scalar(Binary::Mul, joined, scale)
            }
            Activation::Gelu => {
                let scaled = self.with_scalar(Binary::Mul, x, FRAC_1_SQRT_2);
                let erf = self.unary(Unary::Erf, scaled);
                let twice_gate = self.with_scalar(Binary::Add, erf, 1.0);
                let gate = self.with_scalar(Binary::Mul, twice_gate, 0.5);
                self.binary(Binary::Mul, x, gate)
            }
            // x σ(2 √(2/π) (x + 0.044715 x³)), since (1 + tanh y) / 2 = σ(2y).
            Activation::TanhGelu => {
                const GATE: f32 = SQRT_2 * FRAC_2_SQRT_PI;
                let square = self.binary(Binary::Mul, x, x);
                let bend = self.with_scalar(Binary::Mul, square, 0.044_715 * GATE);
                let slope = self.with_scalar(Binary::Add, bend, GATE);
                let drive = self.binary(Binary::Mul, x, slope);
                self.gated(x, Unary::Sigmoid, drive)
            }
            Activation::Silu => self.gated(x, Unary::Sigmoid, x),
            Activation::Mish => {
                let soft = self.unary(Unary::Softplus, x);
                self.gated(x, Unary::Tanh, soft)
            }
            Activation::Softsign => {
                let size = self.unary(Unary::Abs, x);
                let divisor = self.with_scalar(Binary::Add, size, 1.0);
                self.binary(Binary::Div, x, divisor)
            }
        }
    }

    fn unless_positive(&mut self, x: Id, otherwise: Id) -> Id {
        let positive = self.with_scalar(Binary::Greater, x, 0.0);
        self.select(positive, x, otherwise)
    }

    /// `value × op(gate)`.
    fn gated(&mut self, value: Id, op: Unary, gate: Id) -> Id {
        let gate = self.unary(op, gate);
        self.binary(Binary::Mul, value, gate)
    }

    pub fn mean(&mut self, x: Id) -> Id {
        let sum = self.reduce(Reduce::Sum, x);
        self.with_scalar(Binary::Div, sum, self.width(x) as f32)
    }

    /// Zero mean and unit variance, without scale or shift.
    pub fn standardise(&mut self, x: Id, epsilon: f32) -> Id {
        let mean = self.mean(x);
        let centred = self.binary(Binary::Sub, x, mean);
        let squares = self.binary(Binary::Mul, centred, centred);
        let variance = self.mean(squares);
        let padded = self.with_scalar(Binary::Add, variance, epsilon);
        let deviation = self.unary(Unary::Sqrt, padded);
        self.binary(Binary::Div, centred, deviation)
    }

    pub fn log_sum_exp(&mut self, x: Id) -> Id {
        let (largest, _, total) = self.exponentials(x);
        let log = self.unary(Unary::Log, total);
        self.binary(Binary::Add, log, largest)
    }

    pub fn softmax(&mut self, x: Id) -> Id {
        let (_, weights, total) = self.exponentials(x);
        self.binary(Binary::Div, weights, total)
    }

    /// The maximum, `exp(x − maximum)`, and its sum.
    fn exponentials(&mut self, x: Id) -> (Id, Id, Id) {
        let largest = self.reduce(Reduce::Max, x);
        let shifted = self.binary(Binary::Sub, x, largest);
        let weights = self.unary(Unary::Exp, shifted);
        (largest, weights, self.reduce(Reduce::Sum, weights))
    }

    fn blocks<const N: usize>(&mut self, x: Id, order: [usize; N]) -> [Id; N] {
        let size = self.width(x) / N;
        order.map(|block| self.slice(x, block * size, size))
    }

    /// The next hidden and cell vectors. `order` says which block of the projections is the input, forget,
    /// cell and output gate.
    pub fn lstm(&mut self, from_input: Id, from_hidden: Id, cell: Id, order: [usize; 4]) -> (Id, Id) {
        let gates = self.binary(Binary::Add, from_input, from_hidden);
        let [input, forget, candidate, output] = self.blocks(gates, order);
        let kept = self.gated(cell, Unary::Sigmoid, forget);
        let candidate = self.unary(Unary::Tanh, candidate);
        let added = self.gated(candidate, Unary::Sigmoid, input);
        let cell = self.binary(Binary::Add, kept, added);
        let exposed = self.unary(Unary::Tanh, cell);
        (self.gated(exposed, Unary::Sigmoid, output), cell)
    }

    /// The next hidden vector, from projections in the order update, reset, candidate. The reset gate
    /// applies after the projection, as in torch.
    pub fn gru(&mut self, from_input: Id, from_hidden: Id, hidden: Id) -> Id {
        let (x, h) = (self.blocks(from_input, [0, 1, 2]), self.blocks(from_hidden, [0, 1, 2]));
        let [update, reset] = [0, 1].map(|gate| self.binary(Binary::Add, x[gate], h[gate]));
        let recalled = self.gated(h[2], Unary::Sigmoid, reset);
        let sum = self.binary(Binary::Add, x[2], recalled);
        let candidate = self.unary(Unary::Tanh, sum);
        let difference = self.binary(Binary::Sub, hidden, candidate);
        let kept = self.gated(difference, Unary::Sigmoid, update);
        self.binary(Binary::Add, candidate, kept)
    }
}
