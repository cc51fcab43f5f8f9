//! Puts log files together into runs.

use std::collections::{HashMap, HashSet};

use episcope_core::log::{Block, Series, TrainingRun};
use episcope_core::seeds::group_name;
use episcope_core::text::{counted, file_name, folder, stem};

use super::{LogFile, Share, Trend, monitor, writers};

/// A tool gives these names to every run's files, so their folder is the run.
const FIXED_NAMES: &[&str] = &["progress", "result", "evaluations", "logs", "monitor"];

/// One file's part of a run.
struct Piece {
    path: String,
    writer: &'static str,
    started: Option<f64>,
    env: Option<String>,
    warnings: Vec<String>,
    blocks: Vec<Block>,
}

pub(crate) fn assemble(files: Vec<LogFile>) -> Vec<TrainingRun> {
    let mut runs: Vec<(TrainingRun, Vec<Piece>)> = Vec::new();
    let mut index_of = HashMap::new();
    for LogFile { path, writer, shares, started, env, warnings, .. } in files {
        for Share { label, group, blocks } in shares {
            let in_folder = belongs_to_folder(&path, writer)
                || (writer == writers::TENSORBOARD_EXPORT && !label.is_empty());
            let place =
                if in_folder { folder(&path).to_owned() } else { joined(folder(&path), own_name(&path)) };
            let key = (if in_folder { place.clone() } else { path.clone() }, label.clone());
            let index = *index_of.entry(key).or_insert(runs.len());
            if index == runs.len() {
                let name = Some(joined(&place, &label)).filter(|name| !name.is_empty());
                let name = name
                    .unwrap_or_else(|| if writer == writers::EVENTS { "events" } else { stem(&path) }.into());
                let group = group.map_or_else(|| group_name(&name), |group| joined(&place, &group));
                let group = if group.is_empty() { stem(&path).to_owned() } else { group };
                runs.push((TrainingRun { name, group, ..TrainingRun::default() }, Vec::new()));
            }
            let (path, env, warnings) = (path.clone(), env.clone(), warnings.clone());
            runs[index].1.push(Piece { path, writer, started, env, warnings, blocks });
        }
    }
    runs.into_iter().map(|(run, pieces)| complete(run, pieces)).collect()
}

fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { format!("{folder}{name}") } else { format!("{folder}/{name}") }
}

fn own_name(path: &str) -> &str {
    stem(path).strip_suffix(".monitor").unwrap_or(stem(path))
}

fn belongs_to_folder(path: &str, writer: &str) -> bool {
    writer == writers::EVENTS
        || FIXED_NAMES.iter().any(|name| name.eq_ignore_ascii_case(stem(path)))
        || (writers::is_printed(writer) && file_name(path) == "log.txt")
        || (writer == writers::MONITOR && is_parallel_monitor(path))
}

fn is_parallel_monitor(path: &str) -> bool {
    stem(path).strip_suffix(".monitor").is_some_and(|rank| rank.parse::<u32>().is_ok())
}

fn complete(mut run: TrainingRun, pieces: Vec<Piece>) -> TrainingRun {
    // Many tools write event files, so any other file says more.
    let telling = pieces.iter().find(|piece| piece.writer != writers::EVENTS);
    run.writer = telling.map_or(writers::EVENTS, |piece| piece.writer).to_owned();
    run.files = pieces.iter().map(|piece| piece.path.clone()).collect();
    for piece in &pieces {
        let prefix = if pieces.len() > 1 { format!("{}: ", short_name(piece)) } else { String::new() };
        run.warnings.extend(piece.warnings.iter().map(|warning| format!("{prefix}{warning}")));
    }
    let (events, rest): (Vec<_>, Vec<_>) =
        pieces.into_iter().partition(|piece| piece.writer == writers::EVENTS);
    let (monitors, mut pieces): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|piece| piece.writer == writers::MONITOR && is_parallel_monitor(&piece.path));
    pieces.extend(merge_monitors(monitors));
    pieces.extend(merge_events(events));
    // Printed numbers are rounded, so any other file's come first.
    pieces.sort_by_key(|piece| writers::is_printed(piece.writer));
    let mut own_returns = Vec::new();
    for piece in pieces {
        own_returns.extend(own_return(&piece));
        add_piece(&mut run, piece);
    }
    own_returns.sort_by_key(|name| name != "r");
    finish(&mut run, &own_returns);
    run
}

/// Chooses the return curve, and counts the restarts. `own_returns` are returns whose names do not say so.
pub(crate) fn finish(run: &mut TrainingRun, own_returns: &[String]) {
    // A script's main lines come first. Its others may have the reward of each step, under a better name.
    let is_printed = run.writer == writers::PRINTED_LINES && run.files.len() == 1;
    let candidates =
        run.blocks.iter().take(if is_printed { 1 } else { usize::MAX }).flat_map(|block| &block.series);
    let ranked =
        candidates.filter_map(|series| Some((writers::return_rank(&series.name)?, series.name.as_str())));
    let named = ranked.min_by_key(|(rank, _)| *rank);
    // A monitor's `r` is surely the return, so only a tool's own average of it comes first.
    let is_sure = named.is_some_and(|((place, _), _)| place == 0) || own_returns.is_empty();
    let only = run.series_names().next().filter(|_| run.series_names().count() == 1);
    let own = own_returns.iter().map(String::as_str).find(|name| run.find(name).is_some());
    run.return_series = named.filter(|_| is_sure).map(|(_, name)| name).or(own).or(only).map(str::to_owned);
    let restarts = run
        .blocks
        .iter()
        .filter_map(|block| block.steps.as_ref())
        .map(|steps| Trend::of(&steps.values).falls)
        .max();
    if let Some(restarts @ 1..) = restarts {
        run.warnings
            .push(format!("the steps go backwards {}; every point is kept", counted(restarts, "time")));
    }
}

/// Among the logs of one run, that with the lowest gives the return curve. The order is as within one log.
pub fn return_precedence(run: &TrainingRun) -> u8 {
    match run.return_series.as_deref().map(|name| (name, writers::return_rank(name))) {
        Some((_, Some((0, _)))) => 0,
        Some(("r", _)) => 1,
        Some(("results", _) | (_, Some(_))) => 2,
        _ => 3,
    }
}

/// The name of an event file holds a host name.
fn short_name(piece: &Piece) -> &str {
    if piece.writer == writers::EVENTS { "events" } else { file_name(&piece.path) }
}

/// The return of a file whose name for it says nothing.
fn own_return(piece: &Piece) -> Option<String> {
    let names = || piece.blocks.iter().flat_map(|block| &block.series).map(|series| series.name.as_str());
    if piece.writer == writers::PRINTED_LINES && names().all(|name| writers::return_rank(name).is_none()) {
        let is_short_for_it =
            |name: &&str| ["r", "ep_r", "ret", "rew"].contains(&name.to_lowercase().as_str());
        return names().find(is_short_for_it).map(str::to_owned);
    }
    let wanted = if piece.writer == writers::MONITOR { "r" } else { "results" };
    names().find(|name| *name == wanted).map(str::to_owned)
}

/// Loggers often write one series to several files. A true copy is dropped, and any other is renamed.
fn add_piece(run: &mut TrainingRun, mut piece: Piece) {
    let taken: HashSet<String> = run.series_names().map(str::to_owned).collect();
    for mut block in std::mem::take(&mut piece.blocks) {
        block.series.retain_mut(|series| {
            let Some((_, earlier)) = taken.contains(&series.name).then(|| run.find(&series.name)).flatten()
            else {
                return true;
            };
            let is_new = !writers::is_printed(piece.writer) && !is_copy(earlier, series);
            series.name = format!("{} ({})", series.name, short_name(&piece));
            is_new
        });
        if !block.series.is_empty() {
            run.blocks.push(block);
        }
    }
}

/// Event files round to single precision.
fn is_copy(a: &Series, b: &Series) -> bool {
    let finite =
        |series: &Series| series.values.iter().copied().filter(|value| value.is_finite()).collect::<Vec<_>>();
    let (a, b) = (finite(a), finite(b));
    a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= 1e-6 * a.abs())
}

/// One piece for each environment id, as the files of different tasks are not parallel copies.
fn merge_monitors(mut monitors: Vec<Piece>) -> Vec<Piece> {
    let mut merged = Vec::new();
    while let Some(env) = monitors.first().map(|first| first.env.clone()) {
        let mut same: Vec<Piece> = monitors.extract_if(.., |piece| piece.env == env).collect();
        if same.len() > 1 {
            let start = same.iter().filter_map(|piece| piece.started).fold(f64::INFINITY, f64::min);
            let delayed = |piece: &mut Piece| {
                Some((piece.started.map_or(0.0, |time| time - start), piece.blocks.pop()?))
            };
            same[0].blocks = vec![monitor::merge(same.iter_mut().filter_map(delayed).collect())];
        }
        merged.push(same.swap_remove(0));
    }
    merged
}

/// A run that is resumed starts a new event file. Their points are joined in order of time.
fn merge_events(mut files: Vec<Piece>) -> Option<Piece> {
    files.sort_by(|a, b| a.started.unwrap_or(0.0).total_cmp(&b.started.unwrap_or(0.0)));
    let mut files = files.into_iter();
    let mut merged = files.next()?;
    let tag = |block: &Block| block.series[0].name.clone();
    let mut index_of: HashMap<String, usize> = merged.blocks.iter().map(tag).zip(0..).collect();
    for file in files {
        let delay = file.started.zip(merged.started).map_or(0.0, |(later, first)| later - first);
        for mut block in file.blocks {
            block.seconds.iter_mut().flatten().for_each(|time| *time += delay);
            let index = *index_of.entry(tag(&block)).or_insert(merged.blocks.len());
            let Some(earlier) = merged.blocks.get_mut(index) else {
                merged.blocks.push(block);
                continue;
            };
            for (earlier, later) in earlier
                .steps
                .iter_mut()
                .chain(&mut earlier.series)
                .zip(block.steps.iter().chain(&block.series))
            {
                earlier.values.extend(&later.values);
            }
            earlier.seconds.get_or_insert_default().extend(block.seconds.into_iter().flatten());
        }
    }
    Some(merged)
}
