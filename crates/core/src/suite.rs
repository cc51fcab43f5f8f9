//! Many training runs on many environments: which checkpoints to take, and statistics over the runs.

mod aggregate;
mod analysis;
mod best;
mod bootstrap;
mod cell;
mod checkpoint_id;
mod choose;
mod curve;
mod difference;
pub mod grouping;
mod intervals;
mod options;
mod paired;
pub mod result_csv;
mod scores;

pub use aggregate::{Aggregate, Aggregated, Estimate, Improvement};
pub use analysis::{Analysis, analyse};
pub use best::{Best, BestCheckpoint, Retest, contests};
pub use cell::{Cell, Spread};
pub use checkpoint_id::{CheckpointId, locate, methods_by_name, numbered, places, shared_folder};
pub use choose::{CHOICE_FLAGS, Chooser, GROUPING_FLAG};
pub use curve::{Curve, MethodCurve, TRAINING_STEPS};
pub use difference::Difference;
pub use options::{STATISTICS_FLAGS, regroup};
pub use paired::Paired;
pub use scores::{Score, ScoreTable};
