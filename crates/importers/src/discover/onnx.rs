//! ONNX files: policies, external weights, and critics with the policies that they belong to.

use episcope_containers::sniff::Kind;
use episcope_core::policy::PolicyFormat;
use episcope_core::protocol::Stray;
use episcope_core::text::{folder, letters_and_digits, stem};
use prost::Message;

use super::Tree;
use crate::importer::{Candidate, Claim, Importer};

const LARGEST_SEARCHED_BYTES: u64 = 64 << 20;

pub(crate) struct OnnxFiles;

impl Importer for OnnxFiles {
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        Some(match file.kind? {
            Kind::GitLfsPointer | Kind::Empty => return None,
            _ if is_named_as_weights(&file.name) => Claim::Part(Stray::Weights),
            Kind::Onnx if is_critic(file) => Claim::Part(Stray::Critic),
            Kind::Onnx => Claim::Policy(PolicyFormat::Onnx, Vec::new()),
            Kind::Unknown if file.name.ends_with(".onnx") => Claim::Broken(PolicyFormat::Onnx),
            Kind::Unknown if file.name.ends_with(".bin") => Claim::Part(Stray::Weights),
            _ => return None,
        })
    }
}

pub fn is_named_as_weights(name: &str) -> bool {
    name.ends_with(".data") || name.ends_with(".onnx_data")
}

/// As much of an ONNX model as tells a critic from a policy.
#[derive(Message)]
struct Model {
    #[prost(message, tag = "7")]
    graph: Option<Graph>,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<Port>,
}

#[derive(Message)]
struct Port {
    #[prost(string, tag = "1")]
    name: String,
}

fn words(path: &str) -> Vec<String> {
    stem(path).to_lowercase().split(['_', '-', '.', ' ']).map(letters_and_digits).collect()
}

fn names_critic(word: &str) -> bool {
    ["critic", "critics", "qf", "qfunction"]
        .contains(&word.trim_end_matches(|letter: char| letter.is_ascii_digit()))
}

fn names_actor(word: &str) -> bool {
    ["actor", "policy", "pi"].contains(&word)
}

/// A critic takes an action and gives none. Where the ports have no telling names, the file's name decides.
fn is_critic(file: &Candidate) -> bool {
    let bytes = Some(file.data)
        .filter(|data| data.len() <= LARGEST_SEARCHED_BYTES)
        .and_then(|data| data.to_vec().ok());
    let graph = bytes.and_then(|bytes| Model::decode(&bytes[..]).ok()?.graph).unwrap_or_default();
    let has_action = |ports: &[Port]| {
        ports.iter().any(|port| ["act", "action", "actions"].contains(&&*port.name.to_lowercase()))
    };
    let words = words(file.path);
    let is_named_so =
        words.iter().any(|word| names_critic(word)) && !words.iter().any(|word| names_actor(word));
    !has_action(&graph.outputs) && (is_named_so || (graph.inputs.len() == 2 && has_action(&graph.inputs)))
}

/// The critic that bears the policy's name, or else the only one, if it is beside the only policy.
pub fn critic_of<'a>(model: &str, critics: &[&'a str], models: &[&str]) -> Option<&'a str> {
    let own_words = |path: &str| {
        words(path).into_iter().filter(|word| !names_critic(word) && !names_actor(word)).collect::<String>()
    };
    let is_near = |path: &&str| folder(path) == folder(model) || models.len() == 1;
    let near: Vec<_> = critics.iter().copied().filter(is_near).collect();
    let is_alone = near.len() == 1 && models.iter().copied().filter(is_near).count() == 1;
    near.into_iter().find(|critic| is_alone || own_words(critic) == own_words(model))
}
