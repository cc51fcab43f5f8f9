//! `episcope portrait`: a view of the Dynamics tab for every policy. One failure does not stop the others.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Error, Result, bail};
use clap::Args;
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::report::{about, redone_on_cpu};
use episcope_core::request::{Actions, Backend, BackendChoice, RunSettings};
use episcope_core::setting::Flag;

use episcope_engine::{Agent, Loaded};
use episcope_gpu::{Gpu, GpuError};
use episcope_studies::{FLAGS, PREFIX, Plan, PolicyStudy, report, thumbnail};

use crate::answer_flags::{AnswerFlags, FlagList};
use crate::arguments::{Corrections, RunChoice, choice};
use crate::inputs;
use crate::workspace::Draft;
use crate::{output, trials};

#[derive(Args)]
pub struct PortraitArguments {
    /// Run folders, checkpoints or other policies, and perhaps a linear plant's JSON file
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Environments to run every policy on [default: each policy's own]
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    env: Vec<String>,
    #[command(flatten)]
    view: AnswerFlags<Self>,
    /// Sample actions
    #[arg(long)]
    stochastic: bool,
    /// Auto takes a hardware GPU for large jobs; gpu also accepts a software adapter
    #[arg(long, default_value = "auto", value_parser = choice::<BackendChoice>())]
    backend: BackendChoice,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,
    /// States and observations from which to report one step of an RNN or REN, in the JSON
    #[arg(
        long,
        value_name = "XI,Y;XI,Y",
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    probes: String,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Print a link to the picture; with --json it is the field "link"
    #[arg(long)]
    link: bool,
    /// The address of the page that the link opens
    #[arg(long, value_name = "URL", default_value = "http://localhost:8080/")]
    site: String,
    #[command(flatten)]
    corrections: Corrections,
    #[command(flatten)]
    choice: RunChoice,
}

impl FlagList for PortraitArguments {
    const FLAGS: &'static [Flag] = FLAGS;
}

struct Studier<'a> {
    arguments: &'a PortraitArguments,
    settings: RunSettings,
    gpu: std::cell::LazyCell<Option<Gpu>>,
    probes: Vec<Vec<f64>>,
    warnings: Vec<String>,
}

pub fn run(arguments: &PortraitArguments) -> Result<ExitCode> {
    let mut found = inputs::find_policies(&arguments.paths, &arguments.corrections)?;
    let mut env: Vec<_> =
        arguments.env.iter().map(|name| inputs::environment(name)).collect::<Result<_>>()?;
    found.offer_plants(&mut env);
    if found.policies.is_empty() && found.errors.is_empty() {
        bail!("no controller or other policy was found in the paths given");
    }
    let chosen =
        crate::eval::choose(&arguments.paths, &arguments.corrections, &arguments.choice, &mut found)?;
    let (actions, mut errors) = (Actions::of(Some(arguments.stochastic)), found.errors.clone());
    let mut studier = Studier {
        arguments,
        settings: RunSettings { env, actions, backend: arguments.backend, ..RunSettings::default() },
        gpu: std::cell::LazyCell::new(|| pollster::block_on(Gpu::find())),
        probes: report::probes(&arguments.probes).map_err(Error::msg)?,
        warnings: found.warnings.clone(),
    };
    let (mut subjects, mut draft) = (Vec::new(), Draft::default());
    let paths: Vec<_> = chosen.iter().map(|(index, _)| found.policies[*index].model.as_str()).collect();
    for (colour, (index, place)) in chosen.iter().enumerate() {
        let files = &found.policies[*index];
        let mut report = |error: Error| errors.push(about(&files.model, format!("{error:#}")));
        let saved = found.options(files);
        let (name, options) = (place.name(&files.model, &paths), arguments.corrections.options(None, &saved));
        let Ok(loaded) = inputs::load(files, &options).map(Rc::new).map_err(&mut report) else { continue };
        draft.add_policy(&files.model, &name, &loaded.model.info.hash, None).corrections =
            episcope_saved::from_options(&options);
        for env in studier.settings.environments() {
            let subject = studier.study(files, &loaded, &arguments.corrections.options(env, &saved), &name);
            subjects.extend(subject.map(|subject| PolicyStudy { colour, ..subject }).map_err(&mut report));
        }
    }

    studier.warnings.dedup();
    studier.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    let link =
        (arguments.link && !subjects.is_empty()).then(|| studier.link(draft, &subjects)).transpose()?;
    if arguments.json {
        let mut report = report::json(&subjects, &studier.warnings, &errors);
        link.into_iter().for_each(|link| report["link"] = link.into());
        output::print_json(&report)?;
    } else {
        subjects.iter().try_for_each(trials::print)?;
        link.iter().try_for_each(|link| writeln!(std::io::stdout(), "{link}"))?;
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Studier<'_> {
    fn study(
        &mut self,
        files: &PolicyFiles,
        loaded: &Rc<Loaded>,
        options: &PolicyOptions,
        name: &str,
    ) -> Result<PolicyStudy> {
        let (path, agent) = (&files.model, Rc::new(Agent::new(loaded, options)?));
        let setup = &agent.setup;
        let mut warnings = setup.check(self.settings.actions).map_err(episcope_policy::PolicyError::Asks)?;
        let stochastic = self.settings.job(1, setup).stochastic;
        let plan = Plan::strictly(agent.env.clone(), &self.arguments.view.answers, stochastic)
            .map_err(Error::msg)?;
        let gpu =
            if self.settings.backend.may_use_gpu(setup, &plan.workload()) { self.gpu.clone() } else { None };
        let name = if self.settings.env.len() > 1 {
            format!("{name} on {}", episcope_envs::label(&agent.env.id))
        } else {
            name.into()
        };
        let (backend, warning) = crate::evaluator::choose_backend(
            self.settings.backend,
            gpu.as_ref(),
            &agent,
            &plan.workload(),
            self.arguments.workers,
        )?;
        warnings.extend(warning);
        let mut subject = PolicyStudy::new(path, &name, 0, plan, setup);
        subject.backend = backend;
        subject.controller = loaded.controller(&self.probes)?;

        let (started, study) = (Instant::now(), subject.plan.study.clone());
        if let Some(gpu) = gpu.filter(|_| subject.backend == Backend::Gpu) {
            let all: Vec<_> = (0..study.trials()).collect();
            match pollster::block_on(async { agent.compile(&gpu).await?.study(&study, &all).await }) {
                Ok(outcomes) => subject.record(&all, outcomes),
                Err(GpuError::Device(why)) => {
                    warnings.push(redone_on_cpu(&why));
                    subject.backend = Backend::Cpu;
                }
                Err(error) => return Err(error.into()),
            }
        }
        if subject.backend == Backend::Cpu {
            trials::play(&mut subject, files, options, self.arguments.workers)?;
        }
        subject.seconds = started.elapsed().as_secs_f64();
        self.warnings.extend(warnings.iter().chain(&subject.warnings()).map(|warning| about(path, warning)));
        Ok(subject)
    }

    fn link(&self, mut draft: Draft, subjects: &[PolicyStudy]) -> Result<String> {
        let answers = self
            .arguments
            .view
            .answers
            .0
            .iter()
            .map(|(name, value)| (format!("set:{PREFIX}{name}"), value.clone()));
        draft.snapshot.settings = self.settings.clone();
        draft.snapshot.view.options.extend(answers.chain([("tab".into(), "dynamics".into())]));
        let names = draft.name_policies_within(&self.arguments.paths);
        draft.snapshot.make_private(&[]);
        let mut summaries: Vec<_> = subjects.iter().map(PolicyStudy::summary).collect();
        for summary in &mut summaries {
            let policy = summary.name.rsplit_once(" on ").filter(|_| self.settings.env.len() > 1);
            let old = policy.map_or(summary.name.as_str(), |(policy, _)| policy);
            summary.name = summary.name.replacen(old, names.get(old).map_or(old, String::as_str), 1);
        }
        Ok(thumbnail::link(&summaries, &draft.snapshot, &|snapshot| {
            episcope_saved::link::summary(&self.arguments.site, snapshot)
        })?)
    }
}
