#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::tree::Nothing;
use episcope_core::episode::{EpisodeTable, Trace};
use episcope_core::policy::{Pairing, PolicyOptions};
use episcope_core::protocol::Discovery;
use episcope_core::request::{Job, Probe, ProbeReply};
use episcope_core::setting::SettingValues;
use episcope_core::study::{EpisodeOutcome, Study};
use episcope_engine::{Agent, Loaded, Simulator};
use episcope_gpu::{Gpu, Program};

use episcope_testing::fixture;
use pollster::block_on;

pub fn file(path: &str, bytes: impl Into<Vec<u8>>) -> InputFile {
    InputFile { path: path.into(), data: Blob::from_bytes(bytes.into()) }
}

pub fn read(path: &Path) -> InputFile {
    file(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
}

pub fn policy_bytes(relative: &str) -> Vec<u8> {
    std::fs::read(fixture("policies").join(relative)).unwrap()
}

/// A policy, its external weights if it has any, and its statistics.
pub fn files(model: &Path, statistics: Option<&Path>) -> Vec<InputFile> {
    let weights = model.with_extension("onnx.data");
    [Some(model), weights.exists().then_some(&weights), statistics].into_iter().flatten().map(read).collect()
}

pub fn discover(files: &[InputFile]) -> Discovery {
    episcope_importers::discover(files, &[], &Nothing)
}

pub fn try_agent(files: &[InputFile], options: &PolicyOptions) -> Result<Rc<Agent>, String> {
    let discovery = discover(files);
    let policy = discovery.policies.first().ok_or_else(|| format!("{:?}", discovery.others))?;
    assert!(policy.statistics.as_ref().is_none_or(|(_, pairing)| *pairing == Pairing::Certain));
    let loaded = Loaded::read(policy, files, &options.answers).map_err(|error| error.to_string())?;
    Agent::new(&Rc::new(loaded), options).map(Rc::new).map_err(|error| error.to_string())
}

/// The options that must be set before it runs.
pub fn asked(files: &[InputFile], options: &PolicyOptions) -> Vec<String> {
    let loaded = Loaded::read(&discover(files).policies[0], files, &options.answers);
    let error = loaded.and_then(|loaded| Agent::new(&Rc::new(loaded), options)).err();
    error.iter().flat_map(|error| error.questions()).map(|question| question.option.clone()).collect()
}

pub fn agent(files: &[InputFile], options: &PolicyOptions) -> Rc<Agent> {
    try_agent(files, options).unwrap_or_else(|error| panic!("{}: {error}", files[0].path))
}

pub fn fixture_agent(relative: &str, options: &PolicyOptions) -> Rc<Agent> {
    agent(&files(&fixture("policies").join(relative), None), options)
}

/// From `name=value name=value`.
pub fn answers(text: &str) -> SettingValues {
    text.split(' ')
        .filter_map(|pair| pair.split_once('='))
        .fold(SettingValues::default(), |all, (name, value)| all.with(name, value))
}

pub fn answering(text: &str) -> PolicyOptions {
    PolicyOptions { answers: answers(text), ..PolicyOptions::default() }
}

pub fn study(agent: &Agent, settings: &str) -> Study {
    episcope_studies::Plan::strictly(agent.env.clone(), &answers(settings), false).unwrap().study
}

/// A controller, with the `params.json` of the first folder in its path.
pub fn run_files(root: &Path, model: &str) -> Vec<InputFile> {
    let params = format!("{}/params.json", model.split('/').next().unwrap());
    [model, &params]
        .into_iter()
        .filter_map(|path| Some(file(path, std::fs::read(root.join(path)).ok()?)))
        .collect()
}

pub fn job(agent: &Agent, episodes: usize) -> Job {
    Job { first_seed: 0, episodes: episodes as u32, horizon: agent.env.horizon, stochastic: false }
}

static GPU: LazyLock<Option<Gpu>> = LazyLock::new(|| block_on(Gpu::find()));

pub enum Runner {
    Cpu(Box<Simulator>),
    Gpu(Program),
}

impl Runner {
    pub fn cpu(agent: &Rc<Agent>) -> Self {
        Self::Cpu(Simulator::of(agent.clone()).unwrap().into())
    }

    pub fn gpu(agent: &Rc<Agent>) -> Self {
        let gpu = GPU.as_ref().expect("these tests need an adapter; Mesa's software Vulkan driver will do");
        Self::Gpu(block_on(agent.compile(gpu)).unwrap())
    }

    /// The CPU, and the GPU if it can run the policy.
    pub fn all(agent: &Rc<Agent>) -> Vec<Self> {
        let gpu = agent.setup.gpu_obstacle.is_none().then(|| Self::gpu(agent));
        std::iter::once(Self::cpu(agent)).chain(gpu).collect()
    }

    pub fn run(&mut self, job: &Job) -> Result<EpisodeTable, String> {
        match self {
            Self::Cpu(simulator) => Ok(simulator.run(job, &mut drop).map_err(|error| error.to_string())?),
            Self::Gpu(program) => {
                Ok(block_on(program.run(job, &mut drop)).map_err(|error| error.to_string())?)
            }
        }
    }

    pub fn replay(&mut self, job: &Job) -> Trace {
        match self {
            Self::Cpu(simulator) => simulator.replay(job).unwrap(),
            Self::Gpu(program) => block_on(program.replay(job)).unwrap(),
        }
    }

    /// Every trial.
    pub fn study(&mut self, study: &Study) -> Result<Vec<EpisodeOutcome>, String> {
        let trials: Vec<_> = (0..study.trials()).collect();
        match self {
            Self::Cpu(simulator) => Ok(simulator.study(study, &trials).map_err(|error| error.to_string())?),
            Self::Gpu(program) => {
                Ok(block_on(program.study(study, &trials)).map_err(|error| error.to_string())?)
            }
        }
    }

    pub fn probe(&mut self, observations: Vec<Vec<f32>>, sequential: bool, stochastic: bool) -> ProbeReply {
        let probe = Probe { observations, sequential, stochastic, seed: 0 };
        match self {
            Self::Cpu(simulator) => simulator.probe(&probe).unwrap(),
            Self::Gpu(program) => block_on(program.probe(&probe)).unwrap(),
        }
    }
}
