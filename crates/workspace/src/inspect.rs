//! Corrections to how the ticked rollouts and logs are read, and the report on them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use episcope_core::inspection::{FileQuestion, Inspection};
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::reading::{READING_FLAGS, chosen_group, stored_x_axis};
use episcope_core::rollout::Mapping;
use episcope_core::scoring::SCORING_FLAGS;
use episcope_core::setting::Flag;

use crate::source::ticked;
use crate::{Log, Options, Result, Rollout, Source, Workspace, expect_reply};

impl Options {
    /// An option that is left out stays as it is.
    pub fn correct_reading(&self, mapping: &mut Mapping) -> Result<()> {
        const HORIZON: &[Flag] = &[Flag::new("horizon", "", "")];
        self.given(SCORING_FLAGS)
            .chain(self.given(HORIZON))
            .for_each(|(name, value)| mapping.scoring.set(name, value));
        self.given(READING_FLAGS).try_for_each(|(name, value)| mapping.correct(name, value.as_deref()))
    }
}

impl Workspace {
    pub async fn inspect_with(&self, options: &Options) -> Result<Inspection> {
        options.correct_reading(&mut Mapping::default())?;
        let mut unread: Vec<_> = ticked(self.waiting()).iter().map(|waiting| waiting.id).collect();
        // These can change what kind of source a file is.
        if options.get("rewards").or(options.get("decimal-mark")).is_some() {
            unread.extend(ticked(self.rollouts()).iter().map(|rollout| rollout.id));
            unread.extend(self.selected_logs().iter().map(|log| log.id));
        }
        for id in unread {
            self.reread(id, &|mapping| options.correct_reading(mapping)).await?;
        }
        for source in ticked(self.rollouts()) {
            let mut mapping = source.info.mapping.clone();
            options.correct_reading(&mut mapping)?;
            if mapping != source.info.mapping {
                self.remap(source.id, |current| *current = mapping).await;
                self.rollout(source.id)
                    .and_then(|now| now.error.clone())
                    .map_or(Ok(()), |why| Err(why.about(&source.info.path)))?;
            }
        }
        for info in ticked(self.rollouts())
            .iter()
            .map(|rollout| &rollout.info)
            .filter(|info| !info.mapping.scoring.0.is_empty())
        {
            info.scoring.error.as_deref().map_or(Ok(()), |why| Err(Problem::from(why).about(&info.path)))?;
        }
        self.arrange_curves(options)?;

        let mut inspection = self.inspect(&ticked(self.rollouts()), &self.selected_logs()).await?;
        for shared in ticked(self.shared()) {
            let Some(table) = shared.table() else { continue };
            if inspection
                .files
                .insert(table.file.clone(), shared.report.clone().unwrap_or_else(|| table.report()))
                .is_none()
            {
                inspection.warnings.extend(
                    shared.stored.warnings.iter().map(|warning| format!("{}: {warning}", table.file)),
                );
            }
        }
        inspection.questions = ticked(self.waiting())
            .iter()
            .map(|waiting| FileQuestion::new(&waiting.name, &waiting.question))
            .chain(self.grouping_question().map(|(run, question)| FileQuestion::new(&run, &question)))
            .collect();
        Ok(inspection)
    }

    pub async fn inspect(
        &self,
        rollouts: &[Source<Arc<Rollout>>],
        logs: &[Source<Arc<Log>>],
    ) -> Result<Inspection> {
        let datasets: Vec<_> = rollouts
            .iter()
            .map(|own| own.dataset.clone())
            .chain(logs.iter().map(|own| own.dataset.clone()))
            .collect();
        let request = ReaderRequest::Inspect(
            rollouts.iter().map(|own| own.reference()).collect(),
            logs.iter().map(|own| own.reference()).collect(),
        );
        let answer = self.host.reader(request, &datasets).await;
        let mut inspection = expect_reply!(answer, ReaderReply::Inspected(inspection) => inspection)?;
        // A run with several logs is listed once.
        let mut seen = HashSet::new();
        inspection.groups.clear();
        for log in logs.iter().filter(|log| seen.insert((&log.group, &log.run))) {
            inspection.groups.entry(log.group.clone()).or_default().push(log.run.clone());
        }
        Ok(inspection)
    }

    fn arrange_curves(&self, options: &Options) -> Result<()> {
        let (logs, rules) = (self.selected_logs(), options.text("groups").unwrap_or_default());
        if let Some(axis) = options.text("x-axis").as_deref().map(stored_x_axis) {
            let is_absent =
                |name: &&str| logs.iter().all(|log| log.info.series.iter().all(|other| other != name));
            if let Some(name) = axis.strip_prefix("series:").filter(is_absent) {
                return Err(format!(
                    "The option 'x-axis' takes steps, seconds, index or a series; none is named '{name}'."
                )
                .into());
            }
            self.set_view("x-axis", Some(axis).filter(|axis| !axis.is_empty()));
        }
        self.apply_grouping(options)?;
        let mut chosen: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for log in logs {
            chosen_group(&rules, &log.info.name)?
                .into_iter()
                .for_each(|group| chosen.entry(group).or_default().push(log.id));
        }
        chosen.iter().try_for_each(|(group, ids)| self.move_runs(ids, group))?;
        Ok(())
    }
}
