//! The layers that torch and Keras both have.

use super::{Draft, Rule, Tensor};
use episcope_policy::model::Ending;
use episcope_policy::network::{Binary, Builder, Id, Unary};
use episcope_policy::{Result, refusal};

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Lstm,
    /// Of its gates, torch has the reset gate first, and Keras the update gate.
    Gru {
        resets_first: bool,
    },
    Plain(Unary),
}

/// The weights, `[outputs, inputs]`, and biases that project the input and the hidden state.
pub struct Gates {
    pub weights: [Tensor; 2],
    pub biases: [Option<Tensor>; 2],
}

impl Memory {
    /// The number of its gates, and of its vectors of state.
    pub fn parts(self) -> (usize, usize) {
        match self {
            Self::Lstm => (4, 2),
            Self::Gru { .. } => (3, 1),
            Self::Plain(_) => (1, 1),
        }
    }

    /// The next state, from the two projections and the state.
    fn step(self, builder: &mut Builder, ids: &[Id]) -> Id {
        match self {
            Self::Lstm => {
                let (hidden, cell) = builder.lstm(ids[0], ids[1], ids[3], [0, 1, 2, 3]);
                builder.concat(&[hidden, cell])
            }
            Self::Gru { resets_first } => {
                let size = builder.width(ids[2]);
                let order = if resets_first { [1, 0, 2] } else { [0, 1, 2] };
                let [from_input, from_hidden] = [ids[0], ids[1]].map(|id| {
                    let places = order.iter().flat_map(|gate| gate * size..(gate + 1) * size);
                    builder.gather(places.map(|place| (id, place)).collect())
                });
                builder.gru(from_input, from_hidden, ids[2])
            }
            Self::Plain(op) => {
                let sum = builder.binary(Binary::Add, ids[0], ids[1]);
                builder.unary(op, sum)
            }
        }
    }
}

impl Draft {
    /// Runs a recurrent layer over `steps`, and gives the hidden vector after each.
    pub fn remember(
        &mut self,
        memory: Memory,
        Gates { weights, biases }: &Gates,
        steps: &[Tensor],
        state: &mut [Tensor],
    ) -> Result<Vec<Tensor>> {
        let ((gates, vectors), size) = (memory.parts(), state.first().map_or(0, Tensor::len));
        let fits = state.len() == vectors
            && state.iter().all(|part| part.len() == size)
            && weights.iter().all(|weight| weight.shape.first() == Some(&(gates * size)));
        let misfit = || refusal!("a recurrent layer does not fit its input and state");
        if !fits {
            return Err(misfit());
        }
        let mut outputs = Vec::new();
        for x in steps {
            let from_input = self.project(x, &weights[0], biases[0].as_ref())?;
            let from_hidden = self.project(&state[0], &weights[1], biases[1].as_ref())?;
            if [from_input.len(), from_hidden.len()] != [gates * size; 2] {
                return Err(misfit());
            }
            let cells: Vec<_> =
                [&from_input, &from_hidden].into_iter().chain(&*state).map(Tensor::cells).collect();
            let operands: Vec<_> = cells.iter().map(Vec::as_slice).collect();
            let next =
                self.compute(&operands, Ending::Unbounded, &|builder, ids| memory.step(builder, ids))?;
            for (part, cells) in state.iter_mut().zip(next.chunks(size)) {
                *part = Tensor::new(&part.shape, cells.into())?;
            }
            outputs.push(state[0].clone());
        }
        self.sizes.push(format!("{} {size}", ["RNN", "", "GRU", "LSTM"][gates - 1]));
        Ok(outputs)
    }

    pub fn scale_and_shift(
        &mut self,
        x: Tensor,
        scale: Option<Tensor>,
        shift: Option<Tensor>,
    ) -> Result<Tensor> {
        let scaled = scale.map_or(Ok(x.clone()), |scale| self.binary(Binary::Mul, &x, &scale))?;
        shift.map_or(Ok(scaled.clone()), |shift| self.binary(Binary::Add, &scaled, &shift))
    }

    /// `(x − mean) / √(variance + epsilon)`.
    pub fn normalise(
        &mut self,
        x: &Tensor,
        mean: &Tensor,
        variance: &Tensor,
        epsilon: f32,
    ) -> Result<Tensor> {
        let padded = self.with_scalar(Binary::Add, variance, epsilon)?;
        let deviation = self.unary(Unary::Sqrt, &padded)?;
        let centred = self.binary(Binary::Sub, x, mean)?;
        self.binary(Binary::Div, &centred, &deviation)
    }

    pub fn standardise(&mut self, x: &Tensor, axes: &[usize], epsilon: f32) -> Result<Tensor> {
        self.along(x, axes, false, Ending::Unbounded, &|builder, ids| builder.standardise(ids[0], epsilon))
    }

    pub fn softmax(&mut self, x: &Tensor, axis: i64, is_log: bool) -> Result<Tensor> {
        let log: Rule = &|builder, ids| {
            let total = builder.log_sum_exp(ids[0]);
            builder.binary(Binary::Sub, ids[0], total)
        };
        let plain: Rule = &|builder, ids| builder.softmax(ids[0]);
        let (ending, rule) = if is_log { (Ending::Unbounded, log) } else { (Ending::Softmax, plain) };
        self.along(x, &[x.axis(axis)?], false, ending, rule)
    }

    /// Without any axes, over all.
    pub fn reduce(
        &mut self,
        x: &Tensor,
        axes: &[i64],
        keeps: bool,
        ending: Ending,
        rule: Rule,
    ) -> Result<Tensor> {
        let mut axes: Vec<_> = axes.iter().map(|&axis| x.axis(axis)).collect::<Result<_>>()?;
        if axes.is_empty() {
            axes.extend(0..x.shape.len());
        }
        let reduced = self.along(x, &axes, true, ending, rule)?;
        Ok(if keeps { reduced } else { reduced.squeezed(&axes) })
    }

    pub fn prelu(&mut self, x: &Tensor, slopes: &Tensor) -> Result<Tensor> {
        self.each(&[x, slopes], Ending::Unbounded, &|builder, ids| {
            let is_positive = builder.with_scalar(Binary::Greater, ids[0], 0.0);
            let leak = builder.binary(Binary::Mul, ids[0], ids[1]);
            builder.select(is_positive, ids[0], leak)
        })
    }
}
