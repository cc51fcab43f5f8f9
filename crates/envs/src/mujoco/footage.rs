//! Finds the joint positions in an episode, evaluated or imported, and the robot that they belong to.

use episcope_core::episode::{Channel, Trace};
use episcope_core::setting::Form;
use episcope_core::text::letters_and_digits;

use super::pusher::{ARM_JOINTS, OBJECT_ORIGIN};
use super::robots::{Kind, ROBOTS, Robot};

const ROBOT: &str = "robot";
const JOINT_KEYS: [&str; 3] = ["qpos", "jointpos", "jointpositions"];
const GOAL_KEYS: [&str; 1] = ["desiredgoal"];
/// The unit that marks one of a rollout's other values, while it is saved among the states.
const STOWED: &str = "stowed";

/// What the 3D player draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Pose<'a> {
    pub model: &'a str,
    pub joints: Vec<f64>,
    /// Empty if there is none. That of a user's robot is its command.
    pub goal: Vec<f64>,
}

pub struct Footage<'a> {
    robot: &'static Robot,
    joints: Vec<&'a Channel>,
    /// Whether `joints` are the channels of an observation instead.
    is_observed: bool,
    goal: Vec<&'a Channel>,
}

/// The components of the first key that ends in one of `names`, such as `infos/qpos[3]` or `qpos_3`.
fn components<'a>(trace: &'a Trace, extras: &'a [Channel], names: &[&str]) -> Vec<&'a Channel> {
    let key = |channel: &'a Channel| channel.name.trim_end_matches(|letter: char| !letter.is_alphabetic());
    let is_wanted = |key: &&str| {
        let key = letters_and_digits(key);
        !key.contains("next") && names.iter().any(|name| key.ends_with(name))
    };
    let channels = || extras.iter().chain(&trace.states);
    let wanted = channels().map(key).find(is_wanted);
    channels().filter(|channel| Some(key(channel)) == wanted).collect()
}

/// A step beyond the last gives the last.
pub(crate) fn at<'a>(channels: impl Iterator<Item = &'a Channel>, step: usize) -> Vec<f64> {
    channels.filter_map(|channel| channel.values.get(step).or(channel.values.last()).copied()).collect()
}

/// A saved episode has no place for a rollout's other values, so those that the player needs join its states.
pub fn stow(mut trace: Trace, extras: &[Channel]) -> Trace {
    let blank = Trace::blank();
    for channel in [&JOINT_KEYS[..], &GOAL_KEYS].into_iter().flat_map(|keys| components(&blank, extras, keys))
    {
        trace.states.push(Channel { unit: STOWED.into(), ..channel.clone() });
    }
    trace
}

pub fn unstow(mut trace: Trace) -> (Trace, Vec<Channel>) {
    let first = trace.states.iter().position(|channel| channel.unit == STOWED);
    let mut extras = trace.states.split_off(first.unwrap_or(trace.states.len()));
    extras.iter_mut().for_each(|channel| channel.unit.clear());
    (trace, extras)
}

impl<'a> Footage<'a> {
    /// `names` may mention the robot, the surest first. If it is a guess among several, `form` asks.
    pub fn find(trace: &'a Trace, extras: &'a [Channel], names: &[&str], form: &mut Form) -> Option<Self> {
        let joints = components(trace, extras, &JOINT_KEYS);
        let holds_state = |robot: &Robot| {
            let (positions, velocities) = robot.sizes();
            trace.states.len() == robot.first_joint() + positions + velocities
        };
        let named = |fits: &dyn Fn(&Robot) -> bool| {
            names.iter().find_map(|name| ROBOTS.iter().find(|robot| robot.is_named_in(name) && fits(robot)))
        };
        if joints.is_empty()
            && let Some(robot) = named(&|robot| robot.shows_joints_in(trace.states.len()))
        {
            let only = vec![(robot.name.into(), robot.name.into())];
            form.among(ROBOT, "Robot, posed from the observations", only, Some(robot.name));
            return Some(Self {
                robot,
                joints: trace.states.iter().collect(),
                is_observed: true,
                goal: Vec::new(),
            });
        }
        let holds_joints =
            |robot: &Robot| robot.sizes().0 == joints.len() || (joints.is_empty() && holds_state(robot));
        let robot = named(&holds_joints).or_else(|| guess(&joints, trace.actions.len(), form))?;
        if !joints.is_empty() {
            let goal = components(trace, extras, &GOAL_KEYS);
            return Some(Self {
                robot,
                joints,
                is_observed: false,
                goal: if goal.len() == 3 { goal } else { Vec::new() },
            });
        }
        let (goals, state) = trace.states.split_at(robot.first_joint());
        Some(Self {
            robot,
            joints: state.iter().take(robot.sizes().0).collect(),
            is_observed: false,
            goal: goals.iter().skip(3).collect(),
        })
    }

    pub fn pose(&self, step: usize) -> Pose<'static> {
        let values = at(self.joints.iter().copied(), step);
        let joints = if self.is_observed { self.joints_of(&values, step) } else { values };
        Pose { model: self.robot.model, joints, goal: at(self.goal.iter().copied(), step) }
    }

    /// An observation leaves out where the robot is on the ground, so that is summed from its velocity.
    fn joints_of(&self, seen: &[f64], step: usize) -> Vec<f64> {
        let unseen = match (self.robot.kind, seen) {
            (Kind::Reacher, &[cos0, cos1, sin0, sin1, x, y, ..]) => {
                return vec![sin0.atan2(cos0), sin1.atan2(cos1), x, y];
            }
            (Kind::TwoPoles, &[x, sin0, sin1, cos0, cos1, ..]) => {
                return vec![x, sin0.atan2(cos0), sin1.atan2(cos1)];
            }
            (Kind::Pusher, &[.., x, y, _, _, _, _]) => {
                return [&seen[..ARM_JOINTS], &[y - OBJECT_ORIGIN[1], x - OBJECT_ORIGIN[0], 0.0, 0.0]]
                    .concat();
            }
            (Kind::Ant | Kind::Swimmer | Kind::Humanoid | Kind::Standup, _) => 2,
            _ => 1,
        };
        let shown = self.robot.sizes().0 - unseen;
        let travelled = |velocity: &&Channel| {
            let steps = velocity.values.windows(2).take(step);
            steps.map(|ends| (ends[0] + ends[1]) / 2.0).sum::<f64>() * self.robot.step_seconds()
        };
        self.joints[shown..][..unseen].iter().map(travelled).chain(seen.iter().copied().take(shown)).collect()
    }
}

fn guess(joints: &[&Channel], actions: usize, form: &mut Form) -> Option<&'static Robot> {
    let fits = |robot: &&Robot| robot.sizes().0 == joints.len() && [0, robot.action_len()].contains(&actions);
    let start = |joint: usize| joints[joint].values.first().copied().unwrap_or(0.0);
    // Robots with as many joints start in different places.
    let is_likely = |robot: &&Robot| match robot.kind {
        Kind::Walker => start(1) > 0.7,
        Kind::Ant => start(2) > 0.1,
        Kind::Humanoid => start(2) > 0.7,
        Kind::Fetch(arena) => (start(0) - arena.base_x).abs() < 0.01,
        _ => true,
    };
    let robots = || ROBOTS.iter().filter(fits);
    let likeliest = robots().find(is_likely).or(robots().next())?;
    let choices = robots().map(|robot| (robot.name.into(), robot.name.into())).collect();

    let chosen = form.among(ROBOT, "Robot, guessed from the joints", choices, Some(likeliest.name));

    robots().find(|robot| Some(robot.name) == chosen.as_deref()).or(Some(likeliest))
}

impl Robot {
    /// Whether an observation of this length is one of its own, from which its joints follow. Fetch's does not hold
    /// them, and InvertedPendulum's is its state.
    fn shows_joints_in(&self, len: usize) -> bool {
        !matches!(self.kind, Kind::Fetch(_) | Kind::OnePole)
            && (3..=5).any(|version| self.observation_len_in(version) == len)
    }

    /// "Ant" must be a word of its own, since it is a part of so many.
    pub fn is_named_in(&self, text: &str) -> bool {
        match self.kind {
            Kind::Ant => text
                .split(|letter: char| !letter.is_alphabetic())
                .any(|word| word.eq_ignore_ascii_case("ant")),
            Kind::Humanoid if letters_and_digits(text).contains("humanoidstandup") => false,
            _ => letters_and_digits(text).contains(&letters_and_digits(self.name)),
        }
    }
}
