//! What `eval` writes for `--csv` and `--save`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use episcope_core::report::Evaluation;

use crate::arguments::EvalArguments;
use crate::destination::Destination;
use crate::inputs::Found;
use crate::output::{self, CSV};
use crate::workspace::{Draft, WORKSPACE_FILE};

pub struct EvalFiles {
    csv: Option<Destination>,
    save: Option<Destination>,
}

impl EvalFiles {
    /// Called before the run, so that a bad path costs no time.
    pub fn check(arguments: &EvalArguments, found: &Found) -> Result<Self> {
        let named = arguments.paths.iter().map(PathBuf::as_path);
        let read = found.policies.iter().flat_map(|policy| policy.paths()).map(Path::new);
        let inputs: Vec<_> = named.chain(read).collect();
        let check = |kind, path: &Option<PathBuf>| {
            path.as_ref().map(|path| Destination::check(kind, path, &inputs)).transpose()
        };
        let (csv, save) = (check(CSV, &arguments.csv)?, check(WORKSPACE_FILE, &arguments.save)?);
        csv.iter().zip(&save).try_for_each(|(csv, save)| csv.check_apart_from(save))?;
        Ok(Self { csv, save })
    }

    /// Gives its errors, so that the results are still printed. Without results nothing is written.
    pub fn write(&self, evaluations: &[Evaluation], draft: &mut Draft, is_whole: bool) -> Vec<String> {
        if evaluations.is_empty() {
            return Vec::new();
        }
        let outcomes = [
            self.csv.as_ref().map(|csv| csv.write(is_whole, &|sink| output::write_csv(sink, evaluations))),
            self.save.as_ref().map(|save| draft.save(save, is_whole)),
        ];
        outcomes.into_iter().filter_map(|outcome| Some(format!("{:#}", outcome?.err()?))).collect()
    }
}
