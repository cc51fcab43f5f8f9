//! Whether a policy was trained on normalised observations.

use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_importers::zoo_config::Change;
use episcope_policy::normalizer::evidence::{LastSteps, Learner};

use crate::Loaded;

/// With the evidence: a sentence if it leads to a question, and otherwise a reason.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Yes(&'static str),
    Perhaps(&'static str),
    No(&'static str),
    NoSign,
}

impl Need {
    pub fn of(loaded: &Loaded, env: Option<&EnvSpec>) -> Self {
        let (declared, training) = (&loaded.model.declared, &loaded.training);
        let last_steps = declared.last_steps.as_ref();
        let seen = last_steps
            .and_then(|last| last.were_normalised().or(follow_each_other(last, env?).then_some(false)));
        match (seen, declared.trained_with_statistics, training.normalizes_observations) {
            (Some(true), ..) => {
                Self::Yes("Its last observation shows that it was trained on normalised ones.")
            }
            (_, Some(true), _) => Self::Yes("The file says that it takes normalised observations."),
            (_, _, Some(true)) => {
                Self::Yes("config.yml says that it was trained on normalised observations.")
            }
            _ if training.has(&Change::Normalize) => {
                Self::Yes("It was trained through NormalizeObservation.")
            }
            _ if env.is_some_and(|env| has_lost_its_bounds(loaded, env)) => {
                Self::Perhaps("Its observations had no bounds in training, as behind NormalizeObservation.")
            }
            (Some(false), ..) => {
                Self::No("its last observation shows that it was trained without statistics")
            }
            (_, Some(false), _) => Self::No("it was trained without statistics, or has them inside"),
            (_, _, Some(false)) => Self::No("config.yml says that it was trained without statistics"),
            _ => match last_steps.map(|last| last.learner) {
                Some(Learner::OffPolicy) => Self::Perhaps(
                    "Its last observations do not show that it was trained without normalisation.",
                ),
                Some(_) => Self::Perhaps("It was trained with VecNormalize."),
                None => declared.statistics_doubt.map_or(Self::NoSign, Self::Perhaps),
            },
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Yes(_) | Self::Perhaps(_))
    }
}

pub(crate) fn is_unbounded(space: &Space) -> bool {
    matches!(space, Space::Box { .. }) && space.bounds().iter().all(|(low, high)| low.abs().min(*high) > 1e30)
}

/// Observations in double precision have no bounds here, but the wrapper also makes them single.
/// Old Gym left out the bounds of some Python environments, and of landers and walkers.
fn has_lost_its_bounds(loaded: &Loaded, env: &EnvSpec) -> bool {
    let declared = &loaded.model.declared;
    let is_changed = match env.observes_doubles {
        true => declared.observes_doubles == Some(false) && !loaded.training.has(&Change::TimeFeature),
        false => !env.is_remote() && !is_unbounded(&env.observation_space),
    };
    let mut rows = declared.last_observations.chunks_exact(env.observation_space.flat_len()).peekable();
    let saw_raw = rows.peek().is_some() && rows.all(|row| env.fit().looks_raw(row));
    is_changed
        && !saw_raw
        && declared.observation_space.as_ref().is_some_and(is_unbounded)
        && declared.last_steps.is_none()
}

/// Whether each last observation is what a step from its original gives, or else a start. An off-policy
/// algorithm leaves such pairs when it does not normalise.
fn follow_each_other(last: &LastSteps, env: &EnvSpec) -> bool {
    const STARTS: u64 = 200;
    let len = env.observation_space.flat_len();
    if last.learner != Learner::OffPolicy
        || env.dynamics.is_none()
        || env.state.len() != len
        || env.actions.len() != 1
    {
        return false;
    }
    // A page that lacks the equations fetches them, and asks again.
    let Ok(mut lane) = env.unmasked().lanes(1) else { return false };
    let starts: Vec<_> = (0..STARTS).map(|seed| (lane.reset(0, seed), lane.state(0).to_vec()).1).collect();
    let (least, greatest) = env.action_space.bounds()[0];
    let mut step = |state: &[f64], action: f32| {
        lane.adjust(0)?.0.copy_from_slice(state);
        lane.step(&[true], &[action], &mut vec![0.0; env.rewards.len()], &mut [false]);
        Some(lane.state(0).to_vec())
    };
    let lies_among = |row: &[f64], others: &[Vec<f64>]| {
        row.iter().enumerate().all(|(index, value)| {
            let (low, high) = others.iter().fold((f64::MAX, f64::MIN), |(low, high), other| {
                (low.min(other[index]), high.max(other[index]))
            });
            let margin = 1e-5 + 0.03 * (high - low);
            (low - margin..=high + margin).contains(value)
        })
    };
    let mut pairs = last.pairs().peekable();
    pairs.peek().is_some_and(|(raw, _)| raw.len() == len)
        && pairs.all(|(raw, seen)| {
            let next: Vec<_> = [least, greatest].into_iter().filter_map(|action| step(raw, action)).collect();
            lies_among(seen, &next) || lies_among(seen, &starts)
        })
}
