//! Each run's best checkpoint again, on seeds that had no part in picking it.

use std::sync::Arc;

use episcope_core::problem::ProblemKind;
use episcope_core::suite::{Retest, contests};

use crate::tasks::Kind;
use crate::{Labels, Options, Outcome, Result, RunResult, Workspace};

const RETEST: &str = "retest";

impl Options {
    /// A retest picks among all checkpoints, unless others are asked for.
    pub(crate) fn with_checkpoints_to_retest(&self) -> Result<Self> {
        let takes_all = self.truth(RETEST)? == Some(true) && self.text("checkpoint").is_none();
        Ok(if takes_all { self.clone().with("checkpoint", "all") } else { self.clone() })
    }
}

impl Workspace {
    /// Each retest is kept with the result that it follows, and so goes when that does. Takes the place of any run in
    /// progress.
    pub async fn retest_best(&self) -> Result<()> {
        self.forget_refusals();
        self.task(Kind::Evaluation, Box::pin(self.retest_all())).await
    }

    /// A retest that fails does not cost the first results.
    pub(crate) async fn retest_if_asked(&self, options: &Options, outcome: &mut Outcome) {
        if options.truth(RETEST) != Ok(Some(true)) || outcome.is_interrupted || outcome.results.is_empty() {
            return;
        }
        match self.retest_best().await {
            Err(problem) if problem.kind == ProblemKind::Cancelled => outcome.is_interrupted = true,
            retested => outcome.problems.extend(retested.err()),
        }
    }

    async fn retest_all(&self) -> Result<()> {
        let (suite, results) = self.suite(Labels::Always);
        let jobs = suite.scores.iter().filter_map(|score| score.job);
        let first_seed = jobs.map(|job| job.first_seed + u64::from(job.episodes)).max().unwrap_or(0);
        let mut best: Vec<_> = contests(&suite.scores).iter().map(|own| &results[own[0]]).collect();
        best.first().ok_or("No run has results of several checkpoints, so there is no best to retest.")?;
        best.retain(|result| result.retest().is_none());
        let names = best.iter().map(|result| result.name.clone()).collect();
        self.begin_activity(Kind::Evaluation, names, &[Some("Retest on fresh seeds".into())]);
        let mut failure = None;
        for (cell, result) in best.into_iter().enumerate() {
            match self.retest(result, first_seed, cell).await {
                Err(problem) if problem.kind == ProblemKind::Cancelled => return Err(problem),
                retested => failure = failure.or(retested.err().map(|why| why.about(&result.source_name))),
            }
        }
        failure.map_or(Ok(()), Err)
    }

    async fn retest(&self, result: &Arc<RunResult>, first_seed: u64, cell: usize) -> Result<()> {
        let (Some(source), Some(mut trial)) = (self.policy(result.source), result.trial.clone()) else {
            return Err("a retest needs the policy itself; open its file".into());
        };
        // It was corrected meanwhile, and its result is gone.
        if !trial.is_of(&source) {
            return Ok(());
        }
        let episodes = trial.settings.episodes;
        trial.settings.seed = first_seed;
        trial.settings.validate()?;
        self.update_activity(&Kind::Evaluation, &|activity| {
            (activity.cell, activity.episodes, activity.share) = (cell, episodes, 0.0);
            (activity.progress, activity.device) = Default::default();
        });
        let (again, interruption) = self.run_trial(&source, trial, Kind::Evaluation).await?;
        interruption.map_or(Ok(()), Err)?;
        if let Some(summary) = again.summary() {
            let retest = Retest { first_seed, episodes, mean: summary.mean, ci95: summary.ci95 };
            // As an edit of the source, so that the views and the storage learn of it.
            self.edit(source.id, |_| _ = result.retested.set(retest));
        }
        Ok(())
    }
}
