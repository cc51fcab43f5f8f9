use std::fmt::Display;

/// Why a file could not be read. Each message is a sentence fragment that names the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ContainerError {
    /// The file is of another format than the reader's.
    #[error("this is not {expected}")]
    NotMine { expected: &'static str },
    #[error("the {format} is cut short")]
    CutShort { format: &'static str },
    #[error("the {format} is damaged: {cause}")]
    Broken { format: &'static str, cause: String },
    /// The file is sound, but uses something that Episcope does not read.
    #[error("{0} cannot be read")]
    Unsupported(String),
    #[error("{what} exceeds the limit of {limit}")]
    OverLimit { what: String, limit: String },
    #[error("reading failed: {0}")]
    Io(String),
}

impl ContainerError {
    pub fn broken(format: &'static str, cause: impl Display) -> Self {
        Self::Broken { format, cause: cause.to_string() }
    }

    pub fn over_limit(what: impl Display, limit: impl Display) -> Self {
        Self::OverLimit { what: what.to_string(), limit: limit.to_string() }
    }

    pub fn too_deep() -> Self {
        Self::over_limit("the nesting of containers", format!("{} levels", crate::limits::NESTING))
    }
}

// One of these errors passes unchanged through `Read` and `ReadAt`.
impl From<std::io::Error> for ContainerError {
    fn from(error: std::io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|other| Self::Io(other.to_string()))
    }
}

impl From<ContainerError> for std::io::Error {
    fn from(error: ContainerError) -> Self {
        Self::other(error)
    }
}
