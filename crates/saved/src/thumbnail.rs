//! A study's pictures, made small enough for a link.
//!
//! They are stored as text, a character to a byte. A link is deflated as a whole, and base64 here would hide the
//! patterns from that.

use crate::wire::{self, Wire};

const GAP: u8 = 127;

pub struct Thumbnail {
    pub name: String,
    pub env: String,
    pub headline: String,
    pub note: String,
    pub colour: u8,
    pub columns: u16,
    pub values: Levels,
    pub extras: Levels,
    /// For each kind of line, the x and the y of them all, with a gap after each.
    pub lines: Vec<(Levels, Levels)>,
}

/// Numbers as steps from one end of a range to the other.
pub struct Levels {
    pub(crate) low: f32,
    pub(crate) step: f32,
    pub(crate) levels: Vec<u8>,
}

impl Levels {
    /// `steps` is at most 126.
    pub fn of(values: &[f32], steps: u8) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let low = finite().fold(f32::MAX, f32::min);
        let step = (finite().fold(low, f32::max) - low) / f32::from(steps);
        let level = |value: &f32| if value.is_finite() { ((value - low) / step).round() as u8 } else { GAP };
        Self { low, step, levels: values.iter().map(level).collect() }
    }

    pub fn values(&self) -> Vec<f32> {
        self.levels
            .iter()
            .map(|&level| if level == GAP { f32::NAN } else { self.low + self.step * f32::from(level) })
            .collect()
    }
}

pub fn encode(thumbnails: &[Thumbnail]) -> String {
    let mut bytes = Vec::new();
    Thumbnail::write_list(thumbnails, &mut bytes);
    bytes.into_iter().map(char::from).collect()
}

/// Damaged text gives none.
pub fn decode(text: &str) -> Vec<Thumbnail> {
    let bytes: Vec<_> = text.chars().map(|letter| letter as u8).collect();
    wire::take(&bytes).map_or_else(Vec::new, |(thumbnails, _)| thumbnails)
}
