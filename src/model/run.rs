//! The finished run of one policy on one environment, with all that a replay needs.

use episcope_core::episode::{EpisodeTable, Trace};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::report::Evaluation;
use episcope_core::request::RunSettings;
use episcope_core::statistics::Summary;
use episcope_envs::EnvSpec;

use crate::files::Dropped;
use crate::workers::{ask_engine, expect_reply};

#[derive(Debug)]
pub struct Run {
    pub id: u32,
    pub source: u32,
    pub name: String,
    pub colour: usize,
    pub env: &'static EnvSpec,
    pub evaluation: Evaluation,
    pub settings: RunSettings,
    /// The press of Run that made it.
    pub(super) batch: u32,
    pub(super) policy: PolicyRef,
    pub(super) contents: Vec<Dropped>,
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Run {
    pub fn table(&self) -> &EpisodeTable {
        &self.evaluation.table
    }

    pub fn summary(&self) -> &Summary {
        &self.evaluation.summary
    }

    pub fn seed(&self, episode: u32) -> u64 {
        self.evaluation.job.first_seed + u64::from(episode)
    }

    /// The first episode with the lowest return, among those within a range if one is given.
    pub fn worst_episode(&self, within: Option<(f64, f64)>) -> u32 {
        let episodes = (0..)
            .zip(&self.table().returns)
            .filter(|(_, value)| within.is_none_or(|(low, high)| (low..high).contains(*value)));
        episodes.min_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(episode, _)| episode)
    }

    /// Plays an episode again, on the backend that scored the run. It may lie beyond the run's last.
    pub async fn trace(&self, episode: u32) -> Result<Trace, String> {
        let request = EngineRequest::Replay(
            self.policy.clone(),
            self.evaluation.backend,
            self.evaluation.job.part(episode, 1),
        );
        match ask_engine(request, &self.contents, &drop).await {
            Ok(EngineReply::GpuFailed(why)) => Err(format!("{why}; run again to see this episode")),
            answer => expect_reply!(answer, EngineReply::Replayed(trace) => trace),
        }
    }
}
