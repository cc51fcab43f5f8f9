//! Stable-Baselines3's monitor files, which have a row per episode: return `r`, length `l` and seconds `t`.

use episcope_core::log::{Block, Series};

use super::split::pick_rows;
use crate::table::Table;

/// `Monitor(override_existing=False)` writes no header. Gives whether the columns could be named.
pub(crate) fn name_columns(table: &mut Table, path: &str) -> bool {
    let [_, lengths, times, more @ ..] = &table.columns[..] else { return false };
    let (lengths, times) = (&lengths.numbers, &times.numbers);
    let are_lengths = !lengths.is_empty()
        && lengths.iter().all(|length| length.is_nan() || (*length >= 1.0 && length.fract() == 0.0));
    // A count of steps would rise, and the clock starts again only where training was resumed.
    let looks_so = more.is_empty()
        && !lengths.is_sorted_by(|a, b| a < b)
        && times.iter().any(|time| time.fract() > 0.0)
        && super::Trend::of(times).rises * 10 >= (table.rows - 1) * 9
        && table.rows >= 5;
    let is_monitor =
        are_lengths && (looks_so || episcope_core::text::file_name(path).to_lowercase().contains("monitor"));
    for (column, name) in table.columns.iter_mut().zip(["r", "l", "t"]).filter(|_| is_monitor) {
        column.name = name.into();
    }
    is_monitor
}

/// The start time and the environment. A spreadsheet may have requoted the JSON, so it is only searched.
pub(super) fn read_comment(comment: &str) -> (Option<f64>, Option<String>) {
    let value_of = |key: &str| {
        let rest = comment.split_once(key)?.1.trim_start_matches(['"', ':', ' ']);
        rest.split(['"', ',', '}', ' ']).next().map(str::to_owned)
    };
    (value_of("t_start").and_then(|time| time.parse().ok()), value_of("env_id"))
}

/// Adds the running sum of the lengths as the steps, and `t` as the time.
pub(super) fn with_axes(mut block: Block) -> Block {
    for series in block.series.iter_mut().filter(|series| ["R", "L", "T"].contains(&series.name.as_str())) {
        series.name.make_ascii_lowercase();
    }
    let column =
        |name: &str| block.series.iter().find(|series| series.name == name).map(|series| &series.values);
    let steps = column("l").map(|lengths| {
        let sums = lengths.iter().scan(0.0, |sum, length| {
            *sum += if length.is_finite() { *length } else { 0.0 };
            Some(*sum)
        });
        Series { name: "timesteps".into(), values: sums.collect() }
    });
    Block { steps, seconds: column("t").cloned(), series: block.series }
}

/// Interleaves the files of parallel environments by time. Each comes with the delay of its start.
pub(super) fn merge(files: Vec<(f64, Block)>) -> Block {
    let (mut merged, mut rows) = (Block::default(), 0);
    for (delay, block) in files {
        let len = block.series.first().map_or(0, |series| series.values.len());
        for Series { name, values } in block.series {
            let shift = if name == "t" { delay } else { 0.0 };
            let known = merged.series.iter().position(|series| series.name == name);
            let index = known.unwrap_or_else(|| {
                merged.series.push(Series { name, values: vec![f64::NAN; rows] });
                merged.series.len() - 1
            });
            merged.series[index].values.extend(values.iter().map(|value| value + shift));
        }
        rows += len;
        merged.series.iter_mut().for_each(|series| series.values.resize(rows, f64::NAN));
    }
    let mut order: Vec<usize> = (0..rows).collect();
    if let Some(times) = merged.series.iter().find(|series| series.name == "t") {
        order.sort_by(|&a, &b| times.values[a].total_cmp(&times.values[b]));
    }
    with_axes(pick_rows(&merged, &order))
}
