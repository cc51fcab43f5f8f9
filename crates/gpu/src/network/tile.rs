//! Where a wide network's nodes lie in a workgroup's memory, and how many episodes fit there.

use episcope_policy::network::{Id, Network, Op};

/// WebGPU promises 16 KiB to a workgroup.
const POOL_VECTORS: usize = 1_024;
/// More would take too many registers for the sums.
const MOST_SEATS: usize = 16;
/// Up to this width a thread keeps a whole episode; beyond it, its arrays would spill to slow memory.
const WIDEST_UNTILED: usize = 64;
/// Values that one thread may hold for a network that cannot be tiled.
const MOST_PRIVATE_VALUES: usize = 4_000;

pub struct Tile {
    /// The episodes of a workgroup, a power of two.
    pub seats: usize,
    /// Of each node, and of them all, in vectors for one episode.
    pub offsets: Vec<usize>,
    pub len: usize,
}

/// Whether the GPU has room for a network.
pub fn fits(network: &Network) -> bool {
    let is_small = |len: usize| len <= MOST_PRIVATE_VALUES;
    is_small(network.nodes.iter().map(|node| node.width).sum())
        || (is_small(network.input_len + network.state_len()) && Tile::of(network).is_some())
}

fn operands(op: &Op) -> Vec<Id> {
    match op {
        Op::Input | Op::State | Op::Constant(_) => vec![],
        Op::Dense(a, _) | Op::Unary(_, a) | Op::Reduce(_, a) => vec![*a],
        Op::Binary(_, a, b) | Op::Implicit(a, b, _) => vec![*a, *b],
        Op::Select(a, b, c) => vec![*a, *b, *c],
        Op::Gather(elements) => elements.iter().map(|(id, _)| *id).collect(),
    }
}

impl Tile {
    /// A node takes the first gap among those that are still to be read, or the place of an operand that it
    /// replaces element by element.
    pub fn of(network: &Network) -> Option<Self> {
        let nodes = &network.nodes;
        let is_wide =
            nodes.iter().any(|node| matches!(node.op, Op::Dense(..)) && node.width > WIDEST_UNTILED);
        if !is_wide || nodes.iter().any(|node| matches!(node.op, Op::Implicit(..))) {
            return None;
        }
        let mut last_reader = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            operands(&node.op).iter().for_each(|id| last_reader[id.0] = index);
        }
        network.next_state.iter().chain([&network.output]).for_each(|id| last_reader[id.0] = nodes.len());

        let size = |index: usize| nodes[index].width.div_ceil(4);
        let (mut offsets, mut live, mut len) = (Vec::<usize>::new(), Vec::<usize>::new(), 1);
        for (index, node) in nodes.iter().enumerate() {
            live.retain(|&other| last_reader[other] >= index);
            live.sort_by_key(|&other| offsets[other]);
            let is_elementwise = matches!(node.op, Op::Unary(..) | Op::Binary(..) | Op::Select(..));
            let is_spent =
                |id: &Id| is_elementwise && last_reader[id.0] == index && network.width(*id) == node.width;
            let first_gap = || {
                let after = |start: usize, &other: &usize| {
                    if start + size(index) <= offsets[other] {
                        start
                    } else {
                        start.max(offsets[other] + size(other))
                    }
                };
                live.iter().fold(0, after)
            };
            let offset =
                operands(&node.op).into_iter().find(is_spent).map_or_else(first_gap, |id| offsets[id.0]);
            len = len.max(offset + size(index));
            offsets.push(offset);
            live.push(index);
        }
        let seats = 1 << (POOL_VECTORS / len).min(MOST_SEATS).checked_ilog2()?;
        Some(Self { seats, offsets, len })
    }
}
