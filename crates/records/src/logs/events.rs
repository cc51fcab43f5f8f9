//! TensorBoard's event files. Only scalars are read.

use std::collections::HashMap;

use episcope_containers::blob::{Blob, BlobReader};
use episcope_containers::checksum::masked_crc32c;
use episcope_containers::{ByteOrder, ContainerError, Element};
use episcope_core::inspection::SeriesSummary;
use episcope_core::log::{Block, Series};
use episcope_core::text::counted;
use prost::Message;

use super::{LogFile, Share, writers};
use crate::error::{Result, not_records, over_limit};
use crate::limits;
use crate::notes::Notes;

#[derive(Clone, PartialEq, Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Clone, PartialEq, Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Tagged>,
}

#[derive(Clone, PartialEq, Message)]
struct Tagged {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
    #[prost(message, optional, tag = "8")]
    tensor: Option<Tensor>,
}

#[derive(Clone, PartialEq, Message)]
struct Tensor {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(message, optional, tag = "2")]
    shape: Option<Shape>,
    #[prost(bytes = "vec", tag = "4")]
    content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    ints: Vec<i32>,
    #[prost(int64, repeated, tag = "10")]
    longs: Vec<i64>,
}

#[derive(Clone, PartialEq, Message)]
struct Shape {
    #[prost(message, repeated, tag = "2")]
    axes: Vec<Axis>,
}

#[derive(Clone, PartialEq, Message)]
struct Axis {
    #[prost(int64, tag = "1")]
    size: i64,
}

impl Tensor {
    fn scalar(&self) -> Option<f64> {
        if self.shape.iter().flat_map(|shape| &shape.axes).any(|axis| axis.size != 1) {
            return None;
        }
        let (element, listed) = match self.dtype {
            1 => (Element::F32, self.floats.first().map(|&value| value.into())),
            2 => (Element::F64, self.doubles.first().copied()),
            3 => (Element::I32, self.ints.first().map(|&value| value.into())),
            9 => (Element::I64, self.longs.first().map(|&value| value as f64)),
            14 => (Element::BF16, None),
            19 => (Element::F16, None),
            _ => return None,
        };
        listed.or_else(|| {
            (self.content.len() == element.bytes()).then(|| element.decode(&self.content, ByteOrder::Little))
        })
    }
}

#[derive(Default)]
struct Points {
    steps: Vec<f64>,
    seconds: Vec<f64>,
    values: Vec<f64>,
}

pub(crate) fn read(path: &str, file: &Blob, notes: &mut Notes) -> Result<LogFile> {
    let mut log = LogFile { path: path.to_owned(), writer: writers::EVENTS, ..LogFile::default() };
    let (mut tags, mut index_of) = (Vec::<(String, Points)>::new(), HashMap::new());
    let mut reader = file.reader();
    while let Some(event) = next_event(&mut reader, notes)? {
        let started = *log.started.get_or_insert(event.wall_time);
        for value in event.summary.into_iter().flat_map(|summary| summary.values) {
            let scalar = value.simple_value.map(f64::from).or_else(|| value.tensor.as_ref()?.scalar());
            let Some(scalar) = scalar.filter(|_| !value.tag.starts_with("_hparams_/")) else {
                notes.skip("record", "of text, histograms or images", None);
                continue;
            };
            let index = *index_of.entry(value.tag).or_insert_with_key(|tag| {
                tags.push((tag.clone(), Points::default()));
                tags.len() - 1
            });
            if index == limits::COLUMNS {
                return over_limit("the number of tags", limits::COLUMNS);
            }
            let points = &mut tags[index].1;
            points.steps.push(event.step as f64);
            points.seconds.push(event.wall_time - started);
            points.values.push(scalar);
        }
    }
    let mut blocks = Vec::new();
    for (name, Points { steps, seconds, values }) in tags {
        let Some(summary) = SeriesSummary::of(&values) else { continue };
        log.summaries.insert(name.clone(), summary);
        let steps = Some(Series { name: "step".into(), values: steps });
        blocks.push(Block { steps, seconds: Some(seconds), series: vec![Series { name, values }] });
    }
    if blocks.is_empty() {
        return not_records("the event file holds no scalars");
    }
    log.shares.push(Share { blocks, ..Share::default() });
    Ok(log)
}

/// A record is a length and a payload, each followed by its checksum.
fn next_event(
    reader: &mut BlobReader,
    notes: &mut Notes,
) -> std::result::Result<Option<Event>, ContainerError> {
    const CUT: &str = "skipped the last record, which is cut short";
    while reader.remaining() >= 12 {
        let left = reader.remaining();
        let length: [u8; 8] = reader.next_bytes()?;
        if masked_crc32c(&length).to_le_bytes() != reader.next_bytes()? {
            notes.say(format!("skipped the last {}, after a damaged record", counted(left as usize, "byte")));
            return Ok(None);
        }
        let length = u64::from_le_bytes(length);
        if length.saturating_add(4) > reader.remaining() {
            notes.say(CUT);
            return Ok(None);
        }
        let payload = reader.next_vec(length)?;
        let is_sound = masked_crc32c(&payload).to_le_bytes() == reader.next_bytes()?;
        match Event::decode(payload.as_slice()) {
            Ok(event) if is_sound => return Ok(Some(event)),
            _ => notes.skip("record", "with damaged content", None),
        }
    }
    if reader.remaining() > 0 {
        notes.say(CUT);
    }
    Ok(None)
}
