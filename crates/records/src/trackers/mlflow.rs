//! MLflow's runs, in its folders or in its database. Tags and artifacts are not read.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use episcope_containers::ContainerError;
use episcope_containers::blob::InputFile;
use episcope_containers::text::decode;
use episcope_core::text::{file_name, folder};

use super::Tracked;
use super::history::History;
use super::stores::{self, MlflowRun};
use crate::containers::sqlite::Database;
use crate::error::{Result, not_records, over_limit, unclear};
use crate::limits;
use crate::notes::Notes;

const WRITER: &str = "MLflow";
const LONGEST_PARAMETER_BYTES: usize = 8_000;

struct Point {
    milliseconds: f64,
    step: f64,
    value: f64,
}

#[derive(Default)]
struct Metrics {
    by_name: BTreeMap<String, Vec<Point>>,
    points: usize,
}

impl Metrics {
    fn add(&mut self, name: String, point: Point) -> Result<()> {
        self.points += 1;
        if self.points > limits::TRACKED_POINTS {
            return over_limit("the number of points in a run", limits::TRACKED_POINTS);
        }
        self.by_name.entry(name).or_default().push(point);
        Ok(())
    }

    fn complete(self, run: Tracked, notes: &mut Notes) -> Result<Tracked> {
        let mut history = History::default();
        for (name, mut points) in self.by_name {
            points.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds).then(a.step.total_cmp(&b.step)));
            for Point { milliseconds, step, value } in points {
                history.start_row(step, milliseconds / 1e3);
                history.add(&name, value)?;
            }
        }
        Ok(Tracked { writer: WRITER, blocks: history.into_blocks("step", notes), ..run })
    }
}

/// A value in `meta.yaml`. MLflow writes one to a line, and quotes those that could be mistaken.
fn entry(meta: &str, key: &str) -> Option<String> {
    let value = meta.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
    let single = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let double = || serde_json::from_str(&value.replace("\\x", "\\u00")).ok();
    single.map(|text| text.replace("''", "'")).or_else(double).or(Some(value.into()))
}

pub(super) fn read_folder(stored: &MlflowRun, notes: &mut Notes) -> Result<Tracked> {
    let MlflowRun { meta, files, experiment_meta } = stored;
    let (text, home) = (stores::mlflow_meta(meta).unwrap_or_default(), folder(&meta.path));
    match entry(&text, "lifecycle_stage").as_deref() {
        Some("active") => {}
        Some("deleted") => return not_records("its run is marked as deleted in MLflow"),
        _ => return unclear("it is cut short or damaged, and does not say whether its run was deleted"),
    }
    let experiment = entry(&text, "experiment_id").unwrap_or_default();
    let store = if file_name(folder(home)) == experiment { folder(folder(home)) } else { folder(home) };
    let experiment_name =
        experiment_meta.as_ref().and_then(|meta| entry(&stores::mlflow_meta(meta)?, "name"));
    let mut run = Tracked {
        place: if file_name(store) == "mlruns" { folder(store) } else { store }.into(),
        project: experiment_name.unwrap_or(experiment),
        identities: entry(&text, "user_id").into_iter().collect(),
        name: entry(&text, "run_name").unwrap_or_else(|| file_name(home).into()),
        ..Tracked::default()
    };
    let mut metrics = Metrics::default();
    for InputFile { path, data } in files {
        match path[home.len()..].trim_start_matches('/').split_once('/') {
            Some(("params", name)) => {
                run.settings
                    .insert(name.into(), decode(&data.head(LONGEST_PARAMETER_BYTES)?).as_ref().into());
            }
            Some(("metrics", name)) => {
                let (mut reader, mut line) = (data.reader(), Vec::new());
                while reader.read_until(b'\n', &mut line).map_err(ContainerError::from)? > 0 {
                    match point(&line) {
                        _ if line.trim_ascii().is_empty() => {}
                        _ if !line.ends_with(b"\n") => {
                            notes.skip("line", "cut short at the end of a metric", None)
                        }
                        Some(point) => metrics.add(name.into(), point)?,
                        None => notes.skip("line", "of a metric, with no time and value", None),
                    }
                    line.clear();
                }
            }
            _ => {}
        }
    }
    metrics.complete(run, notes)
}

/// Old lines lack the step, and new ones may go on to name a dataset.
fn point(line: &[u8]) -> Option<Point> {
    let mut numbers = line.trim_ascii().split(|&byte| byte == b' ').map(|word| fast_float2::parse(word).ok());
    Some(Point {
        milliseconds: numbers.next()??,
        value: numbers.next()??,
        step: numbers.next().unwrap_or(Some(0.0))?,
    })
}

pub(super) fn read_database(
    database: &Database,
    path: &str,
    notes: &mut Notes,
) -> Result<Option<Vec<Tracked>>> {
    if !database.has("runs", &["run_uuid"]) || !database.has("metrics", &["run_uuid", "key", "value"]) {
        return Ok(None);
    }
    let mut experiments = HashMap::new();
    let columns = ["experiment_id", "name", "lifecycle_stage"];
    database.for_each("experiments", columns, &mut |row, [id, name, stage]| {
        experiments.insert(id.number().map_or(row, |id| id as i64), (name.text(), stage.text()));
        Ok(())
    })?;
    let (mut runs, mut position_of) = (Vec::new(), HashMap::new());
    let columns = ["run_uuid", "name", "experiment_id", "lifecycle_stage", "user_id"];
    database.for_each("runs", columns, &mut |_, [id, name, experiment, stage, user]| {
        let experiment = experiment.number().and_then(|id| experiments.get(&(id as i64)));
        let (project, experiment_stage) = experiment.cloned().unwrap_or_default();
        if stage.text() == "deleted" || experiment_stage == "deleted" {
            notes.skip("run", "marked as deleted", None);
            return Ok(());
        }
        if runs.len() == limits::RUNS {
            return over_limit("the number of runs", limits::RUNS);
        }
        let name = Some(name.text()).filter(|name| !name.is_empty()).unwrap_or_else(|| id.text());
        let (place, identities) = (folder(path).into(), vec![user.text()]);
        position_of.insert(id.text(), runs.len());
        runs.push((Tracked { place, project, name, identities, ..Tracked::default() }, Metrics::default()));
        Ok(())
    })?;
    database.for_each("params", ["run_uuid", "key", "value"], &mut |_, [id, key, value]| {
        if let Some(&position) = position_of.get(&id.text()) {
            runs[position].0.settings.insert(key.text(), value.text().into());
        }
        Ok(())
    })?;
    let columns = ["run_uuid", "key", "value", "is_nan", "step", "timestamp"];
    database.for_each("metrics", columns, &mut |_, [id, key, value, is_nan, step, time]| {
        let Some(&position) = position_of.get(&id.text()) else { return Ok(()) };
        // NaN is stored as 0, and the infinities as the largest numbers.
        let value = value.number().filter(|value| is_nan.number() != Some(1.0) && value.abs() < f64::MAX);
        let [step, milliseconds] = [step, time].map(|field| field.number().unwrap_or(0.0));
        runs[position].1.add(key.text(), Point { milliseconds, step, value: value.unwrap_or(f64::NAN) })
    })?;
    runs.into_iter().map(|(run, metrics)| metrics.complete(run, notes)).collect::<Result<_>>().map(Some)
}
