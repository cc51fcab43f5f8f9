//! Convolutions, with output channels in the SIMD lanes. A picture lies row by row with its channels last, so each
//! row of a patch is one run of neighbours, and a dense layer is a convolution with a single patch.

use episcope_core::policy::Arithmetic;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::aligned::Aligned;
use crate::arithmetic::{MOST_COLUMNS, Operations, Work, columns, perform};
use crate::dense::{BLOCK, add_term, halves};
use crate::network::Linear;
use crate::tiles::Batch;

/// Unpadded, and followed by a ReLU.
pub struct Convolution {
    /// Output channels, input channels, height and width.
    pub shape: [usize; 4],
    pub stride: usize,
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// Divides, convolves, flattens, and ends in one dense layer with a ReLU.
pub struct TrunkKernel {
    arithmetic: Arithmetic,
    channels: usize,
    divisor: f32,
    layers: Vec<Layer>,
    /// What a layer reads and what it writes, for the active lanes one after another.
    pictures: [Vec<f32>; 2],
    corners: Vec<usize>,
}

struct Layer {
    input_len: usize,
    /// Where each patch starts in one picture.
    corners: Vec<usize>,
    /// The runs of a patch, their length, and the distance between them.
    runs: usize,
    run_len: usize,
    row_len: usize,
    outputs: usize,
    /// For two vectors of outputs at a time: the biases, and then the weights in the order of a patch.
    weights: Aligned,
}

impl Layer {
    /// Also gives the height and width of its output. `weights` are in torch's order.
    fn new(
        shape: [usize; 4],
        stride: usize,
        weights: &[f32],
        bias: &[f32],
        picture: [usize; 2],
    ) -> (Self, [usize; 2]) {
        let ([outputs, channels, rows, across], [height, width]) = (shape, picture);
        let (columns, mut packed) = (dispatch!(Level::new(), simd => columns(simd)), Vec::new());
        let (area, row_len) = (rows * across, width * channels);
        for first in (0..outputs).step_by(columns) {
            let at = |values: &[f32], index: usize| values.get(index).copied().unwrap_or(0.0);
            packed.extend((first..first + columns).map(|output| at(bias, output)));
            for index in 0..area * channels {
                let place = index % channels * area + index / channels;
                packed.extend(
                    (first..first + columns).map(|output| at(weights, output * channels * area + place)),
                );
            }
        }
        let size = [(height - rows) / stride + 1, (width - across) / stride + 1];
        let corner = |index: usize| (index / size[1] * row_len + index % size[1] * channels) * stride;
        let mut layer = Self {
            input_len: height * row_len,
            corners: (0..size[0] * size[1]).map(corner).collect(),
            runs: rows,
            run_len: across * channels,
            row_len,
            outputs,
            weights: Aligned::zeros(packed.len()),
        };
        layer.weights.copy_from_slice(&packed);
        (layer, size)
    }

    /// `corners` are a whole number of blocks, and `result` has room for them all.
    #[inline(always)]
    fn apply<S: Simd, M: Operations<S>>(
        &self,
        simd: S,
        pictures: &[f32],
        corners: &[usize],
        result: &mut [f32],
    ) {
        let (lanes, columns, zero) = (S::f32s::LEN, columns(simd), S::f32s::splat(simd, 0.0));
        let groups = self.weights.chunks_exact((self.runs * self.run_len + 1) * columns);
        for (first, group) in (0..self.outputs).step_by(columns).zip(groups) {
            let (bias, weights) = group.split_at(columns);
            let bias = [S::f32s::from_slice(simd, &bias[..lanes]), S::f32s::from_slice(simd, &bias[lanes..])];
            let kept = columns.min(self.outputs - first);
            for (block, result) in
                corners.as_chunks::<BLOCK>().0.iter().zip(result.chunks_exact_mut(BLOCK * self.outputs))
            {
                let mut sums = [bias; BLOCK];
                for (run, weights) in weights.chunks_exact(self.run_len * columns).enumerate() {
                    let of = |patch: usize| &pictures[block[patch] + run * self.row_len..][..self.run_len];
                    let values = of(0).iter().zip(of(1)).zip(of(2)).zip(of(3));
                    for ((((a, b), c), d), row) in values.zip(weights.chunks_exact(columns)) {
                        let row = halves(simd, row);
                        for (sum, value) in sums.iter_mut().zip([a, b, c, d]) {
                            add_term::<S, M>(sum, row, S::f32s::splat(simd, *value));
                        }
                    }
                }
                let mut pixels = [[0.0; MOST_COLUMNS]; BLOCK];
                for (sum, pixel) in sums.iter().zip(&mut pixels) {
                    M::at_least(sum[0], zero).store_slice(&mut pixel[..lanes]);
                    M::at_least(sum[1], zero).store_slice(&mut pixel[lanes..columns]);
                }
                for (to, from) in result.chunks_exact_mut(self.outputs).zip(&pixels) {
                    if kept == columns {
                        to[first..][..columns].copy_from_slice(&from[..columns]);
                    } else {
                        to[first..].copy_from_slice(&from[..kept]);
                    }
                }
            }
        }
    }
}

impl TrunkKernel {
    /// `input` is channels, height and width. The layers must fit it and each other.
    pub fn new(
        input: [usize; 3],
        divisor: f32,
        convolutions: &[Convolution],
        dense: &Linear,
        arithmetic: Arithmetic,
    ) -> Self {
        let (mut channels, mut size, mut layers) = (input[0], [input[1], input[2]], Vec::new());
        for Convolution { shape, stride, weights, bias } in convolutions {
            let (layer, next) = Layer::new(*shape, *stride, weights, bias, size);
            (channels, size) = (layer.outputs, next);
            layers.push(layer);
        }
        let whole = [dense.bias.len(), channels, size[0], size[1]];
        layers.push(Layer::new(whole, 1, &dense.weights, &dense.bias, size).0);
        Self {
            arithmetic,
            channels: input[0],
            divisor,
            layers,
            pictures: Default::default(),
            corners: Vec::new(),
        }
    }

    /// The buffers have a row for each lane, and a picture has its channels first.
    pub fn compute(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) {
        perform(self.arithmetic, Work::Trunk(self), Batch { active, inputs, outputs });
    }

    #[inline(always)]
    pub(crate) fn run_layers<S: Simd, M: Operations<S>>(&mut self, simd: S, batch: Batch) {
        let count = self.take_pictures(&batch);
        let Self { layers, pictures, corners, .. } = self;
        for layer in layers.iter() {
            corners.clear();
            for start in (0..count).map(|picture| picture * layer.input_len) {
                corners.extend(layer.corners.iter().map(|corner| start + corner));
            }
            corners.resize(corners.len().next_multiple_of(BLOCK), 0);
            let [before, after] = pictures;
            after.resize(after.len().max(corners.len() * layer.outputs), 0.0);
            layer.apply::<S, M>(simd, before, corners, after);
            pictures.swap(0, 1);
        }
        let width = layers[layers.len() - 1].outputs;
        let rows = batch.outputs.chunks_exact_mut(width).zip(batch.active).filter(|(_, active)| **active);
        rows.zip(pictures[0].chunks_exact(width))
            .for_each(|((row, _), features)| row.copy_from_slice(features));
    }

    /// Gives their number.
    fn take_pictures(&mut self, batch: &Batch) -> usize {
        let (len, pictures) = (self.layers[0].input_len, &mut self.pictures[0]);
        let count = batch.active.iter().filter(|active| **active).count();
        pictures.resize(pictures.len().max(count * len), 0.0);
        let inputs = batch.inputs.chunks_exact(len).zip(batch.active).filter(|(_, active)| **active);
        for ((input, _), picture) in inputs.zip(pictures.chunks_exact_mut(len)) {
            for (channel, plane) in input.chunks_exact(len / self.channels).enumerate() {
                picture
                    .chunks_exact_mut(self.channels)
                    .zip(plane)
                    .for_each(|(pixel, value)| pixel[channel] = *value);
            }
            picture.iter_mut().for_each(|value| *value /= self.divisor);
        }
        count
    }
}

/// Adds each value times its row of the weights, in plain arithmetic.
#[inline(never)]
pub fn add_products(sums: &mut [f32], values: &[f32], weights: &[f32]) {
    for (value, row) in values.iter().zip(weights.chunks_exact(sums.len())) {
        sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
    }
}
