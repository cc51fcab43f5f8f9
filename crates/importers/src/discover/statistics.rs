//! Files of observation statistics, and which goes with which policy.

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_core::policy::{Pairing, PolicyFormat};
use episcope_core::protocol::Stray;
use episcope_core::text::{file_name, folder, letters_and_digits, stem};

use super::{Tree, distance};
use crate::importer::{Candidate, Claim, Importer};
use crate::{checkpoint, sb3};
use episcope_policy::normalizer::Normalizer;
use episcope_policy::normalizer::evidence::Match;

const MOST_COMPARED: usize = 32;

pub(crate) struct StatisticsFiles;

impl Importer for StatisticsFiles {
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        let says = |words: &[&str]| words.iter().any(|word| file.name.contains(word));
        let is_readable = || Normalizer::read(file.data).is_ok();
        let holds_them = || is_named_as_statistics(&file.name) && file.data.len() < 1 << 20 && is_readable();
        // Broken statistics must give an error rather than be passed over, so a telling name is enough.
        let is_mine = match file.kind {
            _ if file.name.ends_with(".pkl") && file.name.replace('_', "").contains("vecnormalize") => true,
            Some(Kind::VecNormalize) => true,
            Some(Kind::Text) if file.name.ends_with(".json") => {
                says(&["normaliz", "normalis", "norm.", "obs_rms"]) || is_readable()
            }
            Some(Kind::Pickle) => holds_them(),
            // A training log may have a mean and a deviation too, and be named `stats`.
            Some(Kind::Npz) => says(&["norm", "rms", "obs", "state"]) && holds_them(),
            Some(Kind::Npy) => is_named_as_a_moment(&file.name),
            Some(Kind::TorchSave | Kind::Safetensors) => {
                holds_them()
                    && checkpoint::load(file.data).is_ok_and(|root| checkpoint::Family::of(&root).is_none())
            }
            _ => false,
        };
        is_mine.then_some(Claim::Part(Stray::Statistics))
    }
}

pub fn is_named_so(name: &str) -> bool {
    is_named_as_statistics(name) || is_named_as_a_moment(name)
}

/// As `obs_mean.npy`, which cannot be used alone, but shows that observations were normalised.
fn is_named_as_a_moment(name: &str) -> bool {
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    name.ends_with(".npy")
        && has(&["obs", "observation", "state", "rms", "norm", "normalizer"])
        && has(&["mean", "var", "std"])
}

fn is_named_as_statistics(name: &str) -> bool {
    ["norm", "stat", "rms"].iter().any(|part| name.replace("state_dict", "").contains(part))
        && [".pkl", ".json", ".npz", ".pt", ".pth"].iter().any(|end| name.ends_with(end))
}

type Paired = Option<(String, Pairing)>;

episcope_core::part!(
    Pairer,
    "the reader of statistics",
    choose as fn(&InputFile, PolicyFormat, &[&InputFile], &[&str]) -> Paired
);

/// Which of `files` holds a policy's statistics.
pub fn of(file: &InputFile, format: PolicyFormat, files: &[&InputFile], models: &[&str]) -> Paired {
    if files.is_empty() || format == PolicyFormat::Packed {
        return None;
    }
    Pairer::get().ok()?(file, format, files, models)
}

/// Names decide, unless there are several files near a zip and its last observations single one out.
fn choose(file: &InputFile, format: PolicyFormat, files: &[&InputFile], models: &[&str]) -> Paired {
    let model = file.path.as_str();
    // Half of the statistics is only a reason to ask.
    let (halves, statistics): (Vec<&str>, Vec<&str>) =
        files.iter().map(|file| file.path.as_str()).partition(|path| path.ends_with(".npy"));
    let half = halves.iter().find(|path| distance(model, path).is_some());
    let by_name = pair(model, &statistics, models).or(half.map(|path| ((*path).into(), Pairing::Unlikely)));
    let is_near = |path: &&&str| models.len() == 1 || distance(model, path).is_some();
    let near: Vec<_> = statistics.iter().filter(is_near).take(MOST_COMPARED).collect();
    let is_named = by_name.as_ref().is_some_and(|(path, _)| is_named_after(path, model));
    if format != PolicyFormat::Sb3Zip || is_named || near.len() <= usize::from(by_name.is_some()) {
        return by_name;
    }
    let content = |path: &str| files.iter().find(|file| file.path == path).map(|file| &file.data);
    let last_steps = sb3::last_steps_of(&file.data);
    file.data.release();
    let is_proven = |path: &&&str| match (&last_steps, content(path).map(Normalizer::read)) {
        (Some(last), Some(Ok((Some(normalizer), moment)))) => {
            last.compare(&normalizer, &moment) == Match::Proven
        }
        _ => false,
    };
    near.into_iter().find(is_proven).map(|path| ((*path).into(), Pairing::Certain)).or(by_name)
}

/// What is left of a file's name once the usual words are taken out.
fn own_words(path: &str) -> String {
    let usual = [
        "vecnormalize",
        "normalization",
        "normalisation",
        "normalizer",
        "normalize",
        "statistics",
        "obsrms",
        "stats",
    ];
    usual.iter().fold(letters_and_digits(stem(path)), |name, word| name.replace(word, ""))
}

/// Whether statistics bear a model's name, or lie in a folder that does.
pub fn is_named_after(statistics: &str, model: &str) -> bool {
    let (name, words) = (letters_and_digits(stem(model)), own_words(statistics));
    let folder_name = letters_and_digits(file_name(folder(statistics)));
    distance(model, statistics).is_some()
        && if words.is_empty() { folder_name == name } else { words == own_words(model) }
}

fn pair(model: &str, statistics: &[&str], models: &[&str]) -> Option<(String, Pairing)> {
    let certain = |path: &str| Some((path.to_owned(), Pairing::Certain));
    if let Some(path) = statistics.iter().find(|path| is_named_after(path, model)) {
        return certain(path);
    }
    if let ([path], [_]) = (statistics, models) {
        return if [path, &model].iter().any(|name| own_words(name).contains("steps")) {
            Some(((*path).into(), Pairing::Nearby))
        } else {
            certain(path)
        };
    }
    // A file that bears another policy's name is that policy's; one with a general name may be shared.
    let is_free =
        |path: &&&str| own_words(path).is_empty() || !models.iter().any(|other| is_named_after(path, other));
    let near = statistics
        .iter()
        .filter(is_free)
        .filter_map(|path| Some((!own_words(path).is_empty(), distance(model, path)?, *path)));
    let Some((is_specific, _, path)) = near.min() else { return nearest_in_steps(model, statistics) };
    let is_only_user = models.iter().filter(|other| distance(other, path).is_some()).count() == 1;
    let pairing = match (is_specific, is_only_user) {
        (true, _) => Pairing::Unlikely,
        (false, true) if !own_words(model).contains("steps") => Pairing::Certain,
        (false, _) => Pairing::Nearby,
    };
    Some((path.into(), pairing))
}

/// For a `CheckpointCallback` file whose own statistics are missing: those of its run's closest checkpoint.
fn nearest_in_steps(model: &str, statistics: &[&str]) -> Option<(String, Pairing)> {
    let split = |path: &str| {
        let words = own_words(path);
        let numbered = words.strip_suffix("steps")?;

        let step: u64 = stem(path).rsplit('_').nth(1)?.parse().ok()?;
        Some((numbered.strip_suffix(&step.to_string())?.to_owned(), step))
    };
    let (run, step) = split(model)?;
    let siblings = statistics.iter().filter(|path| folder(path) == folder(model));
    let gaps = siblings
        .filter_map(|path| Some((split(path).filter(|(other, _)| *other == run)?.1.abs_diff(step), *path)));
    gaps.min().map(|(_, path)| (path.into(), Pairing::Nearby))
}
