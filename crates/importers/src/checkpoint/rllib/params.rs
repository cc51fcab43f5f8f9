//! What a run's `params.json` says about its controller.

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::setting::SettingValues;
use episcope_envs::plants::{LEARNED_MATRICES, LEARNED_PENDULUM, Matrix, RESEARCH_CLASSES};
use serde_json::Value as Json;

use episcope_policy::controller::Sizes;
use episcope_policy::controller::algebra::Algebra;
use episcope_policy::network::Recentred;

/// `ProjRENModel` from `<class 'models.ProjREN.ProjRENModel'>`. Nothing else of the text is kept.
fn last_name(object: &Json) -> Option<&str> {
    let is_foreign = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    object.as_str()?.rsplit(is_foreign).find(|word| !word.is_empty())
}

/// The facts, or why the file is of no use. Plants are given as ids with just the stated settings.
pub fn read(params: &Json, has_own_plant: bool) -> Result<SettingValues, Problem> {
    let model = &params["model"]["custom_model_config"];
    let class = last_name(&params["model"]["custom_model"]).ok_or("it names no custom model")?;
    if !class.contains("REN") && !class.contains("RNN") {
        return Err(format!("it is for a {class:.60}, which is no RNN or REN controller").into());
    }
    let mut facts = SettingValues::default().with("implicit", class.contains("REN"));
    for (fact, key) in [("state-size", "state_size"), ("units", "hidden_size")] {
        facts.set(fact, model[key].as_f64().map(|size| size.to_string()));
    }
    if let Some(name) = last_name(&model["phi_cstor"]) {
        let activation = Recentred::parse(name)
            .map_err(|_| format!("its activation, {name:.60}, is neither Tanh nor LeakyReLU"))?;
        facts.set("activation", Some(activation.name().into()));
    }
    let scaled = match &params["normalize_actions"] {
        Json::Null => true,
        other => other.as_bool().ok_or("its 'normalize_actions' is neither true nor false")?,
    };
    facts.set("scaled", Some(scaled.to_string()));
    if !has_own_plant {
        let env = plant_id(&params["env"], &params["env_config"])?;
        let config =
            if model["plant_config"].is_object() { &model["plant_config"] } else { &params["env_config"] };
        facts.set("plant", plant_id(&model["plant_cstor"], config)?.or(env.clone()));
        facts.set("env", env);
    }
    Ok(facts)
}

fn plant_id(class: &Json, config: &Json) -> Result<Option<String>, Problem> {
    let Some(class) = last_name(class) else { return Ok(None) };
    let known = RESEARCH_CLASSES.iter().find(|(name, _)| name.eq_ignore_ascii_case(class));
    let mut id = known
        .ok_or_else(|| {
            format!("its plant, {class:.60}, is not known here (describe a linear one in plant.json)")
        })?
        .1
        .to_owned();
    let is_learned = id == LEARNED_PENDULUM;
    for name in ["observation", "normed", "factor", "dt"] {
        match &config[name] {
            Json::Null => {}
            Json::String(word)
                if word.len() < 20 && word.chars().all(|letter| letter.is_ascii_alphabetic()) =>
            {
                id += &format!(":{name}={word}")
            }
            value @ (Json::Bool(_) | Json::Number(_)) => id += &format!(":{name}={value}"),
            _ => return Err(format!("its '{name}' cannot be read").into()),
        }
    }
    Ok(Some(if is_learned { id + &learned_settings(&config["model_params"])? } else { id }))
}

/// The learned plant's tensors are printed to about four digits. If they are the known ones, nothing need be set.
fn learned_settings(tensors: &Json) -> Result<String, Problem> {
    let (mut settings, mut are_known) = (String::new(), true);
    for (name, known) in LEARNED_MATRICES {
        let printed = tensors[format!("{name}_T")].as_str().unwrap_or_default();
        let body = printed
            .split_once("[[")
            .and_then(|(_, rest)| rest.rsplit_once("]]"))
            .map_or("", |(body, _)| body);
        let matrix = Matrix::parse(&body.replace("],", ";").replace(['[', ','], " "));
        let matrix =
            matrix.ok_or_else(|| format!("the learned plant's '{name}_T' cannot be read"))?.transposed();
        let agrees = |(printed, full): (&f64, &f64)| {
            (printed - full).abs() <= 5.1e-5 * if body.contains('e') { full.abs() } else { 1.0 }
        };
        are_known &= Matrix::parse(known).is_some_and(|known| {
            known.values.len() == matrix.values.len() && matrix.values.iter().zip(&known.values).all(agrees)
        });
        settings += &format!(":{name}={matrix}");
    }
    Ok(if are_known { String::new() } else { settings })
}

/// Why the facts cannot be those of weights with these sizes.
pub fn conflict(facts: &SettingValues, sizes: Sizes) -> Option<Problem> {
    let number = |name: &str| facts.get(name).map(|text| text.parse().unwrap_or(0));
    if facts.get("implicit").is_some_and(|stated| stated != sizes.is_implicit.to_string()) {
        let (stated, found) = if sizes.is_implicit { ("an RNN", "a REN") } else { ("a REN", "an RNN") };
        return Some(format!("it describes {stated}, and the weights are those of {found}").into());
    }
    if let Some(units) = number("units").filter(|units| *units != sizes.units) {
        return Some(
            format!("its hidden_size is {units}, and the weights have {} units", sizes.units).into(),
        );
    }
    let least = if sizes.is_convex { 1 } else { sizes.states };
    if let Some(states) = number("state-size").filter(|states| !(least..=sizes.states).contains(states)) {
        return Some(
            format!("its state_size is {states}, and the weights are for {} states", sizes.states).into(),
        );
    }
    ["plant", "env"]
        .iter()
        .filter_map(|name| facts.get(name))
        .find_map(|id| super::plant::fitting(id, sizes).err())
}
