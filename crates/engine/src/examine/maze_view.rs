//! A maze agent's observation as a picture.

use episcope_core::rollout::{Frame, FrameSize};

/// The observation holds three codes for each cell, column first, and perhaps a direction. The agent is in the
/// middle of the last row, facing up.
pub fn frame(observation: &[f32]) -> Frame {
    let side = (observation.len() / 3).isqrt();
    let colour = |cell: usize| match observation[3 * (cell % side * side + cell / side)] as u8 {
        _ if cell == side * side - 1 - side / 2 => [214, 39, 40],
        1 => [235; 3],
        2 => [100; 3],
        8 => [44, 160, 44],
        9 => [255, 128, 0],
        _ => [0; 3],
    };
    let size = FrameSize { width: side, height: side, channels: 3, planes: 1 };
    Frame { size, pixels: (0..side * side).flat_map(colour).collect(), range: (0.0, 255.0) }
}
