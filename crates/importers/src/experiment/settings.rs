//! A run's seed and hyperparameters, without what differs between any two runs, and without what may be private.

use std::collections::{BTreeMap, HashMap, HashSet};

use episcope_core::seeds::group_name;
use episcope_core::suite::grouping::WITHHELD;
use serde_json::Value;

const MOST_SETTINGS: usize = 1000;
const LONGEST_NAME: usize = 80;
const LONGEST_SHOWN: usize = 40;

/// A name with one of these words says where, when or by whom a run was made, or how it went.
const BOOKKEEPING: &str = "api auth author checkpoint checkpoints ckpt cluster commit comment comet created \
    credential credentials cuda date debug description device devices dir directory duration elapsed email entity \
    file filename finished folder git gpu gpus hash hf host hostname hydra job logdir logger logging login mlflow \
    neptune notes outdir owner passwd password path pid port progress project rank render resume save secret slurm \
    started storage tags tb tensorboard threads timestamp token track upload url user username uuid verbose video \
    wandb xpid key apikey";
/// These are of that kind only as a whole.
const BOOKKEEPING_NAMES: &str = "id run run_id run_index exp_id trial trial_id repeat rep time start_time end_time \
    wall_time runtime log_interval log_freq log_every output trained_agent study_name";
/// A name that ends so has a word of the field as its value, which may be shown and shared.
const VOCABULARY: &str = "activation agent algo algorithm arch class env environment fn kind loss method mode model \
    noise optimizer policy rate range reward schedule shaping strategy target task type variant wrapper";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    pub seed: Option<u64>,
    /// Nested names are joined by dots.
    pub values: BTreeMap<String, String>,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

fn words(name: &str) -> Vec<String> {
    name.split(['.', '_', '-', ' ']).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

impl Settings {
    /// `name` is empty for a whole document.
    pub fn add(&mut self, name: &str, value: &Value) {
        let words = words(name);
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "._- ".contains(letter));
        if !is_plain
            || name.len() > LONGEST_NAME
            || words.iter().any(|word| is_among(BOOKKEEPING, word))
            || is_among(BOOKKEEPING_NAMES, &words.join("_"))
        {
            return;
        }
        match value {
            // Weights & Biases wraps each value.
            Value::Object(parts)
                if parts.contains_key("value")
                    && parts.keys().all(|key| ["value", "desc"].contains(&&**key)) =>
            {
                self.add(name, &parts["value"]);
            }
            Value::Object(parts) => {
                let within = |key: &str| if name.is_empty() { key.into() } else { format!("{name}.{key}") };
                parts.iter().for_each(|(key, value)| self.add(&within(key), value));
            }
            _ if words.iter().any(|word| word == "seed" || word == "seeds") => {
                let seed =
                    text(value).parse().ok().filter(|_| words.last().is_some_and(|word| word == "seed"));
                self.seed = if words.len() == 1 { seed.or(self.seed) } else { self.seed.or(seed) };
            }
            _ if self.values.len() < MOST_SETTINGS && !name.is_empty() => {
                let (name, text) = (if name == "lr" { "learning_rate" } else { name }, text(value));
                let is_path = text.starts_with(['/', '~']) || text.starts_with("./") || text.contains(":\\");
                // A label such as `ppo_seed3` is the same for all seeds.
                let is_label = !is_shown(name, &text) || words.last().is_some_and(|word| word == "name");
                let text = if is_label { group_name(&text) } else { text };
                self.values.extend((!is_path).then(|| (name.into(), text)));
            }
            _ => {}
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.seed = self.seed.or(other.seed);
        self.values.extend(other.values.clone());
    }
}

/// One spelling for one value, whichever kind of file held it.
fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(",")),
        Value::Object(parts) => {
            parts.iter().map(|(key, value)| format!("{key}:{}", text(value))).collect::<Vec<_>>().join(",")
        }
        Value::Null => "none".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => spelled(&number.to_string()),
        Value::String(text) => spelled(text.trim()),
    }
}

fn spelled(text: &str) -> String {
    let class = text.strip_prefix("<class '").and_then(|rest| rest.strip_suffix("'>")?.rsplit('.').next());
    match (text.parse::<u64>(), text.parse::<f64>()) {
        (Ok(whole), _) => whole.to_string(),
        (_, Ok(number)) if number == 0.0 || (1e-6..1e15).contains(&number.abs()) => number.to_string(),
        (_, Ok(number)) => format!("{number:e}"),
        _ if ["True", "False", "None"].contains(&text) => text.to_lowercase(),
        _ => class.unwrap_or(text).into(),
    }
}

fn is_shown(name: &str, value: &str) -> bool {
    let is_plain =
        |part: &str| is_among("true false none", part) || part.is_empty() || part.parse::<f64>().is_ok();
    let is_of_the_field = || {
        let words = words(name);
        let last = words.iter().rfind(|word| !is_among("name id", word));
        last.is_some_and(|word| is_among(VOCABULARY, word))
            && value.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.+[],:()=".contains(letter))
    };
    value.len() <= LONGEST_SHOWN && (value.split(['[', ']', ',']).all(is_plain) || is_of_the_field())
}

/// Replaces free text, which links must not carry, by `#1`, `#2` and so on. What identifies a run goes altogether.
pub(super) fn withhold(mut all: Vec<&mut Settings>) {
    let mut seen: HashMap<String, (usize, HashMap<String, usize>)> = HashMap::new();
    for (name, value) in all.iter().flat_map(|settings| &settings.values) {
        if !is_shown(name, value) {
            let (count, numbers) = seen.entry(name.clone()).or_default();
            let next = numbers.len() + 1;
            numbers.entry(value.clone()).or_insert(next);
            *count += 1;
        }
    }
    let is_identifier = |(_, (count, numbers)): &(&String, &(usize, HashMap<String, usize>))| {
        *count > 1
            && numbers.len() == *count
            && numbers.keys().all(|value| {
                value.contains(|letter: char| letter.is_ascii_digit()) && !value.contains(['[', ':', '('])
            })
    };
    let seeds: HashSet<_> = all.iter().map(|settings| settings.seed).collect();
    let identifiers: HashSet<_> =
        seen.iter().filter(|_| seeds.len() > 1).filter(is_identifier).map(|(name, _)| name).collect();
    for settings in &mut all {
        settings.values.retain(|name, value| {
            if let Some(number) = seen.get(name).and_then(|(_, numbers)| numbers.get(value)) {
                *value = format!("{WITHHELD}{number}");
            }
            !identifiers.contains(name)
        });
    }
}
