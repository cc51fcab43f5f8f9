//! Training logs: each file is read alone, and then files are put together into runs.

pub(crate) mod events;
pub(crate) mod lists;
pub(crate) mod monitor;
pub(crate) mod printed;
pub(crate) mod runs;
mod split;
pub(crate) mod tables;
pub(crate) mod variant;
mod writers;

use std::collections::BTreeMap;

use episcope_core::inspection::SeriesSummary;
use episcope_core::log::Block;

pub(crate) use self::writers::{PRINTED, PRINTED_LINES, counts_rounds, is_step_name, return_rank, step_rank};

/// What one file holds.
#[derive(Default)]
pub(crate) struct LogFile {
    pub path: String,
    pub writer: &'static str,
    /// Every series of the file, under the file's own names.
    pub summaries: BTreeMap<String, SeriesSummary>,
    pub shares: Vec<Share>,
    /// The Unix time that the blocks' seconds count from.
    pub started: Option<f64>,
    /// The environment that a monitor file names.
    pub env: Option<String>,
    pub warnings: Vec<String>,
}

/// The part of a file that belongs to one run.
#[derive(Default)]
pub(crate) struct Share {
    /// The run's name within the file. It is empty where the file has only one.
    pub label: String,
    /// The label without the seed, where the file tells the two apart.
    pub group: Option<String>,
    pub blocks: Vec<Block>,
}

/// How often the finite values of a series rise and fall, and how many there are.
#[derive(Default)]
pub(crate) struct Trend {
    pub rises: usize,
    pub falls: usize,
    pub count: usize,
}

impl Trend {
    pub fn of(values: &[f64]) -> Self {
        let (mut trend, mut previous) = (Self::default(), f64::NAN);
        for &value in values {
            if value.is_finite() {
                trend.rises += usize::from(value > previous);
                trend.falls += usize::from(value < previous);
                trend.count += 1;
                previous = value;
            }
        }
        trend
    }
}
