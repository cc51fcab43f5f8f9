//! The findings of results, for the screen, the JSON and whatever is saved.

use std::sync::Arc;

use episcope_core::findings::{Diagnosis, Finding, SAMPLING, compare};
use episcope_core::problem::ProblemKind;
use episcope_core::report::about;
use episcope_core::request::Actions;
use episcope_core::text::sentence;
use futures::future::LocalBoxFuture;
use serde::Serialize;

use crate::tasks::Kind;
use crate::{Content, Options, Outcome, Result, RunResult, Workspace, diagnose};

/// With more results, a link, a file or a report holds only the findings that were looked at.
pub(crate) const MOST_DIAGNOSED: usize = 6;
const MOST_SEEDS: usize = 1_000;

/// The flag says whether an engine may be started for a result whose policy is not here.
type Diagnose = for<'a> fn(&'a Workspace, &'a RunResult, bool) -> LocalBoxFuture<'a, Option<Diagnosis>>;

/// The code that works findings out, which is reached only through these pointers.
#[derive(Clone, Copy)]
pub struct Explainer {
    diagnose: Diagnose,
    compare: fn(&[Arc<RunResult>]) -> Vec<Comparison>,
}

impl Explainer {
    pub fn linked() -> Self {
        Self {
            diagnose: |workspace, result, simulates| {
                Box::pin(diagnose::diagnose(workspace, result, simulates))
            },
            compare: diagnose::comparisons,
        }
    }
}

/// The two best results on an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub finding: Finding,
    /// The worse of the two, whose episodes it opens.
    pub result: Arc<RunResult>,
}

/// An entry of `findings` in the JSON.
#[derive(Clone, Debug, Serialize)]
pub struct ReportedFinding {
    policy: String,
    env: String,
    kind: String,
    pub text: String,
    /// How many episodes are behind it, unless a link lacks them, and the seeds of the first.
    episodes: Option<usize>,
    seeds: Vec<u64>,
    /// Of the one result that it is about. Empty for a comparison.
    #[serde(skip)]
    pub title: String,
}

impl Workspace {
    /// Worked out once, from the table, the starts and a few replays. Absent without any episodes to go by.
    pub async fn diagnosis(&self, result: &RunResult) -> Result<Option<Diagnosis>> {
        self.diagnosis_with(result, false).await
    }

    async fn diagnosis_with(&self, result: &RunResult, simulates: bool) -> Result<Option<Diagnosis>> {
        match result.known_diagnosis() {
            None if !result.table().is_empty() => {
                Ok((self.host.explainer().await?.diagnose)(self, result, simulates).await)
            }
            known => Ok(known),
        }
    }

    pub async fn comparisons(&self, results: &[Arc<RunResult>]) -> Result<Vec<Comparison>> {
        Ok((self.host.explainer().await?.compare)(results))
    }

    /// So that what is saved has them. A failure here must not keep anything from being saved.
    pub(crate) async fn diagnose_shown(&self) {
        let results = self.shown_results();
        for result in results.iter().filter(|_| results.len() <= MOST_DIAGNOSED) {
            self.diagnosis(result).await.ok();
        }
    }

    /// The comparisons, and then the findings of each result.
    pub async fn findings_of(&self, results: &[Arc<RunResult>]) -> Result<Vec<ReportedFinding>> {
        let mut diagnoses = Vec::new();
        for result in results {
            diagnoses.push(self.diagnosis_with(result, true).await?);
        }
        self.all_reported(results, diagnoses).await
    }

    /// The same without playing anything, so only as far as they were saved.
    pub async fn known_findings(&self, results: &[Arc<RunResult>]) -> Result<Vec<ReportedFinding>> {
        self.all_reported(results, results.iter().map(|result| result.known_diagnosis()).collect()).await
    }

    async fn all_reported(
        &self,
        results: &[Arc<RunResult>],
        diagnoses: Vec<Option<Diagnosis>>,
    ) -> Result<Vec<ReportedFinding>> {
        let comparisons = self.comparisons(results).await?.into_iter();
        let mut all: Vec<_> =
            comparisons.map(|own| self.reported(&own.result, own.finding, String::new())).collect();
        for (result, diagnosis) in results.iter().zip(diagnoses) {
            let findings = diagnosis.unwrap_or_default().findings;
            all.extend(findings.into_iter().map(|finding| self.reported(result, finding, result.title())));
        }
        Ok(all)
    }

    fn reported(&self, result: &RunResult, finding: Finding, title: String) -> ReportedFinding {
        let episodes = result.episodes_in(&finding.episodes);
        ReportedFinding {
            policy: self.path_of(result),
            env: result.env_id().into(),
            kind: finding.kind,
            text: finding.text,
            episodes: (!result.table().is_empty()).then_some(episodes.len()),
            seeds: episodes.iter().take(MOST_SEEDS).map(|&episode| result.number(episode)).collect(),
            title,
        }
    }

    /// As its entry of `results` has it.
    fn path_of(&self, result: &RunResult) -> String {
        let of_shard = || {
            self.with_source(result.source, |source| match &source.content {
                Content::Shared(shared) if !shared.path.is_empty() => Some(shared.path.clone()),
                _ => None,
            })
        };
        let of_run = result.evaluated().map(|own| own.evaluation.policy.clone());
        of_run.or_else(of_shard).unwrap_or_else(|| result.source_name.clone())
    }

    /// Whether its policy is here and can act both ways, and that has not been compared yet.
    pub fn can_compare_actions(&self, result: &RunResult) -> bool {
        let Some((job, _)) = result.job().filter(|_| result.has_policy()) else { return false };
        let described = || {
            self.policy(result.source)?.description.as_ref()?.setup.as_ref().ok()?.sampling.as_ref().map(drop)
        };
        let can_sample =
            result.evaluated().map_or_else(described, |own| own.evaluation.setup.sampling.as_ref().map(drop));
        let findings = result.known_diagnosis().unwrap_or_default().findings;
        (job.stochastic || can_sample.is_some())
            && !result.table().is_empty()
            && result.other_actions.get().is_none()
            && findings.iter().all(|finding| finding.kind != SAMPLING)
    }

    /// Plays a result's seeds with the other kind of actions, and adds a finding to it. Takes the place of any run
    /// in progress.
    pub async fn compare_actions(&self, result: &RunResult) -> Result<()> {
        self.task(Kind::Evaluation, Box::pin(self.play_other_actions(result))).await
    }

    async fn play_other_actions(&self, result: &RunResult) -> Result<()> {
        let (Some(source), Some(mut trial), Some((job, _))) =
            (self.policy(result.source), result.trial.clone(), result.job())
        else {
            return Err("that needs the policy itself; open its file".into());
        };
        // It was corrected meanwhile, and its result is gone.
        if !trial.is_of(&source) {
            return Ok(());
        }
        (trial.settings.actions, trial.settings.episodes) =
            (Actions::of(Some(!job.stochastic)), job.episodes);
        self.begin_activity(Kind::Evaluation, vec![result.name.clone()], &[Some(result.env_id().into())]);
        let (other, interruption) = self.run_trial(&source, trial, Kind::Evaluation).await?;
        interruption.map_or(Ok(()), Err)?;
        let side = |is_sampled: bool| if is_sampled { "sampled play" } else { "greedy play" };
        let found = compare([
            (side(job.stochastic), &result.table().returns[..]),
            (side(!job.stochastic), &other.table().returns[..]),
        ]);
        let finding =
            Finding { kind: SAMPLING.into(), text: sentence(&found.text), episodes: found.episodes };
        // As an edit of the source, so that the views and the storage learn of it.
        self.edit(source.id, |_| _ = result.other_actions.set(finding));
        Ok(())
    }

    /// A comparison that fails does not cost the results.
    pub async fn compare_actions_if_asked(&self, options: &Options, outcome: &mut Outcome) -> Result<()> {
        if options.truth("compare-actions")? != Some(true) || outcome.is_interrupted {
            return Ok(());
        }
        for result in &outcome.results {
            let path = self.path_of(result);
            if !self.can_compare_actions(result) {
                outcome.warnings.push(about(
                    &path,
                    "it cannot sample, so there is nothing to compare its greedy actions with",
                ));
                continue;
            }
            match self.compare_actions(result).await {
                Err(problem) if problem.kind == ProblemKind::Cancelled => {
                    outcome.is_interrupted = true;
                    break;
                }
                compared => outcome.problems.extend(compared.err().map(|problem| problem.about(&path))),
            }
        }
        Ok(())
    }
}
