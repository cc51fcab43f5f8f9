//! Reads one step's array as pixels.

use episcope_containers::{Element, Value};
use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::rollout::{Frame, FrameLayout, FrameSize};

use crate::error::{Result, over_limit, unclear};
use crate::limits::{self, Budget};
use crate::tensor;

/// The most pictures in a stack.
const PLANES: usize = 64;

fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&len| len != 1).collect()
}

/// Whether a step of this shape is a picture, though its name does not say so.
pub(super) fn looks_like_picture(shape: &[usize], element: Option<Element>) -> bool {
    let side = if element == Some(Element::U8) { 5 } else { 16 };
    long_axes(shape).windows(2).any(|pair| pair[0] >= side && pair[1] >= side)
}

pub(super) fn guess_layout(shape: &[usize]) -> Option<Decided<FrameLayout>> {
    let (layout, reason) = match long_axes(shape)[..] {
        _ if shape.contains(&0) => return None,
        [_, _] => (FrameLayout::GreyFirst, "each picture has two axes"),
        [_, _, 3] | [..=PLANES, _, _, 3] => (FrameLayout::ColourLast, "the last axis has three entries"),
        [3, _, _] | [..=PLANES, 3, _, _] => {
            (FrameLayout::ColourFirst, "an axis of three comes before the rows")
        }
        [first @ ..=PLANES, _, last] if first <= last => {
            (FrameLayout::GreyFirst, "the first axis is the shortest")
        }
        [_, _, ..=PLANES] => (FrameLayout::GreyLast, "the last axis is the shortest"),
        _ => return None,
    };
    Some(Decided::new(layout, reason))
}

pub(super) struct Arrangement {
    pub size: FrameSize,
    /// In the stored values, between planes, rows, columns and channels.
    strides: [usize; 4],
}

/// Colour pictures can be stacked along their channels, and a fourth channel is transparency.
pub(super) fn arrange(shape: &[usize], layout: FrameLayout) -> Result<Arrangement> {
    if tensor::count(shape) > limits::FRAME_VALUES {
        return over_limit(
            &format!("a picture of shape {shape:?}"),
            format!("{} values", limits::FRAME_VALUES),
        );
    }
    let is_colour = |depth: usize| depth == 4 || depth.is_multiple_of(3);
    let (planes, height, width, strides) = match (layout, &long_axes(shape)[..]) {
        (FrameLayout::GreyFirst | FrameLayout::GreyLast, &[h, w]) => (1, h, w, [0, w, 1, 0]),
        (FrameLayout::GreyFirst, &[k, h, w]) => (k, h, w, [h * w, w, 1, 0]),
        (FrameLayout::GreyLast, &[h, w, k]) => (k, h, w, [1, w * k, k, 0]),
        (FrameLayout::ColourFirst, &[c, h, w]) if is_colour(c) => (c / 3, h, w, [3 * h * w, w, 1, h * w]),
        (FrameLayout::ColourLast, &[h, w, c]) if is_colour(c) => (c / 3, h, w, [3, w * c, c, 1]),
        (FrameLayout::ColourFirst, &[k, 3, h, w]) => (k, h, w, [3 * h * w, w, 1, h * w]),
        (FrameLayout::ColourLast, &[k, h, w, 3]) => (k, h, w, [3 * h * w, w * 3, 3, 1]),
        _ => {
            return unclear(format!("a picture of shape {shape:?} cannot be read as \"{}\"", layout.label()));
        }
    };
    let channels = if matches!(layout, FrameLayout::ColourFirst | FrameLayout::ColourLast) { 3 } else { 1 };
    Ok(Arrangement { size: FrameSize { width, height, channels, planes }, strides })
}

pub(super) fn read(picture: &Value, layout: FrameLayout, budget: &Budget) -> Result<Frame> {
    let shape = tensor::shape(picture).unwrap_or_default();
    let Arrangement { size, strides } = arrange(&shape, layout)?;
    let values = tensor::numbers(picture, budget)?;
    if values.len() != tensor::count(&shape) {
        return unclear("the rows of the picture differ in length");
    }
    let range =
        if tensor::element(picture) == Some(Element::U8) { (0.0, 255.0) } else { value_range(&values) };
    let scale = 255.0 / (range.1 - range.0);
    let mut pixels = Vec::with_capacity(values.len());
    for plane in 0..size.planes {
        for row in 0..size.height {
            for column in 0..size.width {
                let start = plane * strides[0] + row * strides[1] + column * strides[2];
                let channels = (0..size.channels).map(|channel| values[start + channel * strides[3]]);
                pixels.extend(channels.map(|value| ((value - range.0) * scale + 0.5) as u8));
            }
        }
    }
    Ok(Frame { size, pixels, range })
}

/// The first usual range that holds the values, so that brightness does not change from frame to frame.
fn value_range(values: &[f64]) -> (f64, f64) {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    let (low, high) = finite
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    let usual = [(0.0, 1.0), (-1.0, 1.0), (0.0, 255.0)];
    usual.into_iter().find(|range| range.0 <= low && high <= range.1).unwrap_or((low, high))
}
