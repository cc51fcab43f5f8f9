//! All that a torch checkpoint says about its network, however the state dict or module is wrapped.

use std::collections::HashSet;
use std::rc::Rc;

use episcope_containers::blob::Blob;
use episcope_containers::{Array, ByteOrder, Element, Object, Value, torch};
use episcope_core::choice::Choice;
use episcope_core::setting::SettingValues;

use super::modules::{self, Module, Nonlinearity};
use super::statistics;
use episcope_policy::{Result, refusal};

/// Parts of a checkpoint can be shared, so a walk over it needs a budget.
const MOST_VALUES: usize = 100_000;
/// Of tensors, and of modules.
const MOST_PARTS: usize = 2_000;
const DEEPEST: usize = 32;
const LONGEST_NAME: usize = 400;
const LONGEST_LIST_OF_NETWORKS: usize = 64;

/// The facts that name the environment and the activation, where the trainer's settings were saved too.
pub const ENV: &str = "env";
pub const ACTIVATION: &str = "activation";

#[derive(Default)]
pub struct Contents {
    /// Under their dotted names.
    pub tensors: Vec<(String, Value)>,
    pub modules: Vec<Module>,
    /// What is neither a tensor nor holds one.
    plain: Vec<(String, Value)>,
    seen_modules: HashSet<*const Object>,
    visited: usize,
    is_cut: bool,
}

pub fn flatten(root: &Value) -> Vec<(String, Value)> {
    Contents::of(root).tensors
}

pub fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

/// The name of the module that holds a tensor or another module. The top one's is empty.
pub fn parent(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(parent, _)| parent)
}

pub fn child(parent: &str, name: &str) -> String {
    if parent.is_empty() || name.is_empty() { format!("{parent}{name}") } else { format!("{parent}.{name}") }
}

/// Whether a name is `owner` or lies below it.
pub fn is_within(name: &str, owner: &str) -> bool {
    owner.is_empty() || name.strip_prefix(owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// `ob`, `rms` and `mean`, from `ob_rms.mean`.
pub fn words(name: &str) -> Vec<String> {
    let words = name.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

pub fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

pub fn has_text(name: &str, wanted: &[&str]) -> bool {
    let name = name.to_lowercase();
    wanted.iter().any(|text| name.contains(text))
}

/// Whether a text is an id such as `CartPole-v1`, and so no path.
pub fn is_env_id(text: &str) -> bool {
    text.len() < 60
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        && text.rsplit_once("-v").is_some_and(|(_, version)| version.parse::<u8>().is_ok())
}

impl Contents {
    pub fn of(root: &Value) -> Self {
        let mut contents = Self::default();
        match root.as_list() {
            Some(items) if items.len() <= LONGEST_LIST_OF_NETWORKS => {
                for (index, item) in items.iter().enumerate() {
                    contents.visit(item, &index.to_string(), 1);
                }
            }
            _ => contents.visit(root, "", 0),
        }
        contents
    }

    /// As [`Self::of`], for those who must miss nothing.
    pub fn complete(root: &Value) -> Result<Self> {
        Some(Self::of(root)).filter(|contents| !contents.is_cut).ok_or_else(|| {
            refusal!(
                "it holds more than {MOST_PARTS} tensors or modules, {MOST_VALUES} values or {DEEPEST} levels; save the policy alone"
            )
        })
    }

    fn visit(&mut self, value: &Value, name: &str, depth: usize) {
        self.visited += 1;
        self.is_cut |= self.visited > MOST_VALUES
            || self.tensors.len().max(self.modules.len()) > MOST_PARTS
            || depth > DEEPEST
            || name.len() > LONGEST_NAME;
        if self.is_cut {
            return;
        }
        match value {
            Value::Array(_) => self.tensors.push((name.into(), value.clone())),
            Value::List(items) => self.visit_list(value, items, name, depth),
            Value::Dict(_) => self.visit_entries(value, name, depth),
            Value::Object(object) => {
                if value.get("_modules").is_some() {
                    self.seen_modules.insert(Rc::as_ptr(object));
                    self.modules.push(Module::saved_whole(name, value));
                }
                self.plain.push((name.into(), value.clone()));
                self.visit_entries(value, name, depth);
            }
            _ => self.plain.push((name.into(), value.clone())),
        }
    }

    fn visit_entries(&mut self, value: &Value, name: &str, depth: usize) {
        for (key, item) in value.pairs() {
            self.visited += 1;
            self.is_cut |= self.visited > MOST_VALUES;
            match key.as_str() {
                _ if self.is_cut => return,
                Some(torch::MODULES) => {
                    let names = item.pairs().filter_map(|(key, _)| key.as_str()).take(MOST_PARTS + 1);
                    let names = names.filter(|own| own.len() <= LONGEST_NAME);
                    self.modules.extend(names.map(|own| Module::only_named(child(name, own))));
                    self.is_cut |= self.modules.len() > MOST_PARTS;
                }
                Some("_modules" | "_parameters" | "_buffers") => self.visit(item, name, depth + 1),
                Some(key) if key.len() > LONGEST_NAME => self.is_cut = true,
                Some(key) if item.as_array().is_some() || !has_text(key, &["optim", "_hooks"]) => {
                    self.visit(item, &child(name, key), depth + 1)
                }
                _ => {}
            }
        }
    }

    /// Statistics are often saved as lists of numbers, and layers are sometimes kept in a plain list.
    fn visit_list(&mut self, list: &Value, items: &[Value], name: &str, depth: usize) {
        if let Some(numbers) = statistics::is_moment(name).then(|| as_vector(items)).flatten() {
            return self.tensors.push((name.into(), numbers.into()));
        }
        self.plain.push((name.into(), list.clone()));
        for (index, item) in items.iter().enumerate().take(LONGEST_LIST_OF_NETWORKS) {
            if matches!(item, Value::Object(object) if !self.seen_modules.contains(&Rc::as_ptr(object)))
                && item.get("_modules").is_some()
            {
                self.visit(item, &child(name, &index.to_string()), depth + 1);
            }
        }
    }

    /// Only known names with plain values are kept, since the trainer's settings also hold paths.
    pub fn facts(&self) -> SettingValues {
        let env = self.agreed(&["env", "env_id", "env_name", "gym_id", "task"], |value| {
            value.as_str().filter(|text| is_env_id(text)).map(Into::into)
        });
        let names = ["activation", "activation_fn", "hidden_activation", "nonlinearity", "act_fn"];
        let activation = self.agreed(&names, |value| match value {
            Value::Str(name) | Value::Global(name) => {
                Some(Nonlinearity::parse(last_part(name)).map_or("", Choice::name).into())
            }
            _ => None,
        });
        let mut facts = statistics::facts(&self.plain, &self.tensors);
        facts.set(ENV, env);
        facts.set(ACTIVATION, activation.filter(|name| !name.is_empty()));
        modules::store(&self.modules, &mut facts);
        facts
    }

    /// What the settings of these names say, if they all say the same.
    fn agreed(&self, names: &[&str], read: impl Fn(&Value) -> Option<String>) -> Option<String> {
        let named = self.plain.iter().filter(|(name, _)| names.contains(&last_part(name)));
        let mut values = named.filter_map(|(_, value)| read(value));
        values.next().filter(|first| values.all(|other| other == *first))
    }
}

fn as_vector(items: &[Value]) -> Option<Array> {
    const LONGEST: usize = 1 << 14;
    let items = match items {
        [Value::List(row)] => row,
        _ => items,
    };
    let items = Some(items).filter(|items| (1..=LONGEST).contains(&items.len()))?;
    let numbers: Vec<f64> = items.iter().map(Value::as_f64).collect::<Option<_>>()?;
    let bytes = Blob::from_bytes(numbers.iter().flat_map(|number| number.to_le_bytes()).collect());
    Array::packed(bytes, Element::F64, ByteOrder::Little, &[numbers.len() as u64]).ok()
}
