//! Which runs and checkpoints make up a suite.

use std::collections::{HashMap, HashSet};

use glob::Pattern;

use super::CheckpointId;
use super::checkpoint_id::numbered;
use super::grouping::GROUPING;
use crate::problem::Problem;
use crate::setting::{Flag, Form, Setting, SettingValues};
use crate::text::{file_name, natural_order, stem};

pub const CHOICE_FLAGS: &[Flag] = &[
    Flag::new(
        "prefix",
        "NAME",
        "Only the runs NAME_0, NAME_1, …; if there are none, those that start with NAME",
    ),
    Flag::new("runs", "PATTERN,PATTERN", "Only the runs that match a shell pattern"),
    Flag::new(
        "checkpoint",
        "WHICH",
        "last, best, all, a name or a step [default: the last of each run, and every file that is named]",
    ),
    Flag::new("max-seeds", "N", "The most runs of each method; unreadable ones do not count"),
    GROUPING_FLAG,
];

pub const GROUPING_FLAG: Flag = Flag::new(
    GROUPING,
    "KIND",
    "What runs such as sac_5000 and sac_10000 are: methods, seeds or checkpoints",
);

const USUAL: &str = "usual";

pub struct Chooser<'a> {
    places: &'a [&'a CheckpointId],
    prefix: Option<String>,
    patterns: Vec<Pattern>,
    checkpoint: String,
    most_runs: Option<u32>,
    pub settings: Vec<Setting>,
    problem: Option<Problem>,
}

pub(super) fn matches(pattern: &Pattern, run: &str) -> bool {
    pattern.matches(run) || pattern.matches(file_name(run))
}

fn is_link(run: &str) -> bool {
    file_name(run) == "latest"
}

impl<'a> Chooser<'a> {
    pub fn new(places: &'a [&'a CheckpointId], answers: &SettingValues) -> Self {
        let mut form = Form::new(answers);
        let prefix = form.text("prefix", "Runs that start with", None);
        form.if_blank("any");
        form.because("takes NAME_0, NAME_1, …, or else all runs that start with it");
        let patterns = form.text("runs", "Runs that match", None).unwrap_or_default();
        form.if_blank("*");
        form.because("shell patterns, such as ppo_*, sac_[0-4]");
        let patterns = patterns.split(',').map(str::trim).filter(|text| !text.is_empty()).map(Pattern::new);
        let patterns = patterns
            .collect::<Result<_, _>>()
            .map_err(|_| form.refuse("a shell pattern"))
            .unwrap_or_default();
        let checkpoint = form.text("checkpoint", "Checkpoint", Some(USUAL)).unwrap_or_default();
        let mut names: Vec<&str> = Vec::new();
        for name in places.iter().map(|place| place.checkpoint.as_str()) {
            if let Err(at) = names.binary_search_by(|other| natural_order(other, name)) {
                names.insert(at, name);
            }
        }
        let general = [(USUAL, "Default"), ("last", "The last"), ("all", "All")];
        let choices = general.into_iter().chain(names.into_iter().map(|name| (name, name)));
        form.settings[2].choices = choices.map(|(value, label)| (value.into(), label.into())).collect();
        let most_runs = form.optional_count("max-seeds", "Runs per method", 1..=100_000);
        form.if_blank("all");
        Self {
            places,
            prefix,
            patterns,
            checkpoint,
            most_runs,
            problem: form.problem,
            settings: form.settings,
        }
    }

    /// The positions of the chosen places, in the natural order of their runs.
    ///
    /// A place that `is_stored` is one of a trainer's many checkpoints, of which the last is meant unless
    /// more are asked for. One that is not `readable` is chosen so that it is reported, but does not count
    /// as a seed.
    pub fn choose(
        &self,
        is_stored: &dyn Fn(usize) -> bool,
        is_readable: &mut dyn FnMut(usize) -> bool,
    ) -> Result<Vec<usize>, Problem> {
        self.problem.clone().map_or(Ok(()), Err)?;
        let places = self.places;
        let mut chosen = self.by_name()?;
        // Trainers link `latest` to their newest run, which would then count twice.
        if chosen.iter().any(|&index| !is_link(&places[index].run)) {
            chosen.retain(|&index| !(is_stored(index) && is_link(&places[index].run)));
        }
        let mut last: HashMap<&str, usize> = HashMap::new();
        // They are in the order of their ranks.
        last.extend(chosen.iter().map(|&index| (places[index].run.as_str(), index)));
        let is_last = |index: usize| last[places[index].run.as_str()] == index;
        chosen.retain(|&index| match (self.checkpoint.as_str(), places[index]) {
            ("all", _) => true,
            (USUAL, _) => !is_stored(index) || is_last(index),
            ("last" | "-1", _) => is_last(index),
            ("best", place) => place.is_best(),
            (name, place) => {
                [name, stem(name)].contains(&place.checkpoint.as_str())
                    || place.step.is_some_and(|step| name.parse() == Ok(step))
            }
        });
        if chosen.is_empty() && !places.is_empty() {
            let names: Vec<_> =
                self.settings[2].choices.iter().skip(1).take(20).map(|(name, _)| name.as_str()).collect();
            return Err(format!(
                "no run has a checkpoint '{:.60}'; choose from {}",
                self.checkpoint,
                names.join(", ")
            )
            .into());
        }
        let mut counted: HashMap<&str, HashSet<&str>> = HashMap::new();
        chosen.retain(|&index| {
            let (place, Some(most)) = (places[index], self.most_runs) else { return true };
            let runs = counted.entry(&place.method).or_default();
            if runs.contains(place.run.as_str()) {
                return true;
            }
            let has_room = runs.len() < most as usize;
            runs.extend((has_room && is_readable(index)).then_some(place.run.as_str()));
            has_room
        });
        Ok(chosen)
    }

    /// The runs that were asked for but lack the checkpoint.
    pub fn lacking(&self, chosen: &[usize]) -> Option<String> {
        let runs = self
            .by_name()
            .ok()
            .filter(|_| self.most_runs.is_none())?
            .into_iter()
            .map(|index| self.places[index].run.as_str());
        let present: HashSet<_> = chosen.iter().map(|&index| self.places[index].run.as_str()).collect();
        let mut runs: Vec<_> = runs.filter(|run| !is_link(run) && !present.contains(run)).collect();
        runs.dedup();
        (!runs.is_empty()).then(|| {
            format!(
                "Left out, as they have no checkpoint '{:.60}': {:.300}.",
                self.checkpoint,
                runs.join(", ")
            )
        })
    }

    fn by_name(&self) -> Result<Vec<usize>, Problem> {
        let run = |index: usize| self.places[index].run.as_str();
        let mut chosen: Vec<usize> = Vec::new();
        let ranks: Vec<_> = self.places.iter().map(|place| place.rank()).collect();
        // Inserting is quick, as they come nearly in order, and a sort would add to the download.
        for (index, place) in self.places.iter().enumerate() {
            let order =
                |&other: &usize| natural_order(run(other), &place.run).then(ranks[other].cmp(&ranks[index]));
            chosen.insert(chosen.partition_point(|other| order(other).is_le()), index);
        }
        let any =
            |chosen: &[usize], test: &dyn Fn(&str) -> bool| chosen.iter().any(|&index| test(run(index)));
        if !self.patterns.is_empty() {
            chosen.retain(|&index| self.patterns.iter().any(|pattern| matches(pattern, run(index))));
        }
        if let Some(prefix) = &self.prefix {
            let is_seed = |run: &str| {
                [run, file_name(run)]
                    .iter()
                    .any(|run| numbered(run).is_some_and(|(name, _)| name == prefix.trim_end_matches('_')))
            };
            let loose = Pattern::new(&format!("{}*", prefix.trim_end_matches('*'))).unwrap_or_default();
            let has_seeds = any(&chosen, &is_seed);
            chosen.retain(|&index| if has_seeds { is_seed(run(index)) } else { matches(&loose, run(index)) });
        }

        if chosen.is_empty() && !self.places.is_empty() {
            let mut runs: Vec<_> = (0..self.places.len()).map(run).collect();
            runs.dedup();
            return Err(format!("no run has such a name; there are {:.300}", runs.join(", ")).into());
        }
        Ok(chosen)
    }
}
