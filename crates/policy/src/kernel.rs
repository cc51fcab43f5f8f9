//! Runs a [`Network`] with episodes in the SIMD lanes.
//!
//! Every lane does the same operations in the same order, so a result depends neither on the batch nor on the
//! vector width: with the same [`Arithmetic`], the page and the command line agree to the bit.

mod arithmetic;
#[cfg(target_arch = "wasm32")]
pub mod browser;
mod dense;
mod elementwise;
mod implicit;
mod layout;

use std::rc::Rc;

use episcope_core::policy::Arithmetic;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use self::arithmetic::Operations;
pub use self::arithmetic::usual_arithmetic;
use self::dense::{BLOCK, Live, Packed, dense};
pub use self::elementwise::{TANH_DENOMINATOR, TANH_NUMERATOR, TANH_RANGE};
use self::elementwise::{Tanh, binary, reduce, select, unary};
use self::layout::{States, to_columns, to_rows};
use crate::model::Inference;
use crate::network::{Id, Network, Op, Unary};

pub struct Kernel {
    network: Rc<Network>,
    level: Level,
    arithmetic: Arithmetic,
    /// One for each node.
    packed: Vec<Packed>,
    /// The first row of each node in `tile`, and the total.
    first_rows: Vec<usize>,
    /// One row for each element of each node, one column for each episode of the tile.
    tile: Vec<f32>,
    live: Live,
    states: States,
    running: Vec<usize>,
    unsolved: Vec<bool>,
}

struct Batch<'a> {
    active: &'a [bool],
    inputs: &'a [f32],
    outputs: &'a mut [f32],
}

/// The episodes in a tile.
#[inline(always)]
fn columns<S: Simd>(_: S) -> usize {
    2 * S::f32s::LEN
}

impl Kernel {
    /// In plain arithmetic.
    pub fn new(network: Rc<Network>, lanes: usize) -> Self {
        let is_relu = |id: &Id| matches!(network.nodes[id.0].op, Op::Unary(Unary::Relu, _));
        let pack = |op: &Op| match op {
            Op::Dense(input, layer) => Packed::new(layer, is_relu(input)),
            Op::Implicit(.., layer) => Packed::new(&layer.feedback, false),
            _ => Packed::default(),
        };
        let mut first_rows = vec![0];
        for (index, node) in network.nodes.iter().enumerate() {
            first_rows.push(first_rows[index] + node.width.next_multiple_of(BLOCK));
        }
        let level = Level::new();
        let columns = dispatch!(level, simd => columns(simd));
        Self {
            level,
            arithmetic: Arithmetic::Plain,
            packed: network.nodes.iter().map(|node| pack(&node.op)).collect(),
            tile: vec![0.0; first_rows[network.nodes.len()] * columns],
            first_rows,
            live: Live::default(),
            running: Vec::new(),
            states: States::new(network.state_len(), lanes, columns),
            unsolved: vec![false; lanes],
            network,
        }
    }

    pub fn with(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic, ..self }
    }

    #[inline(always)]
    fn run_tiles<S: Simd, M: Operations<S>>(&mut self, simd: S, batch: Batch) {
        let (Batch { active, inputs, outputs }, columns, tanh) = (batch, columns(simd), Tanh::new(simd));
        let Self { network, packed, first_rows, tile, live, states, running, unsolved, .. } = self;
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
                    Op::State if node.width == 0 => {}
                    Op::State => states.load(lanes, result, columns),
                    Op::Constant(constants) => {
                        result
                            .chunks_exact_mut(columns)
                            .zip(constants)
                            .for_each(|(row, value)| row.fill(*value));
                    }
                    Op::Dense(input, _) => dense::<S, M>(simd, &packed[position], live, values(input), rest),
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
                        let (drive, guess, packed) = (values(drive), values(guess), &packed[position].blocks);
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
}

impl Inference for Kernel {
    fn reset(&mut self, lane: usize) {
        self.states.of(lane).for_each(|value| *value = 0.0);
        self.unsolved[lane] = false;
    }

    fn feed(&mut self, lane: usize, place: usize, value: f32) {
        self.states.of(lane).nth(place).into_iter().for_each(|own| *own = value);
    }

    fn is_unsolved(&self, lane: usize) -> bool {
        self.unsolved[lane]
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> crate::Result<()> {
        let batch = Batch { active, inputs, outputs };
        #[cfg(target_arch = "wasm32")]
        browser::run(self, batch);
        #[cfg(not(target_arch = "wasm32"))]
        match self.arithmetic {
            Arithmetic::Plain => {
                dispatch!(self.level, simd => self.run_tiles::<_, arithmetic::Plain>(simd, batch))
            }
            Arithmetic::Fused => {
                dispatch!(self.level, simd => self.run_tiles::<_, arithmetic::Fused>(simd, batch))
            }
        }
        Ok(())
    }
}
