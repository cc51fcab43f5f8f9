//! Q-networks that are more than a chain: dueling streams, distributions over atoms, and a target beside them.

use episcope_core::policy::HeadKind;

use super::gaps::belongs_elsewhere;
use super::layers::{Layers, is_aside, is_numbered, is_spread, is_target, own_parts};
use super::steps::Answers;
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::contents::{has_text, has_word, last_part};
use crate::checkpoint::q_values;
use episcope_policy::Result;
use episcope_policy::model::{Declared, Ending};
use episcope_policy::network::Id;

fn is_chain(layers: &Layers, names: &[&str]) -> bool {
    names.windows(2).all(|pair| layers.sizes(pair[0]).outputs == layers.sizes(pair[1]).inputs)
}

fn outputs(layers: &Layers, names: &[&str]) -> usize {
    names.last().map_or(0, |name| layers.sizes(name).outputs)
}

fn online<'a>(layers: &Layers<'a>) -> Vec<&'a str> {
    layers.dense().map(|(name, _)| name).filter(|name| !is_target(name)).collect()
}

/// The layers of a network of several outputs that was saved with nothing but its target, as DQN's is.
pub fn beside_target<'a>(layers: &Layers<'a>) -> Option<Vec<&'a str>> {
    let own = online(layers);
    let targets = layers.dense().filter(|(name, _)| is_target(name)).map(|(_, sizes)| sizes);
    let is_twin = targets.eq(own.iter().map(|name| layers.sizes(name)));
    let is_actors = |name: &&str| has_word(name, &["actor", "pi", "mu"]) || is_spread(name);
    // PPO keeps an old copy of its policy.
    let is_old = |(name, _): (&str, _)| has_word(name, &["old"]) && has_word(name, &["policy"]);
    let is_other = own.iter().any(is_actors) || layers.dense().any(is_old);
    (is_twin && is_chain(layers, &own) && outputs(layers, &own) > 1 && !is_other).then_some(own)
}

/// A trunk that feeds a stream for the actions and another for the state's value.
pub struct Streams<'a> {
    trunk: Vec<&'a str>,
    /// Both with the trunk.
    pub actions: Vec<&'a str>,
    value: Vec<&'a str>,
    /// Otherwise they are an actor and its critic.
    is_dueling: bool,
}

impl<'a> Streams<'a> {
    pub fn find(layers: &Layers<'a>) -> Option<Self> {
        let all = online(layers);
        let (mut trunk, mut actions, mut value, mut is_named_so) =
            (Vec::new(), Vec::new(), Vec::new(), false);
        for &name in &all {
            let own = own_parts(name, &all);
            let is_advantage = has_text(own, &["adv"]) || own.split(['.', '_']).any(|word| word == "A");
            is_named_so |= is_advantage;
            match () {
                () if is_advantage || has_word(own, &["a", "pi"]) => actions.push(name),
                () if has_text(own, &["value"]) || has_word(own, &["v", "val"]) => value.push(name),
                () if is_aside(own) => return None,
                () => trunk.push(name),
            }
        }
        let (scores, atoms) = (outputs(layers, &actions), outputs(layers, &value));
        let [actions, value] = [actions, value].map(|own| [&trunk[..], &own].concat());
        let fits = atoms > 0 && scores > atoms && scores.is_multiple_of(atoms);
        let is_dueling = is_named_so || (atoms > 1 && !actions.iter().any(|name| has_word(name, &["pi"])));
        (fits && is_chain(layers, &actions) && is_chain(layers, &value)).then_some(Self {
            trunk,
            actions,
            value,
            is_dueling,
        })
    }

    /// Of two last layers of the trunk that keep its width, one may serve each stream.
    pub fn is_sure(&self, layers: &Layers) -> bool {
        let width = outputs(layers, &self.trunk);
        let keeps_width = |name: &&str| layers.sizes(name).inputs == width && !is_numbered(name);
        !matches!(self.trunk[..], [.., first, second] if [first, second].iter().all(keeps_width))
    }
}

/// The tensor that holds the returns over which each action has a distribution, as in C51.
pub fn atoms<'a>(layers: &Layers<'a>, dense: &[&str]) -> Option<&'a str> {
    let width = outputs(layers, dense);
    layers.keys().find(|key| {
        let count = layers.tensor(key).map_or(0, |array| array.count() as usize);
        ["atoms", "support", "supports", "z_atoms", "atom_values"].contains(&last_part(key))
            && (2..width).contains(&count)
            && width.is_multiple_of(count)
            && !belongs_elsewhere(layers, dense, key)
    })
}

pub struct QNetwork<'a, 'b> {
    pub layers: &'b Layers<'a>,
    pub streams: Option<&'b Streams<'a>>,
    pub atoms: Option<&'a str>,
}

impl<'a, 'b> QNetwork<'a, 'b> {
    pub fn of(layers: &'b Layers<'a>, streams: Option<&'b Streams<'a>>, dense: &[&str]) -> Option<Self> {
        let (streams, atoms) =
            (streams.filter(|own| own.is_dueling && own.actions == dense), atoms(layers, dense));
        (streams.is_some() || atoms.is_some()).then_some(Self { layers, streams, atoms })
    }

    pub fn name(&self) -> &'static str {
        match (self.streams, self.atoms) {
            (None, _) => "C51",
            (Some(own), None) if outputs(self.layers, &own.value) == 1 => "Dueling DQN",
            _ => "Dueling C51",
        }
    }

    /// `results` are the input and the output of each dense layer on the action's path.
    pub fn finish(&self, assembly: &mut Assembly, results: &[Id], answers: &Answers) -> Result<Declared> {
        let mut x = results[results.len() - 1];
        let saved = self.atoms.map(|key| assembly.weights.take(key)).transpose()?;
        let mut count = saved.as_ref().map_or(1, Vec::len);
        if let Some(Streams { trunk, value, .. }) = self.streams {
            let value = answers.run(assembly, self.layers, value, trunk.len(), results[trunk.len()])?;
            count = count.max(assembly.builder.width(value));
            x = q_values::dueling(&mut assembly.builder, x, value, count)?;
        }
        // Any even steps give the same greedy action, though not the true values.
        let are_values = saved.is_some() || count == 1;
        if count > 1 {
            let atoms = saved.unwrap_or_else(|| q_values::evenly(0.0, 1.0, count));
            x = q_values::expectation(&mut assembly.builder, x, &atoms)?;
        }
        assembly.expose(if are_values { "q_values" } else { "scores" }, x, Ending::Unbounded);
        Ok(Declared { head: are_values.then_some(HeadKind::QValues), ..Declared::default() })
    }
}
