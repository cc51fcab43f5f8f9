//! Playing the games, with Gymnasium's draws in Gymnasium's order.

use super::blackjack::{self, Hand};
use super::taxi::{ABOARD, Taxi, Trip};
use super::{Game, Outcome};
use crate::Environment;
use crate::rng::NumpyRng;

struct Lane {
    rng: NumpyRng,
    state: usize,
    observation: [f64; 3],
    cause: Option<u8>,
    dealer: Hand,
    /// The passenger has yet to change their mind.
    is_fickle: bool,
}

impl Lane {
    fn new(seed: u64) -> Self {
        let (state, observation, cause, dealer, is_fickle) = Default::default();
        Self { rng: NumpyRng::new(seed), state, observation, cause, dealer, is_fickle }
    }
}

pub(super) struct Lanes {
    game: Game,
    starts: Vec<f64>,
    lanes: Vec<Lane>,
    outcomes: Vec<Outcome>,
}

/// Gymnasium's `categorical_sample`, which takes a number even if there is no choice.
fn pick(mut chances: impl Iterator<Item = f64>, rng: &mut NumpyRng) -> usize {
    let (drawn, mut sum) = (rng.random(), 0.0);
    let passes = |chance| {
        sum += chance;
        sum > drawn
    };
    chances.position(passes).unwrap_or(0)
}

impl Lanes {
    pub fn new(game: &Game, lanes: usize) -> Self {
        let lanes = (0..lanes).map(|_| Lane::new(0)).collect();
        Self { game: game.clone(), starts: game.starts(), lanes, outcomes: Vec::new() }
    }
}

impl Environment for Lanes {
    fn reset(&mut self, lane: usize, seed: u64) {
        let mut new = Lane::new(seed);
        match self.game {
            Game::Blackjack(_) => (new.state, new.dealer) = blackjack::deal(&mut new.rng),
            _ => new.state = pick(self.starts.iter().copied(), &mut new.rng),
        }
        if let Game::Taxi(Taxi { fickleness: Some(chance), .. }) = self.game {
            new.is_fickle = new.rng.random() < chance;
        }
        new.observation = self.game.observation(new.state);
        self.lanes[lane] = new;
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let rows = self.lanes.iter().zip(observations.chunks_exact_mut(self.game.observation_len()));
        for ((lane, row), _) in rows.zip(active).filter(|(_, active)| **active) {
            row.iter_mut().zip(lane.observation).for_each(|(to, from)| *to = from as f32);
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        for (index, lane) in self.lanes.iter_mut().enumerate().filter(|(index, _)| active[*index]) {
            let action = actions[index] as usize;
            let Outcome { mut next, reward, cause, .. } = match self.game {
                Game::Blackjack(rules) => rules.play(lane.state, lane.dealer, action, &mut lane.rng),
                _ => {
                    self.outcomes.clear();
                    self.game.outcomes(lane.state, action, &mut self.outcomes);
                    self.outcomes[pick(self.outcomes.iter().map(|outcome| outcome.chance), &mut lane.rng)]
                }
            };
            let (before, after) = (Trip::of(lane.state), Trip::of(next));
            if lane.is_fickle && before.passenger == ABOARD && before.cell != after.cell {
                let other = lane.rng.integer(0, 3) as usize;
                next =
                    Trip { destination: other + usize::from(other >= before.destination), ..after }.state();
                lane.is_fickle = false;
            }
            (lane.state, lane.observation, lane.cause) = (next, self.game.observation(next), cause);
            (rewards[index], terminated[index]) = (reward, cause.is_some());
        }
    }

    fn cause(&self, lane: usize) -> u8 {
        self.lanes[lane].cause.unwrap_or(0)
    }

    fn shader_words(&self, lane: usize) -> Vec<u32> {
        let Lane { rng, dealer, is_fickle, .. } = &self.lanes[lane];
        let own = [(*is_fickle).into(), dealer.sum as u32, dealer.is_soft.into(), dealer.is_natural.into()];
        [&rng.shader_words()[..], &own].concat()
    }

    fn success(&self, lane: usize) -> Option<bool> {
        Some(self.lanes[lane].cause == Some(0))
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.lanes[lane].observation[..self.game.observation_len()]
    }
}
