//! Which backend runs a job.

use episcope_core::policy::Setup;
use episcope_core::protocol::{EngineReply, EngineRequest, GpuInfo, PolicyRef};
use episcope_core::request::{Backend, BackendChoice, BackendTest, Job};
use leptos::prelude::*;

use super::Workspace;
use crate::files::Dropped;
use crate::workers::{ask_engine, cores, expect_reply};

pub(super) async fn find_gpu() -> Result<Option<GpuInfo>, String> {
    expect_reply!(ask_engine(EngineRequest::FindGpu, &[], &drop).await, EngineReply::Gpu(gpu) => gpu)
}

pub(super) async fn test_backends(
    policy: &PolicyRef,
    contents: &[Dropped],
    job: Job,
) -> Result<BackendTest, String> {
    match ask_engine(EngineRequest::TestBackends(policy.clone(), job), contents, &drop).await {
        Ok(EngineReply::GpuFailed(why)) => Ok(BackendTest::failed(why)),
        answer => expect_reply!(answer, EngineReply::BackendsTested(audition) => audition),
    }
}

pub(super) struct Chosen {
    pub backend: Backend,
    pub is_software: bool,
    pub warning: Option<String>,
}

impl Workspace {
    pub(super) async fn choose_backend(
        self,
        choice: BackendChoice,
        (policy, contents): (&PolicyRef, &[Dropped]),
        setup: &Setup,
        job: Job,
    ) -> Result<Chosen, String> {
        let gpu = if choice.may_use_gpu(setup, &job) { find_gpu().await? } else { None };
        let (mut backend, mut warning) = (choice.resolve(setup, gpu.as_ref())?, None);
        if (choice, backend) == (BackendChoice::Auto, Backend::Gpu) {
            let workers = self.workers.get_untracked().unwrap_or_else(cores);
            (backend, warning) = test_backends(policy, contents, job).await?.verdict(workers);
        }
        Ok(Chosen { backend, is_software: gpu.is_some_and(|gpu| gpu.software), warning })
    }
}
