//! The `data` member: a model's attributes as JSON, some with a pickled copy inside.

use base64::Engine;
use episcope_containers::blob::Blob;
use episcope_containers::{Value, json, pickle};
use episcope_core::space::Space;
use serde_json::{Value as Json, json};

use super::dictionary;
use episcope_policy::preprocess::settings::ImageInput;
use episcope_policy::{Result, refusal};

/// Fields of our own, which keep what a packed policy can no longer show.
pub(super) const IS_PICTURE: &str = "is_picture";
const INPUT_POWERS: &str = "input_powers";

pub struct Data(Json);

impl Data {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let document = json::parse(&episcope_policy::text::decode(bytes))?;
        match document.get("policy_class") {
            Some(_) => Ok(Self(document)),
            None => Err(refusal!("its 'data' names no policy class, so it is not a Stable-Baselines3 model")),
        }
    }

    pub fn into_attributes(self) -> Json {
        self.0
    }

    fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        number(&self.0[key])
    }

    pub fn policy_argument(&self, key: &str) -> &Json {
        &self.0["policy_kwargs"][key]
    }

    /// `module.Name`, as far as the file tells it.
    pub fn policy_class(&self) -> String {
        let class = &self.0["policy_class"];
        match unpickle(class) {
            Some(Value::Global(name)) => name.to_string(),
            _ => class["__module__"].as_str().unwrap_or("unknown").to_owned(),
        }
    }

    pub fn is_off_policy(&self) -> bool {
        self.has("buffer_size")
    }

    /// The file does not name its algorithm; the hyperparameters give it away.
    pub fn algorithm(&self) -> &'static str {
        self.algorithm_with(&self.policy_class())
    }

    /// The same from the class's module, which needs no reader of pickles.
    pub fn algorithm_by_module(&self) -> &'static str {
        self.algorithm_with(&format!(
            "{}.",
            self.0["policy_class"]["__module__"].as_str().unwrap_or_default()
        ))
    }

    fn algorithm_with(&self, class: &str) -> &'static str {
        let plain = |key: &str| self.0[key].as_f64().or_else(|| self.0[key].as_str()?.parse().ok());
        let families = [
            ("recurrent", "RecurrentPPO"),
            (".ars.", "ARS"),
            (".qrdqn.", "QR-DQN"),
            (".dqn.", "DQN"),
            (".tqc.", "TQC"),
            (".sac.", "SAC"),
            (".crossq.", "CrossQ"),
        ];
        match families.iter().find(|(mark, _)| class.contains(mark)) {
            Some((_, name)) => name,
            None if plain("policy_delay") == Some(1.0) && plain("target_noise_clip") == Some(0.0) => "DDPG",
            None if self.has("policy_delay") => "TD3",
            None if self.has("cg_max_steps") => "TRPO",
            None if self.has("clip_range") => "PPO",
            None if self.has("gae_lambda") => "A2C",
            None => "Custom algorithm",
        }
    }

    /// The observations at the end of training, before any normalisation.
    pub fn last_observations(&self) -> Vec<f32> {
        let key = if self.saved_original_observations() { "_last_original_obs" } else { "_last_obs" };
        unpickle(&self.0[key]).and_then(|value| value.as_array()?.to_f32().ok()).unwrap_or_default()
    }

    pub fn unpickled(&self, key: &str) -> Option<Value> {
        unpickle(&self.0[key])
    }

    pub fn input_powers(&self) -> Vec<f32> {
        serde_json::from_value(self.0[INPUT_POWERS].clone()).unwrap_or_default()
    }

    pub fn set_input_powers(&mut self, powers: Option<Vec<f32>>) {
        self.0[INPUT_POWERS] = json!(powers);
    }

    /// In place of all the policy's arguments.
    pub fn set_activation(&mut self, class: &str) {
        self.0["policy_kwargs"] = json!({ "activation_fn": format!("<class 'torch.nn.{class}'>") });
    }

    pub fn saved_original_observations(&self) -> bool {
        !self.0["_last_original_obs"].is_null()
    }

    pub fn was_trained(&self) -> bool {
        !self.0["_last_obs"].is_null()
    }

    /// The fields that are read here, without the paths, schedules and code among the others.
    pub fn essentials(&self) -> Result<String> {
        let mut kept = json!({ "policy_class": { "__module__": self.policy_class() }, "policy_kwargs": {} });
        kept[INPUT_POWERS] = self.0[INPUT_POWERS].clone();
        for key in [
            "buffer_size",
            "policy_delay",
            "target_noise_clip",
            "cg_max_steps",
            "clip_range",
            "gae_lambda",
            "exploration_rate",
            "gamma",
        ] {
            if self.has(key) {
                kept[key] = json!(self.number(key));
            }
        }
        for key in [
            "activation_fn",
            "squash_output",
            "use_expln",
            "clip_mean",
            "normalize_images",
            "share_features_extractor",
        ] {
            kept["policy_kwargs"][key] = self.policy_argument(key).clone();
        }
        if let Some(epsilon) = number(self.policy_argument(super::crossq::EPSILON)) {
            kept["policy_kwargs"][super::crossq::EPSILON] = json!(epsilon);
        }
        for key in ["observation_space", "action_space"] {
            kept[key] = match self.space(key)? {
                Space::Box { shape, .. } if key == "observation_space" && self.image_shape().is_some() => {
                    json!({ ":type:": "<class 'Box'>", "_shape": shape })
                }
                other => packed_space(&other),
            };
        }
        let space = &mut kept["observation_space"];
        (space["dtype"], space[IS_PICTURE]) =
            (json!(self.observation_type()), json!(self.picture_shape().is_some()));
        if let Some(shape) = self.picture_shape() {
            space["_shape"] = json!(shape);
        }
        for key in ["_last_obs", "_last_original_obs"].into_iter().filter(|key| !self.0[key].is_null()) {
            // Pictures are large, and tell nothing about the environment that their size does not.
            let observations = self.image_shape().is_none().then(|| &self.0[key][":serialized:"]);
            kept[key] = json!({ ":serialized:": observations });
        }
        Ok(kept.to_string())
    }

    fn observation_shape(&self) -> Option<Vec<usize>> {
        const MOST_VALUES: usize = 1 << 22;
        let space = &self.0["observation_space"];
        let sizes = space["_shape"].as_array().or(space["shape"].as_array())?;
        let shape: Vec<usize> =
            sizes.iter().map(|size| size.as_u64()?.try_into().ok()).collect::<Option<_>>()?;
        let count = shape.iter().fold(1usize, |count, size| count.saturating_mul(*size));
        (1..=MOST_VALUES).contains(&count).then_some(shape)
    }

    /// Of an observation that is as large as a camera's picture, or a stack of them.
    pub fn image_shape(&self) -> Option<Vec<usize>> {
        self.observation_shape().filter(|shape| ImageInput::of(shape).is_some())
    }

    /// Of what Stable-Baselines3 takes for a picture: three axes of bytes from 0 to 255, of any size.
    pub fn picture_shape(&self) -> Option<[usize; 3]> {
        let shape = self.observation_shape().filter(|_| self.observes_bytes())?.try_into().ok()?;
        let field = &self.0["observation_space"];
        let has_all_levels = || {
            let pickled = unpickle(field).unwrap_or_default();
            [("low", 0.0), ("high", 255.0)].into_iter().all(|(side, level)| {
                let bounds = pickled.get(side).and_then(|bounds| bounds.as_array()?.to_f32().ok());
                bounds.into_iter().flatten().all(|bound| bound == level)
            })
        };
        field[IS_PICTURE].as_bool().unwrap_or_else(has_all_levels).then_some(shape)
    }

    pub fn observation_type(&self) -> Option<&str> {
        self.0["observation_space"]["dtype"].as_str()
    }

    pub fn observes_bytes(&self) -> bool {
        self.observation_type() == Some("uint8")
    }

    pub fn space(&self, key: &str) -> Result<Space> {
        let (field, what) = (&self.0[key], key.replace('_', " "));
        if let Some(shape) = self.image_shape().filter(|_| key == "observation_space") {
            let len = shape.iter().product();
            return Ok(Space::Box { shape, low: vec![0.0; len], high: vec![255.0; len] });
        }
        let pickled = unpickle(field).unwrap_or_default();
        let unreadable = || refusal!("its {what} cannot be read");
        match class_in(&field[":type:"]).ok_or_else(unreadable)? {
            "Discrete" | "MultiDiscrete" if !starts_at_zero(field, &pickled) => {
                Err(refusal!("its {what} does not start at 0; export the policy to ONNX"))
            }
            "MultiDiscrete" => {
                let exact = pickled.get("nvec").and_then(|counts| counts.as_array()?.to_f32().ok());
                let counts = exact.or_else(|| printed_array(field["nvec"].as_str()?));
                counts.and_then(|counts| dictionary::choices(&counts)).ok_or_else(unreadable)
            }
            "MultiBinary" => {
                let len = dictionary::switches(&pickled).or(number(&field["n"]).map(|n| n as usize));
                let len =
                    len.filter(|len| (1..=dictionary::MOST_VALUES).contains(len)).ok_or_else(unreadable)?;
                Ok(match key {
                    "action_space" => Space::MultiDiscrete(vec![2; len]),
                    _ => Space::vector(&vec![0.0; len], &vec![1.0; len]),
                })
            }
            "Discrete" => {
                let n = number(&field["n"]).filter(|n| (1.0..1e9).contains(n)).ok_or_else(unreadable)?;
                Ok(Space::Discrete { n: n as usize })
            }
            "Box" => {
                let exact = |side: &str| pickled.get(side)?.as_array()?.to_f32().ok();
                let bound = |side: &str| {
                    exact(side).or_else(|| printed_array(field[side].as_str()?)).ok_or_else(unreadable)
                };
                let (low, high) = (bound("low")?, bound("high")?);
                if low.is_empty() || low.len() != high.len() {
                    return Err(unreadable());
                }
                let shape = pickled
                    .get("low")
                    .and_then(Value::as_array)
                    .map_or(vec![low.len()], |low| low.shape().to_vec());
                Ok(Space::Box { shape, low, high })
            }
            "Dict" if key == "observation_space" => dictionary::read(field, &pickled),
            other => Err(refusal!("its {what} is a {other}, which no environment here has")),
        }
    }
}

fn packed_space(space: &Space) -> Json {
    let printed = |values: &[f32]| format!("{values:?}").replace(',', "");
    match space {
        Space::Box { low, high, .. } => {
            json!({ ":type:": "<class 'Box'>", "low": printed(low), "high": printed(high) })
        }
        Space::Dict(entries) => dictionary::packed(entries),
        Space::MultiDiscrete(counts) => {
            json!({ ":type:": "<class 'MultiDiscrete'>", "nvec": format!("{counts:?}").replace(',', "") })
        }
        other => json!({ ":type:": "<class 'Discrete'>", "n": other.bounds()[0].1 + 1.0 }),
    }
}

fn starts_at_zero(field: &Json, pickled: &Value) -> bool {
    number(&field["start"]).is_none_or(|start| start == 0.0) && dictionary::starts_at_zero(pickled)
}

fn unpickle(field: &Json) -> Option<Value> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(field[":serialized:"].as_str()?).ok()?;
    pickle::load(&Blob::from_bytes(bytes)).ok()
}

/// NumPy's numbers are saved as text.
pub fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).or_else(|| unpickle(value)?.as_f64())
}

/// `ReLU`, from `<class 'torch.nn.modules.activation.ReLU'>`.
pub fn class_in(printed: &Json) -> Option<&str> {
    printed.as_str()?.strip_prefix("<class '")?.strip_suffix("'>")?.rsplit('.').next()
}

fn printed_array(text: &str) -> Option<Vec<f32>> {
    text.split(['[', ']', ' ', '\n']).filter(|word| !word.is_empty()).map(|word| word.parse().ok()).collect()
}
