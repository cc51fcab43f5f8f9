//! How the main policy is made from the intentions.

use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};

pub const LOG_STD_RANGE: (f32, f32) = (-6.907_755, 2.0);

episcope_core::choice! {
    Combination {
        Convex = "convex", "convex sum";
        Product = "product", "product";
        Mixture = "gmm", "mixture";
    }
}

impl Combination {
    pub fn phrase(self) -> &'static str {
        episcope_core::choice::Choice::label(self)
    }
}

/// Each intention's weight in each action component.
pub fn mixing_weights(builder: &mut Builder, method: Combination, scores: Id, actions: usize) -> Vec<Id> {
    let starts = (0..builder.width(scores)).step_by(actions);
    let scores: Vec<_> = starts.map(|start| builder.slice(scores, start, actions)).collect();
    if method == Combination::Product {
        // The kernels' own sigmoid is exact only to 2e-7, and a product divides by the weights.
        let sigmoid = |&score: &Id| {
            let bounded = builder.with_scalar(Binary::Max, score, -80.0);
            let negated = builder.with_scalar(Binary::Mul, bounded, -1.0);
            let (odds, one) = (builder.unary(Unary::Exp, negated), builder.constant(vec![1.0]));
            let total = builder.binary(Binary::Add, odds, one);
            builder.binary(Binary::Div, one, total)
        };
        return scores.iter().map(sigmoid).collect();
    }
    let largest = fold(builder, Binary::Max, &scores);
    let shifted = pairwise(builder, Binary::Sub, &scores, &[largest]);
    let sizes: Vec<_> = shifted.into_iter().map(|score| builder.unary(Unary::Exp, score)).collect();
    let total = fold(builder, Binary::Add, &sizes);
    pairwise(builder, Binary::Div, &sizes, &[total])
}

/// The main policy's mean and deviation.
pub fn compose(
    builder: &mut Builder,
    method: Combination,
    means: &[Id],
    deviations: &[Id],
    weights: &[Id],
) -> [Id; 2] {
    let variances = pairwise(builder, Binary::Mul, deviations, deviations);
    let (mean, variance) = if method == Combination::Convex {
        let squares = pairwise(builder, Binary::Mul, weights, weights);
        (dot(builder, weights, means), dot(builder, &squares, &variances))
    } else {
        let precisions = pairwise(builder, Binary::Div, weights, &variances);
        let (total, one) = (fold(builder, Binary::Add, &precisions), builder.constant(vec![1.0]));
        let (variance, sum) = (builder.binary(Binary::Div, one, total), dot(builder, &precisions, means));
        (builder.binary(Binary::Mul, variance, sum), variance)
    };
    let deviation = builder.unary(Unary::Sqrt, variance);
    [
        mean,
        builder
            .activate(Activation::Clamp(libm::expf(LOG_STD_RANGE.0), libm::expf(LOG_STD_RANGE.1)), deviation),
    ]
}

/// A single right operand is repeated.
fn pairwise(builder: &mut Builder, operation: Binary, left: &[Id], right: &[Id]) -> Vec<Id> {
    left.iter().zip(right.iter().cycle()).map(|(&a, &b)| builder.binary(operation, a, b)).collect()
}

fn fold(builder: &mut Builder, operation: Binary, parts: &[Id]) -> Id {
    parts[1..].iter().fold(parts[0], |total, &part| builder.binary(operation, total, part))
}

fn dot(builder: &mut Builder, left: &[Id], right: &[Id]) -> Id {
    let products = pairwise(builder, Binary::Mul, left, right);
    fold(builder, Binary::Add, &products)
}
