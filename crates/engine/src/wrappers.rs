//! Changes an environment as training did, and asks about what cannot be done here.

use episcope_core::policy::{Decided, PolicyOptions, WRAPPERS};
use episcope_core::question::Question;
use episcope_core::setting::Form;
use episcope_envs::{Env, EnvSpec};
use episcope_importers::zoo_config::{Change, ZooConfig};

use crate::Loaded;
use crate::arrange::Arrangement;
use crate::doubts::Doubts;

const LEFT_OUT: &str = "training's wrappers";

episcope_core::choice! {
    Wrappers {
        Known = "known", "Those that are known";
        None = "none", "None";
    }
}

/// Takes the changes out of `training` if the user wants none.
pub(crate) fn describe(training: &mut ZooConfig, form: &mut Form) {
    if training.changes.is_empty() && !form.is_answered(WRAPPERS) {
        return;
    }
    let wanted = form.choice(WRAPPERS, "Changes from training", Wrappers::Known);
    form.because(&listed(&training.changes));
    if wanted == Wrappers::None {
        training.changes.clear();
    }
}

/// Whether training made changes, which the setting lists, and the user wants none.
fn are_switched_off(loaded: &Loaded) -> bool {
    let setting = loaded.model.info.settings.iter().find(|setting| setting.name == WRAPPERS);
    setting.is_some_and(|setting| setting.is_changed() && !setting.reason.is_empty())
}

fn listed(changes: &[Change]) -> String {
    changes.iter().take(12).map(Change::to_string).collect::<Vec<_>>().join(", ")
}

/// Also gives the changes to the environment itself that could not be made.
pub(crate) fn apply(
    loaded: &Loaded,
    chosen: Decided<Env>,
    options: &PolicyOptions,
) -> (Decided<Env>, Vec<Change>) {
    let trained = loaded.model.declared.env.as_ref().or(loaded.training.env.as_ref());
    let is_its_task =
        trained.is_none_or(|id| id.to_lowercase().contains(&chosen.value.task_name().to_lowercase()));
    let (mut env, mut made, mut unmade) = (chosen.value, Vec::new(), Vec::new());
    for change in &loaded.training.changes {
        let changed = match change {
            Change::Unknown(_) => None,
            // Another task's parameters mean nothing in the one that the user chose.
            _ if !is_its_task => continue,
            Change::Argument(name, value) => {
                env.with_argument(name, value, options.env.as_deref().unwrap_or_default())
            }
            Change::TimeLimit(steps) if *steps < env.horizon => {
                episcope_envs::find(&env.id_with("max-horizon", Some(&steps.to_string()))).ok()
            }
            Change::MaskVelocity => env.with_velocities_masked(),
            _ => continue,
        };
        match changed {
            Some(changed) if changed.id == env.id => {}
            Some(changed) => {
                env = changed;
                made.push(change.clone());
            }
            None => unmade.push(change.clone()),
        }
    }
    let reason = if made.is_empty() {
        chosen.reason
    } else {
        format!("{}; with {}, as in training", chosen.reason, listed(&made))
    };
    (Decided::new(env, reason), unmade)
}

pub(crate) fn ask(
    loaded: &Loaded,
    env: &EnvSpec,
    arrangement: Option<&Arrangement>,
    mut unmade: Vec<Change>,
    options: &PolicyOptions,
    doubts: &mut Doubts,
) {
    let (declared, plan) = (&loaded.model.declared, loaded.adaptation.preprocessing);
    let is_left_out = |change: &&Change| match change {
        Change::Stack(frames, _) => {
            plan.stack != *frames as usize && options.answers.get("frame-stack").is_none()
        }
        Change::Grey(_) => plan.pixels.is_none() && !env.is_remote(),
        Change::TimeFeature => {
            !arrangement.is_some_and(Arrangement::has_time) && options.answers.get("time-feature").is_none()
        }
        Change::RescaleAction => declared.action_space.is_none() && options.scaling.is_none(),
        _ => false,
    };
    unmade.extend(loaded.training.changes.iter().filter(is_left_out).cloned());
    let saved =
        declared.observation_space.as_ref().filter(|_| plan.keeps_observations() && arrangement.is_none());
    let has_other_bounds = saved.is_some_and(|saved| {
        saved.has_layout_of(&env.observation_space)
            && !saved.has_bounds_of(&env.observation_space)
            && !crate::statistics::is_unbounded(saved)
    });
    let text = match () {
        () if !unmade.is_empty() => {
            format!("It was trained with {}, which cannot be done here.", listed(&unmade))
        }
        () if has_other_bounds => format!(
            "Its observations had other bounds in training than those of {}, so a wrapper or another environment gave them.",
            env.base_id()
        ),
        () => return doubts.left_out.extend(are_switched_off(loaded).then_some(LEFT_OUT)),
    };
    if options.answers.get(WRAPPERS).is_some() {
        return doubts.left_out.push(LEFT_OUT);
    }
    let advice = if env.is_remote() { "" } else { " episcope-bridge can serve the environment as it was." };
    let question = Question::new(
        WRAPPERS,
        format!("{text}{advice} Run it on {} as it is here?", episcope_envs::label(&env.id)),
    );
    doubts.questions.push(question.or("known", "Run it so"));
}
