//! A [`Sheet`] of figures as a file. The page and the command line write the same bytes.
//!
//! This is apart from `episcope-figures` because it holds a font, which no worker and no first download may carry.

mod font;
mod pdf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use episcope_figures::Theme;
use episcope_figures::export::Sheet;
use episcope_figures::picture::Picture;

pub use crate::pdf::pdf;

/// `screen` counts only for a sheet that is not in the paper style.
pub fn svg(sheet: &Sheet, screen: &Theme) -> String {
    // Only a picture without pixels cannot be encoded.
    let address =
        |picture: &Picture| png(picture).map(|png| format!("data:image/png;base64,{}", STANDARD.encode(png)));
    sheet.svg(screen, &|picture| address(picture).unwrap_or_default())
}

fn png(picture: &Picture) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width as u32, picture.height as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&picture.rgba)?;
    writer.finish()?;
    Ok(bytes)
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6)
}
