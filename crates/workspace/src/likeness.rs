//! What a user's robot looks like: asked of an engine that has its files, or else kept with a shared episode.

use episcope_core::robot::{Detail, RobotReply, RobotRequest};
use episcope_envs::robot::{bare, is_robot};
use episcope_saved::Snapshot;

use crate::trial::Runnable;
use crate::{Result, Workspace, expect_reply};

/// A fine one that came in a report would not fit a link.
const MOST_LINKED_BYTES: usize = 400_000;

impl Workspace {
    fn owner_of_robot(&self, env: &str) -> Option<Runnable> {
        let owner =
            self.policies().into_iter().find(|own| own.environments().any(|id| bare(id) == bare(env)))?;
        Some(owner.runnable(&Default::default()))
    }

    /// Whether the robot of an environment is here itself, and not only its likeness.
    pub fn has_robot_of(&self, env: &str) -> bool {
        self.owner_of_robot(env).is_some()
    }

    /// As the JSON that the 3D player draws.
    pub async fn likeness(&self, env: &str, detail: Detail) -> Result<String> {
        if let Some(owner) = self.owner_of_robot(env) {
            let answer = self.ask_robot(&owner, RobotRequest::Likeness(detail)).await;
            return expect_reply!(answer, RobotReply::Json(text) => text);
        }
        let sources = self.sources();
        let stored =
            sources.iter().flat_map(|source| &source.all_results).filter_map(|result| result.stored());
        let kept = stored.filter(|own| bare(&own.env) == bare(env)).find_map(|own| own.likeness.clone());
        Ok(kept
            .filter(|text| detail == Detail::Fine || text.len() <= MOST_LINKED_BYTES)
            .ok_or("the robot did not come with this episode; drop its folder to watch it")?)
    }

    /// Gives the first result of each robot that holds an episode what it takes to watch that.
    pub(crate) async fn add_likenesses(&self, snapshot: &mut Snapshot, detail: Detail) {
        let mut seen = Vec::new();
        for result in snapshot.runs_mut() {
            let robot = bare(&result.env).to_owned();
            result.likeness = None;
            if is_robot(&robot) && !result.traces.is_empty() && !seen.contains(&robot) {
                result.likeness = self.likeness(&robot, detail).await.ok();
                seen.push(robot);
            }
        }
    }
}
