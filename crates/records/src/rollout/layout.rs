//! Makes every guess about a rollout, in order: keys, time axis, boundaries, reset rows, pictures.

use std::collections::HashSet;

use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::rollout::{
    Boundaries, Ending, Episodes, FrameSource, KeyInfo, Mapping, Meaning, RolloutInfo, TimeAxis,
};
use episcope_core::text::counted;

use super::axes::{self, Clock};
use super::episodes::{self, Marks, Rule, Span};
use super::keys::{self, with_meaning};
use super::lane::{Lane, field};
use super::{Stored, components, doubts, frames};
use crate::buffers::RING;
use crate::error::{Result, unclear};
use crate::limits::{self, Budget};
use crate::names;
use crate::notes::{Notes, listed, quoted};
use crate::tensor::{self, Matrix};

pub(super) struct Layout {
    pub info: RolloutInfo,
    pub lanes: Vec<Lane>,
    pub spans: Vec<Span>,
    pub episodes: Episodes,
}

impl Layout {
    pub fn infer(stored: &Stored, mapping: Mapping) -> Result<Self> {
        let (budget, mut notes) = (&Budget::for_file(stored.file_bytes), Notes::default());
        let mut keys = keys::guess(&stored.parts, &mapping)?;
        let clock = Clock::of(&keys)?;
        let parts = axes::split_ragged(&stored.parts, &clock, budget)?;
        let time_axis = match mapping.time_axis {
            Some(axis) => Decided::by_user(axis),
            None => axes::guess_time_axis(&parts, &keys, &clock, budget)?,
        };
        let mut lanes = axes::lanes(&parts, &clock, time_axis.value, budget)?;
        let Some(sample) = lanes.iter().find(|lane| lane.rows > 0) else { return unclear("it has no steps") };
        let is_ring = field(&sample.fields, RING).is_some();
        let misfit = demote_misfits(&mut keys, sample, &mapping, budget, &mut notes);
        let frames = find_frames(&mut keys, sample, &mapping)?;
        let boundaries = match mapping.boundaries {
            Some(chosen) => Decided::by_user(chosen),
            None if is_ring => Decided::new(Boundaries::Flags, "it is a replay buffer"),
            None if mapping.time_limit > Some(0) => Decided::new(Boundaries::Flags, "you gave a time limit"),
            None => guess_boundaries(&keys, parts.len(), time_axis.value),
        };
        let is_by_flags = boundaries.value == Boundaries::Flags;
        let is_unproven = mapping.boundaries.is_none() && boundaries.value == Boundaries::Structure;
        if let Some(key) = misfit.filter(|_| is_unproven && lanes.len() == 1) {
            return doubts::misfit(&key);
        }
        let mut marks =
            lanes.iter().map(|lane| Marks::read(lane, &keys, budget)).collect::<Result<Vec<_>>>()?;
        if time_axis.value == TimeAxis::Second
            && mapping.boundaries.is_none()
            && boundaries.value != Boundaries::Lengths
        {
            cut_padding(&lanes, &mut marks, budget, &mut notes);
        }
        let drop_reset_rows = match mapping.drop_reset_rows {
            Some(chosen) => Decided::by_user(chosen),
            None if !is_by_flags => Decided::new(false, "the episodes are not cut by flags"),
            None if is_ring => Decided::new(false, "a replay buffer holds only steps"),
            None => doubts::reset_rows(&keys, &marks, time_axis.value, &mut notes)?,
        };
        if is_by_flags && mapping.time_limit.is_none() {
            lanes.iter().zip(&mut marks).for_each(|(lane, marks)| marks.add_resets(lane, &keys, budget));
        }
        let time_limit = mapping.time_limit.map(|steps| steps as usize);
        let lengths_key = with_meaning(&keys, Meaning::Lengths).next();
        let rule = Rule {
            boundaries: boundaries.value,
            drop_reset_rows: drop_reset_rows.value,
            time_limit,
            lengths_key,
        };
        let mut spans = Vec::new();
        for (index, (lane, marks)) in lanes.iter_mut().zip(&marks).enumerate() {
            let found = episodes::cut(lane, marks, &rule, budget, &mut notes)?;
            lane.episodes = found.len();
            spans.extend(found.into_iter().enumerate().map(|(ordinal, span)| Span {
                lane: index,
                ordinal,
                ..span
            }));
        }
        if is_unproven {
            doubts::check_flags_inside(&spans, &marks)?;
        } else if is_by_flags && time_limit.is_none() {
            doubts::check_time_limit(&keys, &spans, &marks)?;
        }
        mark_failures(&mut spans, &lanes, budget, &mut notes);
        let episodes = sum_rewards(&spans, &marks, &mut notes)?;
        note_omissions(&keys, &spans, &lanes, &mut notes);
        let info = RolloutInfo {
            path: stored.path.clone(),
            env: stored.metadata.env.clone(),
            episodes: spans.len(),
            unfinished: spans.iter().filter(|span| span.ending == Ending::Unfinished).count(),
            steps: episodes.all.steps(),
            has_rewards: keys.iter().any(|key| key.meaning.value == Meaning::Reward),
            keys,
            time_axis,
            boundaries,
            drop_reset_rows,
            frames,
            action_bounds: stored.metadata.action_bounds.clone(),
            scoring: Default::default(),
            mapping,
            warnings: [stored.warnings.clone(), notes.into_warnings()].concat(),
        };
        Ok(Self { info, lanes, spans, episodes })
    }
}

/// As an export of ours flags them.
fn mark_failures(spans: &mut [Span], lanes: &[Lane], budget: &Budget, notes: &mut Notes) {
    let [lane] = lanes else { return };
    let Ok(Some(flags)) = lane.matrix(crate::export::FAILED, budget) else { return };
    let has_failed =
        |span: &&mut Span| span.rows.last().is_some_and(|&row| flags.row(row as usize).contains(&1.0));
    let failed = spans.iter_mut().filter(has_failed).map(|span| span.ending = Ending::Failed).count();
    if failed > 0 {
        notes
            .say(format!("the simulation diverged in {}, which count as failed", counted(failed, "episode")));
    }
}

/// A name can mislead: `length` may be a pole's, and `terminal` one flag per episode.
/// Gives a key that seems to divide several episodes, and cannot be used.
fn demote_misfits(
    keys: &mut [KeyInfo],
    lane: &Lane,
    mapping: &Mapping,
    budget: &Budget,
    notes: &mut Notes,
) -> Option<String> {
    let (mut has_reward, mut divider) = (false, None);
    for key in keys.iter_mut() {
        let name = key.key.as_str();
        let fits = match key.meaning.value {
            Meaning::Observation | Meaning::Frames | Meaning::Action | Meaning::Other => true,
            Meaning::Reward => !std::mem::replace(&mut has_reward, true) || lane.is_per_row(name),
            // A padded lane with a length that cannot be right is an error, as its padding would be scored.
            Meaning::Lengths => match lane.slot {
                Some(slot) => tensor::count(&key.shape) == slot.lanes,
                None => episodes::lengths_of(lane, name, budget)
                    .is_ok_and(|lengths| lengths.iter().sum::<usize>() == lane.rows),
            },
            Meaning::Episode | Meaning::Environment => holds_ids(lane, name, key.meaning.value, budget),
            _ => lane.is_per_row(name),
        };
        if fits || keys::is_chosen(mapping, name) {
            continue;
        }
        // A seed or an agent's position is usually just that.
        if key.meaning.value != Meaning::Environment {
            notes.say(format!(
                "{} is not used as \"{}\", since its values do not fit that",
                quoted(name),
                key.meaning.value.label()
            ));
        }
        let divides = names::marks_boundaries(key.meaning.value) || key.meaning.value == Meaning::Lengths;
        if divides && key.shape[0] > 1 && key.shape[0] != lane.rows {
            divider = Some(key.key.clone());
        }
        key.meaning = Decided::new(Meaning::Other, "its values do not fit its name");
    }
    divider
}

/// Whether a key has one whole number per row. Those of environments must also repeat.
fn holds_ids(lane: &Lane, key: &str, meaning: Meaning, budget: &Budget) -> bool {
    let Ok(Some(Matrix { width: 1, values })) = lane.matrix(key, budget) else { return false };
    let distinct = || values.iter().map(|id| id.to_bits()).collect::<HashSet<_>>().len();
    values.iter().all(|id| id.fract() == 0.0)
        && (meaning == Meaning::Episode || distinct() * 2 <= values.len().max(2))
}

fn find_frames(keys: &mut [KeyInfo], lane: &Lane, mapping: &Mapping) -> Result<Vec<FrameSource>> {
    let mut sources = Vec::new();
    for key in keys.iter_mut().filter(|key| !key.key.to_lowercase().starts_with("next")) {
        let is_chosen = keys::is_chosen(mapping, &key.key);
        let is_named = key.meaning.value == Meaning::Frames;
        if !is_named && (is_chosen || !matches!(key.meaning.value, Meaning::Observation | Meaning::Other)) {
            continue;
        }
        let value = lane.get(&key.key).ok().flatten().filter(|value| tensor::len(value) >= Some(lane.rows));
        let shape = value.as_ref().and_then(tensor::shape).unwrap_or_default();
        let picture = shape.get(1..).unwrap_or_default();
        let is_picture =
            is_named || frames::looks_like_picture(picture, value.as_ref().and_then(tensor::element));
        let chosen = mapping.frame_layouts.iter().find(|(name, _)| *name == key.key);
        let layout =
            chosen.map(|(_, layout)| Decided::by_user(*layout)).or_else(|| frames::guess_layout(picture));
        match layout.filter(|_| is_picture) {
            Some(layout) => {
                let size = frames::arrange(picture, layout.value)?.size;
                if !is_named {
                    key.meaning =
                        Decided::new(Meaning::Frames, format!("each step has the shape {picture:?}"));
                }
                sources.push(FrameSource { key: key.key.clone(), layout, size });
            }
            None if is_named && is_chosen => {
                return unclear(format!(
                    "{} has shape {:?}, which is not a picture per step",
                    quoted(&key.key),
                    key.shape
                ));
            }
            None if is_named => {
                key.meaning = Decided::new(Meaning::Other, "its shape is not that of pictures")
            }
            None => {}
        }
    }
    Ok(sources)
}

fn guess_boundaries(keys: &[KeyInfo], parts: usize, time_axis: TimeAxis) -> Decided<Boundaries> {
    let is_flag =
        |key: &&KeyInfo| names::is_end_flag(key.meaning.value) || key.meaning.value == Meaning::Start;
    let flags: Vec<&str> = keys.iter().filter(is_flag).map(|key| key.key.as_str()).collect();
    if parts > 1 && time_axis == TimeAxis::Single {
        Decided::new(Boundaries::Structure, "each episode is stored apart")
    } else if let Some(key) = with_meaning(keys, Meaning::Episode).next() {
        Decided::new(Boundaries::EpisodeNumber, format!("{} numbers the episodes", quoted(key)))
    } else if let Some(key) = with_meaning(keys, Meaning::Lengths).next() {
        Decided::new(Boundaries::Lengths, format!("{} gives the episodes' lengths", quoted(key)))
    } else if !flags.is_empty() {
        Decided::new(Boundaries::Flags, format!("the file has {}", listed(&flags)))
    } else {
        Decided::new(Boundaries::Structure, "there are no flags, so each list of rewards is one episode")
    }
}

/// Rows that each hold one episode and then nothing are padded, though no lengths say so.
fn cut_padding(lanes: &[Lane], marks: &mut [Marks], budget: &Budget, notes: &mut Notes) {
    let masked: Option<Vec<_>> = lanes.iter().map(|lane| rows_before_mask(lane, budget)).collect();
    let why =
        if masked.is_some() { "that the mask leaves out" } else { "with no reward after the episodes' ends" };
    let Some(lengths) = masked.or_else(|| marks.iter().map(Marks::rows_before_padding).collect()) else {
        return;
    };
    let padding: usize = lanes.iter().zip(&lengths).map(|(lane, len)| lane.rows - len).sum();
    if padding > 0 {
        notes.say(format!("cut {} {why}, as padding", counted(padding, "row")));
        marks.iter_mut().zip(lengths).for_each(|(marks, len)| marks.cut_padding(len));
    }
}

/// The length of a mask's leading ones, if only zeros follow. `masks` is left alone, as it means "not done".
fn rows_before_mask(lane: &Lane, budget: &Budget) -> Option<usize> {
    let mask = ["mask", "valid", "filled"].iter().find_map(|key| lane.matrix(key, budget).ok()?)?;
    let len = mask.values.iter().take_while(|&&flag| flag == 1.0).count();
    (mask.width == 1 && mask.values[len..].iter().all(|&flag| flag == 0.0)).then_some(len)
}

fn sum_rewards(spans: &[Span], marks: &[Marks], notes: &mut Notes) -> Result<Episodes> {
    let (mut episodes, mut gaps) = (Episodes::default(), 0);
    for (index, span) in spans.iter().enumerate() {
        let mut sums = Vec::new();
        for (rewards, column) in marks[span.lane]
            .rewards
            .iter()
            .flat_map(|rewards| (0..rewards.width).map(move |column| (rewards, column)))
        {
            let finite = || {
                span.rows
                    .iter()
                    .map(|&row| rewards.at(row as usize, column))
                    .filter(|reward| reward.is_finite())
            };
            gaps += span.rows.len() - finite().count();
            sums.push(finite().reduce(|sum, reward| sum + reward).unwrap_or(f64::NAN));
        }
        let table = &mut episodes.all;
        if index == 0 {
            table.component_returns = vec![Vec::new(); sums.len().saturating_sub(1)];
        } else if sums.len().max(1) != table.component_returns.len() + 1 {
            return unclear("the episodes have different numbers of reward components");
        }
        table.returns.push(sums.first().copied().unwrap_or(f64::NAN));
        table
            .component_returns
            .iter_mut()
            .zip(sums.iter().skip(1))
            .for_each(|(column, sum)| column.push(*sum));
        table.lengths.push(span.rows.len() as u32);
        table.ends.push(span.ending.nearest_end());
        episodes.endings.push(span.ending);
    }
    if gaps > 0 {
        notes.say(format!(
            "the returns leave out {} missing or not finite",
            counted(gaps, "reward") + if gaps == 1 { " that is" } else { " that are" }
        ));
    }
    if let more @ 1.. = episodes.all.component_returns.len() {
        notes.say(format!("the reward has {} components, and the return is that of the first", more + 1));
    }
    if spans.is_empty() { unclear("it has no steps") } else { Ok(episodes) }
}

fn note_omissions(keys: &[KeyInfo], spans: &[Span], lanes: &[Lane], notes: &mut Notes) {
    if with_meaning(keys, Meaning::Reward).next().is_none() {
        notes.say("no key is known to hold rewards, so there are no returns; choose one if it does");
    }
    let unfinished = spans.iter().filter(|span| span.ending == Ending::Unfinished).count();
    if unfinished > 0 {
        notes.say(format!(
            "the statistics leave out {}, of which the file has only a part",
            counted(unfinished, "unfinished episode")
        ));
    }
    let (span, lane) = (&spans[0], &lanes[spans[0].lane]);
    for key in
        [Meaning::Observation, Meaning::Action].into_iter().flat_map(|meaning| with_meaning(keys, meaning))
    {
        match lane.get(key).ok().flatten().filter(|value| span.rows_in(value, lane).is_some()) {
            None => notes.say(format!("{} is not shown, as it lacks a row for each step", quoted(key))),
            Some(value) if components(&value) > limits::CHANNELS => {
                notes.say(format!(
                    "{} is not plotted, as it has over {} components",
                    quoted(key),
                    limits::CHANNELS
                ));
            }
            Some(_) => {}
        }
    }
}
