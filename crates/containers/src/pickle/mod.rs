//! Python pickles of protocols 2 to 5, read as data.
//!
//! `machine` runs the opcodes into a graph, and `freeze` turns that into [`Value`]s. A class or function is
//! only ever a name. The few calls that stand for arrays and plain containers are recognised by that name.

mod freeze;
mod latin1;
mod machine;

use crate::blob::{Blob, BlobReader};
use crate::{ContainerError, Value, limits};

const FORMAT: &str = "pickle";
/// Enough for some hundreds of arrays.
const FIRST_VALUES: usize = 10_000;
/// A pickle inside a pickle counts as this many levels of nesting.
pub(crate) const EMBEDDING_DEPTH: usize = limits::NESTING / 2;

pub(crate) type ResolveId<'a> = &'a mut dyn FnMut(&Value) -> Result<Value, ContainerError>;

pub(crate) struct Context<'a> {
    /// How deep the pickle itself lies.
    pub depth: usize,
    pub persistent: Option<ResolveId<'a>>,
    /// See [`crate::torch::load_with_modules`].
    pub keeps_modules: bool,
}

/// Reads the first pickle in a file.
pub fn load(file: &Blob) -> Result<Value, ContainerError> {
    load_next(&mut file.reader())
}

/// Reads a pickle as far as its first few thousand values, so it is quick for a file of any size. If there are more,
/// a dict keeps its first entries, and anything else gives nothing.
pub fn load_start(file: &Blob) -> Result<Value, ContainerError> {
    let graph = run(&mut file.reader(), Some(FIRST_VALUES))?;
    freeze::freeze(graph, Context { depth: 0, persistent: None, keeps_modules: false })
}

/// Reads the pickle at the cursor, and leaves the cursor after it.
pub fn load_next(reader: &mut BlobReader) -> Result<Value, ContainerError> {
    read(reader, Context { depth: 0, persistent: None, keeps_modules: false })
}

pub(crate) fn read(reader: &mut BlobReader, context: Context) -> Result<Value, ContainerError> {
    freeze::freeze(run(reader, None)?, context)
}

fn run(reader: &mut BlobReader, first_values: Option<usize>) -> Result<machine::Graph, ContainerError> {
    machine::run(reader, first_values).map_err(|error| match error {
        ContainerError::CutShort { format: "file" } => ContainerError::CutShort { format: FORMAT },
        other => other,
    })
}

fn broken(cause: impl std::fmt::Display) -> ContainerError {
    ContainerError::broken(FORMAT, cause)
}
