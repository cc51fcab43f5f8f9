//! Stable-Baselines3 zips: `data` describes the policy, `policy.pth` holds its weights.

mod actor;
mod critic;
mod data;
mod dictionary;
mod lstm;
mod pixels;
mod unread;

use episcope_core::policy::ModelInfo;
use episcope_formats::archive::Archive;
use episcope_formats::blob::Blob;
use episcope_formats::{Value, torch};
use episcope_saved::packed::{Tensor, Weights};

use crate::model::{Graph, Model};
use crate::network::{Builder, Id, Network};
use crate::{Result, weights};

pub fn from_zip(file: &Blob) -> Result<Model> {
    let archive = Archive::open(file)?;
    let version = archive.verified_bytes("_stable_baselines3_version").unwrap_or_default();
    let weights = Blob::from_bytes(archive.verified_bytes("policy.pth")?);
    from_members(&archive.verified_bytes("data")?, &weights, String::from_utf8_lossy(&version).trim())
}

pub fn from_members(data: &[u8], policy_pth: &Blob, version: &str) -> Result<Model> {
    from_state_dict(data, torch::load(policy_pth)?, version)
}

pub fn from_tensors(data: &str, tensors: Vec<Tensor>, version: &str) -> Result<Model> {
    from_state_dict(data.as_bytes(), weights::state_dict(tensors)?, version)
}

fn from_state_dict(data: &[u8], state_dict: Value, version: &str) -> Result<Model> {
    let data = data::Data::parse(data)?;
    let mut weights = weights::Weights::new(&state_dict, "policy.pth");
    let trunk = pixels::trunk(&data, &mut weights)?;
    let mut actor = actor::build(&data, weights, trunk.as_ref())?;
    pixels::declare(&data, trunk.is_some(), &mut actor.declared);
    let version: String = version.chars().take(20).collect();
    let model = Model {
        info: ModelInfo {
            origin: format!("{}, Stable-Baselines3 {version}", data.algorithm()).trim_end().to_owned(),
            architecture: actor.architecture,
            output_names: actor.outputs.iter().map(|output| output.name.clone()).collect(),
            step: data.number("num_timesteps").map(|steps| steps as u64),
            ..ModelInfo::default()
        },
        input_len: actor.graph.builder.width(Builder::INPUT),
        outputs: actor.outputs,
        recurrent: !actor.graph.next_state.is_empty(),
        declared: actor.declared,
        graph: Box::new(Sb3Graph { built: actor.graph, data, state_dict, version }),
    };
    Ok(trunk.into_iter().fold(model, Model::behind))
}

struct BuiltGraph {
    builder: Builder,
    outputs: Vec<Id>,
    next_state: Vec<Id>,
}

struct Sb3Graph {
    built: BuiltGraph,
    data: data::Data,
    state_dict: Value,
    version: String,
}

impl Graph for Sb3Graph {
    fn network(&self, outputs: &[usize]) -> Result<Network> {
        let outputs: Vec<_> = outputs.iter().map(|&index| self.built.outputs[index]).collect();
        Ok(self.built.builder.clone().finish(&outputs, &self.built.next_state))
    }

    fn critic(&self) -> Result<Option<crate::critic::Critic>> {
        critic::build(&self.data, weights::Weights::new(&self.state_dict, "policy.pth"))
    }

    fn packed(&self) -> Result<Weights> {
        // A critic with convolutions of its own is never run.
        let is_run = |name: &str| {
            self.data.image_shape().is_none()
                || !unread::is_critic(name)
                || name.starts_with("mlp_extractor.")
        };
        let tensors = weights::tensors(&self.state_dict, |name| !unread::is_target(name) && is_run(name))?;
        Ok(Weights::Sb3 { data: self.data.essentials()?, version: self.version.clone(), tensors })
    }
}
