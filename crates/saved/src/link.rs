//! A snapshot in a URL fragment: `e`, the version and a dot, then in URL-safe base64 a CRC-32 and the deflated
//! snapshot and files.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::inflate::TINFLStatus;

use crate::checksum::crc32;
use crate::wire::{self, Wire};
use crate::{Renaming, Result, SavedError, Snapshot, VERSION, migration};

/// Where Discord cuts a message.
pub const SHORT_CHARACTERS: usize = 2_000;
/// The longest address that Firefox opens. Links that were made longer are still read.
pub const MOST_CHARACTERS: usize = 1 << 20;
const MOST_INFLATED_BYTES: usize = 16 << 20;
const DAMAGED: SavedError = SavedError::Damaged("link");

/// The content of each file of each bundle.
pub type Attachments = Vec<Vec<Vec<u8>>>;

/// `site` is the page's address, without a fragment.
pub fn encode(site: &str, snapshot: &Snapshot, attachments: &Attachments) -> Result<String> {
    let mut plain = Vec::new();
    snapshot.write(&mut plain);
    attachments.write(&mut plain);
    let too_large = SavedError::TooLarge("link", "1,048,576 characters; save a workspace file instead");
    if plain.len() > MOST_INFLATED_BYTES {
        return Err(too_large);
    }
    let deflated = miniz_oxide::deflate::compress_to_vec(&plain, if plain.len() < 1 << 16 { 9 } else { 2 });
    let checked = [&crc32(&deflated).to_le_bytes()[..], &deflated].concat();
    // A browser writes such a byte as three characters.
    let escaped = site.bytes().filter(|byte| !byte.is_ascii_graphic()).count();
    Some(format!("{site}#e{VERSION}.{}", URL_SAFE_NO_PAD.encode(checked)))
        .filter(|link| link.len() + 2 * escaped <= MOST_CHARACTERS)
        .ok_or(too_large)
}

/// A link with the summaries alone. Statistics are always exact; findings, names, warnings, bins and curves give
/// way, in that order, until it is short enough or nothing more can.
pub fn summary(site: &str, mut snapshot: Snapshot) -> Result<String> {
    snapshot.bundles.clear();
    snapshot.environments.clear();
    snapshot.sources.iter_mut().for_each(|source| source.bundle = None);
    for run in snapshot.runs_mut() {
        run.forget_episodes();
        run.traces.clear();
    }
    for round in 0..3 {
        if encode(site, &snapshot, &Vec::new())?.len() <= SHORT_CHARACTERS {
            break;
        }
        // The first failure of each search is the last to lose its recipe.
        for search in snapshot.searches_mut() {
            search.failures.iter_mut().skip(usize::from(round < 2)).for_each(|failure| failure.recipe = None);
        }
        for diagnosis in snapshot.runs_mut().map(|run| &mut run.diagnosis) {
            match (round, diagnosis.as_mut()) {
                (0, Some(own)) => own.plot = None,
                (1, Some(own)) => own.findings.truncate(1),
                _ => *diagnosis = None,
            }
        }
    }
    for round in 0.. {
        let link = encode(site, &snapshot, &Vec::new())?;
        match round {
            _ if link.len() <= SHORT_CHARACTERS => return Ok(link),
            0 => shorten_text(&mut snapshot, 48, 100, 3),
            1 => shorten_text(&mut snapshot, 32, 48, 1),
            2..=5 => {
                let bins = snapshot.runs_mut().flat_map(|run| &mut run.bins);
                bins.filter(|bins| bins.counts.len() > 12).for_each(crate::Bins::halve);
                snapshot.curves_mut().for_each(crate::Curves::halve);
            }
            _ => break,
        }
    }
    encode(site, &snapshot, &Vec::new())
}

/// A name keeps its end, which tells checkpoints apart; a warning keeps its start.
fn shorten_text(snapshot: &mut Snapshot, name_bytes: usize, warning_bytes: usize, warnings: usize) {
    let mut names = Renaming::default();
    for source in &mut snapshot.sources {
        let name = &source.name;
        let end = (name.len() > name_bytes)
            .then(|| format!("…{}", &name[name.ceil_char_boundary(name.len() + 3 - name_bytes)..]));
        source.name = names.give(name, end.as_ref().unwrap_or(name));
        if source.warnings.len() > warnings + 1 {
            source.warnings.truncate(warnings);
            source.warnings.push("More warnings did not fit the link.".into());
        }
        for warning in source.warnings.iter_mut().filter(|warning| warning.len() > warning_bytes) {
            *warning = format!("{}…", &warning[..warning.floor_char_boundary(warning_bytes - 3)]);
        }
    }
    snapshot.view.follow(&names);
}

/// Whether a fragment is meant as a link of ours, whole or not.
pub fn is_link(fragment: &str) -> bool {
    fragment
        .trim_start_matches('#')
        .strip_prefix('e')
        .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

/// Takes a whole link or its fragment.
pub fn decode(link: &str) -> Result<(Snapshot, Attachments)> {
    let fragment = link.rsplit('#').next().unwrap_or(link);
    let (version, text) = fragment.strip_prefix('e').and_then(|rest| rest.split_once('.')).ok_or(DAMAGED)?;
    let version = match version.parse() {
        Ok(version) if version > VERSION => return Err(SavedError::Newer("link", version)),
        Ok(version @ 1..) => version,
        _ => return Err(DAMAGED),
    };
    // A sentence that ends in a link lends it its punctuation.
    let bytes =
        URL_SAFE_NO_PAD.decode(text.trim_end_matches(['.', ',', ')', ';', '\n'])).map_err(|_| DAMAGED)?;
    let (_, deflated) =
        bytes.split_first_chunk().filter(|(sum, rest)| **sum == crc32(rest).to_le_bytes()).ok_or(DAMAGED)?;
    let plain = miniz_oxide::inflate::decompress_to_vec_with_limit(deflated, MOST_INFLATED_BYTES).map_err(
        |error| match error.status {
            TINFLStatus::HasMoreOutput => SavedError::TooLarge("link", "16 MiB once inflated"),
            _ => DAMAGED,
        },
    )?;
    let (snapshot, rest) = migration::take::<Snapshot>(version, &plain).ok_or(DAMAGED)?;
    let (attachments, _) = wire::take::<Attachments>(rest).ok_or(DAMAGED)?;
    let has_all_files =
        snapshot.bundles.iter().map(|bundle| bundle.files.len()).eq(attachments.iter().map(Vec::len));
    if has_all_files { Ok((snapshot, attachments)) } else { Err(DAMAGED) }
}
