//! What an environment's family answers for it. Nothing outside this crate asks which family that is.

use std::any::Any;
use std::fmt::{self, Debug};

use episcope_core::episode::{End, EpisodeTable, TERMINATED, TIME_LIMIT, Trace};
use episcope_core::problem::Problem;
use episcope_core::request::Job;
use episcope_core::rollout::{Frame, FrameSource};
use episcope_core::scene::{Ink, Point, Scene};

use crate::bridged::Description;
use crate::fit::Fit;
use crate::{EnvSpec, Moment, Parameter, Pushes, car_racing};

/// Implemented by the value that holds an environment's own data. Each default means "it has none".
pub trait Family: Any + Send + Sync {
    fn draw(&self, _moment: &Moment) -> Option<Scene> {
        None
    }

    /// Whether it draws through [`crate::drawings`].
    fn draws_on_demand(&self) -> bool {
        false
    }

    /// A picture for the gallery, where no single state makes a good one.
    fn postcard(&self) -> Option<Scene> {
        None
    }

    /// Offering one has the visits to its cells counted.
    fn floor_plan(&self) -> Option<FloorPlan> {
        None
    }

    /// An observation that is not made of pixels, as a picture.
    fn sight(&self, _observation: &[f32]) -> Option<Frame> {
        None
    }

    /// What a sweep can vary, if it is not analytic.
    fn parameters(&self) -> &[Parameter] {
        &[]
    }

    fn pushes(&self) -> Option<Pushes> {
        None
    }

    /// Where in its drawing the arrow of a push starts, if not at the top.
    fn push_place(&self, _state: &[f64]) -> Option<Point> {
        None
    }

    /// Of an analytic environment, [`crate::Environment::margin`].
    fn margin(&self, _state: &[f64]) -> f64 {
        f64::INFINITY
    }

    /// How many numbers [`crate::Environment::reset_from`] takes.
    fn start_draws(&self) -> usize {
        0
    }

    /// Whether every termination is a fall, although the task names no success.
    fn can_fall(&self) -> bool {
        false
    }

    /// Pictures that only the environment itself can render.
    fn rendered(&self) -> &[FrameSource] {
        &[]
    }

    /// How it is served, if it runs in another process.
    fn remote(&self) -> Option<&Description> {
        None
    }

    /// The model that must be given to [`crate::mujoco::provide`] before it can take a step.
    fn physics_model(&self) -> Option<&str> {
        None
    }

    /// Of an analytic environment, [`crate::Environment::cause`] from the last state, on the CPU and the GPU alike.
    fn cause(&self, _state: &[f64]) -> u8 {
        0
    }

    /// Why an episode terminated, if its cause was not kept but its return tells.
    fn termination(&self, _table: &EpisodeTable, _row: usize) -> Option<&'static str> {
        None
    }

    /// What is true of all its causes of termination.
    fn any_termination(&self) -> &'static str {
        TERMINATED
    }

    /// Refuses a job that would give wrong numbers, and gives a warning for one whose numbers may mislead.
    fn check(&self, _env: &EnvSpec, _job: &Job) -> Result<Option<String>, Problem> {
        Ok(None)
    }

    /// Its own rules on which policies fit it. Wrap the answer in [`crate::simulated`].
    fn fit(&self) -> Option<&dyn Fit> {
        None
    }
}

impl Debug for dyn Family {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Family")
    }
}

/// Whole episodes of one seed in one drawing, the line of each coloured by a quantity.
#[derive(Clone, Copy)]
pub struct Overview {
    /// What a seed makes, such as "Track".
    pub title: &'static str,
    /// For a screen reader.
    pub description: &'static str,
    pub quantity: &'static str,
    /// The scale runs from 0 to here.
    pub greatest: f64,
    pub draw: fn(&Paths) -> Scene,
}

/// What an [`Overview`] draws.
pub struct Paths<'a> {
    pub seed: u64,
    pub traces: &'a [&'a Trace],
    /// The one whose line is drawn. The others are only marked where they are at `step`.
    pub own: usize,
    pub step: usize,
    /// The colour of a share of the scale.
    pub shade: fn(f64) -> Ink,
}

/// The cells that all episodes share. A state begins with its column and row.
pub struct FloorPlan {
    pub columns: usize,
    /// Row by row.
    pub walls: Vec<bool>,
    /// Whether no episode has walls of its own.
    pub is_fixed: bool,
    /// The starts, the goals and the dangers, each with its name.
    pub marks: [(&'static str, Vec<[f64; 2]>); 3],
}

impl EnvSpec {
    /// No method of [`Family`], since every page would then download its drawing.
    pub fn overview(&self) -> Option<Overview> {
        self.data_if::<car_racing::Camera>().map(|_| car_racing::OVERVIEW)
    }

    /// How many episodes a drop starts with.
    pub fn usual_episodes(&self) -> u32 {
        self.usual_episodes
    }

    /// Whether its dynamics say more about a policy than its returns do.
    pub fn is_studied_first(&self) -> bool {
        self.is_studied_first
    }

    /// Whether the user made it, by drawing or from a file.
    pub fn is_users_own(&self) -> bool {
        self.is_users_own
    }

    /// Whether `gymnasium.make` gives this very task.
    pub fn is_gymnasiums(&self) -> bool {
        ["Classic control", "Box2D", "MuJoCo"].iter().any(|group| self.group.starts_with(group))
    }

    pub fn is_remote(&self) -> bool {
        self.family.remote().is_some()
    }

    /// How many copies there are, if it runs in another process.
    pub fn remote_copies(&self) -> Option<usize> {
        Some(self.family.remote()?.copies)
    }

    pub fn rendered(&self) -> &[FrameSource] {
        self.family.rendered()
    }

    /// Why an episode that was played here ended, in a word or two.
    pub fn ending<'a>(&self, table: &'a EpisodeTable, row: usize, end: End) -> &'a str {
        match end {
            End::Failed => "failed",
            End::Truncated => TIME_LIMIT,
            End::Terminated => {
                table.cause(row).or_else(|| self.family.termination(table, row)).unwrap_or(self.termination())
            }
        }
    }

    /// What is true of any termination.
    pub fn termination(&self) -> &'static str {
        if let [only] = self.terminations { only } else { self.family.any_termination() }
    }

    /// See [`Family::check`].
    pub fn check(&self, job: &Job) -> Result<Option<String>, Problem> {
        self.family.check(self, job)
    }

    /// A model that it needs, and that has not been provided yet.
    pub fn missing_physics(&self) -> Option<&str> {
        self.family.physics_model().filter(|model| !crate::mujoco::is_provided(model))
    }
}
