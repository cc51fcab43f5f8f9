//! A robot's folder: which of its files go with a policy, and the contract between the two.
//!
//! Each trainer's contract has a module, whose `read` translates it into a [`Task`] for a given model.

mod choose;
mod field;
mod mjlab;
pub mod task_file;
mod unitree_gym;
mod unitree_lab;

use episcope_containers::blob::Blob;
use episcope_core::problem::Problem;
use episcope_core::text::file_name;
use episcope_envs::mujoco::Model;
use episcope_envs::robot::Task;
use serde_json::Value as Json;

pub use self::choose::{choose_contract, choose_model, files_of};
use self::field::Field;
use crate::zoo_config::LARGEST_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    TaskFile,
    Mjlab,
    UnitreeLab,
    UnitreeGym,
}

/// A contract as its file states it.
#[derive(Clone, Debug)]
pub struct Contract {
    layout: Layout,
    /// Empty if it is not a file of its own.
    path: String,
    /// For messages.
    name: String,
    document: Result<Json, Problem>,
}

impl Contract {
    /// JSON or YAML, as the name says.
    pub fn of_file(path: &str, data: &Blob) -> Self {
        let bytes = data.head(LARGEST_BYTES + 1).map_err(Problem::invalid);
        let is_json = path.to_lowercase().ends_with(".json");
        let document =
            bytes.and_then(|bytes| if is_json { field::of_json(&bytes) } else { field::of_yaml(&bytes) });
        let layout = match &document {
            _ if is_json => Layout::TaskFile,
            Ok(document) if document.get(unitree_lab::MARK).is_some() => Layout::UnitreeLab,
            _ => Layout::UnitreeGym,
        };
        Self { layout, path: path.into(), name: file_name(path).into(), document }
    }

    /// The text of a `task.json`.
    pub fn of_answer(text: &str) -> Self {
        let (name, document) = ("the task that you gave".into(), field::of_json(text.as_bytes()));
        Self { layout: Layout::TaskFile, path: String::new(), name, document }
    }

    /// Absent unless the ONNX file has mjlab's metadata.
    pub fn of_onnx(file: &Blob) -> Option<Self> {
        let (name, document) = ("mjlab's metadata".into(), Ok(mjlab::metadata(file)?));
        Some(Self { layout: Layout::Mjlab, path: String::new(), name, document })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn stated_path(&self, [in_task, in_gym]: [&str; 2]) -> Option<&str> {
        self.document
            .as_ref()
            .ok()?
            .get(if self.layout == Layout::UnitreeGym { in_gym } else { in_task })?
            .as_str()
    }

    fn model(&self) -> Option<&str> {
        self.stated_path(["model", "xml_path"])
    }

    fn policy(&self) -> Option<&str> {
        self.stated_path(["policy", "policy_path"])
    }

    /// The file name of the policy that it is for, if that is not this one.
    pub fn other_policy(&self, path: &str) -> Option<&str> {
        self.policy().filter(|named| choose::shared_tail(named, path) == 0).map(choose::last_name)
    }

    pub fn task(&self, model: &Model) -> Result<Task, Problem> {
        let read = match self.layout {
            Layout::TaskFile => task_file::read,
            Layout::Mjlab => mjlab::read,
            Layout::UnitreeLab => unitree_lab::read,
            Layout::UnitreeGym => unitree_gym::read,
        };
        let document = self.document.as_ref().map_err(Problem::clone);
        document
            .and_then(|document| read(&Field::root(document), &self.name, model))
            .map_err(|why| self.blamed(why))
    }

    pub fn blamed(&self, problem: Problem) -> Problem {
        problem.worded(|why| format!("in {}, {why}", self.name))
    }
}

/// The name of the joint that an actuator drives.
fn joint_of_actuator(model: &Model, actuator: usize) -> Result<String, Problem> {
    let count = episcope_core::text::counted(model.actuators.len(), "actuator");
    let own = model
        .actuators
        .get(actuator)
        .ok_or_else(|| format!("actuator {actuator} is named, but the model has {count}"))?;
    let joint = own.joint.ok_or_else(|| format!("the model's actuator '{}' drives no joint", own.name))?;
    Ok(model.joints[joint].name.clone())
}
