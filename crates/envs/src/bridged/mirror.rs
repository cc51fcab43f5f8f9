//! What the rollout loop sees of copies that run in Python.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use episcope_core::episode::End;
use episcope_core::problem::Problem;

use super::Bridged;
use super::messages::{self, GARBLED, Moments, Move};
use crate::{EnvSpec, Environment};

#[derive(Clone)]
struct Lane {
    end: u8,
    /// The rewards, the success and the values of `info`.
    numbers: Vec<f64>,
    observation: Vec<f32>,
}

/// Its `reset` and `step` send nothing. They take what [`Self::receive`] has left, through any clone.
#[derive(Clone)]
pub struct Mirror {
    lanes: Rc<RefCell<Vec<Lane>>>,
    plotted: Vec<Range<usize>>,
    reward_len: usize,
    states: Vec<Vec<f64>>,
}

impl Mirror {
    /// `env` must be bridged.
    pub fn new(env: &EnvSpec, lanes: usize) -> Self {
        let Bridged { description, plotted, .. } = env.data();
        let lane = Lane {
            end: 0,
            numbers: vec![0.0; env.rewards.len() + 1 + description.info_names.len()],
            observation: vec![0.0; env.observation_space.flat_len()],
        };
        Self {
            lanes: Rc::new(RefCell::new(vec![lane; lanes])),
            plotted: plotted.clone(),
            reward_len: env.rewards.len(),
            states: vec![Vec::new(); lanes],
        }
    }

    /// Takes the reply to the moves of the lanes from `first` on.
    pub fn receive(&self, first: usize, moves: &[Move], reply: &[u8]) -> Result<(), Problem> {
        let (moments, mut lanes): (Moments, _) = (messages::decode(reply)?, self.lanes.borrow_mut());
        let (width, len) = (lanes[first].numbers.len(), lanes[first].observation.len());
        let (observations, count) =
            (moments.observations(len)?, moves.iter().filter(|&&one| one != Move::Idle).count());
        if moments.ends.len() != count || moments.numbers.len() != count * width {
            return Err(GARBLED.into());
        }
        let moved = lanes[first..].iter_mut().zip(moves).filter(|(_, one)| **one != Move::Idle);
        for (row, (lane, _)) in moved.enumerate() {
            lane.end = moments.ends[row];
            lane.numbers.copy_from_slice(&moments.numbers[row * width..][..width]);
            lane.observation.copy_from_slice(&observations[row * len..][..len]);
        }
        Ok(())
    }

    fn take_state(&mut self, index: usize) {
        let (lane, state) = (&self.lanes.borrow()[index], &mut self.states[index]);
        let plotted = self.plotted.iter().flat_map(|part| &lane.observation[part.clone()]);
        state.clear();
        state.extend(plotted.map(|&value| f64::from(value)));
        state.extend(&lane.numbers[self.reward_len + 1..]);
    }
}

impl Environment for Mirror {
    fn reset(&mut self, lane: usize, _seed: u64) {
        self.take_state(lane);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let rows = observations.chunks_exact_mut(observations.len() / active.len());
        for ((row, lane), _) in rows.zip(&*self.lanes.borrow()).zip(active).filter(|(_, active)| **active) {
            row.copy_from_slice(&lane.observation);
        }
    }

    fn step(&mut self, active: &[bool], _actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        for index in (0..active.len()).filter(|&index| active[index]) {
            self.take_state(index);
            let (lane, len) = (&self.lanes.borrow()[index], self.reward_len);
            rewards[index * len..][..len].copy_from_slice(&lane.numbers[..len]);
            terminated[index] = lane.end != 0;
        }
    }

    fn end(&self, lane: usize) -> End {
        if self.lanes.borrow()[lane].end == 1 { End::Terminated } else { End::Truncated }
    }

    fn success(&self, lane: usize) -> Option<bool> {
        episcope_core::goal::reported_success(Some(self.lanes.borrow()[lane].numbers[self.reward_len]), None)
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.states[lane]
    }
}
