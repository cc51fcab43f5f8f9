//! A policy's files, read but not yet fitted to an environment.

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::tree;
use episcope_core::part;
use episcope_core::policy::{ARITHMETIC, POLICY_FLAGS, PolicyFiles, PolicyFormat, WRAPPERS};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::file_name;
use episcope_importers::checkpoint::Checkpoint;
use episcope_importers::sb3;
use episcope_importers::zoo_config::{self, ZooConfig};
use episcope_policy::model::Model;
use episcope_policy::normalizer::Normalizer;
use episcope_policy::normalizer::evidence::Moment;
use episcope_policy::preprocess::settings::{Adaptation, NAMES as PREPROCESSING};
use episcope_policy::{PolicyError, Result, refusal};
use episcope_saved::packed::Weights;

use crate::agent::arithmetic;
use crate::onnx::CriticFile;
use crate::robot::{RobotFiles, Robots};

/// Like those of preprocessing, these may be given to any policy, whether or not it lists them among its settings.
const GENERAL_ANSWERS: [&str; 8] = [
    ARITHMETIC,
    WRAPPERS,
    "action-bounds",
    "policy-class",
    "policy-task",
    "env-task",
    "inputs",
    "time-feature",
];

pub struct Loaded {
    pub files: PolicyFiles,
    pub model: Model,
    pub(crate) adaptation: Adaptation,
    /// A path whose parts may name the environment.
    pub(crate) name_hints: String,
    /// What its configuration files say.
    pub(crate) config: ZooConfig,
    /// That, and what its own metadata adds.
    pub(crate) training: ZooConfig,
    /// An unreadable file is an error only if the statistics are to be used.
    pub(crate) statistics: Option<Result<Option<Normalizer>>>,
    /// When those statistics were saved. Absent once they have been packed, and their match has been judged.
    pub(crate) statistics_moment: Option<Moment>,
    /// In a file of its own. An unreadable one does not keep the policy from running.
    pub(crate) critic: Option<Result<CriticFile>>,
    pub(crate) robot: Option<RobotFiles>,
}

/// A checkpoint's own files, or what a workspace keeps of them.
pub(crate) enum CheckpointSource<'a> {
    Files(&'a InputFile, &'a [InputFile]),
    Packed(Weights),
}

part!(
    Checkpoints,
    "the reader of checkpoints",
    build_checkpoint as fn(CheckpointSource, &SettingValues) -> Result<Model>
);

fn build_checkpoint(source: CheckpointSource, answers: &SettingValues) -> Result<Model> {
    match source {
        CheckpointSource::Files(file, parts) => Checkpoint::read(file, parts)?.build(answers),
        CheckpointSource::Packed(Weights::Checkpoint { family, facts, tensors }) => {
            Checkpoint::unpack(&family, facts, tensors)?.build(answers)
        }
        CheckpointSource::Packed(_) => Err(refusal!("the saved policy is damaged")),
    }
}

part!(
    Unpacker,
    "the reader of saved policies",
    Loaded::unpack as fn(&PolicyFiles, &Blob, &SettingValues) -> Result<Loaded>
);
part!(
    StatisticsReader,
    "the reader of statistics",
    Normalizer::read as fn(&Blob) -> Result<(Option<Normalizer>, Moment)>
);
part!(ZooConfigs, "the reader of YAML", read_configs as fn(&[InputFile]) -> Result<ZooConfig>);

fn read_configs(files: &[InputFile]) -> Result<ZooConfig> {
    let mut texts = Vec::new();
    for InputFile { path, data } in files {
        texts.push((file_name(path), data.head(zoo_config::LARGEST_BYTES + 1)?));
    }
    Ok(ZooConfig::read(texts.iter().map(|(name, bytes)| (*name, &bytes[..]))))
}

fn find(path: &String, inputs: &[InputFile]) -> Result<InputFile> {
    match tree::open(path, inputs)? {
        Some(data) => Ok(InputFile { path: path.clone(), data }),
        None if path.contains(char::REPLACEMENT_CHARACTER) => {
            Err(refusal!("cannot read {path}, whose name is not UTF-8; rename it"))
        }
        None => Err(PolicyError::Lacks(format!("cannot read {path}"), file_name(path).into())),
    }
}

impl Loaded {
    /// `inputs` must hold every file that `files` names, or the archive that it lies in.
    pub fn read(files: &PolicyFiles, inputs: &[InputFile], answers: &SettingValues) -> Result<Self> {
        let mut loaded = Self::read_files(files, inputs, answers)?;
        let env = loaded.model.declared.env.as_deref().and_then(|id| episcope_envs::find(id).ok());
        let env_tasks = env.map_or(0, |env| env.tasks().len().saturating_sub(1));
        episcope_policy::tasks::describe(&mut loaded.model, answers, env_tasks);
        let mut form = Form::new(answers);
        arithmetic(&mut form);
        form.check().map_err(|why| refusal!("{why}"))?;
        if loaded.model.graph.convolutional().is_some() || loaded.model.declared.image.is_none() {
            loaded.model.info.settings.extend(form.settings);
        }
        // An ONNX file may hold a contract itself.
        if !files.robot.is_empty()
            || files.format == PolicyFormat::Onnx
            || answers.get(episcope_core::robot::TASK).is_some()
        {
            let robot = files.robot.iter().map(|path| find(path, inputs)).collect::<Result<_>>()?;
            loaded.take_robot(Robots::get()?(files, &find(&files.model, inputs)?, robot, answers));
        }
        Ok(loaded)
    }

    fn read_files(files: &PolicyFiles, inputs: &[InputFile], answers: &SettingValues) -> Result<Self> {
        let find = |path: &String| find(path, inputs);
        let model_file = find(&files.model)?;
        let main = &model_file.data;
        if main.is_empty() {
            return Err(refusal!("{}", episcope_importers::EMPTY));
        }
        let parts: Vec<InputFile> = files.parts.iter().map(find).collect::<Result<_>>()?;
        let read = files.statistics.as_ref().map(|(path, _)| StatisticsReader::get()?(&find(path)?.data));
        let statistics_moment = read.iter().flatten().map(|(_, moment)| moment.clone()).next();
        let statistics = read.map(|read| read.map(|(normalizer, _)| normalizer));
        let critic = files.critic().map(|path| (crate::Onnx::get()?.read_critic)(&find(path)?.data, &parts));
        if files.format == PolicyFormat::Packed {
            let packed = Unpacker::get()?(files, main, answers)?;
            return Ok(Self {
                statistics: statistics.or(packed.statistics),
                statistics_moment,
                critic: critic.or(packed.critic),
                ..packed
            });
        }
        let model = match (files.format, parts.iter().find(|part| file_name(&part.path) == "data")) {
            (PolicyFormat::Onnx, _) => (crate::Onnx::get()?.load)(main, &parts, answers),
            (PolicyFormat::Checkpoint, _) => {
                Checkpoints::get()?(CheckpointSource::Files(&model_file, &parts), answers)
            }
            (PolicyFormat::Sb3Unpacked, Some(data)) => sb3::from_members(&data.data.to_vec()?, main, ""),
            _ => sb3::from_zip(main),
        };
        let mut model = crate::pack::with_hash(model, crate::pack::hash(main, &parts)?)?;
        let configs: Vec<InputFile> = files.configs.iter().map(find).collect::<Result<_>>()?;
        let config = if configs.is_empty() { ZooConfig::default() } else { ZooConfigs::get()?(&configs)? };
        let (training, adaptation) = crate::adapt::decide(&mut model, &config, answers)?;
        Ok(Self {
            files: files.clone(),
            name_hints: files.model.clone(),
            model,
            adaptation,
            config,
            training,
            statistics,
            statistics_moment,
            critic,
            robot: None,
        })
    }

    /// A warning for each answer that only another kind of file could take.
    pub(crate) fn ignored(&self, answers: &SettingValues) -> Vec<String> {
        let is_ignored = |name: &&str| {
            answers.get(name).is_some()
                && !self.reads_as_robot(name)
                && !GENERAL_ANSWERS.iter().chain(&PREPROCESSING).any(|general| general == name)
                && self.model.info.settings.iter().all(|setting| setting.name != *name)
        };
        let names = POLICY_FLAGS.iter().map(|flag| flag.name).filter(is_ignored);
        names.map(|name| format!("'{name}' does not apply to this policy, and is ignored.")).collect()
    }

    /// The matrices of an RNN or REN controller, and one step from each of `probes`.
    pub fn controller(&self, probes: &[Vec<f64>]) -> Result<Option<episcope_core::study::ControllerReport>> {
        match &self.model.declared.controller {
            Some(controller) => controller.report(probes).map(Some),
            None if probes.is_empty() => Ok(None),
            None => Err(refusal!("only an RNN or REN controller takes 'probes'")),
        }
    }

    pub(crate) fn goal_deviations(&self) -> Vec<f64> {
        self.statistics.iter().flatten().flatten().flat_map(Normalizer::goal_deviations).collect()
    }
}
