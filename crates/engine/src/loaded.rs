//! A policy's files, read but not yet fitted to an environment.

use episcope_core::goal::OBSERVATION;
use episcope_core::policy::{Decided, Pairing, PolicyFiles, PolicyFormat, PolicyOptions};
use episcope_core::preprocess::Preprocessing;
use episcope_core::setting::{Answers, Form};

use episcope_core::space::Space;
use episcope_core::text::{counted, file_name};
use episcope_formats::blob::InputFile;
use episcope_onnx::CriticFile;
use episcope_policy::checkpoint::Checkpoint;
use episcope_policy::model::Model;
use episcope_policy::normalizer::{Entries, Normalizer};
use episcope_policy::preprocess::settings::Adaptation;
use episcope_policy::zoo_config::ZooConfig;
use episcope_policy::{Result, refusal, sb3};

use crate::agent::arithmetic;
use crate::arrange::Arrangement;

const LARGEST_CONFIG_BYTES: usize = 1 << 20;

pub struct Loaded {
    pub files: PolicyFiles,
    pub model: Model,
    pub(crate) adaptation: Adaptation,
    /// A path whose parts may name the environment.
    pub(crate) name_hints: String,
    pub(crate) config: ZooConfig,
    /// An unreadable file is an error only if the statistics are to be used.
    pub(crate) statistics: Option<Result<Option<Normalizer>>>,
    /// In a file of its own. An unreadable one does not keep the policy from running.
    pub(crate) critic: Option<Result<CriticFile>>,
}

impl Loaded {
    /// `inputs` must hold every file that `files` names.
    pub fn read(files: &PolicyFiles, inputs: &[InputFile], answers: &Answers) -> Result<Self> {
        let mut loaded = Self::read_files(files, inputs, answers)?;
        let env = loaded.model.declared.env.as_deref().and_then(|id| episcope_envs::find(id).ok());
        let env_tasks = env.map_or(0, |env| env.tasks().len().saturating_sub(1));
        episcope_policy::tasks::describe(&mut loaded.model, answers, env_tasks);
        let mut form = Form::new(answers);
        arithmetic(&mut form);
        form.check().map_err(|why| refusal!("{why}"))?;
        if loaded.model.graph.convolutional().is_none() && loaded.model.declared.image.is_none() {
            loaded.model.info.settings.extend(form.settings);
        }
        Ok(loaded)
    }

    fn read_files(files: &PolicyFiles, inputs: &[InputFile], answers: &Answers) -> Result<Self> {
        let find = |path: &String| {
            inputs.iter().find(|input| input.path == *path).ok_or_else(|| refusal!("'{path}' is missing"))
        };
        let main = &find(&files.model)?.data;
        let parts: Vec<InputFile> =
            files.parts.iter().map(|path| find(path).cloned()).collect::<Result<_>>()?;
        let statistics = files.statistics.as_ref().map(|(path, _)| Normalizer::read(&find(path)?.data));
        let critic = files.critic().map(|path| CriticFile::read(&find(path)?.data, &parts));
        if files.format == PolicyFormat::Packed {
            let packed = Self::unpack(files, main, answers)?;
            return Ok(Self {
                statistics: statistics.or(packed.statistics),
                critic: critic.or(packed.critic),
                ..packed
            });
        }
        let model = match (files.format, parts.first()) {
            (PolicyFormat::Onnx, _) => (crate::Onnx::get()?.load)(main, &parts, answers),
            (PolicyFormat::Checkpoint, _) => Checkpoint::read(main, &parts)?.build(answers),
            (PolicyFormat::Sb3Unpacked, Some(data)) => sb3::from_members(&data.data.to_vec()?, main, ""),
            _ => sb3::from_zip(main),
        };
        let mut model = crate::pack::with_hash(model, crate::pack::hash(main, &parts)?)?;
        let mut config = ZooConfig::default();
        for path in &files.configs {
            config.read(&find(path)?.data.head(LARGEST_CONFIG_BYTES)?);
        }
        let adaptation = crate::adapt::decide(&mut model, &config, answers)?;
        Ok(Self {
            files: files.clone(),
            name_hints: files.model.clone(),
            model,
            adaptation,
            config,
            statistics,
            critic,
        })
    }

    /// A warning for each answer that only another kind of file could take.
    pub(crate) fn ignored(&self, answers: &Answers) -> Vec<String> {
        let is_ignored = |name: &&str| {
            answers.get(name).is_some()
                && self.model.info.settings.iter().all(|setting| setting.name != *name)
        };
        let names = [
            "layers",
            "activation",
            "last",
            "agent",
            "image-scale",
            "plant",
            "normed",
            "factor",
            "state-size",
            "previous-action",
            "record",
            "temperature",
        ]
        .into_iter()
        .filter(is_ignored);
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

    /// The statistics to apply, if any, and why.
    pub(crate) fn normalizer(
        &self,
        options: &PolicyOptions,
        arrangement: Option<&Arrangement>,
        warnings: &mut Vec<String>,
    ) -> Result<Decided<Option<Normalizer>>> {
        if options.normalize == Some(false) {
            return Ok(Decided::by_user(None));
        }
        let needed = self.config.normalizes_observations.or(self.model.declared.trained_with_statistics);
        let (Some((path, pairing)), Some(statistics)) = (&self.files.statistics, &self.statistics) else {
            return self.without_statistics(needed, options, warnings);
        };
        let name = file_name(path);
        let is_doubtful = *pairing != Pairing::Certain && options.normalize.is_none();
        if is_doubtful && *pairing == Pairing::Unlikely && needed.is_none() {
            warnings.push(format!("{name} lies beside it, but is not used. If the policy was trained with it, choose it as the statistics."));
            return Ok(Decided::new(None, format!("{name} was not chosen")));
        }
        if is_doubtful && needed == Some(false) {
            return Ok(Decided::new(None, format!("it was trained without; {name} is left unused")));
        }
        let Some(normalizer) = statistics.clone().map_err(|error| refusal!("{name}: {error}"))? else {
            return Ok(Decided::new(None, format!("{name} scaled only rewards")));
        };
        let normalizer = match normalizer.entries.is_empty() {
            true => normalizer,
            false => match normalizer.for_input(&self.entries(arrangement)) {
                Err(_) if is_doubtful => return self.without_statistics(needed, options, warnings),
                fitted => fitted.map_err(|error| refusal!("{name}: {error}"))?,
            },
        };
        let Preprocessing { stack, pixels, .. } = self.adaptation.preprocessing;
        let is_per_frame = pixels.is_none() && normalizer.mean.len() * stack == self.model.input_len;
        if normalizer.mean.len() != self.model.input_len && !is_per_frame {
            let (theirs, ours) = (counted(normalizer.mean.len(), "number"), self.model.input_len);
            if is_doubtful {
                return self.without_statistics(needed, options, warnings);
            }
            return Err(refusal!(
                "{name} holds statistics for observations of {theirs}, but the policy takes {ours}"
            ));
        }
        if is_doubtful {
            warnings.push(format!("Observations are normalised with {name}, which lies nearby but may belong to another checkpoint."));
        } else if needed == Some(false) && options.normalize.is_none() {
            warnings.push(format!(
                "Observations are normalised with {name}, but the policy seems to have been trained without."
            ));
        }
        Ok(Decided::new(Some(normalizer), format!("from {name}")))
    }

    /// What the policy's input is made of.
    fn entries(&self, arrangement: Option<&Arrangement>) -> Entries {
        match (arrangement, &self.model.declared.observation_space) {
            (Some(arrangement), _) => arrangement.entries.clone(),
            (None, Some(Space::Dict(entries))) => {
                entries.iter().map(|(key, space)| (key.clone(), space.flat_len())).collect()
            }
            _ => vec![(OBSERVATION.into(), self.model.input_len)],
        }
    }

    pub(crate) fn goal_deviations(&self) -> Vec<f64> {
        self.statistics.iter().flatten().flatten().flat_map(Normalizer::goal_deviations).collect()
    }

    fn without_statistics(
        &self,
        needed: Option<bool>,
        options: &PolicyOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Decided<Option<Normalizer>>> {
        let reason = match needed {
            _ if options.normalize == Some(true) => {
                return Err(refusal!("there are no statistics to normalise with; add vecnormalize.pkl"));
            }
            Some(true) => {
                warnings.push("It was trained with VecNormalize, but its statistics are missing, so the score is probably wrong. Add vecnormalize.pkl.".into());
                "the statistics are missing"
            }
            Some(false) => "it was trained without",
            None => {
                warnings.extend(self.model.declared.statistics_doubt.map(Into::into));
                if self.model.declared.actor_critic_export {
                    warnings.push("This kind of export leaves normalisation out. If it was trained with VecNormalize, add vecnormalize.pkl.".into());
                }
                "no statistics were given, and the file does not say whether it needs any"
            }
        };
        Ok(Decided::new(None, reason))
    }
}
