//! Stable-Baselines3 zips: `data` describes the policy, `policy.pth` holds its weights.

mod actor;
mod critic;
mod crossq;
mod data;
mod dictionary;
mod last_steps;
mod lstm;
mod pixels;
pub(crate) mod policy_file;
mod sbx;
mod unread;

use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_containers::{Value, torch};
use episcope_core::policy::ModelInfo;
use episcope_core::setting::Form;
use episcope_saved::packed::{Tensor, Weights};

use crate::discover::Tree;
use crate::importer::{Candidate, Claim, Importer};
use episcope_containers::sniff::Kind;
use episcope_core::policy::PolicyFormat;
use episcope_policy::model::{Graph, Model};
use episcope_policy::network::{Builder, Id, Network};
use episcope_policy::normalizer::evidence::LastSteps;
use episcope_policy::{Result, refusal, weights};

const OPTIMISERS: [&str; 2] = ["policy.optimizer.pth", "actor.optimizer.pth"];

/// Also those that were unpacked.
pub(crate) struct Zips;

impl Importer for Zips {
    fn claim(&self, file: &Candidate, tree: &Tree) -> Option<Claim> {
        Some(match (file.kind?, file.name.as_str()) {
            (Kind::Sb3Zip, _) => Claim::Policy(PolicyFormat::Sb3Zip, Vec::new()),
            (Kind::TorchSave, "policy.pth") => {
                Claim::Policy(PolicyFormat::Sb3Unpacked, vec![tree.find(file.path, 0, "data")?])
            }
            (Kind::Text, "data") => Claim::Companion,
            _ => return None,
        })
    }
}

pub fn from_zip(file: &Blob) -> Result<Model> {
    let archive = Archive::open(file)?;
    let (mut data, version) = data_of(&archive)?;
    if !archive.contains("policy.pth") {
        let state_dict = sbx::state_dict(&mut data)?;
        return from_state_dict(data, state_dict, &version);
    }
    let weights = Blob::from_bytes(archive.verified_bytes("policy.pth")?);
    // Only a doubt about normalisation is worth reading so large a member for.
    if let Some(last) = last_steps::read(&data, &version).filter(|last| last.were_normalised().is_none()) {
        let bytes = OPTIMISERS.iter().find_map(|name| archive.verified_bytes(name).ok());
        let optimiser = bytes.and_then(|bytes| torch::load(&Blob::from_bytes(bytes)).ok());
        data.set_input_powers(optimiser.and_then(|own| last_steps::input_powers(&own, last.bounds.len())));
    }
    from_state_dict(data, torch::load(&weights)?, &version)
}

fn data_of(archive: &Archive) -> Result<(data::Data, String)> {
    let version = archive.verified_bytes("_stable_baselines3_version").unwrap_or_default();
    Ok((
        data::Data::parse(&archive.verified_bytes("data")?)?,
        String::from_utf8_lossy(&version).trim().into(),
    ))
}

/// Reads no weights.
pub fn last_steps_of(file: &Blob) -> Option<LastSteps> {
    let (data, version) = data_of(&Archive::open(file).ok()?).ok()?;
    last_steps::read(&data, &version)
}

/// The algorithm, and the attributes that the model was saved with. Reads no weights.
pub(crate) fn attributes_of(file: &Blob) -> Option<(&'static str, serde_json::Value)> {
    let (data, _) = data_of(&Archive::open(file).ok()?).ok()?;
    Some((data.algorithm_by_module(), data.into_attributes()))
}

/// Asks about a policy whose class is not a library's, and may act in any way.
pub fn ask_about_class(model: &Model, form: &mut Form) {
    let Some(class) = &model.declared.custom_class else { return };
    let choices = vec![("standard".into(), "Run it as the standard class".into())];
    form.among("policy-class", "Custom class", choices, None);
    form.because("its code is not in the file");
    form.question(&format!(
        "Its policy class, {class:.60}, is a custom one, whose code is not in the file. If it changes how actions are computed, export it to ONNX. Does it act as the standard class with the same layers?"
    ));
}

pub fn from_members(data: &[u8], policy_pth: &Blob, version: &str) -> Result<Model> {
    from_state_dict(data::Data::parse(data)?, torch::load(policy_pth)?, version)
}

pub fn from_tensors(data: &str, tensors: Vec<Tensor>, version: &str) -> Result<Model> {
    from_state_dict(data::Data::parse(data.as_bytes())?, weights::state_dict(tensors)?, version)
}

fn from_state_dict(data: data::Data, state_dict: Value, version: &str) -> Result<Model> {
    if data.policy_class().contains("maskable") {
        return Err(refusal!(
            "MaskablePPO acts through the environment's action_masks(), which are not applied here; play it in Python, and save the episodes with episcope_bridge.record"
        ));
    }
    let mut weights = weights::Weights::new(&state_dict, "policy.pth");
    let trunk = pixels::trunk(&data, &mut weights)?;
    let mut actor = actor::build(&data, weights, trunk.as_ref())?;
    pixels::declare(&data, &mut actor.declared);
    actor.declared.last_steps = last_steps::read(&data, version);
    let version: String = version.chars().take(20).collect();
    let library = if data.policy_class().starts_with("sbx.") {
        "SBX on Stable-Baselines3"
    } else {
        "Stable-Baselines3"
    };
    let model = Model {
        info: ModelInfo {
            origin: format!("{}, {library} {version}", data.algorithm()).trim_end().to_owned(),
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

    fn critic(&self) -> Result<Option<episcope_policy::critic::Critic>> {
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
