//! The `variant.json` beside an HIU-SAC log, which tells whether its environment can run here.

use episcope_containers::blob::InputFile;
use episcope_core::log::TrainingRun;
use episcope_core::text::{file_name, folder};
use episcope_envs::foreign::needs_of;

use super::writers::HIU_SAC;

const LARGEST_BYTES: usize = 1 << 20;

/// The environment that a file names, if it is such a variant.
pub(crate) fn env_name(file: &InputFile) -> Option<String> {
    let bytes = (file_name(&file.path) == "variant.json").then(|| file.data.head(LARGEST_BYTES).ok())??;
    let variant = episcope_containers::json::parse(&String::from_utf8_lossy(&bytes)).ok()?;
    variant["env_name"].as_str().filter(|_| variant["algo_params"].is_object()).map(Into::into)
}

pub(crate) fn explain(runs: &mut [TrainingRun], variant: &InputFile) {
    let Some(name) = env_name(variant).filter(|name| !name.eq_ignore_ascii_case("navigation2d")) else {
        return;
    };
    let is_beside =
        |run: &&mut TrainingRun| run.files.iter().any(|path| folder(path) == folder(&variant.path));
    for run in runs.iter_mut().filter(|run| run.writer == HIU_SAC).filter(is_beside) {
        run.warnings.push(needs_of(&name));
    }
}
