//! Observation statistics that were saved beside a network's weights.

use episcope_containers::Value;
use episcope_core::setting::{Form, SettingValues};

use super::Checkpoint;
use super::contents::{child, has_text, has_word, is_within, last_part, parent, words};
use episcope_policy::Result;
use episcope_policy::model::Declared;
use episcope_policy::normalizer::Normalizer;

/// The fact that something which is no tensor speaks of normalised observations.
const MENTIONED: &str = "statistics-mentioned";
/// Starts the facts that hold a normaliser's numbers, such as its epsilon.
const NUMBER: &str = "number:";
const OWN_EPSILON: [&str; 4] = ["eps", "epsilon", "_eps", "_epsilon"];
const OWN_CLIP: [&str; 6] =
    ["clip", "clip_max", "clip_range", "clip_value", "clip_threshold", "default_clip_range"];
/// Names that are clear even among a trainer's other settings.
const OBSERVATION_EPSILON: [&str; 4] = ["obs_eps", "obs_epsilon", "norm_eps", "norm_epsilon"];
const OBSERVATION_CLIP: [&str; 4] = ["clip_obs", "obs_clip", "clip_ob", "clipob"];
const OBSERVATIONS: [&str; 9] =
    ["ob", "obs", "observation", "observations", "state", "states", "input", "inputs", "o"];
const UNUSABLE: &str = "The checkpoint shows that observations were normalised, but holds no mean and variance that are clearly those of the policy's input.";

/// Whether a name may be that of a mean or a spread.
pub fn is_moment(name: &str) -> bool {
    has_word(last_part(name), &["mean", "var", "variance", "std"])
}

/// Without the words that only say how a checkpoint is wrapped.
fn telling(name: &str) -> String {
    name.replace("state_dict", "").replace("_state.", ".").replace("log_std", "")
}

fn is_of_something_else(name: &str) -> bool {
    has_text(
        &name.replace("actor_critic", ""),
        &["critic", "value", "target", "privileged", "reward", "return", "loss"],
    ) || has_word(name, &["ret", "rew", "adv", "advantage", "act", "action", "actions", "amp", "rnd"])
}

pub fn speaks_of_statistics(name: &str) -> bool {
    let name = telling(name);
    let is_of_observations = has_word(&name, &OBSERVATIONS);
    !is_of_something_else(&name)
        && (has_text(
            &name,
            &["normaliz", "normalis", "vecnorm", "running_mean_std", "running_stat", "zfilter"],
        ) || has_word(&name, &["rms", "scaler"])
            || (is_of_observations
                && has_word(&name, &["norm", "mean", "var", "std", "stats", "filter", "preprocessor"])))
}

/// What the values that are no tensors say about statistics.
pub fn facts(plain: &[(String, Value)], tensors: &[(String, Value)]) -> SettingValues {
    const MOST_NUMBERS: usize = 64;
    let known =
        [&OWN_EPSILON[..], &OWN_CLIP, &OBSERVATION_EPSILON, &OBSERVATION_CLIP, &["norm_obs"]].concat();
    let owners: Vec<_> = tensors.iter().map(|(name, _)| name).filter(|name| is_moment(name)).collect();
    let mut facts = SettingValues::default();
    let numbers = plain.iter().filter(|(name, _)| {
        let own = last_part(name);
        known.contains(&own)
            && (OBSERVATION_CLIP.contains(&own) || owners.iter().any(|owner| is_within(owner, parent(name))))
    });
    for (name, value) in numbers.take(MOST_NUMBERS) {
        let number = if matches!(value, Value::None) { Some(f64::INFINITY) } else { value.as_f64() };
        facts.set(&format!("{NUMBER}{name}"), number.map(|number| number.to_string()));
    }
    // SB3's wrappers, and those that it descends from, clip to ±10.
    let is_clipped = |(name, value): &&(String, Value)| {
        value
            .class_name()
            .is_some_and(|class| class.contains("baselines") && class.ends_with("RunningMeanStd"))
            && !name.is_empty()
    };
    for (name, _) in plain.iter().filter(is_clipped).take(MOST_NUMBERS) {
        facts.set(&format!("{NUMBER}{name}.default_clip_range"), Some("10".into()));
    }
    let mentions = |(name, value): &(String, Value)| {
        let is_identity = || value.class_name().is_some_and(|class| class.ends_with(".Identity"));
        match value {
            Value::Bool(is_on) => {
                let own = last_part(name);
                *is_on && (own == "normalize" || (has_word(own, &OBSERVATIONS) && has_text(own, &["norm"])))
            }
            Value::Float(_) => has_word(last_part(name), &["mean"]) && speaks_of_statistics(name),
            Value::List(items) if items.is_empty() => false,
            Value::List(_) | Value::Object(_) | Value::Bytes(_) => {
                speaks_of_statistics(last_part(name))
                    && value.get("normalized_shape").is_none()
                    && value.get("track_running_stats").is_none()
                    && last_part(name) != "normalized_shape"
                    && !is_identity()
            }
            _ => false,
        }
    };
    facts.set(MENTIONED, plain.iter().any(mentions).then(|| "true".into()));
    facts
}

/// Whether a tensor is part of a layer, such as a batch norm, which applies its statistics itself.
fn is_in_layer(state_dict: &Value, name: &str) -> bool {
    ["weight", "num_batches_tracked"].iter().any(|part| state_dict.get(&child(parent(name), part)).is_some())
}

/// A mean and its spread, by their tensors' names.
struct Pair<'a> {
    mean: &'a str,
    spread: String,
    is_variance: bool,
}

pub struct Statistics<'a> {
    checkpoint: &'a Checkpoint,
    pair: Option<Pair<'a>>,
}

impl<'a> Statistics<'a> {
    /// The statistics of a network with this first layer and this many inputs.
    pub fn find(checkpoint: &'a Checkpoint, first_layer: &str, inputs: usize) -> Self {
        let state_dict = &checkpoint.state_dict;
        let fits = |name: &str| {
            state_dict.get(name).and_then(Value::as_array).is_some_and(|own| own.count() == inputs as u64)
        };
        let pair = |(mean, _): (&'a str, &Value)| {
            let (owner, own) = (parent(mean), last_part(mean));
            let is_plain = words(own).iter().all(|word| ["mean", "running"].contains(&word.as_str()));
            if !has_word(own, &["mean"])
                || is_in_layer(state_dict, mean)
                || is_of_something_else(mean)
                || !fits(mean)
            {
                return None;
            }
            let is_apart = has_word(mean, &["goal", "g"]) || !(is_plain || speaks_of_statistics(mean));
            // rsl_rl keeps both, and divides by the deviation.
            let spreads =
                if own == "_mean" { ["std", "var", "variance"] } else { ["var", "variance", "std"] };
            let spread =
                |word| Some((child(owner, &own.replace("mean", word)), word)).filter(|(name, _)| fits(name));
            let (spread, word) = spreads.into_iter().find_map(spread).filter(|_| !is_apart)?;
            Some(Pair { mean, spread, is_variance: word != "std" })
        };
        let mut pairs: Vec<_> = state_dict.entries().into_iter().filter_map(pair).collect();
        let nearness = |pair: &Pair| {
            pair.mean.split('.').zip(first_layer.split('.')).take_while(|(a, b)| a == b).count()
        };
        let nearest = pairs.iter().map(nearness).max();
        pairs.retain(|pair| Some(nearness(pair)) == nearest);
        let values = |pair: &Pair| state_dict.get(pair.mean)?.as_array()?.to_f32().ok();
        let agree = pairs.windows(2).all(|two| values(&two[0]) == values(&two[1]));
        Self { checkpoint, pair: pairs.into_iter().next().filter(|_| agree) }
    }

    /// The module that holds nothing but the statistics, if there is one.
    pub fn module(&self) -> Option<&'a str> {
        let owner = parent(self.pair.as_ref()?.mean);
        let entries = self.checkpoint.state_dict.entries();
        entries.iter().all(|(name, _)| !is_within(name, owner) || !name.ends_with("weight")).then_some(owner)
    }

    /// Whether a tensor is one of the statistics, or is covered by the question about them.
    pub fn accounts_for(&self, name: &str) -> bool {
        match &self.pair {
            Some(pair) => {
                let is_number =
                    OBSERVATION_CLIP.iter().chain(&OBSERVATION_EPSILON).any(|own| last_part(name) == *own);
                [pair.mean, &pair.spread].contains(&name)
                    || is_number
                    || self.module().is_some_and(|module| is_within(name, module))
            }
            None => speaks_of_statistics(name) && !is_in_layer(&self.checkpoint.state_dict, name),
        }
    }

    /// A saved number, which may be a tensor.
    fn number(&self, name: &str) -> Option<f64> {
        let Checkpoint { facts, state_dict, .. } = self.checkpoint;
        let tensor = || Some(f64::from(state_dict.get(name)?.as_f64()? as f32));
        facts.get(&format!("{NUMBER}{name}")).and_then(|text| text.parse().ok()).or_else(tensor)
    }

    fn number_of(&self, owner: &str, names: &[&str]) -> Option<f64> {
        names.iter().find_map(|name| self.number(&child(owner, name)))
    }

    /// The epsilon under the root or beside the deviation, and the limit, as the library that names them so has them.
    fn conventions(pair: &Pair) -> (f64, bool, Option<f64>) {
        match last_part(&pair.spread) {
            "_std" if has_text(pair.mean, &["obs_norm"]) => (0.01, false, None),
            "running_variance" => (1e-8, false, Some(5.0)),
            "running_var" if last_part(parent(pair.mean)) == "running_mean_std" => (1e-5, true, Some(5.0)),
            _ => (1e-8, pair.is_variance, None),
        }
    }

    fn saved_clip(&self, owner: &str) -> Option<f64> {
        let facts = self.checkpoint.facts.0.iter();
        let mut named =
            facts.filter(|(name, _)| OBSERVATION_CLIP.contains(&last_part(name.trim_start_matches(NUMBER))));
        let wrapper =
            [owner, parent(owner)].into_iter().find_map(|owner| self.number_of(owner, &OBSERVATION_CLIP));
        // Among a trainer's settings, a bare "clip" is PPO's.
        let own = self.number_of(owner, &OWN_CLIP).filter(|limit| self.module().is_some() || *limit >= 1.0);
        wrapper.or_else(|| named.find_map(|(_, limit)| limit.parse().ok())).or(own)
    }

    fn saved_epsilon(&self, owner: &str) -> Option<f64> {
        let own = self.module().and_then(|module| self.number_of(module, &OWN_EPSILON));
        // Among a trainer's settings, a larger "epsilon" is the rate of exploration.
        let nearby = [owner, parent(owner)].into_iter().find_map(|owner| {
            let bare = self.number_of(owner, &["epsilon"]).filter(|epsilon| *epsilon <= 1e-4);
            self.number_of(owner, &OBSERVATION_EPSILON).or(bare)
        });
        own.or(nearby).filter(|epsilon| epsilon.is_finite())
    }

    /// `usual_clip` is the limit of the network's trainer, if that is known.
    pub fn declare(&self, usual_clip: Option<f64>, form: &mut Form, declared: &mut Declared) -> Result<()> {
        let Checkpoint { facts, state_dict, .. } = self.checkpoint;
        let Some(pair) = &self.pair else {
            let entries = state_dict.entries();
            if facts.get(MENTIONED).is_some() || entries.iter().any(|(name, _)| self.accounts_for(name)) {
                (declared.trained_with_statistics, declared.statistics_doubt) = (None, Some(UNUSABLE));
            }
            return Ok(());
        };
        let owner = parent(pair.mean);
        if [owner, parent(owner)].iter().any(|owner| self.number_of(owner, &["norm_obs"]) == Some(0.0)) {
            (declared.trained_with_statistics, declared.statistics_doubt) = (Some(false), None);
            return Ok(());
        }
        let (usual_epsilon, is_under_root, library_clip) = Self::conventions(pair);
        let epsilon = self.saved_epsilon(owner).unwrap_or(usual_epsilon);
        let clip = read_clip(self.saved_clip(owner), library_clip.or(usual_clip), form);
        // In single precision, which is how links and workspaces keep them.
        let mut weights = episcope_policy::weights::Weights::new(state_dict, "the checkpoint");
        let mut take = |name: &str| {
            Ok::<Vec<f64>, episcope_policy::PolicyError>(
                weights.take(name)?.into_iter().map(Into::into).collect(),
            )
        };
        let deviation = |spread: f64| match (pair.is_variance, is_under_root) {
            (true, true) => (spread + epsilon).sqrt(),
            (true, false) => spread.sqrt() + epsilon,
            (false, _) => spread + epsilon,
        };
        let (mean, spread) = (take(pair.mean)?, take(&pair.spread)?);
        declared.statistics =
            Some(Normalizer::checked(mean, spread.into_iter().map(deviation).collect(), clip)?);
        (declared.trained_with_statistics, declared.statistics_doubt) = (Some(true), None);
        Ok(())
    }
}

pub fn read_clip(saved: Option<f64>, usual: Option<f64>, form: &mut Form) -> f64 {
    let default = saved.or(usual).filter(|limit| limit.is_finite() && *limit > 0.0);
    let default = default.map_or("none".into(), |limit| limit.to_string());
    let text = form.text("obs-clip", "Limit of normalised observations", Some(&default)).unwrap_or_default();
    form.because(match (saved, usual) {
        (Some(_), _) => "stated in the file",
        (None, Some(_)) => "its trainer's default",
        (None, None) => "the file names no limit",
    });
    let limit = text.parse().ok().filter(|limit| *limit > 0.0);
    if limit.is_none() && !text.eq_ignore_ascii_case("none") {
        form.refuse("a number above 0, or none");
    }
    limit.unwrap_or(f64::INFINITY)
}
