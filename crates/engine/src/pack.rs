//! A policy as links and workspaces hold it.

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::policy::PolicyFiles;
use episcope_core::setting::SettingValues;
use episcope_core::text::file_name;
use episcope_importers::sb3;
use episcope_importers::zoo_config::{Change, ZooConfig};
use episcope_policy::model::Model;
use episcope_policy::normalizer::Normalizer;
use episcope_policy::{PolicyError, Result, refusal};

use episcope_saved::packed::{self, Statistics, Weights, seal_policy, unseal_policy};
use sha2::{Digest, Sha256};

use crate::Loaded;
use crate::loaded::{CheckpointSource, Checkpoints};

/// The start of the SHA-256 of a model's file, followed by those of `parts` that it names.
pub(crate) fn hash(model: &Blob, parts: &[InputFile]) -> Result<String> {
    let bytes = model.to_vec()?;
    let mut hasher = Sha256::new_with_prefix(&bytes);
    for part in parts {
        let name = file_name(&part.path).as_bytes();
        if bytes.windows(name.len().max(1)).any(|window| window == name) {
            hasher.update(part.data.to_vec()?);
        }
    }
    Ok(hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The fact of a result that tells the statistics that were applied from any others.
pub(crate) fn statistics_digest(normalizer: &Normalizer, goal_deviations: &[f64]) -> (String, String) {
    let Normalizer { mean, deviation, clip, .. } = normalizer;
    let values = mean.iter().chain(deviation).chain([clip]).chain(goal_deviations);
    let digest = Sha256::digest(values.flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
    ("statistics".into(), digest[..4].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Even a model that awaits answers has a hash.
pub(crate) fn with_hash(mut model: Result<Model>, hash: String) -> Result<Model> {
    match &mut model {
        Ok(model) => model.info.hash = hash,
        Err(PolicyError::Unsettled(_, info)) => info.hash = hash,
        Err(_) => {}
    }
    model
}

impl Loaded {
    pub fn pack(&self) -> Result<Vec<u8>> {
        // Unreadable statistics stay so, or the saved policy would run as if it had come with none.
        let unusable = Normalizer { mean: Vec::new(), deviation: Vec::new(), clip: 0.0, entries: Vec::new() };
        let read = self.statistics.clone().map(|read| read.unwrap_or(Some(unusable)));
        let readable = self.files.statistics.as_ref().zip(read);
        let keys = readable
            .iter()
            .flat_map(|(_, normalizer)| normalizer)
            .flat_map(|normalizer| normalizer.entries.clone())
            .collect();
        let statistics = readable.map(|((path, _), normalizer)| Statistics {
            name: episcope_saved::scrub(file_name(path)),
            pairing: crate::statistics::judged_pairing(self),
            values: normalizer.map(|Normalizer { mean, deviation, clip, .. }| (mean, deviation, clip)),
        });
        let ZooConfig { env, normalizes_observations, changes } = &self.config;
        let changes: Result<_> = changes.iter().map(Change::pack).collect();
        let policy = packed::Policy {
            hash: self.model.info.hash.clone(),
            name_hints: crate::choose_env::name_hints(&self.name_hints),
            weights: self.model.graph.packed()?,
            statistics,
            config: (env.as_deref().map(episcope_saved::scrub), *normalizes_observations, changes?),
        };
        let critic = match &self.critic {
            Some(Ok(critic)) => Some((crate::Onnx::get()?.pack_critic)(critic)),
            _ => None,
        };
        let sealed = seal_policy(&policy, &keys).and_then(|sealed| match critic {
            Some(critic) => {
                let weights = Weights::WithCritic { policy: sealed, critic };
                seal_policy(&packed::Policy { weights, statistics: None, ..policy }, &Vec::new())
            }
            None => Ok(sealed),
        });
        sealed.map_err(|error| refusal!("{error}"))
    }

    pub(crate) fn unpack(files: &PolicyFiles, file: &Blob, answers: &SettingValues) -> Result<Self> {
        let open = |bytes: &[u8]| unseal_policy(bytes).map_err(|error| refusal!("{error}"));
        let ((policy, keys), critic) = match open(&file.to_vec()?)? {
            (packed::Policy { weights: Weights::WithCritic { policy, critic }, .. }, _) => {
                (open(&policy)?, Some((crate::Onnx::get()?.read_critic)(&Blob::from_bytes(critic), &[])))
            }
            policy => (policy, None),
        };
        let model = match policy.weights {
            Weights::Onnx(bytes) => (crate::Onnx::get()?.load)(&Blob::from_bytes(bytes), &[], answers),
            Weights::Sb3 { data, version, tensors } => sb3::from_tensors(&data, tensors, &version),
            other => Checkpoints::get()?(CheckpointSource::Packed(other), answers),
        };
        let mut model = with_hash(model, policy.hash)?;
        let (env, normalizes_observations, changes) = policy.config;
        let changes = changes.iter().flat_map(|text| Change::unpack(text)).collect();
        let config = ZooConfig { env, normalizes_observations, changes };
        let (training, adaptation) = crate::adapt::decide(&mut model, &config, answers)?;
        let own = policy.statistics.as_ref().map(|statistics| (statistics.name.clone(), statistics.pairing));
        let checked =
            |(mean, deviation, clip)| Normalizer::checked(mean, deviation, clip)?.with_entries(keys);
        Ok(Self {
            files: PolicyFiles { statistics: files.statistics.clone().or(own), ..files.clone() },
            model,
            critic,
            name_hints: policy.name_hints,
            adaptation,
            config,
            training,
            statistics_moment: None,
            robot: None,
            statistics: policy.statistics.map(|statistics| statistics.values.map(checked).transpose()),
        })
    }
}
