//! An MLP in a state dict or a module saved whole: one of CleanRL's agents, or any chain of dense layers.

mod cleanrl;
mod critic;
mod ending;
mod gaps;
mod layers;
mod leftovers;
mod route;
mod steps;
mod streams;

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::choice::Choice;
use episcope_core::setting::{Form, SettingValues};

use self::cleanrl::Agent;
use self::ending::Ends;
use self::layers::{Layer, Layers};
use self::steps::{Answers, Step};
use self::streams::{QNetwork, Streams};
use super::assembly::Assembly;
use super::contents::{self, Contents, is_within};
use super::modules::{self, Nonlinearity};
use super::statistics::Statistics;
use super::{Checkpoint, Layout, noisy};
use episcope_policy::Result;
use episcope_policy::model::Model;
use episcope_policy::network::Builder;

/// The fact that the file's name ends as CleanRL's scripts end it.
pub const SAVED_BY_CLEANRL: &str = "saved-by-cleanrl";
const HAS_NOISY_LAYERS: &str = "noisy";

pub(super) const LAYOUT: Layout = Layout::single(recognises);

fn recognises(root: &Value) -> bool {
    contents::flatten(root).iter().any(|(key, value)| layers::is_layer_weight(key, value))
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    // A lone layer has no name of its own.
    let root = if root.get("_parameters").unwrap_or(root).get("weight").is_some() {
        Value::dict([("linear", root.clone())])
    } else {
        root.clone()
    };
    let mut contents = Contents::complete(&root)?;
    let is_noisy = noisy::take_means(&mut contents);
    let mut facts = contents.facts();
    facts.set(HAS_NOISY_LAYERS, is_noisy.then(|| "true".into()));
    Ok((facts, Value::dict(contents.tensors)))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    // No answer to a question would mend a refusal.
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, modules) = (&checkpoint.facts, modules::stored(&checkpoint.facts));
    let layers = Layers::new(&checkpoint.state_dict, modules.as_deref().unwrap_or_default());
    if layers.dense().next().is_none() {
        leftovers::refuse_unsupported(&layers, &[])?;
    }
    let layout = Agent::recognise(&layers);
    let (streams, twin) = (Streams::find(&layers), streams::beside_target(&layers));
    let path = layout.as_ref().map(|(_, path)| path.clone());
    let path = path.or(streams.as_ref().filter(|own| own.is_sure(&layers)).map(|own| own.actions.clone()));
    // A Q-network may be named as a critic is.
    let is_named_as_critic = |path: &Vec<&str>| path.iter().all(|name| layers::is_aside(name));
    let placed = route::choose(&layers, path.or(twin.clone().filter(is_named_as_critic)), form)?;
    let dense: Vec<_> = placed.iter().copied().filter(|name| layers.sizes(name).inputs > 0).collect();
    leftovers::refuse_unsupported(&layers, &dense)?;
    let inputs = layers.sizes(dense[0]).inputs;
    let statistics = Statistics::find(checkpoint, dense[0], inputs);
    let mut gaps = gaps::find(&layers, &dense, &placed);
    let is_normaliser =
        |layer: &Layer| statistics.module().is_some_and(|module| is_within(layer.name, module));
    gaps[0].layers.retain(|layer| !is_normaliser(layer));
    gaps[0].seam = Some(0);

    let layout = layout.filter(|(_, own)| *own == dense && cleanrl::is_plain(&gaps)).map(|(agent, _)| agent);
    let is_cleanrl_file = facts.get(SAVED_BY_CLEANRL).is_some();
    // A policy that was stored without its modules keeps the activation that gave its stored results.
    let original =
        layout.filter(|agent| modules.is_none() || agent.is_unchanged(&layers, &dense, is_cleanrl_file));
    let stated = facts.get(contents::ACTIVATION).and_then(|name| Nonlinearity::parse(name).ok());
    let known = stated.map(|kind| (kind, "stated in the file"));
    let known = known.or(original.map(|agent| (agent.activation(), "as in CleanRL, whose layout it has")));
    let mut steps = steps::arrange(&layers, &dense, &gaps, known, form)?;

    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let (mut features, mut x) = (Builder::INPUT, Builder::INPUT);
    let mut results = vec![x];
    for step in &steps {
        (features, x) = (x, step.run(&mut assembly, x)?);
        results.extend(matches!(step, Step::Layer(layer) if layer.is_dense()).then_some(x));
    }
    let (answers, q_network) = (Answers::of(form), QNetwork::of(&layers, streams.as_ref(), &dense));
    if q_network.is_none() && !critic::layers_beside(&layers, &dense).is_empty() {
        let (actor, answers): (Vec<String>, _) =
            (dense.iter().map(|name| (*name).into()).collect(), answers.clone());
        assembly.critic = Some(Box::new(move |checkpoint| critic::build(checkpoint, &actor, &answers)));
    }
    // Many other networks have the names of CleanRL's discrete agents.
    let agent = original.or(layout.filter(|agent| !matches!(agent, Agent::Ppo | Agent::Dqn)));
    let mut declared = match (&q_network, agent) {
        (Some(q_network), _) => {
            leftovers::refuse_ending(&gaps[dense.len()])?;
            q_network.finish(&mut assembly, &results, &answers)?
        }
        (_, Some(agent)) => {
            cleanrl::head(&mut assembly, agent, &cleanrl::owner(agent, dense[0]), features, x)?
        }
        _ => {
            let name = if twin.as_ref() == Some(&dense) { "q_values" } else { "output" };
            let (gap, has_statistics) = (&gaps[dense.len()], statistics.module().is_some());
            let ends =
                Ends { layers: &layers, dense: &dense, gap, has_statistics, is_settled: modules.is_none() };
            let (declared, added) = ends.finish(&mut assembly, name, x, form)?;
            steps.extend(added);
            declared
        }
    };
    let usual_clip = cleanrl::doubt_statistics(&layers, &mut declared);
    statistics.declare(usual_clip, form, &mut declared)?;
    declared.env = facts.get(contents::ENV).map(Into::into);

    let is_placed =
        |key: &str| gaps.iter().flat_map(|gap| &gap.loose_norms).any(|norm| is_within(key, norm.name));
    let unused: Vec<_> =
        assembly.weights.unused().filter(|key| !is_placed(key) && !statistics.accounts_for(key)).collect();
    leftovers::ask(&layers, &dense, &unused, &gaps::loose(&layers, &dense, &gaps), form);

    let is_whole = layers.module(dense[0]).is_some_and(|module| module.is_torchs());
    let origin = match (q_network.map(|own| own.name()), agent) {
        (name, Some(agent)) => format!("{}, laid out as CleanRL's", name.unwrap_or(agent.name())),
        (name, None) => {
            format!(
                "{} from a {}",
                name.unwrap_or("MLP"),
                if is_whole { "saved module" } else { "state dict" }
            )
        }
    };
    let mut architecture = describe(&layers, &dense, &steps);
    architecture.extend(facts.get(HAS_NOISY_LAYERS).map(|_| ", noisy layers at their means"));
    Ok(assembly.finish(origin, architecture, declared))
}

fn describe(layers: &Layers, dense: &[&str], steps: &[Step]) -> String {
    let mut text = layers.sizes(dense[0]).inputs.to_string();
    text.extend(dense.iter().map(|name| format!(" → {}", layers.sizes(name).outputs)));
    let labels: Vec<_> = steps.iter().filter_map(|step| step.label(layers)).collect();
    let distinct = labels.iter().enumerate().filter(|(index, label)| !labels[..*index].contains(label));
    text.extend(distinct.map(|(_, label)| format!(", {label}")));
    text
}
