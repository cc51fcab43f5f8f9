//! Tells one total for each episode, which is a learning curve, from the rewards of steps.

use episcope_core::choice::Choice;
use episcope_core::question::Question;
use episcope_core::rollout::{Meaning, Rewards};
use episcope_core::text::{grouped, letters_and_digits};
use episcope_formats::Value;

use crate::error::{Result, ask};
use crate::limits::Budget;
use crate::structure::{Fields, PART_NAME};
use crate::{buffers, names, tensor};

/// In a file's name or a key, without separators.
const TOTAL_WORDS: &[&str] =
    &["total", "return", "score", "curve", "avg", "average", "mean", "sum", "seeds", "runs"];
/// These say less where each episode could have a list of its own.
const EPISODE_WORDS: &[&str] =
    &["perep", "byep", "allep", "episoderew", "episodesrew", "eprew", "episodic", "history", "train"];
const STEP_WORDS: &[&str] = &["perstep", "pertimestep", "steprew", "trajectory"];

/// What is known of a file apart from its content.
pub(crate) struct Surroundings<'a> {
    pub stem: &'a str,
    /// Whether exploration rates, losses or lengths are saved beside it.
    pub has_training_arrays: bool,
}

pub(crate) fn judge(parts: &[Fields], surroundings: &Surroundings, budget: &Budget) -> Result<Rewards> {
    let Some((part, rewards)) = parts.iter().find_map(|part| Some((part, rewards_of(part)?))) else {
        return Ok(Rewards::Steps);
    };
    let shape = tensor::squeezed_shape(rewards).unwrap_or_default();
    let others = || part.iter().filter(|(key, _)| names::meaning(key) != Some(Meaning::Reward));
    let name = letters_and_digits(surroundings.stem);
    let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if shape.len() > 2 || others().any(|(key, value)| follows_steps(key, value, &shape)) {
        return Ok(Rewards::Steps);
    }
    if let Some((_, lengths)) = others().find(|(key, _)| names::exact_meaning(key) == Some(Meaning::Lengths))
    {
        let lengths = tensor::numbers(lengths, budget).unwrap_or_default();
        let sum: f64 = lengths.iter().sum();
        match shape[..] {
            [rows] if sum == rows as f64 => return Ok(Rewards::Steps),
            [rows] if lengths.len() == rows => return Ok(Rewards::Totals),
            [rows, columns] if [rows, columns].contains(&lengths.len()) => return Ok(Rewards::Steps),
            _ => {}
        }
    }
    let has_episodes_of_steps = |(key, value): &(String, Value)| {
        is_input(key) && shape.len() == 1 && tensor::len(value) == Some(shape[0]) && is_ragged(value)
    };
    if others().any(has_episodes_of_steps) {
        return Ok(Rewards::Totals);
    }
    let is_marker = |key: &str| names::exact_meaning(key).is_some_and(names::marks_boundaries);
    if others().any(|(key, value)| is_marker(key) && tensor::len(value) == shape.first().copied())
        || others().any(|(key, value)| key == PART_NAME && value.as_str().is_some_and(names_an_episode))
        || is_named(STEP_WORDS)
    {
        return Ok(Rewards::Steps);
    }
    let is_of_training = |(key, value): &(String, Value)| {
        let own = tensor::squeezed_shape(value).unwrap_or_default();
        names::is_q_table(key)
            || (names::is_of_training(key) && !own.is_empty() && (shape.len() == 1 || own == shape))
    };
    if others().any(is_of_training)
        || is_named(TOTAL_WORDS)
        || (shape.len() == 1 && (is_named(EPISODE_WORDS) || surroundings.has_training_arrays))
    {
        return Ok(Rewards::Totals);
    }
    ask(question(&shape, parts.len()))
}

fn rewards_of(part: &Fields) -> Option<&Value> {
    let named = part.iter().filter(|(key, _)| names::meaning(key) == Some(Meaning::Reward));
    let lists = named.map(|(_, value)| value).filter(|value| tensor::len(value) > Some(0));
    lists
        .max_by_key(|value| tensor::shape(value).map(|shape| shape.len()))
        .filter(|value| tensor::shape(value).is_some())
}

fn is_input(key: &str) -> bool {
    let meaning =
        names::meaning(key).or_else(|| names::prefix_meaning(key)).or_else(|| names::letter_meaning(key));
    matches!(meaning, Some(Meaning::Observation | Meaning::Action | Meaning::Frames))
}

fn is_ragged(value: &Value) -> bool {
    let lengths = || value.as_list().unwrap_or_default().iter().take(1024).filter_map(tensor::len);
    lengths().min() != lengths().max()
}

/// Whether a key has what only steps have, such as an observation, for each of the rewards.
fn follows_steps(key: &str, value: &Value, rewards: &[usize]) -> bool {
    if key == buffers::RING {
        return true;
    }
    let (Some(len), Some(&rows)) = (tensor::len(value), rewards.first()) else { return false };
    let axes = tensor::squeezed_shape(value).map_or(0, |shape| shape.len());
    let is_vector = axes > rewards.len() && !names::is_q_table(key) && !names::is_of_training(key);
    let is_of_steps =
        is_input(key) || is_vector || ["mask", "valid", "filled"].contains(&key) || key.contains("goal");
    is_of_steps && (len == rows || len == rows + 1) && (rewards.len() > 1 || !is_ragged(value))
}

/// As in `episode_3`, `data/demo_0` and `trajectories`.
fn names_an_episode(path: &str) -> bool {
    const NAMES: &[&str] = &["episode", "ep", "traj", "trajectory", "trajectorie", "demo", "rollout", "path"];
    path.split('/').any(|name| {
        let letters = letters_and_digits(name);
        NAMES.contains(&letters.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == 's'))
    })
}

fn question(shape: &[usize], parts: usize) -> Question {
    let text = match shape {
        [rows] if parts == 1 => format!(
            "It holds {} numbers, and no observations, actions or end flags to show what they are. \
             Is each the total of an episode, or the reward of a step in one episode?",
            grouped(*rows as u64)
        ),
        _ => "It holds lists of numbers, and no observations, actions or end flags to show what they are. \
              Is each list a training run, with a total for each episode, or an episode, with a reward for each step?"
            .into(),
    };
    Rewards::ALL
        .iter()
        .fold(Question::new("rewards", text), |question, kind| question.or(kind.name(), kind.label()))
}
