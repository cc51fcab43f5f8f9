//! What must be asked about a policy for a task with few states: the lake's map, and whether it is slippery.

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::question::Question;
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_envs::toy_text::own_lake;
use episcope_envs::{Env, EnvSpec, label};
use episcope_importers::zoo_config::Change;
use episcope_policy::interpret::interpret;
use episcope_policy::{PolicyError, Result};

use crate::Loaded;
use crate::choose_env::{self, Mention};
use crate::doubts::Doubts;

const LAKE: &str = "lake";

/// The setting is listed only once it has been answered.
pub(crate) fn describe(form: &mut Form) {
    if form.is_answered(LAKE) {
        form.text(LAKE, "Map of the lake", None);
    }
}

/// [`choose_env::choose`], on the user's own map if they gave one, or with a question if it needs one.
pub(crate) fn choose(loaded: &Loaded, options: &PolicyOptions, doubts: &mut Doubts) -> Result<Decided<Env>> {
    if let Some(map) = options.answers.get(LAKE) {
        let chosen = options.env.as_deref().map(episcope_envs::find).transpose()?;
        if chosen.as_ref().is_none_or(|env| env.slippery_or_not().is_some() && !env.id.contains(":map=")) {
            let env = Some(own_lake(chosen.as_deref(), map)?.id.clone());
            return choose_env::choose(loaded, &PolicyOptions { env, ..options.clone() }, doubts);
        }
    }
    let chosen = choose_env::choose(loaded, options, doubts);
    match (&chosen, &loaded.model.declared.observation_space) {
        (Err(PolicyError::Refused(_)), Some(Space::Discrete { n }))
            if options.env.is_none()
                && interpret(&loaded.model, &Space::Discrete { n: 4 }, options).is_ok()
                && Mention::nearest(loaded).is_none_or(|mention| mention.name.starts_with("FrozenLake")) =>
        {
            let text = format!(
                "Its {n} states fit no map that is known here; episcope-bridge can serve any Python environment. If it is for a FrozenLake of your own, what are the rows, as in SFF/FHF/FFG?"
            );
            Err(PolicyError::Asks(vec![Question::new(LAKE, text)]))
        }
        _ => chosen,
    }
}

/// Offers each form of an environment whose usual one cannot be assumed.
pub(crate) fn offer(mut question: Question, env: &EnvSpec) -> Question {
    match env.slippery_or_not() {
        Some(forms) => question.choices.extend(forms),
        None => question.choices.push((env.id.clone(), label(&env.id))),
    }
    question
}

/// Lakes are made slippery about as often as not, and few files say which. The RL Zoo's list every argument.
pub(crate) fn about_slipping(loaded: &Loaded, env: &EnvSpec, options: &PolicyOptions) -> Option<Question> {
    env.slippery_or_not()?;
    let tells = |change: &Change| matches!(change, Change::Argument(name, _) if name == "is_slippery");
    let is_known = options.env.is_some()
        || loaded.training.env.is_some()
        || loaded.training.changes.iter().any(tells)
        || loaded.model.declared.env.as_ref().is_some_and(|id| id.contains(":slippery="));
    let text =
        "Its files do not say whether the lake is slippery, which changes the score. Which shall it run on?";
    (!is_known).then(|| offer(Question::new("env", text), env))
}
