//! When Gymnasium calls a robot unhealthy, and when it calls its task solved.

use super::robots::Kind;

const TOO_LOW: &str = "torso too low";
const TOO_HIGH: &str = "torso too high";
const FORWARDS: &str = "tipped forwards";
const BACKWARDS: &str = "tipped backwards";

impl Kind {
    /// In the order of [`Self::ailment`].
    pub fn terminations(self) -> &'static [&'static str] {
        match self {
            Self::Hopper => &[TOO_LOW, FORWARDS, BACKWARDS, "joint out of range"],
            Self::Walker => &[TOO_LOW, FORWARDS, BACKWARDS, TOO_HIGH],
            Self::Ant | Self::Humanoid => &[TOO_LOW, TOO_HIGH],
            Self::OnePole => &["pole fell left", "pole fell right"],
            Self::TwoPoles => &["poles fell"],
            _ => &[],
        }
    }

    /// The first limit that a state breaks.
    pub fn ailment(self, state: &[f64]) -> Option<u8> {
        let first = |broken: &[bool]| (0..).zip(broken).find(|(_, broken)| **broken).map(|(index, _)| index);
        match (self, state) {
            (Self::Hopper, &[_, height, tilt, ..]) => {
                let is_wild = state[2..].iter().any(|value| value.abs() >= 100.0);
                first(&[height <= 0.7, tilt >= 0.2, tilt <= -0.2, is_wild])
            }
            (Self::Walker, &[_, height, tilt, ..]) => {
                first(&[height <= 0.8, tilt >= 1.0, tilt <= -1.0, height >= 2.0])
            }
            (Self::Ant, &[_, _, height, ..]) => first(&[height < 0.2, height > 1.0]),
            (Self::Humanoid, &[_, _, height, ..]) => first(&[height <= 1.0, height >= 2.0]),
            (Self::OnePole, &[_, angle, ..]) => first(&[angle < -0.2, angle > 0.2]),
            _ => None,
        }
    }

    /// The least distance to those limits, each as a share of the distance at which the robot stands.
    pub fn margin(self, state: &[f64]) -> f64 {
        match (self, state) {
            (Self::Hopper, &[_, height, tilt, ..]) => ((height - 0.7) / 0.55).min(1.0 - tilt.abs() / 0.2),
            (Self::Walker, &[_, height, tilt, ..]) => {
                ((height - 0.8) / 0.45).min((2.0 - height) / 0.75).min(1.0 - tilt.abs())
            }
            (Self::Ant, &[_, _, height, ..]) => 1.0 - (height - 0.6).abs() / 0.4,
            (Self::Humanoid, &[_, _, height, ..]) => ((height - 1.0) / 0.4).min((2.0 - height) / 0.6),
            (Self::OnePole, &[_, angle, ..]) => 1.0 - angle.abs() / 0.2,
            // Each pole is 0.6 long, and the tip must stay above 1.
            (Self::TwoPoles, &[_, lower, upper, ..]) => {
                (0.6 * (libm::cos(lower) + libm::cos(lower + upper)) - 1.0) / 0.2
            }
            _ => f64::INFINITY,
        }
    }

    pub fn solved_at(self) -> Option<f64> {
        match self {
            Self::Hopper => Some(3800.0),
            Self::Cheetah => Some(4800.0),
            Self::Ant => Some(6000.0),
            Self::Swimmer => Some(360.0),
            Self::Reacher => Some(-3.75),
            Self::OnePole => Some(950.0),
            Self::TwoPoles => Some(9100.0),
            // Gymnasium registers 0, which no episode can reach.
            Self::Pusher => None,
            Self::Walker | Self::Humanoid | Self::Standup | Self::Fetch(_) => None,
        }
    }
}
