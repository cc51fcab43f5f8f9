//! What users keep: links, workspace files and browser storage.
//!
//! All hold a [`Snapshot`] in postcard, which stores no field names. So the types here, and those of
//! `episcope_core` that they contain, are the format: to change one, copy the old definition into a module
//! for its version, raise [`VERSION`] and convert. The fixtures in `tests/fixtures/saved` guard this.

mod corrections;
mod curves;
pub mod envelope;
mod format_2;
pub mod link;
pub mod packed;
mod privacy;
mod private_snapshot;
mod snapshot;

pub use corrections::{
    Pairs, from_answers, from_mapping, from_options, to_answers, to_mapping, to_options, to_place,
};
pub use curves::Curves;
pub use privacy::{Renaming, scrub, user_folder_end};
pub use snapshot::{Bins, Bundle, Content, Selection, Snapshot, Source, StoredResult, View};

pub const VERSION: u32 = 3;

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
    #[error("the {0} could not be put together ({1})")]
    Unwritable(&'static str, postcard::Error),
}

pub type Result<T> = std::result::Result<T, SavedError>;
