//! The measures of recorded episodes, by the same tally as evaluated ones.

use episcope_core::episode::{End, EpisodeTable, Success};
use episcope_core::rollout::{Ending, Episodes, Meaning, RecordedScoring};
use episcope_core::scoring::{Gap, Protocol, Scored, Scoring, Tally};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::statistics::Summary;
use episcope_core::text::counted;

use super::Rollout;
use crate::error::{Result, unclear};
use crate::limits;

/// SMORe's episodes towards a fixed goal are this long.
const COMPATIBLE_STEPS: u32 = 1_001;

impl Rollout {
    /// Of the finished episodes.
    pub fn summary(&self) -> Option<Summary> {
        Summary::of(&self.table(), Some(Success::Reported))
    }

    fn rewards(&self, episode: usize) -> Result<Vec<f64>> {
        let steps = self.span(episode)?.0.rows.len();
        let rewards = self.channels(episode, Meaning::Reward, limits::CHANNELS)?.into_iter().next();
        let finite = |reward: f64| if reward.is_finite() { reward } else { 0.0 };
        Ok(rewards.map_or(vec![f64::NAN; steps], |channel| channel.values.into_iter().map(finite).collect()))
    }

    /// Whether every reward is −1 or 0, so that 0 means a success.
    fn has_sparse_rewards(&self) -> bool {
        let is_sparse = |episode| {
            self.rewards(episode)
                .is_ok_and(|rewards| rewards.iter().all(|reward| [-1.0, 0.0].contains(reward)))
        };
        (0..self.layout.spans.len()).all(is_sparse)
    }

    /// Reads the settings, and gives the step limit that they ask for. Recorded steps are never cut unasked.
    pub(super) fn read_scoring(&mut self) -> Option<u32> {
        let (keys, info) = (&self.goal_keys, &self.layout.info);
        let answers: &SettingValues = &info.mapping.scoring;
        let longest = self.layout.episodes.all.lengths.iter().copied().max().unwrap_or(0);
        // One short episode has one goal under any protocol.
        let could_be_fixed = || {
            (self.layout.spans.len() > self.stored.parts.len() || longest + 1 >= COMPATIBLE_STEPS)
                && !self.has_sparse_rewards()
        };
        let usual = match (keys.achieved_len, &keys.desired) {
            (Some(_), Some(_)) if keys.is_fixed && !keys.reports_success() && could_be_fixed() => {
                Protocol::FixedGoal
            }
            (Some(_), Some(_)) => Protocol::Goal,
            _ => Protocol::Plain,
        };
        let scored = Scored {
            usual_goal: info.env.as_deref().and_then(episcope_envs::foreign::usual_goal),
            usual,
            achieved_len: keys.achieved_len,
            has_desired: keys.desired.is_some(),
            observation_len: if answers.0.is_empty() {
                0
            } else {
                self.own_observation(0).map_or(0, |channels| channels.len())
            },
            reports_success: keys.reports_success(),
            takes_noise: false,
            is_robot: false,
            usually_compatible: usual == Protocol::FixedGoal && longest == COMPATIBLE_STEPS,
        };
        let mut form = Form::new(answers);
        let horizon = form.optional_count("horizon", "Step limit", 1..=u32::MAX);
        form.if_blank("as recorded");
        let read = Scoring::read(&mut form, scored);
        self.scoring = read.clone().unwrap_or_default();
        let limit = horizon.or(self.scoring.horizon().filter(|_| form.is_answered("compatible")));
        self.layout.info.scoring = RecordedScoring {
            settings: form.settings,
            in_force: self.scoring.answers.clone(),
            error: read.err().map(|why| why.cause),
        };
        limit
    }

    pub(super) fn limit_steps(&mut self, limit: u32) {
        for episode in 0..self.layout.spans.len() {
            if self.layout.episodes.all.lengths[episode] <= limit {
                continue;
            }
            let span = &mut self.layout.spans[episode];
            span.rows.truncate(limit as usize);
            (span.ending, span.owns_next_row) = (Ending::Truncated, true);
            let rewards = self.channels(episode, Meaning::Reward, limits::CHANNELS).unwrap_or_default();
            let Episodes { all, endings } = &mut self.layout.episodes;
            (all.lengths[episode], all.ends[episode], endings[episode]) =
                (limit, End::Truncated, Ending::Truncated);
            for (sums, channel) in
                std::iter::once(&mut all.returns).chain(&mut all.component_returns).zip(rewards)
            {
                sums[episode] = channel.values.iter().filter(|reward| reward.is_finite()).sum();
            }
        }
        self.layout.info.steps = self.layout.episodes.all.steps();
    }

    /// A file whose goals cannot be read still opens, with its returns.
    pub(super) fn add_measures(&mut self) {
        let mut warnings = self.scoring.warnings.clone();
        if !self.scoring.metrics().is_empty() {
            match self.read_through(|| self.measured(&mut warnings)) {
                Ok(table) => self.layout.episodes.all = table,
                Err(error) => self.layout.info.scoring.error = Some(error.to_string()),
            }
        }
        warnings
            .extend(self.layout.info.scoring.error.iter().map(|why| format!("there are no metrics: {why}")));
        self.layout.info.warnings.extend(warnings);
    }

    fn measured(&self, warnings: &mut Vec<String>) -> Result<EpisodeTable> {
        let (scoring, all) = (&self.scoring, &self.layout.episodes.all);
        let (metrics, has_goal) = (scoring.metrics(), scoring.protocol != Protocol::Plain);
        let lacks_verdicts = has_goal && scoring.radius.is_none() && !scoring.reports_success;
        let goes_by_reward = lacks_verdicts && self.has_sparse_rewards();
        if lacks_verdicts && !goes_by_reward {
            warnings.push("the file does not say which steps succeeded; set a radius".into());
        }
        let (mut table, mut open_ends) =
            (EpisodeTable { measures: scoring.blank_measures(all.len()), ..all.clone() }, 0);
        for episode in 0..all.len() {
            let (rewards, pursuit) = (self.rewards(episode)?, self.pursuit(episode, scoring)?);
            let goals = pursuit.achieved.as_ref().zip(pursuit.desired.as_ref()).filter(|_| has_goal);
            if has_goal && goals.is_none_or(|(achieved, desired)| achieved.width != desired.width) {
                return unclear("the achieved goal does not have a row for each step");
            }
            let gap = |state: usize| {
                let (achieved, desired) = goals.filter(|(achieved, _)| state < achieved.rows())?;
                let pairs = achieved.row(state).iter().zip(desired.row(state.min(desired.rows() - 1)));
                Some(Gap::of(pairs.map(|(a, b)| (*a, *b)), &self.goal_keys.deviations))
            };
            open_ends += usize::from(has_goal && gap(rewards.len()).is_none());
            let mut tally = Tally::start(gap(0));
            for (step, &reward) in rewards.iter().enumerate() {
                let reported = pursuit.successes.get(step).copied().flatten();
                tally.step(
                    scoring,
                    reward,
                    gap(step + 1),
                    reported.or(goes_by_reward.then_some(reward == 0.0)),
                );
            }
            tally.finish(scoring, &metrics, &mut table, episode);
        }
        if open_ends > 0 {
            warnings.push(format!("the state after the last step is missing in {}, so they have no final distance, and a radius cannot judge that step", counted(open_ends, "episode")));
        }
        Ok(table)
    }
}
