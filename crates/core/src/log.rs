//! Training runs and their series.

use serde::{Deserialize, Serialize};

/// One logged quantity. A value that is not finite is a gap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub values: Vec<f64>,
}

/// Series that were logged together. All its lists have one entry per row, in file order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// The measure of training progress, under the name that the file gives it.
    pub steps: Option<Series>,
    /// Since the start of the run.
    pub seconds: Option<Vec<f64>>,
    pub series: Vec<Series>,
}

/// One training run, which can come from several files or from a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingRun {
    pub name: String,
    /// Runs of one group differ only by seed. This is a guess: overwrite it to regroup.
    pub group: String,
    /// The names of event files hold a host name, so these stay out of links.
    pub files: Vec<String>,
    /// The tool that wrote the first file, in plain words.
    pub writer: String,
    /// The series that is the return curve.
    pub return_series: Option<String>,
    pub blocks: Vec<Block>,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
}

/// A run without its values, small enough to send to the page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub name: String,
    pub group: String,
    pub files: Vec<String>,
    pub writer: String,
    pub return_series: Option<String>,
    pub series: Vec<String>,
    pub has_seconds: bool,
    /// Of its series, so the same in a workspace file as in the original.
    pub digest: u64,
    pub warnings: Vec<String>,
}

impl TrainingRun {
    pub fn series_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flat_map(|block| &block.series).map(|series| series.name.as_str())
    }

    pub fn find(&self, name: &str) -> Option<(&Block, &Series)> {
        self.blocks
            .iter()
            .find_map(|block| Some((block, block.series.iter().find(|series| series.name == name)?)))
    }

    pub fn info(&self) -> RunInfo {
        let mix = |sum: u64, word: u64| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let all = self.blocks.iter().flat_map(|block| block.steps.iter().chain(&block.series));
        let digest = all.fold(0, |sum, Series { name, values }| {
            name.bytes().map(u64::from).chain(values.iter().map(|value| value.to_bits())).fold(sum, mix)
        });
        RunInfo {
            digest,
            name: self.name.clone(),
            group: self.group.clone(),
            files: self.files.clone(),
            writer: self.writer.clone(),
            return_series: self.return_series.clone(),
            series: self.series_names().map(str::to_owned).collect(),
            has_seconds: self.blocks.iter().any(|block| block.seconds.is_some()),
            warnings: self.warnings.clone(),
        }
    }
}
