//! From a network's output to an action.

mod groups;

use episcope_core::policy::{HeadKind, Scaling, Spread};
use episcope_core::space::Space;

use crate::kernel::argmax;
use crate::noise::{Noise, WHOLE_EPISODE};

/// Where the randomness of a sampled action comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Sampler {
    /// There is nothing to sample.
    None,
    /// The distribution that logits, probabilities or Beta parameters describe.
    Distribution,
    /// A uniform action, with this probability.
    Epsilon(f32),
    /// The spread follows the mean in the output.
    Normal(Spread),
    /// gSDE. Features follow the mean in the output, and are multiplied by a matrix drawn once per episode
    /// with these deviations, one row for each feature.
    StateDependent(Vec<f32>),
    /// Each component has a mixture of this many Gaussians: all means, then deviations, then weights, part by
    /// part. A part is drawn even for a greedy action; without any draws, the heaviest is taken.
    Mixture(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub kind: HeadKind,
    pub sampler: Sampler,
    pub scaling: Scaling,
    /// The number of choices, if the action is discrete.
    pub choices: Option<usize>,
    /// The options of each choice, if the action is multi-discrete.
    pub groups: Vec<usize>,
    pub bounds: Vec<(f32, f32)>,
    /// The length of the output that the head reads.
    pub width: usize,
    /// Rescales about the middle of the bounds. The usual way, from the lower bound, rounds 10⁻⁸ to zero.
    pub keeps_tiny_actions: bool,
}

/// Why an output gives no action. The shader reports the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadOutput {
    #[error("the policy gave NaN or an infinite value instead of an action")]
    NotFinite = 1,
    #[error("the policy gave an action index that the environment does not have")]
    NoSuchAction = 2,
    #[error(
        "the policy gave a negative probability, deviation or Beta parameter, so its head may be of another kind"
    )]
    Negative = 3,
    #[error("the solver found no root of the policy's implicit layer, which may not be well posed")]
    Unsolved = 4,
}

/// The randomness of one step.
pub struct Draws<'a> {
    pub noise: Noise<'a>,
    /// From [`Head::episode_noise`].
    pub episode: &'a [f32],
    /// Only a mixture's part is drawn.
    pub is_greedy: bool,
}

impl Head {
    pub fn new(kind: HeadKind, sampler: Sampler, scaling: Scaling, space: &Space, width: usize) -> Self {
        let choices = if let Space::Discrete { n } = space { Some(*n) } else { None };
        let groups = if choices.is_none() { space.options().to_vec() } else { Vec::new() };
        Self {
            kind,
            sampler,
            scaling,
            choices,
            groups,
            bounds: space.bounds(),
            width,
            keeps_tiny_actions: false,
        }
    }

    /// Whether the greedy action is just the start of the output.
    pub fn passes_outputs_on(&self) -> bool {
        let is_mean = self.kind == HeadKind::Action
            || (self.kind == HeadKind::Gaussian && matches!(self.sampler, Sampler::Normal(_)));
        is_mean && !self.is_discrete() && self.scaling == Scaling::Clip
    }

    /// How actions are sampled, in plain words.
    pub fn sampling(&self) -> Option<String> {
        Some(match (&self.sampler, self.kind) {
            (Sampler::None, _) => return None,
            (Sampler::Distribution, HeadKind::Logits) => "from the softmax of the logits".into(),
            (Sampler::Distribution, HeadKind::Beta) => "from the Beta distribution".into(),
            (Sampler::Distribution, _) => "by the probabilities".into(),
            (Sampler::Epsilon(rate), _) => {
                format!("ε-greedily, with ε = {}", episcope_core::text::brief((*rate).into()))
            }
            (Sampler::Normal(_), _) => "with Gaussian noise at each step".into(),
            (Sampler::Mixture(_), _) => {
                "from a mixture of Gaussians, whose part is drawn even for greedy actions".into()
            }
            (Sampler::StateDependent(_), _) => {
                "with gSDE noise, whose matrix is drawn once per episode".into()
            }
        })
    }

    /// Whether even a greedy action needs [`Draws`].
    pub fn always_draws(&self) -> bool {
        matches!(self.sampler, Sampler::Mixture(_))
    }

    /// The numbers that [`Self::act`] usually takes from its noise in one step.
    pub fn draws_per_step(&self) -> usize {
        let each = match self.sampler {
            Sampler::None | Sampler::StateDependent(_) => 0,
            _ if self.is_discrete() => 2,
            _ if self.kind == HeadKind::Beta => 6,
            Sampler::Mixture(_) => 3,
            _ => 1,
        };
        each * self.bounds.len()
    }

    /// The noise that stays the same throughout an episode.
    pub fn episode_noise(&self, seed: u64) -> Vec<f32> {
        let Sampler::StateDependent(deviations) = &self.sampler else { return Vec::new() };
        let mut noise = Noise::new(seed, WHOLE_EPISODE);
        deviations.iter().map(|deviation| deviation * noise.normal()).collect()
    }

    /// Writes the action, not yet clipped. Without `draws` it is the greedy one.
    #[inline]
    pub fn act(&self, output: &[f32], mut draws: Option<Draws>, action: &mut [f32]) -> Result<(), BadOutput> {
        if let Some(choices) = self.choices {
            action[0] = self.choose(choices, output, draws.as_mut())? as f32;
            return Ok(());
        }
        if !self.groups.is_empty() {
            return self.choose_each(output, draws, action);
        }
        for (component, (action, &(low, high))) in action.iter_mut().zip(&self.bounds).enumerate() {
            let value = self.continuous(output, component, draws.as_mut())?;
            *action = match (self.scaling, self.kind) {
                (Scaling::Clip, _) => value,
                (Scaling::Rescale, HeadKind::Beta) => low + value * (high - low),
                (Scaling::Rescale, _) if self.keeps_tiny_actions => {
                    0.5 * (low + high) + 0.5 * (high - low) * value
                }
                (Scaling::Rescale, _) => low + 0.5 * (value + 1.0) * (high - low),
            };
            if !action.is_finite() {
                return Err(BadOutput::NotFinite);
            }
        }
        Ok(())
    }

    /// Every lane's greedy choice in one pass. Fails for other heads and for any output that is not finite, which
    /// [`Self::act`] must then look at.
    #[inline]
    pub fn choose_best(&self, outputs: &[f32], actions: &mut [f32]) -> bool {
        let has_scores = matches!(self.kind, HeadKind::Logits | HeadKind::QValues);
        if !has_scores || self.choices != Some(self.width) || self.bounds.len() != 1 {
            return false;
        }
        for (scores, action) in outputs.chunks_exact(self.width).zip(actions) {
            // By arithmetic, since the choices are too erratic for a branch.
            let (mut best, mut highest) = (0, scores[0]);
            for (index, &score) in (1..).zip(&scores[1..]) {
                best += (index - best) * i32::from(score > highest);
                highest = if score > highest { score } else { highest };
            }
            *action = best as f32;
        }
        outputs.iter().fold(true, |are_finite, score| are_finite & score.is_finite())
    }

    #[inline]
    pub fn clip(&self, action: &mut [f32]) {
        action.iter_mut().zip(&self.bounds).for_each(|(value, &(low, high))| *value = value.clamp(low, high));
    }

    #[inline]
    fn choose(&self, choices: usize, output: &[f32], draws: Option<&mut Draws>) -> Result<usize, BadOutput> {
        let best = argmax(output.iter().copied());
        // Minus infinity is allowed beside a finite maximum: it masks an action.
        if !output[best].is_finite() || output.iter().any(|value| value.is_nan()) {
            return Err(BadOutput::NotFinite);
        }
        if self.kind == HeadKind::Action {
            let is_choice = output[0].fract() == 0.0 && (0.0..choices as f32).contains(&output[0]);
            return if is_choice { Ok(output[0] as usize) } else { Err(BadOutput::NoSuchAction) };
        }
        if self.kind == HeadKind::Probabilities && output.iter().any(|value| *value < 0.0) {
            return Err(BadOutput::Negative);
        }
        let Some(draws) = draws else { return Ok(best) };
        let [first, second] = draws.noise.uniforms();
        Ok(match self.sampler {
            Sampler::Epsilon(rate) if first < rate => ((second * choices as f32) as usize).min(choices - 1),
            Sampler::Distribution => {
                let is_logits = self.kind == HeadKind::Logits;
                let weights = output
                    .iter()
                    .map(|&value| if is_logits { libm::expf(value - output[best]) } else { value });
                drawn(weights, first).unwrap_or(best)
            }
            _ => best,
        })
    }

    #[inline]
    fn continuous(
        &self,
        output: &[f32],
        component: usize,
        draws: Option<&mut Draws>,
    ) -> Result<f32, BadOutput> {
        let (first, rest) = (output[component], &output[self.bounds.len()..]);
        if self.kind == HeadKind::Beta {
            let second = rest[component];
            return match draws {
                _ if !(first + second).is_finite() => Err(BadOutput::NotFinite),
                _ if first <= 0.0 || second <= 0.0 => Err(BadOutput::Negative),
                Some(draws) => Ok(draws.noise.beta(first, second)),
                None => Ok(first / (first + second)),
            };
        }
        if let Sampler::Mixture(parts) = self.sampler {
            return self.finished(self.mixed(output, component, parts, draws));
        }
        let noise = match (draws, &self.sampler) {
            (Some(draws), Sampler::Normal(Spread::LogStd)) => {
                libm::expf(rest[component]) * draws.noise.normal()
            }
            (Some(_), Sampler::Normal(Spread::Std)) if rest[component] < 0.0 => {
                return Err(BadOutput::Negative);
            }
            (Some(draws), Sampler::Normal(Spread::Std)) => rest[component] * draws.noise.normal(),
            (Some(draws), Sampler::StateDependent(_)) => {
                let column = draws.episode[component..].iter().step_by(self.bounds.len());
                rest.iter().zip(column).map(|(feature, weight)| feature * weight).sum()
            }
            _ => 0.0,
        };
        self.finished(first + noise)
    }

    fn mixed(&self, output: &[f32], component: usize, parts: usize, draws: Option<&mut Draws>) -> f32 {
        let at = |block: usize| output[block * self.bounds.len() + component];
        let weights = (0..parts).map(|part| at(2 * parts + part));
        let Some(draws) = draws else { return at(argmax(weights)) };
        let part = drawn(weights, draws.noise.uniforms()[0]).unwrap_or(parts - 1);
        at(part) + if draws.is_greedy { 0.0 } else { at(parts + part) * draws.noise.normal() }
    }

    #[inline]
    fn finished(&self, value: f32) -> Result<f32, BadOutput> {
        match value {
            value if !value.is_finite() => Err(BadOutput::NotFinite),
            value if self.kind == HeadKind::SquashedGaussian => Ok(libm::tanhf(value)),
            value => Ok(value),
        }
    }
}

/// The index whose share of the weights holds a uniform number, unless rounding leaves none.
#[inline]
fn drawn(mut weights: impl Iterator<Item = f32> + Clone, uniform: f32) -> Option<usize> {
    let mut left = uniform * weights.clone().sum::<f32>();
    weights.position(|weight| {
        left -= weight;
        left < 0.0
    })
}
