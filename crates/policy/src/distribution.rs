//! The exact distribution that a head describes for one output.

use std::f64::consts::{E, LN_2, SQRT_2, TAU};

use episcope_core::policy::{HeadKind, Scaling, Spread};
use statrs::function::beta::{checked_beta_reg, ln_beta};
use statrs::function::gamma::digamma;

use crate::head::{BadOutput, Head, Sampler};
use crate::kernel::argmax;
use crate::noise::Noise;

/// One Gaussian of a mixture.
#[derive(Clone, Copy, Debug)]
struct Bell {
    weight: f64,
    mean: f64,
    deviation: f64,
}

#[derive(Clone, Debug)]
enum Shape {
    Certain(f64),
    Normal { bells: Vec<Bell>, is_squashed: bool },
    Beta(f64, f64),
}

/// One component of a continuous action, before it is clipped: `offset + scale × shape`.
#[derive(Clone, Debug)]
pub struct Marginal {
    shape: Shape,
    offset: f64,
    scale: f64,
}

impl Head {
    /// The probability of each discrete action when actions are sampled.
    pub fn probabilities(&self, output: &[f32]) -> Result<Vec<f64>, BadOutput> {
        let (choices, mut greedy) = (self.choices.unwrap_or(0), [0.0]);
        self.act(output, None, &mut greedy)?;
        let largest = f64::from(output[argmax(output.iter().copied())]);
        let weight = |choice: usize| {
            let is_greedy = f64::from(u8::from(choice == greedy[0] as usize));
            match (&self.sampler, self.kind) {
                (Sampler::Distribution, HeadKind::Logits) => libm::exp(f64::from(output[choice]) - largest),
                (Sampler::Distribution, _) => output[choice].into(),
                (&Sampler::Epsilon(rate), _) => {
                    f64::from(rate) / choices as f64 + f64::from(1.0 - rate) * is_greedy
                }
                _ => is_greedy,
            }
        };
        let total: f64 = (0..choices).map(weight).sum();
        Ok((0..choices).map(|choice| weight(choice) / total).collect())
    }

    /// The components of a continuous action, which are independent.
    pub fn marginals(&self, output: &[f32]) -> Result<Vec<Marginal>, BadOutput> {
        let count = self.bounds.len();
        let mut greedy = vec![0.0; count];
        self.act(output, None, &mut greedy)?;
        let marginal = |(component, &(low, high)): (usize, &(f32, f32))| {
            let at = |block: usize| f64::from(output[block * count + component]);
            let (low, high) = (f64::from(low), f64::from(high));
            let (offset, scale) = match (self.scaling, self.kind) {
                (Scaling::Clip, _) => (0.0, 1.0),
                (Scaling::Rescale, HeadKind::Beta) => (low, high - low),
                (Scaling::Rescale, _) => ((low + high) / 2.0, (high - low) / 2.0),
            };
            let single = |deviation: f64| vec![Bell { weight: 1.0, mean: at(0), deviation }];
            let bells = match &self.sampler {
                _ if self.kind == HeadKind::Beta => {
                    return Ok(Marginal { shape: Shape::Beta(at(0), at(1)), offset, scale });
                }
                Sampler::Normal(Spread::LogStd) => single(libm::exp(at(1))),
                Sampler::Normal(Spread::Std) => single(at(1)),
                Sampler::StateDependent(deviations) => {
                    let terms = output[count..].iter().zip(deviations[component..].iter().step_by(count));
                    single(terms.map(|(feature, size)| f64::from(feature * size).powi(2)).sum::<f64>().sqrt())
                }
                &Sampler::Mixture(parts) => (0..parts)
                    .map(|part| Bell {
                        mean: at(part),
                        deviation: at(parts + part),
                        weight: at(2 * parts + part),
                    })
                    .collect(),
                _ => single(0.0),
            };
            match bells.iter().map(|bell| bell.deviation).find(|size| !(size.is_finite() && *size > 0.0)) {
                None => {
                    let is_squashed = self.kind == HeadKind::SquashedGaussian;
                    Ok(Marginal { shape: Shape::Normal { bells, is_squashed }, offset, scale })
                }
                Some(0.0) => {
                    Ok(Marginal { shape: Shape::Certain(greedy[component].into()), offset: 0.0, scale: 1.0 })
                }
                Some(size) => Err(if size < 0.0 { BadOutput::Negative } else { BadOutput::NotFinite }),
            }
        };
        self.bounds.iter().enumerate().map(marginal).collect()
    }

    /// In nats, and for continuous actions in their own units. Absent if there is nothing to sample.
    pub fn entropy(&self, output: &[f32]) -> Result<Option<f64>, BadOutput> {
        Ok(match self.choices {
            _ if self.sampler == Sampler::None => None,
            None if self.is_discrete() => {
                self.split(output).map(|(head, part)| head.entropy(part)).sum::<Result<_, _>>()?
            }
            Some(_) => {
                let likely = self.probabilities(output)?.into_iter().filter(|share| *share > 0.0);
                Some(likely.map(|share| -share * libm::log(share)).sum())
            }
            None => self.marginals(output)?.iter().map(Marginal::entropy).sum(),
        })
    }
}

fn standard_density(z: f64) -> f64 {
    libm::exp(-0.5 * z * z) / TAU.sqrt()
}

fn mixture_density(bells: &[Bell], at: f64) -> f64 {
    bells
        .iter()
        .map(|bell| bell.weight * standard_density((at - bell.mean) / bell.deviation) / bell.deviation)
        .sum()
}

impl Marginal {
    /// Its name and parameters, before any scaling.
    pub fn describe(&self) -> (&'static str, Vec<f64>) {
        match &self.shape {
            Shape::Certain(value) => ("deterministic", vec![*value]),
            Shape::Beta(alpha, beta) => ("Beta", vec![*alpha, *beta]),
            Shape::Normal { bells, is_squashed } => match (&bells[..], is_squashed) {
                ([bell], false) => ("Gaussian", vec![bell.mean, bell.deviation]),
                ([bell], true) => ("tanh of Gaussian", vec![bell.mean, bell.deviation]),
                _ => (
                    "mixture",
                    bells.iter().flat_map(|bell| [bell.weight, bell.mean, bell.deviation]).collect(),
                ),
            },
        }
    }

    pub fn sample(&self, noise: &mut Noise) -> f64 {
        let value = match &self.shape {
            Shape::Certain(value) => *value,
            Shape::Beta(alpha, beta) => noise.beta(*alpha as f32, *beta as f32).into(),
            Shape::Normal { bells, is_squashed } => {
                // Both are always drawn, so that one seed gives every Gaussian policy the same ε.
                let (normal, mut left) = (f64::from(noise.normal()), f64::from(noise.uniforms()[0]));
                let exhausts = |bell: &&Bell| {
                    left -= bell.weight;
                    left < 0.0
                };
                let bell = bells.iter().find(exhausts).unwrap_or(&bells[0]);
                let value = bell.mean + bell.deviation * normal;
                if *is_squashed { libm::tanh(value) } else { value }
            }
        };
        self.offset + self.scale * value
    }

    pub fn density(&self, action: f64) -> f64 {
        let x = (action - self.offset) / self.scale;
        let own = match &self.shape {
            Shape::Normal { bells, is_squashed: false } => mixture_density(bells, x),
            Shape::Normal { bells, .. } if x.abs() < 1.0 => {
                mixture_density(bells, libm::atanh(x)) / (1.0 - x * x)
            }
            &Shape::Beta(alpha, beta) if x > 0.0 && x < 1.0 => libm::exp(
                (alpha - 1.0) * libm::log(x) + (beta - 1.0) * libm::log1p(-x) - ln_beta(alpha, beta),
            ),
            _ => 0.0,
        };
        own / self.scale
    }

    /// The probability of an action below `low` or above `high`.
    pub fn outside(&self, low: f64, high: f64) -> f64 {
        let [low, high] = [low, high].map(|bound| (bound - self.offset) / self.scale);
        match &self.shape {
            Shape::Certain(value) => f64::from(u8::from(*value < low || *value > high)),
            &Shape::Beta(alpha, beta) => {
                let below = |a, b, x: f64| checked_beta_reg(a, b, x.clamp(0.0, 1.0)).unwrap_or(f64::NAN);
                below(alpha, beta, low) + below(beta, alpha, 1.0 - high)
            }
            Shape::Normal { bells, is_squashed } => {
                let [low, high] =
                    [low, high].map(|x| if *is_squashed { libm::atanh(x.clamp(-1.0, 1.0)) } else { x });
                let tail = |gap: f64, bell: &Bell| 0.5 * libm::erfc(gap / bell.deviation / SQRT_2);
                let both =
                    |bell: &Bell| bell.weight * (tail(bell.mean - low, bell) + tail(high - bell.mean, bell));
                bells.iter().map(both).sum()
            }
        }
    }

    pub fn entropy(&self) -> Option<f64> {
        let own = match &self.shape {
            Shape::Certain(_) => return None,
            &Shape::Beta(alpha, beta) => {
                ln_beta(alpha, beta) - (alpha - 1.0) * digamma(alpha) - (beta - 1.0) * digamma(beta)
                    + (alpha + beta - 2.0) * digamma(alpha + beta)
            }
            Shape::Normal { bells, is_squashed } => {
                let unsquashed = match bells[..] {
                    [bell] => libm::log(bell.deviation * (TAU * E).sqrt()),
                    _ => {
                        expectation(bells, |at| -libm::log(mixture_density(bells, at).max(f64::MIN_POSITIVE)))
                    }
                };
                // ln(1 − tanh²), in a form that does not round to ln 0.
                let log_slope = |at: f64| 2.0 * (LN_2 - at.abs() - libm::log1p(libm::exp(-2.0 * at.abs())));
                unsquashed + if *is_squashed { expectation(bells, log_slope) } else { 0.0 }
            }
        };
        Some(own + libm::log(self.scale))
    }
}

/// By the trapezium rule, which converges very quickly under a Gaussian.
fn expectation(bells: &[Bell], function: impl Fn(f64) -> f64) -> f64 {
    const SPACING: f64 = 0.1;
    let under = |bell: &Bell| {
        let term = |z: f64| standard_density(z) * function(bell.mean + bell.deviation * z);
        bell.weight * SPACING * (-60..=60).map(|index| term(f64::from(index) * SPACING)).sum::<f64>()
    };
    bells.iter().map(under).sum()
}
