//! The kernels against sums written out one term at a time.

use std::rc::Rc;

use episcope_core::policy::Arithmetic;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::Inference;
use episcope_policy::network::{Builder, Linear, Unary};
use episcope_policy::noise::Noise;

const LANES: usize = 37;
const WIDTHS: [usize; 3] = [3, 70, 22];

fn normals(seed: u64, count: usize) -> Vec<f32> {
    let mut noise = Noise::new(seed, 0);
    (0..count).map(|_| noise.normal()).collect()
}

/// A low `offset` turns most hidden units off.
fn layers(offset: f32) -> [Linear; 2] {
    [0, 1].map(|index| Linear {
        weights: normals(index as u64, WIDTHS[index] * WIDTHS[index + 1]),
        bias: normals(7, WIDTHS[index + 1]).iter().map(|bias| bias + offset).collect(),
    })
}

fn on_kernels([hidden, last]: [Linear; 2], arithmetic: Arithmetic, inputs: &[f32]) -> Vec<f32> {
    let mut builder = Builder::new(WIDTHS[0], 0);
    let sums = builder.dense(Builder::INPUT, hidden);
    let units = builder.unary(Unary::Relu, sums);
    let output = builder.dense(units, last);
    let mut kernel = Kernel::with_arithmetic(Rc::new(builder.finish(&[output], &[])), LANES, arithmetic);
    let mut outputs = vec![0.0; LANES * WIDTHS[2]];
    kernel.run(&[true; LANES], inputs, &mut outputs).expect("kernels do not fail");
    outputs
}

fn term_by_term(layer: &Linear, arithmetic: Arithmetic, input: &[f32]) -> Vec<f32> {
    let add = |sum: f32, (weight, x): (&f32, &f32)| match arithmetic {
        Arithmetic::Fused => x.mul_add(*weight, sum),
        Arithmetic::Plain => x * weight + sum,
    };
    let rows = layer.weights.chunks(input.len()).zip(&layer.bias);
    rows.map(|(row, bias)| row.iter().zip(input).fold(*bias, add)).collect()
}

#[test]
fn each_arithmetic_rounds_as_it_says_however_many_units_are_off() {
    let inputs = normals(9, LANES * WIDTHS[0]);
    for arithmetic in [Arithmetic::Fused, Arithmetic::Plain] {
        for offset in [2.0, -3.0, -6.0, -100.0] {
            let [hidden, last] = layers(offset);
            let episode = |input: &[f32]| {
                let units: Vec<_> =
                    term_by_term(&hidden, arithmetic, input).iter().map(|sum| sum.max(0.0)).collect();
                term_by_term(&last, arithmetic, &units)
            };
            let expected: Vec<_> = inputs.chunks(WIDTHS[0]).flat_map(episode).collect();
            assert_eq!(on_kernels(layers(offset), arithmetic, &inputs), expected, "{arithmetic:?} {offset}");
        }
    }
}

#[test]
fn a_unit_that_is_off_hides_no_broken_number() {
    let mut inputs = normals(9, LANES * WIDTHS[0]);
    let mut broken = layers(-100.0);
    broken[1].weights[5] = f32::INFINITY;
    assert!(on_kernels(broken, Arithmetic::Fused, &inputs)[0].is_nan());
    inputs[0] = f32::NAN;
    assert!(on_kernels(layers(-100.0), Arithmetic::Fused, &inputs)[0].is_nan());
}
