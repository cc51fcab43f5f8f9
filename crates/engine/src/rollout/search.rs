//! Plays and judges the episodes of a search for failures.

mod explain;
mod point;
mod round;

use std::rc::Rc;

use episcope_core::episode::{End, EpisodeTable, Success, TIME_LIMIT, Trace};
use episcope_core::protocol::{EngineReply, Progress};
use episcope_core::request::Job;
use episcope_core::search::{SearchRequest, Terms};
use episcope_policy::Result;

use self::point::Layout;
pub(super) use self::point::Point;
use super::Simulator;
use super::play::Play;

/// How an episode went. Both margins fall as it comes nearer to failing.
#[derive(Clone, Debug)]
struct Verdict {
    /// Its ending, if it failed.
    failure: Option<Rc<str>>,
    /// The least of [`episcope_envs::Environment::margin`] over its steps.
    to_limits: f64,
    /// What it had to spare at its end, such as time or return.
    to_spare: f64,
    steps: u32,
}

struct Searcher<'a> {
    simulator: &'a mut Simulator,
    terms: Terms,
    layout: Layout,
    progress: Progress,
    on_progress: &'a mut dyn FnMut(Progress),
}

impl Simulator {
    pub fn search(
        &mut self,
        request: SearchRequest,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<EngineReply> {
        crate::bridged::refuse(&self.agent.env)?;
        let (SearchRequest::Round(terms, _) | SearchRequest::Explain(terms, ..)) = request;
        let layout = Layout::new(&self.agent, terms)?;
        let mut searcher =
            Searcher { simulator: self, terms, layout, progress: Progress::default(), on_progress };
        Ok(match request {
            SearchRequest::Round(_, round) => EngineReply::Searched(searcher.round(round)?),
            SearchRequest::Explain(_, recipe, allowance) => {
                let failure = searcher.explain(recipe, allowance)?;
                EngineReply::Explained(Box::new(failure), searcher.progress.episodes)
            }
        })
    }
}

impl Searcher<'_> {
    fn judge(&mut self, points: &[Rc<Point>]) -> Result<Vec<Verdict>> {
        let (play, least) = self.play(points, false)?;
        Ok(least.into_iter().enumerate().map(|(row, least)| self.verdict(&play.table, row, least)).collect())
    }

    /// With how it ended, in words.
    fn trace(&mut self, point: &Rc<Point>) -> Result<(Trace, String)> {
        let (play, _) = self.play(std::slice::from_ref(point), true)?;
        let ending = match self.verdict(&play.table, 0, 0.0).failure {
            Some(ending) => ending.to_string(),
            None => self.simulator.agent.env.ending(&play.table, 0, play.table.ends[0]).into(),
        };
        Ok((play.into_trace(), ending))
    }

    /// Gives also each episode's least margin to the limits.
    fn play(&mut self, points: &[Rc<Point>], is_traced: bool) -> Result<(Play, Vec<f64>)> {
        let Terms { horizon, stochastic, .. } = self.terms;
        let job = Job { first_seed: 0, episodes: points.len() as u32, horizon, stochastic };
        let (simulator, mut least) = (&mut *self.simulator, vec![f64::INFINITY; points.len()]);
        let (mut play, mut reported_steps) = (simulator.new_play(&job, is_traced), 0);
        let mut moved = Vec::new();
        simulator.points = points.into();
        while !play.is_over() {
            if play.held == 0 {
                simulator.refill(play.ended.len(), &mut play);
            }
            simulator.choose_actions(&mut play).inspect_err(|_| simulator.points.clear())?;
            moved.clone_from(&simulator.active);
            simulator.advance(&mut play);
            for (lane, own) in simulator.lanes.iter().enumerate().filter(|(lane, _)| moved[*lane]) {
                least[own.episode] = least[own.episode].min(simulator.env.margin(lane));
            }
            if play.progress.steps - reported_steps >= simulator.steps_between_reports() {
                reported_steps = play.progress.steps;
                (self.on_progress)(self.progress + play.progress);
            }
        }
        simulator.points.clear();
        self.progress = self.progress + play.progress;
        Ok((play, least))
    }

    fn verdict(&self, table: &EpisodeTable, row: usize, to_limits: f64) -> Verdict {
        let env = &self.simulator.agent.env;
        let (end, total, steps) = (table.ends[row], table.returns[row], table.lengths[row]);
        let success = env.success.or(env.family.can_fall().then_some(Success::Ends(End::Truncated)));
        let has_missed = success.is_some_and(|success| success.of_episode(table, row) != Some(true));
        let has_failed = end == End::Failed || self.terms.below.map_or(has_missed, |below| total < below);
        let ending = || match end {
            End::Failed => "simulation diverged",
            _ if !has_missed => "low return",
            End::Truncated if success == Some(Success::Reported) => "missed the goal",
            End::Truncated => TIME_LIMIT,
            End::Terminated => env.ending(table, row, end),
        };
        let to_spare = match (self.terms.below, success) {
            (Some(below), _) => total - below,
            (_, Some(Success::Ends(End::Truncated))) => f64::INFINITY,
            (_, Some(Success::Ends(_) | Success::FirstCause)) => f64::from(self.terms.horizon - steps + 1),
            _ => table.final_distances().map_or(total, |(distances, _)| -distances[row]),
        };
        Verdict { failure: has_failed.then(|| ending().into()), to_limits, to_spare, steps }
    }
}
