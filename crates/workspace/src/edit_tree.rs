//! Renaming and recolouring methods, moving and ticking runs, and asking where the grouping is unsure.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::question::Question;
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{GROUPING, Kinship};
use episcope_core::text::counted;

use crate::source::unused_name;
use crate::{Content, Method, Options, Result, Run, Source, Workspace};

const LONGEST_NAME: usize = 200;

fn checked(name: &str) -> Result<&str> {
    match name.trim() {
        "" => Err("A method needs a name.".into()),
        long if long.chars().count() > LONGEST_NAME => {
            Err(format!("A method's name can have up to {LONGEST_NAME} characters.").into())
        }
        name => Ok(name),
    }
}

impl Workspace {
    fn method(&self, name: &str) -> Result<Method> {
        let found = self.methods().into_iter().find(|method| method.name == name);
        found.ok_or_else(|| format!("There is no method '{name:.60}'.").into())
    }

    /// Everything that shows the method follows. To join two methods, move the runs of one.
    pub fn rename_method(&self, old: &str, new: &str) -> Result<()> {
        let (method, new) = (self.method(old)?, checked(new)?);
        if new != old && self.method(new).is_ok() {
            return Err(format!(
                "There is a method '{new:.60}' already. To pool their runs, move them there."
            )
            .into());
        }
        if new != old {
            self.gather(&method.runs, new, None);
            self.follow_method(old, new, false);
            self.relabel();
        }
        Ok(())
    }

    pub fn recolour_method(&self, name: &str, colour: usize) -> Result<()> {
        let ids: HashSet<_> = self.method(name)?.sources().collect();
        self.sources
            .write()
            .iter_mut()
            .filter(|source| ids.contains(&source.id))
            .for_each(|source| source.colour = colour);
        self.follow_method(name, name, true);
        self.relabel();
        Ok(())
    }

    /// Moves the runs of these sources, each with all its checkpoints and logs. The method may be a new one.
    pub fn move_runs(&self, ids: &[u32], method: &str) -> Result<()> {
        let (name, ids) = (checked(method)?, ids.iter().collect::<HashSet<_>>());
        let all = self.methods().into_iter().flat_map(|method| method.runs);
        let runs: Vec<_> = all.filter(|run| run.sources().any(|id| ids.contains(&id))).collect();
        let colour = self.method(name).map_or_else(|_| self.free_colour(), |method| method.colour);
        self.gather(&runs, name, Some(colour));
        self.relabel();
        Ok(())
    }

    /// Moves them to the method of the source `target`.
    pub fn move_runs_beside(&self, ids: &[u32], target: u32) -> Result<()> {
        let place = self.with_source(target, Source::place).filter(|_| !ids.contains(&target));
        place.map_or(Ok(()), |place| self.move_runs(ids, &place.method))
    }

    /// Makes a method of one run, named after it.
    pub fn separate_run(&self, run: &Run) -> Result<()> {
        let methods = self.methods();
        let name = unused_name(&run.name, &|name| methods.iter().any(|method| method.name == name));
        self.move_runs(&run.sources().collect::<Vec<_>>(), &name)
    }

    fn gather(&self, runs: &[Run], method: &str, colour: Option<usize>) {
        let ids: HashSet<_> = runs.iter().flat_map(Run::sources).collect();
        let is_joined = self.method(method).is_ok();
        // The results of a lone run are known by the names of its sources.
        let lone = runs.first().filter(|_| runs.len() == 1 && !is_joined);
        let mut renamed = Vec::new();
        for source in self.sources.write().iter_mut().filter(|source| ids.contains(&source.id)) {
            let Some(place) = source.place() else { continue };
            if let Some(run) = lone.filter(|run| run.checkpoints.contains(&source.id)) {
                let is_last = run.checkpoints.last() == Some(&source.id);
                let name = if is_last { method.into() } else { format!("{method} · {}", place.checkpoint) };
                renamed.push((std::mem::replace(&mut source.name, name.clone()), name));
            }
            source.set_place(CheckpointId { method: method.into(), ..place });
            source.colour = colour.unwrap_or(source.colour);
            source.forget_doubt();
        }
        for option in ["compare", "against"] {
            let new = renamed.iter().find(|(old, _)| self.view.read().get(option) == Some(old));
            new.into_iter().for_each(|(_, name)| self.set_view(option, Some(name.clone())));
        }
    }

    /// A run that is ticked takes part with its logs, and with the checkpoints that have results, or else its last.
    pub fn select_runs(&self, runs: &[Run], selected: bool) {
        let scored: HashSet<_> = self
            .sources
            .read()
            .iter()
            .filter(|source| source.results().next().is_some())
            .map(|source| source.id)
            .collect();
        let mut states = HashMap::new();
        for run in runs.iter().filter(|run| run.selected != selected) {
            states.extend(run.sources().map(|id| (id, (selected, false))));
            let has_results = run.checkpoints.iter().any(|id| scored.contains(id));
            let is_spare = |id: &&u32| {
                if has_results { !scored.contains(id) } else { run.checkpoints.last() != Some(id) }
            };
            states.extend(run.checkpoints.iter().filter(is_spare).map(|id| (*id, (false, selected))));
        }
        self.select_by(&|source| states.get(&source.id).copied());
    }

    /// The name of the first ticked run whose method is in doubt, and the question for them all.
    pub fn grouping_question(&self) -> Option<(String, Question)> {
        let all = self.methods().into_iter().flat_map(|method| method.runs);
        let runs: Vec<_> = all.filter(|run| run.selected && run.facts.doubt.is_some()).collect();
        let [first, second, rest @ ..] = &runs[..] else { return None };
        let has_numbers = runs.iter().flat_map(|run| &run.facts.doubt).all(|doubt| doubt.number.is_some());
        let names = match rest {
            [] => format!("{} and {}", first.name, second.name),
            [third] => format!("{}, {} and {}", first.name, second.name, third.name),
            _ => format!("{}, {} and {}", first.name, second.name, counted(rest.len(), "other run")),
        };
        let text = match has_numbers {
            true => format!(
                "The numbers in {names} may be settings, seeds or steps. Until that is known, they are not pooled. What are they?"
            ),
            false => format!(
                "As far as their files tell, {names} differ only in their seeds, but their names differ too. Until it is known why, they are not pooled. What are they?"
            ),
        };
        let may_be_steps = has_numbers && runs.iter().all(|run| run.checkpoints.len() == 1);
        let answers = Kinship::ALL.iter().filter(|&&answer| may_be_steps || answer != Kinship::Checkpoints);
        let question = answers.fold(Question::new(GROUPING, text), |question, answer| {
            question.or(answer.name(), answer.label())
        });
        Some((first.name.clone(), question))
    }

    pub(crate) fn apply_grouping(&self, options: &Options) -> Result<()> {
        options.text(GROUPING).map_or(Ok(()), |answer| self.answer_grouping(&answer))
    }

    /// Answers [`Self::grouping_question`].
    pub fn answer_grouping(&self, answer: &str) -> Result<()> {
        let explain = |why: Problem| why.worded(|why| format!("The option '{GROUPING}': {why}."));
        let kinship: Kinship = Choice::parse(answer.trim()).map_err(explain)?;
        let methods = self.methods();
        let doubted = methods.iter().flat_map(|method| &method.runs).filter(|run| run.selected);
        let doubts: HashMap<_, _> = doubted
            .flat_map(|run| run.sources().filter_map(|id| Some((id, run.facts.doubt.as_ref()?))))
            .collect();
        let mut joined = HashMap::new();
        for source in self.sources.write().iter_mut() {
            let (Some(doubt), Some(mut place)) = (doubts.get(&source.id), source.place()) else { continue };
            source.forget_doubt();
            if kinship == Kinship::Methods {
                continue;
            }
            let is_taken = |name: &str| methods.iter().any(|method| method.name == name);
            let (name, colour) = joined
                .entry(&doubt.method)
                .or_insert_with(|| (unused_name(&doubt.method, &is_taken), source.colour));
            (place.method, source.colour) = (name.clone(), *colour);
            if let (Kinship::Checkpoints, Some(step), Content::Policy(_)) =
                (kinship, doubt.number, &source.content)
            {
                (place.run, place.checkpoint, place.step) =
                    (name.clone(), format!("step_{step}"), Some(step));
            }
            source.set_place(place);
        }
        self.relabel();
        Ok(())
    }
}

impl Source {
    fn forget_doubt(&mut self) {
        if self.facts.doubt.is_some() {
            Arc::make_mut(&mut self.facts).doubt = None;
        }
    }
}
