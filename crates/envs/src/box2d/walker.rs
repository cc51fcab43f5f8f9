//! Walk on two legs over rough ground: Gymnasium's `BipedalWalker-v3`. Its hardcore form adds stumps, stairs and pits.
//!
//! - Observation: the state, without the hull's place.
//! - Reward: about 300 for the whole way, less for tilting the hull and for torque. A fall pays −100 instead.
//! - End: the hull touches the ground, passes the finish, or leaves the ground behind the start.

mod drawing;
mod terrain;
mod walk;

use std::f32::consts::PI;
use std::sync::Arc;

use episcope_core::episode::Success;
use episcope_core::problem::Problem;
use episcope_core::scene::{Ink, Point, Scene};
use episcope_core::setting::Form;
use episcope_core::space::Space;

pub(crate) use self::drawing::draw;
use super::{GROUP, SCALE, STEPS_PER_SECOND, Stroke, USUAL_EPISODES, are_flags, lanes, pixels, sketch};
use crate::fit::Argument::Sets;
use crate::fit::{Evidence, Fit, Guess};
use crate::simulation::Walkers;
use crate::{EnvSpec, Environment, Family, Moment, Parameter, Quantity, drawings, simulated};

const HULL: [Point; 5] =
    [pixels(34.0, -8.0), pixels(34.0, 1.0), pixels(6.0, 9.0), pixels(-30.0, 9.0), pixels(-30.0, -8.0)];
const HIP: Point = pixels(0.0, -8.0);
/// Of a thigh, and of a shin.
const LIMB_LENGTH: f64 = 34.0 / SCALE;
const LIMB_WIDTHS: [f64; 2] = [8.0 / SCALE, 0.8 * (8.0 / SCALE)];
/// Each leg starts at this angle, from which its hip's is measured.
const STANCE: [f64; 2] = [-0.05, 0.05];
const RAYS: usize = 10;

const BODY_STATE: [&str; 6] = ["x", "y", "hull angle", "hull angular velocity", "x velocity", "y velocity"];
const LEG_STATE: [&str; 5] = ["hip angle", "hip speed", "knee angle + 1", "knee speed", "foot down"];
const FIRST_RAY: usize = BODY_STATE.len() + 2 * LEG_STATE.len();
const TORQUES: &[Quantity] = &[
    Quantity::new("near hip", ""),
    Quantity::new("near knee", ""),
    Quantity::new("far hip", ""),
    Quantity::new("far knee", ""),
];
const PARAMETERS: [Parameter; 3] = [
    Parameter::new("gravity", -10.0, (-20.0, -5.0), (-1000.0, 0.0)),
    Parameter::new("motor torque", 80.0, (20.0, 170.0), (0.0, 10_000.0)),
    Parameter::new("friction", 2.5, (0.25, 4.0), (0.0, 1000.0)),
];

/// It begins with a stump.
#[rustfmt::skip]
const POSTCARD: &[Stroke] = &[
    (Ink::Outline, 0, &[[92, 10], [110, 10], [110, 28], [92, 28]]),
    (Ink::Faint, 0, &[[0, 11], [120, 11], [120, 0], [0, 0]]),
    (Ink::Outline, 1, &[[0, 11], [120, 11]]),
    (Ink::Outline, 5, &[[52, 58], [47, 34], [30, 15]]),
    (Ink::Agent, 0, &[[80, 58], [80, 65], [57, 72], [28, 72], [28, 58]]),
    (Ink::Solid, 5, &[[52, 58], [69, 39], [67, 14]]),
];

#[derive(Clone)]
pub struct Walker {
    is_hardcore: bool,
    parameters: [Parameter; 3],
}

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    lanes::make::<walk::Walk>(env, count)
}

pub(super) fn specs() -> Vec<EnvSpec> {
    let mut state: Vec<_> = BODY_STATE.iter().map(|name| Quantity::new(name, "")).collect();
    let (mut low, mut high) = (vec![-PI, -5.0, -5.0, -5.0], vec![PI, 5.0, 5.0, 5.0]);
    for leg in ["near", "far"] {
        for name in LEG_STATE {
            state.push(Quantity::named(format!("{leg} {name}"), ""));
        }
        low.extend_from_slice(&[-PI, -5.0, -PI, -5.0, 0.0]);
        high.extend_from_slice(&[PI, 5.0, PI, 5.0, 5.0]);
    }
    for ray in 1..=RAYS {
        state.push(Quantity::named(format!("lidar {ray}"), ""));
        low.push(-1.0);
        high.push(1.0);
    }
    let walker = Walker { is_hardcore: false, parameters: PARAMETERS };
    let plain = EnvSpec {
        observation_space: Space::vector(&low, &high),
        action_space: Space::symmetric(&[1.0; 4]),
        horizon: 1600,
        step_seconds: 1.0 / STEPS_PER_SECOND,
        state,
        actions: TORQUES.into(),
        terminations: &["finished", "fell", "went out of bounds"],
        success: Some(Success::FirstCause),
        solved_at: Some(300.0),
        usual_episodes: USUAL_EPISODES,
        arguments: &[Sets("hardcore", "hardcore")],
        ..EnvSpec::new("BipedalWalker-v3".into(), GROUP, walker, simulated(Walkers::get))
    };
    let hardcore = EnvSpec { id: "BipedalWalkerHardcore-v3".into(), horizon: 2000, ..plain.clone() };
    vec![plain.with_settings(configure), hardcore.with_settings(configure)]
}

/// As in Gymnasium, the step limit goes with the id and not with the argument.
fn configure(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let is_hardcore = form.flag("hardcore", "Stumps, stairs and pits", usual.id.contains("Hardcore"));
    let mut parameters = PARAMETERS;
    parameters.iter_mut().for_each(|parameter| parameter.read(form));
    Ok(EnvSpec { family: Arc::new(Walker { is_hardcore, parameters }), ..usual.clone() })
}

/// From the hull's origin to the end of a ray, which does not turn with the hull.
fn ray(index: usize) -> Point {
    const RANGE: f64 = 160.0 / SCALE;
    let angle = 1.5 * index as f64 / 10.0;
    [libm::sin(angle) * RANGE, -libm::cos(angle) * RANGE]
}

impl Family for Walker {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn postcard(&self) -> Option<Scene> {
        Some(sketch(&POSTCARD[usize::from(!self.is_hardcore)..]))
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

/// It offers no version for -v2, so that the user is asked.
impl Fit for Walker {
    fn about_version(&self, env: &EnvSpec, named: Option<u32>) -> Option<String> {
        let (name, id) = (env.name(), env.base_id());
        (named == Some(2)).then(|| {
            format!("It was made for {name}-v2, whose rays could miss the nearest ground. Its score here is on {id}.")
        })
    }

    fn looks_raw(&self, observation: &[f32]) -> bool {
        are_flags(observation, [8, 13])
    }

    fn guess(&self, _env: &EnvSpec, policy: &Evidence) -> Guess {
        if policy.observes_doubles == Some(true) { Guess::RuledOut } else { Guess::Unproven }
    }
}
