//! What a policy is held against: another policy, or results that were saved.

use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::problem::ProblemKind::Foreign;
use episcope_core::request::Job;
use episcope_core::statistics::{mean, mean_interval};
use episcope_core::task;
use episcope_saved as saved;

use super::requirement::Amount;
use super::verdict::{Compared, Verdict};
use crate::{File, OptionValue, Options, Result, RunResult, Workspace, push_new};

const NAME: &str = "baseline";
const STATISTICS: &str = "vecnormalize";

pub struct Baseline {
    /// Its own, so that the baseline is no part of what is judged or saved. The front end opens its files here.
    pub workspace: Workspace,
    /// For a policy that does not bring them.
    pub statistics: Option<File>,
}

impl Baseline {
    pub fn beside(workspace: &Workspace) -> Self {
        let own = Workspace::new(workspace.host.clone());
        // The host's engines and reader tell policies and files apart by these ids.
        own.last_id.set(u32::MAX / 2);
        Self { workspace: own, statistics: None }
    }

    /// Takes the text of a file if it is what `eval --json` printed, and tells whether it is.
    pub fn open_json(&self, path: &str, text: &str) -> Result<bool> {
        let is_result = text.trim_start().starts_with('{') && text.contains("\"results\"");
        if is_result {
            self.workspace.merge(std::iter::once(Ok((path.into(), text.into()))))?;
        }
        Ok(is_result)
    }

    fn results(&self) -> Vec<Arc<RunResult>> {
        self.workspace.shown_results().into_iter().filter(|result| result.job().is_some()).collect()
    }

    /// Saved results lend their seeds to a run that names none. Fails if there is nothing to compare with.
    pub fn lend_seeds(&self, mut options: Options) -> Result<Options> {
        if let Some(problem) = self.workspace.unread().into_iter().find(|problem| problem.kind != Foreign) {
            return Err(problem);
        }
        let Some((job, _)) = self.results().first().and_then(|first| first.job()) else {
            let refusal = "it holds neither a policy nor a policy's results";
            return if self.workspace.has_selected_policy() { Ok(options) } else { Err(refusal.into()) };
        };
        for (name, value) in [("seed", job.first_seed), ("episodes", job.episodes.into())] {
            if options.get(name).is_none() {
                options = options.with(name, value);
            }
        }
        Ok(options)
    }

    /// Runs its policies as `ours` were run, unless it already has results to match them.
    pub(super) async fn complete(&self, ours: &[Arc<RunResult>], options: &Options, verdict: &mut Verdict) {
        if !self.workspace.has_selected_policy() || ours.iter().all(|result| self.counterpart(result).is_ok())
        {
            return;
        }
        // Another policy's statistics would lower its score, and so let a regression through.
        let mut own = options.clone();
        own.0.retain(|(name, _)| ![STATISTICS, "critic", "retest"].contains(name));
        own.0.extend(self.statistics.iter().map(|file| (STATISTICS, OptionValue::Files(vec![file.clone()]))));
        let outcome = match self.workspace.evaluate_with(&own).await {
            Ok(outcome) => outcome,
            Err(problem) => return verdict.refuse(problem.about(NAME)),
        };
        verdict.warnings.extend(outcome.warnings.iter().cloned());
        outcome.errors().into_iter().for_each(|error| verdict.refuse(Problem::from(error).about(NAME)));
        let lacks_statistics = |why: &str| {
            let remedy = "give the baseline's with --baseline-vecnormalize, or compare with its saved result";
            Problem::from(format!("{why}; {remedy}")).about(NAME)
        };
        for (path, question) in outcome.questions() {
            verdict.refuse(if question.option == episcope_core::policy::NORMALIZE {
                lacks_statistics(&format!("{path} may need observation statistics"))
            } else {
                Problem::from(format!("{path}: {}", Problem::asking(vec![question.clone()]))).about(NAME)
            });
        }
        let is_raw = |result: &Arc<RunResult>| {
            result.evaluated().is_some_and(|own| !own.evaluation.setup.normalize.value)
        };
        if options.get(STATISTICS).is_some() && outcome.results.iter().any(is_raw) {
            verdict.refuse(lacks_statistics(
                "the policy was given observation statistics, and the baseline none",
            ));
        }
        if outcome.is_interrupted {
            verdict.refuse(Problem::from("its run was interrupted").about(NAME));
        }
    }

    /// Its result on the same task under the same conditions, and where our seeds start among its own.
    fn counterpart(&self, ours: &RunResult) -> Result<(Arc<RunResult>, usize)> {
        let all = self.results();
        let mut found: Vec<_> = all.iter().filter(|theirs| theirs.env_id() == ours.env_id()).collect();
        let count = found.len();
        found.retain(|theirs| count == 1 || theirs.place.run == ours.place.run);
        let theirs = match found[..] {
            [theirs] => theirs,
            _ if all.is_empty() => return Err("the baseline has no result".into()),
            _ if count == 0 => {
                let mut envs = Vec::new();
                all.iter().for_each(|theirs| push_new(&mut envs, episcope_envs::label(theirs.env_id())));
                return Err(format!(
                    "the baseline has no result on this environment, only on {}",
                    envs.join(", ")
                )
                .into());
            }
            _ => {
                return Err(
                    format!("the baseline has {count} results on this environment; give it one").into()
                );
            }
        };
        let jobs = ours.job().zip(theirs.job()).ok_or("only a policy's episodes can be compared")?;
        let ((job, _), (their_job, _)) = jobs;
        let (own, others) = (conditions(ours, job), conditions(theirs, their_job));
        if let Some((name, _)) =
            own.iter().chain(&others).find(|pair| own.contains(pair) != others.contains(pair))
        {
            let [own, other] =
                [&own, &others].map(|all| all.iter().find(|it| it.0 == *name).map_or("none", |it| &it.1));
            return Err(
                format!("it ran with {name} {own}, but the baseline with {other}; run both alike").into()
            );
        }
        if theirs.table().is_empty() {
            return Err("the baseline has a summary but no episodes; save it with --json or --save".into());
        }
        let seeds = |first: u64, count: usize| first..first + count as u64;
        let (wanted, held) =
            (seeds(job.first_seed, ours.table().len()), seeds(their_job.first_seed, theirs.table().len()));
        if wanted.start < held.start || wanted.end > held.end {
            let [wanted, held] = [wanted, held].map(|seeds| format!("{} to {}", seeds.start, seeds.end - 1));
            return Err(format!(
                "it ran on seeds {wanted}, but the baseline on {held}; leave out --seed and --episodes"
            )
            .into());
        }
        Ok((theirs.clone(), (wanted.start - held.start) as usize))
    }

    pub(super) fn compare(&self, ours: &RunResult, tolerance: Amount) -> Result<Compared> {
        let (theirs, start) = self.counterpart(ours)?;
        let own = &ours.table().returns;
        let others = &theirs.table().returns[start..][..own.len()];
        let differences: Vec<_> = own.iter().zip(others).map(|(own, other)| own - other).collect();
        let ci95 = mean_interval(&differences).ok_or("a comparison needs at least two episodes")?;
        if !(ci95.0.is_finite() && ci95.1.is_finite()) {
            return Err("some of its returns, or the baseline's, are not numbers".into());
        }
        let baseline_mean = mean(others);
        let tolerance = tolerance.value * if tolerance.is_percentage { baseline_mean.abs() } else { 1.0 };
        Ok(Compared {
            policy: ours.name.clone(),
            env: ours.env_id().into(),
            baseline: theirs.name.clone(),
            episodes: own.len(),
            mean: mean(own),
            baseline_mean,
            difference: mean(&differences),
            ci95,
            higher: differences.iter().filter(|difference| **difference > 0.0).count(),
            lower: differences.iter().filter(|difference| **difference < 0.0).count(),
            tolerance,
            holds: ci95.1 >= -tolerance,
            hash: self
                .workspace
                .with_source(theirs.source, |source| source.hash().map(Into::into))
                .unwrap_or_default(),
            result: theirs,
        })
    }
}

/// All that must agree for two returns on one seed to measure the same thing.
fn conditions(result: &RunResult, job: Job) -> Vec<(String, String)> {
    let acting = result.trial.as_ref().map_or(task::MAIN, |trial| task::acting(&trial.corrections.answers));
    let own = [
        ("horizon", job.horizon.to_string()),
        ("stochastic", job.stochastic.to_string()),
        (task::POLICY_TASK, acting.into()),
    ];
    own.into_iter()
        .map(|(name, value)| (name.into(), value))
        .chain(result.scoring().0.iter().cloned())
        .collect()
}

/// As numbers without their files, so that the tables and figures show them beside the policy's.
pub(super) fn add_results(workspace: &Workspace, comparisons: &[Compared]) {
    let (mut results, mut sources) = (Vec::new(), Vec::new());
    for Compared { result, hash, .. } in comparisons {
        push_new(&mut results, result.clone());
        push_new(&mut sources, (result.source, result.source_name.as_str(), hash));
    }
    for &(source, name, hash) in &sources {
        let name = if sources.len() == 1 { NAME.into() } else { format!("{NAME} {name}") };
        let stored = saved::Source::new(&name, 0, true, saved::Content::Policy { hash: hash.clone() });
        let id = workspace.add_shared(stored, None, &name, None);
        for result in results.iter().filter(|result| result.source == source) {
            workspace.add_stored_result(id, Arc::new(result.to_stored()), &result.warnings);
        }
    }
}
