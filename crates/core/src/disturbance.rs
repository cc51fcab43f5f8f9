//! What a trial does to its episodes besides running the policy: pushes, noise, delay, and drawn parameters.

use serde::{Deserialize, Serialize};

use crate::noise::{Noise, Stream, WHOLE_EPISODE};
use crate::setting::{Flag, FlagKind, SettingValues};

pub const PUSH: &str = "push";
pub const OBSERVATION_NOISE: &str = "observation-noise";
pub const ACTION_NOISE: &str = "action-noise";
pub const DELAY: &str = "delay";
pub const VARY: &str = "vary";
pub const LONGEST_DELAY: u32 = 100;

pub const DISTURBANCE_FLAGS: &[Flag] = &[
    Flag::new(PUSH, "SD", "Add N(0, SD²) to each input after clipping, in the input's unit"),
    Flag::new(OBSERVATION_NOISE, "SD", "Add N(0, SD²) to each element that the policy sees"),
    ACTION_NOISE_FLAG,
    Flag::new(DELAY, "STEPS", "Steps between a decision and its effect"),
    Flag::new(VARY, "NAME=LOW:HIGH", "Draw a parameter uniformly for each episode; may be repeated")
        .of(FlagKind::Names),
];
pub(crate) const ACTION_NOISE_FLAG: Flag =
    Flag::new(ACTION_NOISE, "SD", "Add N(0, SD²) to each continuous action");

/// The disturbances among a run's settings, without those that are off.
pub fn named_in(settings: &SettingValues) -> Vec<(&'static str, &str)> {
    let is_on = |value: &&str| !value.trim().is_empty() && value.trim().parse() != Ok(0.0);
    let named = |flag: &Flag| Some((flag.name, settings.get(flag.name).filter(is_on)?));
    DISTURBANCE_FLAGS.iter().filter_map(named).collect()
}

/// What acts at each step of an episode. All but the delay are standard deviations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Disturbance {
    pub push: f32,
    pub observation_noise: f32,
    pub action_noise: f32,
    pub delay: u32,
}

/// A parameter that is drawn once for each episode.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drawn {
    /// Its place among the environment's.
    pub parameter: usize,
    pub range: (f64, f64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Disturbances {
    pub each_step: Disturbance,
    /// In the order of the parameters.
    pub drawn: Vec<Drawn>,
}

impl Disturbances {
    pub fn is_none(&self) -> bool {
        self.each_step == Disturbance::default() && self.drawn.is_empty()
    }

    /// Changes the parameters of the episode with this seed. See [`Noise::guided`] for `normals`.
    pub fn draw_parameters(&self, seed: u64, normals: &[f32], parameters: &mut [f64]) {
        let mut noise = Noise::of(Stream::Parameters, seed, WHOLE_EPISODE).guided(normals);
        for Drawn { parameter, range: (low, high) } in &self.drawn {
            parameters[*parameter] = low + (high - low) * f64::from(noise.uniform());
        }
    }
}
