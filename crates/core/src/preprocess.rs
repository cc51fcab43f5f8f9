//! What lies between an environment and a network: how observations become inputs, and outputs actions.

use serde::{Deserialize, Serialize};

use crate::choice;
use crate::rollout::FrameSize;
use crate::space::Space;

choice! {
    /// The two formulas differ by 13 levels on a bright green.
    Grey {
        No = "no", "No: in colour";
        OpenCv = "opencv", "As OpenCV and WarpFrame";
        Gymnasium = "gymnasium", "As GrayscaleObservation";
    }
}

choice! {
    /// What a stack holds before the episode has filled it.
    StackStart {
        Repeat = "repeat", "The first frame, repeated";
        Zeros = "zeros", "Zeros";
    }
}

choice! {
    PixelScale {
        Bytes = "bytes", "0 to 255";
        Unit = "unit", "0 to 1";
        Signed = "signed", "−1 to 1";
    }
}

choice! {
    /// The oldest frame always comes first.
    ChannelOrder {
        First = "first", "Channels first";
        Last = "last", "Channels last";
        Frames = "frames", "Frames first, colours last";
    }
}

choice! {
    ActionMapping {
        Unmerged = "unmerged", "Steer, gas, brake";
        Merged = "merged", "Steer, and gas or brake";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pixels {
    pub grey: Grey,
    pub height: usize,
    pub width: usize,
    pub scale: PixelScale,
    pub order: ChannelOrder,
}

impl Pixels {
    pub fn channels(&self) -> usize {
        if self.grey == Grey::No { 3 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// The policy acts on every step that is a multiple of this, and its action is held in between.
    pub skip: u32,
    pub stack: usize,
    pub start: StackStart,
    pub pixels: Option<Pixels>,
}

impl Preprocessing {
    pub const NONE: Self = Self { skip: 1, stack: 1, start: StackStart::Zeros, pixels: None };

    /// Whether observations reach the network as they are.
    pub fn keeps_observations(&self) -> bool {
        self.stack == 1 && self.pixels.is_none()
    }

    /// Absent if a policy for pixels meets anything but RGB pictures.
    pub fn input_len(&self, observation: &Space) -> Option<usize> {
        let frame_len = match (self.pixels, observation) {
            (None, _) => observation.flat_len(),
            (Some(pixels), Space::Image { channels: 3, channels_first: false, .. }) => {
                pixels.height * pixels.width * pixels.channels()
            }
            (Some(_), _) => return None,
        };
        Some(frame_len * self.stack)
    }

    /// Of the input as a picture.
    pub fn frame_size(&self) -> Option<FrameSize> {
        let pixels @ Pixels { width, height, .. } = self.pixels?;
        Some(FrameSize { width, height, channels: pixels.channels(), planes: self.stack })
    }
}

/// One step of an episode that can be played again from its seed and actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub env: String,
    pub seed: u64,
    /// One row for each step.
    pub actions: Vec<f32>,
    pub step: usize,
    /// Without it, the observation itself is wanted.
    pub preprocessing: Option<Preprocessing>,
}
