//! Tells one total for each episode, which is a learning curve, from the rewards of steps.

use episcope_containers::Value;
use episcope_core::choice::Choice;
use episcope_core::question::Question;
use episcope_core::rollout::{Meaning, Rewards};
use episcope_core::text::{grouped, letters_and_digits};

use crate::error::{Result, ask};
use crate::limits::Budget;
use crate::structure::{BY_STEP, Fields, PART_NAME};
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
    let Some((part, shape)) = parts.iter().find_map(|part| Some((part, reward_shape(part)?))) else {
        return Ok(Rewards::Steps);
    };
    let evidence = Evidence { part, shape: &shape, budget };
    let verdict = evidence.of_steps().or_else(|| evidence.of_lengths()).or_else(|| evidence.of_flags());
    verdict.or_else(|| evidence.of_names(surroundings)).map_or_else(|| ask(question(&shape, parts.len())), Ok)
}

fn meaning(key: &str) -> Option<Meaning> {
    names::meaning(key).or_else(|| names::prefix_meaning(key)).or_else(|| names::letter_meaning(key))
}

fn reward_shape(part: &Fields) -> Option<Vec<usize>> {
    let named = part.iter().filter(|(key, _)| meaning(key) == Some(Meaning::Reward));
    let shapes = named.filter_map(|(_, value)| tensor::squeezed_shape(value));
    shapes.filter(|shape| shape.first() > Some(&0)).max_by_key(Vec::len)
}

fn is_ragged(value: &Value) -> bool {
    let lengths = || value.as_list().unwrap_or_default().iter().take(1024).filter_map(tensor::len);
    lengths().min() != lengths().max()
}

struct Evidence<'a> {
    part: &'a Fields,
    /// Of the rewards.
    shape: &'a [usize],
    budget: &'a Budget,
}

impl Evidence<'_> {
    /// The values that have a row for each of the rewards, or one more.
    fn alongside(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Value> {
        let fits = |value: &Value| {
            tensor::len(value).is_some_and(|len| len == self.shape[0] || len == self.shape[0] + 1)
        };
        self.part.iter().filter(move |(key, value)| is_wanted(key) && fits(value)).map(|(_, value)| value)
    }

    fn having(&self, wanted: Meaning) -> impl Iterator<Item = &Value> {
        self.alongside(move |key| meaning(key) == Some(wanted))
    }

    /// Observations, actions and the like, unless each reward has a whole episode of them.
    fn of_steps(&self) -> Option<Rewards> {
        let is_input = |key: &str| {
            matches!(meaning(key), Some(Meaning::Observation | Meaning::Action | Meaning::Frames))
                || names::is_joint_positions(key)
                || ["mask", "valid", "filled", "ag"].contains(&key)
                || key.contains("achieved_goal")
        };
        let has_markers =
            self.alongside(|key| meaning(key).is_some_and(names::marks_boundaries)).next().is_some();
        if self.shape.len() > 2 || self.part.iter().any(|(key, _)| key == buffers::RING || key == BY_STEP) {
            return Some(Rewards::Steps);
        }
        if self.shape.len() == 1 && !has_markers {
            if self.having(Meaning::Action).any(is_ragged) {
                return Some(Rewards::Totals);
            }
            let second_axis = |wanted, axes: usize| {
                self.having(wanted)
                    .filter_map(tensor::shape)
                    .find(|shape| shape.len() >= axes)
                    .map(|shape| shape[1])
            };
            // This axis could count an episode's steps as well as a team's agents.
            let shared = second_axis(Meaning::Action, 2).zip(second_axis(Meaning::Observation, 3));
            if shared
                .is_some_and(|(actions, states)| actions >= 8 && [actions, actions + 1].contains(&states))
            {
                return None;
            }
        }
        self.alongside(is_input).next().map(|_| Rewards::Steps)
    }

    fn of_lengths(&self) -> Option<Rewards> {
        let (_, lengths) =
            self.part.iter().find(|(key, _)| meaning(key) == Some(Meaning::Lengths) || key == "l")?;
        let lengths = tensor::numbers(lengths, self.budget).ok()?;
        match *self.shape {
            [rows] if lengths.iter().sum::<f64>() == rows as f64 => Some(Rewards::Steps),
            [rows] => (lengths.len() == rows).then_some(Rewards::Totals),
            _ => self.shape.contains(&lengths.len()).then_some(Rewards::Steps),
        }
    }

    /// Few steps end an episode. Flags that are often set, or mostly in a row, may say how each episode ended.
    fn of_flags(&self) -> Option<Rewards> {
        if self.having(Meaning::Episode).chain(self.having(Meaning::Start)).next().is_some() {
            return Some(Rewards::Steps);
        }
        let flags = self.alongside(|key| meaning(key).is_some_and(names::is_end_flag));
        let shares = flags.filter_map(|flags| tensor::numbers(flags, self.budget).ok()).map(|flags| {
            let set = flags.iter().filter(|flag| flag.abs() > 0.0).count();
            let in_a_row = flags.windows(2).filter(|pair| (pair[0] * pair[1]).abs() > 0.0).count();
            if in_a_row * 2 > set { 1.0 } else { set as f64 / flags.len() as f64 }
        });
        let share = shares.reduce(f64::max)?;
        (self.shape.len() > 1 || (share > 0.0 && share <= 0.25)).then_some(Rewards::Steps)
    }

    fn of_names(&self, surroundings: &Surroundings) -> Option<Rewards> {
        let name = letters_and_digits(surroundings.stem);
        let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let is_episode =
            |(key, value): &(String, Value)| key == PART_NAME && value.as_str().is_some_and(names_an_episode);
        if self.part.iter().any(is_episode) || is_named(STEP_WORDS) {
            return Some(Rewards::Steps);
        }
        let is_list = self.shape.len() == 1;
        let is_of_training = |(key, value): &(String, Value)| {
            let own = tensor::squeezed_shape(value).unwrap_or_default();
            !own.is_empty()
                && (names::is_q_table(key) || names::is_of_training(key) && (is_list || own == self.shape))
        };
        let are_totals = self.part.iter().any(is_of_training)
            || is_named(TOTAL_WORDS)
            || (is_list && (is_named(EPISODE_WORDS) || surroundings.has_training_arrays));
        are_totals.then_some(Rewards::Totals)
    }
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
            "It holds {} numbers, and nothing that shows what they are. \
             Is each the total of an episode, or the reward of a step in one episode?",
            grouped(*rows as u64)
        ),
        _ => "It holds lists of numbers, and nothing that shows what they are. \
              Is each list a training run, with a total for each episode, or an episode, with a reward for each step?"
            .into(),
    };
    Rewards::ALL
        .iter()
        .fold(Question::new("rewards", text), |question, kind| question.or(kind.name(), kind.label()))
}
