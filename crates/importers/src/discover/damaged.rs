//! Files that are named as policies are, but hold too little to tell: a job was killed, or a disk filled.

use episcope_containers::sniff::Kind;
use episcope_core::policy::PolicyFormat;
use episcope_core::text::file_name;

use super::Tree;
use crate::importer::{Candidate, Claim, Importer};

pub const EMPTY: &str = "the file is empty; it was never written, or not copied whole";
/// Fewer bytes than the mark of any format needs.
const FEWEST_BYTES: u64 = 16;

pub(crate) struct Damaged;

impl Importer for Damaged {
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        let format = format_by_name(&file.name)?;
        let is_damaged = match file.kind {
            None => true,
            _ if file.data.len() < FEWEST_BYTES => true,
            // A crash can leave a file at its full length, but with zeros.
            Some(Kind::Unknown) => {
                file.data.head(FEWEST_BYTES as usize).is_ok_and(|head| head.iter().all(|&byte| byte == 0))
            }
            Some(_) => false,
        };
        is_damaged.then_some(Claim::Broken(format))
    }
}

/// What a file of this name would be, if it is a policy at all.
pub fn format_by_name(path: &str) -> Option<PolicyFormat> {
    let name = file_name(path).to_lowercase();
    let is_numbered = |rest: &str| rest.trim_start_matches(['-', '_']).parse::<u64>().is_ok();
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("zip") => Some(PolicyFormat::Sb3Zip),
        Some("onnx") => Some(PolicyFormat::Onnx),
        Some("pt" | "pth" | "ckpt" | "safetensors" | "msgpack" | "flax" | "keras") => {
            Some(PolicyFormat::Checkpoint)
        }
        _ => (is_named_as_checkpoint(&name) || name.strip_prefix("checkpoint").is_some_and(is_numbered))
            .then_some(PolicyFormat::Checkpoint),
    }
}

pub fn is_named_as_checkpoint(name: &str) -> bool {
    let has_extension = [".tar", ".pt", ".pth", ".safetensors"].iter().any(|end| name.ends_with(end));
    name.ends_with(".cleanrl_model")
        || (has_extension
            && ["model", "agent", "actor", "checkpoint"].iter().any(|start| name.starts_with(start)))
}
