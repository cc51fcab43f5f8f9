//! One failure of a search, played beside its twin.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::episode::{EpisodeTable, Trace};
use episcope_core::policy::{ARITHMETIC, Arithmetic};
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::request::RunSettings;
use episcope_core::search::{Failure, PlayedFailure, SearchRequest};
use episcope_saved::StoredResult;
use episcope_studies::search::Shown;

use super::{OPEN, policy_of};
use crate::{Origin, Result, RunResult, Selection, Trial, Workspace, expect_reply};

impl Workspace {
    /// Whether its steps are here, or can be played again.
    pub fn can_play_failure(&self, shown: &Shown, failure: &Failure) -> bool {
        failure.played.is_some() || (failure.recipe.is_some() && self.policy(shown.source).is_some())
    }

    /// Selects the likeliest failure with this ending, as the player's guest.
    pub async fn play_failure(&self, shown: &Shown, ending: &str) -> Result<()> {
        let mut shown = shown.clone();
        let index = shown
            .search
            .failures
            .iter()
            .position(|own| own.ending == ending)
            .ok_or("There is no such failure.")?;
        if shown.search.failures[index].played.is_none() {
            let played = self.play_again(&shown, index).await?;
            let old = shown.search.clone();
            Arc::make_mut(&mut shown.search).failures[index].played = played;
            let mut all = self.searches.write();
            all.iter_mut()
                .filter(|own| Arc::ptr_eq(&own.search, &old))
                .for_each(|own| own.search = shown.search.clone());
        }
        let Some(result) = self.result_of(&shown, &shown.search.failures[index]) else { return Ok(()) };
        let is_same = |own: &Shown| own.source == shown.source && own.search.env == shown.search.env;
        self.set_view(
            OPEN,
            self.shown_searches().iter().position(is_same).map(|place| format!("{place}:{ending}")),
        );
        self.player.guest.set(Some(result.clone()));
        self.select(&result, 0);
        Ok(())
    }

    /// From its recipe, with the rounding that found it.
    async fn play_again(
        &self,
        Shown { source, search, .. }: &Shown,
        index: usize,
    ) -> Result<Option<PlayedFailure>> {
        let source = self
            .policy(*source)
            .ok_or("The link does not hold this episode. Drop the policy to watch it.")?;
        let recipe = search.failures[index].recipe.clone();
        let recipe =
            recipe.ok_or("The link had no room for this failure. Press Find failures to find it again.")?;
        let env = vec![episcope_envs::exactly(&search.env)];
        let mut policy = source.runnable(&RunSettings { env, ..search.settings.clone() });
        let rounding = search
            .made_with
            .iter()
            .find(|(name, value)| name == ARITHMETIC && Arithmetic::parse(value).is_ok());
        rounding
            .iter()
            .for_each(|(name, value)| policy.reference.options.answers.set(name, Some(value.clone())));
        let request = Box::new(SearchRequest::Explain(search.terms, recipe, 0));
        let answer = self.ask(&policy, |policy| EngineRequest::Search(policy, request)).await;
        let (ours, theirs) =
            (expect_reply!(answer, EngineReply::Explained(failure, _) => failure)?, &search.failures[index]);
        if (&ours.ending, ours.steps) != (&theirs.ending, theirs.steps) {
            return Err("This failure does not happen again here. Check that the policy has the same statistics file and corrections.".into());
        }
        Ok(ours.played)
    }

    /// The failure that is being played.
    pub fn played_failure(&self) -> Option<(Shown, Failure)> {
        let run = self.selection()?.run;
        run.twin.as_ref()?;
        let is_its = |own: &Shown| own.source == run.source && own.search.env == run.env_id();
        let shown = self.shown_searches().into_iter().find(is_its)?;
        let failure = shown.search.failures.iter().find(|own| own.ending == run.ending_of_row(0))?.clone();
        Some((shown, failure))
    }

    /// Plays the failure that was open when the workspace or link was made, if that can be done.
    pub async fn reopen_failure(&self) -> Result<()> {
        let open = || {
            let text = self.viewed::<String>(OPEN).filter(|_| self.guest().is_none())?;
            let (place, ending) = text.split_once(':')?;
            let shown = self.shown_searches().into_iter().nth(place.parse().ok()?)?;
            let failure = shown.search.failures.iter().find(|own| own.ending == ending)?;
            self.can_play_failure(&shown, failure).then(|| (shown.clone(), ending.to_owned()))
        };
        match open() {
            Some((shown, ending)) => self.play_failure(&shown, &ending).await,
            None => Ok(()),
        }
    }

    /// Of each search, the first failure whose steps are here, and its twin.
    pub(crate) fn first_failures(&self) -> Vec<Selection> {
        let first =
            |shown: &Shown| shown.search.failures.iter().find_map(|failure| self.result_of(shown, failure));
        let pair = |run: Arc<RunResult>| [Some(run.clone()), run.twin.clone()];
        let runs =
            self.shown_searches().iter().filter_map(first).flat_map(pair).flatten().collect::<Vec<_>>();
        runs.into_iter().map(|run| Selection { run, episode: 0 }).collect()
    }

    fn result_of(&self, shown: &Shown, failure: &Failure) -> Option<Arc<RunResult>> {
        let (played, source) =
            (failure.played.as_ref()?, self.with_source(shown.source, |own| Some(own.clone()))?);
        let result = |heading, trace: &Trace, ending: &String, total: f64, settings: RunSettings| {
            let table = EpisodeTable {
                returns: vec![total],
                lengths: vec![trace.steps() as u32],
                ends: vec![trace.end],
                causes: vec![0],
                cause_names: vec![ending.clone()],
                ..EpisodeTable::default()
            };
            let stored = StoredResult {
                env: shown.search.env.clone(),
                table: Some(table),
                traces: vec![(0, trace.clone())],
                made_with: shown.search.made_with.clone(),
                ..StoredResult::default()
            };
            let (edition, corrections) = policy_of(&source);
            let (trial, place) =
                (Trial { edition, corrections, settings }, source.place().unwrap_or_default());
            let mut result =
                RunResult::new(self.next_id(), &source, place, Some(trial), Origin::Stored(stored.into()));
            (result.heading, result.study_seed) = (Some(heading), Some(played.seed));
            result
        };
        let (settings, mut calm) = (shown.search.settings.clone(), shown.search.settings.clone());
        episcope_core::disturbance::DISTURBANCE_FLAGS
            .iter()
            .for_each(|flag| calm.scoring.set(flag.name, None));
        let twin = result("Undisturbed", &played.twin, &played.twin_ending, played.twin.total_return, calm);
        let mut failed = result("Failure", &played.trace, &failure.ending, failure.total_return, settings);
        failed.twin = Some(Arc::new(twin));
        Some(Arc::new(failed))
    }
}
