//! The modules that a checkpoint names, and what those without weights compute.

use std::collections::BTreeMap;

use episcope_containers::Value;
use episcope_core::choice::Choice;
use episcope_core::setting::SettingValues;

use super::contents::last_part;
use episcope_policy::model::Ending;
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};

const FACT: &str = "modules";
/// Starts the name of a class that is not torch's own.
const CUSTOM: char = '*';
const ARGUMENTS: [&str; 7] = ["negative_slope", "alpha", "beta", "min_val", "max_val", "eps", "approximate"];

episcope_core::choice! {
    /// Labelled by torch's classes.
    Nonlinearity {
        Tanh = "tanh", "Tanh";
        Relu = "relu", "ReLU";
        LeakyRelu = "leaky-relu", "LeakyReLU";
        Elu = "elu", "ELU";
        Selu = "selu", "SELU";
        Gelu = "gelu", "GELU";
        Silu = "silu", "SiLU";
        Mish = "mish", "Mish";
        Sigmoid = "sigmoid", "Sigmoid";
        Softplus = "softplus", "Softplus";
        Identity = "none", "Identity";
    }
}

impl Nonlinearity {
    pub fn activation(self) -> Activation {
        Activation::from_torch(self.label()).unwrap_or(Activation::Identity)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub name: String,
    /// Empty in a state dict, which lists only names.
    class: String,
    arguments: BTreeMap<String, String>,
}

/// What a module without weights computes in evaluation mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Nothing,
    Activate(Activation),
    /// The activation of `x × factor`, divided by the factor.
    Stretched(Activation, f32),
    TanhGelu,
    Softmax,
    LogSoftmax,
    Standardise {
        epsilon: f32,
    },
}

pub fn store(modules: &[Module], facts: &mut SettingValues) {
    let rows: Vec<_> =
        modules.iter().map(|module| (&module.name, &module.class, &module.arguments)).collect();
    facts.set(FACT, serde_json::to_string(&rows).ok());
}

/// `None` for a policy that was stored before modules were read.
pub fn stored(facts: &SettingValues) -> Option<Vec<Module>> {
    let rows: Vec<_> = serde_json::from_str(facts.get(FACT)?).ok()?;
    Some(rows.into_iter().map(|(name, class, arguments)| Module { name, class, arguments }).collect())
}

impl Module {
    pub fn only_named(name: String) -> Self {
        Self { name, class: String::new(), arguments: BTreeMap::new() }
    }

    pub fn saved_whole(name: &str, module: &Value) -> Self {
        let qualified = module.class_name().unwrap_or_default();
        let class = format!("{:.60}", last_part(qualified));
        if !qualified.starts_with("torch.nn.") {
            return Self { class: format!("{CUSTOM}{class}"), ..Self::only_named(name.into()) };
        }
        let argument = |key: &&str| {
            let text = match module.get(key)? {
                Value::Str(word) => format!("{word:.8}"),
                number => number.as_f64()?.to_string(),
            };
            Some(((*key).into(), text))
        };
        Self { name: name.into(), class, arguments: ARGUMENTS.iter().filter_map(argument).collect() }
    }

    pub fn class(&self) -> &str {
        self.class.trim_start_matches(CUSTOM)
    }

    /// Whether the file gives its class, and that class is torch's own.
    pub fn is_torchs(&self) -> bool {
        !self.class.is_empty() && !self.is_custom()
    }

    pub fn is_custom(&self) -> bool {
        self.class.starts_with(CUSTOM)
    }

    pub fn number(&self, argument: &str) -> Option<f32> {
        self.arguments.get(argument)?.parse().ok()
    }

    pub fn function(&self) -> Option<Function> {
        let number = |argument: &str, default: f32| self.number(argument).unwrap_or(default);
        Some(match self.class.as_str() {
            "Identity" | "Flatten" | "Dropout" | "Dropout1d" | "Dropout2d" | "AlphaDropout" | "*Flatten" => {
                Function::Nothing
            }
            "LeakyReLU" => {
                Function::Activate(Activation::LeakyRelu { slope: number("negative_slope", 0.01) })
            }
            "ELU" => Function::Activate(Activation::Elu { alpha: number("alpha", 1.0), scale: 1.0 }),
            "Hardtanh" => {
                Function::Activate(Activation::Clamp(number("min_val", -1.0), number("max_val", 1.0)))
            }
            "CELU" => Function::Stretched(Nonlinearity::Elu.activation(), number("alpha", 1.0).recip()),
            "Softplus" => Function::Stretched(Activation::Plain(Unary::Softplus), number("beta", 1.0)),
            "GELU" if self.arguments.get("approximate").is_some_and(|way| way == "tanh") => {
                Function::TanhGelu
            }
            "Softmax" => Function::Softmax,
            "LogSoftmax" => Function::LogSoftmax,
            "LayerNorm" => Function::Standardise { epsilon: number("eps", 1e-5) },
            class => Function::Activate(Activation::from_torch(class)?),
        })
    }

    pub fn is_activation(&self) -> bool {
        self.class == "PReLU"
            || matches!(
                self.function(),
                Some(Function::Activate(_) | Function::Stretched(..) | Function::TanhGelu)
            )
    }
}

impl Function {
    pub fn apply(self, builder: &mut Builder, x: Id) -> Id {
        match self {
            Self::Nothing => x,
            Self::Activate(activation) => builder.activate(activation, x),
            Self::Stretched(activation, factor) => {
                let scaled = builder.with_scalar(Binary::Mul, x, factor);
                let activated = builder.activate(activation, scaled);
                builder.with_scalar(Binary::Div, activated, factor)
            }
            Self::TanhGelu => builder.activate(Activation::TanhGelu, x),
            Self::Softmax => builder.softmax(x),
            Self::LogSoftmax => {
                let total = builder.log_sum_exp(x);
                builder.binary(Binary::Sub, x, total)
            }
            Self::Standardise { epsilon } => builder.standardise(x, epsilon),
        }
    }

    /// What it tells about a network that ends in it.
    pub fn ending(self) -> Ending {
        match self {
            Self::Activate(Activation::Plain(Unary::Tanh)) => Ending::Tanh,
            Self::Activate(Activation::Plain(Unary::Sigmoid)) => Ending::Sigmoid,
            Self::Activate(Activation::Clamp(..) | Activation::Softsign) => Ending::Bounded,
            Self::Softmax => Ending::Softmax,
            _ => Ending::Unbounded,
        }
    }
}
