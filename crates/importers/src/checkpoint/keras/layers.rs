//! What each of Keras's layers and operations computes when it is not training.

use serde_json::Value as Json;

use super::wiring::Translator;
use crate::checkpoint::graph::{Gates, Memory, Tensor};
use crate::checkpoint::modules::Function;
use episcope_policy::model::Ending;
use episcope_policy::network::{Activation, Binary, Reduce, Unary};
use episcope_policy::{PolicyError, Result, refusal};

pub struct Call<'a> {
    /// Its entry in the configuration.
    pub layer: &'a Json,
    pub keywords: &'a Json,
    pub operands: Vec<Tensor>,
    pub variables: Vec<Tensor>,
}

/// A number, or nested lists of them.
pub fn constant(value: &Json) -> Result<Tensor> {
    fn flatten(value: &Json, numbers: &mut Vec<f32>) -> Option<()> {
        match value.as_array() {
            Some(items) => items.iter().try_for_each(|item| flatten(item, numbers)),
            None => value.as_f64().map(|number| numbers.push(number as f32)),
        }
    }
    // An array or tuple is wrapped.
    let value = value["config"].get("value").unwrap_or(value);
    let lists = std::iter::successors(value.as_array(), |list| list.first()?.as_array());
    let (shape, mut numbers): (Vec<_>, _) = (lists.map(Vec::len).collect(), Vec::new());
    flatten(value, &mut numbers)
        .ok_or_else(|| refusal!("its configuration has a constant that is no number"))?;
    Tensor::of(&shape, &numbers)
}

impl Call<'_> {
    /// The class, or the function of Keras 2's wrapper for operations.
    fn class(&self) -> &str {
        let class = self.layer["class_name"].as_str().unwrap_or_default();
        let function = self.setting("function").as_str().filter(|_| class == "TFOpLambda");
        function.and_then(|function| function.rsplit('.').next()).unwrap_or(class)
    }

    fn setting(&self, name: &str) -> &Json {
        self.keywords.get(name).unwrap_or(&self.layer["config"][name])
    }

    fn number(&self, name: &str) -> Option<f32> {
        self.setting(name).as_f64().map(|number| number as f32)
    }

    fn flag(&self, name: &str, default: bool) -> bool {
        self.setting(name).as_bool().unwrap_or(default)
    }

    /// A list, a tuple or one number.
    fn ints(&self, name: &str) -> Result<Vec<i64>> {
        let setting = self.setting(name);
        let setting = setting.get("items").or(setting["config"].get("value")).unwrap_or(setting);
        let items = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
        items
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| item.as_i64().ok_or_else(|| self.unread(name)))
            .collect()
    }

    fn axis(&self) -> Result<i64> {
        match self.ints("axis")?[..] {
            [] => Ok(-1),
            [axis] => Ok(axis),
            _ => Err(self.unread("axis")),
        }
    }

    fn unread(&self, setting: &str) -> PolicyError {
        refusal!("the '{setting}' of its layer {:.60} is not read; export the model to ONNX", self.class())
    }

    fn refuse_flags(&self, names: &[&str]) -> Result<()> {
        names.iter().find(|name| self.flag(name, false)).map_or(Ok(()), |name| Err(self.unread(name)))
    }

    fn input(&self) -> Result<&Tensor> {
        if let [x] = &self.operands[..] { Ok(x) } else { Err(self.unread("inputs")) }
    }

    /// The input of a layer that must work on its last axis.
    fn features(&self) -> Result<&Tensor> {
        let x = self.input()?;
        if x.axis(self.axis()?)? + 1 == x.shape.len() { Ok(x) } else { Err(self.unread("axis")) }
    }

    /// Its variables, in the places that are `wanted`.
    fn own<const N: usize>(&self, wanted: [bool; N]) -> Result<[Option<Tensor>; N]> {
        let (found, needed) = (self.variables.len(), wanted.iter().filter(|is_wanted| **is_wanted).count());
        if found != needed {
            return Err(refusal!(
                "its layer {:.60} has {found} variables in the file, and needs {needed}",
                self.class()
            ));
        }
        let mut variables = self.variables.iter().cloned();
        Ok(wanted.map(|is_wanted| is_wanted.then(|| variables.next()).flatten()))
    }

    fn given(&self, variable: Option<Tensor>) -> Result<Tensor> {
        variable.ok_or_else(|| self.unread("variables"))
    }
}

impl Translator<'_> {
    pub fn apply(&mut self, call: &Call) -> Result<Vec<Tensor>> {
        let is_keras = |module: &Json| {
            ["keras", "tf_keras", "tensorflow"]
                .contains(&module.as_str().unwrap_or_default().split('.').next().unwrap_or_default())
        };
        let class = call.class().to_lowercase();
        let result = match class.as_str() {
            _ if !call.layer.get("module").is_none_or(is_keras) => None,
            "lstm" => return self.recur(Memory::Lstm, call),
            "gru" => return self.recur(Memory::Gru { resets_first: false }, call),
            _ => match self.layer(&class, call)? {
                None => self.operation(&class, call)?,
                result => result,
            },
        };
        let why = if class == "lambda" { "is code, which is never run here" } else { "is not read" };
        result
            .map(|x| vec![x])
            .ok_or_else(|| refusal!("its layer {:.60} {why}; export the model to ONNX", call.class()))
    }

    fn layer(&mut self, class: &str, call: &Call) -> Result<Option<Tensor>> {
        let (draft, epsilon) = (&mut self.draft, call.number("epsilon").unwrap_or(1e-3));
        let affine = [call.flag("scale", true), call.flag("center", true)];
        Ok(Some(match class {
            "inputlayer"
            | "identity"
            | "dropout"
            | "alphadropout"
            | "gaussiandropout"
            | "gaussiannoise"
            | "activityregularization" => call.input()?.clone(),
            "flatten" if *call.setting("data_format") != "channels_first" => {
                draft.reshape(call.input()?, &[1, -1])?
            }
            "reshape" if !call.setting("target_shape").is_null() => {
                draft.reshape(call.input()?, &[vec![1], call.ints("target_shape")?].concat())?
            }
            "dense" => {
                let [kernel, bias] = call.own([true, call.flag("use_bias", true)])?;
                let sums = draft.linear(call.input()?, &call.given(kernel)?.transposed(), bias.as_ref())?;
                self.activate(call.setting("activation"), sums)?
            }
            "activation" => self.activate(call.setting("activation"), call.input()?.clone())?,
            "prelu" => {
                draft.label("prelu");
                let [slopes] = call.own([true])?;
                draft.prelu(call.input()?, &call.given(slopes)?)?
            }
            "rescaling" => {
                let [scale, offset] = ["scale", "offset"].map(|name| constant(call.setting(name)));
                draft.scale_and_shift(call.input()?.clone(), Some(scale?), Some(offset?))?
            }
            "normalization" => {
                const LEAST_DEVIATION: f32 = 1e-7;
                call.refuse_flags(&["invert"])?;
                let (mean, variance) = if call.setting("mean").is_null() {
                    let [mean, variance, _count] = call.own([true; 3])?;
                    (call.given(mean)?, call.given(variance)?)
                } else {
                    (constant(call.setting("mean"))?, constant(call.setting("variance"))?)
                };
                let deviation = draft.unary(Unary::Sqrt, &variance)?;
                let deviation = draft.with_scalar(Binary::Max, &deviation, LEAST_DEVIATION)?;
                let centred = draft.binary(Binary::Sub, call.features()?, &mean)?;
                draft.binary(Binary::Div, &centred, &deviation)?
            }
            "batchnormalization" => {
                draft.label("batch_norm");
                let [scale, shift, mean, variance] = call.own([affine[0], affine[1], true, true])?;
                let standard =
                    draft.normalise(call.features()?, &call.given(mean)?, &call.given(variance)?, epsilon)?;
                draft.scale_and_shift(standard, scale, shift)?
            }
            "layernormalization" => {
                draft.label("layer_norm");
                call.refuse_flags(&["rms_scaling"])?;
                let ([scale, shift], x) = (call.own(affine)?, call.features()?);
                let standard = draft.standardise(x, &[x.shape.len() - 1], epsilon)?;
                draft.scale_and_shift(standard, scale, shift)?
            }
            _ => return Ok(None),
        }))
    }

    /// Those without variables, as layers or as operations on tensors.
    fn operation(&mut self, class: &str, call: &Call) -> Result<Option<Tensor>> {
        let draft = &mut self.draft;
        let op = match class {
            "add" | "average" => Binary::Add,
            "subtract" => Binary::Sub,
            "multiply" => Binary::Mul,
            "divide" | "truedivide" | "truediv" => Binary::Div,
            "maximum" => Binary::Max,
            "minimum" => Binary::Min,
            "concatenate" | "concat" => return draft.concat(&call.operands, call.axis()?).map(Some),
            "softmax" => return draft.softmax(call.input()?, call.axis()?, false).map(Some),
            "mean" | "reduce_mean" | "max" | "reduce_max" => {
                let (axes, keeps) = (call.ints("axis")?, call.flag("keepdims", false));
                let reduced =
                    draft.reduce(call.input()?, &axes, keeps, Ending::Unbounded, &|builder, ids| {
                        if class.ends_with("max") {
                            builder.reduce(Reduce::Max, ids[0])
                        } else {
                            builder.mean(ids[0])
                        }
                    });
                return reduced.map(Some);
            }
            "clip" | "clip_by_value" => {
                let limits = match (&call.operands[..], call.setting("x_min"), call.setting("x_max")) {
                    ([x, low, high], ..) => [x.clone(), low.clone(), high.clone()],
                    (_, low, high) => [call.input()?.clone(), constant(low)?, constant(high)?],
                };
                let raised = draft.binary(Binary::Max, &limits[0], &limits[1])?;
                return draft.binary(Binary::Min, &raised, &limits[2]).map(Some);
            }
            _ => return self.activation_layer(class, call),
        };
        let [first, rest @ ..] = &call.operands[..] else { return Err(call.unread("inputs")) };
        if rest.is_empty() {
            return Err(call.unread("inputs"));
        }
        let joined = rest.iter().try_fold(first.clone(), |all, x| draft.binary(op, &all, x))?;
        Ok(Some(if class == "average" {
            draft.with_scalar(Binary::Div, &joined, call.operands.len() as f32)?
        } else {
            joined
        }))
    }

    fn activation_layer(&mut self, class: &str, call: &Call) -> Result<Option<Tensor>> {
        let slope = call.number("negative_slope").or(call.number("alpha"));
        let activation = match (class, slope) {
            ("relu", _) if call.number("threshold").is_some_and(|own| own != 0.0) => {
                return Err(call.unread("threshold"));
            }
            ("relu", None | Some(0.0)) => Activation::Plain(Unary::Relu),
            ("relu" | "leakyrelu" | "leaky_relu", Some(slope)) => Activation::LeakyRelu { slope },
            ("elu", alpha) => Activation::Elu { alpha: alpha.unwrap_or(1.0), scale: 1.0 },
            ("tanh", _) => Activation::Plain(Unary::Tanh),
            ("sigmoid", _) => Activation::Plain(Unary::Sigmoid),
            ("exp", _) => Activation::Plain(Unary::Exp),
            _ => return Ok(None),
        };
        self.draft.label(class);
        let x = self.draft.function(Function::Activate(activation), call.input()?)?;
        call.number("max_value")
            .map_or(Ok(x.clone()), |most| self.draft.with_scalar(Binary::Min, &x, most))
            .map(Some)
    }

    /// By its name, or as a layer.
    fn activate(&mut self, named: &Json, x: Tensor) -> Result<Tensor> {
        if named["config"].is_object() {
            let call = Call { layer: named, keywords: &Json::Null, operands: vec![x], variables: Vec::new() };
            return self.apply(&call).map(|mut results| results.remove(0));
        }
        let name = named.as_str().or(named["config"].as_str()).unwrap_or("linear");
        let activation = match name {
            "linear" => return Ok(x),
            "softmax" | "softmax_v2" | "log_softmax" => {
                return self.draft.softmax(&x, -1, name == "log_softmax");
            }
            "relu" => Activation::Plain(Unary::Relu),
            "tanh" => Activation::Plain(Unary::Tanh),
            "sigmoid" => Activation::Plain(Unary::Sigmoid),
            "softplus" => Activation::Plain(Unary::Softplus),
            "exponential" => Activation::Plain(Unary::Exp),
            "relu6" => Activation::Clamp(0.0, 6.0),
            "hard_tanh" => Activation::Clamp(-1.0, 1.0),
            "leaky_relu" => Activation::LeakyRelu { slope: 0.2 },
            "elu" | "celu" => Activation::Elu { alpha: 1.0, scale: 1.0 },
            "selu" => Activation::SELU,
            "gelu" => Activation::Gelu,
            "silu" | "swish" => Activation::Silu,
            "mish" => Activation::Mish,
            "softsign" => Activation::Softsign,
            _ => return Err(refusal!("its activation, {name:.60}, is not read; export the model to ONNX")),
        };
        self.draft.label(name);
        self.draft.function(Function::Activate(activation), &x)
    }

    /// Unless it is `stateful`, it starts anew at each call.
    fn recur(&mut self, memory: Memory, call: &Call) -> Result<Vec<Tensor>> {
        call.refuse_flags(&["go_backwards", "time_major"])?;
        let is_usual = [
            ("activation", *call.setting("activation") == "tanh"),
            ("recurrent_activation", *call.setting("recurrent_activation") == "sigmoid"),
            ("reset_after", memory == Memory::Lstm || call.flag("reset_after", false)),
        ];
        is_usual.iter().find(|(_, is_usual)| !is_usual).map_or(Ok(()), |(name, _)| Err(call.unread(name)))?;
        let [kernel, recurrent, bias] = call.own([true, true, call.flag("use_bias", true)])?;
        let weights = [call.given(kernel)?.transposed(), call.given(recurrent)?.transposed()];
        let biases = match bias {
            Some(both) if both.shape.len() == 2 => [Some(both.selected(0, 0)?), Some(both.selected(0, 1)?)],
            bias => [bias, None],
        };
        let (x, shape) = (call.input()?, [1, weights[1].shape.last().copied().unwrap_or(1)]);
        let &[1, len, _] = &x.shape[..] else { return Err(call.unread("inputs")) };
        let steps: Vec<_> = (0..len as i64).map(|step| x.selected(1, step)).collect::<Result<_>>()?;
        let is_stateful = call.flag("stateful", false);
        let start = |_| if is_stateful { self.draft.state(&shape) } else { self.draft.filled(&shape, 0.0) };
        let mut state: Vec<_> = (0..memory.parts().1).map(start).collect::<Result<_>>()?;
        let outputs = self.draft.remember(memory, &Gates { weights, biases }, &steps, &mut state)?;
        if is_stateful {
            self.next_state.extend(state.clone());
        }
        let output = if call.flag("return_sequences", false) {
            self.draft.stack(&outputs, 1)?
        } else {
            state[0].clone()
        };
        Ok([vec![output], if call.flag("return_state", false) { state } else { Vec::new() }].concat())
    }
}
