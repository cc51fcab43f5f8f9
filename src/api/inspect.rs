//! `episcope.inspect`: corrects how the selected files are read, and reports on them.

use episcope_core::reading::{CURVE_FLAGS, READING_FLAGS, chosen_group, stored_x_axis};
use episcope_core::report::about;
use episcope_core::rollout::Mapping;
use episcope_core::scoring::SCORING_FLAGS;
use episcope_core::setting::{Flag, SettingValues};
use episcope_core::text::sentence;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::options::Options;
use super::{Reply, to_js};
use crate::model::{Rollout, Workspace};

const HORIZON: &[Flag] = &[Flag::new("horizon", "", "")];

/// An option that is left out stays as it is on each file; null takes it back.
pub async fn inspect(workspace: Workspace, options: JsValue) -> Reply {
    let flags = [SCORING_FLAGS, HORIZON, READING_FLAGS, CURVE_FLAGS];
    let options =
        Options::among(options, &flags.into_iter().flatten().map(|flag| flag.name).collect::<Vec<_>>())?;
    let readings = options.given(READING_FLAGS);
    let read = |mapping: &mut Mapping| {
        readings
            .iter()
            .try_for_each(|(name, value)| mapping.correct(name, value.as_deref()))
            .map_err(String::from)
    };
    read(&mut Mapping::default()).map_err(|error| sentence(&error.to_string()))?;

    let mut unread: Vec<_> = workspace.selected_questions().iter().map(|asked| asked.id).collect();
    // These can change what kind of source a file is.
    if readings.iter().any(|(name, _)| ["rewards", "decimal-mark"].contains(name)) {
        unread.extend(workspace.selected_rollouts().iter().map(|rollout| rollout.id));
        unread.extend(workspace.selected_logs().iter().map(|log| log.id));
    }
    for id in unread {
        workspace.reread(id, read).await?;
    }
    for Rollout { id, info, .. } in workspace.selected_rollouts() {
        let mut mapping = info.mapping.clone();
        read(&mut mapping)?;
        [SCORING_FLAGS, HORIZON].into_iter().for_each(|flags| options.answer(flags, &mut mapping.scoring));
        if mapping != info.mapping {
            workspace.remap(id, |current| *current = mapping).await;
            let refusal = workspace.selected_rollouts().into_iter().find(|rollout| rollout.id == id);
            refusal.and_then(|rollout| rollout.error).map_or(Ok(()), |why| Err(about(&info.path, &why)))?;
        }
    }
    for Rollout { info, .. } in
        workspace.selected_rollouts().iter().filter(|rollout| !rollout.info.mapping.scoring.0.is_empty())
    {
        info.scoring.error.as_ref().map_or(Ok(()), |why| Err(about(&info.path, why)))?;
    }
    let mut curves = SettingValues::default();
    options.answer(CURVE_FLAGS, &mut curves);
    arrange_curves(workspace, &curves)?;
    to_js(&workspace.inspect().await?)
}

fn arrange_curves(workspace: Workspace, answers: &SettingValues) -> Result<(), String> {
    let logs = workspace.selected_logs();
    if let Some(axis) = answers.get("x-axis").map(stored_x_axis) {
        let is_absent =
            |name: &&str| logs.iter().all(|log| log.info.series.iter().all(|other| other != name));
        if let Some(name) = axis.strip_prefix("series:").filter(is_absent) {
            return Err(format!(
                "The option 'x-axis' takes steps, seconds, index or a series; none is named '{name}'."
            ));
        }
        workspace.viewing.x_axis.set(crate::model::x_axis(&axis));
    }
    for log in logs {
        let rules = answers.get("groups").unwrap_or_default();
        if let Some(group) =
            chosen_group(rules, &log.info.name).map_err(|error| sentence(&error.to_string()))?
        {
            workspace.regroup(log.id, group);
        }
    }
    Ok(())
}
