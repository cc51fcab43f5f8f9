//! `episcope examine` and `episcope tasks`: the Policy tab and the task matrix.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Error, Result, ensure};
use clap::Args;
use episcope_core::examination::{
    EXAMINATION_FLAGS, ExaminationReport, Examined, Recording, StateMaps, StepQuery, StepReport, TaskMatrix,
    TasksReport,
};
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::report::about;
use episcope_core::request::{Job, RunSettings};
use episcope_core::setting::Flag;
use episcope_core::task;
use episcope_core::text::{brief, counted, percent};
use episcope_engine::{Agent, Examiner, Loaded, Simulator, task_matrix};
use episcope_policy::PolicyError;

use crate::answer_flags::{AnswerFlags, FlagList};
use crate::arguments::EvalArguments;
use crate::{eval, inputs, output};

#[derive(Args)]
pub struct ExamineArguments {
    #[command(flatten)]
    run: EvalArguments,
    /// Look at an episode of this saved rollout, rather than of the first policy
    #[arg(long, value_name = "FILE", help_heading = "What to examine")]
    source: Option<PathBuf>,
    /// The episode's seed, or its number in the rollout [default: the first]
    #[arg(long, value_name = "N", help_heading = "What to examine")]
    episode: Option<u64>,
    /// The step of that episode
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "What to examine")]
    step: usize,
    #[command(flatten, next_help_heading = "What to examine")]
    view: AnswerFlags<Self>,
}

impl FlagList for ExamineArguments {
    const FLAGS: &'static [Flag] = EXAMINATION_FLAGS;
}

struct Chosen {
    settings: RunSettings,
    policies: Vec<(PolicyFiles, PolicyOptions)>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

fn choose(arguments: &EvalArguments) -> Result<Chosen> {
    ensure!(
        arguments.csv.is_none()
            && arguments.save.is_none()
            && arguments.suite.results.is_none()
            && !arguments.link,
        "only eval has --csv, --save, --results and --link"
    );
    let settings = arguments.settings()?.0;
    ensure!(settings.env.len() < 2, "give one environment at most");
    let mut found = inputs::find_policies(&arguments.paths, &arguments.corrections)?;
    let chosen = eval::choose(&arguments.paths, &arguments.corrections, &arguments.choice, &mut found)?;
    let with_options = |files: &PolicyFiles| {
        (files.clone(), arguments.options(settings.env.first().cloned(), &found.options(files)))
    };
    let policies: Vec<_> = chosen.iter().map(|(index, _)| with_options(&found.policies[*index])).collect();
    let problems = [&found.warnings[..], &found.errors].concat();
    ensure!(!policies.is_empty(), "no policy was found in the paths given. {}", problems.join(" "));
    Ok(Chosen { settings, policies, warnings: found.warnings, errors: found.errors })
}

fn fitted(
    files: &PolicyFiles,
    options: &PolicyOptions,
    settings: &RunSettings,
) -> Result<(Rc<Loaded>, Rc<Agent>, Job)> {
    let loaded = Rc::new(inputs::load(files, options)?);
    let agent = Rc::new(Agent::new(&loaded, options)?);
    let job = settings.job(agent.env.horizon, &agent.setup);
    Ok((loaded, agent, job))
}

fn saved_episode(path: &PathBuf, episode: usize) -> Result<Recording> {
    let opened = episcope_records::open(&inputs::read_all(std::slice::from_ref(path), |_| true)?.files);
    let why =
        opened.errors.iter().chain(&opened.skipped).map(ToString::to_string).collect::<Vec<_>>().join("; ");
    let rollout =
        opened.rollouts.first().with_context(|| format!("{} holds no rollout. {why}", path.display()))?;
    let (info, trace) = (rollout.info(), rollout.trace(episode)?);
    let frames = info
        .observed_frames()
        .into_iter()
        .flat_map(|source| (0..trace.steps()).map(move |step| rollout.frame(source, episode, step)));
    Ok(Recording {
        env: info.env.clone().unwrap_or_default(),
        seed: None,
        frames: frames.collect::<Result<_, _>>()?,
        observations: Vec::new(),
        trace,
    })
}

pub fn run(arguments: &ExamineArguments) -> Result<ExitCode> {
    let Chosen { settings, policies, warnings, errors } = choose(&arguments.run)?;
    let mut report = ExaminationReport::default();
    (report.warnings, report.errors) = (warnings, errors);
    let recording = match (&arguments.source, &policies[0]) {
        (Some(path), _) => Some(saved_episode(path, arguments.episode.unwrap_or(0) as usize)?),
        (None, (files, options)) => {
            let played = fitted(files, options, &settings).and_then(|(_, agent, job)| {
                let job = Job { first_seed: arguments.episode.unwrap_or(job.first_seed), ..job };
                let trace = Simulator::new(agent.clone(), agent.setup.lanes)?.replay(&job)?;
                Ok(Recording {
                    env: agent.env.id.clone(),
                    seed: Some(job.first_seed),
                    trace,
                    frames: Vec::new(),
                    observations: Vec::new(),
                })
            });
            played.map_err(|why| report.warnings.push(about(&files.model, format!("{why:#}")))).ok()
        }
    };
    let env = recording.as_ref().and_then(|recording| episcope_envs::find(&recording.env).ok());
    let state = recording.as_ref().and_then(|recording| recording.trace.state_at(arguments.step));
    let question = StepQuery {
        answers: arguments.view.answers.clone(),
        episode: recording.is_some().then_some(0),
        recording,
        step: arguments.step,
    };
    for (files, options) in &policies {
        let examine = || -> Result<(StepReport, StateMaps)> {
            let options = PolicyOptions {
                env: env.as_ref().map(|env| env.id.clone()).or(options.env.clone()),
                ..options.clone()
            };
            let mut examiner = Examiner::new(&Rc::new(inputs::load(files, &options)?), &options)?;
            let Examined::Found(finding) = examiner.examine(&question)? else {
                anyhow::bail!("there is no episode")
            };
            Ok((*finding, examiner.map_states(&question.answers, state.as_deref(), &settings)?))
        };
        report.add(&files.model, examine().map_err(|why| format!("{why:#}").into()));
    }
    // A policy that cannot play the episode may fail again when it is examined.
    report.warnings.retain(|warning| !report.errors.contains(warning));
    if !report.results.is_empty() {
        report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        report.errors.iter().for_each(|error| eprintln!("error: {error}"));
    }
    report.check().map_err(Error::msg)?;
    if arguments.run.json {
        output::print_json(&report)?;
    } else {
        report.results.iter().try_for_each(|entry| print_finding(&entry.policy, &entry.finding))?;
    }
    Ok(if report.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_finding(policy: &str, finding: &StepReport) -> Result<()> {
    let place = finding.step.map_or("the given observation".into(), |step| format!("step {step}"));
    let number = |label: &str, value: Option<f64>| {
        value.map(|value| format!(", {label} {}", brief(value))).unwrap_or_default()
    };
    writeln!(
        std::io::stdout(),
        "{policy} at {place}{}{}",
        number("value", finding.value),
        number("entropy", finding.entropy)
    )?;
    if let Some(choices) = &finding.choices {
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
        let rows = finding.components.iter().map(|own| {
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

pub fn tasks(arguments: &EvalArguments) -> Result<ExitCode> {
    let Chosen { settings, policies, warnings, errors } = choose(arguments)?;
    let mut report = TasksReport { results: Vec::new(), warnings: [&warnings[..], &errors].concat() };
    for (files, options) in &policies {
        let crossed = fitted(files, options, &settings).and_then(|(loaded, agent, job)| {
            report.warnings.extend(
                agent
                    .setup
                    .check(settings.actions)
                    .map_err(PolicyError::Asks)?
                    .iter()
                    .map(|warning| about(&files.model, warning)),
            );
            Ok(task_matrix(&loaded, options, &job)?)
        });
        match crossed {
            Ok(matrix) => report.results.push(TaskMatrix { policy: files.model.clone(), ..matrix }),
            Err(why) => report.warnings.push(about(&files.model, format!("{why:#}"))),
        }
    }
    report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    if arguments.json {
        output::print_json(&report)?;
    } else {
        report.results.iter().try_for_each(print_matrix)?;
    }
    Ok(if report.results.len() == policies.len() && errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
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
