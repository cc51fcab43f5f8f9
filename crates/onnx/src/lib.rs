//! ONNX policies. tract runs any graph; dense and recurrent ones are also translated into the small form
//! of [`episcope_policy::network`], and checked against tract.

mod compare;
mod critic;
mod dictionary;
mod draft;
mod ending;
mod entries;
mod inline;
mod lower;
mod operators;
mod pixels;
mod proto;
mod runner;
mod signature;
mod translate;
mod wiring;

use std::rc::Rc;

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::choice::Choice;
use episcope_core::policy::ModelInfo;
use episcope_core::setting::{Form, SettingValues};
use episcope_policy::feed::{FedInput, PreviousAction};
use episcope_policy::kernel::Kernel;
use episcope_policy::model::{Declared, Graph, Inference, LANES, Model, Output, PIXEL_LANES};
use episcope_policy::network::Network;
use episcope_policy::preprocess::settings::ImageInput;
use episcope_policy::{Result, refusal};
use episcope_saved::packed::Weights;

pub use crate::critic::CriticFile;
use crate::lower::Target;
pub use crate::operators::accepted;
pub use crate::pixels::trunk;
use crate::proto::Proto;
use crate::runner::Runner;
use crate::signature::Signature;
use crate::wiring::Given;

episcope_core::choice! {
    /// Whether the policy was trained on normalised observations, and where their statistics are.
    Statistics {
        Required = "required", "In a file of their own";
        Inside = "inside", "In the graph";
        None = "none", "It was trained without";
    }
}

/// `parts` are the files beside the model that may hold its weights.
pub fn load(file: &Blob, parts: &[InputFile], answers: &SettingValues) -> Result<Model> {
    let (saved, mut form) = (Proto::read(file, parts)?, Form::new(answers));
    let maze = if entries::are_stated(&saved) { None } else { dictionary::flatten(&saved, &mut form)? };
    let (flat, observation_space) = match maze {
        Some(flat) => (Some(flat), None),
        None => entries::flatten(&saved)?.map_or((None, None), |(flat, space)| (Some(flat), space)),
    };
    let flat = flat.or_else(|| (saved.inputs().count() > 1).then(|| saved.clone()));
    let (mut proto, saved) = if let Some(flat) = flat { (flat, Some(saved)) } else { (saved, None) };
    let wiring = wiring::decide(&mut proto, &mut form)?;
    let (action_mask, signature) = (wiring.action_mask.clone(), Signature::of(wiring)?);
    let fed = signature.fed();
    let has_action = fed.iter().any(|(.., kind)| *kind == Given::Action);
    let previous =
        has_action.then(|| form.choice("previous-action", "Previous action", PreviousAction::Applied));
    let fed_input = |(name, places, kind): (&str, _, _)| FedInput {
        name: name.into(),
        places,
        action: previous.filter(|_| kind == Given::Action),
    };
    let fed_inputs = fed.into_iter().map(fed_input).collect();
    form.check().map_err(|why| refusal!("{why}"))?;
    // An output ends as the branch does that is taken.
    let branches = proto.graph.node.iter().any(|node| matches!(&*node.op_type, "If" | "Where"));
    let names: Vec<_> = signature.outputs.iter().map(|port| port.name.as_str()).collect();
    let taken = branches
        .then(|| proto.lowered(&signature.inputs(), signature.batch, &names, Target::Kernels).ok())
        .flatten();
    let describe = |port: &signature::Port| Output {
        name: port.name.clone(),
        width: port.row_len(),
        ending: ending::of(taken.as_ref().unwrap_or(&proto), &port.name, port.datum_type),
    };
    let outputs: Vec<_> = signature.outputs.iter().map(describe).collect();
    let declared = Declared {
        env: proto.metadata("episcope.env").map(Into::into),
        head: declared_choice(&proto, "episcope.head")?,
        scaling: declared_choice(&proto, "episcope.scaling")?,
        image: ImageInput::of(&signature.observation.shape),
        preprocessing: pixels::preprocessing(&proto, &signature.observation),
        trained_with_statistics: declared_choice(&proto, "episcope.normalize")?
            .map(|statistics: Statistics| statistics == Statistics::Required),
        action_mask,
        observation_space,
        fed_inputs,
        actor_critic_export: signature.is_actor_critic(),
        ..Declared::default()
    };
    Ok(Model {
        info: ModelInfo {
            origin: proto.origin(),
            architecture: signature.to_string(),
            output_names: outputs.iter().map(|output| output.name.clone()).collect(),
            has_tract: true,
            settings: form.settings,
            questions: form.questions,
            ..ModelInfo::default()
        },
        input_len: signature.observation.row_len(),
        outputs,
        recurrent: !signature.states.is_empty(),
        declared,
        graph: Box::new(OnnxGraph { proto, saved, signature }),
    })
}

fn declared_choice<T: Choice>(proto: &Proto, key: &str) -> Result<Option<T>> {
    proto.metadata(key).map(T::parse).transpose().map_err(|error| refusal!("in its metadata, {key}: {error}"))
}

struct OnnxGraph {
    proto: Proto,
    /// The model as it was, if `proto` has been rewritten.
    saved: Option<Proto>,
    signature: Signature,
}

impl OnnxGraph {
    fn runner(&self, outputs: &[usize], batch: usize, lanes: usize) -> Result<Runner> {
        Runner::new(&self.proto, &self.signature, outputs, batch, lanes)
    }

    fn takes_pictures(&self) -> bool {
        ImageInput::of(&self.signature.observation.shape).is_some()
    }

    fn width(&self, outputs: &[usize]) -> usize {
        outputs.iter().map(|&index| self.signature.outputs[index].row_len()).sum()
    }

    fn agree(
        &self,
        outputs: &[usize],
        candidate: &mut dyn Inference,
        reference: &mut Runner,
    ) -> Result<bool> {
        let fed: Vec<_> = self.signature.fed().into_iter().flat_map(|(_, places, _)| places).collect();
        compare::agree(candidate, reference, self.signature.observation.row_len(), self.width(outputs), &fed)
    }
}

impl Graph for OnnxGraph {
    fn packed(&self) -> Result<Weights> {
        Ok(Weights::Onnx(self.saved.as_ref().unwrap_or(&self.proto).essentials()))
    }

    fn network(&self, outputs: &[usize]) -> Result<Network> {
        if self.takes_pictures() {
            return Err(refusal!("it takes pictures"));
        }
        if self.signature.batch > 1 {
            return Err(refusal!("its batch size is fixed at {}", self.signature.batch));
        }
        let network = translate::network(&self.proto, &self.signature, outputs)?;
        let mut kernel = Kernel::new(Rc::new(network.clone()), compare::EPISODES);
        if self.agree(outputs, &mut kernel, &mut self.runner(outputs, 1, compare::EPISODES)?)? {
            Ok(network)
        } else {
            Err(refusal!("the kernels did not give tract's results"))
        }
    }

    fn tract(&self, outputs: &[usize], lanes: usize) -> Result<Box<dyn Inference>> {
        let lanes = lanes.max(compare::EPISODES);
        let mut as_saved = self.runner(outputs, self.signature.batch, lanes)?;
        if self.takes_pictures() {
            let batched = || {
                Runner::new(
                    &pixels::convolving_by_picture(&self.proto),
                    &self.signature,
                    outputs,
                    PIXEL_LANES,
                    lanes,
                )
            };
            let can_batch = self.signature.is_dynamic && self.signature.states.is_empty();
            return Ok(match can_batch.then(batched) {
                Some(Ok(batched)) => pixels::Unpadded::or_single(
                    as_saved,
                    batched,
                    self.signature.observation.row_len(),
                    self.width(outputs),
                ),
                _ => Box::new(as_saved),
            });
        }
        // A batch axis that is only nominally dynamic, or mixes rows, must not change any result.
        if self.signature.is_dynamic
            && let Ok(mut batched) = self.runner(outputs, LANES, lanes)
            && self.agree(outputs, &mut batched, &mut as_saved).unwrap_or(false)
        {
            return Ok(Box::new(batched));
        }
        Ok(Box::new(as_saved))
    }
}
