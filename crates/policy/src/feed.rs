//! Parts of a policy's state that the environment fills in: the previous action and reward.

use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::text::counted;

use crate::head::Head;
use crate::{Result, refusal};

episcope_core::choice! {
    PreviousAction {
        Applied = "applied", "As the environment got it";
        Chosen = "chosen", "Before scaling and clipping";
    }
}

/// An input of a model, by its place in the state. It is zero in an episode's first step.
#[derive(Clone, Debug, PartialEq)]
pub struct FedInput {
    pub name: String,
    pub places: std::ops::Range<usize>,
    /// Otherwise it is the reward.
    pub action: Option<PreviousAction>,
}

/// What one element of the state becomes after each step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feedback {
    /// A component of the unclipped action, times `scale`, plus `offset`, within `bounds`.
    Action {
        component: usize,
        scale: f32,
        offset: f32,
        bounds: (f32, f32),
    },
    /// 1 if this discrete action was taken, else 0.
    Chose(usize),
    Reward,
}

impl Feedback {
    /// `None` for the reward.
    pub fn of_action(self, action: &[f32]) -> Option<f32> {
        match self {
            Self::Action { component, scale, offset, bounds } => {
                Some((action[component] * scale + offset).clamp(bounds.0, bounds.1))
            }
            Self::Chose(choice) => Some(f32::from(action[0] == choice as f32)),
            Self::Reward => None,
        }
    }
}

/// Each with its place in the state. Fails if an input cannot hold the head's actions.
pub fn feeds(inputs: &[FedInput], head: &Head) -> Result<Vec<(usize, Feedback)>> {
    let mut feeds = Vec::new();
    for FedInput { name, places, action } in inputs {
        let component = |component: usize| {
            let (low, high) = head.bounds[component];
            let (scale, offset) = match (action, head.scaling, head.kind) {
                (Some(PreviousAction::Applied), ..) => {
                    return Feedback::Action { component, scale: 1.0, offset: 0.0, bounds: (low, high) };
                }
                (_, Scaling::Clip, _) => (1.0, 0.0),
                (_, _, HeadKind::Beta) => (1.0 / (high - low), -low / (high - low)),
                _ => (2.0 / (high - low), -(high + low) / (high - low)),
            };
            Feedback::Action { component, scale, offset, bounds: (f32::MIN, f32::MAX) }
        };
        match (action, places.len()) {
            (None, 1) => feeds.push((places.start, Feedback::Reward)),
            (Some(_), len) if len == head.bounds.len() => {
                feeds.extend(places.clone().zip((0..).map(component)))
            }
            (Some(_), len) if Some(len) == head.choices => {
                feeds.extend(places.clone().zip((0..).map(Feedback::Chose)))
            }
            (_, len) => {
                let what = if action.is_some() { "action" } else { "reward" };
                return Err(refusal!(
                    "its input '{name}' takes {}, so it cannot be the previous {what}",
                    counted(len, "number")
                ));
            }
        }
    }
    Ok(feeds)
}
