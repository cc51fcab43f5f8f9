//! What went wrong, in a form that code can branch on and every front end can show.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::question::{Question, in_words};
use crate::text::sentence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ProblemKind {
    /// A file or a setting cannot be used as it is. Plain text converts to this kind.
    Invalid,
    /// The answers to these would mend it.
    Asks(Vec<Question>),
    /// Other settings might let the file load.
    Unsettled,
    /// Adding the file of this name would mend it.
    Lacks(String),
    /// The file is of another kind than was looked for, and may be a bystander.
    Foreign,
    /// The GPU failed, through no fault of the policy's; the CPU can take over.
    Gpu,
    /// A worker, the storage or the network failed, so the same request may succeed later.
    Unavailable,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// The path or name of the source that it concerns.
    pub source: Option<String>,
    pub cause: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, cause: impl Into<String>) -> Self {
        Self { kind, source: None, cause: cause.into() }
    }

    pub fn invalid(cause: impl fmt::Display) -> Self {
        Self::new(ProblemKind::Invalid, cause.to_string())
    }

    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::new(ProblemKind::Unavailable, cause.to_string())
    }

    pub fn asking(questions: Vec<Question>) -> Self {
        let cause = in_words(&questions);
        Self::new(ProblemKind::Asks(questions), cause)
    }

    pub fn about(self, source: &str) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// The same problem, with its cause set in other words.
    pub fn worded(self, words: impl FnOnce(&str) -> String) -> Self {
        Self { cause: words(&self.cause), ..self }
    }

    pub fn questions(&self) -> &[Question] {
        if let ProblemKind::Asks(questions) = &self.kind { questions } else { &[] }
    }

    /// As it is shown on its own: the source, if any, and then a whole sentence.
    pub fn sentence(&self) -> String {
        self.source.iter().fold(sentence(&self.cause), |cause, source| format!("{source}: {cause}"))
    }
}

/// Without a source this is the bare cause, which can stand within another message.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&if self.source.is_some() { self.sentence() } else { self.cause.clone() })
    }
}

impl std::error::Error for Problem {}

impl From<String> for Problem {
    fn from(cause: String) -> Self {
        Self::new(ProblemKind::Invalid, cause)
    }
}

impl From<&str> for Problem {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}
