//! Turns observations into a network's input: grey, resized, scaled and stacked.

mod resize;
pub mod settings;

use episcope_core::preprocess::{ChannelOrder, Grey, PixelScale, Pixels, Preprocessing, StackStart};
use episcope_core::rollout::{Frame, FrameSize};

use self::resize::Resizer;
use crate::{Result, refusal};

/// It keeps nothing of an episode: the input row itself is the stack.
pub struct Preprocessor {
    plan: Preprocessing,
    resizer: Resizer,
    grey: Vec<f32>,
}

/// A level `x` becomes `x / divisor + offset`.
pub fn scaling(scale: PixelScale) -> (f32, f32) {
    match scale {
        PixelScale::Bytes => (1.0, 0.0),
        PixelScale::Unit => (255.0, 0.0),
        PixelScale::Signed => (127.5, -1.0),
    }
}

impl Preprocessor {
    pub fn new(plan: Preprocessing) -> Self {
        Self { plan, resizer: Resizer::default(), grey: Vec::new() }
    }

    /// Adds a vector to a stack.
    #[inline]
    pub fn push_vector(&self, observation: &[f32], input: &mut [f32], is_first: bool) {
        input.copy_within(observation.len().., 0);
        let mut frames = input.rchunks_exact_mut(observation.len());
        let repeats = if is_first && self.plan.start == StackStart::Repeat { self.plan.stack } else { 1 };
        frames.by_ref().take(repeats).for_each(|frame| frame.copy_from_slice(observation));
        frames.filter(|_| is_first).for_each(|frame| frame.fill(0.0));
    }

    /// Adds a picture, whose levels run from 0 to 255 by row, column and colour. It may be grey or small already.
    #[inline]
    pub fn push_picture(
        &mut self,
        levels: &[f32],
        [height, width]: [usize; 2],
        input: &mut [f32],
        is_first: bool,
    ) {
        let Some(pixels) = self.plan.pixels else { return };
        let (old, new) = ([height, width], [pixels.height, pixels.width]);
        let Self { resizer, grey, .. } = self;
        // WarpFrame makes a picture grey and then small; with Gymnasium's wrappers the reverse is usual.
        let levels = match if levels.len() == 3 * height * width { pixels.grey } else { Grey::No } {
            Grey::No => resizer.resize(levels, old, new),
            Grey::OpenCv => resizer.resize(to_grey(Grey::OpenCv, levels, grey), old, new),
            Grey::Gymnasium => to_grey(Grey::Gymnasium, resizer.resize(levels, old, new), grey),
        };
        let (stack, (divisor, offset)) = (self.plan.stack, scaling(pixels.scale));
        let [frame_stride, pixel_stride, colour_stride] = strides(pixels, stack);
        if is_first {
            input.fill(offset);
        } else {
            input.copy_within(frame_stride.., 0);
        }
        let oldest = if is_first && self.plan.start == StackStart::Repeat { 0 } else { stack - 1 };
        let (colours, scaled) = (pixels.channels(), |level: &f32| level / divisor + offset);
        for frame in oldest..stack {
            let places = &mut input[frame * frame_stride..];
            if pixel_stride == colours {
                places.iter_mut().zip(levels).for_each(|(place, level)| *place = scaled(level));
                continue;
            }
            for colour in 0..colours {
                let pairs = places[colour * colour_stride..]
                    .chunks_mut(pixel_stride)
                    .zip(levels.chunks_exact(colours));
                pairs.for_each(|(place, pixel)| place[0] = scaled(&pixel[colour]));
            }
        }
    }

    /// Adds a saved frame: a whole stack, which replaces this one, or a single picture.
    pub fn push_frame(&mut self, frame: &Frame, input: &mut [f32], is_first: bool) -> Result<()> {
        let FrameSize { width, height, channels, planes } = frame.size;
        let wanted = self.plan.frame_size().ok_or_else(|| refusal!("the policy does not take pictures"))?;
        if channels < wanted.channels {
            return Err(refusal!("the pictures are grey, but the policy takes colour"));
        }
        if planes > 1 && planes < wanted.planes {
            return Err(refusal!("a stack holds {planes} pictures, but the policy takes {}", wanted.planes));
        }
        for (index, plane) in (0..planes).filter_map(|index| frame.plane(index)).enumerate() {
            let levels: Vec<f32> = plane.iter().copied().map(f32::from).collect();
            self.push_picture(&levels, [height, width], input, is_first && index == 0);
        }
        Ok(())
    }

    /// An input as a picture.
    pub fn frame(&self, input: &[f32]) -> Option<Frame> {
        let (size, plan) = (self.plan.frame_size()?, self.plan.pixels?);
        let ((divisor, offset), strides) = (scaling(plan.scale), strides(plan, size.planes));
        let (area, mut pixels) = (size.width * size.height, Vec::with_capacity(input.len()));
        for (frame, pixel) in (0..size.planes).flat_map(|frame| (0..area).map(move |pixel| (frame, pixel))) {
            let value = |colour: usize| input[frame * strides[0] + pixel * strides[1] + colour * strides[2]];
            pixels.extend((0..size.channels).map(|colour| ((value(colour) - offset) * divisor + 0.5) as u8));
        }
        Some(Frame { size, pixels, range: (offset.into(), (255.0 / divisor + offset).into()) })
    }
}

/// Between frames, between pixels and between colours.
fn strides(pixels: Pixels, stack: usize) -> [usize; 3] {
    let (area, colours) = (pixels.height * pixels.width, pixels.channels());
    match pixels.order {
        ChannelOrder::First => [area * colours, 1, area],
        ChannelOrder::Last => [colours, stack * colours, 1],
        ChannelOrder::Frames => [area * colours, colours, 1],
    }
}

/// OpenCV works in fixed point and rounds; Gymnasium works in double precision and rounds down.
#[inline]
fn to_grey<'a>(formula: Grey, rgb: &[f32], grey: &'a mut Vec<f32>) -> &'a [f32] {
    let pixels = rgb.as_chunks::<3>().0.iter();
    grey.clear();
    if formula == Grey::Gymnasium {
        let pixels = pixels.map(|pixel| pixel.map(f64::from));
        grey.extend(
            pixels.map(|[red, green, blue]| (red * 0.2125 + green * 0.7154 + blue * 0.0721) as i32 as f32),
        );
    } else {
        let sums = pixels.map(|[red, green, blue]| red * 9798.0 + green * 19235.0 + blue * 3735.0 + 16384.0);
        grey.extend(sums.map(|sum| (sum as i32 >> 15) as f32));
    }
    grey
}
