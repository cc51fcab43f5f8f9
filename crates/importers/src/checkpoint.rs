//! State dicts, pickled modules, trainers' checkpoints, and the graphs of TorchScript and Keras.
//!
//! Each family has a module with these items, and a line in `families!`:
//! - `LAYOUT`, a [`Layout`], by which its files are found;
//! - `extract(&Value, &[InputFile]) -> Result<(SettingValues, Value)>`: the facts and the flat state dict that
//!   matter. Only these are ever stored or shared, so they hold no path, host name or secret;
//! - `build(&Rc<Checkpoint>, &mut Form) -> Result<Model>`, which reads the user's answers.

mod agent_yaml;
mod assembly;
mod brax;
pub(crate) mod chain;
mod cleanrl_jax;
mod contents;
mod flax;
mod graph;
mod hiu;
mod keras;
mod layout;
mod maze;
mod memory;
mod minihack;
mod mlp;
mod modules;
mod noisy;
mod pixel_ppo;
mod q_table;
mod q_values;
mod rl_games;
mod rl_module;
mod rllib;
mod rsl_rl;
mod sb3_policy;
mod skrl;
mod statistics;
mod tianshou;
mod torchscript;
mod trainer;

use std::rc::Rc;

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::{Value, pickle, safetensors, torch};
use episcope_core::policy::ModelInfo;
use episcope_core::setting::{Form, SettingValues};
use episcope_saved::packed::{Tensor, Weights};

pub use self::keras::Hdf5;
pub(crate) use self::layout::Checkpoints;
use self::layout::Layout;
pub(crate) use self::q_table::Tables;
pub use self::q_table::{TableLogs, holds_table_and_log};
use crate::importer::Candidate;
use episcope_policy::model::Model;
use episcope_policy::{PolicyError, Result, refusal, weights};

macro_rules! families {
    ($($variant:ident = $name:literal, $label:literal, $module:ident;)+) => {
        episcope_core::choice! {
            /// The first that recognises a file reads it. The names are stored with packed policies.
            Family { $($variant = $name, $label;)+ }
        }

        impl Family {
            /// Apart from the functions below, so that the reader, which only finds files, holds none of them.
            const LAYOUTS: &[(Self, Layout)] = &[$((Self::$variant, $module::LAYOUT)),+];

            fn extract(self, root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
                match self { $(Self::$variant => $module::extract(root, companions)),+ }
            }

            fn build(self, checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
                match self { $(Self::$variant => $module::build(checkpoint, form)),+ }
            }
        }
    };
}

families! {
    TorchScript = "torchscript", "TorchScript module", torchscript;
    Keras = "keras", "Keras model", keras;
    Brax = "brax", "Brax policy", brax;
    MiniHack = "minihack", "MiniHack agent", minihack;
    Maze = "maze", "Maze agent", maze;
    PixelPpo = "pixel-ppo", "Pixel PPO", pixel_ppo;
    Hiu = "hiu-sac", "HIU-SAC policy", hiu;
    Rllib = "rllib", "RNN or REN controller", rllib;
    Flax = "flax", "Flax actor", flax;
    CleanRlJax = "cleanrl-jax", "CleanRL agent for JAX", cleanrl_jax;
    Sb3Policy = "sb3-policy", "Stable-Baselines3 policy", sb3_policy;
    RslRl = "rsl-rl", "rsl_rl", rsl_rl;
    RlGames = "rl-games", "rl_games", rl_games;
    Skrl = "skrl", "skrl", skrl;
    Tianshou = "tianshou", "Tianshou", tianshou;
    RlModule = "rl-module", "RLlib", rl_module;
    QTable = "q-table", "Q-table", q_table;
    // Last, since it takes any state dict.
    Mlp = "mlp", "State dict", mlp;
}

impl Family {
    pub fn of(root: &Value) -> Option<Self> {
        Self::LAYOUTS.iter().find(|(_, layout)| (layout.recognises)(root)).map(|(family, _)| *family)
    }
}

pub struct Checkpoint {
    pub family: Family,
    /// What the file and its companions say, apart from tensors.
    pub facts: SettingValues,
    pub state_dict: Value,
}

/// The content of a file that may be a checkpoint.
pub fn load(file: &Blob) -> Result<Value> {
    Ok(match sniff(file)? {
        Kind::Safetensors => safetensors::load(file)?,
        Kind::Flax => episcope_containers::flax::load(file)?,
        Kind::Pickle => pickle::load(file)?,
        _ => torch::load_with_modules(file)?,
    })
}

/// Asks whether to run without `parts` of the files, for which no use is known.
fn ask_to_ignore(form: &mut Form, parts: &str, question: &str) {
    form.among("unused", "Unused parts", vec![("ignore".into(), "Run without them".into())], Some("ignore"));
    form.because(parts);
    form.question(question);
}

impl Checkpoint {
    pub fn read(file: &InputFile, companions: &[InputFile]) -> Result<Self> {
        let owner = layout::owner(&Candidate::new(&file.path, &file.data, sniff(&file.data).ok()));
        let own = owner.map(|(family, _)| (*family, file.data.clone().into()));
        let (family, root) =
            match own.or_else(|| Some((Family::QTable, q_table::find(&file.path, &file.data)?))) {
                Some((family, root)) => (Some(family), root),
                None => load(&file.data).map(|root| (Family::of(&root), root))?,
            };
        let family = family.ok_or_else(|| refusal!("it holds no network of a known layout"))?;
        let (mut facts, state_dict) = family.extract(&root, companions)?;
        facts.set(mlp::SAVED_BY_CLEANRL, file.path.ends_with(".cleanrl_model").then(|| "true".into()));
        Ok(Self { family, facts, state_dict })
    }

    pub fn unpack(family: &str, facts: Vec<(String, String)>, tensors: Vec<Tensor>) -> Result<Self> {
        let family = family.parse().map_err(|_| refusal!("it was saved by a newer version of Episcope"))?;
        Ok(Self { family, facts: SettingValues(facts), state_dict: weights::state_dict(tensors)? })
    }

    pub fn packed(&self) -> Result<Weights> {
        Ok(Weights::Checkpoint {
            family: episcope_core::choice::Choice::name(self.family).into(),
            facts: self.facts.0.clone(),
            tensors: weights::tensors(&self.state_dict, |_| true)?,
        })
    }

    /// A failure that other answers might mend comes with the settings.
    pub fn build(self, answers: &SettingValues) -> Result<Model> {
        let (checkpoint, mut form) = (Rc::new(self), Form::new(answers));
        let built = checkpoint.family.build(&checkpoint, &mut form);
        match form.check().map_err(PolicyError::from).and(built) {
            Ok(mut model) => {
                (model.info.settings, model.info.questions) = (form.settings, form.questions);
                Ok(model)
            }
            Err(error) if form.settings.is_empty() => Err(error),
            Err(error) => {
                let origin = episcope_core::choice::Choice::label(checkpoint.family).into();
                let Form { settings, questions, .. } = form;
                let info = ModelInfo { origin, settings, questions, ..ModelInfo::default() };
                Err(PolicyError::Unsettled(error.to_string(), Box::new(info)))
            }
        }
    }
}
