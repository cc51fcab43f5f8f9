//! A policy that was trained with other action bounds than its environment has, as through `RescaleAction`.

use episcope_core::choice::Choice;
use episcope_core::policy::{Decided, PolicyOptions, Scaling};
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_importers::zoo_config::Change;
use episcope_policy::Result;
use episcope_policy::interpret::{self, Interpretation, question_among};

use crate::doubts::Doubts;
use crate::{Loaded, adapt};

const OPTION: &str = "action-bounds";

episcope_core::choice! {
    Bounds {
        Rescale = "rescale", "Map its bounds to the environment's";
        Keep = "keep", "Use its actions as they are";
    }
}

/// Whether it applies depends on the environment, so the setting is listed only once it has been answered.
pub(crate) fn describe(form: &mut Form) {
    if form.is_answered(OPTION) {
        form.ask::<Bounds>(OPTION, "Other action bounds", None);
    }
}

/// With a factor and an offset for each component, if the head acts within its own bounds.
pub(crate) fn interpret(
    loaded: &Loaded,
    env: &EnvSpec,
    options: &PolicyOptions,
    doubts: &mut Doubts,
) -> Result<(Interpretation, Vec<(f32, f32)>)> {
    let (model, actual) = (&loaded.model, adapt::action_space(loaded.adaptation.action_mapping, env)?);
    let is_finite = |space: &Space| space.bounds().iter().all(|(low, high)| low < high && high - low < 1e30);
    let saved = model.declared.action_space.as_ref();
    // `ClipAction` leaves no bounds at all, and clips as is done here.
    let Some(saved) = saved.filter(|saved| !saved.has_bounds_of(&actual) && is_finite(saved)) else {
        return Ok((interpret::interpret(model, &actual, options)?, Vec::new()));
    };
    let is_unit = saved.bounds().iter().all(|bounds| *bounds == (-1.0, 1.0));
    let is_wrapped = is_finite(&actual) && (is_unit || loaded.training.has(&Change::RescaleAction));
    let answer = options.answers.get(OPTION).and_then(|text| Bounds::parse(text).ok());
    if answer.is_none() && !is_wrapped && options.scaling.is_none() {
        let text = format!(
            "Its action was {saved} in training, and has other bounds in {}. Did a wrapper such as RescaleAction map one to the other?",
            env.base_id()
        );
        doubts.questions.push(question_among(OPTION, text, Bounds::ALL));
    }
    let rescales = is_finite(&actual) && answer.map_or(is_wrapped, |answer| answer == Bounds::Rescale);
    if options.scaling.is_some() || (rescales && is_unit) {
        let scaling = options.scaling.or(Some(Scaling::Rescale));
        let mut meaning =
            interpret::interpret(model, &actual, &PolicyOptions { scaling, ..options.clone() })?;
        if options.scaling.is_none() {
            meaning.scaling =
                Some(Decided::new(Scaling::Rescale, "it was trained with actions from −1 to 1"));
        }
        return Ok((meaning, Vec::new()));
    }
    let stretch = |((low, high), (new_low, new_high)): ((f32, f32), (f32, f32))| {
        let factor = (new_high - new_low) / (high - low);
        if rescales { (factor, new_low - low * factor) } else { (1.0, 0.0) }
    };
    let stretch = saved.bounds().into_iter().zip(actual.bounds()).map(stretch).collect();
    Ok((interpret::interpret(model, saved, options)?, stretch))
}
