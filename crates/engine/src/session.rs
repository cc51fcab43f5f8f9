//! Serves requests, keeping the last policy and the GPU so that the chunks of a run reuse them.

mod follow_ups;
mod gpu;
mod studies;

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef, Progress};
use episcope_core::request::Backend;
use episcope_core::robot::{RobotReply, RobotRequest};
use episcope_core::setting::SettingValues;
use episcope_envs::{Env, EnvSpec};
use episcope_gpu::{Gpu, Program};
use episcope_policy::PolicyError;

pub use self::follow_ups::FollowUps;
pub use self::gpu::OnGpu;
pub use self::studies::Studies;
use crate::rollout::add_pushes;
use crate::{
    Agent, Examiner, Link, Loaded, Remote, Sights, Simulator, fetch_observations, robot, try_answers,
};

/// What an engine cannot reach by itself: physics that is a program of its own, and Python.
pub trait Platform: Link {
    /// After this, [`episcope_envs::mujoco::compile`] works.
    fn load_mujoco(&self) -> impl Future<Output = Result<(), Problem>>;

    /// Called before any step is taken in `env`.
    fn load_physics(&self, env: &EnvSpec) -> impl Future<Output = Result<(), Problem>>;
}

#[derive(Default)]
pub struct Session {
    loaded: Option<(u64, SettingValues, Rc<Loaded>)>,
    prepared: Option<Prepared>,
    /// The Policy tab turns from one policy to the next at every step. The last was used last.
    examiners: Vec<(PolicyRef, Examiner)>,
    gpu: Option<Gpu>,
    sights: Sights,
    live: Option<robot::Live>,
}

struct Prepared {
    policy: PolicyRef,
    agent: Rc<Agent>,
    simulator: Option<Simulator>,
    program: Option<Program>,
    remote: Option<Remote>,
}

impl Session {
    pub async fn serve(
        &mut self,
        platform: &impl Platform,
        request: EngineRequest,
        files: &[InputFile],
        report: &mut dyn FnMut(Progress),
    ) -> Result<EngineReply, Problem> {
        let reply = self.reply(platform, request, files, report).await;
        if reply.as_ref().is_err_and(|problem| problem.kind == ProblemKind::Gpu) {
            // The next request asks for a new device.
            (self.gpu, self.prepared) = (None, None);
        }
        episcope_envs::mujoco::take_fatal_error().inspect_err(|_| *self = Self::default()).and(reply)
    }

    /// Drops all but the policy as it was read, and the GPU.
    pub fn start_over(&mut self) {
        *self = Self { loaded: self.loaded.take(), gpu: self.gpu.take(), ..Self::default() };
    }

    async fn reply(
        &mut self,
        platform: &impl Platform,
        mut request: EngineRequest,
        files: &[InputFile],
        report: &mut dyn FnMut(Progress),
    ) -> Result<EngineReply, Problem> {
        use {EngineReply as Reply, EngineRequest as Request};
        if request.policy().is_some_and(|policy| self.lacks_mujoco_for(policy, files)) {
            platform.load_mujoco().await?;
        }
        if let Some(env) = self.simulated_env(&request, files)? {
            platform.load_physics(&env).await?;
        }
        if let Request::Run(policy, Backend::Cpu, job) | Request::Replay(policy, Backend::Cpu, job) = &request
            && let Some(remote) = self.remote(policy, files)?
        {
            return Ok(match request {
                Request::Replay(..) => Reply::Replayed(remote.replay(platform, job).await?),
                _ => match remote.run(platform, job, report).await {
                    Ok(table) => Reply::Ran(table),
                    Err(broken) => Reply::Interrupted(broken.table, broken.why),
                },
            });
        }
        if let Request::Examine(_, question) = &mut request
            && let Some(recording) = &mut question.recording
        {
            fetch_observations(platform, recording).await?;
        }
        Ok(match request {
            Request::Describe(policy) => {
                let loaded = match self.load(&policy, files) {
                    Err(PolicyError::Unsettled(why, info)) => {
                        return Ok(Reply::Described(
                            *info,
                            Box::new(Err(Problem::new(ProblemKind::Unsettled, why))),
                        ));
                    }
                    loaded => loaded?,
                };
                let (mut info, options) = (loaded.model.info.clone(), policy.options.clone());
                let setup = self.prepare(policy, files).map(|prepared| prepared.agent.setup.clone());
                info.questions =
                    setup.as_ref().err().map(|error| error.questions().to_vec()).unwrap_or_default();
                let setup =
                    if info.questions.is_empty() { setup } else { Agent::describe(&loaded, &options) };
                Reply::Described(info, Box::new(setup.map_err(Into::into)))
            }
            Request::TryAnswers(policy, mut questions) => {
                let setup =
                    self.load(&policy, files).and_then(|loaded| Agent::describe(&loaded, &policy.options));
                if let Some(env) = setup.ok().and_then(|setup| episcope_envs::find(&setup.env.value).ok()) {
                    platform.load_physics(&env).await?;
                }
                try_answers(&mut questions, &policy.options, &|own| {
                    Loaded::read(&policy.files, files, &own.answers)
                });
                Reply::Tried(questions)
            }
            Request::Pack(policy) => Reply::Packed(self.load(&policy, files)?.pack()?),
            Request::Robot(policy, RobotRequest::Manifest) if self.load(&policy, files)?.robot.is_none() => {
                Reply::Robot(RobotReply::Manifest(None))
            }
            Request::Robot(policy, request) => {
                let (loaded, mut live) = (self.load(&policy, files)?, self.live.take());
                let mut agent = || Ok(self.prepare(policy.clone(), files)?.agent.clone());
                let reply =
                    robot::Driving::get()?(request, (&loaded, &policy.options), &mut agent, &mut live);
                self.live = live;
                Reply::Robot(reply?)
            }
            Request::Run(policy, Backend::Cpu, job) => {
                Reply::Ran(self.simulator(policy, files)?.run(&job, report)?)
            }
            Request::Replay(policy, Backend::Cpu, job) => {
                let agent = self.prepare(policy.clone(), files)?.agent.clone();
                Reply::Replayed(add_pushes(self.simulator(policy, files)?.replay(&job)?, &agent, &job))
            }
            Request::Probe(policy, Backend::Cpu, probe) => {
                Reply::Probed(self.simulator(policy, files)?.probe(&probe)?)
            }
            Request::Play(..)
            | Request::Visits(..)
            | Request::Starts(..)
            | Request::Expect(..)
            | Request::See(_) => FollowUps::get()?(self, request, files)?,
            Request::Examine(..)
            | Request::MapStates(..)
            | Request::Search(..)
            | Request::Controller(..)
            | Request::Study(_, Backend::Cpu, ..) => Studies::get()?(self, request, files, report)?,
            Request::FindGpu
            | Request::TestBackends(..)
            | Request::Run(_, Backend::Gpu, _)
            | Request::Replay(_, Backend::Gpu, _)
            | Request::Probe(_, Backend::Gpu, _)
            | Request::Study(_, Backend::Gpu, ..) => OnGpu::get()?(self, request, files, report).await?,
        })
    }

    /// Whatever keeps a policy from loading is reported when the request is served.
    fn lacks_mujoco_for(&mut self, policy: &PolicyRef, files: &[InputFile]) -> bool {
        !policy.files.robot.is_empty()
            && !episcope_envs::mujoco::is_installed()
            && self
                .load(policy, files)
                .is_ok_and(|loaded| loaded.robot.as_ref().is_some_and(|robot| robot.has_model()))
    }

    /// The environment in which a request takes steps, whose physics may have to be fetched first.
    fn simulated_env(
        &mut self,
        request: &EngineRequest,
        files: &[InputFile],
    ) -> Result<Option<Env>, PolicyError> {
        Ok(match request {
            EngineRequest::Play(env, ..) | EngineRequest::Starts(env, _) => episcope_envs::find(env).ok(),
            EngineRequest::Examine(_, question) => {
                let evaluated = question.recording.as_ref().filter(|recording| recording.seed.is_some());
                evaluated.and_then(|recording| episcope_envs::find(&recording.env).ok())
            }
            EngineRequest::Run(policy, ..)
            | EngineRequest::Replay(policy, ..)
            | EngineRequest::Expect(policy, _)
            | EngineRequest::Search(policy, _)
            | EngineRequest::Probe(policy, ..) => {
                Some(self.prepare(policy.clone(), files)?.agent.env.clone())
            }
            _ => None,
        })
    }

    fn load(&mut self, policy: &PolicyRef, files: &[InputFile]) -> Result<Rc<Loaded>, PolicyError> {
        let loaded = match self.loaded.take() {
            Some((version, answers, loaded))
                if version == policy.version && answers == policy.options.answers =>
            {
                loaded
            }
            _ => Rc::new(Loaded::read(&policy.files, files, &policy.options.answers)?),
        };
        self.loaded = Some((policy.version, policy.options.answers.clone(), loaded.clone()));
        Ok(loaded)
    }

    fn prepare(&mut self, policy: PolicyRef, files: &[InputFile]) -> Result<&mut Prepared, PolicyError> {
        let prepared = match self.prepared.take() {
            Some(prepared) if prepared.policy == policy => prepared,
            _ => {
                let agent = Rc::new(Agent::new(&self.load(&policy, files)?, &policy.options)?);
                Prepared { policy, agent, simulator: None, program: None, remote: None }
            }
        };
        Ok(self.prepared.insert(prepared))
    }

    fn simulator(&mut self, policy: PolicyRef, files: &[InputFile]) -> Result<&mut Simulator, PolicyError> {
        let prepared = self.prepare(policy, files)?;
        let simulator =
            prepared.simulator.take().map_or_else(|| Simulator::of(prepared.agent.clone()), Ok)?;
        Ok(prepared.simulator.insert(simulator))
    }

    /// Absent unless the environment runs in Python.
    fn remote(
        &mut self,
        policy: &PolicyRef,
        files: &[InputFile],
    ) -> Result<Option<&mut Remote>, PolicyError> {
        let Prepared { agent, remote, .. } = self.prepare(policy.clone(), files)?;
        if remote.is_none() && agent.env.is_remote() {
            *remote = Some(Remote::new(agent.clone(), &policy.options)?);
        }
        Ok(remote.as_mut())
    }
}
