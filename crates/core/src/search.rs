//! The search for rare failures: what an engine is asked, and what is kept.
//!
//! An episode is a function of a seed and a vector z of standard normal numbers. A search is made of rounds that
//! know nothing of each other, so any engine can play any of them, and no z ever leaves an engine.

mod estimate;
mod schedule;

use serde::{Deserialize, Serialize};

pub use self::estimate::{Estimate, endings};
pub use self::schedule::{MOST_EXPLAINED, Schedule};
use crate::episode::Trace;
use crate::request::RunSettings;

/// A level keeps one in this many of its episodes. On a saturating plant, 5 and 20 gave more error for their cost.
pub const SPLIT: u32 = 10;

/// What all the episodes of a search share, besides their policy, environment and disturbances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub seed: u64,
    pub horizon: u32,
    pub stochastic: bool,
    /// If present, an episode fails when its return is under this, whatever the task calls a success.
    pub below: Option<f64>,
}

/// One run of subset simulation. With no room for a second level, it is plain sampling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub number: u32,
    /// The episodes of each level.
    pub size: u32,
    pub most_episodes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SearchRequest {
    Round(Terms, Round),
    /// Plays a failure and its twin, and may spend so many episodes on making it likelier and looking into it.
    Explain(Terms, Recipe, u32),
}

/// What a round found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundOutcome {
    pub episodes: u32,
    pub steps: u64,
    /// Of each level.
    pub size: u32,
    /// The failures of the first level, which is a plain sample, by their endings.
    pub first_failures: Vec<(String, u32)>,
    /// The share that was kept of each level but the last.
    pub shares: Vec<f64>,
    /// The failures of the last level by their endings, each with the one whose z is shortest.
    pub failures: Vec<(String, u32, Recipe)>,
}

/// A z, as the moves that made it. Links hold these, so what they mean must never change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub round: u32,
    /// The number of the round's draw from which it descends, and which gives its seed.
    pub first: u32,
    /// The draws that were mixed into it, each with its weight in 255ths.
    pub moves: Vec<(u32, u8)>,
    pub edits: Vec<Edit>,
}

/// A change that makes a z likelier. It concerns the places `from..to`, and leaves `sixteenths` of each number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    /// The numbers that hold for the whole episode.
    Start {
        from: u32,
        to: u32,
        sixteenths: u8,
    },
    Steps {
        from: u32,
        to: u32,
        sixteenths: u8,
    },
    /// The same places in every step.
    Columns {
        from: u32,
        to: u32,
        sixteenths: u8,
    },
    /// Blends each of these steps with its neighbours.
    Smooth {
        from: u32,
        to: u32,
    },
    /// Leaves out the first steps, so that the rest come sooner.
    Skip {
        steps: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub ending: String,
    pub steps: u32,
    pub total_return: f64,
    /// The length of its z up to its last step. The shorter, the likelier.
    pub distance: f64,
    /// The last step from which, with no more pushes or noise, it would not have failed.
    pub saved_until: Option<u32>,
    /// Absent in a short link.
    pub recipe: Option<Recipe>,
    /// Absent where there was no room for it.
    pub played: Option<PlayedFailure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlayedFailure {
    /// Of whatever the environment draws that z does not settle.
    pub seed: u64,
    /// All of the environment's, as they were drawn.
    pub parameters: Vec<f64>,
    pub trace: Trace,
    /// The same start without any disturbance. It has only as many steps, but its return and ending are its own.
    pub twin: Trace,
    pub twin_ending: String,
}

/// The search of one policy on one environment, as far as it has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub env: String,
    /// What was asked for, with the disturbances among its scoring, and the budget as its episodes.
    pub settings: RunSettings,
    pub terms: Terms,
    pub made_with: Vec<(String, String)>,
    pub estimate: Estimate,
    /// All that were played for the estimate and the failures.
    pub episodes: u32,
    pub is_complete: bool,
    /// With their shares of the failures, the commonest first.
    pub endings: Vec<(String, f64)>,
    /// The likeliest one of each common ending, in the same order.
    pub failures: Vec<Failure>,
    /// The option whose size the curve varies. Empty without a curve.
    pub curve_of: String,
    /// By rising size.
    pub curve: Vec<(f64, Estimate)>,
}
