//! Networks that estimate a return, from an observation or from an observation and an action.

use std::rc::Rc;

use crate::kernel::Kernel;
use crate::model::{Inference, LANES};
use crate::network::Network;

/// What follows the observation in a critic's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    /// The action, scaled so that its bounds are ±1.
    UnitAction,
    /// The action, as the environment takes it.
    EnvAction,
    /// The action, on a scale that the file does not state.
    SomeAction,
}

/// How the heads give one estimate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pooling {
    Least,
    Mean,
    /// Each head has a task, and the policy's own counts.
    ByTask(Vec<String>),
}

pub struct Critic {
    /// With [`LANES`] lanes, and one output for each head.
    pub inference: Box<dyn Inference>,
    pub reads: Reads,
    pub heads: Vec<String>,
    pub pooling: Pooling,
    /// Whether it was trained to count a bonus for entropy as well as the rewards.
    pub is_soft: bool,
}

impl Critic {
    pub fn new(network: Network, reads: Reads, heads: Vec<String>, pooling: Pooling) -> Self {
        Self {
            inference: Box::new(Kernel::new(Rc::new(network), LANES)),
            reads,
            heads,
            pooling,
            is_soft: false,
        }
    }

    pub fn of_value(network: Network) -> Self {
        Self::new(network, Reads::Nothing, vec!["value".into()], Pooling::Least)
    }

    /// The task whose reward a head counts, if it has one of its own.
    pub fn task_of(&self, head: usize) -> Option<&str> {
        if let Pooling::ByTask(tasks) = &self.pooling { tasks.get(head).map(String::as_str) } else { None }
    }

    pub fn estimate(&self, heads: &[f32], task: &str) -> f64 {
        let values = heads.iter().map(|&value| f64::from(value));
        match &self.pooling {
            Pooling::Least => values.fold(f64::INFINITY, |a, b| if b >= a { a } else { b }),
            Pooling::Mean => values.sum::<f64>() / heads.len() as f64,
            Pooling::ByTask(tasks) => {
                tasks.iter().zip(values).find(|(own, _)| *own == task).map_or(f64::NAN, |(_, value)| value)
            }
        }
    }
}
