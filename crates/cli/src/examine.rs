//! `episcope examine` and `episcope tasks`: the Policy tab and the task matrix.

use std::io::Write;

use anyhow::{Result, ensure};
use episcope_core::examination::{StepReport, TaskMatrix};
use episcope_core::problem::Problem;
use episcope_core::protocol::Wanted;
use episcope_core::task;
use episcope_core::text::{brief, counted, percent};
use episcope_workspace::Workspace;

use crate::arguments::Arguments;
use crate::inputs::{self, Policies};
use crate::output;

async fn prepare(workspace: &Workspace, arguments: &Arguments) -> Result<Policies> {
    let mut policies = inputs::open_policies(workspace, arguments).await?;
    ensure!(
        workspace.has_selected_policy(),
        "no policy was found in the paths given. {}",
        policies.inputs.errors.join(" ")
    );
    policies.warnings.extend(workspace.apply(&policies.options).await?);
    Ok(policies)
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let mut rollout = None;
    if let Some(path) = arguments.options.text("source") {
        inputs::open(workspace, &[(&path).into()], Wanted::Records, Default::default()).await?;
        rollout = workspace.rollouts().into_iter().next();
        let causes: Vec<_> = workspace.unread().iter().map(Problem::sentence).collect();
        ensure!(rollout.is_some(), "{path} holds no rollout. {}", causes.join(" "));
    }
    let Policies { inputs, mut options, mut warnings, .. } = prepare(workspace, arguments).await?;
    ensure!(workspace.settings.read().env.len() < 2, "give one environment at most");
    let episode = options.count("episode")?;
    match rollout {
        Some(rollout) => {
            workspace.set_selected(&[rollout.id], true);
            options = options.with("source", &rollout.name).with("episode", episode.unwrap_or(0));
        }
        None => warnings.extend(workspace.play_one(episode).await.err().map(|problem| problem.sentence())),
    }
    let mut report = workspace.examine_with(&options).await?;
    // A policy that cannot play the episode may fail again when it is examined.
    warnings.retain(|warning| !report.errors.contains(warning));
    report.warnings.splice(..0, warnings);
    report.errors.splice(..0, inputs.errors);
    output::print_problems(&report.warnings, &report.errors);
    if arguments.has("json") {
        output::print_json(&report)?;
    } else {
        report.results.iter().try_for_each(|entry| print_step(&entry.policy, &entry.finding))?;
    }
    Ok(report.errors.is_empty())
}

fn print_step(policy: &str, report: &StepReport) -> Result<()> {
    let place = report.step.map_or("the given observation".into(), |step| format!("step {step}"));
    let number = |label: &str, value: Option<f64>| {
        value.map(|value| format!(", {label} {}", brief(value))).unwrap_or_default()
    };
    writeln!(
        std::io::stdout(),
        "{policy} at {place}{}{}",
        number("value", report.value),
        number("entropy", report.entropy)
    )?;
    if let Some(choices) = &report.choices {
        let row = |(index, label): (usize, &String)| {
            vec![
                label.clone(),
                percent(choices.probabilities[index]),
                choices.q_values.get(index).map_or("-".into(), |&value| brief(value)),
            ]
        };
        output::print_table(
            &["action", "probability", "Q-value"],
            choices.labels.iter().enumerate().map(row),
            1,
        )?;
    } else {
        let rows = report.components.iter().map(|own| {
            let parameters: Vec<_> = own.parameters.iter().map(|&value| brief(value)).collect();
            vec![
                own.name.clone(),
                format!("{} ({})", own.family, parameters.join(", ")),
                brief(own.greedy),
                percent(own.outside),
            ]
        });
        output::print_table(&["action", "distribution", "greedy", "outside the bounds"], rows, 2)?;
    }
    Ok(writeln!(std::io::stdout())?)
}

pub async fn tasks(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let Policies { inputs, warnings, .. } = prepare(workspace, arguments).await?;
    let (mut report, is_whole) = workspace.task_matrices().await?;
    report.warnings.splice(..0, warnings.into_iter().chain(inputs.errors.clone()));
    output::print_problems(&report.warnings, &[]);
    if arguments.has("json") {
        output::print_json(&report)?;
    } else {
        report.results.iter().try_for_each(print_matrix)?;
    }
    Ok(is_whole && inputs.errors.is_empty())
}

fn print_matrix(matrix: &TaskMatrix) -> Result<()> {
    let episodes = counted(matrix.episodes as usize, "episode");
    writeln!(
        std::io::stdout(),
        "{}: mean return and 95% interval over {episodes} from seed {}",
        matrix.policy,
        matrix.seed
    )?;
    let titles: Vec<_> =
        matrix.env_tasks.iter().map(|name| format!("on {}", task::label(name).to_lowercase())).collect();
    let header: Vec<_> = std::iter::once("policy").chain(titles.iter().map(String::as_str)).collect();
    let row = |(name, cells): (&String, &Vec<[f64; 3]>)| {
        std::iter::once(task::label(name)).chain(cells.iter().map(TaskMatrix::describe)).collect()
    };
    output::print_table(&header, matrix.policy_tasks.iter().zip(&matrix.returns).map(row), 1)?;
    Ok(writeln!(std::io::stdout())?)
}
