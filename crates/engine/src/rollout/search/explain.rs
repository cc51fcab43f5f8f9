//! From any failure to one that is worth watching: a likely one, beside its twin, with the moment that decided it.

use std::rc::Rc;

use episcope_core::episode::Channel;
use episcope_core::noise::Stream;
use episcope_core::search::{Edit, Failure, PlayedFailure, Recipe};
use episcope_envs::rng::NumpyRng;
use episcope_policy::Result;

use super::{Point, Searcher};

/// More tries at once would leave too few turns.
const MOST_TRIES: u32 = 12;

/// The episodes that bisection takes to settle so many steps.
fn halvings(steps: u32) -> u32 {
    steps.max(1).ilog2() + 1
}

impl Searcher<'_> {
    pub(super) fn explain(&mut self, recipe: Recipe, allowance: u32) -> Result<Failure> {
        let mut point = Rc::new(self.layout.follow(&recipe));
        // The failure and its twin are still to be played.
        let allowance = allowance.saturating_sub(2);
        let has_steps_to_spare = self.layout.columns(Stream::Action).start > 0;
        let for_saving = Some((allowance / 3).clamp(halvings(self.terms.horizon), 128));
        let for_saving = for_saving.filter(|wanted| has_steps_to_spare && *wanted <= allowance).unwrap_or(0);
        if allowance > for_saving {
            point = self.shrink(point, allowance - for_saving)?;
        }
        let (mut trace, ending) = self.trace(&point)?;
        let (mut twin, twin_ending) = self.trace(&Rc::new(point.twin()))?;
        let steps = trace.steps() as u32;
        twin.rewards.iter_mut().chain(&mut twin.actions).for_each(|own| own.values.truncate(steps as usize));
        twin.states.iter_mut().for_each(|own| own.values.truncate(steps as usize + 1));
        trace.disturbances = self.disturbances(&point, steps);

        let agent = &self.simulator.agent;
        let mut parameters = Vec::from_iter(agent.env.parameters().iter().map(|parameter| parameter.value));
        let normals = point.normals(Stream::Parameters, 0);
        agent.setup.scoring.disturbances.draw_parameters(point.seed, normals, &mut parameters);
        Ok(Failure {
            ending,
            steps,
            total_return: trace.total_return,
            distance: point.squares(steps).sqrt(),
            saved_until: self.saved_until(&point, steps, for_saving)?,
            recipe: Some(point.recipe.clone()),
            played: Some(PlayedFailure { seed: point.seed, parameters, trace, twin, twin_ending }),
        })
    }

    /// In each turn it tries some edits, and keeps the one that leaves the shortest z and the same ending.
    fn shrink(&mut self, mut point: Rc<Point>, allowance: u32) -> Result<Rc<Point>> {
        let mut verdict = self.judge(std::slice::from_ref(&point))?.remove(0);
        let (tries, mut rng) = ((allowance / 20).clamp(1, MOST_TRIES), NumpyRng::new(point.seed));
        for _ in 0..(allowance - 1) / tries {
            let squares = point.squares(verdict.steps);
            let edited = (0..4 * tries).map(|_| self.edited_at_random(&point, verdict.steps, &mut rng));
            let shorter = edited.filter(|edited| edited.squares(verdict.steps) < squares);
            let points = Vec::from_iter(shorter.take(tries as usize).map(Rc::new));
            let (verdicts, mut least) = (self.judge(&points)?, squares);
            for (tried, own) in points.into_iter().zip(verdicts) {
                if own.failure == verdict.failure && tried.squares(own.steps) < least {
                    least = tried.squares(own.steps);
                    (point, verdict) = (tried, own);
                }
            }
        }
        Ok(point)
    }

    fn edited_at_random(&self, point: &Point, steps: u32, rng: &mut NumpyRng) -> Point {
        let mut under = |count: u32| rng.integer(0, count as i32) as u32;
        let mut stretch = |len: u32| {
            let width = (len >> under(len.max(1).ilog2() + 1)).max(1);
            let from = under(len.saturating_sub(width) + 1);
            (from, from + width)
        };
        let places = [steps, self.layout.head as u32, self.layout.width() as u32].map(&mut stretch);
        let [(from, to), start, columns] = places;
        let sixteenths = [0, 0, 8, 12, 15][under(5) as usize];
        let edit = match under(8) {
            0 => Edit::Skip { steps: under(steps) },
            1 => Edit::Steps { from: 0, to: under(steps), sixteenths },
            2 => Edit::Smooth { from: 0, to: steps },
            3 => Edit::Smooth { from, to },
            4 => Edit::Start { from: start.0, to: start.1, sixteenths },
            5 => Edit::Columns { from: columns.0, to: columns.1, sixteenths },
            _ => Edit::Steps { from, to, sixteenths },
        };
        let point = point.clone().edited(edit);
        // What is left of a failure that only just happens may have to be a little stronger.
        match under(2) {
            0 => point,
            _ => point.edited(Edit::Steps { from: under(steps), to: steps, sixteenths: 17 + under(4) as u8 }),
        }
    }

    /// Narrows down a step from which it is saved, while from the next it is not. The latest that is tried counts.
    fn saved_until(&mut self, point: &Point, steps: u32, mut allowance: u32) -> Result<Option<u32>> {
        let mut unknown = 0..steps;
        while !unknown.is_empty() {
            let len = unknown.end - unknown.start;
            let Some(spare) = allowance.checked_sub(halvings(len)) else { return Ok(None) };
            let tries = (1 + spare / 2).min(len);
            allowance -= tries;
            let step = |index: u32| {
                unknown.start + (u64::from(index) * u64::from(len) / u64::from(tries + 1)) as u32
            };
            let tried = Vec::from_iter((1..=tries).map(step));
            let points = Vec::from_iter(tried.iter().map(|&step| Rc::new(point.spared_from(step))));
            let saved = self.judge(&points)?.iter().rposition(|verdict| verdict.failure.is_none());
            let first_lost = tried.get(saved.map_or(0, |saved| saved + 1)).copied();
            unknown =
                saved.map_or(unknown.start, |saved| tried[saved] + 1)..first_lost.unwrap_or(unknown.end);
        }
        Ok(unknown.start.checked_sub(1))
    }

    /// The pushes, the action noise and the observation noise, as far as there are any.
    fn disturbances(&self, point: &Point, steps: u32) -> Vec<Channel> {
        let agent = &self.simulator.agent;
        let (env, sizes) = (&agent.env, agent.setup.scoring.disturbances.each_step);
        let channel = |name: String, unit: &str| Channel { name, unit: unit.into(), values: Vec::new() };
        let on_actions =
            env.actions.iter().map(|own| channel(format!("action noise on {}", own.name), own.unit));
        let on_observation = (0..env.observation_space.flat_len())
            .map(|index| channel(format!("observation noise {index}"), ""));
        let kinds = [
            (Stream::Push, sizes.push, env.push_channels()),
            (Stream::ActionNoise, sizes.action_noise, on_actions.collect()),
            (Stream::Observation, sizes.observation_noise, on_observation.collect()),
        ];
        let mut all = Vec::new();
        for (stream, size, channels) in kinds.into_iter().filter(|(_, size, _)| *size > 0.0) {
            for (column, channel) in channels.into_iter().enumerate() {
                let is_hidden = matches!(stream, Stream::Observation) && env.hidden.contains(&column);
                let value = |step| {
                    if is_hidden { 0.0 } else { f64::from(size * point.normals(stream, step)[column]) }
                };
                all.push(Channel { values: (0..steps).map(value).collect(), ..channel });
            }
        }
        all
    }
}
