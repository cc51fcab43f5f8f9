//! Files that are named as policies are, but hold too little to tell: a job was killed, or a disk filled.

use episcope_containers::ContainerError;
use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_containers::sniff::Kind;
use episcope_core::policy::PolicyFormat;
use episcope_core::text::file_name;

use episcope_policy::PolicyError;

pub const EMPTY: &str = "the file is empty; it was never written, or not copied whole";
/// Fewer bytes than the mark of any format needs.
const FEWEST_BYTES: u64 = 16;

/// What a file of this name would be, if it is a policy at all.
pub fn format_by_name(path: &str) -> Option<PolicyFormat> {
    let name = file_name(path).to_lowercase();
    let is_numbered = |rest: &str| rest.trim_start_matches(['-', '_']).parse::<u64>().is_ok();
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("zip") => Some(PolicyFormat::Sb3Zip),
        Some("onnx") => Some(PolicyFormat::Onnx),
        Some("pt" | "pth" | "ckpt" | "safetensors" | "msgpack" | "flax") => Some(PolicyFormat::Checkpoint),
        _ => (super::is_named_as_checkpoint(&name)
            || name.strip_prefix("checkpoint").is_some_and(is_numbered))
        .then_some(PolicyFormat::Checkpoint),
    }
}

pub(super) fn is_damaged(file: &Blob, kind: &Result<Kind, ContainerError>) -> bool {
    match kind {
        Err(_) => true,
        _ if file.len() < FEWEST_BYTES => true,
        Ok(Kind::Zip) => Archive::open(file).is_err(),
        // A crash can leave a file at its full length, but with zeros.
        Ok(Kind::Unknown) => {
            file.head(FEWEST_BYTES as usize).is_ok_and(|head| head.iter().all(|&byte| byte == 0))
        }
        Ok(_) => false,
    }
}

pub(super) fn is_cut_short(error: &PolicyError) -> bool {
    matches!(error, PolicyError::Format(ContainerError::CutShort { .. }))
}
