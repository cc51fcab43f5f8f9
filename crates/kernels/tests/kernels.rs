//! The kernels against plain loops in double precision, and against themselves in other batches.

use std::rc::Rc;

use episcope_core::noise::Noise;
use episcope_core::policy::Arithmetic;
use episcope_kernels::Kernel;
use episcope_kernels::convolution::{Convolution, TrunkKernel};
use episcope_kernels::network::{Builder, Linear, Unary};

const ARITHMETICS: [Arithmetic; 2] = [Arithmetic::Plain, Arithmetic::Fused];

fn random(len: usize) -> Vec<f32> {
    let mut noise = Noise::new(len as u64, 0);
    (0..len).map(|_| noise.normal() * 0.3).collect()
}

/// `picture` has its channels first.
fn convolve(layer: &Convolution, picture: &[f64], [height, width]: [usize; 2]) -> (Vec<f64>, [usize; 2]) {
    let ([outputs, channels, rows, columns], stride) = (layer.shape, layer.stride);
    let size = [(height - rows) / stride + 1, (width - columns) / stride + 1];
    let pixel = |index: usize| {
        let (output, y, x) = (index / (size[0] * size[1]), index / size[1] % size[0], index % size[1]);
        let term = |at: usize| {
            let (channel, row, column) = (at / (rows * columns), at / columns % rows, at % columns);
            let weight = f64::from(layer.weights[output * channels * rows * columns + at]);
            weight * picture[(channel * height + y * stride + row) * width + x * stride + column]
        };
        ((0..channels * rows * columns).map(term).sum::<f64>() + f64::from(layer.bias[output])).max(0.0)
    };
    ((0..outputs * size[0] * size[1]).map(pixel).collect(), size)
}

#[test]
fn convolutions_of_odd_shapes_are_right_in_any_batch() {
    let layer = |shape: [usize; 4], stride| Convolution {
        shape,
        stride,
        weights: random(shape.iter().product()),
        bias: random(shape[0]),
    };
    let layers = [layer([37, 3, 4, 3], 2), layer([5, 37, 2, 3], 1), layer([43, 5, 4, 5], 1)];
    let dense = Linear { weights: layers[2].weights.clone(), bias: layers[2].bias.clone() };
    let (len, inputs) = (3 * 13 * 16, random(5 * 3 * 13 * 16));
    for arithmetic in ARITHMETICS {
        let mut kernel = TrunkKernel::new([3, 13, 16], 0.5, &layers[..2], &dense, arithmetic);
        let (mut all, mut some) = (vec![0.0; 5 * 43], vec![0.0; 5 * 43]);
        kernel.compute(&[true; 5], &inputs, &mut all);
        kernel.compute(&[false, false, false, true, false], &inputs, &mut some);
        assert_eq!(all[3 * 43..4 * 43], some[3 * 43..4 * 43]);
        for (input, ours) in inputs.chunks(len).zip(all.chunks(43)) {
            let start = (input.iter().map(|value| f64::from(*value) / 0.5).collect(), [13, 16]);
            let (theirs, _): (Vec<f64>, _) =
                layers.iter().fold(start, |(picture, size), layer| convolve(layer, &picture, size));
            assert!(theirs.iter().any(|value| *value > 0.0));
            assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (f64::from(*ours) - theirs).abs() < 1e-4));
        }
    }
}

#[test]
fn a_dense_layer_of_any_width_has_the_bits_of_a_sum_in_order() {
    const LANES: usize = 35;
    // The wide input is mostly off after its ReLU, so that its zeros are skipped.
    for (len, shift) in [(3, 0.0), (400, 0.8)] {
        let inputs: Vec<_> = random(LANES * len).iter().map(|value| value - shift).collect();
        for (width, arithmetic) in (1..=21).flat_map(|width| ARITHMETICS.map(|own| (width, own))) {
            let layer = Linear { weights: random(width * len), bias: random(width) };
            let mut builder = Builder::new(len, 0);
            let rectified = builder.unary(Unary::Relu, Builder::INPUT);
            let output = builder.dense(rectified, layer.clone());
            let network = Rc::new(builder.finish(&[output], &[]));
            let mut ours = vec![0.0; LANES * width];
            Kernel::with_arithmetic(network, LANES, arithmetic).compute(&[true; LANES], &inputs, &mut ours);

            let add = |sum: f32, (input, weight): (&f32, &f32)| match arithmetic {
                Arithmetic::Plain => input.max(0.0) * weight + sum,
                Arithmetic::Fused => input.max(0.0).mul_add(*weight, sum),
            };
            let sums = inputs.chunks(len).flat_map(|row| {
                let rows = layer.weights.chunks(len).zip(&layer.bias);
                rows.map(move |(weights, bias)| row.iter().zip(weights).fold(*bias, add))
            });
            assert_eq!(ours, sums.collect::<Vec<_>>(), "{len} to {width}, {arithmetic:?}");
        }
    }
}

#[test]
fn a_tanh_does_not_depend_on_whether_a_neighbour_saturates() {
    // Every number from 4 to 8, since only there could the fit need clamping.
    let values: Vec<_> = (4f32.to_bits()..8f32.to_bits()).map(f32::from_bits).collect();
    let mut builder = Builder::new(4096, 0);
    let output = builder.unary(Unary::Tanh, Builder::INPUT);
    let network = Rc::new(builder.finish(&[output], &[]));
    for arithmetic in ARITHMETICS {
        let mut kernel = Kernel::with_arithmetic(network.clone(), 2, arithmetic);
        for row in values.chunks(4096) {
            let inputs = [row, &[f32::INFINITY; 4096]].concat();
            let (mut alone, mut beside) = (vec![0.0; 2 * 4096], vec![0.0; 2 * 4096]);
            kernel.compute(&[true; 2], &inputs, &mut beside);
            kernel.reset(0);
            kernel.compute(&[true; 2], &[row, row].concat(), &mut alone);
            assert_eq!(alone[..4096], beside[..4096]);
            assert!((beside[4096] - 1.0).abs() < 1e-6 && (alone[0] - row[0].tanh()).abs() < 1e-6);
        }
    }
}
