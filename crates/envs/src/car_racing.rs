//! Drive a lap of a random track, seen from above: Gymnasium's `CarRacing-v3`.
//!
//! - Observation: 96 × 96 RGB pixels, with an indicator bar.
//! - Reward: −0.1 a step, and 1000 shared among the tiles, each paying when a wheel first touches it.
//! - End: every tile has been visited, or the car leaves the field, which costs 100.

mod car;
mod contact;
mod digits;
mod drawing;
mod race;
mod raster;
mod solver;
mod track;
mod view;

use std::sync::Arc;

use episcope_core::episode::{EpisodeTable, Success};
use episcope_core::problem::Problem;
use episcope_core::scene::Scene;
use episcope_core::setting::Form;
use episcope_core::space::Space;

pub use self::car::Controls;
pub(crate) use self::drawing::{OVERVIEW, draw};
pub use self::race::Race;
pub use self::raster::{Raster, SIDE};
pub use self::track::Track;
pub use self::view::Camera;
use crate::fit::Argument::{Fixed, Sets};
use crate::fit::{Evidence, Fit, Variant};
use crate::simulation::Races;
use crate::{Env, EnvSpec, Environment, Family, Moment, Quantity, find, simulated};

pub const ID: &str = "CarRacing-v3";
const STEP_SECONDS: f64 = 0.02;
/// Half the side of the square on which the track lies.
const FIELD: f64 = 2000.0 / 6.0;

const STATE: &[Quantity; 12] = &[
    Quantity::new("speed", ""),
    Quantity::new("tiles visited", ""),
    Quantity::new("steering angle", "rad"),
    Quantity::new("yaw rate", "rad/s"),
    Quantity::new("x", ""),
    Quantity::new("y", ""),
    Quantity::new("heading", "rad"),
    Quantity::new("slip angle", "rad"),
    Quantity::new("front left spin", "rad/s"),
    Quantity::new("front right spin", "rad/s"),
    Quantity::new("rear left spin", "rad/s"),
    Quantity::new("rear right spin", "rad/s"),
];
const CONTINUOUS: &[Quantity] =
    &[Quantity::new("steer", ""), Quantity::new("gas", ""), Quantity::new("brake", "")];

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    Box::new(Lanes {
        camera: *env.data(),
        action_len: env.actions.len(),
        races: vec![None; count],
        states: vec![[0.0; STATE.len()]; count],
        raster: Default::default(),
    })
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let spec = EnvSpec {
        observation_space: Space::Image { height: SIDE, width: SIDE, channels: 3, channels_first: false },
        action_space: Space::vector(&[-1.0, 0.0, 0.0], &[1.0; 3]),
        step_seconds: STEP_SECONDS,
        state: STATE.into(),
        actions: CONTINUOUS.into(),
        terminations: &["lap done", "off field"],
        solved_at: Some(900.0),
        success: Some(Success::Completed),
        arguments: &[
            Sets("continuous", "continuous"),
            Fixed("domain_randomize", "false"),
            Fixed("lap_complete_percent", "0.95"),
            Fixed("verbose", "false"),
            Fixed("verbose", "0"),
        ],
        ..EnvSpec::new(ID.into(), "Box2D", Camera::Hull, simulated(Races::get))
    };
    vec![spec.with_settings(configure)]
}

fn configure(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let is_continuous = form.flag("continuous", "Continuous actions", true);
    let camera = form.choice("camera", "Camera", Camera::Hull);
    let spec = EnvSpec { family: Arc::new(camera), has_pedals: is_continuous, ..usual.clone() };
    Ok(if is_continuous { spec } else { spec.with_choices(&["nothing", "right", "left", "gas", "brake"]) })
}

impl Family for Camera {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        crate::drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn postcard(&self) -> Option<Scene> {
        Some(drawing::postcard())
    }

    /// Leaving the field also terminates, but pays less than a lap.
    fn termination(&self, table: &EpisodeTable, row: usize) -> Option<&'static str> {
        Some(if table.is_completed(row)? { "lap done" } else { "off field" })
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

impl Fit for Camera {
    /// There is one name for both kinds of action, so a policy gets the kind that it can give.
    fn variant_for(&self, env: &EnvSpec, policy: &Evidence) -> Option<Variant> {
        let discrete = find(&env.id_with("continuous", Some("false"))).ok()?;
        (!(policy.fits)(env) && (policy.fits)(&discrete)).then_some(Variant { env: discrete, warning: None })
    }

    fn version_for(&self, versions: &[Env], named: Option<u32>) -> Option<Env> {
        find(&versions.first()?.id_with("camera", (named == Some(0)).then_some("v0"))).ok()
    }
}

#[derive(Clone)]
struct Lanes {
    camera: Camera,
    action_len: usize,
    races: Vec<Option<Race>>,
    states: Vec<[f64; STATE.len()]>,
    /// Shared with forks, since it holds nothing between frames.
    raster: std::rc::Rc<std::cell::RefCell<Raster>>,
}

impl Environment for Lanes {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.states[lane] = self.races[lane].insert(Race::new(seed)).state();
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let mut raster = self.raster.borrow_mut();
        let rows = self.races.iter().zip(observations.chunks_exact_mut(SIDE * SIDE * 3));
        for ((race, row), _) in rows.zip(active).filter(|(_, active)| **active) {
            let pixels = race.as_ref().map_or(&[][..], |race| race.render(self.camera, &mut raster));
            row.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = (*pixel).into());
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        for (lane, action) in actions.chunks_exact(self.action_len).enumerate() {
            if let Some(race) = self.races[lane].as_mut().filter(|_| active[lane]) {
                (rewards[lane], terminated[lane]) = race.step(Controls::of(action));
                self.states[lane] = race.state();
            }
        }
    }

    fn cause(&self, lane: usize) -> u8 {
        self.races[lane].as_ref().is_some_and(Race::is_off_field).into()
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.states[lane]
    }

    fn fork(&self) -> Option<Box<dyn Environment>> {
        Some(Box::new(self.clone()))
    }
}
