//! What an environment's family answers for it.

use episcope_core::episode::{End, EpisodeTable, Success};
use episcope_core::request::DEFAULT_EPISODES;
use episcope_core::rollout::FrameSource;

use crate::{EnvSpec, maze, plants};

impl EnvSpec {
    /// How many episodes a drop starts with.
    pub fn usual_episodes(&self) -> u32 {
        match () {
            () if self.maze().is_some() || self.bridged().is_some() => 100,
            () if self.mujoco().is_some() => 32,
            () => DEFAULT_EPISODES,
        }
    }

    /// Whether its dynamics say more about a policy than its returns do.
    pub fn is_studied_first(&self) -> bool {
        self.family == plants::FAMILY
    }

    /// How many copies there are, if it runs in another process.
    pub fn remote_copies(&self) -> Option<usize> {
        Some(self.bridged()?.description.copies)
    }

    /// Pictures that only the environment itself can render.
    pub fn rendered(&self) -> &[FrameSource] {
        self.bridged().map_or(&[], |bridged| &bridged.pictures)
    }

    /// Why an episode that was played here ended, in a word or two.
    pub fn ending(&self, table: &EpisodeTable, row: usize, end: End) -> &'static str {
        match (end, table.is_lap(row).filter(|_| self.success == Some(Success::Lap))) {
            (End::Failed, _) => "failed",
            (End::Truncated, _) => "time limit",
            (End::Terminated, Some(true)) => "lap done",
            (End::Terminated, Some(false)) => "off field",
            (End::Terminated, None) => self.termination,
        }
    }

    /// Whether the user made it, by drawing or from a file.
    pub fn is_users_own(&self) -> bool {
        [maze::CUSTOM_ID, plants::LINEAR].contains(&self.base_id())
    }
}
