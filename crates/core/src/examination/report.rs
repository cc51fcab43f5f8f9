//! The JSON of examinations. Fields may be added, never renamed.

use serde::Serialize;

use super::{StateMaps, StepReport, TaskMatrix};
use crate::problem::Problem;
use crate::report::about;

/// The JSON of `episcope tasks`.
#[derive(Debug, Default, Serialize)]
pub struct TasksReport {
    pub results: Vec<TaskMatrix>,
    pub warnings: Vec<String>,
}

/// The JSON of `episcope examine`.
#[derive(Debug, Default, Serialize)]
pub struct ExaminationReport {
    pub results: Vec<Entry>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    #[serde(skip)]
    refusal: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub policy: String,
    pub finding: StepReport,
    pub states: StateMaps,
}

impl ExaminationReport {
    pub fn add(&mut self, path: &str, found: Result<(StepReport, StateMaps), Problem>) {
        match found {
            Ok((finding, states)) => {
                let refusal =
                    finding.refusal.iter().chain(&states.refusal).next().map(|why| about(path, why));
                self.refusal = self.refusal.take().or(refusal);
                self.warnings.extend(finding.notes.iter().chain(&states.notes).map(|note| about(path, note)));
                self.results.push(Entry { policy: path.into(), finding, states });
            }
            Err(error) => self.errors.push(about(path, &error)),
        }
    }

    /// Fails if a setting was refused, or if no policy could be examined.
    pub fn check(&self) -> Result<(), Problem> {
        match (&self.refusal, &self.results[..], &self.errors[..]) {
            (Some(refusal), ..) => Err(refusal.clone().into()),
            (_, [], []) => Err("Open or select a policy first.".into()),
            (_, [], errors) => Err(errors.join("\n").into()),
            _ => Ok(()),
        }
    }
}
