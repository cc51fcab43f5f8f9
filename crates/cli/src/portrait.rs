//! `episcope portrait`: a view of the Robustness tab.

use std::io::Write;

use anyhow::Result;
use episcope_core::text::brief;
use episcope_studies::{Measure, PolicyStudy, View, report};
use episcope_workspace::{Portraits, Workspace};

use crate::arguments::Arguments;
use crate::inputs::{self, Policies};
use crate::output;

/// A larger map is printed with only some of its cells.
const MOST_PRINTED: usize = 32;

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let Policies { inputs, options, mut warnings, .. } = inputs::open_policies(workspace, arguments).await?;
    let portraits = if workspace.has_selected_policy() {
        workspace.portrait_with(&options).await.unwrap_or_else(|why| workspace.no_portraits(&why))
    } else {
        Portraits::default()
    };
    warnings.extend(portraits.warnings);
    let (studies, errors) = (portraits.studies, [inputs.errors, portraits.errors].concat());
    output::print_problems(&warnings, &errors);
    let link = match arguments.site().filter(|_| !studies.is_empty()) {
        Some(site) => Some(inputs.origins.link(workspace, &site).await?),
        None => None,
    };
    if arguments.has("json") {
        let mut report = report::json(&studies, &warnings, &errors);
        link.into_iter().for_each(|link| report["link"] = link.into());
        output::print_json(&report)?;
    } else {
        studies.iter().try_for_each(print)?;
        link.iter().try_for_each(|link| writeln!(std::io::stdout(), "{link}"))?;
    }
    Ok(errors.is_empty())
}

fn print(own: &PolicyStudy) -> Result<()> {
    let (summary, plan, mut out) = (own.summary(), &own.plan, std::io::stdout());
    let study = &plan.study;
    let headline =
        if plan.view == View::Comparison { String::new() } else { format!(": {}", summary.headline) };
    writeln!(out, "{}{headline}\n{}", summary.name, summary.note)?;
    let is_verdict = plan.measure == Measure::Convergence && plan.view != View::Sweep;
    let cell = |index: u32| match summary.values[index as usize] {
        value if is_verdict => if value == 1.0 { "o" } else { "x" }.into(),
        value => brief(value.into()),
    };
    let some = |points: u32, most: usize| (0..points).step_by((points as usize).div_ceil(most));
    let (header, rows): (Vec<String>, Vec<Vec<String>>) = match &study.spans[..] {
        [x, y] => {
            let across = || some(x.points, if is_verdict { MOST_PRINTED } else { MOST_PRINTED / 2 });
            let row = |up: u32| {
                std::iter::once(brief(y.value(up)))
                    .chain(across().map(move |index| cell(index * y.points + up)))
                    .collect()
            };
            let label =
                |index| if is_verdict && x.points > 12 { String::new() } else { brief(x.value(index)) };
            writeln!(
                out,
                "Across: {} from {} to {}.{}",
                plan.quantity(x).name,
                brief(x.range.0),
                brief(x.range.1),
                if is_verdict { " o: yes, x: no." } else { "" }
            )?;
            (
                std::iter::once(plan.quantity(y).name.into()).chain(across().map(label)).collect(),
                some(y.points, MOST_PRINTED).rev().map(row).collect(),
            )
        }
        [x] => {
            let row = |index: u32| {
                vec![brief(x.value(index)), cell(index), brief(summary.extras[index as usize].into())]
            };
            let measure = episcope_core::choice::Choice::name(plan.measure);
            (
                vec![plan.quantity(x).name.into(), measure.into(), "standard error".into()],
                (0..x.points).map(row).collect(),
            )
        }
        _ => {
            let row = |(trial, outcome): (u32, &episcope_core::study::EpisodeOutcome)| {
                vec![
                    study.seed(trial).to_string(),
                    brief(outcome.total_return),
                    outcome.length.to_string(),
                    brief(outcome.distance),
                ]
            };
            (
                ["seed", "return", "steps", "final distance"].map(Into::into).into(),
                (0..).zip(own.outcomes.iter().flatten()).map(row).collect(),
            )
        }
    };
    output::print_table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows.into_iter(), 0)?;
    Ok(writeln!(out)?)
}
