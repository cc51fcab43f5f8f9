//! The dense layers of a state dict, however it is wrapped, and which of them give the action.

use episcope_core::text::natural_order;
use episcope_formats::{Array, Value};

use crate::{Result, refusal};

/// Parts of a checkpoint can be shared, so a walk over it needs a budget.
const MOST_VALUES: usize = 20_000;
const DEEPEST: usize = 6;
/// Names that mark a module as off the action's path.
const ASIDE: [&str; 9] = ["critic", "value", "target", "optim", "qf", "vf", "q1", "q2", "std"];

/// The tensors under their dotted names. A state dict may lie in a dict or tuple, or be a whole module.
pub fn flatten(root: &Value) -> Vec<(String, Value)> {
    let (mut tensors, mut budget) = (Vec::new(), MOST_VALUES);
    walk(root, "", DEEPEST * 2, &mut budget, &mut tensors);
    tensors
}

fn walk(value: &Value, prefix: &str, depth: usize, budget: &mut usize, tensors: &mut Vec<(String, Value)>) {
    let is_top = prefix.is_empty() && depth == DEEPEST * 2;
    let items = value.as_list().filter(|items| is_top && items.len() <= 8).unwrap_or_default();
    let numbered = items.iter().enumerate().map(|(index, item)| (index.to_string(), item));
    let named = value.pairs().filter_map(|(key, item)| Some((key.as_str()?.to_owned(), item)));
    for (key, item) in numbered.chain(named) {
        if *budget == 0 || depth == 0 {
            return;
        }
        *budget -= 1;
        match item {
            Value::Array(_) => tensors.push((format!("{prefix}{key}"), item.clone())),
            _ if key.to_lowercase().contains("optim") => {}
            _ if ["_modules", "_parameters", "_buffers"].contains(&key.as_str()) => {
                walk(item, prefix, depth - 1, budget, tensors)
            }
            _ => walk(item, &format!("{prefix}{key}."), depth - 1, budget, tensors),
        }
    }
}

pub fn is_dense_weight(key: &str, value: &Value) -> bool {
    key.ends_with(".weight") && value.as_array().is_some_and(|array| array.shape().len() == 2)
}

pub struct Layers<'a> {
    tensors: Vec<(&'a str, &'a Array)>,
    /// Names, with outputs and inputs, in the file's order.
    dense: Vec<(&'a str, [usize; 2])>,
}

fn is_aside(name: &str) -> bool {
    let name = name.to_lowercase();
    ASIDE.iter().any(|word| name.contains(word)) || name.split('.').any(|part| part == "v" || part == "q")
}

impl<'a> Layers<'a> {
    pub fn new(state_dict: &'a Value) -> Self {
        let entries = state_dict.entries().into_iter();
        let tensors: Vec<_> = entries.filter_map(|(key, value)| Some((key, value.as_array()?))).collect();
        let layer = |&(key, array): &(&'a str, &Array)| {
            Some((key.strip_suffix(".weight")?, <[usize; 2]>::try_from(array.shape()).ok()?))
        };
        Self { dense: tensors.iter().filter_map(layer).collect(), tensors }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.tensors.iter().map(|(key, _)| *key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys().any(|other| other == key)
    }

    pub fn inputs(&self, layer: &str) -> usize {
        self.dense.iter().find(|(name, _)| *name == layer).map_or(0, |(_, [_, inputs])| *inputs)
    }

    /// Every prefix under which a network may lie, shortest first. Target networks are left out.
    pub fn owners(&self) -> Vec<&'a str> {
        let mut owners = vec![""];
        for (name, _) in self.dense.iter().filter(|(name, _)| !name.contains("target")) {
            for (dot, _) in name.match_indices('.') {
                owners.extend(Some(&name[..=dot]).filter(|owner| !owners.contains(owner)));
            }
        }
        owners
    }

    pub fn describe(&self) -> String {
        let layer = |(name, [outputs, inputs]): &(&str, [usize; 2])| format!("{name} ({inputs} → {outputs})");
        self.dense.iter().take(24).map(layer).collect::<Vec<_>>().join(", ")
    }

    /// The layers that are no critic's, if they form one chain. safetensors sorts names, so the file's order
    /// may not be the network's.
    pub fn likely_actor(&self) -> Option<Vec<String>> {
        let mut layers: Vec<_> = self.dense.iter().filter(|(name, _)| !is_aside(name)).collect();
        let is_chain =
            |layers: &[&(&str, [usize; 2])]| layers.windows(2).all(|pair| pair[0].1[0] == pair[1].1[1]);
        if layers.is_sorted_by_key(|(name, _)| *name) || !is_chain(&layers) {
            layers.sort_by(|a, b| natural_order(a.0, b.0));
        }
        (!layers.is_empty() && is_chain(&layers))
            .then(|| layers.iter().map(|(name, _)| (*name).into()).collect())
    }

    /// Each name is that of a layer, or of a module whose layers are all meant.
    pub fn pick(&self, names: &str) -> Result<Vec<String>> {
        let mut path = Vec::new();
        for wanted in names.split([',', ' ']).filter(|name| !name.is_empty()) {
            let wanted = wanted.trim_end_matches(".weight");
            let is_meant = |name: &&str| {
                name.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            let mut found: Vec<_> = self.dense.iter().map(|(name, _)| *name).filter(is_meant).collect();
            if found.is_empty() {
                return Err(refusal!("it has no dense layer '{wanted:.60}', only {}", self.describe()));
            }
            found.sort_by(|a, b| natural_order(a, b));
            path.extend(found.into_iter().map(String::from));
        }
        if path.is_empty() { Err(refusal!("'layers' names no layer")) } else { Ok(path) }
    }

    /// A Gaussian's own parameter, if there is just one.
    pub fn log_std(&self, actions: usize) -> Option<&'a str> {
        let is_it = |(key, array): &&(&str, &Array)| {
            let name = key.rsplit('.').next().unwrap_or_default().replace('_', "");
            name.ends_with("logstd") && array.count() == actions as u64
        };
        if let [(key, _)] = self.tensors.iter().filter(is_it).collect::<Vec<_>>()[..] {
            Some(key)
        } else {
            None
        }
    }

    /// Tensors that are neither on the path, nor a critic's, nor another dense layer's: normalisation layers,
    /// convolutions, recurrent cells and buffers.
    pub fn skipped_by(&self, path: &[String]) -> Vec<&'a str> {
        let is_dense = |key: &str| {
            let layer = key.rsplit_once('.').map_or("", |(layer, _)| layer);
            path.iter().any(|own| own == layer) || self.dense.iter().any(|(name, _)| *name == layer)
        };
        let is_critics = |key: &str| is_aside(&key.replace("std", ""));
        self.keys().filter(|key| !is_dense(key) && !is_critics(key)).collect()
    }
}
