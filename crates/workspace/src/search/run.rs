//! Plays a search: its rounds in waves, the failures that they find, and then the points of its curve.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use episcope_core::disturbance::{self, ACTION_NOISE};
use episcope_core::protocol::{EngineReply, EngineRequest, Progress};
use episcope_core::report::about;
use episcope_core::request::{Backend, BackendChoice, RunSettings};
use episcope_core::search::{
    MOST_EXPLAINED, Recipe, Round, RoundOutcome, Schedule, Search, SearchRequest, Terms, endings,
};
use episcope_core::setting::Form;
use episcope_studies::search::{DISTURBANCE, FLAGS, NO_DISTURBANCE, SearchPlan};
use futures::future::join_all;

use super::report::Entry;
use super::{Held, OPEN, Searched};
use crate::dispatch::Dispatch;
use crate::report::options_of;
use crate::tasks::Kind;
use crate::trial::Runnable;
use crate::{Options, Policy, Result, Source, Tab, Trial, Workspace, expect_reply, push_new};

/// One policy on one environment.
struct Running {
    source: Source<Arc<Policy>>,
    plan: SearchPlan,
    entry: Entry,
}

/// The rounds of one estimate.
struct Rounds<'a> {
    workspace: &'a Workspace,
    policy: Runnable,
    terms: Terms,
    budget: u32,
    schedule: RefCell<Schedule>,
    started: f64,
    steps: Cell<u64>,
}

impl Workspace {
    /// As the button does. It takes the place of any search in progress, and what it has found stays if it is stopped.
    pub async fn find_failures(&self) -> Result<Searched> {
        self.forget_refusals();
        self.task(Kind::Search, Box::pin(self.search_all(true, true))).await
    }

    /// Unlike the button, it adds no disturbance and assumes no `below` unless it is asked to.
    pub async fn search_with(&self, options: &Options) -> Result<Searched> {
        let (curve, export) =
            (options.truth("curve")?.unwrap_or(false), options.truth("export")?.unwrap_or(false));
        let settings = RunSettings { episodes: self.settings.get().episodes, ..options.run_settings()? };
        let mut answers = options.among(FLAGS);
        if disturbance::named_in(&settings.scoring).is_empty() && answers.get(DISTURBANCE).is_none() {
            answers.set(DISTURBANCE, Some(NO_DISTURBANCE.into()));
        }
        let lacking = self.apply_with(options, settings).await?;
        self.describe_selected().await;
        self.set_search_answers(&answers);
        self.set_tab(Tab::Dynamics);
        let mut searched = self.task(Kind::Search, Box::pin(self.search_all(curve, false))).await?;
        searched.outcome.warnings.splice(..0, lacking);
        searched.exports = export;
        Ok(searched)
    }

    /// Every policy has its answer before any gets its curve.
    async fn search_all(&self, with_curves: bool, suggests: bool) -> Result<Searched> {
        let (policies, settings, mut searched) =
            (self.selected_policies(), self.settings.get(), Searched::default());
        policies.first().ok_or("Open or select a policy first.")?;
        if self.guest().is_some_and(|guest| guest.twin.is_some()) {
            self.player.guest.set(None);
        }
        self.set_view(OPEN, None);
        let names = policies.iter().map(|policy| policy.name.clone()).collect();
        self.begin_activity(Kind::Search, names, &settings.environments());
        let trials = policies
            .iter()
            .flat_map(|source| source.trials(&settings).into_iter().map(move |own| (source, own)));
        let (outcome, mut all) = (&mut searched.outcome, Vec::new());
        // All are planned at once, since the controls may change while they run.
        for (cell, (source, trial)) in trials.enumerate() {
            let (path, mut warnings) = (&source.files.model, Vec::new());
            match self.prepare_search(source, trial, suggests, &mut warnings).await {
                Ok(running) => all.push((cell, running)),
                Err(problem) => push_new(&mut outcome.problems, problem.about(path)),
            }
            if with_curves
                && !suggests
                && all.last().is_some_and(|(own, last)| *own == cell && last.plan.varied.is_none())
            {
                warnings.push(
                    "There is no curve, since that needs pushes or noise whose size it can vary.".into(),
                );
            }
            warnings.iter().for_each(|warning| push_new(&mut outcome.warnings, about(path, warning)));
        }
        for (cell, running) in &mut all {
            self.update_activity(&Kind::Search, &|activity| activity.cell = *cell);
            outcome
                .problems
                .extend(self.answer_search(running).await.err().map(|why| why.about(&running.entry.policy)));
        }
        all.retain(|(_, running)| running.entry.shown.search.is_complete);
        for (cell, running) in all.iter_mut().filter(|_| with_curves) {
            self.update_activity(&Kind::Search, &|activity| activity.cell = *cell);
            outcome
                .problems
                .extend(self.measure_curve(running).await.err().map(|why| why.about(&running.entry.policy)));
        }
        searched.entries = all.into_iter().map(|(_, running)| running.entry).collect();
        Ok(searched)
    }

    async fn prepare_search(
        &self,
        source: &Source<Arc<Policy>>,
        trial: Trial,
        suggests: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Running> {
        let described = self.describe_under(source, &trial.settings).await;
        let env = episcope_envs::find(&described.setup.clone().or_else(|_| described.settled())?.env.value)?;
        let plan =
            self.plan_search(&env, &trial.settings, suggests, &mut Form::new(&self.search_answers()))?;
        let (settings, described) = (&plan.settings, self.describe_under(source, &plan.settings).await);
        let setup = described.setup.clone().or_else(|_| described.settled())?;
        if disturbance::named_in(&settings.scoring).len()
            > disturbance::named_in(&setup.scoring.answers).len()
        {
            return Err(format!("'{ACTION_NOISE}' does not apply to {}", env.base_id()).into());
        }
        let dispatch =
            Dispatch::new(source.runnable(settings), setup.clone(), settings.actions, Kind::Search)?;
        let job = settings.job(env.horizon, &setup);
        warnings.extend(dispatch.warnings.into_iter().chain(env.check(&job)?));
        if trial.settings.backend == BackendChoice::Gpu {
            warnings.push(
                "The search ran on the CPU, since its steps come in batches too small for a GPU.".into(),
            );
        }

        let mut options = options_of(
            &described.info.as_deref().cloned().unwrap_or_default(),
            &setup,
            job,
            Backend::Cpu,
            &trial,
        );
        options.shift_remove("episodes");
        options.insert("budget".into(), job.episodes.into());
        options.extend(plan.below.map(|below| ("below".into(), below.into())));
        let search = Search {
            env: env.id.clone(),
            settings: settings.clone(),
            terms: Terms {
                seed: job.first_seed,
                horizon: job.horizon,
                stochastic: job.stochastic,
                below: plan.below,
            },
            made_with: setup.made_with.clone(),
            ..Search::default()
        };
        let label = source.label.as_ref().unwrap_or(&source.name);
        let name = Trial { settings: RunSettings::default(), ..trial }.name(label, &search.made_with);
        let shown = episcope_studies::search::Shown {
            source: source.id,
            name,
            colour: source.colour,
            search: search.into(),
        };
        let entry = Entry { policy: source.files.model.clone(), trial: options, seconds: 0.0, shown };
        Ok(Running { source: source.clone(), plan, entry })
    }

    fn show_search(&self, source: &Source<Arc<Policy>>, search: Arc<Search>) {
        self.hold(Held { source: source.id, policy: (source.edition, source.options.clone()), search });
    }

    /// Failures are explained after each wave, so that the first can be watched long before the end.
    async fn answer_search(&self, Running { source, plan, entry }: &mut Running) -> Result<()> {
        let (source, search) = (&*source, RefCell::new(Search::clone(&entry.shown.search)));
        let rounds = Rounds::new(
            self,
            source.runnable(&plan.settings),
            entry.shown.search.terms,
            plan.settings.episodes,
            true,
        );
        let explaining = Cell::new(0);
        let show = || {
            let (schedule, search) = (rounds.schedule.borrow(), &mut *search.borrow_mut());
            (search.estimate, search.endings) =
                (schedule.estimate(), endings(&schedule.split, &schedule.plain));
            search.episodes = schedule.episodes() + explaining.get();
            let place =
                |ending: &str| search.endings.iter().position(|(own, _)| own == ending).unwrap_or(usize::MAX);
            search.failures.sort_by_key(|failure| place(&failure.ending));
            self.show_search(source, Arc::new(search.clone()));
        };
        while rounds.play_wave(&show).await? {
            let requests: Vec<_> = {
                let (schedule, search) = (rounds.schedule.borrow(), search.borrow());
                let is_new = |ending: &&String| search.failures.iter().all(|known| known.ending != **ending);
                let recipes = search.endings.iter().map(|(ending, _)| ending).filter(is_new);
                let recipes = recipes.filter_map(|ending| schedule.example(ending));
                let request = |recipe: &Recipe| {
                    SearchRequest::Explain(rounds.terms, recipe.clone(), schedule.allowance)
                };
                recipes.take(MOST_EXPLAINED - search.failures.len()).map(request).collect()
            };
            rounds
                .serve(requests, &|reply| {
                    let (failure, episodes) =
                        expect_reply!(Ok(reply), EngineReply::Explained(failure, episodes) => (failure, episodes))?;
                    explaining.set(explaining.get() + episodes);
                    search.borrow_mut().failures.push(*failure);
                    show();
                    Ok(())
                })
                .await?;
        }
        search.borrow_mut().is_complete = true;
        show();
        (entry.shown.search, entry.seconds) = (Arc::new(search.take()), self.host.seconds() - rounds.started);
        Ok(())
    }

    async fn measure_curve(&self, Running { source, plan, entry }: &mut Running) -> Result<()> {
        let Some((name, size)) = plan.varied else { return Ok(()) };
        let search = Arc::make_mut(&mut entry.shown.search);
        (search.curve_of, search.curve) = (name.into(), vec![(size, search.estimate)]);
        while let Some(size) = plan.next_size(&search.curve) {
            let settings = RunSettings {
                scoring: plan.settings.scoring.clone().with(name, size),
                ..plan.settings.clone()
            };
            let rounds =
                Rounds::new(self, source.runnable(&settings), search.terms, plan.budget_of_point(), false);
            while rounds.play_wave(&|| ()).await? {}
            let place = search.curve.partition_point(|(other, _)| *other < size);
            search.curve.insert(place, (size, rounds.schedule.borrow().estimate()));
            self.show_search(source, Arc::new(search.clone()));
        }
        Ok(())
    }
}

impl<'a> Rounds<'a> {
    fn new(workspace: &'a Workspace, policy: Runnable, terms: Terms, budget: u32, explains: bool) -> Self {
        let (schedule, started) = (RefCell::new(Schedule::new(budget, explains)), workspace.host.seconds());
        Self { workspace, policy, terms, budget, schedule, started, steps: Cell::new(0) }
    }

    /// Tells whether there was one.
    async fn play_wave(&self, on_round: &dyn Fn()) -> Result<bool> {
        let wave = self.schedule.borrow_mut().next_wave();
        let record = |reply| {
            let outcome: RoundOutcome = expect_reply!(Ok(reply), EngineReply::Searched(outcome) => outcome)?;
            self.schedule.borrow_mut().record(outcome);
            on_round();
            Ok(())
        };
        self.serve(
            wave.iter().map(|&round: &Round| SearchRequest::Round(self.terms, round)).collect(),
            &record,
        )
        .await?;
        Ok(!wave.is_empty())
    }

    /// Deals the requests out to the workers. `take` gets the replies in the order of the requests.
    async fn serve(
        &self,
        requests: Vec<SearchRequest>,
        take: &dyn Fn(EngineReply) -> Result<()>,
    ) -> Result<()> {
        let Self { workspace, policy, budget, started, .. } = self;
        let before = Progress { episodes: self.schedule.borrow().episodes(), steps: self.steps.get() };
        let (shares, workers) =
            (vec![Cell::new(Progress::default()); requests.len()], workspace.worker_count());
        let report = || {
            let progress = shares.iter().fold(before, |sum, share| sum + share.get());
            self.steps.set(progress.steps);
            workspace.update_activity(&Kind::Search, &|activity| {
                (activity.device, activity.progress, activity.episodes) =
                    (format!("CPU × {workers}"), progress, *budget);
                activity.share = f64::from(progress.episodes) / f64::from(*budget);
                activity.steps_per_second =
                    progress.steps as f64 / (workspace.host.seconds() - started).max(1e-3);
            });
        };
        let (waiting, failure) = (RefCell::new(requests.into_iter().enumerate()), OnceCell::new());
        let (replies, taken) = (RefCell::new(BTreeMap::<usize, Result<EngineReply>>::new()), Cell::new(0));
        let next = || waiting.borrow_mut().next().filter(|_| failure.get().is_none());
        let in_turn = || replies.borrow_mut().remove(&taken.get());
        let work = async |_: usize| {
            while let Some((index, request)) = next() {
                let advance = |progress| {
                    shares[index].set(progress);
                    report();
                };
                let request = EngineRequest::Search(policy.reference.clone(), Box::new(request));
                let reply = workspace.host.engine(request, &policy.files, &advance).await;
                if let Ok(EngineReply::Searched(outcome)) = &reply {
                    advance(Progress { episodes: outcome.episodes, steps: outcome.steps });
                }
                replies.borrow_mut().insert(index, reply);
                while let Some(reply) = in_turn() {
                    taken.set(taken.get() + 1);
                    reply.and_then(take).unwrap_or_else(|problem| drop(failure.set(problem)));
                }
            }
        };
        report();
        join_all((0..workers.min(shares.len())).map(work)).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}
