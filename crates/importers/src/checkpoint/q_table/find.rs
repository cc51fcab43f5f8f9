//! Tells tables from rollouts and logs, which are only arrays too. A name, a key or a known shape must say so.

use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::{Value, numpy, pickle};
use episcope_core::policy::PolicyFormat;
use episcope_core::text::{letters_and_digits, stem};
use episcope_policy::Result;

use super::cells::{Shape, is_of_blackjack};
use super::{COLUMNS, TABLE, text};
use crate::discover::Tree;
use crate::importer::{Candidate, Claim, Importer};

const TASKS: [&str; 8] = ["lake", "taxi", "cliff", "blackjack", "mountain", "cartpole", "qlearn", "sarsa"];
const RETURNS: [&str; 3] = ["rew", "return", "score"];
const RECORDS: [&str; 14] = [
    "loss", "obs", "state", "action", "done", "length", "frame", "epsilon", "error", "visit", "count",
    "curve", "history", "traj",
];

/// How surely a name means a table.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Sign {
    Against,
    None,
    /// It names a task or a method that has tables.
    Task,
    /// As `Q` or `q_values`, which a rollout may have for each step.
    Values,
    Table,
}

fn has(name: &str, words: &[&str]) -> bool {
    let letters = letters_and_digits(name);
    words.iter().any(|word| letters.contains(word))
}

fn sign(name: &str) -> Sign {
    let is_letter =
        name.split(|letter: char| !letter.is_alphanumeric()).any(|word| ["q", "Q"].contains(&word));
    match () {
        () if has(name, &RETURNS) || has(name, &["loss", "history"]) => Sign::Against,
        () if has(name, &["qtab", "qmatrix"]) => Sign::Table,
        () if has(name, &["qval", "qfunction", "actionvalue"]) => Sign::Values,
        () if has(name, &RECORDS) => Sign::Against,
        () if is_letter && !has(name, &["learn"]) => Sign::Values,
        () if has(name, &TASKS) => Sign::Task,
        () => Sign::None,
    }
}

/// Whether a task here has such tables.
fn is_usual(Shape { lens, is_sparse }: &Shape, name: &str) -> bool {
    match lens[..] {
        [16 | 48 | 64, 4] | [500, 6] | [_, _, _, _, 2] => true,
        [8..=64, 4] | [400..=500, 6] if *is_sparse => true,
        [_, 4] => has(name, &["lake"]) && lens[0] <= 4096,
        [across, up, 3] => has(name, &["mountain", "qlearn", "sarsa"]) && across.max(up) <= 200,
        _ => is_of_blackjack(lens, *is_sparse),
    }
}

fn len(value: &Value) -> Option<usize> {
    let len = value.as_list().map(<[_]>::len).or_else(|| value.as_array()?.shape().first().copied());
    len.filter(|len| *len > 1)
}

/// The table that is one entry of a dict or object.
fn keyed<'a>(root: &'a Value, name: &str) -> Option<&'a Value> {
    let entries = root.entries();
    let with_sign = |wanted: Sign| {
        let named = entries.iter().filter(|(key, _)| sign(key) == wanted);
        let mut tables = named.filter_map(|&(key, value)| Some((key, value, Shape::of(value)?)));
        // Of two, as in double Q-learning, neither alone is the policy.
        tables.next().filter(|_| tables.next().is_none())
    };
    with_sign(Sign::Table).map(|(_, table, _)| table).or_else(|| {
        let (key, table, shape) = with_sign(Sign::Values)?;
        let others = || entries.iter().filter(|(other, _)| *other != key).filter_map(|(_, value)| len(value));
        let is_of_steps = others().any(|len| len == shape.lens[0]) && sign(name) != Sign::Table;
        let is_likely = others().next().is_none() || is_usual(&shape, name) || sign(name) >= Sign::Task;
        (is_likely && !is_of_steps).then_some(table)
    })
}

/// Most files are rollouts and logs, and may be huge, so a larger one needs a better reason to be read.
fn load(name: &str, file: &Blob, kind: Kind, columns: &mut String) -> Result<Value> {
    let sign_of_name = sign(name);
    let is_worth_reading = file.len()
        <= match sign_of_name {
            Sign::Against | Sign::None => 1 << 18,
            Sign::Task => 1 << 22,
            Sign::Values | Sign::Table => 1 << 29,
        };
    let is_named = sign_of_name >= Sign::Task;
    Ok(match kind {
        // Only its header is read, unless it holds objects.
        Kind::Npy if is_worth_reading || is_named => numpy::load_npy(file)?,
        Kind::Pickle if is_worth_reading => pickle::load(file)?,
        Kind::Pickle => match pickle::load_start(file)? {
            start if start.entries().iter().any(|(key, _)| sign(key) >= Sign::Values) => pickle::load(file)?,
            start => Some(start).filter(|start| start.as_array().is_some()).unwrap_or_default(),
        },
        Kind::Npz => {
            let keys = Archive::open(file)?.names();
            let has_key = keys.iter().any(|key| sign(stem(key)) >= Sign::Values);
            if has_key || (keys.len() == 1 && is_worth_reading) {
                numpy::load_npz(file)?
            } else {
                Value::None
            }
        }
        Kind::Text if is_worth_reading && (is_named || file.head(8)?.contains(&b'{')) => {
            let text = episcope_policy::text::decode(&file.to_vec()?);
            if is_named || text.contains("\"q") || text.contains("\"Q") {
                text::read(&text, columns)?
            } else {
                Value::None
            }
        }
        _ => Value::None,
    })
}

/// The table under the key [`TABLE`], its [`COLUMNS`], and then all that was saved beside it.
fn search(path: &str, file: &Blob, kind: Kind) -> Result<Option<Value>> {
    let name = stem(path);
    let mut columns = String::new();
    let root = load(name, file, kind, &mut columns)?;
    let entries = root.entries();
    // `numpy.savez` makes up a key for an array without one.
    let alone = match entries[..] {
        [(key, table)] if kind == Kind::Npz && sign(key) != Sign::Against => table,
        _ => &root,
    };
    let is_table = |shape: Shape| match sign(name) {
        Sign::Against => false,
        // Any list of rows could have a known shape by chance.
        Sign::None if kind == Kind::Text || alone.as_list().is_some() => false,
        Sign::None | Sign::Task => is_usual(&shape, name),
        Sign::Values | Sign::Table => true,
    };
    let table = keyed(&root, name).or_else(|| Shape::of(alone).is_some_and(is_table).then_some(alone));
    let beside = entries.iter().map(|&(key, value)| (key, value.clone()));
    Ok(table.map(|table| {
        Value::dict([(TABLE, table.clone()), (COLUMNS, Value::Str(columns.into()))].into_iter().chain(beside))
    }))
}

pub fn find(path: &str, file: &Blob) -> Option<Value> {
    search(path, file, sniff(file).ok()?).ok()?
}

/// Whether the returns of training were saved with a table, so that its file is a log as well.
pub fn holds_table_and_log(path: &str, file: &Blob, kind: Kind) -> bool {
    !matches!(kind, Kind::Sb3Zip | Kind::Onnx | Kind::Unknown)
        && TableLogs::get().is_ok_and(|has_log| has_log(path, file, kind))
}

episcope_core::part!(TableLogs, "the reader of Q-tables", has_log as fn(&str, &Blob, Kind) -> bool);

fn has_log(path: &str, file: &Blob, kind: Kind) -> bool {
    let is_curve = |(key, value): &(&str, &Value)| has(key, &RETURNS) && len(value).is_some();
    search(path, file, kind).ok().flatten().is_some_and(|found| found.entries().iter().any(is_curve))
}

pub(crate) struct Tables;

impl Importer for Tables {
    fn claim(&self, file: &Candidate, tree: &Tree) -> Option<Claim> {
        let sign = sign(stem(file.path));
        if sign != Sign::Table
            && file.kind == Some(Kind::Npy)
            && tree.find_given(file.path, 0, "actions.npy").is_some()
        {
            // It is one of a rollout's arrays.
            return None;
        }
        match search(file.path, file.data, file.kind?) {
            Ok(Some(_)) => Some(Claim::Policy(PolicyFormat::Checkpoint, Vec::new())),
            _ if sign != Sign::Table
                || !matches!(file.kind?, Kind::Npy | Kind::Npz | Kind::Pickle | Kind::Text) =>
            {
                None
            }
            Ok(None) => Some(Claim::foreign(
                "it is named as a Q-table, but holds no one table with a row of 2 to 64 numbers, and nothing else, for each state; states must be whole numbers from 0, or tuples of them",
            )),
            Err(error) => Some(Claim::foreign(error)),
        }
    }
}
