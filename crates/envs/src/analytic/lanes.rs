//! An analytic environment on the CPU, in double precision.

use std::array::from_fn;
use std::cell::RefCell;
use std::convert::identity;
use std::sync::Arc;

use episcope_core::noise::{Noise, Stream};

use super::wide::{WIDTH, Wide};
use super::{Analytic, Step};
use crate::real::Real;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Environment};

/// A scalar that holds one lane, or several neighbours.
trait Group: Real {
    const LANES: usize;

    fn gather(value: impl Fn(usize) -> f64) -> Self;
    fn get(&self, lane: usize) -> f64;
    fn holds(truth: Self::Bool, lane: usize) -> bool;
}

impl Group for f64 {
    const LANES: usize = 1;

    #[inline(always)]
    fn gather(value: impl Fn(usize) -> f64) -> Self {
        value(0)
    }

    fn get(&self, _: usize) -> f64 {
        *self
    }

    fn holds(truth: bool, _: usize) -> bool {
        truth
    }
}

impl Group for Wide {
    const LANES: usize = WIDTH;

    #[inline(always)]
    fn gather(value: impl Fn(usize) -> f64) -> Self {
        from_fn(value).into()
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> f64 {
        self.as_array()[lane]
    }

    #[inline(always)]
    fn holds(truth: Self::Bool, lane: usize) -> bool {
        truth.as_array()[lane].to_bits() != 0
    }
}

/// With its length known, a row's loops unroll and need no checks of bounds.
macro_rules! by_length {
    ($function:ident($columns:ident, $($argument:expr),+)) => {
        match $columns.len() {
            1 => $function($columns, 1, $($argument),+),
            2 => $function($columns, 2, $($argument),+),
            4 => $function($columns, 4, $($argument),+),
            len => $function($columns, len, $($argument),+),
        }
    };
}

/// Fills `columns` from the rows that start at lane `first`.
#[inline(never)]
fn load<G: Group, T: Copy + Into<f64>>(columns: &mut [G], rows: &[T], first: usize) {
    #[inline(always)]
    fn transpose<G: Group, T: Copy + Into<f64>>(columns: &mut [G], len: usize, rows: &[T], first: usize) {
        let rows = &rows[first * len..][..G::LANES * len];
        for (index, column) in columns[..len].iter_mut().enumerate() {
            *column = G::gather(|lane| rows[lane * len + index].into());
        }
    }
    by_length!(transpose(columns, rows, first))
}

#[inline(never)]
fn store<G: Group, T>(columns: &[G], rows: &mut [T], first: usize, convert: impl Fn(f64) -> T) {
    #[inline(always)]
    fn transpose<G: Group, T>(
        columns: &[G],
        len: usize,
        rows: &mut [T],
        first: usize,
        convert: impl Fn(f64) -> T,
    ) {
        let rows = &mut rows[first * len..][..G::LANES * len];
        for (index, column) in columns[..len].iter().enumerate() {
            (0..G::LANES).for_each(|lane| rows[lane * len + index] = convert(column.get(lane)));
        }
    }
    by_length!(transpose(columns, rows, first, convert))
}

fn narrowed(value: f64) -> f32 {
    value as f32
}

/// What the equations work on.
struct Columns<G> {
    parameters: Vec<G>,
    state: Vec<G>,
    observation: Vec<G>,
    action: Vec<G>,
    pushes: Vec<G>,
    noise: Vec<G>,
    rewards: Vec<G>,
}

impl<G: Group> Columns<G> {
    fn new(spec: &EnvSpec) -> Self {
        let (usual, noises) =
            spec.dynamics.as_ref().map_or((Vec::new(), 0), |own| (own.parameter_values(), own.noises));
        let lens = [
            spec.state.len(),
            spec.observation_space.flat_len(),
            spec.actions.len(),
            noises,
            spec.rewards.len(),
        ];
        let [state, observation, action, noise, rewards] = lens.map(|len| vec![G::from(0.0); len]);
        let parameters = usual.into_iter().map(G::from).collect();
        Self { parameters, state, observation, pushes: action.clone(), action, noise, rewards }
    }
}

struct Rows<E> {
    equations: Arc<E>,
    parameters: Vec<f64>,
    /// Until a lane is adjusted, all have the parameters that the columns start with.
    are_parameters_own: bool,
    states: Vec<f64>,
    /// Empty unless the next step is pushed.
    pushes: Vec<f32>,
    /// Each lane's seed and step.
    clocks: Vec<(u64, u32)>,
}

impl<E: Analytic> Rows<E> {
    #[inline]
    fn observe<G: Group>(
        &self,
        first: usize,
        columns: &mut Columns<G>,
        hidden: &[usize],
        observations: &mut [f32],
    ) {
        load(&mut columns.state, &self.states, first);
        self.equations.observe(&columns.state, &mut columns.observation);
        hidden.iter().for_each(|&index| columns.observation[index] = 0.0.into());
        store(&columns.observation, observations, first, narrowed);
    }

    #[inline]
    fn step<G: Group>(
        &mut self,
        first: usize,
        columns: &mut Columns<G>,
        actions: &[f32],
        paid: &mut [f64],
        terminated: &mut [bool],
    ) {
        let Columns { parameters, state, action, pushes, noise, rewards, .. } = columns;
        if self.are_parameters_own {
            load(parameters, &self.parameters, first);
        }
        load(state, &self.states, first);
        load(action, actions, first);
        let pushes = if self.pushes.is_empty() {
            &[][..]
        } else {
            load(pushes, &self.pushes, first);
            &pushes[..]
        };
        if E::NOISES > 0 {
            let mut draws = Vec::with_capacity(G::LANES * E::NOISES);
            for (seed, step) in &mut self.clocks[first..][..G::LANES] {
                let mut stream = Noise::of(Stream::Dynamics, *seed, *step);
                draws.extend((0..E::NOISES).map(|_| stream.normal()));
                *step += 1;
            }
            load(noise, &draws, 0);
        }
        let ended = self.equations.step(Step { parameters, state, action, pushes, noise, rewards });
        store(state, &mut self.states, first, identity);
        store(rewards, paid, first, identity);
        (0..)
            .zip(&mut terminated[first..][..G::LANES])
            .for_each(|(lane, flag)| *flag = G::holds(ended, lane));
    }
}

pub(super) struct Lanes<E> {
    rows: Rows<E>,
    columns: RefCell<(Columns<Wide>, Columns<f64>)>,
    usual_parameters: Vec<f64>,
    state_len: usize,
    hidden: &'static [usize],
}

impl<E: Analytic> Lanes<E> {
    pub fn new(spec: &EnvSpec, lanes: usize) -> Self {
        let usual_parameters = spec.dynamics.as_ref().map(|own| own.parameter_values()).unwrap_or_default();
        let rows = Rows {
            equations: (spec.family.clone() as Arc<dyn std::any::Any + Send + Sync>)
                .downcast()
                .expect("an analytic environment stores its equations"),
            parameters: usual_parameters.repeat(lanes),
            are_parameters_own: false,
            states: vec![0.0; lanes * spec.state.len()],
            pushes: Vec::new(),
            clocks: vec![(0, 0); lanes],
        };
        let columns = RefCell::new((Columns::new(spec), Columns::new(spec)));
        Self { rows, columns, usual_parameters, state_len: spec.state.len(), hidden: spec.hidden }
    }
}

/// Calls `visit` with the first lane of each full group and true, and with each other active lane and false.
#[inline(always)]
fn each_group(active: &[bool], mut visit: impl FnMut(usize, bool)) {
    for (first, group) in (0..).step_by(WIDTH).zip(active.chunks(WIDTH)) {
        if group == [true; WIDTH] {
            visit(first, true);
        } else {
            (first..).zip(group).filter(|(_, active)| **active).for_each(|(lane, _)| visit(lane, false));
        }
    }
}

impl<E: Analytic> Environment for Lanes<E> {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.reset_from(lane, seed, &[]);
    }

    fn reset_from(&mut self, lane: usize, seed: u64, normals: &[f32]) {
        let (rows, count) = (&mut self.rows, self.usual_parameters.len());
        rows.parameters[lane * count..][..count].copy_from_slice(&self.usual_parameters);
        rows.clocks[lane] = (seed, 0);
        rows.equations.start(
            &mut NumpyRng::guided(seed, normals),
            &mut rows.states[lane * self.state_len..][..self.state_len],
        );
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let (wide, single) = &mut *self.columns.borrow_mut();
        each_group(active, |first, is_full| match is_full {
            true => self.rows.observe(first, wide, self.hidden, observations),
            false => self.rows.observe(first, single, self.hidden, observations),
        });
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        let (wide, single) = self.columns.get_mut();
        each_group(active, |first, is_full| match is_full {
            true => self.rows.step(first, wide, actions, rewards, terminated),
            false => self.rows.step(first, single, actions, rewards, terminated),
        });
        self.rows.pushes.clear();
    }

    fn push(&mut self, pushes: &[f32]) {
        pushes.clone_into(&mut self.rows.pushes);
    }

    fn margin(&self, lane: usize) -> f64 {
        self.rows.equations.margin(self.state(lane))
    }

    fn cause(&self, lane: usize) -> u8 {
        self.rows.equations.cause(self.state(lane))
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.rows.states[lane * self.state_len..][..self.state_len]
    }

    fn states(&self) -> &[f64] {
        &self.rows.states
    }

    fn adjust(&mut self, lane: usize) -> Option<(&mut [f64], &mut [f64])> {
        let (rows, count) = (&mut self.rows, self.usual_parameters.len());
        rows.are_parameters_own = true;
        Some((
            &mut rows.states[lane * self.state_len..][..self.state_len],
            &mut rows.parameters[lane * count..][..count],
        ))
    }
}
