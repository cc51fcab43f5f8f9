use episcope_containers::ContainerError;
use episcope_core::question::{Question, in_words};

/// Why a file gave no rollout or log. Each message is a sentence fragment that names the cause.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Format(#[from] ContainerError),
    /// The file is something else, such as a policy or a settings file.
    #[error("{0}")]
    NotRecords(String),
    /// The content contradicts itself or the mapping, or can be read in two ways.
    #[error("{0}")]
    Unclear(String),
    /// It can be read in several ways, and an option chooses one.
    #[error("{}", in_words(std::slice::from_ref(&**.0)))]
    Question(Box<Question>),
}

pub(crate) type Result<T> = std::result::Result<T, RecordError>;

pub(crate) fn unclear<T>(cause: impl Into<String>) -> Result<T> {
    Err(RecordError::Unclear(cause.into()))
}

pub(crate) fn ask<T>(question: Question) -> Result<T> {
    Err(RecordError::Question(Box::new(question)))
}

pub(crate) fn not_records<T>(cause: impl Into<String>) -> Result<T> {
    Err(RecordError::NotRecords(cause.into()))
}

pub(crate) fn over_limit<T>(what: &str, limit: impl std::fmt::Display) -> Result<T> {
    Err(ContainerError::over_limit(what, limit).into())
}

impl From<episcope_core::problem::Problem> for RecordError {
    fn from(problem: episcope_core::problem::Problem) -> Self {
        Self::Unclear(problem.cause)
    }
}
