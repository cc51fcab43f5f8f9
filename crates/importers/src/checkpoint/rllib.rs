//! RNN and REN controllers, in an RLlib 1.x checkpoint or a state dict, with the run's `params.json`.

mod params;
mod plant;

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::{Value, pickle};
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::{brief, counted, file_name};
use episcope_envs::plants::design;

use super::assembly::Assembly;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use episcope_policy::controller::{Controller, Sizes};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Builder, Recentred, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const CRITIC: [&str; 3] = ["value.0", "value.2", "value.4"];

fn holds_controller(state_dict: &Value) -> bool {
    ["X_cstor", "AK_tT"].iter().any(|key| state_dict.get(key).is_some())
}

/// The state dict itself, or one saved under a key.
fn bare_weights(root: &Value) -> Option<&Value> {
    std::iter::once(root).chain(root.pairs().map(|(_, value)| value)).find(|value| holds_controller(value))
}

pub(super) const LAYOUT: Layout = Layout { is_pickled: true, companions, ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    matches!(root.get("worker"), Some(Value::Bytes(_))) || bare_weights(root).is_some()
}

fn companions(model: &str, tree: &Tree) -> Vec<String> {
    let is_in_run = tree.folder_name(model).starts_with("checkpoint");
    let nearest = |name: &str| (0..=usize::from(is_in_run)).find_map(|up| tree.find(model, up, name));
    // The last two are not read, but are no rollouts either.
    let names = ["params.json", "plant.json", "params.pkl", &format!("{}.tune_metadata", file_name(model))];
    names.into_iter().filter_map(nearest).collect()
}

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let companion =
        |name: &str| companions.iter().find(|file| file_name(&file.path) == name).map(|file| &file.data);
    let own_plant = companion("plant.json").map(crate::plant_file::read).transpose();
    let own_plant = own_plant.map_err(|why| refusal!("plant.json: {why}"))?;
    let params = companion("params.json").map(crate::plant_file::json).transpose();
    let params = params.map_err(|why| refusal!("params.json: {why}"))?;
    let mut facts = match params.map(|params| params::read(&params, own_plant.is_some())) {
        Some(Ok(facts)) => facts.with("params", "read"),
        Some(Err(why)) => SettingValues::default().with("problem", why),
        None => SettingValues::default(),
    };
    facts.set("own-plant", own_plant);
    let weights = match root.get("worker") {
        Some(Value::Bytes(bytes)) => worker_weights(&pickle::load(bytes)?, &mut facts)?,
        _ => bare_weights(root).cloned().unwrap_or_default(),
    };
    Ok((facts, Value::dict(weights.entries().into_iter().map(|(name, value)| (name, value.clone())))))
}

fn worker_weights(worker: &Value, facts: &mut SettingValues) -> Result<Value> {
    for (_, filter) in worker.get("filters").into_iter().flat_map(Value::pairs) {
        let name = filter.class_name().and_then(|class| class.rsplit('.').next()).unwrap_or("unknown");
        if name != "NoFilter" {
            return Err(refusal!(
                "it filters observations with {name:.60}, which is not supported; only NoFilter is"
            ));
        }
    }
    let policies = worker.get("state").map(Value::entries).unwrap_or_default();
    let (name, policy) = match policies[..] {
        [only] => only,
        _ => *policies
            .iter()
            .find(|(name, _)| *name == "default_policy")
            .ok_or_else(|| refusal!("this RLlib checkpoint has no 'default_policy'"))?,
    };
    let weights = bare_weights(policy).ok_or_else(|| {
        refusal!("this RLlib checkpoint holds no RNN or REN controller; export other models to ONNX")
    })?;
    if let Some(Value::Object(spec)) = worker.get("policy_specs").and_then(|specs| specs.get(name)) {
        let high = spec
            .arguments
            .get(1)
            .and_then(|space| space.get("high")?.as_array().filter(|high| high.count() <= 64)?.to_f64().ok());
        facts.set(
            "observation-limits",
            high.map(|high| high.iter().map(|limit| format!("{limit} ")).collect()),
        );
    }
    Ok(weights.clone())
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let mut weights = Weights::new(&checkpoint.state_dict, "the controller");
    let sizes = Sizes::of(&weights)?;
    let all = &checkpoint.facts;
    let problem = all.get("problem").map(Into::into).or_else(|| params::conflict(all, sizes));
    let mut unaided = SettingValues::default();
    ["own-plant", "observation-limits"]
        .into_iter()
        .for_each(|name| unaided.set(name, all.get(name).map(Into::into)));
    let facts = if problem.is_some() { &unaided } else { all };
    let situation = match (&problem, facts.get("params")) {
        (Some(why), _) => format!("params.json is not used, because {why}"),
        (None, None) => "params.json is missing".into(),
        _ => "params.json is incomplete".into(),
    };

    let plants = plant::choose(facts, sizes, &situation, form);
    let stated = facts.get("activation").and_then(|name| Recentred::parse(name).ok());
    let activation = form.choice("activation", "Activation", stated.unwrap_or(Recentred::Tanh));
    ask_unless(stated.is_some(), &situation, "Which activation does the controller have?", form);
    let mut own_states = sizes.states;
    if sizes.is_convex {
        let choices = (1..=sizes.states).map(|size| (size.to_string(), size.to_string())).collect();
        let (stated, all) = (facts.get("state-size"), sizes.states.to_string());
        let size = form.among("state-size", "Controller states", choices, stated.or(Some(&all)));
        own_states = size.and_then(|size| size.parse().ok()).unwrap_or(own_states);
        ask_unless(stated.is_some(), &situation, "How many states does the controller have?", form);
    }
    let plants = plants?;

    let model = plants.as_ref().and_then(|plants| design(&plants.design));
    let controller = match &model {
        Some(model) if sizes.is_convex => {
            Controller::convex(&mut weights, sizes, activation, model, own_states)?
        }
        _ => Controller::direct(&mut weights, sizes, activation)?,
    };
    let growth = model.and_then(|model| controller.growth_near_origin(&model));
    let instability = growth.filter(|growth| sizes.is_convex && *growth > 1.0001).map(|growth| {
        format!(
            "It does not stabilise its design plant near the origin (growth of {} a step).",
            brief(growth)
        )
    });
    if let Some(instability) = &instability {
        confirm("plant", &format!("{instability} Was it designed on this plant, with these settings?"), form);
    }
    let scaling = format!(
        "{situation}, and the weights do not say how actions are scaled. Were they rescaled to the plant's limits, as RLlib does by default?"
    );
    let scaling = Question::new("scaling", scaling).or("rescale", "Rescaled").or("clip", "Used as they are");

    let declared = Declared {
        env: plants.map(|plants| plants.episodes.id.clone()),
        head: Some(if weights.shape("log_stds").is_some() { HeadKind::Gaussian } else { HeadKind::Action }),
        scaling: facts
            .get("scaled")
            .map(|scaled| if scaled == "true" { Scaling::Rescale } else { Scaling::Clip }),
        keeps_tiny_actions: true,
        trained_with_statistics: Some(false),
        doubts: Vec::from_iter(facts.get("scaled").is_none().then_some(scaling)),
        // The user has chosen or confirmed the plant.
        warnings: Vec::from_iter(instability.filter(|_| form.is_answered("plant"))),
        ..Declared::default()
    };
    let origin = format!(
        "{} controller, {} form",
        if sizes.is_implicit { "REN" } else { "RNN" },
        if sizes.is_convex { "convex" } else { "direct" }
    );
    let architecture =
        format!("{}, {}, {}", counted(own_states, "state"), counted(sizes.units, "unit"), activation.label());
    let mut assembly = Assembly::new(checkpoint, sizes.observations, own_states);
    assemble(&mut assembly, &controller, sizes)?;
    Ok(assembly.finish(origin, architecture, Declared { controller: Some(Rc::new(controller)), ..declared }))
}

/// Makes a question of the last setting, unless the run's files state it.
fn ask_unless(is_stated: bool, situation: &str, question: &str, form: &mut Form) {
    form.because(if is_stated { "stated beside the weights" } else { "the weights do not say" });
    if !is_stated {
        form.question(&format!("{situation}, and the weights do not say all. {question}"));
    }
}

/// Asks about a setting that other evidence contradicts, unless other questions come first.
fn confirm(name: &str, question: &str, form: &mut Form) {
    let place = form.settings.iter().position(|setting| setting.name == name);
    if let Some(place) = place.filter(|_| form.questions.is_empty()) {
        form.settings[place..].rotate_left(1);
        form.question(question);
        form.settings[place..].rotate_right(1);
    }
}

fn assemble(assembly: &mut Assembly, controller: &Controller, sizes: Sizes) -> Result<()> {
    let [_, input, next_state] = controller.wire(&mut assembly.builder, Builder::STATE, Builder::INPUT);
    assembly.next_state.push(next_state);
    assembly.expose("mean", input, Ending::Unbounded);
    if assembly.weights.shape("log_stds").is_some() {
        let log_std = assembly.weights.take("log_stds")?;
        if log_std.len() != sizes.inputs {
            return Err(refusal!("'log_stds' does not have one value for each input"));
        }
        let log_std = assembly.builder.constant(log_std);
        assembly.expose("log_std", log_std, Ending::Unbounded);
    }
    // Control does not need the critic, so one of another shape is left out.
    let value = CRITIC.iter().try_fold(Builder::INPUT, |x, layer| {
        let x = if x == Builder::INPUT { x } else { assembly.builder.unary(Unary::Tanh, x) };
        assembly.dense(layer, x).ok()
    });
    if let Some(value) = value.filter(|value| assembly.builder.width(*value) == 1) {
        assembly.expose("value", value, Ending::Unbounded);
    }
    Ok(())
}
