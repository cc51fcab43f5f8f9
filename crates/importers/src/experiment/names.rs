//! What the names of folders and files say of a run.

use std::collections::HashMap;

use episcope_core::seeds::group_name;
use episcope_core::suite::numbered;
use episcope_core::text::{file_name, folder};

/// A name made only of these says what a folder or file holds, and not whose it is.
const SHELF_WORDS: &str = "best checkpoint checkpoints ckpt ckpts csv episode episodes eval evaluation evaluations \
    events final history log logs loss losses metrics model models monitor monitors progress results returns rewards \
    saved scalars stats summaries summary tb tensorboard test train training validation weights";
/// A number after one of these counts runs, however large it is.
const COUNTERS: &str = "exp log rep repeat run s seed trial version";

pub(super) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

pub(super) fn is_shelf(name: &str) -> bool {
    name.split(['_', '-', '.'])
        .all(|word| SHELF_WORDS.split(' ').any(|shelf| shelf.eq_ignore_ascii_case(word)))
}

/// `seed_0`, for `seed_0/logs/train`.
pub(super) fn without_shelves(mut path: &str) -> &str {
    while is_shelf(file_name(path)) {
        path = folder(path);
    }
    path
}

/// Whether a name holds a seed or a date, and so is that of one run.
pub(super) fn is_of_one_run(name: &str) -> bool {
    name.contains(|letter: char| letter.is_ascii_digit()) && (group_name(name) != name || is_opaque(name))
}

/// A time of day as Hydra writes it, or a random id.
fn is_opaque(name: &str) -> bool {
    let is_time =
        name.len() == 8 && name.split('-').all(|part| part.len() == 2 && part.parse::<u8>().is_ok());
    let has = |test: fn(&u8) -> bool| name.as_bytes().iter().any(test);
    is_time
        || (name.len() >= 8
            && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
            && has(u8::is_ascii_digit)
            && has(u8::is_ascii_alphabetic))
}

/// What is left of a path without seed, date, time and ids.
pub(super) fn family(path: &str) -> String {
    group_name(&path.split('/').filter(|part| !is_opaque(part)).collect::<Vec<_>>().join("/"))
}

pub(super) fn has_opaque_part(path: &str) -> bool {
    path.split('/').any(is_opaque)
}

/// As in `seed_3` and `ppo-seed3`.
pub(super) fn stated_seed(name: &str) -> Option<u64> {
    let rest = name.rsplit_once("seed")?.1.trim_start_matches(['_', '-', '=', ' ']);
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The last number of `sac_5000` or `sac/5000`, where nothing says that it counts runs.
pub(super) fn bare_number(run: &str) -> Option<u64> {
    let (before, number) = numbered(run).or_else(|| Some((folder(run), file_name(run).parse().ok()?)))?;
    let word = before.rsplit(['/', '_', '-', ' ']).next()?.to_lowercase();
    let is_version = word.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let is_date = number >= 1_000_000_000 || group_name(before) != before;
    (!is_version && !is_date && COUNTERS.split(' ').all(|counter| counter != word)).then_some(number)
}

/// The positions of the keys that are equal, in the order in which each first comes.
pub(super) fn classes<K: std::hash::Hash + Eq>(
    keys: impl IntoIterator<Item = (usize, K)>,
) -> Vec<Vec<usize>> {
    let (mut positions, mut classes) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (index, key) in keys {
        let position = *positions.entry(key).or_insert(classes.len());
        classes.resize_with(classes.len().max(position + 1), Vec::new);
        classes[position].push(index);
    }
    classes
}
