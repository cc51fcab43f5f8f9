//! A game's states and transitions, and dynamic programming on them.

use episcope_core::exact::{Exact, StateValue, WorseChoice};
use episcope_core::request::Job;

use super::Game;
use super::blackjack::{self, Hand};
use super::taxi::{self, STAND_NAMES, Taxi, Trip};
use crate::EnvSpec;

/// States × steps. The optimal value of each is kept.
const MOST_VALUES: usize = 2_000_000;
/// Smaller differences of return are rounding.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub chance: f64,
    /// A place in the list of states. It means nothing once the episode has ended.
    pub next: usize,
    pub reward: f64,
    /// Why the episode ends, if it does. The first of [`EnvSpec::terminations`] is the success.
    pub cause: Option<u8>,
}

pub struct State {
    pub name: String,
    /// Two hands of Blackjack may look the same.
    pub observation: Vec<f32>,
    /// The chance that an episode starts here.
    pub start: f64,
    /// Of each action.
    pub outcomes: Vec<Vec<Outcome>>,
}

impl Game {
    pub(super) fn starts(&self) -> Vec<f64> {
        let (count, is_start): (usize, &dyn Fn(usize) -> bool) = match self {
            Self::Walk(walk) => (walk.tiles.len(), &|state| walk.is_start(state)),
            Self::Taxi(_) => (taxi::STATES, &|state| Trip::of(state).is_start()),
            Self::Blackjack(_) => return blackjack::starts(),
        };
        let chance = 1.0 / (0..count).filter(|&state| is_start(state)).count() as f64;
        (0..count).map(|state| if is_start(state) { chance } else { 0.0 }).collect()
    }

    pub(super) fn outcomes(&self, state: usize, action: usize, outcomes: &mut Vec<Outcome>) {
        match self {
            Self::Walk(walk) => walk.outcomes(state, action, outcomes),
            Self::Taxi(taxi) => taxi.outcomes(state, action, outcomes),
            Self::Blackjack(rules) => rules.outcomes(state, action, outcomes),
        }
    }

    pub(super) fn observation_len(&self) -> usize {
        if let Self::Blackjack(_) = self { 3 } else { 1 }
    }

    pub(super) fn observation(&self, state: usize) -> [f64; 3] {
        let Self::Blackjack(_) = self else { return [state as f64, 0.0, 0.0] };
        let (hand, open) = Hand::of(state);
        [hand.sum as f64, open as f64, f64::from(u8::from(hand.is_soft))]
    }

    fn name(&self, state: usize) -> String {
        let place =
            |cell: usize, columns: usize| format!("row {}, column {}", cell / columns, cell % columns);
        match self {
            Self::Walk(walk) => format!("{state} ({})", place(state, walk.columns)),
            Self::Taxi(_) => {
                let Trip { cell, passenger, destination } = Trip::of(state);
                let (from, to) = (STAND_NAMES.get(passenger).unwrap_or(&"aboard"), STAND_NAMES[destination]);
                format!("{state} ({}; {from} to {to})", place(cell, 5))
            }
            Self::Blackjack(_) => {
                let (Hand { sum, .. }, open) = Hand::of(state);
                let open = if open == 1 { "ace".into() } else { open.to_string() };
                format!("{} {sum} against {open}", ["hard", "soft", "natural"][state % 3])
            }
        }
    }
}

/// The expected return and the chance of success.
type Worth = [f64; 2];

fn worth(outcomes: &[Outcome], later: &[Worth]) -> Worth {
    outcomes.iter().fold([0.0; 2], |[sum, success], outcome| {
        let after = outcome.cause.map_or_else(|| later[outcome.next], |cause| [0.0, f64::from(cause == 0)]);
        [sum + outcome.chance * (outcome.reward + after[0]), success + outcome.chance * after[1]]
    })
}

/// The higher return, and of equal ones the likelier success.
fn better(best: Worth, other: Worth) -> Worth {
    let gain = other[0] - best[0];
    let success =
        if gain.abs() < 1e-12 { best[1].max(other[1]) } else { [best, other][usize::from(gain > 0.0)][1] };
    [best[0].max(other[0]), success]
}

impl EnvSpec {
    /// The states in which an action can be asked for. Absent unless the observation tells what may follow.
    pub fn states(&self) -> Option<Vec<State>> {
        let game: &Game = self.data_if()?;
        if let Game::Taxi(Taxi { fickleness: Some(_), .. }) = game {
            return None;
        }
        let starts = game.starts();
        let mut found: Vec<Option<State>> = starts.iter().map(|_| None).collect();
        let mut waiting: Vec<usize> = (0..starts.len()).filter(|&state| starts[state] > 0.0).collect();
        while let Some(state) = waiting.pop() {
            if found[state].is_some() {
                continue;
            }
            let mut outcomes = vec![Vec::new(); self.action_labels.len()];
            for (action, own) in outcomes.iter_mut().enumerate() {
                game.outcomes(state, action, own);
                waiting.extend(own.iter().filter(|own| own.cause.is_none()).map(|own| own.next));
            }
            let observation =
                game.observation(state).map(|value| value as f32)[..game.observation_len()].into();
            found[state] =
                Some(State { name: game.name(state), observation, start: starts[state], outcomes });
        }
        let mut places = vec![0; found.len()];
        (1..found.len())
            .for_each(|state| places[state] = places[state - 1] + usize::from(found[state - 1].is_some()));
        let mut states: Vec<_> = found.into_iter().flatten().collect();
        for outcome in states.iter_mut().flat_map(|state| &mut state.outcomes).flatten() {
            outcome.next = places[outcome.next];
        }
        Some(states)
    }

    /// `policy` has the chance of each action in each of [`Self::states`]. Absent for too many states × steps.
    pub fn solve(
        &self,
        states: &[State],
        policy: &[Vec<f64>],
        job: &Job,
    ) -> Option<(Exact, Vec<StateValue>)> {
        let (count, horizon) = (states.len(), job.horizon as usize);
        count.checked_mul(horizon).filter(|values| *values <= MOST_VALUES)?;

        // Backwards. `optimal` has a row for each number of steps left.
        let (mut optimal, mut own) = (vec![[0.0; 2]; count * (horizon + 1)], vec![[0.0; 2]; count]);
        for left in 0..horizon {
            let (later, (best_later, best)) = (own.clone(), optimal[left * count..].split_at_mut(count));
            for (place, state) in states.iter().enumerate() {
                (own[place], best[place]) = ([0.0; 2], [f64::MIN, 0.0]);
                for (outcomes, chance) in state.outcomes.iter().zip(&policy[place]) {
                    let [sum, success] = worth(outcomes, &later);
                    own[place] = [own[place][0] + chance * sum, own[place][1] + chance * success];
                    best[place] = better(best[place], worth(outcomes, best_later));
                }
            }
        }

        // Forwards. Each visit counts with the steps that are then left: a step into a wall loses nothing while
        // there is time, and yet a policy that keeps taking it loses everything.
        let actions = self.action_labels.len();
        let (mut visits, mut totals) = (vec![0.0; count], vec![0.0; count * actions]);
        let mut here: Vec<f64> = states.iter().map(|state| state.start).collect();
        for left in (0..horizon).rev() {
            let mut next = vec![0.0; count];
            for (place, state) in states.iter().enumerate().filter(|(place, _)| here[*place] > 0.0) {
                visits[place] += here[place];
                for (action, outcomes) in state.outcomes.iter().enumerate() {
                    totals[place * actions + action] +=
                        here[place] * worth(outcomes, &optimal[left * count..])[0];
                    for outcome in outcomes.iter().filter(|outcome| outcome.cause.is_none()) {
                        next[outcome.next] += here[place] * policy[place][action] * outcome.chance;
                    }
                }
            }
            here = next;
        }

        let (env, stochastic) = (self.id.clone(), job.stochastic);
        let mut exact =
            Exact { env, horizon: job.horizon, stochastic, state_count: count, ..Exact::default() };
        let mut values = Vec::new();
        for (place, state) in states.iter().enumerate() {
            let ([sum, success], [best, best_success]) = (own[place], optimal[horizon * count + place]);
            exact.expected_return += state.start * sum;
            exact.success_rate += state.start * success;
            exact.optimal_return += state.start * best;
            exact.optimal_success_rate += state.start * best_success;

            // A state that the policy never reaches is judged as a start.
            let at_a_visit = |action: usize| match visits[place] {
                0.0 => worth(&state.outcomes[action], &optimal[(horizon - 1) * count..])[0],
                visits => totals[place * actions + action] / visits,
            };
            let returns: Vec<f64> = (0..actions).map(at_a_visit).collect();
            let (greedy, other) = (first_highest(&policy[place]), first_highest(&returns));
            let loss =
                returns.iter().zip(&policy[place]).map(|(own, chance)| chance * (returns[other] - own)).sum();
            let is_worse = loss > TOLERANCE * returns[other].abs().max(1.0);
            if is_worse {
                let choice = WorseChoice {
                    state: state.name.clone(),
                    observation: state.observation.clone(),
                    action: self.action_labels[greedy].clone(),
                    better: self.action_labels[other].clone(),
                    loss,
                    visits: visits[place],
                };
                let rank = exact.worse.partition_point(|own| (own.cost(), own.loss) >= (choice.cost(), loss));
                exact.worse.insert(rank, choice);
            }
            values.push(StateValue {
                observation: state.observation.clone(),
                greedy,
                better: is_worse.then_some(other),
                estimate: None,
                expected_return: sum,
                optimal_return: best,
            });
        }
        // Rounding may leave a certain success a hair from 1.
        for rate in [&mut exact.success_rate, &mut exact.optimal_success_rate] {
            *rate = if *rate > 1.0 - 1e-12 { 1.0 } else { *rate };
        }
        Some((exact, values))
    }
}

fn first_highest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}
