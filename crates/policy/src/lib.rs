//! A policy is preprocessing, a network and an action head. Importers turn files into a [`model::Model`];
//! [`interpret`] decides what its outputs mean.

pub mod controller;
pub mod convolution;
pub mod critic;
pub mod distribution;
pub mod feed;
pub mod glyphs;
pub mod head;
pub mod interpret;
pub mod model;
pub mod normalizer;
pub mod preprocess;
pub mod table;
pub mod tasks;
pub mod text;
pub mod weights;

use episcope_containers::ContainerError;
pub use episcope_core::noise;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::question::Question;
pub use episcope_kernels::{self as kernel, network};

/// Why a policy cannot be loaded or run. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PolicyError {
    #[error(transparent)]
    Format(#[from] ContainerError),
    #[error("{0}")]
    Refused(String),
    /// With the name of the file that would mend it.
    #[error("{0}")]
    Lacks(String, String),
    /// Other answers to the settings might let it load.
    #[error("{0}")]
    Unsettled(String, Box<episcope_core::policy::ModelInfo>),
    #[error("{}", episcope_core::question::in_words(.0))]
    Asks(Vec<Question>),
}

impl PolicyError {
    pub fn questions(&self) -> &[Question] {
        match self {
            Self::Asks(questions) => questions,
            Self::Unsettled(_, info) => &info.questions,
            _ => &[],
        }
    }
}

pub type Result<T> = std::result::Result<T, PolicyError>;

/// Formats a [`PolicyError::Refused`].
#[macro_export]
macro_rules! refusal {
    ($($message:tt)+) => { $crate::PolicyError::Refused(format!($($message)+)) };
}

impl From<Problem> for PolicyError {
    fn from(problem: Problem) -> Self {
        match problem.kind {
            ProblemKind::Asks(questions) => Self::Asks(questions),
            ProblemKind::Lacks(ref name) => Self::Lacks(problem.to_string(), name.clone()),
            _ => Self::Refused(problem.to_string()),
        }
    }
}

impl From<PolicyError> for Problem {
    fn from(error: PolicyError) -> Self {
        match error {
            PolicyError::Asks(questions) => Self::asking(questions),
            PolicyError::Unsettled(_, info) if !info.questions.is_empty() => Self::asking(info.questions),
            PolicyError::Unsettled(why, _) => Self::new(ProblemKind::Unsettled, why),
            PolicyError::Lacks(why, name) => Self::new(ProblemKind::Lacks(name), why),
            other => Self::invalid(other),
        }
    }
}
