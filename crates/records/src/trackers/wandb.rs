//! Weights & Biases' own `.wandb` files: protobuf records in the framing of LevelDB's log.

use std::collections::HashSet;

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::{ContainerError, json};
use prost::Message;
use serde_json::Value as Json;

use super::history::{History, skip_value};
use super::{Tracked, stores};
use crate::error::{Result, over_limit};
use crate::limits;
use crate::notes::Notes;

const FORMAT: &str = ".wandb file";
const BLOCK_BYTES: u64 = 32 << 10;
/// Of the file, and of each fragment.
const HEADER_BYTES: usize = 7;
const WHOLE: u8 = 1;
const FIRST: u8 = 2;
const MIDDLE: u8 = 3;
const LAST: u8 = 4;
/// The server takes no row of over 10 MB.
const LARGEST_RECORD_BYTES: usize = 16 << 20;

/// What is not named here is never decoded: notes, settings, the git remote, the console and the environment.
#[derive(Clone, PartialEq, Message)]
struct Record {
    #[prost(message, optional, tag = "2")]
    history: Option<Row>,
    #[prost(message, optional, tag = "5")]
    config: Option<Config>,
    #[prost(message, optional, tag = "12")]
    metric: Option<Metric>,
    #[prost(message, optional, tag = "17")]
    run: Option<Run>,
}

#[derive(Clone, PartialEq, Message)]
struct Row {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Item>,
    #[prost(message, optional, tag = "2")]
    step: Option<Step>,
}

#[derive(Clone, PartialEq, Message)]
struct Step {
    #[prost(int64, tag = "1")]
    number: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Item {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, repeated, tag = "2")]
    nested_key: Vec<String>,
    #[prost(bool, optional, tag = "4")]
    boolean: Option<bool>,
    #[prost(sint64, optional, tag = "5")]
    integer: Option<i64>,
    #[prost(double, optional, tag = "6")]
    number: Option<f64>,
    #[prost(string, tag = "16")]
    json: String,
}

#[derive(Clone, PartialEq, Message)]
struct Config {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Item>,
}

#[derive(Clone, PartialEq, Message)]
struct Metric {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    pattern: String,
    #[prost(string, tag = "4")]
    axis: String,
}

#[derive(Clone, PartialEq, Message)]
struct Run {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(string, tag = "2")]
    entity: String,
    #[prost(string, tag = "3")]
    project: String,
    #[prost(message, optional, tag = "4")]
    config: Option<Config>,
    #[prost(string, tag = "6")]
    group: String,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(string, tag = "13")]
    host: String,
}

impl Item {
    fn name(&self) -> String {
        if self.nested_key.is_empty() { self.key.clone() } else { self.nested_key.join(".") }
    }

    /// Python's `NaN` and `Infinity` are read too.
    fn as_number(&self) -> Option<f64> {
        let typed = self.number.or(self.integer.map(|whole| whole as f64));
        typed
            .or(self.boolean.map(|flag| u8::from(flag).into()))
            .or_else(|| fast_float2::parse(&self.json).ok())
    }

    fn as_json(&self) -> Json {
        json::parse(&self.json).unwrap_or_default()
    }
}

/// Reads the files of one run, in the order of their folders, which are named by time.
pub(super) fn read(files: &[InputFile], notes: &mut Notes) -> Result<Tracked> {
    let place = stores::wandb_place(&files[0].path).into();
    let (mut run, mut history) =
        (Tracked { writer: "Weights & Biases", place, ..Tracked::default() }, History::default());
    // `latest-run` is a link to one of the others.
    let is_copy = |file: &&InputFile| files.len() > 1 && file.path.contains("latest-run/");
    let mut files: Vec<_> = files.iter().filter(|file| !is_copy(file)).collect();
    files.sort_by_key(|file| file.path.replace("offline-", ""));
    for file in files {
        for_each_record(&file.data, notes, &mut |record, notes| add(record, &mut run, &mut history, notes))?;
    }
    Ok(Tracked { blocks: history.into_blocks("_step", notes), ..run })
}

fn add(record: Record, run: &mut Tracked, history: &mut History, notes: &mut Notes) -> Result<()> {
    let mut configs = vec![record.config];
    if let Some(Run { id, entity, project, config, group, name, host }) = record.run {
        // A run gets its name from the server, so one that is offline may have none.
        let name = if name.is_empty() && run.name.is_empty() { id } else { name };
        for (own, text) in [(&mut run.name, name), (&mut run.group, group), (&mut run.project, project)] {
            if !text.is_empty() {
                *own = text;
            }
        }
        run.identities = vec![entity, host];
        configs.push(config);
    }
    let settings = configs.into_iter().flatten().flat_map(|config| config.items);
    run.settings.extend(settings.map(|item| (item.name(), item.as_json())));
    if let Some(Metric { name, pattern, axis }) = record.metric.filter(|metric| !metric.axis.is_empty()) {
        if history.declared_axes.len() == limits::COLUMNS {
            return over_limit("the number of declared metrics", limits::COLUMNS);
        }
        history.declared_axes.push((if name.is_empty() { pattern } else { name }, axis));
    }
    record.history.map_or(Ok(()), |row| add_row(&row, history, notes))
}

fn add_row(row: &Row, history: &mut History, notes: &mut Notes) -> Result<()> {
    let items: Vec<_> = row.items.iter().map(|item| (item.name(), item)).collect();
    let number = |wanted: &str| items.iter().find(|(name, _)| name == wanted)?.1.as_number();
    let step = row.step.as_ref().map(|step| step.number as f64).or_else(|| number("_step"));
    history.start_row(step.unwrap_or(f64::NAN), number("_runtime").unwrap_or(f64::NAN));
    // A histogram or picture comes as several items, of which some are numbers.
    let media: HashSet<_> = items.iter().filter_map(|(name, _)| name.strip_suffix("._type")).collect();
    media.iter().for_each(|_| skip_value(notes));
    for (name, item) in &items {
        if name.len() > limits::KEY_BYTES {
            return over_limit("the length of a key", format!("{} bytes", limits::KEY_BYTES));
        }
        let is_of_media = name.match_indices('.').any(|(end, _)| media.contains(&name[..end]));
        match item.as_number() {
            _ if is_of_media || name.starts_with('_') => {}
            Some(number) => history.add(name, number)?,
            None => history.add_json(name, &item.as_json(), notes)?,
        }
    }
    Ok(())
}

/// A record is cut into fragments so that none crosses the end of a block. After damage, the next block is sound.
fn for_each_record(
    file: &Blob,
    notes: &mut Notes,
    visit: &mut dyn FnMut(Record, &mut Notes) -> Result<()>,
) -> Result<()> {
    match file.head(HEADER_BYTES)?.get(HEADER_BYTES - 1) {
        Some(0) => {}
        Some(version) => {
            return Err(ContainerError::Unsupported(format!("a {FORMAT} of version {version}")).into());
        }
        None => return Err(ContainerError::CutShort { format: FORMAT }.into()),
    }
    let (mut reader, mut begun, mut is_cut) = (file.reader(), None::<Vec<u8>>, false);
    let (mut records, mut damaged_blocks) = (0, 0);
    while reader.remaining() > 0 {
        let start = if reader.position() == 0 { HEADER_BYTES } else { 0 };
        let block = reader.next_vec(reader.remaining().min(BLOCK_BYTES))?;
        let (mut rest, is_short) = (&block[start..], (block.len() as u64) < BLOCK_BYTES);
        // Zeros pad a block, and can follow a crash.
        while rest.iter().any(|&byte| byte != 0) {
            let Some((kind, data)) = next_fragment(&mut rest) else {
                let len = rest.get(4..6).map_or(0, |len| usize::from(len[0]) | usize::from(len[1]) << 8);
                is_cut = is_short && HEADER_BYTES + len > rest.len();
                damaged_blocks += usize::from(!is_cut);
                begun = None;
                break;
            };
            if matches!(kind, WHOLE | FIRST) {
                begun = Some(Vec::new());
            }
            let Some(record) = &mut begun else { continue };
            record.extend(data);
            if record.len() > LARGEST_RECORD_BYTES {
                notes.skip("record", "of over 16 MiB", None);
                begun = None;
            } else if matches!(kind, WHOLE | LAST) {
                match Record::decode(record.as_slice()) {
                    Ok(record) => visit(record, notes)?,
                    Err(_) => notes.skip("record", "with damaged content", None),
                }
                (begun, records) = (None, records + 1);
            }
        }
    }
    if records == 0 && damaged_blocks > 0 {
        return Err(ContainerError::broken(FORMAT, "no record has the right checksum").into());
    }
    (0..damaged_blocks).for_each(|_| notes.skip("part", "of up to 32 KiB, after a wrong checksum", None));
    if is_cut || begun.is_some() {
        notes.say("skipped the last record, which is cut short; the run may still be going");
    }
    Ok(())
}

/// A checksum, a length, the kind and the data. Nothing if it is damaged or cut.
fn next_fragment<'a>(block: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let (&[a, b, c, d, low, high, kind], after) = block.split_first_chunk::<HEADER_BYTES>()?;
    let (data, rest) = after.split_at_checked(u16::from_le_bytes([low, high]).into())?;
    let mut checksum = flate2::Crc::new();
    checksum.update(&[kind]);
    checksum.update(data);
    let is_sound =
        checksum.sum().to_le_bytes() == [a, b, c, d] && matches!(kind, WHOLE | FIRST | MIDDLE | LAST);
    is_sound.then(|| {
        *block = rest;
        (kind, data)
    })
}
