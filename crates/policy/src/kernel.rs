//! Runs a [`Network`] with episodes in the SIMD lanes.
//!
//! Every lane does the same operations in the same order, and none is fused, so a result depends neither on
//! the batch nor on the vector width: the page and the command line agree to the bit.

mod implicit;

use std::rc::Rc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::model::Inference;
use crate::network::{Binary, Id, Linear, Network, Op, Reduce, Unary};

/// Outputs of a dense layer that are summed at once. With two vectors of episodes they fill eight registers.
const BLOCK: usize = 4;

/// tanh(x) ≈ x P(x²) / Q(x²) within 4e-7, lowest power first. The shader uses the same fit.
pub const TANH_NUMERATOR: [f32; 5] = [1.0, 0.134_095_56, 3.529_525e-3, 2.117_153e-5, 1.414_662_3e-8];
pub const TANH_DENOMINATOR: [f32; 5] = [1.0, 0.467_428_8, 0.026_005_937, 3.341_279_5e-4, 8.097_713_4e-7];
pub const TANH_RANGE: f32 = 8.6;

pub struct Kernel {
    network: Rc<Network>,
    level: Level,
    /// For each dense node, its biases and then its weights by input, a block of outputs at a time.
    packed: Vec<Vec<[f32; BLOCK]>>,
    /// The first row of each node in `tile`, and the total.
    first_rows: Vec<usize>,
    /// One row for each element of each node, one column for each episode of the tile.
    tile: Vec<f32>,
    state_len: usize,
    states: Vec<f32>,
    running: Vec<usize>,
    unsolved: Vec<bool>,
}

impl Kernel {
    pub fn new(network: Rc<Network>, lanes: usize) -> Self {
        let pack_node = |op: &Op| match op {
            Op::Dense(_, layer) => pack(layer),
            Op::Implicit(.., layer) => pack(&layer.feedback),
            _ => Vec::new(),
        };
        let mut first_rows = vec![0];
        for (index, node) in network.nodes.iter().enumerate() {
            first_rows.push(first_rows[index] + node.width.next_multiple_of(BLOCK));
        }
        let state_len = network.state_len();
        Self {
            level: Level::new(),
            packed: network.nodes.iter().map(|node| pack_node(&node.op)).collect(),
            first_rows,
            tile: Vec::new(),
            running: Vec::new(),
            state_len,
            states: vec![0.0; lanes * state_len],
            unsolved: vec![false; lanes],
            network,
        }
    }

    #[inline(always)]
    fn run_tiles<S: Simd>(&mut self, simd: S, active: &[bool], inputs: &[f32], outputs: &mut [f32]) {
        let columns = 2 * S::f32s::LEN;
        let Self { network, packed, first_rows, tile, states, running, unsolved, .. } = self;
        tile.resize(first_rows[network.nodes.len()] * columns, 0.0);
        let span = |id: Id| first_rows[id.0] * columns..(first_rows[id.0] + network.width(id)) * columns;

        // Episodes end at different steps, so those still running are packed into as few tiles as possible.
        running.clear();
        running.extend((0..active.len()).filter(|&lane| active[lane]));
        for lanes in running.chunks(columns) {
            for (position, node) in network.nodes.iter().enumerate() {
                let (earlier, rest) = tile.split_at_mut(first_rows[position] * columns);
                let values = |id: &Id| &earlier[span(*id)];
                let result = &mut rest[..node.width * columns];
                match &node.op {
                    Op::Input => to_columns(inputs, lanes, result, columns),
                    Op::State => to_columns(states, lanes, result, columns),
                    Op::Constant(constants) => {
                        result
                            .chunks_exact_mut(columns)
                            .zip(constants)
                            .for_each(|(row, value)| row.fill(*value));
                    }
                    Op::Dense(input, _) => dense(simd, &packed[position], values(input), rest),
                    Op::Unary(op, input) => unary(simd, *op, values(input), result),
                    Op::Binary(op, left, right) => binary(simd, *op, values(left), values(right), result),
                    Op::Select(condition, a, b) => select([condition, a, b].map(values), result),
                    Op::Gather(elements) => {
                        for (row, (id, element)) in result.chunks_exact_mut(columns).zip(elements) {
                            row.copy_from_slice(
                                &earlier[(first_rows[id.0] + element) * columns..][..columns],
                            );
                        }
                    }
                    Op::Reduce(op, input) => reduce(*op, values(input), result),
                    Op::Implicit(drive, guess, layer) => {
                        let (drive, guess, packed) = (values(drive), values(guess), &packed[position]);
                        let problem = implicit::Problem { layer, packed, drive, guess, episodes: lanes };
                        implicit::solve(simd, problem, result, unsolved);
                    }
                }
            }
            to_rows(&tile[span(network.output)], outputs, lanes, columns);
            if let Some(next_state) = network.next_state {
                to_rows(&tile[span(next_state)], states, lanes, columns);
            }
        }
    }
}

impl Inference for Kernel {
    fn reset(&mut self, lane: usize) {
        self.states[lane * self.state_len..][..self.state_len].fill(0.0);
        self.unsolved[lane] = false;
    }

    fn feed(&mut self, lane: usize, place: usize, value: f32) {
        self.states[lane * self.state_len + place] = value;
    }

    fn is_unsolved(&self, lane: usize) -> bool {
        self.unsolved[lane]
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> crate::Result<()> {
        dispatch!(self.level, simd => self.run_tiles(simd, active, inputs, outputs));
        Ok(())
    }
}

fn pack(layer: &Linear) -> Vec<[f32; BLOCK]> {
    let inputs = layer.weights.len() / layer.bias.len();
    let at = |values: &[f32], index: usize| values.get(index).copied().unwrap_or(0.0);
    let mut packed = Vec::new();
    for first in (0..layer.bias.len()).step_by(BLOCK) {
        packed.push(std::array::from_fn(|row| at(&layer.bias, first + row)));
        for input in 0..inputs {
            packed.push(std::array::from_fn(|row| at(&layer.weights, (first + row) * inputs + input)));
        }
    }
    packed
}

#[inline(always)]
fn to_columns(rows: &[f32], lanes: &[usize], tile: &mut [f32], columns: usize) {
    let width = tile.len() / columns;
    for (element, values) in tile.chunks_exact_mut(columns).enumerate() {
        values.iter_mut().zip(lanes).for_each(|(value, lane)| *value = rows[lane * width + element]);
    }
}

#[inline(always)]
fn to_rows(tile: &[f32], rows: &mut [f32], lanes: &[usize], columns: usize) {
    let width = tile.len() / columns;
    for (element, values) in tile.chunks_exact(columns).enumerate() {
        values.iter().zip(lanes).for_each(|(value, lane)| rows[lane * width + element] = *value);
    }
}

#[inline(always)]
fn dense<S: Simd>(simd: S, packed: &[[f32; BLOCK]], input: &[f32], result: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let blocks = packed.chunks_exact(input.len() / (2 * lanes) + 1);
    for (block, result) in blocks.zip(result.chunks_exact_mut(BLOCK * 2 * lanes)) {
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; BLOCK];
        for (sum, bias) in sums.iter_mut().zip(block[0]) {
            *sum = [S::f32s::splat(simd, bias); 2];
        }
        for (weights, row) in block[1..].iter().zip(input.chunks_exact(2 * lanes)) {
            let low = S::f32s::from_slice(simd, &row[..lanes]);
            let high = S::f32s::from_slice(simd, &row[lanes..]);
            for (sum, weight) in sums.iter_mut().zip(weights) {
                let weight = S::f32s::splat(simd, *weight);
                *sum = [sum[0] + low * weight, sum[1] + high * weight];
            }
        }
        for (sum, row) in sums.iter().zip(result.chunks_exact_mut(2 * lanes)) {
            sum[0].store_slice(&mut row[..lanes]);
            sum[1].store_slice(&mut row[lanes..]);
        }
    }
}

/// Unlike the processor's own minimum and maximum, this lets NaN through on every platform.
#[inline(always)]
fn clamp<S: Simd>(simd: S, x: S::f32s, limit: f32) -> S::f32s {
    let (low, high) = (S::f32s::splat(simd, -limit), S::f32s::splat(simd, limit));
    let raised = x.simd_lt(low).select(low, x);
    high.simd_lt(raised).select(high, raised)
}

#[inline(always)]
fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let (p, q) = (TANH_NUMERATOR, TANH_DENOMINATOR);
    let x = clamp(simd, x, TANH_RANGE);
    let z = x * x;
    let numerator = (((z * p[4] + p[3]) * z + p[2]) * z + p[1]) * z + p[0];
    let denominator = (((z * q[4] + q[3]) * z + q[2]) * z + q[1]) * z + q[0];
    clamp(simd, x * numerator / denominator, 1.0)
}

#[inline(always)]
fn unary<S: Simd>(simd: S, op: Unary, input: &[f32], result: &mut [f32]) {
    // A macro, because a closure would not be compiled with the vector features of its caller.
    macro_rules! each_vector {
        ($x:ident => $value:expr) => {
            for (from, to) in input.chunks_exact(S::f32s::LEN).zip(result.chunks_exact_mut(S::f32s::LEN)) {
                let $x = S::f32s::from_slice(simd, from);
                $value.store_slice(to);
            }
        };
    }
    let zero = S::f32s::splat(simd, 0.0);
    match op {
        Unary::Tanh => each_vector!(x => tanh(simd, x)),
        Unary::RecentredTanh => each_vector!(x => tanh(simd, x) * 2.0 - x),
        Unary::Sigmoid => each_vector!(x => tanh(simd, x * 0.5) * 0.5 + 0.5),
        Unary::Relu => each_vector!(x => x.simd_lt(zero).select(zero, x)),
        Unary::Sqrt => each_vector!(x => x.sqrt()),
        Unary::Abs => each_vector!(x => x.abs()),
        Unary::Exp => each_scalar(input, result, libm::expf),
        Unary::Log => each_scalar(input, result, libm::logf),
        Unary::Erf => each_scalar(input, result, libm::erff),
        Unary::Softplus => {
            each_scalar(input, result, |x| if x > 20.0 { x } else { libm::log1pf(libm::expf(x)) })
        }
    }
}

fn each_scalar(input: &[f32], result: &mut [f32], function: fn(f32) -> f32) {
    result.iter_mut().zip(input).for_each(|(to, from)| *to = function(*from));
}

#[inline(always)]
fn binary<S: Simd>(simd: S, op: Binary, left: &[f32], right: &[f32], result: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    // An operand of width 1 is repeated: its place wraps around after its one row.
    let wrap = |operand: &[f32]| if operand.len() < result.len() { 2 * lanes - 1 } else { usize::MAX };
    let (left_wrap, right_wrap) = (wrap(left), wrap(right));
    for (index, to) in result.chunks_exact_mut(lanes).enumerate() {
        let a = S::f32s::from_slice(simd, &left[(index * lanes) & left_wrap..][..lanes]);
        let b = S::f32s::from_slice(simd, &right[(index * lanes) & right_wrap..][..lanes]);
        let value = match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Min => b.simd_eq(b).select(b.simd_lt(a).select(b, a), b),
            Binary::Max => b.simd_eq(b).select(a.simd_lt(b).select(b, a), b),
            Binary::Greater => b.simd_lt(a).select(one, zero),
        };
        value.store_slice(to);
    }
}

fn select(operands: [&[f32]; 3], result: &mut [f32]) {
    let [conditions, if_true, if_false] = operands.map(|values| values.iter().cycle());
    for (to, (condition, (a, b))) in result.iter_mut().zip(conditions.zip(if_true.zip(if_false))) {
        *to = if *condition != 0.0 { *a } else { *b };
    }
}

fn reduce(op: Reduce, input: &[f32], result: &mut [f32]) {
    let columns = result.len();
    for (column, to) in result.iter_mut().enumerate() {
        let values = input[column..].iter().step_by(columns).copied();
        *to = match op {
            Reduce::Sum => values.sum(),
            _ if values.clone().any(f32::is_nan) => f32::NAN,
            Reduce::Max => values.fold(f32::NEG_INFINITY, f32::max),
            Reduce::ArgMax => crate::head::argmax(values) as f32,
        };
    }
}
