//! An animated GIF, a frame at a time. The page joins the pieces.

use ::gif::{Encoder, EncodingError, Frame, Repeat};
use episcope_core::protocol::GifFrame;

/// Of 30, which is fastest and coarsest.
const QUANTISING_SPEED: i32 = 20;

pub fn piece(mut frame: GifFrame) -> Result<Vec<u8>, EncodingError> {
    let (width, height) = frame.size;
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
