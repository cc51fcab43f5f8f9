//! Where a wide network's nodes lie in a workgroup's memory, and how many episodes fit there.

use episcope_policy::network::{Id, Network, Op};

/// WebGPU promises 16 KiB to a workgroup.
const POOL_VECTORS: usize = 1_024;
/// More would take too many registers for the sums.
const MOST_SEATS: usize = 16;
/// Up to this width a thread keeps a whole episode; beyond it, its arrays would spill to slow memory.
const WIDEST_UNTILED: usize = 64;
/// WGSL promises a thread 8,192 bytes of private variables and as many in each function, and Safari gives no more.
/// The rest is for the episode and the environment.
const MOST_THREAD_VALUES: usize = 1_800;

pub struct Tile {
    /// The episodes of a workgroup, a power of two.
    pub seats: usize,
    /// Of each node, and of them all, in vectors for one episode.
    pub offsets: Vec<usize>,
    pub len: usize,
}

/// Whether the GPU has room for a network.
pub fn fits(network: &Network) -> bool {
    // The state is held twice: in the episode, and where the network advances it.
    let private_values = network.input_len + 2 * network.state_len() + network.width(network.output);
    private_values <= MOST_THREAD_VALUES && (fits_a_thread(network) || Tile::of(network).is_some())
}

fn fits_a_thread(network: &Network) -> bool {
    network.nodes.iter().map(|node| node.width.next_multiple_of(4)).sum::<usize>() <= MOST_THREAD_VALUES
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
        let is_implicit = nodes.iter().any(|node| matches!(node.op, Op::Implicit(..)));
        if is_implicit || (!is_wide && fits_a_thread(network)) {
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
