//! A user's own robot: the options of its episodes, and what is asked of an engine that has it.

use serde::{Deserialize, Serialize};

use crate::episode::{EpisodeTable, Trace};
use crate::request::Job;
use crate::setting::{Flag, Form};

/// The correction that holds the text of a `task.json`, or names the file of a contract.
pub const TASK: &str = "task";
/// The one that names the MJCF, among several.
pub const MODEL: &str = "robot-model";

const COMMAND: &str = "command";
pub const SECONDS: &str = "seconds";
const PUSH_EVERY: &str = "push-every";
const PUSH_SPEED: &str = "push-speed";

pub const ROBOT_FLAGS: &[Flag] = &[
    Flag::new(
        COMMAND,
        "VX,VY,YAW",
        "The velocity to follow; each may be LOW:HIGH [default: the task's ranges]",
    ),
    Flag::new(SECONDS, "S", "The length of an episode [default: the task's]"),
    Flag::new(PUSH_EVERY, "S", "Push the robot this often; 0 for never [default: the task's]"),
    Flag::new(PUSH_SPEED, "LOW:HIGH", "The speed in m/s that a push adds"),
];

pub const LONGEST_SECONDS: f64 = 3_600.0;
/// Of commands and pushes, in m/s or rad/s.
pub const FASTEST: f64 = 100.0;

/// The names and units of a command's parts.
pub const COMMAND_PARTS: [(&str, &str); 3] = [("vx", "m/s"), ("vy", "m/s"), ("yaw", "rad/s")];
/// The measures that hold each episode's command.
pub const COMMAND_MEASURES: [&str; 3] = ["command_vx", "command_vy", "command_yaw"];

/// Low and high.
pub type Range = [f64; 2];

/// What a run changes of a robot's task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    pub command: Option<[Range; 3]>,
    pub seconds: Option<f64>,
    pub push_every: Option<f64>,
    pub push_speed: Option<Range>,
}

impl Conditions {
    pub fn read(form: &mut Form) -> Self {
        const OWN: &str = "task's own";
        let command = form.text(COMMAND, "Command", None).map(|text| ranges(&text)?.try_into().ok());
        if command == Some(None) {
            form.refuse("vx, vy and yaw, as in 0.5,0,0 or 0:1,0,0");
        }
        form.if_blank("task's ranges");
        form.because("vx and vy in m/s and yaw in rad/s; each may be low:high");
        let seconds = form.optional_number(SECONDS, "Seconds", 0.001..=LONGEST_SECONDS);
        form.if_blank(OWN);
        let push_every = form.optional_number(PUSH_EVERY, "Push every (s)", 0.0..=LONGEST_SECONDS);
        form.if_blank(OWN);
        let push_speed = form.text(PUSH_SPEED, "Push speed (m/s)", None).map(|text| {
            let both = match ranges(&text)?[..] {
                [both] => both,
                [[low, _], [_, high]] => [low, high],
                _ => return None,
            };
            (0.0..=both[1]).contains(&both[0]).then_some(both)
        });
        if push_speed == Some(None) {
            form.refuse("a speed from 0, or a range such as 1:2");
        }
        form.if_blank(OWN);
        Self { command: command.flatten(), seconds, push_every, push_speed: push_speed.flatten() }
    }

    /// As they end an id, where no comma or colon may stand.
    pub fn in_id(&self) -> String {
        let range = |[low, high]: Range| if low == high { low.to_string() } else { format!("{low}..{high}") };
        let all = [
            (COMMAND, self.command.map(|parts| parts.map(range).join(" "))),
            (SECONDS, self.seconds.map(|seconds| seconds.to_string())),
            (PUSH_EVERY, self.push_every.map(|seconds| seconds.to_string())),
            (PUSH_SPEED, self.push_speed.map(range)),
        ];
        all.into_iter().filter_map(|(name, value)| Some(format!(":{name}={}", value?))).collect()
    }
}

/// Numbers or ranges, apart by commas or spaces.
fn ranges(text: &str) -> Option<Vec<Range>> {
    // Adding zero turns −0 into 0, so that one value has one id.
    let number = |text: &str| text.parse().ok().filter(|own: &f64| own.abs() <= FASTEST).map(|own| own + 0.0);
    let range = |item: &str| {
        let (low, high) = item.split_once(':').or(item.split_once("..")).unwrap_or((item, item));
        Some([number(low)?, number(high)?]).filter(|[low, high]| low <= high)
    };
    text.replace('−', "-").split([',', ' ', '[', ']']).filter(|item| !item.is_empty()).map(range).collect()
}

/// How a robot differs from its model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// A factor on all sliding friction.
    pub friction: f64,
    /// Added at the base's centre of mass, as a share of the robot's mass.
    pub payload: f64,
    /// A factor on the torques of the actuators, and on their limits.
    pub strength: f64,
    /// The physics steps that a target takes to reach its actuator.
    pub delay: u32,
}

impl Default for Changes {
    fn default() -> Self {
        Self { friction: 1.0, payload: 0.0, strength: 1.0, delay: 0 }
    }
}

/// One push, in place of any that the task has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shove {
    pub seconds: f64,
    pub speed: f64,
    /// Where it sends the robot: anticlockwise from the way that it faces then.
    pub degrees: f64,
}

/// One episode of a study.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub seed: u64,
    /// In place of the one that the seed draws.
    pub command: Option<[f64; 3]>,
    pub shove: Option<Shove>,
    pub changes: Changes,
}

/// The next few steps of a robot that is driven by hand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steer {
    /// The last reply. Without it the robot starts anew.
    pub from: Option<Moved>,
    pub command: [f64; 3],
    /// Added to the base's velocity along the world's x and y.
    pub push: [f64; 2],
    pub steps: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    /// MuJoCo's `qpos` and `qvel`.
    pub positions: Vec<f64>,
    pub velocities: Vec<f64>,
    /// As a command would give it.
    pub velocity: [f64; 3],
    pub step: u32,
    pub seconds: f64,
    pub fell: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RobotRequest {
    /// The model and the contract as JSON, with this `task.json` in place of the contract if one is given.
    Facts(Option<String>),
    Manifest,
    /// One of the robot's files that lies within an archive.
    File(String),
    /// With a step limit.
    Play(Vec<Case>, u32),
    Replay(Case, u32),
    /// How often each joint saturates in the episodes with these seeds.
    Saturation(Job, Vec<u64>),
    Drive(Steer),
    Likeness(Detail),
}

/// How much of a robot's meshes its likeness keeps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    Fine,
    /// For a link.
    Rough,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RobotReply {
    Json(String),
    /// Absent if the policy is not a robot's.
    Manifest(Option<Manifest>),
    Bytes(Vec<u8>),
    Played(EpisodeTable),
    Replayed(Trace),
    /// Each joint, with its share of the physics steps.
    Saturation(Vec<(String, f64)>),
    Moved(Moved),
}

/// The folder that a workspace keeps of a robot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The same for equal folders.
    pub digest: String,
    /// The contract of its files, as a `task.json`.
    pub task: Option<String>,
    /// Each file's name in that folder, and its path now.
    pub files: Vec<(String, String)>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setting::SettingValues;

    fn read(name: &str, text: &str) -> Result<Conditions, String> {
        let answers = SettingValues::default().with(name, text);
        let mut form = Form::new(&answers);
        let conditions = Conditions::read(&mut form);
        form.check().map(|()| conditions).map_err(|problem| problem.cause)
    }

    #[test]
    fn each_spelling_gives_one_id_which_reads_back() {
        for (name, spellings, id) in [
            (COMMAND, ["0.5,-0,-1:1", "[0.50, 0, −1:1]", "0.5 0 -1..1"], ":command=0.5 0 -1..1"),
            (PUSH_SPEED, ["1:2", "1,2", "1..2"], ":push-speed=1..2"),
        ] {
            for text in spellings {
                assert_eq!(read(name, text).map(|own| own.in_id()).as_deref(), Ok(id));
            }
        }
    }

    #[test]
    fn a_bad_value_is_named() {
        let bad = [
            (COMMAND, "1,0"),
            (COMMAND, "1:0,0,0"),
            (COMMAND, "nan,0,0"),
            (PUSH_SPEED, "-1"),
            (SECONDS, "0"),
        ];
        for (name, text) in bad {
            assert!(read(name, text).is_err_and(|cause| cause.contains(name) && cause.contains(text)));
        }
    }
}
