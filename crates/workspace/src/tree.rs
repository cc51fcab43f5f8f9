//! Methods, their runs, and those runs' checkpoints and logs. Each source holds its own place, and the tree is derived.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::suite::grouping::RunFacts;
use episcope_core::suite::{CheckpointId, numbered};
use episcope_core::text::file_name;
use episcope_saved as saved;

use crate::{Content, Source, Workspace};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Method {
    pub name: String,
    /// A place in the palette.
    pub colour: usize,
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// No other run in the workspace has it.
    pub name: String,
    /// What tells it from the method's other runs, such as `seed 3`.
    pub label: String,
    pub facts: Arc<RunFacts>,
    /// The ids of its policies, or of results without one. The last is the run's last.
    pub checkpoints: Vec<u32>,
    pub logs: Vec<u32>,
    /// A table of scores counts as one entry, however many runs it holds.
    pub table: Option<u32>,
    /// Whether any of its sources is ticked.
    pub selected: bool,
}

/// The settings in which methods differ.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Differences {
    /// Names and colours.
    pub methods: Vec<(String, usize)>,
    /// A setting, and its value in each method. That is empty if unknown, and a list if its runs disagree.
    pub settings: Vec<(String, Vec<String>)>,
}

impl Run {
    pub fn sources(&self) -> impl Iterator<Item = u32> + '_ {
        self.checkpoints.iter().chain(&self.logs).chain(&self.table).copied()
    }
}

impl Method {
    pub fn sources(&self) -> impl Iterator<Item = u32> + '_ {
        self.runs.iter().flat_map(Run::sources)
    }

    /// Whether it is no more than a policy, its results or a table.
    pub fn is_one_source(&self) -> bool {
        matches!(&self.runs[..], [run] if run.logs.is_empty() && run.sources().count() == 1)
    }

    pub fn is_selected(&self) -> bool {
        self.runs.iter().any(|run| run.selected)
    }
}

impl Source {
    /// A rollout has none, nor does a file that awaits an answer.
    pub(crate) fn place(&self) -> Option<CheckpointId> {
        let of = |method: &str, run: &str| CheckpointId {
            method: method.into(),
            run: run.into(),
            ..Default::default()
        };
        match &self.content {
            Content::Policy(policy) => Some(policy.place.clone()),
            Content::Log(log) => Some(of(&log.group, &log.run)),
            Content::Shared(shared) => match shared.table() {
                Some(table) => Some(of(&table.method, &format!("scores of {}", self.name))),
                None => shared.hash().map(|_| shared.stored.place()),
            },
            Content::Rollout(_) | Content::Waiting(_) => None,
        }
    }

    pub(crate) fn set_place(&mut self, place: CheckpointId) {
        match &mut self.content {
            Content::Policy(policy) => Arc::make_mut(policy).place = place,
            Content::Log(log) => {
                let log = Arc::make_mut(log);
                (log.group, log.run) = (place.method, place.run);
            }
            Content::Shared(shared) => {
                let stored = &mut Arc::make_mut(shared).stored;
                if let saved::Content::Scores(table) = &mut stored.content {
                    table.method.clone_from(&place.method);
                    self.name = place.method;
                } else {
                    stored.name.clone_from(&self.name);
                    stored.set_place(&place);
                }
            }
            Content::Rollout(_) | Content::Waiting(_) => {}
        }
    }
}

impl Workspace {
    /// In the order in which their first sources were added.
    pub fn methods(&self) -> Vec<Method> {
        let (mut methods, mut method_at, mut run_at) = (Vec::<Method>::new(), HashMap::new(), HashMap::new());
        for source in self.sources.read().iter() {
            let Some(place) = source.place() else { continue };
            let at = *method_at.entry(place.method.clone()).or_insert(methods.len());
            if at == methods.len() {
                methods.push(Method { name: place.method.clone(), colour: source.colour, runs: Vec::new() });
            }
            let Method { runs, colour, .. } = &mut methods[at];
            let (rank, new) = (place.rank(), (runs.len(), Default::default()));
            let (position, highest) = run_at.entry((at, place.run.clone())).or_insert(new);
            if *position == runs.len() {
                runs.push(Run { name: place.run, ..Run::default() });
            }
            let run = &mut runs[*position];
            run.selected |= source.selected;
            if source.facts.settings.len() > run.facts.settings.len() || run.sources().next().is_none() {
                run.facts = source.facts.clone();
            }
            match &source.content {
                Content::Log(_) => run.logs.push(source.id),
                Content::Shared(shared) if shared.table().is_some() => run.table = Some(source.id),
                _ if rank < *highest => run.checkpoints.insert(run.checkpoints.len() - 1, source.id),
                _ => {
                    run.checkpoints.push(source.id);
                    (*highest, *colour) = (rank, if *position == 0 { source.colour } else { *colour });
                }
            }
        }
        methods.iter_mut().for_each(label_runs);
        methods
    }

    /// Among the ticked methods of which any settings are known.
    pub fn differences(&self) -> Differences {
        let mut methods = self.methods();
        methods.retain(|method| {
            method.is_selected() && method.runs.iter().any(|run| !run.facts.settings.is_empty())
        });
        let mut values = std::collections::BTreeMap::<&String, Vec<Vec<&str>>>::new();
        for (at, method) in methods.iter().enumerate() {
            for (name, value) in
                method.runs.iter().filter(|run| run.selected).flat_map(|run| &run.facts.settings)
            {
                let own = &mut values.entry(name).or_insert_with(|| vec![Vec::new(); methods.len()])[at];
                crate::push_new(own, value.as_str());
            }
        }
        // What only one algorithm has is no news.
        let differs = |lists: &Vec<Vec<&str>>| {
            let mut known = lists.iter().flatten();
            known.next().is_some_and(|first| known.any(|other| other != first))
        };
        let is_named = |name: &str| {
            methods
                .iter()
                .any(|method| method.name.contains(&format!("{}=", name.rsplit('.').next().unwrap_or(name))))
        };
        let row = |(name, lists): (&String, Vec<Vec<&str>>)| {
            (name.clone(), lists.iter().map(|own| own.join(", ")).collect())
        };
        Differences {
            settings: values
                .into_iter()
                .filter(|(name, lists)| differs(lists) || is_named(name))
                .map(row)
                .collect(),
            methods: methods.iter().map(|method| (method.name.clone(), method.colour)).collect(),
        }
    }

    /// Brings the names, places and colours of all results into line with the tree.
    pub(crate) fn relabel(&self) {
        let mut labels = HashMap::new();
        for method in self.methods().iter().filter(|method| method.runs.len() > 1) {
            for run in &method.runs {
                let label = |id: &u32| {
                    (*id, (format!("{} · {}", method.name, run.label), run.checkpoints.last() == Some(id)))
                };
                labels.extend(run.checkpoints.iter().chain(&run.logs).map(label));
            }
        }
        let mut renewed = HashMap::new();
        for source in self.sources.write().iter_mut() {
            let checkpoint = source.place().map(|place| place.checkpoint).unwrap_or_default();
            source.label =
                labels.remove(&source.id).map(|(label, is_last)| match is_last || checkpoint.is_empty() {
                    true => label,
                    false => format!("{label} · {checkpoint}"),
                });
            for at in 0..source.all_results.len() {
                let old = &source.all_results[at];
                if let Some(mut new) = old.following(source) {
                    // Views know a result by its id.
                    new.id = self.next_id();
                    let (old, new) = (old.id, Arc::new(new));
                    source.all_results[at] = new.clone();
                    renewed.insert(old, new);
                }
            }
        }
        if !renewed.is_empty() {
            for pin in self.player.pinned.write().iter_mut() {
                pin.run = renewed.get(&pin.run.id).unwrap_or(&pin.run).clone();
            }
            for (id, _) in self.player.wanted.write().iter_mut() {
                *id = renewed.get(id).map_or(*id, |new| new.id);
            }
        }
    }
}

/// By their seeds, or else by as little of their names as tells them apart.
fn label_runs(method: &mut Method) {
    let ways: [fn(&Run) -> Option<String>; 4] = [
        |run| Some(format!("seed {}", run.facts.seed?)),
        |run| Some(format!("run {}", numbered(&run.name)?.1)),
        |run| Some(file_name(&run.name).into()),
        |run| Some(run.name.clone()),
    ];
    for way in ways {
        let labels: Vec<_> = method.runs.iter().filter_map(way).collect();
        if labels.iter().collect::<std::collections::HashSet<_>>().len() == method.runs.len() {
            return method.runs.iter_mut().zip(labels).for_each(|(run, label)| run.label = label);
        }
    }
}
