//! The requests that go beyond scoring and watching a policy, whose code the page fetches with the first.

use episcope_containers::blob::InputFile;
use episcope_core::examination::MOST_EXAMINED;
use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply as Reply, EngineRequest as Request, PolicyRef, Progress};
use episcope_policy::PolicyError;

use super::Session;
use crate::Examiner;

type Serve = fn(&mut Session, Request, &[InputFile], &mut dyn FnMut(Progress)) -> Result<Reply, Problem>;

episcope_core::part!(Studies, "the code for studying a policy", Session::study as Serve);

impl Session {
    fn study(
        &mut self,
        request: Request,
        files: &[InputFile],
        report: &mut dyn FnMut(Progress),
    ) -> Result<Reply, Problem> {
        Ok(match request {
            Request::Examine(policy, question) => {
                Reply::Examined(self.examiner(policy, files)?.examine(&question)?)
            }
            Request::MapStates(policy, answers, state, settings) => Reply::StatesMapped(Box::new(
                self.examiner(policy, files)?.map_states(&answers, state.as_deref(), &settings)?,
            )),
            Request::Search(policy, request) => self.simulator(policy, files)?.search(*request, report)?,
            Request::Controller(policy, probes) => {
                Reply::Controller(self.load(&policy, files)?.controller(&probes)?)
            }
            Request::Study(policy, _, study, trials) => {
                Reply::Studied(self.simulator(policy, files)?.study(&study, &trials)?)
            }
            _ => unreachable!("another part serves it"),
        })
    }

    fn examiner(&mut self, policy: PolicyRef, files: &[InputFile]) -> Result<&mut Examiner, PolicyError> {
        let examiner = match self.examiners.iter().position(|(other, _)| *other == policy) {
            Some(position) => self.examiners.remove(position).1,
            None => Examiner::new(&self.load(&policy, files)?, &policy.options)?,
        };
        let kept = self.examiners.len().min(MOST_EXAMINED - 1);
        self.examiners.drain(..self.examiners.len() - kept);
        self.examiners.push((policy, examiner));
        Ok(&mut self.examiners[kept].1)
    }
}
