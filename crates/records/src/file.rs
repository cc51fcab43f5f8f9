//! Reads one file, with the help of those beside it.

use std::collections::{BTreeMap, HashMap, HashSet};

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_containers::{ContainerError, Value, numpy, torch};
use episcope_core::inspection::SeriesSummary;
use episcope_core::protocol::Stretch;
use episcope_core::rollout::{Mapping, Meaning, Rewards};
use episcope_core::suite::ScoreTable;
use episcope_core::text::{file_name, folder, stem};

use crate::containers::pickles;
use crate::error::{RecordError, Result, not_records, unclear};
use crate::limits::Budget;
use crate::logs::{self, LogFile};
use crate::notes::{Notes, quoted};
use crate::parts::{Hdf5, Parquet};
use crate::rollout::{Metadata, Rollout, Stored};
use crate::shards::Shards;
use crate::structure::{self, Content, Fields};
use crate::table::Table;
use crate::text::{self, Text};
use crate::totals::{self, Surroundings};
use crate::{names, policies, scores, tensor};

pub(crate) enum Record {
    Rollout(Box<Rollout>),
    Log(LogFile),
    /// With the file's own columns, and the warnings.
    Scores(Vec<ScoreTable>, BTreeMap<String, SeriesSummary>, Vec<String>),
    /// The file was read as a part of another.
    Companion,
}

/// The files of each folder, with their kinds.
pub(crate) struct Folders<'a> {
    helpers: HashMap<&'a str, Vec<(&'a InputFile, Kind)>>,
    /// Those with files such as `dqn_epsilons.npy`.
    of_training: HashSet<&'a str>,
    shards: Shards<'a>,
    /// What has been parsed of long tables already.
    ahead: &'a [Stretch],
}

impl<'a> Folders<'a> {
    pub fn new(files: impl Iterator<Item = (&'a InputFile, Kind)>, ahead: &'a [Stretch]) -> Self {
        let (mut helpers, mut of_training) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        let mut shards = Shards::default();
        // Only these can be companions, and a folder can have very many other files.
        let can_help = |(file, kind): &(&InputFile, Kind)| {
            ["fields.csv", "logs.csv", "metadata.json"].contains(&file_name(&file.path))
                || *kind == Kind::Hdf5
                || (*kind == Kind::Npy && (has_meaning(file) || is_curve(file)))
        };
        for entry @ (file, kind) in files {
            if can_help(&entry) {
                helpers.entry(folder(&file.path)).or_default().push(entry);
            }
            if kind == Kind::Parquet {
                shards.add(file);
            }
            let is_schedule =
                ["epsilon", "loss"].iter().any(|word| stem(&file.path).to_lowercase().contains(word));
            if is_schedule && matches!(kind, Kind::Npy | Kind::Pickle) {
                of_training.insert(folder(&file.path));
            }
        }
        Self { helpers, of_training, shards, ahead }
    }

    fn beside(&self, file: &InputFile) -> impl Iterator<Item = (&'a InputFile, Kind)> {
        self.helpers.get(folder(&file.path)).into_iter().flatten().copied()
    }

    fn text_beside(&self, file: &InputFile, name: &str) -> Option<String> {
        let (found, _) = self.beside(file).find(|(other, _)| file_name(&other.path) == name)?;
        Some(String::from_utf8_lossy(&text::as_utf8(&found.data).ok()?.head(1 << 24).ok()?).into_owned())
    }

    /// `obs.npy` and `actions.npy` belong to the `rewards.npy` beside them, which comes first.
    fn arrays_with(&self, file: &InputFile) -> Vec<&'a InputFile> {
        let mut arrays: Vec<_> =
            self.beside(file).filter(|(_, kind)| *kind == Kind::Npy).map(|(file, _)| file).collect();
        // Beside a rollout's arrays, a curve is a log of its own.
        let is_of_steps = |file: &&InputFile| {
            names::exact_meaning(stem(&file.path))
                .is_some_and(|meaning| ![Meaning::Reward, Meaning::Lengths].contains(&meaning))
        };
        if arrays.iter().any(is_of_steps) {
            arrays.retain(|file| has_meaning(file));
        }
        let is_reward = |file: &InputFile| names::exact_meaning(stem(&file.path)) == Some(Meaning::Reward);
        arrays.sort_by_key(|file| !is_reward(file));
        let is_set = arrays.iter().filter(|file| is_reward(file)).count() == 1
            && arrays.len() > 1
            && arrays.iter().any(|other| other.path == file.path);
        if is_set { arrays } else { Vec::new() }
    }

    fn is_companion(&self, file: &InputFile) -> bool {
        match file_name(&file.path) {
            "fields.csv" => self.beside(file).any(|(other, _)| file_name(&other.path) == "logs.csv"),
            "metadata.json" => self.beside(file).any(|(_, kind)| kind == Kind::Hdf5),
            _ => self.arrays_with(file).first().is_some_and(|first| first.path != file.path),
        }
    }
}

fn has_meaning(file: &InputFile) -> bool {
    names::exact_meaning(stem(&file.path)).is_some()
}

/// Such as `epsilons.npy`.
fn is_curve(file: &InputFile) -> bool {
    let name = stem(&file.path);
    name.chars().all(char::is_alphabetic) && names::is_of_training(name)
}

/// torchbeast's writer, and those derived from it, put every environment variable in `meta.json`.
pub(crate) fn may_hold_secrets(file: &InputFile) -> bool {
    let name = file_name(&file.path).to_lowercase();
    let has_key = |text: &str| ["\"args\"", "\"xpid\"", "\"env\""].iter().any(|key| text.contains(key));
    name.starts_with("meta")
        && name.contains(".json")
        && !name.starts_with("metadata")
        && text::as_utf8(&file.data)
            .and_then(|text| Ok(text.head(1 << 16)?))
            .is_ok_and(|head| has_key(&String::from_utf8_lossy(&head)))
}

pub(crate) fn read<'a>(
    file: &'a InputFile,
    kind: Kind,
    folders: &Folders<'a>,
    mapping: Mapping,
) -> Result<Record> {
    let is_named_q_table = names::is_q_table(stem(&file.path));
    match read_content(file, kind, folders, mapping) {
        Err(RecordError::NotRecords(_)) if is_named_q_table && kind != Kind::Empty => policies::q_table(),
        Ok(Record::Rollout(rollout)) if is_named_q_table && !rollout.info().has_rewards => {
            policies::q_table()
        }
        Ok(Record::Log(log))
            if is_named_q_table && !log.summaries.keys().any(|name| logs::is_step_name(name)) =>
        {
            policies::q_table()
        }
        record => record,
    }
}

fn read_content<'a>(
    file: &'a InputFile,
    kind: Kind,
    folders: &Folders<'a>,
    mapping: Mapping,
) -> Result<Record> {
    if folders.is_companion(file) || may_hold_secrets(file) {
        return Ok(Record::Companion);
    }
    let (path, data, mut notes) = (file.path.as_str(), &file.data, Notes::default());
    let arrays = folders.arrays_with(file);
    let alone = [file];
    let shards = folders.shards.with(file).filter(|_| kind == Kind::Parquet).unwrap_or(&alone);
    if shards[0].path != path {
        return Ok(Record::Companion);
    }
    let bytes_of = |files: &[&InputFile]| files.iter().map(|file| file.data.len()).sum::<u64>();
    let file_bytes = bytes_of(&arrays).max(bytes_of(shards));
    let (budget, mut preamble) = (Budget::for_file(file_bytes), String::new());
    let interpret = |value: Value, notes: &mut Notes| {
        let is_bare = is_bare_array(&value);
        if is_bare && mapping.rewards.is_none() && policies::is_q_table(&value, path) {
            return policies::q_table();
        }
        let value =
            if is_bare { Value::dict([(bare_key(&value, path, mapping.rewards), value)]) } else { value };
        // The notes speak of episodes, and so hold only for a rollout.
        let mut own_notes = notes.clone();
        let content = structure::interpret(&value, &budget, &mut own_notes)?;
        if let Content::Rollout(parts) = &content {
            let has_training_arrays = folders.of_training.contains(folder(path));
            let surroundings = Surroundings { stem: stem(path), has_training_arrays };
            if mapping.rewards.map_or_else(|| totals::judge(parts, &surroundings, &budget), Ok)?
                == Rewards::Totals
            {
                let own_name = |part: &Fields| {
                    part.iter().map(|(_, value)| (stem(path).into(), value.clone())).collect()
                };
                return Ok(Content::Lists(if is_bare {
                    parts.iter().map(own_name).collect()
                } else {
                    parts.clone()
                }));
            }
        }
        *notes = own_notes;
        Ok(content)
    };
    let content = match kind {
        Kind::TensorBoard => {
            let log = logs::events::read(path, data, &mut notes)?;
            return Ok(Record::Log(LogFile { warnings: notes.into_warnings(), ..log }));
        }
        Kind::Npy if !arrays.is_empty() => {
            let load = |array: &&InputFile| Ok((stem(&array.path).to_owned(), numpy::load_npy(&array.data)?));
            interpret(Value::dict(arrays.iter().map(load).collect::<Result<Vec<_>>>()?), &mut notes)?
        }
        Kind::Npy => interpret(numpy::load_npy(data)?, &mut notes)?,
        Kind::Npz => interpret(nested(numpy::load_npz(data)?, 0), &mut notes)?,
        Kind::TorchSave => interpret(torch::load(data)?, &mut notes)?,
        Kind::Pickle => interpret(pickles::load(data, &mut notes)?, &mut notes)?,
        Kind::Safetensors => interpret(nested(episcope_containers::safetensors::load(data)?, 0), &mut notes)?,
        Kind::Hdf5 => match Hdf5::get()?(data, &mut notes)? {
            root if policies::is_keras(&root) => return policies::keras_model(),
            root => interpret(root, &mut notes)?,
        },
        Kind::Parquet => match Parquet::get()?(shards, &mut notes)? {
            Content::Log(table) => table_content(table, mapping.rewards, &mut notes)?,
            content => content,
        },
        Kind::Text => {
            if let Some(table) = text::results::read(scores::method(path), data)? {
                let series = table.report().series;
                return Ok(Record::Scores(vec![table], series, Vec::new()));
            }
            let fields = folders.text_beside(file, "fields.csv").unwrap_or_default();
            let later_header = fields.lines().rfind(|line| !line.trim().is_empty());
            match text::read(file, later_header, mapping.decimal_mark, folders.ahead, &mut notes)? {
                Text::Document(value) => interpret(value, &mut notes)?,
                Text::Printed(table) => {
                    return Ok(Record::Log(LogFile {
                        writer: logs::PRINTED,
                        ..table_log(path, table, "", notes)?
                    }));
                }
                Text::Lines(tables) => {
                    let log = logs::printed::read(path, tables, &mut notes)?;
                    return Ok(Record::Log(LogFile { warnings: notes.into_warnings(), ..log }));
                }
                Text::Table { mut table, preamble: above, has_header } => {
                    if !has_header && !logs::monitor::name_columns(&mut table, path) {
                        notes.say("the table has no header, so its columns are numbered");
                    }
                    preamble = above;
                    table_content(table, mapping.rewards, &mut notes)?
                }
            }
        }
        other => return refuse(other),
    };
    Ok(match content {
        Content::Rollout(parts) => {
            let minari = folders.text_beside(file, "metadata.json").filter(|_| kind == Kind::Hdf5);
            let metadata = minari.and_then(|text| Metadata::of_minari(&text));
            let metadata = metadata.or_else(|| parts.first().map(Metadata::of_fields)).unwrap_or_default();
            let stored = Stored {
                path: path.to_owned(),
                parts,
                file_bytes,
                metadata,
                warnings: notes.into_warnings(),
            };
            Record::Rollout(Box::new(Rollout::new(stored, mapping)?))
        }
        Content::Log(mut table) => match scores::read(path, &mut table, &mut notes)? {
            tables if tables.is_empty() => Record::Log(table_log(path, table, &preamble, notes)?),
            tables => Record::Scores(tables, logs::tables::summaries(&table), notes.into_warnings()),
        },
        Content::Lists(parts) => {
            let log = logs::lists::read(path, &parts, &budget, &mut notes)?;
            Record::Log(LogFile { warnings: notes.into_warnings(), ..log })
        }
        Content::Evaluations(table) => Record::Log(LogFile {
            writer: "Stable-Baselines3 evaluations",
            ..table_log(path, table, "", notes)?
        }),
    })
}

fn table_content(table: Table, rewards: Option<Rewards>, notes: &mut Notes) -> Result<Content> {
    if let Some((column, text)) = table.unreadable_rewards() {
        return unclear(format!(
            "the rewards in {} are text such as {}, not numbers",
            quoted(column),
            quoted(text)
        ));
    }
    table.note_stray_text(notes);
    let is_rollout = rewards != Some(Rewards::Totals) && table.is_rollout();
    Ok(if is_rollout { Content::Rollout(vec![structure::steps_of(table)?]) } else { Content::Log(table) })
}

fn table_log(path: &str, table: Table, preamble: &str, mut notes: Notes) -> Result<LogFile> {
    let log = logs::tables::read(path, table, preamble, &mut notes)?;
    Ok(LogFile { warnings: notes.into_warnings(), ..log })
}

/// These containers are flat, and spell groups in their keys, as in `episode_0/rewards`.
pub(crate) fn nested(flat: Value, depth: usize) -> Value {
    if depth == crate::limits::GROUP_NESTING {
        return flat;
    }
    let (mut entries, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (key, value) in flat.entries() {
        match key.split_once('/') {
            Some((group, rest)) => groups.entry(group).or_default().push((rest, value.clone())),
            None => entries.push((key, value.clone())),
        }
    }
    entries
        .extend(groups.into_iter().map(|(group, members)| (group, nested(Value::dict(members), depth + 1))));
    Value::dict(entries)
}

fn is_bare_array(value: &Value) -> bool {
    let is_array = |item: &Value| item.as_array().is_some_and(|array| array.count() > 1);
    value.as_array().is_some() || value.as_list().and_then(<[Value]>::first).is_some_and(is_array)
}

/// An array that is alone in its file has no key, so the file's name and the array's shape stand in.
fn bare_key<'a>(array: &Value, path: &'a str, answer: Option<Rewards>) -> &'a str {
    let (name, axes) = (stem(path), tensor::squeezed_shape(array).map_or(0, |shape| shape.len()));
    let has_any = |words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
    match names::exact_meaning(name) {
        Some(_) => name,
        None if axes > 2 => "obs",
        None if has_any(&["rew"]) => "reward",
        None if axes == 1 && answer.is_none() && names::is_of_training(name) => name,
        None if has_any(&["obs", "state"]) => "obs",
        None if has_any(&["action"]) => "action",
        None => "reward",
    }
}

fn refuse(kind: Kind) -> Result<Record> {
    match kind {
        Kind::Sb3Zip | Kind::Onnx => not_records("it is a policy"),
        Kind::VecNormalize => not_records("it holds a policy's normalisation"),
        Kind::Keras => policies::keras_model(),
        Kind::Zip => not_records("the zip file is empty"),
        Kind::Empty => not_records("it is empty"),
        Kind::GitLfsPointer => {
            unclear("it is a Git LFS pointer, not the file itself; fetch that with git lfs pull")
        }
        Kind::Arrow => unclear(format!(
            "{}; save it as Parquet or CSV, or a Minari dataset with data_format=\"hdf5\"",
            ContainerError::Unsupported("an Arrow table".into())
        )),
        Kind::SqliteWal => {
            unclear("it holds only the latest rows of a database; open it together with its .db file")
        }
        _ => not_records("its format is not one of a rollout or log"),
    }
}
