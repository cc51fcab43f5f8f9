//! Guesses what each key means.

use std::collections::HashSet;

use episcope_core::policy::Decided;
use episcope_core::rollout::{KeyInfo, Mapping, Meaning};

use super::lane::about;
use crate::error::{Result, over_limit, unclear};
use crate::limits::Budget;
use crate::notes::quoted;
use crate::structure::Fields;
use crate::{limits, names, tensor};

pub(super) fn with_meaning(keys: &[KeyInfo], meaning: Meaning) -> impl Iterator<Item = &str> {
    keys.iter().filter(move |key| key.meaning.value == meaning).map(|key| key.key.as_str())
}

/// Every key that holds a list of numbers. Pictures are told from other observations later.
pub(super) fn guess(parts: &[Fields], mapping: &Mapping) -> Result<Vec<KeyInfo>> {
    let (mut keys, mut seen) = (Vec::new(), HashSet::new());
    for (key, value) in parts.iter().flatten() {
        if !seen.contains(key)
            && value.as_list().is_some()
            && tensor::shape(value).is_none()
            && names::exact_meaning(key) == Some(Meaning::Reward)
        {
            tensor::numbers(value, &Budget::for_file(0)).map_err(|error| about(key, error))?;
        }
        if !seen.contains(key)
            && let Some(shape) =
                tensor::shape(value).filter(|shape| shape.first().is_some_and(|&len| len > 0))
        {
            seen.insert(key);
            let meaning = match names::exact_meaning(key) {
                Some(meaning) => Decided::new(meaning, "by its name"),
                None => Decided::new(Meaning::Other, "its name is not a known one"),
            };
            keys.push(KeyInfo { key: key.clone(), shape, meaning });
        }
    }
    if keys.len() > limits::COLUMNS {
        return over_limit("the number of keys", limits::COLUMNS);
    }
    // The task's own reward is scored only where none has replaced it.
    if with_meaning(&keys, Meaning::Reward).nth(1).is_some() {
        for key in keys.iter_mut().filter(|key| names::same(key.key.trim_end_matches('s'), "env_reward")) {
            key.meaning = Decided::new(Meaning::Other, "another key holds the rewards");
        }
    }
    // Weaker signs count only for a meaning that no better name has.
    for guess in [names::component_meaning, names::prefix_meaning, names::letter_meaning] {
        let taken: HashSet<Meaning> = keys.iter().map(|key| key.meaning.value).collect();
        for key in keys.iter_mut().filter(|key| key.meaning.value == Meaning::Other) {
            if let Some(meaning) = guess(&key.key).filter(|meaning| !taken.contains(meaning)) {
                key.meaning = Decided::new(meaning, "by the start of its name");
            }
        }
    }
    for (name, meaning) in &mapping.meanings {
        if !seen.contains(name) {
            return unclear(format!("the file has no key {}", quoted(name)));
        }
        // Only one key can be scored or number the episodes, so a choice displaces the guess.
        let is_single = matches!(meaning, Meaning::Reward | Meaning::Episode | Meaning::Lengths);
        for key in &mut keys {
            if key.key == *name {
                key.meaning = Decided::by_user(*meaning);
            } else if is_single && key.meaning.value == *meaning && !is_chosen(mapping, &key.key) {
                key.meaning = Decided::new(Meaning::Other, format!("you chose {} instead", quoted(name)));
            }
        }
    }
    Ok(keys)
}

pub(super) fn is_chosen(mapping: &Mapping, key: &str) -> bool {
    mapping.meanings.iter().any(|(name, _)| name == key)
}
