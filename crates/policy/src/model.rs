//! What an importer makes of a file.

use episcope_core::policy::{Decided, HeadKind, ModelInfo, PolicyOptions, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::SettingValues;
use episcope_core::space::Space;

use crate::Result;
use crate::convolution::Trunk;
use crate::kernel::Kernel;
use crate::kernel::convolution::TrunkKernel;
use crate::network::Network;
use crate::preprocess::settings::ImageInput;

/// Episodes that are stepped together.
pub const LANES: usize = 64;
/// A picture is a large batch in itself, and its episodes are slow enough to share among workers.
pub const PIXEL_LANES: usize = 4;

/// A network at work on several episodes, holding the recurrent state of each. Buffers have one row per
/// lane; the rows and state of lanes that are not `active` may hold anything afterwards.
pub trait Inference {
    fn reset(&mut self, lane: usize);

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()>;

    /// Sets one element of a lane's state; see [`crate::feed`].
    fn feed(&mut self, _lane: usize, _place: usize, _value: f32) {}

    /// Whether a lane's output is NaN because no root of an implicit layer was found.
    fn is_unsolved(&self, _lane: usize) -> bool {
        false
    }
}

impl Inference for Kernel {
    fn reset(&mut self, lane: usize) {
        Kernel::reset(self, lane);
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        self.compute(active, inputs, outputs);
        Ok(())
    }

    fn feed(&mut self, lane: usize, place: usize, value: f32) {
        Kernel::feed(self, lane, place, value);
    }

    fn is_unsolved(&self, lane: usize) -> bool {
        Kernel::is_unsolved(self, lane)
    }
}

impl Inference for TrunkKernel {
    fn reset(&mut self, _: usize) {}

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        self.compute(active, inputs, outputs);
        Ok(())
    }
}

/// Ways to compute some of a model's outputs, side by side in the order asked for.
pub trait Graph {
    /// Fails with the reason why the graph has no small form.
    fn network(&self, outputs: &[usize]) -> Result<Network>;

    /// Runs the graph as it is, for graphs that tract can read.
    fn tract(&self, _outputs: &[usize], _lanes: usize) -> Result<Box<dyn Inference>> {
        Err(crate::refusal!("tract runs only ONNX files"))
    }

    /// The trunk of a convolutional checkpoint, and the graph that reads its features.
    fn convolutional(&self) -> Option<(&Trunk, &dyn Graph)> {
        None
    }

    /// The graph itself, if it starts by encoding NetHack's glyphs.
    fn encoded(&self) -> Option<&crate::glyphs::Encoded> {
        None
    }

    /// The critic that was saved with the policy, unless it is one of the outputs.
    fn critic(&self) -> Result<Option<crate::critic::Critic>> {
        Ok(None)
    }

    /// All that is needed to load the model again, and nothing else.
    fn packed(&self) -> Result<episcope_saved::packed::Weights>;
}

pub struct Model {
    pub info: ModelInfo,
    pub input_len: usize,
    /// Not counting recurrent state.
    pub outputs: Vec<Output>,
    pub recurrent: bool,
    pub declared: Declared,
    pub graph: Box<dyn Graph>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: String,
    pub width: usize,
    pub ending: Ending,
}

/// What the last operation tells about an output's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Integer,
    Tanh,
    Sigmoid,
    Softmax,
    Positive,
    /// Clipped, or a tanh that has been scaled.
    Bounded,
    Unbounded,
}

/// What the file itself says about how it is to be run.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub env: Option<String>,
    pub observation_space: Option<Space>,
    pub action_space: Option<Space>,
    pub image: Option<ImageInput>,
    /// Instead of `image`, where the environment gives pictures that need no preprocessing.
    pub ready_pictures: Option<ImageInput>,
    /// Values for [`crate::preprocess::settings::NAMES`], each group with its source.
    pub preprocessing: Vec<Decided<SettingValues>>,
    pub head: Option<HeadKind>,
    pub scaling: Option<Scaling>,
    /// Questions that do not always arise; see [`Self::open_doubts`].
    pub doubts: Vec<Question>,
    /// Its library does not say whether a last tanh is the action, or is mapped to the bounds.
    pub asks_about_tanh: bool,
    /// Those that arise only when actions are sampled.
    pub sampling_doubts: Vec<Question>,
    /// A user who chooses to rescale has thereby answered the doubt about `last`.
    pub rescaling_implies_no_tanh: bool,
    /// An entry of the observation that may be longer in the environment, and whose start is then taken.
    pub growing_entry: Option<&'static str>,
    /// See [`crate::head::Head::keeps_tiny_actions`].
    pub keeps_tiny_actions: bool,
    pub exploration_rate: Option<f32>,
    /// See [`crate::head::Sampler::StateDependent`].
    pub sde_deviations: Option<Vec<f32>>,
    pub trained_with_statistics: Option<bool>,
    /// May show whether it needs statistics, and which.
    pub last_steps: Option<crate::normalizer::evidence::LastSteps>,
    /// The name of a policy class that is no library's.
    pub custom_class: Option<String>,
    /// MuJoCo's tasks give doubles, and most others do not.
    pub observes_doubles: Option<bool>,
    /// Why it probably needs statistics, if that is unknown. With none given, this opens a question.
    pub statistics_doubt: Option<&'static str>,
    /// Statistics that were saved inside the file, and that the network does not apply itself.
    pub statistics: Option<crate::normalizer::Normalizer>,
    /// Raw observations from the end of training, one row each.
    pub last_observations: Vec<f32>,
    /// The outputs are the action, value and log-probability of a Stable-Baselines3 actor-critic.
    pub actor_critic_export: bool,
    /// Its family feeds it the observation and then the goal.
    pub takes_goal_last: bool,
    pub tasks: crate::tasks::Tasks,
    pub discount: Option<f64>,
    /// Why no environment may be guessed for it.
    pub needs: Option<String>,
    /// The first numbers of the observation to examine when there is no episode.
    pub usual_observation: Vec<f32>,
    pub fed_inputs: Vec<crate::feed::FedInput>,
    /// The name of an input for the legal actions, which is told that all are.
    pub action_mask: Option<String>,
    pub controller: Option<std::rc::Rc<crate::controller::Controller>>,
    /// It takes the place of the graph.
    pub table: Option<std::rc::Rc<crate::table::Table>>,
    pub warnings: Vec<String>,
}

impl Declared {
    /// The doubts that matter for these actions, and that the user's corrections do not settle.
    pub fn open_doubts(&self, actions: &Space, options: &PolicyOptions) -> Vec<Question> {
        let is_open = |doubt: &&Question| match doubt.option.as_str() {
            "env" => options.env.is_none(),
            "normalize" => options.normalize.is_none(),
            "scaling" => options.scaling.is_none() && actions.options().is_empty(),
            "head" => options.head.is_none(),
            "last" if self.rescaling_implies_no_tanh => options.scaling != Some(Scaling::Rescale),
            // With a Gaussian that is declared, these concern its mean.
            "last" | "max-action"
                if matches!(self.head, Some(HeadKind::Gaussian | HeadKind::SquashedGaussian)) =>
            {
                true
            }
            // What follows the last layer changes no choice among discrete actions, and a distribution implies it.
            _ => actions.options().is_empty() && options.head.is_none_or(|head| head == HeadKind::Action),
        };
        self.doubts.iter().filter(is_open).cloned().collect()
    }
}
