//! Fits a policy's preprocessing and action mapping to environments.

use episcope_core::policy::{Decided, ModelInfo};
use episcope_core::preprocess::ActionMapping;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_importers::sb3;
use episcope_importers::zoo_config::{Change, ZooConfig};
use episcope_policy::model::Model;
use episcope_policy::preprocess::settings::{self, Adaptation};
use episcope_policy::{PolicyError, Result, refusal};

/// Adds the settings to the model's own, so that even a bad answer can be seen and put right. Also gives what
/// the configuration and the model's metadata say of training, less what the user has switched off.
pub(crate) fn decide(
    model: &mut Model,
    config: &ZooConfig,
    answers: &SettingValues,
) -> Result<(ZooConfig, Adaptation)> {
    crate::bridged::describe(model, answers);
    let (mut form, mut training) = (Form::new(answers), config.clone());
    model.declared.env = model.declared.env.take().map(|stated| training.add_stated(&stated).into());
    model.declared.env.take_if(|id| id.is_empty());
    sb3::ask_about_class(model, &mut form);
    crate::wrappers::describe(&mut training, &mut form);
    crate::action_bounds::describe(&mut form);
    crate::tabular::describe(&mut form);
    let mut configured = training.preprocessing();
    let frames = configured.get("frame-stack").and_then(|count| count.parse::<usize>().ok()).unwrap_or(1);
    let is_stacked = |env: &EnvSpec| {
        let len = env.observation_space.flat_len();
        len > 1 && len.checked_mul(frames) == Some(model.input_len)
    };
    // A configuration that lies nearby may be another policy's.
    if model.declared.image.is_none() && !episcope_envs::all().iter().any(is_stacked) {
        configured.set("frame-stack", None);
    }
    let mut stated =
        [&[Decided::new(configured, "from config.yml")], &model.declared.preprocessing[..]].concat();
    // An environment in Python may do the stacking itself.
    let is_served =
        episcope_envs::bridged::all().any(|env| env.observation_space.flat_len() == model.input_len);
    if let Some(frames) = frames_in_bounds(model).filter(|_| !is_served) {
        let mut stack = SettingValues::default();
        stack.set("frame-stack", Some(frames.to_string()));
        stated.push(Decided::new(stack, "its saved bounds repeat those of one observation"));
    }
    crate::arrange::describe(model, training.has(&Change::TimeFeature), &mut form);
    let adaptation = settings::decide(model, &stated, answers, &mut form);
    model.info.settings.extend(form.settings);
    model.info.questions.extend(form.questions);
    match adaptation {
        Ok(adaptation) => Ok((training, adaptation)),
        Err(why) => Err(PolicyError::Unsettled(why.to_string(), Box::new(ModelInfo::clone(&model.info)))),
    }
}

/// The frames of a stack, if the saved bounds are a classic task's, repeated as `VecFrameStack` repeats them or in
/// the rows of `FrameStackObservation`.
fn frames_in_bounds(model: &Model) -> Option<usize> {
    let saved = model.declared.observation_space.as_ref()?;
    let Space::Box { shape, .. } = saved else { return None };
    let bounds = saved.bounds();
    let is_same = |a: f32, b: f32| (a.clamp(-1e30, 1e30) - b.clamp(-1e30, 1e30)).abs() < 1e-5;
    let frames_of = |env: &EnvSpec| {
        let own = env.observation_space.bounds();
        let frames =
            bounds.len().checked_div(own.len()).filter(|frames| frames * own.len() == bounds.len())?;
        let repeats = bounds.iter().enumerate().all(|(index, (low, high))| {
            let (own_low, own_high) = own[if shape.len() == 1 { index / frames } else { index % own.len() }];
            is_same(*low, own_low) && is_same(*high, own_high)
        });
        // Bounds that are all alike would fit any size.
        (frames > 1 && repeats && own.iter().any(|other| *other != own[0])).then_some(frames)
    };
    episcope_envs::all().iter().filter(|env| !env.velocities.is_empty()).find_map(frames_of)
}

/// The space in which the policy itself acts.
pub(crate) fn action_space(mapping: ActionMapping, env: &EnvSpec) -> Result<Space> {
    match mapping {
        ActionMapping::Unmerged => Ok(env.action_space.clone()),
        ActionMapping::Merged if env.has_pedals => Ok(Space::symmetric(&[1.0; 2])),
        ActionMapping::Merged => {
            Err(refusal!("a merged action needs an environment with steer, gas and brake"))
        }
    }
}
