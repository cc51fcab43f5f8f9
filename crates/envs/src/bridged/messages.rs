//! What crosses the connection: postcard, in which a list of floats is a binary array. The other end is
//! `python/episcope_bridge/session.py`, which always comes from the same build.

use episcope_core::episode::Trace;
use episcope_core::problem::Problem;
use episcope_core::rollout::{Frame, FrameSize};
use serde::{Deserialize, Serialize};

use super::Bridged;
use crate::EnvSpec;

pub(super) const GARBLED: &str = "the bridge gave a reply that cannot be read; reload the page";
/// The numbers of each observation with which the bridge checks that it has retraced a step.
const CHECKED_LEN: usize = 4;

#[derive(Serialize)]
pub enum Request<'a> {
    List,
    /// An environment, the copies that this connection is to hold, and the name of the run's tapes.
    Open(&'a str, usize, Taping, &'a str),
    /// A move for each copy, a seed for each reset, and a row of actions for each copy.
    Move(&'a [Move], &'a [u64], &'a [f32]),
    /// With a step.
    Picture(&'a Episode, usize),
    /// With the first step, and the most observations to send.
    Observe(&'a Episode, usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Move {
    Idle,
    Step,
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Taping {
    Live,
    Record,
    /// Records what it does not have.
    PlayBack,
}

/// One that the bridge is to find among its tapes, or else play again.
#[derive(Serialize)]
pub struct Episode {
    env: String,
    seed: u64,
    actions: Vec<f32>,
    /// For each step, its reward and the start of the next observation.
    checks: Vec<f32>,
    steps: usize,
}

/// A row for each copy that moved, or for each step that was asked for.
#[derive(Deserialize)]
pub struct Moments<'a> {
    /// 0 while it runs, 1 if it has terminated, and 2 if it was truncated.
    pub ends: &'a [u8],
    /// The rewards, the success and the values of `info`.
    pub numbers: Vec<f64>,
    are_bytes: bool,
    observations: &'a [u8],
}

impl Request<'_> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }
}

/// A reply is a result, whose error is a message for the user.
pub fn decode<'a, T: Deserialize<'a>>(reply: &'a [u8]) -> Result<T, Problem> {
    Ok(postcard::from_bytes::<Result<T, String>>(reply).map_err(|_| GARBLED)??)
}

pub fn frame(reply: &[u8]) -> Result<Frame, Problem> {
    let (width, height, pixels): (usize, usize, &[u8]) = decode(reply)?;
    if pixels.is_empty() || width.saturating_mul(height).saturating_mul(3) != pixels.len() {
        return Err(GARBLED.into());
    }
    let size = FrameSize { width, height, channels: 3, planes: 1 };
    Ok(Frame { size, pixels: pixels.to_vec(), range: (0.0, 255.0) })
}

impl Moments<'_> {
    /// Rows of `len` numbers.
    pub fn observations(&self, len: usize) -> Result<Vec<f32>, Problem> {
        let values: Vec<f32> = match self.are_bytes {
            true => self.observations.iter().map(|&byte| byte.into()).collect(),
            false => self.observations.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        };
        if self.ends.len().checked_mul(len) == Some(values.len()) { Ok(values) } else { Err(GARBLED.into()) }
    }
}

impl Episode {
    /// `env` must be bridged.
    pub fn of(env: &EnvSpec, seed: u64, trace: &Trace) -> Self {
        let (mut actions, bounds) = (trace.action_rows(), env.action_space.bounds());
        for (action, &(low, high)) in actions.iter_mut().zip(bounds.iter().cycle()) {
            *action = action.clamp(low, high);
        }
        let start = env.data::<Bridged>().plotted.first().filter(|part| part.start == 0);
        let checked = trace.states.iter().take(start.map_or(0, |part| part.end.min(CHECKED_LEN)));
        let mut checks = Vec::new();
        for step in 0..trace.steps() {
            checks.push(trace.rewards[0].values[step] as f32);
            checks.extend(checked.clone().filter_map(|channel| Some(*channel.values.get(step + 1)? as f32)));
        }
        Self { env: env.address(), seed, actions, checks, steps: trace.steps() }
    }
}

impl EnvSpec {
    /// The request that has one connection hold some copies of it.
    pub fn opening(&self, copies: usize, taping: Taping, run: &str) -> Vec<u8> {
        Request::Open(&self.address(), copies, taping, run).encode()
    }
}
