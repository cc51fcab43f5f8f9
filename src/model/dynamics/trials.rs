//! Plays the trials of every subject, coarse to fine, on the pool of workers or on the GPU.

use std::cell::{Cell, RefCell};

use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::report::{about, redone_on_cpu};
use episcope_core::request::{Backend, Chunker, RunSettings};
use episcope_core::setting::{Form, SettingValues};
use episcope_studies::{Plan, PolicyStudy};
use futures::future::try_join_all;
use leptos::prelude::*;

use super::{Board, MEANT_FOR, Source};
use crate::model::evaluate::seconds_now;
use crate::model::{Policy, Workspace};
use crate::workers::{ask_engine, cores, expect_reply};

const SECONDS_BETWEEN_DRAWINGS: f64 = 0.4;
/// Every subject gets this many trials before any gets the rest.
const FIRST_LOOK: usize = 1_024;
/// Episodes that a worker steps together.
const LANES: usize = 64;

impl Workspace {
    pub(super) async fn fill_board(
        self,
        policies: Vec<Policy>,
        answers: SettingValues,
        settings: RunSettings,
    ) {
        let (shown, mut board) = (self.dynamics.board, Board { is_running: true, ..Board::default() });
        shown.write().is_running = true;
        for policy in &policies {
            for env in settings.environments() {
                let added = self.add_subject(&mut board, policy, env, &answers, &settings).await;
                board.errors.extend(added.err().map(|why| about(&policy.files.model, &why)));
            }
        }
        let count = board.subjects.len();
        shown.set(board);
        let mut failed = vec![false; count];
        for (most, index) in
            [FIRST_LOOK, usize::MAX].into_iter().flat_map(|most| (0..count).map(move |index| (most, index)))
        {
            while !failed[index] {
                let started = seconds_now();
                let outcome = self.play_trials(index, most).await;
                let Board { subjects, warnings, errors, .. } = &mut *shown.write();
                let subject = &mut subjects[index];
                subject.seconds += seconds_now() - started;
                match outcome {
                    Ok(()) => break,
                    Err(Ok(why)) => {
                        warnings.push(about(&subject.policy, redone_on_cpu(&why)));
                        subject.backend = Backend::Cpu;
                        subject.outcomes.fill(None);
                    }
                    Err(Err(why)) => {
                        errors.push(about(&subject.policy, &why));
                        failed[index] = true;
                    }
                }
            }
        }
        let Board { subjects, sources, warnings, is_running, .. } = &mut *shown.write();
        for index in (0..count).rev().filter(|&index| failed[index]) {
            subjects.remove(index);
            sources.remove(index);
        }
        for subject in subjects {
            warnings.extend(subject.warnings().iter().map(|warning| about(&subject.policy, warning)));
        }
        *is_running = false;
    }

    async fn add_subject(
        self,
        board: &mut Board,
        policy: &Policy,
        env: Option<String>,
        answers: &SettingValues,
        settings: &RunSettings,
    ) -> Result<(), String> {
        let (reference, setup) = (policy.reference(env.clone()), policy.describe(env).await?.1?);
        let (env, path) = (episcope_envs::find(&setup.env.value)?, &policy.files.model);
        let mut form = Form::new(answers);
        let plan = Plan::read(env.clone(), &mut form, settings.job(1, &setup).stochastic);
        if board.settings.is_empty() && env.dynamics.is_some() {
            if answers.get(MEANT_FOR).is_some_and(|meant| meant != env.base_id()) {
                self.reset_study();
            }
            board.settings = form.settings.split_off(1);
        }
        let plan = plan?;
        let warnings =
            setup.check(settings.actions).map_err(|asked| episcope_core::question::in_words(&asked))?;
        board.warnings.extend(warnings.iter().map(|warning| about(path, warning)));
        board.warnings.dedup();

        let chosen = self
            .choose_backend(settings.backend, (&reference, &policy.contents), &setup, plan.workload())
            .await?;
        board.warnings.extend(chosen.warning.map(|warning| about(path, &warning)));
        let key = postcard::to_stdvec(&(&reference, &plan.study, settings.backend)).unwrap_or_default();
        let name = if settings.env.len() > 1 {
            format!("{} on {}", policy.name, episcope_envs::label(&env.id))
        } else {
            policy.name.clone()
        };
        let mut subject = PolicyStudy::new(path, &name, policy.colour, plan, &setup);
        subject.backend = chosen.backend;
        let answer =
            ask_engine(EngineRequest::Controller(reference.clone(), Vec::new()), &policy.contents, &drop)
                .await;
        subject.controller = expect_reply!(answer, EngineReply::Controller(report) => report)?;

        let before = self.dynamics.board.read_untracked();
        if let Some((old, _)) =
            before.subjects.iter().zip(&before.sources).find(|(_, source)| source.key == key)
        {
            (subject.outcomes, subject.backend, subject.seconds) =
                (old.outcomes.clone(), old.backend, old.seconds);
        }
        board.subjects.push(subject);
        board.sources.push(Source { id: policy.id, reference, contents: policy.contents.clone(), key });
        Ok(())
    }

    /// Plays what is missing of the first `most` trials. The inner error is `Ok` if the CPU can take over.
    async fn play_trials(self, index: usize, most: usize) -> Result<(), Result<String, String>> {
        let shown = self.dynamics.board;
        let (study, backend, source, trials) = {
            let board = shown.read_untracked();
            let PolicyStudy { plan, backend, outcomes, .. } = &board.subjects[index];
            let mut trials = plan.study.coarse_to_fine();
            trials.truncate(most);
            trials.retain(|&trial| outcomes[trial as usize].is_none());
            (Box::new(plan.study.clone()), *backend, board.sources[index].clone(), trials)
        };
        let workers =
            if backend == Backend::Gpu { 1 } else { self.workers.get_untracked().unwrap_or_else(cores) };
        let (chunker, drawn) =
            (RefCell::new(Chunker::new(trials.len() as u32, workers, LANES)), Cell::new(seconds_now()));
        // A GPU takes about as long for a few episodes as for thousands.
        let patience = if backend == Backend::Gpu { 10.0 } else { 1.0 };
        let next_chunk = || chunker.borrow_mut().take();
        let work = async |_| {
            while let Some((first, count)) = next_chunk() {
                let (chunk, started) = (&trials[first as usize..][..count as usize], seconds_now());
                let request =
                    EngineRequest::Study(source.reference.clone(), backend, study.clone(), chunk.into());
                let outcomes = match ask_engine(request, &source.contents, &drop).await {
                    Ok(EngineReply::GpuFailed(why)) => return Err(Ok(why)),
                    answer => {
                        expect_reply!(answer, EngineReply::Studied(outcomes) => outcomes).map_err(Err)?
                    }
                };
                chunker.borrow_mut().record(count, (seconds_now() - started) / patience);
                shown.write_untracked().subjects[index].record(chunk, outcomes);
                if seconds_now() - drawn.get() > SECONDS_BETWEEN_DRAWINGS {
                    drawn.set(seconds_now());
                    shown.notify();
                }
            }
            Ok(())
        };
        try_join_all((0..workers).map(work)).await.map(drop)
    }
}
