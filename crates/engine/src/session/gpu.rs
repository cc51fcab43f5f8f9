//! The requests that need an adapter, whose code the page fetches with the first.

use std::pin::Pin;

use episcope_containers::blob::InputFile;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply as Reply, EngineRequest as Request, PolicyRef, Progress};
use episcope_gpu::{Gpu, GpuError, Program};

use super::Session;
use crate::rollout::add_pushes;
use crate::{Simulator, test_backends};

type Pending<'a> = Pin<Box<dyn Future<Output = Result<Reply, Problem>> + 'a>>;
type Serve =
    for<'a> fn(&'a mut Session, Request, &'a [InputFile], &'a mut dyn FnMut(Progress)) -> Pending<'a>;

episcope_core::part!(OnGpu, "the code for the GPU", serve as Serve);

fn serve<'a>(
    session: &'a mut Session,
    request: Request,
    files: &'a [InputFile],
    report: &'a mut dyn FnMut(Progress),
) -> Pending<'a> {
    Box::pin(session.reply_on_gpu(request, files, report))
}

fn gpu_problem(error: GpuError) -> Problem {
    match error {
        GpuError::Policy(cause) => cause.into(),
        GpuError::Device(cause) => Problem::new(ProblemKind::Gpu, cause),
    }
}

impl Session {
    async fn reply_on_gpu(
        &mut self,
        request: Request,
        files: &[InputFile],
        report: &mut dyn FnMut(Progress),
    ) -> Result<Reply, Problem> {
        let Some(policy) = request.policy().cloned() else {
            return Ok(Reply::Gpu(self.gpu().await.map(|gpu| gpu.info)));
        };
        let agent = self.prepare(policy.clone(), files)?.agent.clone();
        let program = self.program(policy, files).await?;
        let reply = match request {
            Request::TestBackends(_, job) => {
                test_backends(&mut Simulator::of(agent)?, program, &job).await.map(Reply::BackendsTested)
            }
            Request::Run(.., job) => program.run(&job, report).await.map(Reply::Ran),
            Request::Replay(.., job) => {
                program.replay(&job).await.map(|trace| Reply::Replayed(add_pushes(trace, &agent, &job)))
            }
            Request::Study(.., study, trials) => program.study(&study, &trials).await.map(Reply::Studied),
            Request::Probe(.., probe) => program.probe(&probe).await.map(Reply::Probed),
            _ => unreachable!("another part serves it"),
        };
        reply.map_err(gpu_problem)
    }

    async fn gpu(&mut self) -> Option<Gpu> {
        if self.gpu.is_none() {
            self.gpu = Gpu::find().await;
        }
        self.gpu.clone()
    }

    async fn program(&mut self, policy: PolicyRef, files: &[InputFile]) -> Result<&Program, Problem> {
        let gpu = self
            .gpu()
            .await
            .ok_or_else(|| Problem::new(ProblemKind::Gpu, "the GPU is no longer available"))?;
        let prepared = self.prepare(policy, files)?;
        let program = match prepared.program.take() {
            Some(program) => program,
            None => prepared.agent.compile(&gpu).await.map_err(gpu_problem)?,
        };
        Ok(prepared.program.insert(program))
    }
}
