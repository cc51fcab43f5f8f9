//! Trackio's database of one project, which has a row of JSON for each call.

use std::collections::HashMap;

use episcope_containers::json;
use episcope_core::text::{folder, stem};
use serde_json::Value as Json;

use super::Tracked;
use super::history::History;
use crate::containers::sqlite::Database;
use crate::error::{Result, over_limit};
use crate::limits;
use crate::notes::Notes;

pub(super) fn read(database: &Database, path: &str, notes: &mut Notes) -> Result<Option<Vec<Tracked>>> {
    if !database.has("metrics", &["run_name", "metrics"]) {
        return Ok(None);
    }
    // Early versions have no ids.
    let identity = if database.has("metrics", &["run_id"]) { "run_id" } else { "run_name" };
    let (mut runs, mut position_of) = (Vec::new(), HashMap::new());
    let columns = [identity, "run_name", "step", "timestamp", "metrics"];
    database.for_each("metrics", columns, &mut |_, [id, name, step, time, metrics]| {
        let position = *position_of.entry(id.text()).or_insert(runs.len());
        if position == limits::RUNS {
            return over_limit("the number of runs", limits::RUNS);
        } else if position == runs.len() {
            let (place, project, name) = (folder(path).into(), stem(path).into(), name.text());
            runs.push((
                Tracked { writer: "Trackio", place, project, name, ..Tracked::default() },
                History::default(),
            ));
        }
        let Ok(values @ Json::Object(_)) = json::parse(&metrics.text()) else {
            notes.skip("row", "of damaged JSON", None);
            return Ok(());
        };
        let history = &mut runs[position].1;
        history.start_row(step.number().unwrap_or(f64::NAN), seconds(&time.text()).unwrap_or(f64::NAN));
        history.add_json("", &values, notes)
    })?;
    database.for_each("configs", [identity, "config"], &mut |_, [id, config]| {
        if let (Some(&position), Ok(Json::Object(settings))) =
            (position_of.get(&id.text()), json::parse(&config.text()))
        {
            let text = |key: &str| settings.get(key).and_then(Json::as_str).unwrap_or_default().to_owned();
            let run = &mut runs[position].0;
            (run.group, run.identities) = (text("_Group"), vec![text("_Username")]);
            run.settings = settings;
        }
        Ok(())
    })?;
    let complete =
        |(run, history): (Tracked, History)| Tracked { blocks: history.into_blocks("step", notes), ..run };
    Ok(Some(runs.into_iter().map(complete).collect()))
}

/// Of a time such as `2026-12-29T05:45:32.97+00:00`, from an arbitrary start. One run keeps to one zone.
fn seconds(time: &str) -> Option<f64> {
    let mut parts = time.split(['-', 'T', ' ', ':', '+', 'Z']).map(|part| part.parse::<f64>().ok());
    let mut next = || parts.next().flatten();
    let (year, month, day) = (next()?, next()?, next()?);
    // In a year that starts with March, the leap day comes last.
    let (year, month) = if month < 3.0 { (year - 1.0, month + 9.0) } else { (year, month - 3.0) };
    let days = (365.25 * (year - 2000.0)).floor() + (30.6 * month + 0.5).floor() + day;
    Some(((days * 24.0 + next()?) * 60.0 + next()?) * 60.0 + next()?)
}
