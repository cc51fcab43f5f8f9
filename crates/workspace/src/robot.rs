//! A user's robot: its contract, driving it by hand, and its files in what is saved.

use std::sync::Arc;

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, Stray};
use episcope_core::request::RunSettings;
use episcope_core::robot::{MODEL, Manifest, Moved, RobotReply, RobotRequest, Steer, TASK};
use episcope_core::setting::SettingValues;
use episcope_core::text::file_name;
use episcope_envs::robot::is_robot;

use crate::trial::Runnable;
use crate::{Content, File, Policy, Result, Source, Workspace, expect_reply};

/// Said of a robot's results in a link.
pub(crate) const LEFT_OUT: &str =
    "The link left out the robot's files and the policy. Drop their folder to rerun it.";

/// The folder that is saved of a robot.
#[derive(Clone, Debug)]
pub(crate) struct KeptRobot {
    /// Those under which it was chosen.
    answers: SettingValues,
    /// Empty if it came from a workspace.
    digest: String,
    /// Empty if the files turned out to be no robot of this policy's.
    files: Vec<File>,
}

impl KeptRobot {
    pub fn new(policy: &Policy, digest: String, files: Vec<File>) -> Self {
        let mut answers = policy.options.answers.clone();
        answers.0.retain(|(name, _)| [TASK, MODEL].contains(&name.as_str()));
        Self { answers, digest, files }
    }
}

impl Source<Arc<Policy>> {
    /// Those that it has been described or run on.
    pub fn environments(&self) -> impl Iterator<Item = &str> {
        let described =
            self.description.iter().flat_map(|own| &own.setup).map(|setup| setup.env.value.as_str());
        described.chain(self.all_results.iter().map(|result| result.env_id()))
    }

    /// Until it has been read or run, any robot's files that came with it count.
    pub fn has_robot(&self) -> bool {
        !self.files.robot.is_empty() && self.environments().next().is_none_or(is_robot)
    }
}

impl Workspace {
    pub(crate) async fn ask_robot(&self, policy: &Runnable, request: RobotRequest) -> Result<RobotReply> {
        let answer = self.ask(policy, |policy| EngineRequest::Robot(policy, request)).await;
        expect_reply!(answer, EngineReply::Robot(reply) => reply)
    }

    /// On its own robot, whatever the toolbar says.
    fn on_own_robot(&self, id: u32) -> Result<Runnable> {
        Ok(self.policy(id).ok_or("Open or select a policy first.")?.runnable(&RunSettings::default()))
    }

    /// Its model and its contract, as JSON. `draft` is a `task.json` to check in the contract's place.
    pub async fn robot_facts(&self, id: u32, draft: Option<String>) -> Result<String> {
        let answer = self.ask_robot(&self.on_own_robot(id)?, RobotRequest::Facts(draft)).await;
        expect_reply!(answer, RobotReply::Json(text) => text)
    }

    pub async fn drive(&self, id: u32, steer: Steer) -> Result<Moved> {
        let answer = self.ask_robot(&self.on_own_robot(id)?, RobotRequest::Drive(steer)).await;
        expect_reply!(answer, RobotReply::Moved(moved) => moved)
    }

    /// Gives a robot's files that came without a policy to the ticked ones that have a robot, or cannot run.
    /// A file takes the place of its namesake, and a contract that of all others.
    pub(crate) fn adopt_robot(&self, files: &[(File, Stray)]) -> Vec<u32> {
        let Some((first, _)) = files.first() else { return Vec::new() };
        let mut owners = self.selected_statuses();
        owners.retain(|own| own.has_robot() || (own.setup.is_none() && own.all_results.is_empty()));
        let has_contract = files.iter().any(|(_, kind)| *kind == Stray::Contract);
        let ends_in =
            |path: &str, endings: &[&str]| endings.iter().any(|end| path.to_lowercase().ends_with(end));
        let is_model = |path: &str| ends_in(path, &[".xml", ".mjcf"]);
        let has_model = files.iter().any(|(file, _)| is_model(&file.path));
        let is_replaced = |path: &String| {
            (has_contract && ends_in(path, &[".json", ".yaml", ".yml"]))
                || files.iter().any(|(file, _)| file_name(&file.path) == file_name(path))
        };
        for owner in &owners {
            let version = self.next_id();
            self.edit_policy(owner.id, |policy| {
                // A model looks for its meshes only in its own folder, and below it.
                let models = policy.files.robot.iter().filter(|path| is_model(path));
                let first = models.min_by_key(|path| path.matches('/').count()).filter(|_| !has_model);
                let home =
                    first.map(|path| format!("{}{version}/", &path[..path.len() - file_name(path).len()]));
                policy.files.robot.retain(|path| !is_replaced(path));
                for (file, kind) in files {
                    let home = home.as_deref().filter(|_| *kind == Stray::Robot).unwrap_or_default();
                    let file = File { path: format!("{home}{}", file.path), ..file.clone() };
                    let path = policy.add_file(file, version);
                    policy.files.robot.push(path);
                }
                policy.options.answers.0.retain(|(name, _)| name != TASK || !has_contract);
            });
        }
        if owners.is_empty() {
            let cause = "this is part of a robot; open it together with the robot's policy, or after it";
            self.notify_unread(Problem::new(ProblemKind::Foreign, cause).about(&first.path));
        }
        owners.iter().map(|own| own.id).collect()
    }

    async fn manifest(&self, policy: &Runnable) -> Result<Option<Manifest>> {
        if policy.reference.files.robot.is_empty() {
            return Ok(None);
        }
        expect_reply!(self.ask_robot(policy, RobotRequest::Manifest).await, RobotReply::Manifest(own) => own)
    }

    /// Whether two policies are known to have the same robot and contract, or neither has any.
    pub(crate) async fn have_same_robot(&self, policies: [&Source<Arc<Policy>>; 2]) -> bool {
        let digest = async |source: &Source<Arc<Policy>>| {
            let manifest = self.manifest(&source.runnable(&RunSettings::default())).await;
            manifest.map(|own| own.map(|own| own.digest)).ok()
        };
        digest(policies[0]).await.zip(digest(policies[1]).await).is_some_and(|(a, b)| a == b)
    }

    /// The model's files as they were dropped, and its contract as a `task.json`. Checkpoints share them.
    pub(crate) async fn robot_files(&self, source: &Source<Arc<Policy>>) -> Result<Vec<File>> {
        let mut kept = KeptRobot::new(source, String::new(), Vec::new());
        if let Some(earlier) = source.kept_robot.as_ref().filter(|earlier| earlier.answers == kept.answers) {
            return Ok(earlier.files.clone());
        }
        let policy = source.runnable(&RunSettings::default());
        if let Some(Manifest { digest, task, files }) = self.manifest(&policy).await? {
            let same =
                |other: Source<Arc<Policy>>| other.kept_robot.clone().filter(|own| own.digest == digest);
            kept.files = match self.policies().into_iter().find_map(same) {
                Some(same) => same.files.clone(),
                None => self.robot_folder(&policy, task, files).await?,
            };
            kept.digest = digest;
        }
        let kept = Arc::new(kept);
        for own in self.sources.write_quietly().iter_mut().filter(|own| own.id == source.id) {
            if let Content::Policy(policy) = &mut own.content
                && policy.version == source.version
                && !policy.files.robot.is_empty()
            {
                Arc::make_mut(policy).kept_robot = Some(kept.clone());
            }
        }
        Ok(kept.files.clone())
    }

    async fn robot_folder(
        &self,
        policy: &Runnable,
        task: Option<String>,
        names: Vec<(String, String)>,
    ) -> Result<Vec<File>> {
        let mut files =
            Vec::from_iter(task.map(|text| self.host.file_of("task.json", text.as_bytes())).transpose()?);
        for (name, path) in names {
            files.push(match policy.files.iter().find(|file| file.path == path) {
                Some(file) => File { path: name, ..file.clone() },
                None => {
                    let answer = self.ask_robot(policy, RobotRequest::File(path)).await;
                    self.host.file_of(&name, &expect_reply!(answer, RobotReply::Bytes(bytes) => bytes)?)?
                }
            });
        }
        Ok(files)
    }
}
