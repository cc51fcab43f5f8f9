//! A policy as the user sees it: its files, what was inferred about it, and corrections.

use serde::{Deserialize, Serialize};

use crate::choice;
use crate::choice::Choice;
use crate::preprocess::{ActionMapping, Preprocessing};
use crate::problem::Problem;
use crate::question::Question;
use crate::request::Actions;
use crate::scoring::Scoring;
use crate::setting::{Flag, FlagKind, Setting, SettingValues, choices};

choice! {
    /// What the network's output means.
    HeadKind {
        Action = "action", "The action itself";
        Logits = "logits", "Logits";
        Probabilities = "probabilities", "Probabilities";
        QValues = "q-values", "Q-values";
        Gaussian = "gaussian", "Gaussian";
        SquashedGaussian = "squashed-gaussian", "Squashed Gaussian (tanh)";
        Beta = "beta", "Beta";
    }
}

choice! {
    /// How a continuous action is brought within the environment's bounds.
    Scaling {
        Clip = "clip", "Clipped to the bounds";
        Rescale = "rescale", "Rescaled to the bounds";
    }
}

choice! {
    /// What the second output of a Gaussian head holds.
    Spread {
        LogStd = "log-std", "Log of the standard deviation";
        Std = "std", "Standard deviation";
    }
}

choice! {
    /// What computes the network on the CPU.
    Runtime {
        Kernels = "kernels", "Episcope's fast code";
        Tract = "tract", "The general ONNX runtime";
    }
}

choice! {
    /// How the kernels round a multiplication and the addition after it: each, or both at once.
    Arithmetic {
        Fused = "fused", "Once for each product and sum";
        Plain = "plain", "After each operation";
    }
}

/// What [`PolicyOptions::set`] takes.
pub const POLICY_FLAGS: &[Flag] = &[
    Flag::new("head", "KIND", "What the output means").of(FlagKind::OneOf(choices::<HeadKind>)),
    Flag::new("outputs", "NAME,NAME", "The outputs that the head reads, in order").of(FlagKind::Names),
    Flag::new("scaling", "KIND", "How a continuous action is brought within the bounds")
        .of(FlagKind::OneOf(choices::<Scaling>)),
    Flag::new("spread", "KIND", "What a Gaussian head's second output holds")
        .of(FlagKind::OneOf(choices::<Spread>)),
    Flag::new(NORMALIZE, "BOOL", "Whether to apply the observation statistics").of(FlagKind::Truth),
    Flag::new("runtime", "KIND", "What computes an ONNX graph or a convolutional network on the CPU")
        .of(FlagKind::OneOf(choices::<Runtime>)),
    Flag::new(ARITHMETIC, "KIND", "How the CPU rounds: fused or plain [default: the faster one here]"),
    Flag::new(WRAPPERS, "KIND", "Which of training's changes to the environment to make: known or none"),
    Flag::new(
        "action-bounds",
        "KIND",
        "For a policy with other action bounds than the environment: rescale or keep",
    ),
    Flag::new(
        "policy-class",
        "KIND",
        "standard runs a custom Stable-Baselines3 policy as the class with its layers",
    ),
    Flag::new("layers", "NAME,NAME", "The layers or modules of a state dict that give the action, in order"),
    Flag::new("activation", "KIND", "The activation between a state dict's layers: tanh, relu, elu, …"),
    Flag::new("last", "KIND", "What follows a state dict's last layer: none or tanh"),
    Flag::new("max-action", "X", "The factor of a Tianshou actor's tanh"),
    Flag::new(
        "norms",
        "PLACE",
        "Where a state dict's norm layers lie: before or after the activation, or unused",
    ),
    Flag::new(
        "unused",
        "ignore",
        "Run a checkpoint without the tensors or parameters that have no known use",
    ),
    Flag::new(
        "obs-clip",
        "LIMIT",
        "The limit of observations normalised by a checkpoint's own statistics, or none",
    ),
    Flag::new("grey", "KIND", "How pictures are made grey: no, opencv or gymnasium"),
    Flag::new("resize", "HxW", "The size to which pictures are reduced"),
    Flag::new("frame-skip", "N", "The steps for which each action is held"),
    Flag::new("frame-stack", "N", "The observations that make one input"),
    Flag::new("stack-start", "KIND", "What a stack holds at the start: repeat or zeros"),
    Flag::new("pixel-scale", "KIND", "The range of pixel values: bytes (0 to 255), unit (0 to 1) or signed"),
    Flag::new("channel-order", "KIND", "Where the channels lie: first, last or frames"),
    Flag::new("action-mapping", "KIND", "merged (steer, and gas or brake) or unmerged (steer, gas, brake)"),
    Flag::new("record", "BOOL", "Have the bridge keep every step of an environment that runs in Python"),
    Flag::new("policy-task", "TASK", "Which policy of a multi-task file acts: main, 0, 1, …"),
    Flag::new(
        "env-task",
        "TASK",
        "The task that is scored: main, 0, 1, … [default: the acting policy's own]",
    ),
    Flag::new("plant", "ID", "The plant that an RNN or REN controller was designed on"),
    Flag::new("normed", "BOOL", "Whether that controller sees observations divided by their limits"),
    Flag::new("factor", "F", "The factor of that controller's plant"),
    Flag::new("state-size", "N", "The states of a controller in convex form"),
    Flag::new(
        "previous-action",
        "KIND",
        "What an ONNX input for the previous action gets: applied or chosen",
    ),
    Flag::new("feed", "INPUT=SOURCE,…", "What inputs of an ONNX graph get: observation, zeros, an output, …"),
    Flag::new("agent", "NAME", "The agent within a checkpoint of several: agent or adversary_agent"),
    Flag::new(
        "inputs",
        "KEY,KEY",
        "What a flat policy takes of a goal task, in order: observation,desired_goal",
    ),
    Flag::new("time-feature", "BOOL", "Whether the time that is left follows the observation"),
    Flag::new("bins", "RULE;RULE", "How a Q-table bins each observed number, as in floor(-1.2,0.6,20)"),
    Flag::new("lake", "ROWS", "Your own map of FrozenLake, as in SFF/FHF/FFG"),
    Flag::new(crate::robot::TASK, "FILE", "A robot's task.json, in place of the contract that came with it"),
    Flag::new(crate::robot::MODEL, "NAME", "Which of several MuJoCo models is the robot's scene"),
    Flag::new("temperature", "T", "What scales the noise of a Flax actor's sampled actions"),
    Flag::new("image-scale", "KIND", "What an ONNX graph's image of grid cells takes: codes or tenths"),
];

/// Corrections. What is `None` is inferred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PolicyOptions {
    pub env: Option<String>,
    pub head: Option<HeadKind>,
    /// The network outputs that feed the head, in order.
    pub outputs: Option<Vec<String>>,
    pub scaling: Option<Scaling>,
    pub spread: Option<Spread>,
    /// Whether to apply the observation statistics.
    pub normalize: Option<bool>,
    pub runtime: Option<Runtime>,
    /// Settings that only some kinds of policy have.
    pub answers: SettingValues,
    /// No correction: the run's [`crate::request::RunSettings::scoring`], on its way to the engine.
    pub scoring: SettingValues,
}

impl PolicyOptions {
    /// Takes an option, or the answer to a [`Question`]. `None` takes it back.
    pub fn set(&mut self, name: &str, text: Option<&str>) -> Result<(), Problem> {
        fn choice<T: Choice>(name: &str, text: Option<&str>) -> Result<Option<T>, Problem> {
            text.map(T::parse)
                .transpose()
                .map_err(|why| why.worded(|why| format!("The option '{name}': {why}.")))
        }
        match name {
            "env" => self.env = text.map(Into::into),
            "head" => self.head = choice(name, text)?,
            "outputs" => {
                self.outputs = text.map(|names| names.split(',').map(|name| name.trim().into()).collect())
            }
            "scaling" => self.scaling = choice(name, text)?,
            "spread" => self.spread = choice(name, text)?,
            "runtime" => self.runtime = choice(name, text)?,
            NORMALIZE => {
                self.normalize = text
                    .map(str::parse)
                    .transpose()
                    .or(Err("The option 'normalize' must be true or false."))?
            }
            _ => self.answers.set(name, text.map(Into::into)),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PolicyFormat {
    Sb3Zip,
    /// The `policy.pth` of an unpacked zip, with `data` beside it.
    Sb3Unpacked,
    Onnx,
    /// Tensors without a graph; its parts are the files that describe it.
    Checkpoint,
    /// As a link or workspace holds it.
    Packed,
}

/// How sure it is that a statistics file belongs to a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pairing {
    /// Chosen by the user, named after the policy, or given together with it alone.
    Certain,
    /// Merely near it.
    Nearby,
    /// Near it, but named for something else, or not among the files that the user gave.
    Unlikely,
}

/// The paths of the files that make up one policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyFiles {
    pub format: PolicyFormat,
    pub model: String,
    /// Files that may hold more of the model, such as `.onnx.data`.
    pub parts: Vec<String>,
    pub statistics: Option<(String, Pairing)>,
    /// The trainer's `config.yml` and `args.yml`.
    pub configs: Vec<String>,
    /// The models, meshes and contracts among which its robot may be.
    pub robot: Vec<String>,
}

impl PolicyFiles {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let statistics = self.statistics.iter().map(|(path, _)| path);
        std::iter::once(&self.model)
            .chain(&self.parts)
            .chain(statistics)
            .chain(&self.configs)
            .chain(&self.robot)
    }

    /// An ONNX file among the parts holds a critic.
    pub fn critic(&self) -> Option<&String> {
        self.parts.iter().rfind(|path| path.to_lowercase().ends_with(".onnx"))
    }
}

/// A value in force, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decided<T> {
    pub value: T,
    pub reason: String,
}

impl<T> Decided<T> {
    pub fn new(value: T, reason: impl Into<String>) -> Self {
        Self { value, reason: reason.into() }
    }

    pub fn by_user(value: T) -> Self {
        Self::new(value, "your choice")
    }
}

/// What the file holds, whichever environment it is run on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// The algorithm or exporter, with its version.
    pub origin: String,
    /// Layer sizes or inputs, outputs and state, in brief.
    pub architecture: String,
    pub output_names: Vec<String>,
    pub has_tract: bool,
    /// The first 16 hexadecimal digits of the SHA-256 of the original file and its external weights.
    pub hash: String,
    /// What its importer asks or infers.
    pub settings: Vec<Setting>,
    /// What its importer must know before it may run.
    pub questions: Vec<Question>,
    /// How long it had been trained, in the trainer's own unit.
    pub step: Option<u64>,
    /// The policies that it holds besides the main one.
    pub sub_tasks: usize,
    /// The environment's name and the seed, as a log directory states them.
    pub training_run: Option<(String, u64)>,
}

/// A setting, and the fact in [`Setup::made_with`] that holds only on the CPU.
pub const ARITHMETIC: &str = "arithmetic";
pub const NORMALIZE: &str = "normalize";
/// The fact in [`Setup::made_with`] that names what training had and the user left out.
pub const WITHOUT: &str = "without";
pub const WRAPPERS: &str = "wrappers";

/// How a policy will be run on one environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub env: Decided<String>,
    pub head: Decided<HeadKind>,
    pub outputs: Vec<String>,
    pub scaling: Option<Decided<Scaling>>,
    pub spread: Option<Decided<Spread>>,
    pub normalize: Decided<bool>,
    pub runtime: Decided<Runtime>,
    pub preprocessing: Preprocessing,
    pub action_mapping: ActionMapping,
    /// The episodes that a worker plays side by side.
    pub lanes: usize,
    /// How actions are sampled, or `None` if there is nothing to sample.
    pub sampling: Option<String>,
    /// Whether actions are sampled unless the user says otherwise.
    pub usually_sampled: bool,
    /// Why the GPU cannot run this policy, if it cannot.
    pub gpu_obstacle: Option<String>,
    pub multiplications_per_step: u64,
    /// What the policy is given, unless that is the observation as it comes.
    pub input: Option<String>,
    pub scoring: Scoring,
    /// What the numbers depend on besides the policy and the job, such as a simulator's version. Links
    /// carry these, so they are short and never private.
    pub made_with: Vec<(String, String)>,
    pub warnings: Vec<String>,
    /// While there are any, the rest of this only stands in for their answers.
    pub questions: Vec<Question>,
    /// Those that matter only when actions are sampled.
    pub sampling_questions: Vec<Question>,
}

impl Setup {
    /// The warnings that go with a run, or the questions that keep it from starting.
    pub fn check(&self, actions: Actions) -> Result<Vec<String>, Vec<Question>> {
        let is_sampled = actions.are_sampled(self);
        let when_sampling = self.sampling_questions.iter().filter(|_| is_sampled);
        let questions: Vec<_> = self.questions.iter().chain(when_sampling).cloned().collect();
        let greedy = (is_sampled && self.sampling.is_none())
            .then(|| "This policy has nothing to sample, so its actions are greedy.".into());
        if questions.is_empty() {
            Ok(self.warnings.iter().cloned().chain(greedy).collect())
        } else {
            Err(questions)
        }
    }
}
