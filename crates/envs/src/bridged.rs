//! Environments that run in Python, behind `episcope-bridge`.
//!
//! The page and each engine worker [`install`] the bridge's descriptions before they first look for an
//! environment. From then on these are in the registry like any other.

mod arguments;
pub mod messages;
#[cfg(feature = "simulation")]
mod mirror;
#[cfg(not(target_family = "wasm"))]
mod scoped;

use std::ops::Range;
use std::sync::OnceLock;

use episcope_core::episode::Success;
use episcope_core::policy::Decided;
use episcope_core::problem::Problem;
use episcope_core::rollout::{FrameLayout, FrameSize, FrameSource};
use episcope_core::space::Space;
use serde::Deserialize;

#[cfg(feature = "simulation")]
pub use self::mirror::Mirror;
#[cfg(not(target_family = "wasm"))]
pub use self::scoped::Registry;
use crate::fit::Fit;
use crate::{Env, EnvSpec, Family, Quantity, simulated};

/// Tells an environment from a built-in one of the same name.
const SUFFIX: &str = "@python";
/// The policy setting under which the bridge keeps a run's episodes.
pub const RECORD: &str = "record";
/// An entry of the observation is plotted only if it fits within this many numbers.
const MOST_PLOTTED: usize = 128;

static DESCRIPTIONS: OnceLock<Vec<Description>> = OnceLock::new();

/// As `python/episcope_bridge/catalogue.py` writes it.
#[derive(Clone, Debug, Deserialize)]
pub struct Description {
    pub name: String,
    observation_space: Space,
    action_space: Space,
    horizon: u32,
    step_seconds: f64,
    action_labels: Vec<String>,
    /// After the first.
    reward_names: Vec<String>,
    reports_success: bool,
    info_names: Vec<String>,
    /// It is scored as the mazes are: sampled, and solved if it pays.
    is_maze: bool,
    /// The width and height of a rendered frame, or zeros.
    frame_size: (usize, usize),
    /// Whether a seed and actions gave the same episode twice.
    pub reproduces: bool,
    pub copies: usize,
    pub copies_per_process: usize,
    /// What the page may pass to the constructor, each with its default if that is plain.
    arguments: Vec<(String, String)>,
    takes_any_argument: bool,
    fixed_arguments: Vec<String>,
    given_arguments: Vec<String>,
    sub_tasks: usize,
    made_with: Vec<(String, String)>,
    solved_at: Option<f64>,
}

struct Bridged {
    description: &'static Description,
    /// The parts of an observation that begin the state. The values of `info` follow them.
    plotted: Vec<Range<usize>>,
    /// The rendered frame, if there is one.
    pictures: Vec<FrameSource>,
}

/// Takes the bridge's reply to [`messages::Request::List`]. Only the first call has any effect.
pub fn install(reply: &[u8]) -> Result<(), Problem> {
    let descriptions = messages::decode(reply)?;
    DESCRIPTIONS.get_or_init(|| descriptions);
    Ok(())
}

pub fn all() -> impl Iterator<Item = &'static EnvSpec> {
    crate::all().iter().filter(|env| env.is_remote())
}

pub(crate) fn installed() -> &'static [Description] {
    DESCRIPTIONS.get().map_or(&[], Vec::as_slice)
}

pub(crate) fn specs(descriptions: &'static [Description], built_in: &[EnvSpec]) -> Vec<EnvSpec> {
    let spec = |description: &'static Description| {
        let is_taken = built_in.iter().any(|env| env.id.eq_ignore_ascii_case(&description.name));
        let id = description.name.clone() + if is_taken { SUFFIX } else { "" };
        spec(id, description).with_settings(arguments::configure)
    };
    descriptions.iter().map(spec).collect()
}

fn quantities(names: Vec<String>) -> Vec<Quantity> {
    names.into_iter().map(|name| Quantity::named(name, "")).collect()
}

fn add_numbered(names: &mut Vec<String>, name: &str, count: usize) {
    names.extend((0..count).map(|index| if count == 1 { name.into() } else { format!("{name}[{index}]") }));
}

fn spec(id: String, description: &'static Description) -> EnvSpec {
    let (mut state, mut actions, mut plotted, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut plot = |name: &str, space: &Space| {
        let len = space.flat_len();
        if state.len() + len <= MOST_PLOTTED {
            add_numbered(&mut state, name, len);
            plotted.push(start..start + len);
        }
        start += len;
    };
    match &description.observation_space {
        Space::Dict(entries) => entries.iter().for_each(|(name, space)| plot(name, space)),
        space => plot("obs", space),
    }
    state.extend_from_slice(&description.info_names);
    add_numbered(&mut actions, "action", description.action_space.flat_len());
    let choices = if let Space::Discrete { n } = description.action_space { n } else { 0 };
    let label = |index: usize| description.action_labels.get(index).map_or(index.to_string(), String::clone);
    let (width, height) = description.frame_size;
    let frame = FrameSource {
        key: "Frame".into(),
        layout: Decided::new(FrameLayout::ColourLast, ""),
        size: FrameSize { width, height, channels: 3, planes: 1 },
    };
    let is_goal_task = episcope_core::goal::GoalLayout::of(&description.observation_space).is_some();
    let bridged = Bridged { description, plotted, pictures: Vec::from_iter((width > 0).then_some(frame)) };
    EnvSpec {
        observation_space: description.observation_space.clone(),
        action_space: description.action_space.clone(),
        horizon: description.horizon,
        step_seconds: description.step_seconds,
        state: quantities(state),
        actions: quantities(actions),
        action_labels: (0..choices).map(label).collect(),
        rewards: quantities([&["reward".into()], &description.reward_names[..]].concat()),
        success: match () {
            () if description.reports_success || is_goal_task => Some(Success::Reported),
            () => description.is_maze.then_some(Success::Solved),
        },
        made_with: description.made_with.clone(),
        solved_at: description.solved_at,
        usually_sampled: description.is_maze,
        usual_episodes: 100,
        #[cfg(feature = "simulation")]
        simulation: Some(|| Ok(|env, lanes| Box::new(Mirror::new(env, lanes)))),
        ..EnvSpec::new(id, "Python", bridged, None)
    }
}

impl Family for Bridged {
    fn rendered(&self) -> &[FrameSource] {
        &self.pictures
    }

    fn remote(&self) -> Option<&Description> {
        Some(self.description)
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

impl Fit for Bridged {
    fn with_argument(&self, env: &Env, name: &str, value: &str, requested: &str) -> Option<Env> {
        match self.description.was_given(name) {
            true => Some(env.clone()),
            false => env.with_open_setting(name, value, requested),
        }
    }
}
