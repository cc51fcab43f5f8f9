//! Stable-Baselines3 zips: `data` describes the policy, `policy.pth` holds its weights.

mod actor;
mod data;
mod weights;

use episcope_core::policy::ModelInfo;
use episcope_formats::archive::Archive;
use episcope_formats::blob::Blob;
use episcope_formats::torch;

use crate::model::{Graph, Inference, Model};
use crate::network::{Builder, Id, Network};
use crate::{Result, refusal};

pub fn from_zip(file: &Blob) -> Result<Model> {
    let archive = Archive::open(file)?;
    let version = archive.verified_bytes("_stable_baselines3_version").unwrap_or_default();
    let weights = Blob::from_bytes(archive.verified_bytes("policy.pth")?);
    from_members(&archive.verified_bytes("data")?, &weights, String::from_utf8_lossy(&version).trim())
}

pub fn from_members(data: &[u8], policy_pth: &Blob, version: &str) -> Result<Model> {
    let data = data::Data::parse(data)?;
    let state_dict = torch::load(policy_pth)?;
    let actor = actor::build(&data, weights::Weights::new(&state_dict))?;
    let version: String = version.chars().take(20).collect();
    Ok(Model {
        info: ModelInfo {
            origin: format!("{}, Stable-Baselines3 {version}", data.algorithm()).trim_end().to_owned(),
            architecture: actor.architecture,
            output_names: actor.outputs.iter().map(|output| output.name.clone()).collect(),
            has_tract: false,
        },
        input_len: actor.graph.builder.width(Builder::INPUT),
        outputs: actor.outputs,
        recurrent: !actor.graph.next_state.is_empty(),
        declared: actor.declared,
        graph: Box::new(actor.graph),
    })
}

struct BuiltGraph {
    builder: Builder,
    outputs: Vec<Id>,
    next_state: Vec<Id>,
}

impl Graph for BuiltGraph {
    fn network(&self, outputs: &[usize]) -> Result<Network> {
        let outputs: Vec<_> = outputs.iter().map(|&index| self.outputs[index]).collect();
        Ok(self.builder.clone().finish(&outputs, &self.next_state))
    }

    fn tract(&self, _: &[usize], _: usize) -> Result<Box<dyn Inference>> {
        Err(refusal!("tract runs only ONNX files"))
    }
}
