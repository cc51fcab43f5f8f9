//! Parquet tables, through Apache's reader. Columns of lists become arrays.

mod columns;
mod pages;

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::{ContainerError, Value, inflate, json};
use episcope_core::rollout::Meaning;
use episcope_core::text::{counted, file_name};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use self::columns::Leaf;
use crate::error::{RecordError, Result, not_records, over_limit, unclear};
use crate::limits::{self, Budget};
use crate::notes::{Notes, listed, quoted};
use crate::structure::{self, Content};
use crate::table::{Column, Table};
use crate::{file, names};

const FORMAT: &str = "Parquet file";
const LARGEST_FOOTER_BYTES: u64 = 64 << 20;

fn broken(cause: impl std::fmt::Display) -> RecordError {
    ContainerError::broken(FORMAT, cause).into()
}

impl From<ParquetError> for RecordError {
    fn from(error: ParquetError) -> Self {
        broken(error.to_string().trim_start_matches("Parquet error: "))
    }
}

/// Reads a file, or the shards of one table. Gives a log for any table that is not surely a rollout.
pub(crate) fn load(shards: &[&InputFile], notes: &mut Notes) -> Result<Content> {
    let file_bytes = shards.iter().map(|shard| shard.data.len()).sum();
    let mut contents = Contents { file_bytes, ..Contents::default() };
    for (position, shard) in shards.iter().enumerate() {
        contents.append(&shard.data, position == 0).or_else(|cause| match position {
            0 => Err(cause),
            _ => unclear(format!("its table goes on in {}, but {cause}", quoted(file_name(&shard.path)))),
        })?;
    }
    if shards.len() > 1 {
        notes.say(format!("it is read as one table with {} beside it", counted(shards.len() - 1, "file")));
    }
    let Contents { leaves, rows, index, .. } = contents;
    if rows == 0 {
        return not_records("the table has no rows");
    }
    let (leaves, skipped): (Vec<_>, Vec<_>) = leaves.into_iter().partition(|leaf| leaf.is_readable);
    let skipped: Vec<_> = skipped.iter().map(|leaf| leaf.name.as_str()).collect();
    if let Some(name) = skipped.iter().find(|name| is_reward(name)) {
        return unclear(format!("the rewards in {} are not numbers of one shape", quoted(name)));
    }
    if !skipped.is_empty() {
        let columns = counted(skipped.len(), "column");
        notes
            .say(format!("skipped {columns} of pictures, bytes, maps or uneven lists: {}", listed(&skipped)));
    }
    let leaves: Vec<_> = leaves.into_iter().filter(|leaf| !leaf.name.starts_with("__index_level_")).collect();
    if leaves.iter().any(|leaf| is_reward(&leaf.name) && leaf.has_long_lists()) {
        return as_records(leaves, rows, &Budget::for_file(file_bytes), notes);
    }
    let index = index.filter(|column| column.numbers.len() == rows).map(Ok);
    let columns = index.into_iter().chain(leaves.into_iter().map(|leaf| leaf.into_column(rows)));
    let table = Table::of(columns.collect::<Result<_>>()?, rows);
    // Most of LeRobot's datasets have no rewards.
    let is_of_steps = |column: &Column| {
        let meaning = names::meaning(&column.name).or_else(|| names::prefix_meaning(&column.name));
        column.has_vectors() && matches!(meaning, Some(Meaning::Observation | Meaning::Action))
    };
    if !table.is_rollout() && table.unreadable_rewards().is_none() && table.columns.iter().any(is_of_steps) {
        return Ok(Content::Rollout(vec![structure::steps_of(table)?]));
    }
    Ok(Content::Log(table))
}

fn is_reward(name: &str) -> bool {
    names::exact_meaning(file_name(name)) == Some(Meaning::Reward)
}

/// With a list of rewards in each row, the rows may be whole episodes, like the lines of a JSON file.
fn as_records(leaves: Vec<Leaf>, rows: usize, budget: &Budget, notes: &mut Notes) -> Result<Content> {
    budget.visit(rows.saturating_mul(leaves.len()))?;
    let named = |leaf: Leaf| Ok((leaf.name.clone(), leaf.into_values(rows)?));
    let columns = leaves.into_iter().map(named).collect::<Result<Vec<_>>>()?;
    let record = |row: usize| {
        file::nested(Value::dict(columns.iter().map(|(name, values)| (name, values[row].clone()))), 0)
    };
    structure::interpret(&Value::List((0..rows).map(record).collect()), budget, notes)
}

#[derive(Default)]
struct Contents {
    leaves: Vec<Leaf>,
    rows: usize,
    /// See [`range_index`].
    index: Option<Column>,
    file_bytes: u64,
    values: u64,
    inflated_bytes: u64,
}

impl Contents {
    fn append(&mut self, file: &Blob, is_first: bool) -> Result<()> {
        let metadata = footer(file)?;
        self.admit(&metadata)?;
        let leaves = columns::leaves(metadata.file_metadata().schema_descr())?;
        let is_same = |(ours, theirs): (&Leaf, &Leaf)| ours.is_like(theirs);
        if is_first {
            self.leaves = leaves;
        } else if self.leaves.len() != leaves.len() || !self.leaves.iter().zip(&leaves).all(is_same) {
            return unclear("that has other columns");
        }
        for group in metadata.row_groups() {
            if group.num_columns() != self.leaves.len() {
                return Err(broken("a group of rows lacks columns"));
            }
            for (leaf, chunk) in self.leaves.iter_mut().zip(group.columns()) {
                if leaf.is_readable {
                    leaf.append(pages::reader(file, chunk)?, self.rows, group.num_rows() as usize)?;
                }
            }
            self.rows += group.num_rows() as usize;
        }
        if is_first && !self.leaves.is_empty() {
            self.index = range_index(&metadata, self.rows);
        }
        Ok(())
    }

    /// Checks the sizes that the footer states. The pages are then held to those.
    fn admit(&mut self, metadata: &ParquetMetaData) -> Result<()> {
        let size = |stated: i64| u64::try_from(stated).map_err(|_| broken("a size is negative"));
        for group in metadata.row_groups() {
            let rows = size(group.num_rows())?;
            self.values = self.values.saturating_add(rows);
            for chunk in group.columns() {
                self.values = self.values.saturating_add(size(chunk.num_values())?.max(rows));
                self.inflated_bytes = self.inflated_bytes.saturating_add(size(chunk.uncompressed_size())?);
            }
        }
        if self.values > limits::CELLS as u64 {
            return over_limit("the number of values in the table", limits::CELLS);
        }
        Ok(inflate::check_ratio(self.file_bytes, self.inflated_bytes.max(self.values))?)
    }
}

/// The file ends with its metadata, the length of that, and a mark.
fn footer(file: &Blob) -> Result<ParquetMetaData> {
    let end = file.len().saturating_sub(8);
    let len = match file.bytes_at(end) {
        Ok([a, b, c, d, b'P', b'A', b'R', b'1']) => u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => {
            return unclear(
                "the Parquet file is cut short, or still being written; it can be read only whole",
            );
        }
    };
    let start = end.checked_sub(len).ok_or_else(|| broken("its footer is longer than the file"))?;
    if len > LARGEST_FOOTER_BYTES {
        return over_limit("the size of the footer", "64 MiB");
    }
    Ok(ParquetMetaDataReader::decode_metadata(&file.slice(start, len)?.to_vec()?)?)
}

/// pandas keeps an evenly spaced index, as after `set_index("step")`, only in the footer.
fn range_index(metadata: &ParquetMetaData, rows: usize) -> Option<Column> {
    let pandas = metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let index = &json::parse(pandas.value.as_ref()?).ok()?["index_columns"][0];
    let (start, step) = (index["start"].as_f64()?, index["step"].as_f64()?);
    let mut column = Column::named(index["name"].as_str()?);
    column.numbers = (0..rows).map(|row| start + step * row as f64).collect();
    Some(column)
}
