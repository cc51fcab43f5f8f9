//! Puts a checkpoint's layers together in the small form.

use std::rc::Rc;

use episcope_core::policy::ModelInfo;
use episcope_saved::packed;

use super::Checkpoint;
use episcope_policy::Result;
use episcope_policy::critic::Critic;
use episcope_policy::model::{Declared, Ending, Graph, Model, Output};
use episcope_policy::network::{Builder, Id, Network};
use episcope_policy::weights::Weights;

type BuildCritic = Box<dyn Fn(&Rc<Checkpoint>) -> Result<Critic>>;

pub struct Assembly<'a> {
    pub builder: Builder,
    pub weights: Weights<'a>,
    pub next_state: Vec<Id>,
    /// Called only when the critic is wanted.
    pub critic: Option<BuildCritic>,
    outputs: Vec<(Output, Id)>,
    checkpoint: &'a Rc<Checkpoint>,
}

impl<'a> Assembly<'a> {
    pub fn new(checkpoint: &'a Rc<Checkpoint>, input_len: usize, state_len: usize) -> Self {
        Self {
            builder: Builder::new(input_len, state_len),
            weights: Weights::new(&checkpoint.state_dict, "the checkpoint"),
            next_state: Vec::new(),
            critic: None,
            outputs: Vec::new(),
            checkpoint,
        }
    }

    pub fn affine(&mut self, weight: &str, bias: &str, input: Id) -> Result<Id> {
        let layer = self.weights.linear(weight, bias, self.builder.width(input))?;
        Ok(self.builder.dense(input, layer))
    }

    /// A `torch.nn.Linear` by its name.
    pub fn dense(&mut self, layer: &str, input: Id) -> Result<Id> {
        self.affine(&format!("{layer}.weight"), &format!("{layer}.bias"), input)
    }

    /// Gives the weights so far, and has all of them again, for layers that run a second time.
    pub fn renew_weights(&mut self) -> Weights<'a> {
        std::mem::replace(&mut self.weights, Weights::new(&self.checkpoint.state_dict, "the checkpoint"))
    }

    pub fn expose(&mut self, name: &str, id: Id, ending: Ending) {
        self.outputs.push((Output { name: name.into(), width: self.builder.width(id), ending }, id));
    }

    pub fn finish(self, origin: String, architecture: String, declared: Declared) -> Model {
        let Self { builder, next_state, outputs, checkpoint, critic, .. } = self;
        let (outputs, ids): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let output_names = outputs.iter().map(|output| output.name.clone()).collect();
        Model {
            info: ModelInfo { origin, architecture, output_names, ..ModelInfo::default() },
            input_len: builder.width(Builder::INPUT),
            outputs,
            recurrent: !next_state.is_empty(),
            declared,
            graph: Box::new(Assembled {
                builder,
                outputs: ids,
                next_state,
                critic,
                checkpoint: checkpoint.clone(),
            }),
        }
    }
}

struct Assembled {
    builder: Builder,
    outputs: Vec<Id>,
    next_state: Vec<Id>,
    critic: Option<BuildCritic>,
    checkpoint: Rc<Checkpoint>,
}

impl Graph for Assembled {
    fn network(&self, outputs: &[usize]) -> Result<Network> {
        let outputs: Vec<_> = outputs.iter().map(|&index| self.outputs[index]).collect();
        Ok(self.builder.clone().finish(&outputs, &self.next_state))
    }

    fn critic(&self) -> Result<Option<Critic>> {
        self.critic.as_ref().map(|build| build(&self.checkpoint)).transpose()
    }

    fn packed(&self) -> Result<packed::Weights> {
        self.checkpoint.packed()
    }
}
