//! One way in which training changed an environment.

use std::fmt;

use episcope_core::preprocess::{Grey, StackStart};
use serde::{Deserialize, Serialize};

use episcope_policy::{Result, refusal};

/// Saved policies hold these as JSON, so a variant keeps its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// An argument of `gymnasium.make`, with a plain value.
    Argument(String, String),
    /// A further limit, in the environment's own steps.
    TimeLimit(u32),
    Skip(u32),
    Stack(u32, StackStart),
    Grey(Grey),
    TimeFeature,
    MaskVelocity,
    RescaleAction,
    Flatten,
    Normalize,
    /// With its name alone.
    Unknown(String),
}

/// Without the module, which may name a person or a project.
pub(super) fn plain_name(name: &str) -> String {
    let own = name.rsplit(['.', '/', '\\']).next().unwrap_or_default();
    own.chars().filter(|letter| letter.is_alphanumeric() || *letter == '_').take(60).collect()
}

/// The steps of the environment that make one step of the policy.
pub(super) fn skip(changes: &[Change]) -> u32 {
    changes
        .iter()
        .map(|change| if let Change::Skip(steps) = change { *steps } else { 1 })
        .fold(1, u32::saturating_mul)
}

impl Change {
    pub(super) fn unknown(name: &str) -> Self {
        let name = plain_name(name);
        Self::Unknown(if name.is_empty() { "a wrapper".into() } else { name })
    }

    pub fn pack(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|error| refusal!("{error}"))
    }

    /// A saved policy holds what [`Self::pack`] wrote, or a setting of the Zoo followed by those of its words
    /// that were known.
    pub fn unpack(text: &str) -> Vec<Self> {
        if let Ok(change) = serde_json::from_str(text) {
            return vec![change];
        }
        let (key, value) = text.split_once(':').unwrap_or((text, ""));
        let words: Vec<_> =
            value.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let number_at = |index: usize| words.get(index).and_then(|word| word.parse().ok());
        if let ("frame_stack", Some(frames)) = (key, number_at(0)) {
            return vec![Self::Stack(frames, StackStart::Zeros)];
        }
        let change = |(index, word): (usize, &&str)| match *word {
            "FrameSkip" if words.get(index + 1) == Some(&"skip") => number_at(index + 2).map(Self::Skip),
            "FrameSkip" => Some(Self::Skip(4)),
            "WarpFrame" | "GrayScaleObservation" => Some(Self::Grey(Grey::OpenCv)),
            "GrayscaleObservation" => Some(Self::Grey(Grey::Gymnasium)),
            "TimeFeatureWrapper" => Some(Self::TimeFeature),
            "MaskVelocity" => Some(Self::MaskVelocity),
            "more" => Some(Self::unknown(key)),
            _ => None,
        };
        let known: Vec<_> = words.iter().enumerate().filter_map(change).collect();
        if known.is_empty() { vec![Self::unknown(key)] } else { known }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(name, value) => write!(f, "{name}={value}"),
            Self::TimeLimit(steps) => write!(f, "a limit of {steps} steps"),
            Self::Skip(steps) => write!(f, "a frame skip of {steps}"),
            Self::Stack(frames, _) => write!(f, "a stack of {frames} frames"),
            Self::Grey(_) => f.write_str("grey pictures"),
            Self::TimeFeature => f.write_str("TimeFeatureWrapper"),
            Self::MaskVelocity => f.write_str("MaskVelocityWrapper"),
            Self::RescaleAction => f.write_str("RescaleAction"),
            Self::Flatten => f.write_str("FlattenObservation"),
            Self::Normalize => f.write_str("NormalizeObservation"),
            Self::Unknown(name) => f.write_str(name),
        }
    }
}
