//! The critic that was saved with an actor: a network of its own, a head on the actor's trunk, or twin Q-networks.

use std::rc::Rc;

use super::gaps;
use super::layers::{Layers, is_aside, is_spread, is_target, own_parts};
use super::route::ACTORS_WORDS;
use super::steps::Answers;
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::contents::{has_word, is_within, parent};
use crate::checkpoint::{Checkpoint, modules, trainer};
use episcope_policy::critic::Critic;
use episcope_policy::network::Builder;
use episcope_policy::{Result, refusal};

/// The dense layers that serve neither the actor nor a target, if they look like a critic's.
pub fn layers_beside<'a>(layers: &Layers<'a>, actor: &[&str]) -> Vec<&'a str> {
    let others = layers.dense().map(|(name, _)| name);
    let others: Vec<_> =
        others.filter(|name| !actor.contains(name) && !is_target(name) && !is_spread(name)).collect();
    let joined = layers.sizes(actor[0]).inputs + layers.sizes(actor[actor.len() - 1]).outputs;
    let is_critics =
        |name: &&str| is_aside(name) || has_word(name, &["v", "val"]) || layers.sizes(name).inputs == joined;
    if others.iter().any(is_critics) { others } else { Vec::new() }
}

/// It is taken to have the actor's activation, unless its modules name another.
pub fn build(checkpoint: &Rc<Checkpoint>, actor: &[String], answers: &Answers) -> Result<Critic> {
    let modules = modules::stored(&checkpoint.facts).unwrap_or_default();
    let layers = Layers::new(&checkpoint.state_dict, &modules);
    let actor: Vec<&str> = actor.iter().filter_map(|name| Some(layers.get(name)?.name)).collect();
    let (observations, actions) =
        (layers.sizes(actor[0]).inputs, layers.sizes(actor[actor.len() - 1]).outputs);
    let others = layers_beside(&layers, &actor);
    let mut chains: Vec<_> = others.split_inclusive(|name| layers.sizes(name).outputs == 1).collect();
    // The first SAC has a value network beside its Q-networks.
    let inputs_of = |chain: &[&str]| layers.sizes(chain[0]).inputs;
    let has_q = chains.iter().any(|chain| inputs_of(chain) == observations + actions);
    chains.retain(|chain| !has_q || inputs_of(chain) != observations);
    let first = *chains.first().filter(|_| has_q || chains.len() == 1).ok_or_else(unclear)?;

    let is_shared = |name: &&&str| !has_word(own_parts(name, &[name, first[0]]), &ACTORS_WORDS);
    let mut trunk: Vec<&str> = actor[..actor.len() - 1].iter().take_while(is_shared).copied().collect();
    let follows_trunk = trunk.last().is_some_and(|last| layers.sizes(last).outputs == inputs_of(first));
    match (follows_trunk, trainer::reads(inputs_of(first), observations, actions)) {
        (true, Ok(_)) => return Err(unclear()),
        (true, Err(_)) => {}
        (false, reads) => reads.map(|_| trunk.clear())?,
    }
    let inputs = if follows_trunk { observations } else { inputs_of(first) };
    let (mut assembly, mut heads) = (Assembly::new(checkpoint, inputs, 0), Vec::new());
    let names: Vec<_> =
        (1..=chains.len()).map(|number| if has_q { format!("q{number}") } else { "value".into() }).collect();
    for (chain, name) in chains.iter().zip(&names) {
        let path = [&trunk[..], chain].concat();
        let gaps = gaps::find(&layers, &path, &path);
        let is_in_gap = |owner: &str| {
            gaps.iter()
                .flat_map(|gap| gap.layers.iter().chain(&gap.loose_norms))
                .any(|layer| layer.name == owner)
        };
        // A module that is the critic's alone must hold nothing more.
        let home = Some(parent(chain[0])).filter(|home| !actor.iter().any(|name| is_within(name, home)));
        let is_placed = |key: &str| others.contains(&parent(key)) || is_in_gap(parent(key));
        let has_more =
            home.is_some_and(|home| layers.keys().any(|key| is_within(key, home) && !is_placed(key)));
        if has_more || !gaps[path.len()].layers.is_empty() {
            return Err(unclear());
        }
        heads.push((name.as_str(), answers.run(&mut assembly, &layers, &path, 0, Builder::INPUT)?));
    }
    assembly.into_critic(&heads, trainer::reads(inputs, observations, actions)?, &[])
}

fn unclear() -> episcope_policy::PolicyError {
    refusal!("the file does not show how the layers of its critic are connected")
}
