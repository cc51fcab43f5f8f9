//! The mountain car with a throttle, which costs fuel.
//!
//! - Observation: the state, which is rounded to single precision after every step.
//! - Reward: −0.1 action², for the action as it was given, and 100 on arrival.
//! - End: the car reaches position 0.45, not moving backwards.

use episcope_core::episode::End;
use episcope_core::scene::Scene;
use episcope_core::space::Space;

use super::mountain_car::{MountainCar, draw_valley, drive};
use super::{Classic, Outcome};
use crate::Quantity;
use crate::analytic::{Region, pushed, unpack};
use crate::fit::Argument::{self, Fixed, Sets};
use crate::real::Real;
use crate::rng::NumpyRng;

const GOAL: f64 = 0.45;

pub struct MountainCarContinuous;

impl Classic for MountainCarContinuous {
    const ID: &'static str = "MountainCarContinuous-v0";
    const HORIZON: u32 = 999;
    const STEP_SECONDS: f64 = MountainCar::STEP_SECONDS;
    const PARAMETERS: &'static [(Quantity, f64)] =
        &[(Quantity::new("gravity", ""), 0.0025), (Quantity::new("power", ""), 0.0015)];
    const ARGUMENTS: &'static [Argument] = &[Sets("power", "power"), Fixed("goal_velocity", "0")];
    const STATE: &'static [Quantity] = MountainCar::STATE;
    const ACTIONS: &'static [Quantity] = &[Quantity::new("throttle", "")];
    const VELOCITIES: &'static [usize] = MountainCar::VELOCITIES;
    const TERMINATIONS: &'static [&'static str] = MountainCar::TERMINATIONS;
    const SOLVED_AT: Option<f64> = Some(90.0);
    const SUCCESS: Option<End> = MountainCar::SUCCESS;
    const PUSH: (Quantity, f64) = MountainCar::PUSH;

    fn observation_space() -> Space {
        MountainCar::observation_space()
    }

    fn action_space() -> Space {
        Space::symmetric(&[1.0])
    }

    fn region() -> Region {
        MountainCar::region()
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]) {
        MountainCar::start(rng, state);
    }

    #[inline]
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R> {
        let [gravity, power] = unpack(parameters);
        let throttle = pushed(action[0].limited((-1.0).into(), 1.0.into()), push);
        let terminated = drive(state, throttle * power, gravity, GOAL);
        state[0] = state[0].single();
        state[1] = state[1].single();
        Outcome {
            reward: R::select(terminated, 100.0.into(), 0.0.into()) - action[0].squared() * 0.1,
            terminated,
        }
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene {
        draw_valley(state[0], action.map_or(0.0, |action| action[0].clamp(-1.0, 1.0)), GOAL)
    }
}
