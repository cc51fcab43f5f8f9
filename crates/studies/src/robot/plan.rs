//! From the settings of a view to the episodes of each of its cells.

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::robot::{Case, Changes, Range, Shove};
use episcope_core::setting::Form;
use episcope_envs::robot::{Outline, conditions_of};

use super::{VIEW, View};

/// When a push comes, and how long the robot must then stay up.
pub const PUSH_SECONDS: [f64; 2] = [2.0, 3.0];
/// While it is pushed, as far as its task allows.
const WALKING: [f64; 3] = [0.5, 0.0, 0.0];

episcope_core::choice! {
    Plane {
        Flat = "vx-vy", "Forwards and sideways";
        Turning = "vx-yaw", "Forwards and turning";
        Circling = "vy-yaw", "Sideways and turning";
    }
}

episcope_core::choice! {
    Swept {
        Friction = "friction", "Friction";
        Payload = "payload", "Payload";
        Strength = "strength", "Motor strength";
        Delay = "delay", "Delay";
    }
}

impl Swept {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Friction | Self::Strength => "× the model's",
            Self::Payload => "% of its mass",
            Self::Delay => "ms",
        }
    }

    pub fn nominal(self) -> f64 {
        f64::from(matches!(self, Self::Friction | Self::Strength))
    }

    /// The usual one, and the widest.
    fn ranges(self) -> [Range; 2] {
        match self {
            Self::Friction => [[0.1, 1.0], [0.001, 100.0]],
            Self::Payload => [[0.0, 90.0], [0.0, 1_000.0]],
            Self::Strength => [[0.4, 1.0], [0.001, 100.0]],
            Self::Delay => [[0.0, 60.0], [0.0, 1_000.0]],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Design {
    /// The cells count along the first part of the command, and then along the second.
    Tracking {
        parts: [usize; 2],
        values: [Vec<f64>; 2],
        command: [f64; 3],
    },
    Push {
        command: [f64; 3],
        degrees: Vec<f64>,
        strongest: f64,
    },
    Sweep {
        points: Vec<(Swept, f64)>,
        episodes: u32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub design: Design,
    pub seed: u64,
    pub horizon: u32,
    timestep: f64,
}

/// To what a label shows, so that the label is the value.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

fn spread([low, high]: Range, count: u32) -> Vec<f64> {
    (0..count).map(|at| rounded(low + (high - low) * f64::from(at) / f64::from(count - 1))).collect()
}

impl Plan {
    pub fn read(env: &str, form: &mut Form) -> Result<Self, Problem> {
        let outline = Outline::of(env).ok_or("these views are for a robot of your own")?;
        let conditions = conditions_of(env)?;
        // What a view holds still: the run's own command, or else the nearest to this that the task has.
        let held = |usual: [f64; 3]| match conditions.command {
            Some(ranges) => ranges.map(|[low, high]| rounded((low + high) / 2.0)),
            None => {
                [0, 1, 2].map(|part| usual[part].max(outline.command[part][0]).min(outline.command[part][1]))
            }
        };
        let mut seconds = conditions.seconds.unwrap_or(outline.seconds);
        let design = match form.choice(VIEW, "View", View::Tracking) {
            View::Tracking => {
                let parts = [[0, 1], [0, 2], [1, 2]][form.choice("plane", "Commands", Plane::Flat) as usize];
                let count = form.count("resolution", "Resolution", 7, 2..=41);
                let range = |part: usize| {
                    let ([low, high], own) = (outline.command[part], conditions.command.map(|own| own[part]));
                    own.into_iter()
                        .chain([[low, high]])
                        .find(|[low, high]| low < high)
                        .unwrap_or([low - 0.5, high + 0.5])
                };
                Design::Tracking {
                    parts,
                    values: parts.map(|part| spread(range(part), count)),
                    command: held([0.0; 3]),
                }
            }
            View::Push => {
                let count = form.count("directions", "Directions", 12, 4..=72);
                let strongest = rounded(form.number("strongest", "Strongest push (m/s)", 10.0, 0.1..=100.0));
                seconds = PUSH_SECONDS.iter().sum();
                let degrees =
                    (0..count).map(|at| rounded(360.0 * f64::from(at) / f64::from(count))).collect();
                Design::Push { command: held(WALKING), degrees, strongest }
            }
            View::Sweep => sweep(form, outline.timestep),
        };
        let is_drawn = !matches!(design, Design::Push { .. });
        let seed = if is_drawn { form.count("seed", "First seed", 0, 0..=u32::MAX).into() } else { 0 };
        form.check()?;
        Ok(Self { design, seed, horizon: outline.steps(seconds).max(1), timestep: outline.timestep })
    }

    pub fn view(&self) -> View {
        match self.design {
            Design::Tracking { .. } => View::Tracking,
            Design::Push { .. } => View::Push,
            Design::Sweep { .. } => View::Sweep,
        }
    }

    pub fn cells(&self) -> usize {
        match &self.design {
            Design::Tracking { values: [across, up], .. } => across.len() * up.len(),
            Design::Push { degrees, .. } => degrees.len(),
            Design::Sweep { points, .. } => points.len(),
        }
    }

    /// `speed` matters only to a push.
    pub fn cases(&self, cell: usize, speed: f64) -> Vec<Case> {
        let usual = Case { seed: self.seed, ..Case::default() };
        match &self.design {
            Design::Tracking { parts, values: [across, up], command } => {
                let mut command = *command;
                (command[parts[0]], command[parts[1]]) =
                    (across[cell % across.len()], up[cell / across.len()]);
                vec![Case { command: Some(command), ..usual }]
            }
            Design::Push { command, degrees, .. } => {
                let shove = Shove { seconds: PUSH_SECONDS[0], speed, degrees: degrees[cell] };
                vec![Case { command: Some(*command), shove: Some(shove), ..usual }]
            }
            Design::Sweep { points, episodes } => {
                let ((swept, value), mut changes) = (points[cell], Changes::default());
                match swept {
                    Swept::Friction => changes.friction = value,
                    Swept::Payload => changes.payload = value / 100.0,
                    Swept::Strength => changes.strength = value,
                    Swept::Delay => changes.delay = (value / 1e3 / self.timestep).round() as u32,
                }
                (0..*episodes).map(|at| Case { seed: self.seed + u64::from(at), changes, ..usual }).collect()
            }
        }
    }
}

fn sweep(form: &mut Form, timestep: f64) -> Design {
    let mut choices = episcope_core::setting::choices::<Swept>();
    choices.insert(0, ("all".into(), "All four".into()));
    let chosen = form.among("sweep", "Vary", choices, Some("all")).and_then(|name| Swept::parse(&name).ok());
    let ranges = match chosen {
        Some(swept) => vec![(swept, range(form, swept))],
        None => Swept::ALL.iter().map(|&swept| (swept, swept.ranges()[0])).collect(),
    };
    let (count, mut points) = (form.count("points", "Points", 7, 2..=64), Vec::new());
    for (swept, range) in ranges {
        // A delay is a whole number of physics steps.
        let possible = |value: f64| match swept {
            Swept::Delay => rounded((value / 1e3 / timestep).round() * timestep * 1e3),
            _ => value,
        };
        points.extend(spread(range, count).into_iter().map(|value| (swept, possible(value))));
    }
    points.dedup();
    Design::Sweep { points, episodes: form.count("episodes", "Episodes", 5, 1..=1_000) }
}

fn range(form: &mut Form, swept: Swept) -> Range {
    let [usual, [least, most]] = swept.ranges();
    let label = format!("Range ({})", swept.unit());
    let text =
        form.text("sweep-range", &label, Some(&format!("{}, {}", usual[0], usual[1]))).unwrap_or_default();
    let ends: Vec<_> =
        text.split([',', ':', ' ']).filter(|end| !end.is_empty()).map(str::parse::<f64>).collect();
    match ends[..] {
        [Ok(low), Ok(high)] if least <= low && low < high && high <= most => [low, high],
        _ => {
            form.refuse(&format!("two rising numbers from {least} to {most}"));
            usual
        }
    }
}
