//! Writes episodes as an `.npz` that NumPy opens, and that reads back with the same episodes.

mod goals;
pub mod video;

use std::io::{Cursor, Write};

use episcope_containers::ContainerError;
use episcope_core::episode::Channel;
use episcope_core::protocol::ExportedEpisode;
use episcope_core::rollout::{Ending, FrameLayout, FrameSize, Mapping, Meaning};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::Rollout;
use crate::error::{Result, over_limit};

/// The archive is put together in memory.
const MOST_PICTURE_BYTES: usize = 512 << 20;
const MOST_COMPRESSED_BYTES: usize = 32 << 20;
/// For more episodes than this, it pays to read interleaved environments all at once.
const MOST_READ_ALONE: usize = 8;

/// Marks the last step of an episode whose simulation diverged.
pub(crate) const FAILED: &str = "simulation_failed";

struct Archive(ZipWriter<Cursor<Vec<u8>>>);

impl Archive {
    fn new() -> Self {
        Self(ZipWriter::new(Cursor::default()))
    }

    fn start(&mut self, name: &str, compressed: bool) -> Result<()> {
        let (method, level) = if compressed {
            (CompressionMethod::Deflated, Some(2))
        } else {
            (CompressionMethod::Stored, None)
        };
        let options = SimpleFileOptions::default().compression_method(method).compression_level(level);
        Ok(self.0.start_file(name, options).map_err(|error| ContainerError::Io(error.to_string()))?)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.write_all(bytes).map_err(ContainerError::from)?)
    }

    /// Starts an array in NumPy's format 1.0.
    fn start_array(&mut self, key: &str, dtype: &str, shape: &[usize]) -> Result<()> {
        let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
        let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({sizes}), }}");
        let header = format!("{header:width$}\n", width = (header.len() + 11).next_multiple_of(64) - 11);
        // Pictures shrink well, but larger ones stay stored, so that they can be read a frame at a time.
        self.start(
            &format!("{key}.npy"),
            dtype == "|u1" && shape.iter().product::<usize>() <= MOST_COMPRESSED_BYTES,
        )?;
        self.write(
            &[b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat(),
        )
    }

    fn array(
        &mut self,
        key: &str,
        dtype: &str,
        shape: &[usize],
        bytes: impl Iterator<Item = u8>,
    ) -> Result<()> {
        self.start_array(key, dtype, shape)?;
        self.write(&bytes.collect::<Vec<_>>())
    }

    fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.finish().map_err(|error| ContainerError::Io(error.to_string()))?.into_inner())
    }
}

pub fn zip(files: &[(String, Vec<u8>)]) -> Result<Vec<u8>> {
    let mut archive = Archive::new();
    files
        .iter()
        .try_for_each(|(name, bytes)| archive.start(name, false).and_then(|()| archive.write(bytes)))?;
    archive.finish()
}

/// An archive, and the corrections under which it is sure to be read as it was written.
pub type Written = (Vec<u8>, Mapping);

/// Arrays have one row per step. If the episodes come from `rollout`, its pictures and bounds are added.
pub fn npz(episodes: &[ExportedEpisode], env: &str, rollout: Option<&Rollout>) -> Result<Written> {
    let (mut archive, steps) = (Archive::new(), episodes.iter().map(|episode| episode.trace.steps()).sum());
    let mut mapping = Mapping { drop_reset_rows: Some(false), ..Mapping::default() };
    let rows = || {
        episodes
            .iter()
            .enumerate()
            .flat_map(|(index, episode)| (0..episode.trace.steps()).map(move |step| (index, episode, step)))
    };
    let mut matrix = |key: &str, width: usize, channels: &dyn Fn(&ExportedEpisode) -> Vec<&Channel>| {
        let values = episodes.iter().flat_map(|episode| {
            let channels = channels(episode);
            let at = move |index: usize| {
                channels.get(index % width).and_then(|channel| channel.values.get(index / width)).copied()
            };
            (0..episode.trace.steps() * width).map(move |index| at(index).unwrap_or(f64::NAN))
        });
        let shape = if width == 1 { vec![steps] } else { vec![steps, width] };
        if width == 0 { Ok(()) } else { archive.array(key, "<f8", &shape, values.flat_map(f64::to_le_bytes)) }
    };
    let widest = |len: fn(&ExportedEpisode) -> usize| episodes.iter().map(len).max().unwrap_or(0);
    let has_rewards = rollout.is_none_or(|rollout| rollout.info().has_rewards);
    matrix("reward", widest(|episode| episode.trace.rewards.len()) * usize::from(has_rewards), &|episode| {
        episode.trace.rewards.iter().collect()
    })?;
    matrix("action", widest(|episode| episode.trace.actions.len()), &|episode| {
        episode.trace.actions.iter().collect()
    })?;
    let state_key = if rollout.is_some() { "obs" } else { "state" };
    matrix(state_key, widest(|episode| episode.trace.states.len()), &|episode| {
        episode.trace.states.iter().collect()
    })?;

    let key_of = |channel: &Channel| channel.name.split('[').next().unwrap_or_default().to_owned();
    let extras = episodes.first().map_or(&[][..], |episode| &episode.extras);
    for channels in extras.chunk_by(|a, b| key_of(a) == key_of(b)) {
        let (own, key) = (key_of(&channels[0]), format!("extra_{}", safe(&key_of(&channels[0]))));
        if mapping.meanings.iter().all(|(other, _)| *other != key) {
            matrix(&key, channels.len(), &|episode| {
                episode.extras.iter().filter(|channel| key_of(channel) == own).collect()
            })?;
            mapping.set_meaning(&key, Meaning::Other);
        }
    }

    // Without any known key the archive would not be taken for a rollout.
    if !has_rewards && widest(|episode| episode.trace.actions.len() + episode.trace.states.len()) == 0 {
        archive.array("obs", "<i8", &[steps], rows().flat_map(|(.., step)| (step as i64).to_le_bytes()))?;
        mapping.set_meaning("obs", Meaning::Other);
    }
    archive.array("episode", "<i8", &[steps], rows().flat_map(|(index, ..)| (index as i64).to_le_bytes()))?;
    let flags: [(&str, &[Ending]); 4] = [
        ("terminated", &[Ending::Terminated]),
        ("truncated", &[Ending::Truncated]),
        ("done", &[Ending::Terminated, Ending::Truncated, Ending::Ended, Ending::Failed]),
        (FAILED, &[Ending::Failed]),
    ];
    let has_failures = episodes.iter().any(|episode| episode.ending == Ending::Failed);
    for (key, endings) in flags.into_iter().filter(|(key, _)| has_failures || *key != FAILED) {
        let is_set = |(_, episode, step): (usize, &ExportedEpisode, usize)| {
            u8::from(step + 1 == episode.trace.steps() && endings.contains(&episode.ending))
        };
        archive.array(key, "|b1", &[steps], rows().map(is_set))?;
    }
    if !env.is_empty() {
        archive.array(
            "env_id",
            &format!("<U{}", env.chars().count()),
            &[],
            env.chars().flat_map(|letter| u32::from(letter).to_le_bytes()),
        )?;
    }
    match rollout {
        Some(rollout) => {
            goals::add(&mut archive, &mut mapping, rollout, episodes)?;
            add_pictures_and_bounds(&mut archive, &mut mapping, rollout, episodes, steps)?
        }
        None => archive.array(
            "reset_seed",
            "<u8",
            &[steps],
            rows().flat_map(|(_, episode, _)| episode.number.to_le_bytes()),
        )?,
    }
    Ok((archive.finish()?, mapping))
}

fn add_pictures_and_bounds(
    archive: &mut Archive,
    mapping: &mut Mapping,
    rollout: &Rollout,
    episodes: &[ExportedEpisode],
    steps: usize,
) -> Result<()> {
    let info = rollout.info();
    let bytes_of =
        |size: FrameSize| steps.saturating_mul(size.planes * size.height * size.width * size.channels);
    if info.frames.iter().fold(0usize, |sum, source| sum.saturating_add(bytes_of(source.size)))
        > MOST_PICTURE_BYTES
    {
        return over_limit("the size of the pictures", "512 MiB for an export");
    }
    for (index, source) in info.frames.iter().enumerate() {
        let (FrameSize { planes, height, width, channels }, key) =
            (source.size, format!("frames_{index}_{}", safe(&source.key)));
        let shape: Vec<_> = [steps, planes, height, width, channels]
            .into_iter()
            .enumerate()
            .filter(|&(axis, size)| size > 1 || ![1, 4].contains(&axis))
            .map(|(_, size)| size)
            .collect();
        archive.start_array(&key, "|u1", &shape)?;
        for episode in episodes {
            (0..episode.trace.steps()).try_for_each(|step| {
                archive.write(&rollout.frame(index, episode.number as usize, step)?.pixels)
            })?;
        }
        mapping.set_frame_layout(
            &key,
            if channels == 3 { FrameLayout::ColourLast } else { FrameLayout::GreyFirst },
        );
    }
    let (lows, highs): (Vec<f64>, Vec<f64>) = info.action_bounds.iter().copied().unzip();
    let mut sides =
        [("action_low", lows), ("action_high", highs)].into_iter().filter(|(_, values)| !values.is_empty());
    sides.try_for_each(|(key, values)| {
        archive.array(key, "<f8", &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()))
    })
}

fn safe(key: &str) -> String {
    key.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect()
}

/// The chosen episodes of a rollout, or all of them.
pub fn rollout_npz(rollout: &Rollout, chosen: Option<&[u32]>) -> Result<Written> {
    let all: Vec<u32> = (0..rollout.episodes().all.len() as u32).collect();
    let read = |&index: &u32| {
        let (trace, extras) = (rollout.trace(index as usize)?, rollout.extras(index as usize)?);
        Ok(ExportedEpisode {
            number: index.into(),
            ending: rollout.episodes().endings[index as usize],
            trace,
            extras,
        })
    };
    let chosen = chosen.unwrap_or(&all);
    let write = || {
        let episodes: Vec<_> = chosen.iter().map(read).collect::<Result<_>>()?;
        npz(
            &episodes,
            &episcope_saved::scrub(rollout.info().env.as_deref().unwrap_or_default()),
            Some(rollout),
        )
    };
    if chosen.len() > MOST_READ_ALONE { rollout.read_through(write) } else { write() }
}
