//! Limits on what a file may ask for, beyond those of its container. `docs/reference/records.md` lists them.

use std::cell::Cell;

use crate::error::{Result, over_limit};

/// Columns of a table, tags of an event file, or keys of a rollout.
pub const COLUMNS: usize = 20_000;
/// Cells of a table, gaps included.
pub const CELLS: usize = 1 << 27;
/// Cells of a large table for each one that holds something.
pub const SPARSENESS: usize = 1_000;
/// The name of a key, with those that it lies under.
pub const KEY_BYTES: usize = 1024;
/// Points of one run in a tracker's file.
pub const TRACKED_POINTS: usize = 50_000_000;
/// One row of a tracker's database.
pub const TRACKED_ROW_BYTES: u64 = 64 << 20;
/// Runs in one table or database.
pub const RUNS: usize = 10_000;
/// Steps of one rollout.
pub const STEPS: usize = 50_000_000;
/// Values of one step's picture.
pub const FRAME_VALUES: usize = 1 << 25;
/// Components of one key that a trace holds.
pub const CHANNELS: usize = 512;
/// Levels of HDF5 groups.
pub const GROUP_NESTING: usize = 16;

/// Bounds a walk over values. Parts of a pickle can be shared, so a tiny file can stand for a huge tree.
pub(crate) struct Budget(Cell<u64>);

impl Budget {
    const FREE_VALUES: u64 = 1 << 23;
    const VALUES_PER_BYTE: u64 = 256;
    /// Visiting a Python value costs about as much as reading this many array elements.
    const VISIT: usize = 16;

    pub fn for_file(bytes: u64) -> Self {
        Self(Cell::new(bytes.saturating_mul(Self::VALUES_PER_BYTE).saturating_add(Self::FREE_VALUES)))
    }

    pub fn spend(&self, values: u64) -> Result<()> {
        let Some(left) = self.0.get().checked_sub(values) else {
            let limit = format!("{} values for each byte of the file", Self::VALUES_PER_BYTE);
            return over_limit("the repetition of shared data", limit);
        };
        self.0.set(left);
        Ok(())
    }

    pub fn visit(&self, count: usize) -> Result<()> {
        self.spend((count as u64).saturating_mul(Self::VISIT as u64))
    }
}
