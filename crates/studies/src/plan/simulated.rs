//! Studies of a task whose parameters can be varied but whose state cannot be set, such as the lander.

use episcope_core::episode::Success;
use episcope_core::problem::Problem;
use episcope_core::setting::Form;
use episcope_core::study::Goal;
use episcope_envs::{EnvSpec, label};

use super::{Measure, View};

/// An episode succeeds by its return, since there is no target to reach.
pub fn goal(env: &EnvSpec, view: View, measure: Measure, form: &mut Form) -> Result<Goal, Problem> {
    if measure == Measure::Settling {
        return Err(format!("{} has no target to settle at; show the return", label(&env.id)).into());
    }
    let usual = env.solved_at.unwrap_or(0.0);
    let pass_mark = match view {
        View::Sweep => form.number("pass-mark", "Succeeds from a return of", usual, -1e9..=1e9),
        _ => usual,
    };
    Ok(Goal { success: Some(Success::Solved), pass_mark: Some(pass_mark), ..Goal::default() })
}
