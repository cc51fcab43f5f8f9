//! `episcope robot`: a robot's contract, or one of its studies.

use std::io::Write;

use anyhow::Result;
use episcope_core::text::brief;
use episcope_studies::robot::{self, Shown};
use episcope_workspace::Workspace;
use serde_json::Value;

use crate::arguments::Arguments;
use crate::destination::{Destination, WORKSPACE_FILE};
use crate::inputs::{self, Policies};
use crate::output;

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let Policies { inputs, options, warnings, .. } = inputs::open_policies(workspace, arguments).await?;
    let save = Destination::check(WORKSPACE_FILE, arguments, &inputs.paths)?;
    anyhow::ensure!(workspace.has_selected_policy(), inputs.errors.join("\n"));
    let mut report = workspace.robot_with(&options).await?;
    let texts = |key: &str| items(&report[key]).iter().map(words).collect::<Vec<_>>();
    let (warnings, errors) =
        ([warnings, texts("warnings")].concat(), [inputs.errors, texts("errors")].concat());
    output::print_problems(&warnings, &errors);
    let (is_sound, studies) = (errors.is_empty(), workspace.robot_studies());
    (report["warnings"], report["errors"]) = (warnings.into(), errors.into());
    if let Some(site) = arguments.site().filter(|_| !studies.is_empty()) {
        report["link"] = inputs.origins.link(workspace, &site).await?.into();
    }
    if arguments.has("json") {
        output::print_json(&report)?;
    } else {
        items(&report["robots"]).iter().try_for_each(print_contract)?;
        studies.iter().filter(|_| report.get("studies").is_some()).try_for_each(print_study)?;
        report["link"].as_str().iter().try_for_each(|link| writeln!(std::io::stdout(), "{link}"))?;
    }
    if let Some(save) = save {
        save.save(workspace, &inputs.origins, is_sound).await?;
    }
    Ok(is_sound)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.into(),
        Value::Number(number) => brief(number.as_f64().unwrap_or(f64::NAN)),
        Value::String(text) => text.replace(char::is_control, " "),
        other => items(other).iter().map(words).collect::<Vec<_>>().join(", "),
    }
}

fn print_study(own: &Shown) -> Result<()> {
    let (mut out, (header, rows)) = (std::io::stdout(), robot::table(&own.study));
    robot::sentences(std::slice::from_ref(own))
        .into_iter()
        .try_for_each(|text| writeln!(out, "{}", words(&text.into())))?;
    writeln!(out, "{}", episcope_envs::label(&own.study.env))?;
    output::print_table(header, rows.iter().map(|row| row.iter().map(words).collect()), 0)?;
    Ok(writeln!(out)?)
}

fn print_contract(facts: &Value) -> Result<()> {
    let (mut out, contract) = (std::io::stdout(), &facts["contract"]);
    if contract.is_null() {
        return print_model(&facts["model"]);
    }
    let [path, model] = [&facts["policy"]["path"], &facts["model"]["file"]].map(words);
    let [source, mass, decimation, timestep, integrator] =
        ["source", "mass", "decimation", "timestep", "integrator"].map(|key| words(&contract[key]));
    writeln!(
        out,
        "{path}: {model}, {mass} kg, under {source}. A control step is {decimation} × {timestep} s, with {integrator}."
    )?;
    items(&contract["assumed"]).iter().try_for_each(|what| writeln!(out, "Assumed: {}.", words(what)))?;
    print_rows(
        &contract["observation"],
        &["term", "detail", "start", "length", "history", "scale", "clip"],
        2,
    )?;
    print_rows(&contract["actions"], &["joint", "drive", "rest", "scale", "kp", "kd", "limit", "clip"], 2)?;
    Ok(writeln!(out)?)
}

/// What a `task.json` can be made of.
fn print_model(model: &Value) -> Result<()> {
    let [file, timestep, keyframes, sites] =
        ["file", "timestep", "keyframes", "sites"].map(|key| words(&model[key]));
    writeln!(std::io::stdout(), "{file}: steps of {timestep} s.\nKeyframes: {keyframes}\nSites: {sites}")?;
    print_rows(&model["joints"], &["name", "drive", "rest", "kp", "kd", "limit"], 2)?;
    print_rows(&model["sensors"], &["name", "size"], 1)
}

fn print_rows(list: &Value, columns: &[&str], texts: usize) -> Result<()> {
    writeln!(std::io::stdout())?;
    output::print_table(
        columns,
        items(list).iter().map(|item| columns.iter().map(|key| words(&item[key])).collect()),
        texts,
    )
}
