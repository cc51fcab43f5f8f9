//! A rollout that stays in its file, and the reading of it that is in force.

mod axes;
mod continuity;
mod doubts;
mod episodes;
mod frames;
mod goals;
mod keys;
mod lane;
mod layout;
mod metadata;
mod scoring;

use episcope_containers::Value;
use episcope_core::episode::{Channel, EpisodeTable, Trace};
use episcope_core::rollout::{Episodes, Frame, Mapping, Meaning, RolloutInfo};
use episcope_core::scoring::Scoring;
use episcope_core::text::counted;

pub(crate) use self::goals::APPLIED_GOAL_STD;
use self::goals::GoalKeys;
use self::lane::{Held, Lane};
use self::layout::Layout;
pub(crate) use self::metadata::Metadata;
use crate::error::{Result, unclear};
use crate::limits::{self, Budget};
use crate::notes::quoted;
use crate::structure::Fields;
use crate::tensor;

/// Other values with more components than this are not offered as plots.
const EXTRA_COMPONENTS: usize = 32;

/// What was read from the file, before any guess.
pub(crate) struct Stored {
    pub path: String,
    pub parts: Vec<Fields>,
    pub file_bytes: u64,
    pub metadata: Metadata,
    pub warnings: Vec<String>,
}

pub struct Rollout {
    stored: Stored,
    layout: Layout,
    goal_keys: GoalKeys,
    scoring: Scoring,
    held: Held,
}

impl Rollout {
    pub(crate) fn new(stored: Stored, mapping: Mapping) -> Result<Self> {
        let layout = Layout::infer(&stored, mapping)?;
        let mut rollout = Self {
            layout,
            stored,
            goal_keys: GoalKeys::default(),
            scoring: Scoring::default(),
            held: Held::default(),
        };
        rollout.score();
        Ok(rollout)
    }

    fn score(&mut self) {
        self.goal_keys = GoalKeys::find(
            &self.layout.info.keys,
            &self.layout.lanes[self.layout.spans[0].lane],
            &self.budget(),
        );
        self.goal_keys.explain(&mut self.layout.info.keys);
        if let Some(limit) = self.read_scoring() {
            self.limit_steps(limit);
        }
        self.add_measures();
    }

    /// With the goal's deviations, as the file has them.
    pub(crate) fn scoring(&self) -> (&Scoring, &[f64]) {
        (&self.scoring, &self.goal_keys.stds)
    }

    pub fn info(&self) -> &RolloutInfo {
        &self.layout.info
    }

    /// Reads the file again under these corrections. If they do not fit it, nothing changes.
    pub fn remap(&mut self, mapping: Mapping) -> Result<()> {
        self.layout = Layout::infer(&self.stored, mapping)?;
        self.score();
        Ok(())
    }

    /// Every episode. These are the numbers that `trace`, `extras` and `frame` take.
    pub fn episodes(&self) -> &Episodes {
        &self.layout.episodes
    }

    /// The episodes that count in statistics, which leaves out the unfinished.
    pub fn table(&self) -> EpisodeTable {
        self.layout.episodes.scored()
    }

    /// The states have a value after the last step only if the file has one. A missing reward is 0.
    pub fn trace(&self, episode: usize) -> Result<Trace> {
        let steps = self.span(episode)?.0.rows.len();
        let mut rewards = self.channels(episode, Meaning::Reward, limits::CHANNELS)?;
        rewards
            .iter_mut()
            .flat_map(|channel| &mut channel.values)
            .filter(|reward| !reward.is_finite())
            .for_each(|reward| *reward = 0.0);
        if rewards.is_empty() {
            rewards.push(Channel {
                name: "reward".into(),
                values: vec![f64::NAN; steps],
                ..Channel::default()
            });
        }
        Ok(Trace {
            total_return: self.layout.episodes.all.returns[episode],
            end: self.layout.episodes.all.ends[episode],
            rewards,
            actions: self.channels(episode, Meaning::Action, limits::CHANNELS)?,
            states: self.channels(episode, Meaning::Observation, limits::CHANNELS)?,
            disturbances: Vec::new(),
        })
    }

    /// The other numbers that the file has for each step, such as values and log probabilities.
    pub fn extras(&self, episode: usize) -> Result<Vec<Channel>> {
        self.channels(episode, Meaning::Other, EXTRA_COMPONENTS)
    }

    /// The picture from `info().frames[source]`. Only its own bytes are read.
    ///
    /// `step` may equal the episode's length. That gives the last picture again if the file has none after it.
    pub fn frame(&self, source: usize, episode: usize, step: usize) -> Result<Frame> {
        let (span, lane) = self.span(episode)?;
        let Some(source) = self.layout.info.frames.get(source) else {
            return unclear("the rollout has no such pictures");
        };
        let found = lane.get(&source.key)?.and_then(|value| Some((span.rows_in(&value, lane)?, value)));
        let Some((rows, value)) = found else {
            return unclear(format!("{} has no picture for each step of this episode", quoted(&source.key)));
        };
        match rows.get(step).or(rows.last().filter(|_| step == span.rows.len())) {
            Some(&row) => frames::read(&tensor::select(&value, 0, row)?, source.layout.value, &self.budget()),
            None => unclear(format!("the episode has only {}", counted(span.rows.len(), "step"))),
        }
    }

    /// For work that goes through most of the episodes.
    pub(crate) fn read_through<T>(&self, work: impl FnOnce() -> T) -> T {
        self.held.during(work)
    }

    fn budget(&self) -> Budget {
        Budget::for_file(self.stored.file_bytes)
    }

    fn span(&self, episode: usize) -> Result<(&episodes::Span, &Lane)> {
        match self.layout.spans.get(episode) {
            Some(span) => Ok((span, &self.layout.lanes[span.lane])),
            None => unclear(format!("the rollout has only {}", counted(self.layout.spans.len(), "episode"))),
        }
    }

    fn channels(&self, episode: usize, meaning: Meaning, most_components: usize) -> Result<Vec<Channel>> {
        let (span, lane) = self.span(episode)?;
        let mut channels = Vec::new();
        for key in keys::with_meaning(&self.layout.info.keys, meaning) {
            let Some(value) = lane.get(key)?.filter(|value| components(value) <= most_components) else {
                continue;
            };
            let Some(mut rows) = span.rows_in(&value, lane) else { continue };
            // The 3D player shows the joints after the last step too.
            if meaning != Meaning::Observation && !crate::names::is_joint_positions(key) {
                rows.truncate(span.rows.len());
            }
            let matrix = match lane.picked((key, &value), &rows, &self.held, &self.budget()) {
                Ok(matrix) => matrix,
                // What has no meaning need not be regular: a list of contacts, say.
                Err(crate::RecordError::Unclear(_)) if meaning == Meaning::Other => continue,
                Err(error) => return unclear(format!("{}: {error}", quoted(key))),
            };
            channels.extend((0..matrix.width).map(|column| Channel {
                name: if matrix.width == 1 { key.to_owned() } else { format!("{key}[{column}]") },
                unit: String::new(),
                values: (0..rows.len()).map(|row| matrix.at(row, column)).collect(),
            }));
        }
        Ok(channels)
    }
}

/// The number of values in each row.
fn components(value: &Value) -> usize {
    tensor::shape(value).and_then(|shape| shape.get(1..).map(tensor::count)).unwrap_or(usize::MAX)
}
