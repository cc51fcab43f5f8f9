//! What users keep: links, workspace files and browser storage.
//!
//! All hold a [`Snapshot`]. Live types, here and in `episcope_core`, are free to change: `format_4` says how each
//! is stored, and `migration` brings older bytes to that. The fixtures in `tests/fixtures/saved` guard both.

mod checksum;
mod corrections;
mod curves;
pub mod envelope;
mod format_3;
mod format_4;
pub mod link;
mod migration;
pub mod packed;
mod privacy;
mod private_snapshot;
mod snapshot;
pub mod thumbnail;
mod wire;

pub use corrections::{
    Pairs, from_answers, from_mapping, from_options, set_facts, to_answers, to_facts, to_mapping, to_options,
    to_place,
};
pub use curves::Curves;
use episcope_core::problem::Problem;
pub use privacy::{Renaming, scrub, user_folder_end};
pub use snapshot::{Bins, Bundle, Content, Selection, Snapshot, Source, StoredResult, View};

pub const VERSION: u32 = 4;

/// Each message is about "the link" or "the file".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SavedError {
    #[error("the {0} is cut short or has been altered; ask for it again, whole")]
    Damaged(&'static str),
    #[error(
        "the {0} was made by a newer version of Episcope (format {1}); reload the page, or update the program"
    )]
    Newer(&'static str, u32),
    #[error("the {0} holds more than the limit of {1}")]
    TooLarge(&'static str, &'static str),
}

impl From<SavedError> for Problem {
    fn from(error: SavedError) -> Self {
        Self::invalid(error)
    }
}

pub type Result<T> = std::result::Result<T, SavedError>;
