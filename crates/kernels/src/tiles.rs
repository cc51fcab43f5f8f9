//! Runs a [`Network`] with episodes in the SIMD lanes, a tile of two vectors at a time.

use std::rc::Rc;

use episcope_core::policy::Arithmetic;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::aligned::Aligned;
use crate::arithmetic::{Operations, Work, columns, perform};
use crate::dense::{BLOCK, Live, Packed, dense};
use crate::elementwise::{Tanh, binary, reduce, select, unary};
use crate::implicit;
use crate::layout::{States, to_columns, to_rows};
use crate::network::{Id, Network, Op, Unary};

pub struct Kernel {
    network: Rc<Network>,
    arithmetic: Arithmetic,
    /// One for each node.
    packed: Vec<Packed>,
    /// The first row of each node in `tile`, and the total.
    first_rows: Vec<usize>,
    /// One row for each element of each node, one column for each episode of the tile.
    tile: Aligned,
    /// For each node, whether its tanh has met a large value since an episode last started.
    saturates: Vec<bool>,
    live: Live,
    states: States,
    running: Vec<usize>,
    unsolved: Vec<bool>,
}

pub(crate) struct Batch<'a> {
    pub active: &'a [bool],
    pub inputs: &'a [f32],
    pub outputs: &'a mut [f32],
}

impl Kernel {
    /// In plain arithmetic.
    pub fn new(network: Rc<Network>, lanes: usize) -> Self {
        Self::with_arithmetic(network, lanes, Arithmetic::Plain)
    }

    pub fn with_arithmetic(network: Rc<Network>, lanes: usize, arithmetic: Arithmetic) -> Self {
        let is_relu = |id: &Id| matches!(network.nodes[id.0].op, Op::Unary(Unary::Relu, _));
        let pack = |op: &Op| match op {
            Op::Dense(input, layer) => Packed::new(layer, arithmetic, is_relu(input)),
            Op::Implicit(.., layer) => Packed::narrow(&layer.feedback),
            _ => Packed::default(),
        };
        let mut first_rows = vec![0];
        for (index, node) in network.nodes.iter().enumerate() {
            // A dense layer's last block may reach beyond its width.
            let spare = if matches!(node.op, Op::Dense(..)) { BLOCK - 1 } else { 0 };
            first_rows.push(first_rows[index] + node.width + spare);
        }
        let columns = dispatch!(Level::new(), simd => columns(simd));
        Self {
            arithmetic,
            packed: network.nodes.iter().map(|node| pack(&node.op)).collect(),
            tile: Aligned::zeros(first_rows[network.nodes.len()] * columns),
            first_rows,
            saturates: vec![false; network.nodes.len()],
            live: Live::default(),
            running: Vec::new(),
            states: States::new(network.state_len(), lanes, columns),
            unsolved: vec![false; lanes],
            network,
        }
    }

    #[inline(always)]
    pub(crate) fn run_tiles<S: Simd, M: Operations<S>>(&mut self, simd: S, batch: Batch) {
        let (Batch { active, inputs, outputs }, columns, tanh) = (batch, columns(simd), Tanh::new(simd));
        let Self { network, packed, first_rows, tile, saturates, live, states, running, unsolved, .. } = self;
        let span = |id: Id| first_rows[id.0] * columns..(first_rows[id.0] + network.width(id)) * columns;

        // Episodes end at different steps, so those still running are packed into as few tiles as possible.
        running.resize(active.len(), 0);
        let mut count = 0;
        for (lane, &is_active) in active.iter().enumerate() {
            running[count] = lane;
            count += usize::from(is_active);
        }
        for lanes in running[..count].chunks(columns) {
            for (position, node) in network.nodes.iter().enumerate() {
                let (earlier, rest) = tile.split_at_mut(first_rows[position] * columns);
                let values = |id: &Id| &earlier[span(*id)];
                let result = &mut rest[..node.width * columns];
                match &node.op {
                    Op::Input => to_columns(inputs, lanes, result, columns),
                    Op::State if node.width == 0 => {}
                    Op::State => states.load(lanes, result, columns),
                    Op::Constant(constants) => {
                        result
                            .chunks_exact_mut(columns)
                            .zip(constants)
                            .for_each(|(row, value)| row.fill(*value));
                    }
                    Op::Dense(input, _) => dense::<S, M>(simd, &packed[position], live, values(input), rest),
                    Op::Unary(Unary::Tanh, input) => {
                        tanh.of_each::<M>(simd, &mut saturates[position], values(input), result)
                    }
                    Op::Unary(op, input) => unary::<S, M>(simd, &tanh, *op, values(input), result),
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
                        let (drive, guess, packed) =
                            (values(drive), values(guess), packed[position].narrow.as_chunks().0);
                        let problem = implicit::Problem { layer, packed, drive, guess, episodes: lanes };
                        implicit::solve::<S, M>(simd, &tanh, problem, result, unsolved);
                    }
                }
            }
            to_rows(&tile[span(network.output)], outputs, lanes, columns);
            if let Some(next_state) = network.next_state {
                states.store(lanes, &tile[span(next_state)], columns);
            }
        }
    }

    pub fn reset(&mut self, lane: usize) {
        self.saturates.fill(false);
        self.states.of(lane).for_each(|value| *value = 0.0);
        self.unsolved[lane] = false;
    }

    /// Sets one element of a lane's state.
    pub fn feed(&mut self, lane: usize, place: usize, value: f32) {
        self.states.of(lane).nth(place).into_iter().for_each(|own| *own = value);
    }

    pub fn is_unsolved(&self, lane: usize) -> bool {
        self.unsolved[lane]
    }

    /// The buffers have a row for each lane.
    pub fn compute(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) {
        perform(self.arithmetic, Work::Network(self), Batch { active, inputs, outputs });
    }
}
