//! The requests that follow a first result, whose code the page fetches with the first.

use episcope_containers::blob::InputFile;
use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply as Reply, EngineRequest as Request};

use super::Session;
use crate::{Examiner, watch};

type Serve = fn(&mut Session, Request, &[InputFile]) -> Result<Reply, Problem>;

episcope_core::part!(FollowUps, "the code for watching a policy", Session::follow_up as Serve);

impl Session {
    fn follow_up(&mut self, request: Request, files: &[InputFile]) -> Result<Reply, Problem> {
        Ok(match request {
            Request::Play(env, seed, actions, states) => {
                let played = watch::play(&*episcope_envs::find(&env)?, seed, &actions, &states)?;
                Reply::Json(serde_json::to_string(&played).map_err(Problem::invalid)?)
            }
            Request::Visits(policy, job) => {
                Reply::Visited(watch::visits(self.prepare(policy, files)?.agent.clone(), &job)?)
            }
            Request::Starts(env, job) => Reply::Started(watch::starts(&*episcope_envs::find(&env)?, &job)?),
            Request::Expect(policy, seeds) => {
                Reply::Expected(Examiner::expectations(&self.load(&policy, files)?, &policy.options, &seeds)?)
            }
            Request::See(sight) => Reply::Seen(self.sights.frame(sight)?),
            _ => unreachable!("another part serves it"),
        })
    }
}
