//! An episode as a vector z of standard normal numbers, and how a recipe makes one.

use std::ops::Range;

use episcope_core::noise::Stream;
use episcope_core::search::{Edit, Recipe, Terms};
use episcope_core::text::grouped;
use episcope_envs::rng::NumpyRng;
use episcope_policy::{Result, refusal};

use crate::Agent;

/// The numbers of all the episodes of one level: 64 MB.
pub(super) const MOST_HELD: usize = 1 << 24;
const MOST_NUMBERS: usize = MOST_HELD / 10;
/// 2⁶⁴ over the golden ratio, which spreads neighbouring numbers far apart.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// A z is the numbers of the start and the parameters, and then a row for each step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    seed: u64,
    start: usize,
    /// Where the first row begins.
    pub head: usize,
    /// Where, in a row, the pushes, the observation noise, the action noise and the policy's own draws end.
    ends: [usize; 4],
    steps: usize,
}

impl Layout {
    pub fn new(agent: &Agent, terms: Terms) -> Result<Self> {
        let (env, disturbances) = (&agent.env, &agent.setup.scoring.disturbances);
        let (sizes, mut end) = (disturbances.each_step, 0);
        let parts = [
            (sizes.push > 0.0, env.push_channels().len()),
            (sizes.observation_noise > 0.0, env.observation_space.flat_len()),
            (sizes.action_noise > 0.0, env.actions.len()),
            (terms.stochastic || agent.head.always_draws(), agent.head.draws_per_step()),
        ];
        let ends = parts.map(|(is_on, len)| {
            end += if is_on { len } else { 0 };
            end
        });
        let (start, steps) = (env.family.start_draws(), terms.horizon as usize);
        if end.saturating_mul(steps) > MOST_NUMBERS {
            let most = grouped((MOST_NUMBERS / end) as u64);
            return Err(refusal!(
                "under these disturbances, a search takes a horizon of at most {most} steps"
            ));
        }
        Ok(Self { seed: terms.seed, start, head: start + disturbances.drawn.len(), ends, steps })
    }

    pub fn width(&self) -> usize {
        self.ends[3]
    }

    pub fn len(&self) -> usize {
        self.head + self.steps * self.width()
    }

    pub fn columns(&self, stream: Stream) -> Range<usize> {
        let [pushes, observation, action, own] = self.ends;
        match stream {
            Stream::Push => 0..pushes,
            Stream::Observation => pushes..observation,
            Stream::ActionNoise => observation..action,
            Stream::Action => action..own,
            Stream::Dynamics | Stream::Parameters => 0..0,
        }
    }

    fn key(&self, round: u32, draw: u32) -> u64 {
        self.seed.wrapping_mul(SPREAD) ^ (u64::from(round) << 32 | u64::from(draw))
    }

    /// A point of the first level.
    pub fn draw(&self, round: u32, draw: u32) -> Point {
        let key = self.key(round, draw);
        let mut rng = NumpyRng::new(key);
        Point {
            recipe: Recipe { round, first: draw, ..Recipe::default() },
            // Small enough for every library's `reset(seed)`.
            seed: key.wrapping_mul(SPREAD) >> 33,
            z: (0..self.len()).map(|_| rng.standard_normal() as f32).collect(),
            layout: *self,
            is_twin: false,
        }
    }

    pub fn follow(&self, recipe: &Recipe) -> Point {
        let first = self.draw(recipe.round, recipe.first);
        let moved = recipe.moves.iter().fold(first, |point, &(draw, weight)| point.moved(draw, weight));
        recipe.edits.iter().fold(moved, |point, &edit| point.edited(edit))
    }
}

#[derive(Clone)]
pub(in crate::rollout) struct Point {
    pub(super) recipe: Recipe,
    pub seed: u64,
    z: Vec<f32>,
    layout: Layout,
    /// Whether it is played without any disturbance.
    pub is_twin: bool,
}

impl Point {
    pub fn start(&self) -> &[f32] {
        &self.z[..self.layout.start]
    }

    #[inline]
    pub fn normals(&self, stream: Stream, step: u32) -> &[f32] {
        let Layout { start, head, .. } = self.layout;
        match stream {
            Stream::Parameters => &self.z[start..head],
            _ => &self.z[head + step as usize * self.layout.width()..][self.layout.columns(stream)],
        }
    }

    /// The squared length of as much as an episode of so many steps has used.
    pub(super) fn squares(&self, steps: u32) -> f64 {
        let used = &self.z[..self.layout.head + steps as usize * self.layout.width()];
        used.iter().map(|&normal| f64::from(normal * normal)).sum()
    }

    /// ρz + √(1 − ρ²) ε, which leaves the normal distribution as it is. The second factor is `weight` 255ths.
    pub(super) fn moved(&self, draw: u32, weight: u8) -> Self {
        let (mut rng, fresh) =
            (NumpyRng::new(self.layout.key(self.recipe.round, draw)), f32::from(weight) / 255.0);
        let (kept, mut recipe) = ((1.0 - fresh * fresh).sqrt(), self.recipe.clone());
        recipe.moves.push((draw, weight));
        let z = self.z.iter().map(|normal| kept * normal + fresh * rng.standard_normal() as f32).collect();
        Self { recipe, z, ..*self }
    }

    /// Places beyond the end are passed over, since a recipe may come from a link.
    pub(super) fn edited(mut self, edit: Edit) -> Self {
        let (width, steps) = (self.layout.width(), self.layout.steps);
        let (head, rows) = self.z.split_at_mut(self.layout.head);
        let within =
            |from: u32, to: u32, len: usize| (from.min(to) as usize).min(len)..(to as usize).min(len);
        let scale = |normals: &mut [f32], sixteenths: u8| {
            normals.iter_mut().for_each(|normal| *normal *= f32::from(sixteenths) / 16.0);
        };
        match edit {
            Edit::Start { from, to, sixteenths } => {
                let places = within(from, to, head.len());
                scale(&mut head[places], sixteenths);
            }
            Edit::Steps { from, to, sixteenths } => {
                let Range { start, end } = within(from, to, steps);
                scale(&mut rows[start * width..end * width], sixteenths);
            }
            Edit::Columns { from, to, sixteenths } => {
                let columns = within(from, to, width);
                rows.chunks_exact_mut(width.max(1))
                    .for_each(|row| scale(&mut row[columns.clone()], sixteenths));
            }
            Edit::Smooth { from, to } => {
                let (Range { start, end }, old) = (within(from, to, steps), rows.to_vec());
                for place in start * width..end * width {
                    let before = old[place.checked_sub(width).unwrap_or(place)];
                    let after = old.get(place + width).unwrap_or(&old[place]);
                    rows[place] = 0.25 * (before + after) + 0.5 * old[place];
                }
            }
            Edit::Skip { steps: skipped } => {
                let len = (skipped as usize).min(steps) * width;
                rows[..len].fill(0.0);
                rows.rotate_left(len);
            }
        }
        self.recipe.edits.push(edit);
        self
    }

    /// Without pushes or noise from a step on. No recipe makes it.
    pub(super) fn spared_from(&self, step: u32) -> Self {
        let (mut point, width) = (self.clone(), self.layout.width());
        let rows = point.z[self.layout.head..].chunks_exact_mut(width.max(1)).skip(step as usize);
        rows.for_each(|row| row[..self.layout.columns(Stream::Action).start].fill(0.0));
        point
    }

    pub(super) fn twin(&self) -> Self {
        Self { is_twin: true, ..self.clone() }
    }
}
