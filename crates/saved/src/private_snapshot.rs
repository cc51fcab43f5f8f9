//! Takes the folders above what was opened, and host names, out of every field of a snapshot.

use crate::privacy::Roots;
use crate::{Content, Pairs, Renaming, Snapshot, View, scrub};

/// Of the settings and corrections, those whose values can hold a path. Others name outputs and keys, such as
/// `/actor/Gemm`, which must stay as they are.
const MAY_HOLD_PATHS: [&str; 5] = ["env", "set:plant", "set:methods", "set:runs", "set:prefix"];

impl View {
    /// Keeps the paired comparison on the sources that it named.
    pub fn follow(&mut self, names: &Renaming) {
        let named = self.options.iter_mut().filter(|(key, _)| key == "set:compare" || key == "set:against");
        named.for_each(|(_, name)| *name = names.get(name).cloned().unwrap_or_else(|| scrub(name)));
    }

    /// Keeps the style of a series, which is stored under its name, on that series.
    fn follow_series(&mut self, renamings: &[&Renaming]) {
        for (key, _) in &mut self.options {
            let Some((field, name)) = key.strip_prefix("set:series-").and_then(|rest| rest.split_once(':'))
            else {
                continue;
            };
            let renamed = renamings.iter().find_map(|names| names.get(name).cloned());
            *key = format!("set:series-{field}:{}", renamed.unwrap_or_else(|| scrub(name)));
        }
    }
}

impl Snapshot {
    /// Call it on whatever leaves the machine. `paths` are those from which its names were made, if they are known.
    pub fn make_private(&mut self, paths: &[&str]) {
        let roots = self.roots(paths);
        let [mut names, mut runs, mut methods, mut groups, mut files, mut parts]: [Renaming; 6] =
            Default::default();
        let scrub_all =
            |texts: &mut dyn Iterator<Item = &mut String>| texts.for_each(|text| *text = scrub(text));
        for source in &mut self.sources {
            let (mut place, mut run) = (source.place(), source.run_of_log().to_owned());
            names.shorten(&mut source.name, &roots);
            if let Content::Policy { .. } | Content::PolicyFiles(_) = source.content {
                runs.shorten(&mut place.run, &roots);
                methods.shorten(&mut place.method, &roots);
                place.checkpoint = scrub(&place.checkpoint);
                source.set_place(&place);
            }
            if let Content::Log { .. } = source.content {
                runs.shorten(&mut run, &roots);
                source.set_run_of_log(&run);
            }
            for (_, method) in source.corrections.iter_mut().filter(|(key, _)| key == "fact:kin") {
                methods.shorten(method, &roots);
            }
            match &mut source.content {
                Content::PolicyFiles(policy) => {
                    let statistics = policy.statistics.iter_mut().map(|(path, _)| path);
                    let others = policy
                        .parts
                        .iter_mut()
                        .chain(statistics)
                        .chain(&mut policy.configs)
                        .chain(&mut policy.robot);
                    others.chain([&mut policy.model]).for_each(|path| parts.shorten(path, &roots));
                }
                Content::Scores(table) => {
                    methods.shorten(&mut table.method, &roots);
                    files.shorten(&mut table.file, &roots);
                    table.runs.iter_mut().for_each(|run| runs.shorten(run, &roots));
                }
                Content::Policy { .. } | Content::Rollout { .. } | Content::Log { .. } => {}
            }
            scrub_all(&mut source.warnings.iter_mut().chain(paths_in(&mut source.corrections)));
            for search in &mut source.searches {
                let made_with = search.made_with.iter_mut().map(|(_, value)| value);
                scrub_all(&mut made_with.chain(&mut search.settings.env).chain([&mut search.env]));
            }
            for run in &mut source.runs {
                scrub_all(&mut run.made_with.iter_mut().map(|(_, value)| value).chain([&mut run.env]));
                // A rollout's file names the quantities that findings speak of.
                for own in run.diagnosis.iter_mut() {
                    scrub_all(
                        &mut own.findings.iter_mut().flat_map(|one| [&mut one.text, &mut one.episodes.label]),
                    );
                    scrub_all(&mut own.plot.iter_mut().map(|plot| &mut plot.quantity));
                }
                scrub_all(&mut run.settings.iter_mut().flat_map(|settings| &mut settings.env));
            }
        }
        for (path, _) in self.bundles.iter_mut().flat_map(|bundle| &mut bundle.files) {
            *path = parts.get(path).unwrap_or(path).clone();
        }
        scrub_all(&mut self.environments.iter_mut());
        scrub_all(&mut self.settings.env.iter_mut().chain(paths_in(&mut self.view.options)));
        self.view.follow(&names);
        let lines = self
            .curves
            .iter_mut()
            .chain(&mut self.more_curves)
            .flat_map(|curves| &mut curves.lines)
            .map(|line| &mut line.name);
        let of_logs = self.sources.iter_mut().filter_map(|source| match &mut source.content {
            Content::Log { group, .. } => Some(group),
            _ => None,
        });
        // Logs stay in the method of their checkpoints.
        for group in of_logs.chain(lines) {
            match methods.get(group) {
                Some(method) => group.clone_from(method),
                None => groups.shorten(group, &roots),
            }
        }
        self.view.follow_series(&[&methods, &groups, &runs, &names]);
    }

    fn roots(&self, paths: &[&str]) -> Roots {
        let mut paths = paths.to_vec();
        let places: Vec<_> = self.sources.iter().map(|source| source.place().run).collect();
        for (source, run) in self.sources.iter().zip(&places) {
            paths.push(&source.name);
            match &source.content {
                Content::Policy { .. } => paths.push(run),
                Content::PolicyFiles(policy) => paths.extend(policy.paths().chain([run]).map(String::as_str)),
                Content::Scores(table) => {
                    paths.extend(table.runs.iter().chain([&table.file]).map(String::as_str))
                }
                _ => {}
            }
        }
        let charts = self.curves.iter().chain(&self.more_curves);
        paths.extend(charts.flat_map(|curves| &curves.lines).map(|line| line.name.as_str()));
        Roots::of(&paths)
    }
}

fn paths_in(pairs: &mut Pairs) -> impl Iterator<Item = &mut String> {
    pairs.iter_mut().filter(|(key, _)| MAY_HOLD_PATHS.contains(&key.as_str())).map(|(_, value)| value)
}
