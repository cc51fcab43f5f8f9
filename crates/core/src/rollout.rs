//! A saved rollout: what its keys mean, where its episodes lie, and its pictures.

use serde::{Deserialize, Serialize};

use crate::episode::{End, EpisodeTable};
use crate::measure::Measure;
use crate::policy::Decided;
use crate::setting::{Setting, SettingValues};

crate::choice! {
    /// What a key or column holds.
    Meaning {
        Observation = "observation", "Observation";
        Frames = "frames", "Pictures";
        Action = "action", "Action";
        Reward = "reward", "Reward";
        Terminated = "terminated", "Real end";
        Truncated = "truncated", "Time limit";
        Done = "done", "Either end";
        Start = "start", "Start of an episode";
        Episode = "episode", "Episode number";
        Lengths = "lengths", "Episode lengths";
        /// Tells apart the rows of environments that share one table.
        Environment = "environment", "Parallel environment";
        Other = "other", "Other";
    }
}

crate::choice! {
    /// How the axes of the rewards are read.
    TimeAxis {
        /// A second axis, if any, holds the components of a vector reward.
        Single = "single", "One row per step";
        First = "first", "Time first: [steps, environments]";
        Second = "second", "Time second: [episodes, steps]";
    }
}

crate::choice! {
    /// What divides the steps into episodes.
    Boundaries {
        /// Each entry, group or row of rewards is one episode.
        Structure = "structure", "As stored";
        EpisodeNumber = "episode-number", "By episode number";
        Lengths = "lengths", "By episode lengths";
        Flags = "flags", "By end and start flags";
    }
}

crate::choice! {
    /// How the axes of one step's picture are read.
    FrameLayout {
        ColourLast = "colour-last", "Colour, channels last";
        ColourFirst = "colour-first", "Colour, channels first";
        GreyLast = "grey-last", "Grey, stacked last";
        GreyFirst = "grey-first", "Grey, stacked first";
    }
}

crate::choice! {
    Ending {
        Terminated = "terminated", "Terminated";
        Truncated = "truncated", "Time limit";
        /// The file does not say why the episode ended.
        Ended = "ended", "Ended";
        /// The recording holds only a part of the episode.
        Unfinished = "unfinished", "Unfinished";
        /// The simulation diverged.
        Failed = "failed", "Failed";
    }
}

crate::choice! {
    /// What the numbers that a file calls rewards are.
    Rewards {
        Totals = "totals", "A total for each episode";
        Steps = "steps", "A reward for each step";
    }
}

crate::choice! {
    DecimalMark {
        Point = "point", "The point is the decimal mark";
        Comma = "comma", "The comma is the decimal mark";
    }
}

/// The user's corrections. Whatever is left out is inferred, given the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub meanings: Vec<(String, Meaning)>,
    pub time_axis: Option<TimeAxis>,
    pub boundaries: Option<Boundaries>,
    /// Whether the row after each end is a vector environment's reset, and so not a step.
    pub drop_reset_rows: Option<bool>,
    /// The steps after which an episode ended without a flag; 0 if none did.
    pub time_limit: Option<u32>,
    pub frame_layouts: Vec<(String, FrameLayout)>,
    /// This and the decimal mark count only when a file is opened.
    pub rewards: Option<Rewards>,
    pub decimal_mark: Option<DecimalMark>,
    /// Named as in [`crate::scoring::SCORING_FLAGS`], and `horizon`.
    pub scoring: SettingValues,
}

impl Mapping {
    pub fn set_meaning(&mut self, key: &str, meaning: Meaning) {
        self.meanings.retain(|(other, _)| other != key);
        self.meanings.push((key.to_owned(), meaning));
    }

    pub fn set_frame_layout(&mut self, key: &str, layout: FrameLayout) {
        self.frame_layouts.retain(|(other, _)| other != key);
        self.frame_layouts.push((key.to_owned(), layout));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyInfo {
    pub key: String,
    /// As stored; that of the first episode where each is stored apart.
    pub shape: Vec<usize>,
    pub meaning: Decided<Meaning>,
}

/// A key that holds pictures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameSource {
    pub key: String,
    pub layout: Decided<FrameLayout>,
    pub size: FrameSize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolloutInfo {
    pub path: String,
    /// The environment's id, if the file names it.
    pub env: Option<String>,
    pub episodes: usize,
    pub unfinished: usize,
    pub steps: u64,
    pub has_rewards: bool,
    pub keys: Vec<KeyInfo>,
    pub time_axis: Decided<TimeAxis>,
    pub boundaries: Decided<Boundaries>,
    pub drop_reset_rows: Decided<bool>,
    pub frames: Vec<FrameSource>,
    /// One pair per action component, if the file states them.
    pub action_bounds: Vec<(f64, f64)>,
    pub scoring: RecordedScoring,
    /// The corrections in force.
    pub mapping: Mapping,
    /// What was skipped or left out.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedScoring {
    pub settings: Vec<Setting>,
    pub in_force: SettingValues,
    /// Why there are no measures. It is also among the warnings.
    pub error: Option<String>,
}

impl RolloutInfo {
    /// Which of its pictures a policy was given: a stack if there is one, else its observations.
    pub fn observed_frames(&self) -> Option<usize> {
        let is_observed = |key: &String| {
            self.keys.iter().any(|own| own.key == *key && own.meaning.value == Meaning::Observation)
        };
        let rank =
            |index: &usize| (self.frames[*index].size.planes > 1, is_observed(&self.frames[*index].key));
        (0..self.frames.len()).rev().max_by_key(rank)
    }
}

/// Every episode of a rollout, in file order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episodes {
    /// Its `ends` are only the nearest match to `endings`. Without rewards, its returns are NaN.
    pub all: EpisodeTable,
    pub endings: Vec<Ending>,
}

impl From<End> for Ending {
    fn from(end: End) -> Self {
        match end {
            End::Terminated => Self::Terminated,
            End::Truncated => Self::Truncated,
            End::Failed => Self::Failed,
        }
    }
}

impl Ending {
    pub fn nearest_end(self) -> End {
        match self {
            Self::Terminated => End::Terminated,
            Self::Failed => End::Failed,
            _ => End::Truncated,
        }
    }
}

impl Episodes {
    /// The episodes that count in return statistics.
    pub fn scored_rows(&self) -> Vec<u32> {
        let is_scored =
            |row: &usize| self.endings[*row] != Ending::Unfinished && self.all.returns[*row].is_finite();
        (0..self.all.len()).filter(is_scored).map(|row| row as u32).collect()
    }

    /// Row `i` of this table is episode `scored_rows()[i]`.
    pub fn scored(&self) -> EpisodeTable {
        fn pick<T: Copy>(column: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| column[row as usize]).collect()
        }
        let rows = self.scored_rows();
        let measure = |all: &Measure| Measure { name: all.name.clone(), values: pick(&all.values, &rows) };
        EpisodeTable {
            returns: pick(&self.all.returns, &rows),
            lengths: pick(&self.all.lengths, &rows),
            ends: pick(&self.all.ends, &rows),
            component_returns: self.all.component_returns.iter().map(|column| pick(column, &rows)).collect(),
            measures: self.all.measures.iter().map(measure).collect(),
            ..EpisodeTable::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameSize {
    pub width: usize,
    pub height: usize,
    /// 1 for grey, 3 for RGB.
    pub channels: usize,
    /// The number of stacked pictures. The last is usually the newest.
    pub planes: usize,
}

/// The picture, or stack of pictures, of one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub size: FrameSize,
    /// In the order plane, row, column, channel.
    pub pixels: Vec<u8>,
    /// The stored values that 0 and 255 stand for.
    pub range: (f64, f64),
}

impl Frame {
    /// Spreads each grey plane over all levels, as Matplotlib's `imshow` does.
    pub fn stretched_if(mut self, is_wanted: bool) -> Self {
        let planes = self.pixels.chunks_mut((self.size.width * self.size.height).max(1));
        for plane in planes.filter(|_| is_wanted && self.size.channels == 1) {
            let (low, high) =
                plane.iter().fold((255, 0), |(low, high), &level| (level.min(low), level.max(high)));
            let span = u32::from(high - low).max(1);
            plane.iter_mut().for_each(|level| *level = (u32::from(*level - low) * 255 / span) as u8);
        }
        self
    }

    pub fn plane(&self, index: usize) -> Option<&[u8]> {
        self.pixels.chunks((self.size.width * self.size.height * self.size.channels).max(1)).nth(index)
    }
}
