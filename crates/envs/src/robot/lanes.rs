//! Episodes of a robot, side by side.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::episode::End;
use episcope_core::robot::Case;

use super::binding::Robot;
use super::episode::{Episode, Fall};
use super::spec::Course;
use crate::Environment;
use crate::spec::Change;

/// Of the episodes that have been measured: their physics steps, and in how many each joint was saturated.
pub type Saturated = Rc<RefCell<(u64, Vec<u64>)>>;

#[derive(Clone)]
pub struct Lanes {
    robot: Rc<Robot>,
    course: Course,
    episodes: Vec<Episode>,
    /// The policy's own outputs for the next step, if it has told them.
    decided: Vec<f32>,
    /// If there are any, a seed is a position among them.
    pub cases: Vec<Case>,
    pub saturated: Saturated,
}

impl Lanes {
    pub(super) fn new(robot: Rc<Robot>, course: Course, count: usize) -> Self {
        let episodes = vec![Episode::new(robot.clone(), course, Case::default(), &[]); count];
        let saturated = Rc::new(RefCell::new((0, vec![0; robot.joints.len()])));
        Self { robot, course, episodes, decided: Vec::new(), cases: Vec::new(), saturated }
    }
}

impl Environment for Lanes {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.reset_from(lane, seed, &[]);
    }

    fn reset_from(&mut self, lane: usize, seed: u64, normals: &[f32]) {
        let listed = usize::try_from(seed).ok().and_then(|at| self.cases.get(at));
        let case = listed.copied().unwrap_or(Case { seed, ..Case::default() });
        self.episodes[lane] = Episode::new(self.robot.clone(), self.course, case, normals);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let rows = observations.chunks_exact_mut(self.robot.observation_len());
        for ((episode, row), _) in self.episodes.iter().zip(rows).zip(active).filter(|(_, active)| **active) {
            episode.observe(row);
        }
    }

    fn decided(&mut self, actions: &[f32]) {
        self.decided = actions.into();
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        let (len, own) =
            (self.robot.joints.len(), if self.decided.is_empty() { actions } else { &self.decided });
        for (lane, episode) in self.episodes.iter_mut().enumerate().filter(|(lane, _)| active[*lane]) {
            rewards[lane] = episode.step(&actions[lane * len..][..len], &own[lane * len..][..len]);
            terminated[lane] = episode.fall.is_some();
        }
        self.decided.clear();
    }

    fn push(&mut self, pushes: &[f32]) {
        for (episode, change) in self.episodes.iter_mut().zip(pushes.chunks_exact(2)) {
            episode.push([change[0].into(), change[1].into()]);
        }
    }

    fn margin(&self, lane: usize) -> f64 {
        self.episodes[lane].margin()
    }

    fn end(&self, lane: usize) -> End {
        if self.episodes[lane].fall == Some(Fall::Diverged) { End::Failed } else { End::Terminated }
    }

    fn cause(&self, lane: usize) -> u8 {
        self.episodes[lane].fall.map_or(0, |fall| fall as u8)
    }

    fn measures(&self, lane: usize) -> Vec<(&'static str, f64)> {
        let (episode, (steps, counts)) = (&self.episodes[lane], &mut *self.saturated.borrow_mut());
        *steps += episode.tally.physics_steps;
        counts.iter_mut().zip(&episode.tally.saturated).for_each(|(sum, count)| *sum += count);
        episode.measures()
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.episodes[lane].state
    }

    fn vary(&mut self, lane: usize, change: &mut Change) -> bool {
        self.episodes[lane].vary(change);
        true
    }

    fn fork(&self) -> Option<Box<dyn Environment>> {
        Some(Box::new(self.clone()))
    }
}
