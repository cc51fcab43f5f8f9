//! Values that start on a cache line. A vector that straddles two lines takes twice as long to load.

use std::ops::{Deref, DerefMut};

const LINE_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Aligned {
    padded: Vec<f32>,
    start: usize,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        let mut padded = vec![0.0; len + LINE_BYTES / size_of::<f32>()];
        let start = padded.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<f32>();
        padded.truncate(start + len);
        Self { padded, start }
    }

    /// What it held may be lost.
    #[inline(always)]
    pub fn make_room(&mut self, len: usize) {
        if self.len() < len {
            *self = Self::zeros(len);
        }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.padded[self.start..]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.padded[self.start..]
    }
}
