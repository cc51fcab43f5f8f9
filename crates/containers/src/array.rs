//! A strided view of numbers in a file.

use crate::blob::{Blob, ReadAt, filled};
use crate::{ByteOrder, ContainerError, Element, limits};

const FORMAT: &str = "array";
/// The most bytes fetched by one read.
const LARGEST_SPAN: u64 = 4 << 20;
/// A span of up to this size is fetched whole, however few of its bytes are needed.
const CHEAP_SPAN: u64 = 16 << 10;
/// How often a view may repeat its stored values, once it has more than `FREE_VALUES`.
const REPEATS: u64 = 256;
const FREE_VALUES: u64 = 1 << 22;

/// A NumPy array or torch tensor. Its values stay in the file until they are asked for.
#[derive(Debug, Clone)]
pub struct Array {
    /// Starts at the first element, and holds the last.
    data: Blob,
    element: Element,
    order: ByteOrder,
    shape: Vec<usize>,
    byte_strides: Vec<u64>,
}

/// One axis of a part of an array that is being copied out.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    byte_stride: u64,
    output_stride: usize,
}

/// Bytes that begin at `start` and wrap round.
struct Rotated {
    data: Blob,
    start: u64,
}

impl ReadAt for Rotated {
    fn size(&self) -> u64 {
        self.data.len()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        let from = (self.start + offset) % self.size();
        let (before, after) = buffer.split_at_mut((self.size() - from).min(buffer.len() as u64) as usize);
        self.data.read_at(from, before)?;
        if !after.is_empty() {
            self.data.read_at(0, after)?;
        }
        Ok(())
    }
}

impl Array {
    /// A view whose first element is at the start of `data`.
    pub fn strided(
        data: Blob,
        element: Element,
        order: ByteOrder,
        shape: &[u64],
        byte_strides: &[u64],
    ) -> Result<Self, ContainerError> {
        if shape.len() > limits::AXES {
            return Err(ContainerError::over_limit(
                format!("an array of {} axes", shape.len()),
                limits::AXES,
            ));
        }
        if shape.len() != byte_strides.len() {
            return Err(ContainerError::broken(FORMAT, "its shape and strides differ in length"));
        }
        let absurd = || {
            ContainerError::broken(FORMAT, format!("shape {shape:?} does not fit its {} bytes", data.len()))
        };
        let count =
            shape.iter().try_fold(1u64, |count, &len| count.checked_mul(len.max(1))).ok_or_else(absurd)?;
        let span =
            shape.iter().zip(byte_strides).try_fold(element.bytes() as u64, |span, (&len, &stride)| {
                span.checked_add(len.saturating_sub(1).checked_mul(stride)?)
            });
        let span = span.filter(|&span| span <= data.len() || shape.contains(&0)).ok_or_else(absurd)?;
        if count > FREE_VALUES && count / REPEATS > span.min(data.len()) {
            return Err(absurd());
        }
        let shape =
            shape.iter().map(|&len| usize::try_from(len).map_err(|_| absurd())).collect::<Result<_, _>>()?;
        Ok(Self { data, element, order, shape, byte_strides: byte_strides.to_vec() })
    }

    /// An array with no gaps, whose last axis varies fastest.
    pub fn packed(
        data: Blob,
        element: Element,
        order: ByteOrder,
        shape: &[u64],
    ) -> Result<Self, ContainerError> {
        Self::strided(data, element, order, shape, &packed_strides(shape, element.bytes() as u64, false))
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn element(&self) -> Element {
        self.element
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.shape.iter().map(|&len| len as u64).product()
    }

    /// The view of `len` positions from `start` along `axis`.
    pub fn narrow(&self, axis: usize, start: usize, len: usize) -> Result<Self, ContainerError> {
        if self.shape.get(axis).is_none_or(|&full| start > full || len > full - start) {
            return Err(ContainerError::broken(
                FORMAT,
                format!("shape {:?} lacks position {start}", self.shape),
            ));
        }
        let mut view = self.clone();
        view.shape[axis] = len;
        if view.count() > 0 {
            view.data = self.data.tail(start as u64 * self.byte_strides[axis])?;
        }
        Ok(view)
    }

    /// The view whose first axis starts at `first` and wraps round, as the rows of a ring buffer do.
    pub fn rotated(&self, first: usize) -> Result<Self, ContainerError> {
        if first == 0 || self.count() == 0 {
            return Ok(self.clone());
        }
        let (len, stride) = (self.shape[0] as u64, self.byte_strides[0]);
        let row = self.shape.iter().zip(&self.byte_strides).skip(1);
        let row_span =
            row.map(|(&len, stride)| (len as u64 - 1) * stride).sum::<u64>() + self.element.bytes() as u64;
        if row_span > stride || first as u64 >= len {
            return Err(ContainerError::Unsupported(
                "a ring buffer whose rows are not stored in order".into(),
            ));
        }
        let data = self.data.slice(0, len * stride)?;
        Ok(Self { data: Blob::uncached(Rotated { data, start: first as u64 * stride }), ..self.clone() })
    }

    /// The view at one position of `axis`, without that axis.
    pub fn select(&self, axis: usize, position: usize) -> Result<Self, ContainerError> {
        let mut view = self.narrow(axis, position, 1)?;
        view.shape.remove(axis);
        view.byte_strides.remove(axis);
        Ok(view)
    }

    /// The values in C order.
    pub fn to_f32(&self) -> Result<Vec<f32>, ContainerError> {
        self.values(|value| value as f32)
    }

    /// The values in C order.
    pub fn to_f64(&self) -> Result<Vec<f64>, ContainerError> {
        self.values(|value| value)
    }

    fn values<T: Copy>(&self, convert: impl Fn(f64) -> T + Copy) -> Result<Vec<T>, ContainerError> {
        if self.count() > limits::VALUES_PER_READ as u64 {
            let limit = format!("{} values at once", limits::VALUES_PER_READ);
            return Err(ContainerError::over_limit(format!("an array of shape {:?}", self.shape), limit));
        }
        let mut output = filled(self.count() as usize, convert(0.0))?;
        if !output.is_empty() {
            let mut output_stride = output.len();
            let axes = self.shape.iter().zip(&self.byte_strides).filter(|(len, _)| **len > 1);
            let axes = axes.map(|(&len, &byte_stride)| {
                output_stride /= len;
                Axis { len, byte_stride, output_stride }
            });
            self.fetch(0, &mut axes.collect::<Vec<_>>(), &mut output, convert)?;
        }
        Ok(output)
    }

    /// Halves the part until its bytes are few and close together, then reads them at once.
    fn fetch<T>(
        &self,
        offset: u64,
        axes: &mut [Axis],
        output: &mut [T],
        convert: impl Fn(f64) -> T + Copy,
    ) -> Result<(), ContainerError> {
        let extent = |axis: &Axis| (axis.len as u64 - 1) * axis.byte_stride;
        let size = self.element.bytes() as u64;
        let span = axes.iter().map(extent).sum::<u64>() + size;
        let needed = axes.iter().map(|axis| axis.len as u64).product::<u64>() * size;
        match (0..axes.len()).max_by_key(|&index| extent(&axes[index])) {
            Some(widest) if span > CHEAP_SPAN && (span > LARGEST_SPAN || span > 16 * needed) => {
                let whole = axes[widest];
                let half = whole.len / 2;
                axes[widest].len = half;
                self.fetch(offset, axes, output, convert)?;
                axes[widest].len = whole.len - half;
                let rest = &mut output[half * whole.output_stride..];
                self.fetch(offset + half as u64 * whole.byte_stride, axes, rest, convert)?;
                axes[widest] = whole;
            }
            _ => self.gather(&self.data.slice(offset, span)?.to_vec()?, axes, output, convert),
        }
        Ok(())
    }

    fn gather<T>(&self, bytes: &[u8], axes: &[Axis], output: &mut [T], convert: impl Fn(f64) -> T + Copy) {
        let Some((axis, inner)) = axes.split_first() else {
            output[0] = convert(self.element.decode(bytes, self.order));
            return;
        };
        for position in 0..axis.len {
            let bytes = &bytes[(position as u64 * axis.byte_stride) as usize..];
            let output = &mut output[position * axis.output_stride..];
            if inner.is_empty() {
                output[0] = convert(self.element.decode(bytes, self.order));
            } else {
                self.gather(bytes, inner, output, convert);
            }
        }
    }
}

/// The byte strides of an array with no gaps. They saturate, which [`Array::strided`] then refuses.
pub(crate) fn packed_strides(shape: &[u64], item_bytes: u64, fortran: bool) -> Vec<u64> {
    let mut strides = vec![0; shape.len()];
    let mut stride = item_bytes;
    for step in 0..shape.len() {
        let axis = if fortran { step } else { shape.len() - 1 - step };
        strides[axis] = stride;
        stride = stride.saturating_mul(shape[axis].max(1));
    }
    strides
}
