//! Which plant a controller was designed on, and which one it runs on.

use episcope_core::problem::Problem;
use episcope_core::setting::Form;
use episcope_core::setting::SettingValues;
use episcope_core::text::counted;
use episcope_envs::plants::{INVERTED_PENDULUM, LEARNED_PENDULUM, Matrix, RESEARCH_CLASSES};
use episcope_envs::{Env, EnvSpec, find, label};

use super::{ask_unless, confirm};
use episcope_policy::controller::Sizes;
use episcope_policy::{PolicyError, Result};

pub struct Plants {
    pub design: Env,
    pub episodes: Env,
}

fn name(id: &str) -> &str {
    id.split(':').next().unwrap_or_default()
}

fn stated<'a>(id: &'a str, setting: &str) -> Option<&'a str> {
    id.rsplit(':').find_map(|part| part.strip_prefix(setting)?.strip_prefix('='))
}

/// The plant, if it fits the weights. Settings that it lacks are dropped, and shapes settle an open observation.
pub fn fitting(id: &str, sizes: Sizes) -> std::result::Result<Env, Problem> {
    let usual = find(name(id))?;
    let has =
        |part: &&str| usual.settings.iter().any(|setting| Some(&*setting.name) == part.split('=').next());
    let own = id.split(':').filter(has).fold(usual.id.clone(), |id, part| format!("{id}:{part}"));
    let mut env = find(&own).map_err(|why| why.cause.trim_end_matches('.').to_owned())?;
    if stated(id, "observation").is_none() && env.observation_space.flat_len() != sizes.observations {
        env = find(&format!("{own}:observation=full"))
            .ok()
            .filter(|full| full.state.len() == sizes.observations)
            .unwrap_or(env);
    }
    let counts = [
        (if sizes.is_convex { sizes.states } else { env.state.len() }, env.state.len(), "state"),
        (sizes.observations, env.observation_space.flat_len(), "observation"),
        (sizes.inputs, env.actions.len(), "input"),
    ];
    match counts.iter().find(|(ours, theirs, _)| ours != theirs) {
        Some((ours, theirs, noun)) => {
            Err(format!("{} has {}, and the weights are for {ours}", label(&env.id), counted(*theirs, noun))
                .into())
        }
        None => Ok(env),
    }
}

/// `None` if the plant is not known, which only the direct form can do without.
pub fn choose(
    facts: &SettingValues,
    sizes: Sizes,
    situation: &str,
    form: &mut Form,
) -> Result<Option<Plants>> {
    let given = facts.get("own-plant").or(facts.get("plant"));
    let research = RESEARCH_CLASSES.iter().map(|(_, id)| *id).filter(|id| fitting(id, sizes).is_ok());
    let choices =
        facts.get("own-plant").map(name).into_iter().chain(research).map(|id| (id.into(), id.into()));
    let choices: Vec<(String, String)> = choices.collect();
    if choices.is_empty() {
        let advice = "no plant here has its sizes; describe the plant in a plant.json beside it";
        return if sizes.is_convex { Err(PolicyError::Refused(advice.into())) } else { Ok(None) };
    }
    let stand_in = sizes.is_convex.then(|| choices[0].0.clone());
    let chosen = form.among("plant", "Designed on", choices, given.map(name).or(stand_in.as_deref()));
    if given.is_some() || sizes.is_convex {
        ask_unless(given.is_some(), situation, "Which plant was it designed on?", form);
    } else {
        form.because("the weights do not say");
    }
    let mut id = match (chosen, given) {
        (Some(chosen), Some(given)) if chosen == name(given) => given.to_owned(),
        (Some(chosen), _) => chosen,

        (None, _) => return Ok(None),
    };

    let is_own = facts.get("own-plant") == Some(&id);
    let has = |setting: &str| {
        !is_own && find(name(&id)).is_ok_and(|env| env.settings.iter().any(|own| own.name == setting))
    };
    let (has_normed, has_factor, known) = (has("normed"), has("factor"), given.unwrap_or_default());
    if has_normed {
        let choices = vec![("true".into(), "Yes".into()), ("false".into(), "No".into())];
        let saved = stated(known, "normed");
        let normed =
            form.among("normed", "Observations divided by the limits", choices, saved.or(Some("true")));
        ask_unless(saved.is_some(), situation, "Were its observations divided by their limits?", form);
        id.extend(normed.map(|normed| format!(":normed={normed}")));
    }
    if has_factor {
        let factor = stated(known, "factor").and_then(|factor| factor.parse().ok());
        id += &format!(":factor={}", form.number("factor", "Factor", factor.unwrap_or(1.0), 0.001..=1000.0));
        form.because(if factor.is_some() {
            "stated beside the weights"
        } else {
            "as in the paper; the weights do not say"
        });
    }
    let design = fitting(&id, sizes).map_err(PolicyError::from)?;
    if sizes.is_convex && design.base_id() == LEARNED_PENDULUM && stated(&id, "A").is_some() {
        let text = "params.json gives the learned plant to about four digits, so the controller's matrices can be recovered only roughly. Should that plant be used?";
        confirm("plant", text, form);
    }

    let is_as_stated = form.settings.iter().all(|setting| !setting.is_changed());
    let own_env = facts.get("env").filter(|_| is_as_stated).unwrap_or(&id);
    let episodes =
        fitting(&own_env.replace(LEARNED_PENDULUM, INVERTED_PENDULUM), sizes).map_err(PolicyError::from)?;
    if facts
        .get("observation-limits")
        .and_then(Matrix::parse)
        .is_some_and(|saved| !has_limits(&episodes, &saved.values))
    {
        let name = if has_factor { "factor" } else { "plant" };
        let plant = label(&episodes.id);
        confirm(
            name,
            &format!(
                "The checkpoint saved other observation limits than {plant}'s. Which {name} was it trained with?"
            ),
            form,
        );
    }
    Ok(Some(Plants { design, episodes }))
}

/// The research code declares the state's limits even where it normalises.
fn has_limits(env: &EnvSpec, saved: &[f64]) -> bool {
    let agree = |env: &EnvSpec| {
        env.observation_space
            .bounds()
            .iter()
            .zip(saved)
            .all(|((_, ours), theirs)| (f64::from(*ours) / theirs - 1.0).abs() < 1e-3)
    };
    agree(env) || find(&env.id_with("normed", Some("false"))).is_ok_and(|env| agree(&env))
}
