//! A table that is spread over several Parquet files. An episode can go on from one into the next.

use std::collections::HashMap;

use episcope_containers::blob::InputFile;
use episcope_core::text::{file_name, folder, natural_order};

#[derive(Default)]
pub(crate) struct Shards<'a>(HashMap<(&'a str, &'a str), Vec<&'a InputFile>>);

/// What the shards of one table share: `train` in Hugging Face's `train-00000-of-00004`, or the first word of
/// LeRobot's `episode_000000` and `file-000` and of Spark's and Arrow's `part-0`.
fn table_of(path: &str) -> Option<(&str, &str)> {
    let (name, is_digit) = (file_name(path), |letter: char| letter.is_ascii_digit());
    let is_numbered = |start: &&str| name.strip_prefix(*start).is_some_and(|rest| rest.starts_with(is_digit));
    let counted = name.split_once("-of-").map(|(before, _)| before.trim_end_matches(is_digit));
    let start = ["episode_", "file-", "part-", "part."].into_iter().find(is_numbered);
    Some((folder(path), start.or(counted.filter(|start| start.ends_with('-')))?))
}

impl<'a> Shards<'a> {
    pub fn add(&mut self, file: &'a InputFile) {
        if let Some(table) = table_of(&file.path) {
            let shards = self.0.entry(table).or_default();
            shards
                .insert(shards.partition_point(|other| natural_order(&other.path, &file.path).is_lt()), file);
        }
    }

    /// All of this file's table, in order, if it is a shard.
    pub fn with(&self, file: &'a InputFile) -> Option<&[&'a InputFile]> {
        self.0.get(&table_of(&file.path)?).map(Vec::as_slice)
    }
}
