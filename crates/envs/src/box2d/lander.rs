//! Set a lander down between two flags: Gymnasium's `LunarLander-v3`.
//!
//! - Observation: the state. Its place is measured from the pad, and its sides are at ±1.
//! - Reward: for coming nearer, slower and more upright, and 10 for each leg that is down, less 0.3 for the main
//!   engine and 0.03 for a side engine. The last step pays 100 or −100 instead.
//! - End: it comes to rest, on the pad or not; its body touches the ground; or it passes a side.

mod drawing;
mod flight;

use std::f32::consts::TAU;
use std::sync::Arc;

use episcope_core::episode::Success;
use episcope_core::problem::Problem;
use episcope_core::scene::{Ink, Point, Scene};
use episcope_core::setting::Form;
use episcope_core::space::Space;

pub(crate) use self::drawing::draw;
use super::{
    GROUP, HEIGHT, STEPS_PER_SECOND, Stroke, USUAL_EPISODES, WIDTH, are_flags, lanes, pixels, sketch,
};
use crate::fit::Argument::Sets;
use crate::fit::{Evidence, Fit, Guess, Variant};
use crate::rng::NumpyRng;
use crate::simulation::Landers;
use crate::{Env, EnvSpec, Environment, Family, Moment, Parameter, Quantity, drawings, find, simulated};

const BODY: [Point; 6] = [
    pixels(17.0, -10.0),
    pixels(17.0, 0.0),
    pixels(14.0, 17.0),
    pixels(-14.0, 17.0),
    pixels(-17.0, 0.0),
    pixels(-17.0, -10.0),
];
/// Half its width and height.
const LEG: Point = pixels(2.0, 8.0);
/// Of the body's origin, from the middle of the left leg.
const HINGE: Point = pixels(20.0, 18.0);
/// A leg turns outwards by this much, and its motor holds it at the lesser.
const SPLAY: [f64; 2] = [0.4, 0.9];
const PAD_HEIGHT: f64 = HEIGHT / 4.0;
/// The place that is observed as zero.
const REST: Point = [WIDTH / 2.0, PAD_HEIGHT + HINGE[1]];

const STATE: &[Quantity; 8] = &[
    Quantity::new("x", ""),
    Quantity::new("y", ""),
    Quantity::new("x velocity", ""),
    Quantity::new("y velocity", ""),
    Quantity::new("angle", "rad"),
    Quantity::new("angular velocity", ""),
    Quantity::new("right leg down", ""),
    Quantity::new("left leg down", ""),
];
const THROTTLES: &[Quantity] = &[Quantity::new("main engine", ""), Quantity::new("side engines", "")];
const PARAMETERS: [Parameter; 5] = [
    // Gymnasium refuses −12 and 0 themselves.
    Parameter::new("gravity", -10.0, (-11.5, -4.0), (-11.999_999, -0.000_001)),
    Parameter::new("wind power", 15.0, (0.0, 20.0), (0.0, 1000.0)),
    Parameter::new("turbulence power", 1.5, (0.0, 2.0), (0.0, 1000.0)),
    Parameter::new("main engine power", 13.0, (7.0, 22.0), (0.0, 1000.0)),
    Parameter::new("side engine power", 0.6, (0.1, 1.6), (0.0, 1000.0)),
];

const FLAME: Ink = Ink::Rgba([240, 130, 30, 255]);
#[rustfmt::skip]
const POSTCARD: &[Stroke] = &[
    (Ink::Faint, 0, &[[0, 20], [10, 24], [28, 12], [92, 12], [108, 22], [120, 17], [120, 0], [0, 0]]),
    (Ink::Outline, 1, &[[0, 20], [10, 24], [28, 12], [92, 12], [108, 22], [120, 17]]),
    (Ink::Solid, 1, &[[30, 12], [30, 36]]),
    (Ink::Solid, 1, &[[88, 12], [88, 36]]),
    (Ink::Goal, 0, &[[30, 36], [42, 32], [30, 28]]),
    (Ink::Goal, 0, &[[88, 36], [100, 32], [88, 28]]),
    (FLAME, 0, &[[55, 53], [65, 54], [63, 29]]),
    (Ink::Solid, 2, &[[43, 44], [45, 55], [74, 59], [79, 49]]),
    (Ink::Agent, 0, &[[72, 55], [71, 63], [67, 76], [46, 73], [46, 59], [47, 51]]),
];

#[derive(Clone)]
pub struct Lander {
    /// Even a wind without power takes draws from the generator.
    has_wind: bool,
    /// Without wind, its two powers are zero.
    parameters: [Parameter; 5],
}

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    lanes::make::<flight::Flight>(env, count)
}

pub(super) fn specs() -> Vec<EnvSpec> {
    let lander = Lander { has_wind: false, parameters: PARAMETERS };
    let discrete = EnvSpec {
        observation_space: Space::vector(
            &[-2.5, -2.5, -10.0, -10.0, -TAU, -10.0, 0.0, 0.0],
            &[2.5, 2.5, 10.0, 10.0, TAU, 10.0, 1.0, 1.0],
        ),
        step_seconds: 1.0 / STEPS_PER_SECOND,
        state: STATE.into(),
        terminations: &["landed", "crashed", "went out of bounds"],
        success: Some(Success::FirstCause),
        solved_at: Some(200.0),
        velocities: &[2, 3, 5],
        usual_episodes: USUAL_EPISODES,
        arguments: &[
            Sets("continuous", "continuous"),
            Sets("gravity", "gravity"),
            Sets("enable_wind", "enable-wind"),
            Sets("wind_power", "wind-power"),
            Sets("turbulence_power", "turbulence-power"),
        ],
        ..EnvSpec::new("LunarLander-v3".into(), GROUP, lander, simulated(Landers::get))
    };
    let continuous = EnvSpec { id: "LunarLanderContinuous-v3".into(), ..discrete.clone() };
    let fully_observed = vec![discrete.with_settings(configure), continuous.with_settings(configure)];
    let without_velocities = fully_observed.iter().map(EnvSpec::without_velocities).collect();
    [fully_observed, without_velocities].concat()
}

fn configure(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let is_continuous = form.flag("continuous", "Continuous actions", usual.id.contains("Continuous"));
    let has_wind = form.flag("enable-wind", "Wind", false);
    let mut parameters = PARAMETERS;
    for (index, parameter) in parameters.iter_mut().enumerate() {
        parameter.read(form);
        if !has_wind && matches!(index, 1 | 2) {
            form.because("has no effect without wind");
            parameter.value = 0.0;
        }
    }
    let spec = EnvSpec {
        family: Arc::new(Lander { has_wind, parameters }),
        action_space: Space::symmetric(&[1.0; 2]),
        actions: THROTTLES.into(),
        action_labels: Vec::new(),
        ..usual.clone()
    };
    Ok(if is_continuous { spec } else { spec.with_choices(&["nothing", "left", "main", "right"]) })
}

/// The first thing that an episode draws. The pad is flat, a little below [`PAD_HEIGHT`].
fn surface(rng: &mut NumpyRng) -> [Point; 11] {
    let mut heights = [0.0; 12].map(|_| rng.uniform(0.0, HEIGHT / 2.0));
    heights[3..8].fill(PAD_HEIGHT);
    std::array::from_fn(|index| {
        [2.0 * index as f64, 0.33 * (heights[(index + 11) % 12] + heights[index] + heights[index + 1])]
    })
}

/// Of the main engine, and of the side engines, which push to the right if it is positive.
fn throttles(action: &[f64]) -> [f64; 2] {
    match *action {
        [main, side] => [
            if main > 0.0 { (main.min(1.0) + 1.0) * 0.5 } else { 0.0 },
            if side.abs() > 0.5 { side.clamp(-1.0, 1.0) } else { 0.0 },
        ],
        [1.0] => [0.0, -1.0],
        [2.0] => [1.0, 0.0],
        [3.0] => [0.0, 1.0],
        _ => [0.0; 2],
    }
}

impl Family for Lander {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn postcard(&self) -> Option<Scene> {
        Some(sketch(POSTCARD))
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

impl Fit for Lander {
    /// Most continuous landers are made with an argument, and so bear the other's name.
    fn variant_for(&self, env: &EnvSpec, policy: &Evidence) -> Option<Variant> {
        let continuous = find(&env.id_with("continuous", Some("true"))).ok()?;
        (!(policy.fits)(env) && (policy.fits)(&continuous))
            .then_some(Variant { env: continuous, warning: None })
    }

    fn version_for(&self, versions: &[Env], named: Option<u32>) -> Option<Env> {
        versions.first().filter(|_| named == Some(2)).cloned()
    }

    fn about_version(&self, env: &EnvSpec, named: Option<u32>) -> Option<String> {
        let (name, id) = (env.name(), env.base_id());
        (named == Some(2)).then(|| {
            format!("It was made for {name}-v2. Its score here is on {id}, which has the same physics and rewards.")
        })
    }

    fn looks_raw(&self, observation: &[f32]) -> bool {
        are_flags(observation, [6, 7])
    }

    /// The continuous lander has an id of its own, and the shapes of Swimmer, which observes in double precision.
    fn guess(&self, env: &EnvSpec, policy: &Evidence) -> Guess {
        match policy.observation_space {
            _ if env.id != env.base_id() || policy.observes_doubles == Some(true) => Guess::RuledOut,
            Some(space) if has_flags(space) => Guess::Likely,
            _ => Guess::Unproven,
        }
    }
}

/// Whether its last two values are bounded as the legs' are. Old Gym bounded nothing.
fn has_flags(space: &Space) -> bool {
    space.bounds().ends_with(&[(0.0, 1.0); 2])
}
