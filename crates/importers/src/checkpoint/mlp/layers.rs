//! The layers of a state dict or module, by kind.

use std::collections::{HashMap, HashSet};

use episcope_containers::{Array, Value};

use crate::checkpoint::contents::{has_text, has_word, is_within, last_part, parent};
use crate::checkpoint::modules::Module;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sizes {
    pub inputs: usize,
    pub outputs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Dense(Sizes),
    /// Layer, batch or RMS normalisation, of this width.
    Norm(usize),
    Prelu,
    /// It holds neither tensors nor modules.
    Bare,
    /// It holds other modules.
    Container,
    /// It holds tensors that are not understood.
    Foreign,
}

#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub module: Option<&'a Module>,
}

pub struct Layers<'a> {
    tensors: Vec<(&'a str, &'a Array)>,
    /// In the file's order.
    pub all: Vec<Layer<'a>>,
    places: HashMap<&'a str, usize>,
}

/// Whether a name marks a critic, a target network or the like, which is off the action's path.
pub fn is_aside(name: &str) -> bool {
    let name = name.to_lowercase().replace("actor_critic", "").replace("actorcritic", "");
    has_text(&name, &["critic", "privileged", "value", "optim", "qf", "vf", "q1", "q2"])
        || is_target(&name)
        || name.split('.').any(|part| part == "v" || part == "q")
        || is_spread(&name)
}

/// Whether a name marks a copy that only training needs.
pub fn is_target(name: &str) -> bool {
    has_text(name, &["target"]) || has_word(name, &["old", "targ", "tgt"]) || name.starts_with("q_next.")
}

/// A name without the modules that hold `all` the layers.
pub fn own_parts<'a>(name: &'a str, all: &[&str]) -> &'a str {
    let holder = ancestors(name).find(|owner| all.iter().all(|other| is_within(other, owner)));
    name[holder.map_or(0, str::len)..].trim_start_matches('.')
}

/// Whether a name is that of a distribution's spread, on which the greedy action does not depend.
pub fn is_spread(name: &str) -> bool {
    has_text(name, &["std", "sigma", "logvar", "log_var", "action_var", "cov_var", "cov_mat"])
}

/// Of a dense layer, or the means of a noisy one.
pub fn is_layer_weight(key: &str, value: &Value) -> bool {
    ["weight", "weight_mu", "mu_weight", "w_mu", "mu_w", "mu_W"].contains(&last_part(key))
        && value.as_array().is_some_and(|array| array.shape().len() == 2)
}

pub fn is_numbered(name: &str) -> bool {
    last_part(name).parse::<u32>().is_ok()
}

pub fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| (!name.is_empty()).then(|| parent(name))).skip(1)
}

fn kind(name: &str, own: &[(&str, &Array)], module: Option<&Module>) -> Kind {
    let shape = |wanted: &str| own.iter().find(|(key, _)| *key == wanted).map(|(_, array)| array.shape());
    let has_only = |known: &[&str]| own.iter().all(|(key, _)| known.contains(key));
    let class = module.map_or("", Module::class);
    let may_be = |classes: &[&str]| {
        class.is_empty() || (classes.contains(&class) && module.is_some_and(Module::is_torchs))
    };
    let is_affine = has_only(&["weight", "bias"]);
    match (shape("weight"), shape("running_mean")) {
        _ if own.is_empty() => Kind::Bare,
        (Some(&[outputs, inputs]), _) if is_affine && may_be(&["Linear"]) && inputs.min(outputs) > 0 => {
            let is_table = class.is_empty() && shape("bias").is_none() && has_text(name, &["emb"]);
            if is_table { Kind::Foreign } else { Kind::Dense(Sizes { inputs, outputs }) }
        }
        (_, Some(&[width]))
            if has_only(&["weight", "bias", "running_mean", "running_var", "num_batches_tracked"])
                && shape("weight").or(shape("num_batches_tracked")).is_some()
                && may_be(&["BatchNorm1d", "SyncBatchNorm"]) =>
        {
            Kind::Norm(width)
        }
        (Some([_]), _) if is_affine && class == "PReLU" => Kind::Prelu,
        // Without a bias or a class, it could as well be a PReLU or an RMS norm.
        (Some(&[width]), _)
            if is_affine
                && may_be(&["LayerNorm", "RMSNorm"])
                && (shape("bias").is_some() || !class.is_empty()) =>
        {
            Kind::Norm(width)
        }
        _ => Kind::Foreign,
    }
}

impl<'a> Layers<'a> {
    pub fn new(state_dict: &'a Value, modules: &'a [Module]) -> Self {
        let entries = state_dict.entries().into_iter();
        let tensors: Vec<_> = entries.filter_map(|(key, value)| Some((key, value.as_array()?))).collect();
        let mut own: HashMap<&str, Vec<_>> = HashMap::new();
        for &(key, array) in &tensors {
            own.entry(parent(key)).or_default().push((last_part(key), array));
        }
        let by_name: HashMap<_, _> = modules.iter().map(|module| (module.name.as_str(), module)).collect();
        let named = modules.iter().map(|module| module.name.as_str());
        let mut names: Vec<&str> = named.chain(tensors.iter().map(|(key, _)| parent(key))).collect();
        let mut containers = HashSet::new();
        for index in 0..names.len() {
            names.extend(ancestors(names[index]).filter(|name| containers.insert(*name)));
        }
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for name in names {
            places.entry(name).or_insert_with(|| {
                let (module, own) =
                    (by_name.get(name).copied(), own.get(name).map_or(&[][..], Vec::as_slice));
                let kind = if containers.contains(name) { Kind::Container } else { kind(name, own, module) };
                all.push(Layer { name, kind, module });
                all.len() - 1
            });
        }
        Self { tensors, all, places }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.tensors.iter().map(|(key, _)| *key)
    }

    pub fn tensor(&self, key: &str) -> Option<&'a Array> {
        self.tensors.iter().find(|(other, _)| *other == key).map(|(_, array)| *array)
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<Layer<'a>> {
        self.place(name).map(|place| self.all[place])
    }

    pub fn module(&self, name: &str) -> Option<&'a Module> {
        self.get(name)?.module
    }

    /// Zero for what is no dense layer.
    pub fn sizes(&self, name: &str) -> Sizes {
        match self.get(name).map(|layer| layer.kind) {
            Some(Kind::Dense(sizes)) => sizes,
            _ => Sizes::default(),
        }
    }

    pub fn dense(&self) -> impl Iterator<Item = (&'a str, Sizes)> {
        self.all.iter().filter_map(|layer| match layer.kind {
            Kind::Dense(sizes) => Some((layer.name, sizes)),
            _ => None,
        })
    }

    pub fn describe(&self) -> String {
        let layer =
            |(name, Sizes { inputs, outputs }): (&str, Sizes)| format!("{name} ({inputs} → {outputs})");
        self.dense().take(24).map(layer).collect::<Vec<_>>().join(", ")
    }
}

impl Layer<'_> {
    pub fn is_dense(&self) -> bool {
        matches!(self.kind, Kind::Dense(_))
    }

    pub fn is_norm(&self) -> bool {
        matches!(self.kind, Kind::Norm(_))
    }

    pub fn is_activation(&self) -> bool {
        self.module.is_some_and(Module::is_activation)
    }

    /// It has no weights, and the file does not say what it computes.
    pub fn is_blank(&self) -> bool {
        self.kind == Kind::Bare
            && !self.module.is_some_and(Module::is_torchs)
            && self.module.and_then(Module::function).is_none()
    }

    /// Its name, with its class if that is known.
    pub fn describe(&self) -> String {
        match self.module.map_or("", Module::class) {
            "" => format!("'{}'", self.name),
            class => format!("'{}' ({class})", self.name),
        }
    }
}
