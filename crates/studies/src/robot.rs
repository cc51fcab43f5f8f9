//! The tests of a user's robot: tracking over commands, the smallest push that topples it, and sweeps.
//!
//! Settings give a plan, whose cells a [`RobotStudy`] fills from the episodes that it asks for. A study is a few
//! hundred numbers, so it is kept as text among the settings of the views, and travels wherever those do.

mod panels;
mod plan;
mod report;
mod study;

use episcope_core::robot::Case;
use episcope_core::setting::Flag;

pub use self::panels::{panels, picked};
pub use self::report::{json, sentences, table};
pub use self::study::{Outcome, RobotStudy};

episcope_core::choice! {
    View {
        Tracking = "tracking", "Tracking map";
        Push = "push", "Pushes";
        Sweep = "sweep", "Robustness sweep";
    }
}

pub const VIEW: &str = "view";
/// A value of [`VIEW`] that plays nothing.
pub const CONTRACT: &str = "contract";

pub const FLAGS: &[Flag] = &[
    Flag::new(VIEW, "VIEW", "tracking (the default), push, sweep or contract"),
    Flag::new("plane", "PARTS", "The commands that a map covers: vx-vy (the default), vx-yaw or vy-yaw"),
    Flag::new("resolution", "N", "A map has N × N commands [default: 7]"),
    Flag::new("directions", "N", "The directions in which it is pushed [default: 12]"),
    Flag::new("strongest", "SPEED", "The strongest push that is tried, in m/s [default: 10]"),
    Flag::new(
        "sweep",
        "NAME",
        "What a sweep varies: all (the default), friction, payload, strength or delay",
    ),
    Flag::new("sweep-range", "LOW,HIGH", "The range of one of them"),
    Flag::new("points", "N", "Values of each [default: 7]"),
    Flag::new("episodes", "N", "Episodes at each point of a sweep [default: 5]"),
    Flag::new("seed", "FIRST", "The seed of the first episode"),
];

/// A study, with its source.
#[derive(Clone, Debug, PartialEq)]
pub struct Shown {
    pub source: u32,
    pub name: String,
    pub colour: usize,
    pub study: RobotStudy,
}

/// The episode that a click means.
#[derive(Clone, Debug, PartialEq)]
pub struct Picked {
    pub source: u32,
    pub case: Case,
    pub horizon: u32,
    /// What sets it apart, in words.
    pub label: String,
}
