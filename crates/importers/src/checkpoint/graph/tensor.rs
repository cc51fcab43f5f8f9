//! Strided views of elements, which share them as torch's tensors do.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_policy::{Result, refusal};

/// In one tensor.
pub const MOST_VALUES: usize = 1 << 24;
const MOST_AXES: usize = 8;

#[derive(Clone, Copy)]
pub enum Cell {
    Known(f32),
    /// A node, and a place in it.
    Computed(u32, u32),
}

impl Cell {
    pub fn known(self) -> Option<f32> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn all_known(cells: &[Self]) -> Option<Vec<f32>> {
        cells.iter().map(|cell| cell.known()).collect()
    }
}

/// It is never empty.
#[derive(Clone)]
pub struct Tensor {
    pub shape: Vec<usize>,
    /// The name of the saved tensor whose elements it shows.
    pub owner: Option<Rc<str>>,
    strides: Vec<usize>,
    offset: usize,
    store: Rc<RefCell<Vec<Cell>>>,
}

/// The elements of a shape.
pub fn count(shape: &[usize]) -> Result<usize> {
    match shape.iter().fold(1usize, |count, size| count.saturating_mul(*size)) {
        _ if shape.len() > MOST_AXES => Err(refusal!("a tensor exceeds the limit of {MOST_AXES} axes")),
        0 => Err(refusal!("a tensor of shape {shape:?} is empty")),
        count @ ..=MOST_VALUES => Ok(count),
        _ => Err(refusal!("a tensor of shape {shape:?} exceeds the limit of {MOST_VALUES} values")),
    }
}

fn packed_strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// A place among `len`, which counts from the end if it is negative.
fn place(index: i64, len: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|place| *place < len)
}

impl Tensor {
    pub fn new(shape: &[usize], cells: Vec<Cell>) -> Result<Self> {
        if count(shape)? != cells.len() {
            return Err(refusal!("{} values do not make a tensor of shape {shape:?}", cells.len()));
        }
        let store = Rc::new(RefCell::new(cells));
        Ok(Self { shape: shape.into(), owner: None, strides: packed_strides(shape), offset: 0, store })
    }

    pub fn of(shape: &[usize], values: &[f32]) -> Result<Self> {
        Self::new(shape, values.iter().copied().map(Cell::Known).collect())
    }

    pub fn scalar(value: f32) -> Self {
        let store = Rc::new(RefCell::new(vec![Cell::Known(value)]));
        Self { shape: Vec::new(), owner: None, strides: Vec::new(), offset: 0, store }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn places(&self) -> Vec<usize> {
        let mut places = vec![self.offset];
        for (&size, &stride) in self.shape.iter().zip(&self.strides).filter(|(size, _)| **size > 1) {
            places =
                places.iter().flat_map(|start| (0..size).map(move |step| start + step * stride)).collect();
        }
        places
    }

    /// In C order.
    pub(super) fn cells(&self) -> Vec<Cell> {
        let store = self.store.borrow();
        self.places().into_iter().map(|place| store[place]).collect()
    }

    /// Its only element, if that is known.
    pub fn item(&self) -> Option<f32> {
        self.store.borrow()[self.offset].known().filter(|_| self.len() == 1)
    }

    /// Every view of the same elements sees the change.
    pub fn overwrite(&self, cells: Vec<Cell>) {
        let mut store = self.store.borrow_mut();
        self.places().into_iter().zip(cells).for_each(|(place, cell)| store[place] = cell);
    }

    pub fn axis(&self, axis: i64) -> Result<usize> {
        place(axis, self.shape.len())
            .ok_or_else(|| refusal!("a tensor of shape {:?} has no axis {axis}", self.shape))
    }

    /// `None` if its elements do not lie in order.
    pub(super) fn viewed(&self, shape: &[usize]) -> Option<Self> {
        let mut axes = self.shape.iter().zip(&self.strides).zip(packed_strides(&self.shape));
        axes.all(|((size, stride), packed)| *size == 1 || *stride == packed).then(|| Self {
            shape: shape.into(),
            strides: packed_strides(shape),
            ..self.clone()
        })
    }

    /// As Python's `start:end:step`.
    pub fn sliced(&self, axis: usize, start: i64, end: i64, step: i64) -> Result<Self> {
        let size = self.shape[axis] as i64;
        let [start, end] =
            [start, end].map(|at| (if at < 0 { at + size } else { at }).clamp(0, size) as usize);
        if end <= start || step < 1 {
            return Err(refusal!("a slice of a tensor of shape {:?} is empty", self.shape));
        }
        let (mut view, step) = (self.clone(), step.min((end - start) as i64) as usize);
        view.offset += start * self.strides[axis];
        view.shape[axis] = (end - start).div_ceil(step);
        view.strides[axis] *= if view.shape[axis] > 1 { step } else { 1 };
        Ok(view)
    }

    /// Without that axis.
    pub fn selected(&self, axis: usize, index: i64) -> Result<Self> {
        let index = place(index, self.shape[axis])
            .ok_or_else(|| refusal!("a tensor of shape {:?} has no index {index}", self.shape))?;
        let mut view = self.clone();
        view.shape.remove(axis);
        view.offset += index * view.strides.remove(axis);
        Ok(view)
    }

    /// Without those of `axes` whose size is 1.
    pub fn squeezed(&self, axes: &[usize]) -> Self {
        let kept = (0..self.shape.len()).filter(|axis| self.shape[*axis] > 1 || !axes.contains(axis));
        self.with_axes(&kept.collect::<Vec<_>>())
    }

    pub fn unsqueezed(&self, axis: i64) -> Result<Self> {
        let mut view = self.clone();
        view.shape.push(1);
        count(&view.shape)?;
        let axis = view.axis(axis)?;
        view.shape[axis..].rotate_right(1);
        view.strides.insert(axis, 0);
        Ok(view)
    }

    fn with_axes(&self, axes: &[usize]) -> Self {
        let pick = |sizes: &[usize]| axes.iter().map(|&axis| sizes[axis]).collect();
        Self { shape: pick(&self.shape), strides: pick(&self.strides), ..self.clone() }
    }

    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(refusal!("{order:?} is no order of the axes of shape {:?}", self.shape));
        }
        Ok(self.with_axes(order))
    }

    pub fn swapped(&self, one: usize, other: usize) -> Self {
        let mut view = self.clone();
        view.shape.swap(one, other);
        view.strides.swap(one, other);
        view
    }

    /// A matrix's transpose. Any other tensor stays as it is.
    pub fn transposed(&self) -> Self {
        if self.shape.len() == 2 { self.swapped(0, 1) } else { self.clone() }
    }

    /// Leading axes of size 1 may be lost.
    pub fn expanded(&self, shape: &[usize]) -> Result<Self> {
        count(shape)?;
        let mut strides = vec![0; shape.len()];
        for (back, (&size, &stride)) in self.shape.iter().zip(&self.strides).rev().enumerate() {
            match shape.len().checked_sub(back + 1) {
                _ if size == 1 => {}
                Some(axis) if shape[axis] == size => strides[axis] = stride,
                _ => return Err(refusal!("the shapes {:?} and {shape:?} do not agree", self.shape)),
            }
        }
        Ok(Self { shape: shape.into(), strides, ..self.clone() })
    }

    pub fn common_shape(tensors: &[&Self]) -> Result<Vec<usize>> {
        let mut shape = vec![1; tensors.iter().map(|own| own.shape.len()).max().unwrap_or(0)];
        for tensor in tensors {
            for (common, size) in shape.iter_mut().rev().zip(tensor.shape.iter().rev()) {
                *common = (*size).max(*common);
            }
        }
        count(&shape)?;
        Ok(shape)
    }
}
