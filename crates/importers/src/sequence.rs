//! A `torch.nn.Sequential` that a library has built: dense layers, norms, and an activation at each missing number.

use episcope_policy::network::{Activation, Binary, Builder, Id};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

pub const TORCH_EPSILON: f32 = 1e-5;

#[derive(Clone)]
pub struct Sequence {
    /// One for each dense layer. The last serves those that remain.
    pub activations: Vec<Activation>,
    pub norm_epsilon: f32,
}

fn members(weights: &Weights, module: &str) -> Vec<usize> {
    let number = |key: &str| key.strip_prefix(module)?.strip_prefix('.')?.split_once('.')?.0.parse().ok();
    let mut numbers: Vec<usize> = weights.unused().filter_map(number).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The outputs and inputs of each dense layer.
fn shapes(weights: &Weights, module: &str) -> Vec<[usize; 2]> {
    let shape = |number| weights.shape(&format!("{module}.{number}.weight"))?.try_into().ok();
    members(weights, module).into_iter().filter_map(shape).collect()
}

pub fn widths(weights: &Weights, module: &str) -> Vec<usize> {
    shapes(weights, module).iter().map(|[outputs, _]| *outputs).collect()
}

pub fn inputs(weights: &Weights, module: &str) -> Result<usize> {
    match shapes(weights, module).first() {
        Some(&[(1..), inputs @ (1..)]) => Ok(inputs),
        _ => Err(refusal!("it has no dense layer in '{module}'")),
    }
}

impl Sequence {
    pub fn of(activation: Activation) -> Self {
        Self { activations: vec![activation], norm_epsilon: TORCH_EPSILON }
    }

    /// Every dense layer is activated. There may be none.
    pub fn hidden(&self, builder: &mut Builder, weights: &mut Weights, module: &str, x: Id) -> Result<Id> {
        let (x, awaited) = self.run(builder, weights, module, x)?;
        Ok(awaited.map_or(x, |activation| builder.activate(activation, x)))
    }

    /// Nothing follows the last dense layer.
    pub fn output(&self, builder: &mut Builder, weights: &mut Weights, module: &str, x: Id) -> Result<Id> {
        inputs(weights, module)?;
        Ok(self.run(builder, weights, module, x)?.0)
    }

    /// Also gives the activation that the last dense layer has yet to get.
    fn run(
        &self,
        builder: &mut Builder,
        weights: &mut Weights,
        module: &str,
        mut x: Id,
    ) -> Result<(Id, Option<Activation>)> {
        let mut activations = self.activations.iter();
        let (mut awaited, mut previous): (Option<Activation>, Option<usize>) = (None, None);
        for number in members(weights, module) {
            let layer = format!("{module}.{number}");
            match (previous.map(|previous| number - previous), awaited) {
                (None | Some(1), _) => {}
                (Some(2), Some(activation)) => (x, awaited) = (builder.activate(activation, x), None),
                _ => {
                    return Err(refusal!(
                        "a module that is not known lies before '{layer}'; export the policy to ONNX"
                    ));
                }
            }
            let weight = format!("{layer}.weight");
            if weights.shape(&weight).is_some_and(|shape| shape.len() == 2) {
                let linear = weights.linear(&weight, &format!("{layer}.bias"), builder.width(x))?;
                x = builder.dense(x, linear);
                awaited = activations.next().or(self.activations.last()).copied();
            } else {
                x = self.norm(builder, weights, &layer, x)?;
            }
            previous = Some(number);
        }
        Ok((x, awaited))
    }

    /// A LayerNorm, a BatchNorm or sb3-contrib's BatchRenorm, as in evaluation mode.
    fn norm(&self, builder: &mut Builder, weights: &mut Weights, layer: &str, x: Id) -> Result<Id> {
        let [scale, mean, variance, counter] = match weights.shape(&format!("{layer}.ra_mean")) {
            Some(_) => ["scale", "ra_mean", "ra_var", "steps"],
            None => ["weight", "running_mean", "running_var", "num_batches_tracked"],
        };
        weights.discard(&format!("{layer}.{counter}"));
        let (width, has_moments) = (builder.width(x), weights.shape(&format!("{layer}.{mean}")).is_some());
        let mut take = |name: &str| match weights.shape(&format!("{layer}.{name}")) {
            Some(shape) if shape == [width] => weights.take(&format!("{layer}.{name}")),
            _ => Err(refusal!("'{layer}' is neither a dense layer nor a norm; export the policy to ONNX")),
        };
        let (scale, shift) = (take(scale)?, take("bias")?);
        let steps = if has_moments {
            let deviations = take(variance)?.iter().map(|own| (own + self.norm_epsilon).sqrt()).collect();
            vec![(Binary::Sub, take(mean)?), (Binary::Div, deviations)]
        } else {
            Vec::new()
        };
        let x = if has_moments { x } else { builder.standardise(x, self.norm_epsilon) };
        Ok(with_each(builder, x, [steps, vec![(Binary::Mul, scale), (Binary::Add, shift)]].concat()))
    }
}

/// Applies each operation in turn, with a constant for each element.
pub fn with_each(builder: &mut Builder, mut x: Id, steps: Vec<(Binary, Vec<f32>)>) -> Id {
    for (operation, values) in steps {
        let values = builder.constant(values);
        x = builder.binary(operation, x, values);
    }
    x
}
