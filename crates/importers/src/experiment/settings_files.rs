//! The files in which trainers leave a run's settings, and the runs that each describes.

use std::collections::HashMap;

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::json;
use episcope_containers::tree::Surroundings;
use episcope_containers::unpack::{Entry, is_clutter};
use episcope_core::problem::Problem;
use episcope_core::text::{file_name, folder, stem};
use episcope_policy::text::decode;
use serde_json::Value;
use yaml_rust2::Yaml;

use super::Run;
use super::names::{joined, without_shelves};
use super::settings::{Settings, withhold};
use crate::zoo_config::{self, LARGEST_BYTES};

const STEMS: [&str; 9] =
    ["config", "args", "params", "hparams", "hyperparams", "hyperparameters", "settings", "variant", "meta"];
/// Looked for beside a checkpoint that was named without its folder.
const USUAL: [&str; 6] =
    [".hydra/config.yaml", "args.json", "config.json", "config.yaml", "meta.json", "params.json"];
/// How many folders above a run its settings may lie.
const FARTHEST: usize = 3;
/// CleanRL writes its arguments into the event file, as a Markdown table.
const TABLE_HEAD: &str = "|param|value|\n|-|-|\n";
const TABLE_BYTES: usize = 1 << 14;

pub(super) struct SettingsFiles<'a> {
    /// By the folder that they describe, or the path of a run whose name they bear.
    described: HashMap<String, Settings>,
    /// Likewise.
    broken: HashMap<String, Problem>,
    beyond: &'a dyn Surroundings,
}

/// What the file at this path describes, if it is named as one of settings.
fn subject(path: &str) -> Option<String> {
    let (name, home) = (stem(path), folder(path));
    if ![".json", ".yml", ".yaml"].iter().any(|end| path.to_lowercase().ends_with(end)) {
        return None;
    }
    if !STEMS.contains(&name) {
        let run = STEMS.iter().find_map(|stem| name.strip_suffix(stem)?.strip_suffix(['_', '-', '.']));
        return run.map(|run| joined(home, run));
    }
    // RL Zoo names the folder after the environment, and the run's after that.
    let own = file_name(home);
    let is_the_zoos = own.contains("-v") && file_name(folder(home)).starts_with(own);
    Some(
        if is_the_zoos || [".hydra", "config", "configs"].contains(&own) { folder(home) } else { home }
            .into(),
    )
}

/// Whether a file can be nothing but settings, and so is neither a log nor worth a notice.
pub fn is_only_settings(file: &InputFile) -> bool {
    let has_other_uses = ["variant", "meta"].contains(&stem(&file.path));
    file_name(folder(&file.path)) == ".hydra"
        || (!has_other_uses && subject(&file.path).is_some() && read(&file.path, &file.data).is_some())
}

/// Nothing if the file is sound but holds something else.
fn parse(path: &str, data: &Blob) -> Result<Option<Settings>, Problem> {
    let bytes = data.head(LARGEST_BYTES + 1).map_err(Problem::invalid)?;
    let document = match path.to_lowercase().ends_with(".json") {
        _ if bytes.len() > LARGEST_BYTES => return Err("it has over 256 KiB".into()),
        true => json::parse(&decode(&bytes)).map_err(Problem::invalid)?,
        false => object(zoo_config::entries(&bytes)?),
    };
    // The rest of torchbeast's file is the machine's environment.
    let own = if stem(path) == "meta" { &document["args"] } else { &document };
    let mut settings = Settings::default();
    settings.add("", own);
    Ok(own.is_object().then_some(settings))
}

fn read(path: &str, data: &Blob) -> Option<Settings> {
    parse(path, data).ok()?
}

fn object(pairs: Vec<(String, Yaml)>) -> Value {
    Value::Object(pairs.iter().map(|(name, value)| (name.clone(), from_yaml(value))).collect())
}

fn from_yaml(value: &Yaml) -> Value {
    match value {
        Yaml::Real(text) | Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(from_yaml).collect(),
        Yaml::Hash(_) => object(zoo_config::pairs(value)),
        _ => Value::Null,
    }
}

fn read_table(events: &Blob) -> Option<Settings> {
    let (bytes, mut settings) = (events.head(TABLE_BYTES).ok()?, Settings::default());
    for line in String::from_utf8_lossy(&bytes).split_once(TABLE_HEAD)?.1.split('\n') {
        let ["", name, value, rest] = line.splitn(4, '|').collect::<Vec<_>>()[..] else { break };
        settings.add(name, &value.into());
        if !rest.is_empty() {
            break;
        }
    }
    Some(settings)
}

impl<'a> SettingsFiles<'a> {
    pub fn among(entries: &[Entry], beyond: &'a dyn Surroundings) -> Self {
        let mut files = Self { described: HashMap::new(), broken: HashMap::new(), beyond };
        for InputFile { path, data } in
            entries.iter().map(|entry| &entry.file).filter(|file| !is_clutter(&file.path))
        {
            let (subject, read) = match subject(path) {
                Some(subject) => (subject, parse(path, data)),
                None if file_name(path).contains("tfevents") => (folder(path).into(), Ok(read_table(data))),
                None => continue,
            };
            match read {
                Ok(Some(settings)) => files.described.entry(subject).or_default().extend(&settings),
                // The importers that need these say what is wrong with them.
                Err(why)
                    if !["config.yml", "args.yml", "meta.json", "variant.json", "params.json"]
                        .contains(&file_name(path)) =>
                {
                    let why = why
                        .worded(|why| format!("its settings were not used to group its run, because {why}"));
                    files.broken.insert(subject, why.about(path));
                }
                _ => {}
            }
        }
        files
    }

    /// The files of these runs that cannot be read. A lone run needs none.
    pub fn unread(&self, runs: &[Run]) -> Vec<Problem> {
        let own = |run: &Run| self.broken.get(&run.path).or_else(|| self.broken.get(run.folder.as_ref()?));
        runs.iter().filter(|_| runs.len() > 1).filter_map(own).cloned().collect()
    }

    /// Settings that came in a log, for the run at this path.
    pub fn add(&mut self, run: &str, document: &Value) {
        let mut settings = Settings::default();
        settings.add("", document);
        if settings != Settings::default() {
            self.described.entry(run.into()).or_default().extend(&settings);
        }
    }

    pub fn has(&self, folder: &str) -> bool {
        self.described.contains_key(folder)
    }

    fn look_beside(&mut self, home: &str) {
        let events = self.beyond.list(&joined(home, "")).into_iter().filter(|name| name.contains("tfevents"));
        let tables = events.filter_map(|name| read_table(&self.beyond.open(&joined(home, &name))?));
        let environment = file_name(home).rsplit_once('_').map_or("", |(environment, _)| environment);
        let of_zoo = ["args.yml", "config.yml"].map(|name| joined(environment, name));
        let paths = USUAL.into_iter().chain(of_zoo.iter().map(String::as_str)).map(|name| joined(home, name));
        for settings in paths.filter_map(|path| read(&path, &self.beyond.open(&path)?)).chain(tables) {
            self.described.entry(home.into()).or_default().extend(&settings);
        }
    }

    /// Gives each run the settings that lie nearest to it.
    pub fn describe(&mut self, runs: &mut [Run]) {
        for run in runs.iter_mut() {
            if let Some(home) = run.folder.as_deref().filter(|home| !self.has(home)) {
                self.look_beside(home);
            }
            let places = std::iter::successors(Some(run.path.as_str()), |path| {
                (!path.is_empty()).then(|| folder(path))
            });
            let found = places.take(1 + FARTHEST).find_map(|place| Some((place, self.described.get(place)?)));
            if let Some((place, settings)) = found {
                let is_its_own = place == run.path
                    || run
                        .folder
                        .as_deref()
                        .is_some_and(|home| [home, without_shelves(home)].contains(&place));
                run.configured = Settings { seed: settings.seed.filter(|_| is_its_own), ..settings.clone() };
                run.as_written = settings.clone();
            }
        }
    }
}

/// Free text is told apart among these runs only.
pub(super) fn withhold_text(runs: &mut [Run]) {
    withhold(runs.iter_mut().map(|run| &mut run.saved).collect());
    withhold(runs.iter_mut().map(|run| &mut run.configured).collect());
}
