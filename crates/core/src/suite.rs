//! Many training runs on many environments: which checkpoints to take, and statistics over the runs.

mod aggregate;
mod analysis;
mod choose;
mod options;
mod paired;
mod place;
pub mod result_csv;
mod scores;

pub use aggregate::{Aggregate, Estimate, Improvement};
pub use analysis::{Analysis, Cell, Curve, Spread, analyse};
pub use choose::{CHOICE_FLAGS, Chooser};
pub use options::STATISTICS_FLAGS;
pub use paired::Paired;
pub use place::{Place, places};
pub use scores::{Score, ScoreTable};
