//! An animated GIF, a frame at a time. The page joins the pieces.

use std::collections::BTreeMap;

use ::gif::{Encoder, EncodingError, Frame, Repeat};
use episcope_core::protocol::GifFrame;

/// Of 30, which is fastest and coarsest.
const QUANTISING_SPEED: i32 = 20;

pub fn piece(mut frame: GifFrame) -> Result<Vec<u8>, EncodingError> {
    let (width, height) = frame.size;
    keep_flat_colours(frame.rgba.as_chunks_mut().0);
    let mut encoder = Encoder::new(Vec::new(), width, height, &[])?;
    encoder.set_repeat(Repeat::Infinite)?;
    let header_len = encoder.get_ref().len();
    encoder.write_frame(&Frame {
        delay: frame.centiseconds,
        ..Frame::from_rgba_speed(width, height, &mut frame.rgba, QUANTISING_SPEED)
    })?;
    let bytes = encoder.into_inner()?;
    // The last byte ends the file.
    Ok(bytes[if frame.is_first { 0 } else { header_len }..bytes.len() - usize::from(!frame.is_last)].to_vec())
}

/// Reduces a drawing to its commonest colours, which the encoder then keeps exactly. Its own quantiser suits
/// photographs, and would lose the colour of something as small as a car.
fn keep_flat_colours(pixels: &mut [[u8; 4]]) {
    const PALETTE: usize = 256;
    let mut counts = BTreeMap::<[u8; 4], usize>::new();
    pixels.chunk_by(|a, b| a == b).for_each(|run| *counts.entry(run[0]).or_default() += run.len());
    let mut common: Vec<_> = counts.into_iter().map(|(colour, count)| (count, colour)).collect();
    common.sort_unstable();
    let (rare, common) = common.split_at(common.len().saturating_sub(PALETTE));
    if rare.is_empty() || rare.iter().map(|(count, _)| count).sum::<usize>() > pixels.len() / 20 {
        return;
    }
    for run in pixels.chunk_by_mut(|a, b| a == b) {
        let distance =
            |other: &[u8; 4]| other.iter().zip(run[0]).map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>();
        let nearest = common.iter().map(|(_, colour)| *colour).min_by_key(distance);
        run.fill(nearest.unwrap_or(run[0]));
    }
}
