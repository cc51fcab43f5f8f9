//! Which input is the observation, which outputs feed back as state, and where the batch axes are.

use std::fmt;

use episcope_core::text::letters_and_digits;
use episcope_policy::{Result, refusal};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Size;
use tract_onnx::pb::{ValueInfoProto, type_proto};
use tract_onnx::prelude::*;

use crate::proto::{Proto, at_zero};

const MOST_ELEMENTS: usize = 1 << 22;

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub datum_type: DatumType,
    /// For one episode: the batch axis, if any, has size 1.
    pub shape: Vec<usize>,
    pub batch_axis: Option<usize>,
}

impl Port {
    pub fn row_len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn shape_at(&self, batch: usize) -> Vec<usize> {
        let size = |(axis, &size): (usize, &usize)| if Some(axis) == self.batch_axis { batch } else { size };
        self.shape.iter().enumerate().map(size).collect()
    }

    /// The length of the pieces in which a tensor interleaves its rows.
    pub fn piece_len(&self) -> usize {
        self.shape[self.batch_axis.unwrap_or(0)..].iter().product()
    }

    pub fn tensor(&self, batch: usize, values: &[f32]) -> TractResult<TValue> {
        Ok(Tensor::from_shape(&self.shape_at(batch), values)?
            .cast_to_dt(self.datum_type)?
            .into_owned()
            .into())
    }

    /// Sizes that the file leaves open become 1. One of them is the batch axis.
    pub fn declared(input: &ValueInfoProto) -> Result<Self> {
        let unusable = |why: &str| refusal!("its input '{}' {why}", input.name);
        let Some(type_proto::Value::TensorType(tensor)) =
            input.r#type.as_ref().and_then(|kind| kind.value.as_ref())
        else {
            return Err(unusable("is not a tensor"));
        };
        let datum_type =
            DataType::try_from(tensor.elem_type).ok().and_then(|kind| DatumType::try_from(kind).ok());
        let datum_type = datum_type.filter(|kind| {
            kind.is_float()
                || *kind == DatumType::U8
                || (kind.is_integer() && Fed::named(&input.name) == Some(Fed::Action))
        });
        let datum_type = datum_type.ok_or_else(|| {
            unusable("is neither an observation nor a state: it does not take real numbers")
        })?;
        let sizes: Vec<_> = tensor
            .shape
            .as_ref()
            .ok_or_else(|| unusable("has no shape"))?
            .dim
            .iter()
            .map(|dim| &dim.value)
            .collect();
        let fixed = |size: &Option<Size>| {
            if let Some(Size::DimValue(size @ 1..)) = size { usize::try_from(*size).ok() } else { None }
        };
        let shape: Vec<_> = sizes.iter().map(|size| fixed(size).unwrap_or(1)).collect();
        if shape.iter().fold(1usize, |count, size| count.saturating_mul(*size)) > MOST_ELEMENTS {
            return Err(unusable("has over four million elements"));
        }
        let named_batch = sizes.iter().position(
            |size| matches!(size, Some(Size::DimParam(name)) if name.to_lowercase().contains("batch")),
        );
        let batch_axis = named_batch.or(sizes.iter().position(|size| fixed(size).is_none()));
        Ok(Self { name: input.name.clone(), datum_type, shape, batch_axis })
    }

    fn fix_batch(&mut self, batch: usize, preferred_axis: usize) -> Result<()> {
        let axis = [preferred_axis, 0].into_iter().find(|&axis| self.shape.get(axis) == Some(&batch));
        let axis = axis.ok_or_else(|| {
            refusal!("'{}' has no axis of the observation's batch size, {batch}", self.name)
        })?;
        (self.shape[axis], self.batch_axis) = (1, Some(axis));
        Ok(())
    }
}

/// What the environment puts in an input after each step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fed {
    Action,
    Reward,
}

impl Fed {
    fn named(name: &str) -> Option<Self> {
        let name = letters_and_digits(name);
        let rest = ["previous", "prev", "last", "input"]
            .iter()
            .fold(name.clone(), |name, word| name.replace(word, ""));
        match rest.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
            "action" | "actions" | "act" | "actiononehot" | "actionin" => Some(Self::Action),
            "reward" | "rewards" | "rew" | "rewardin" => Some(Self::Reward),
            "a" | "u" if rest != name => Some(Self::Action),
            "r" if rest != name => Some(Self::Reward),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Signature {
    pub observation: Port,
    /// Each state input, with the name of the output that feeds it on the next step. One that the environment
    /// feeds has its own name there.
    pub states: Vec<(Port, String)>,
    pub outputs: Vec<Port>,
    /// The batch size as saved; 1 if it is dynamic.
    pub batch: usize,
    pub is_dynamic: bool,
}

impl Signature {
    pub fn of(proto: &Proto) -> Result<Self> {
        let mut inputs: Vec<Port> = proto.inputs().map(Port::declared).collect::<Result<_>>()?;
        if inputs.is_empty() || proto.graph.output.is_empty() {
            return Err(refusal!("the graph has no input, or no output"));
        }
        let observation = inputs
            .iter()
            .position(|port| port.name.to_lowercase().contains("obs"))
            .or_else(|| inputs.iter().position(|port| Fed::named(&port.name).is_none()))
            .unwrap_or(0);
        inputs[..=observation].rotate_right(1);
        let (mut outputs, failure) = computable_outputs(proto, &inputs)?;

        let mut observation = inputs.remove(0);
        let mut states = Vec::new();
        for input in inputs {
            if Fed::named(&input.name).is_some() {
                states.push((input.clone(), input.name));
                continue;
            }
            let Some(position) = feedback(&input, &outputs) else {
                return Err(failure.unwrap_or_else(|| {
                    refusal!("its input '{}' is neither the observation nor a state that an output of the same shape feeds", input.name)
                }));
            };
            states.push((input, outputs.remove(position).name));
        }
        if outputs.is_empty() {
            return Err(failure.unwrap_or_else(|| refusal!("the graph has no output besides its state")));
        }

        let is_dynamic =
            observation.batch_axis.is_some() && states.iter().all(|(port, _)| port.batch_axis.is_some());
        let is_batch = |size: &usize| observation.shape.len() > 1 && outputs[0].shape.first() == Some(size);
        let batch = observation.shape.first().copied().filter(is_batch).unwrap_or(1);
        if batch > 1 {
            observation.fix_batch(batch, 0)?;
            outputs.retain_mut(|port| port.fix_batch(batch, 0).is_ok());
            for (port, _) in &mut states {
                port.fix_batch(batch, usize::from(port.shape.len() == 3))?;
            }
        }
        Ok(Self { observation, states, outputs, batch, is_dynamic: is_dynamic && batch == 1 })
    }

    /// Each input that the environment feeds, with its place in the state.
    pub fn fed(&self) -> Vec<(&str, std::ops::Range<usize>, Fed)> {
        let (mut fed, mut end) = (Vec::new(), 0);
        for (port, _) in &self.states {
            end += port.row_len();
            fed.extend(
                Fed::named(&port.name).map(|kind| (port.name.as_str(), end - port.row_len()..end, kind)),
            );
        }
        fed
    }

    pub fn inputs(&self) -> Vec<&Port> {
        std::iter::once(&self.observation).chain(self.states.iter().map(|(port, _)| port)).collect()
    }

    /// The names of the chosen outputs, then of the next states.
    pub fn results(&self, outputs: &[usize]) -> Vec<&str> {
        let chosen = outputs.iter().map(|&index| self.outputs[index].name.as_str());
        chosen.chain(self.states.iter().map(|(_, next)| next.as_str())).collect()
    }

    /// Action, value and log-probability, as the Stable-Baselines3 manual exports them.
    pub fn is_actor_critic(&self) -> bool {
        matches!(&self.outputs[..], [_, value, log_probability] if value.shape == [1, 1] && log_probability.shape.len() < 2)
    }
}

/// The outputs that tract can compute, and why another could not be. The first is never left out, since a
/// value estimate might then be taken for the action.
fn computable_outputs(
    proto: &Proto,
    inputs: &[Port],
) -> Result<(Vec<Port>, Option<episcope_policy::PolicyError>)> {
    let inputs: Vec<_> = inputs.iter().collect();
    let compute = |names: &[&str]| -> Result<Vec<Port>> {
        let tensors = at_zero(proto, &inputs, names)?;
        let port = |(name, tensor): (&&str, TValue)| Port {
            name: (*name).into(),
            datum_type: tensor.datum_type(),
            shape: tensor.shape().to_vec(),
            batch_axis: None,
        };
        Ok(names.iter().zip(tensors).map(port).collect())
    };
    let names: Vec<_> = proto.graph.output.iter().map(|output| output.name.as_str()).collect();
    if let Ok(all) = compute(&names) {
        return Ok((all, None));
    }
    let (mut outputs, mut failure) = (compute(&names[..1])?, None);
    for name in &names[1..] {
        match compute(&[name]) {
            Ok(ports) => outputs.extend(ports),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Ok((outputs, failure))
}

/// The output that feeds a state input: of its shape, and of its name if there is one such.
fn feedback(input: &Port, outputs: &[Port]) -> Option<usize> {
    let root = |name: &str| {
        let directions = ["input", "output", "next", "prev", "new", "out", "in"];
        let root = directions.iter().fold(letters_and_digits(name), |name, word| name.replace(word, ""));
        if matches!(root.as_str(), "h0" | "hn" | "hx" | "c0" | "cn" | "cx") {
            root[..1].to_owned()
        } else {
            root
        }
    };
    let fitting = || outputs.iter().enumerate().filter(|(_, output)| output.shape == input.shape);
    let by_name = fitting().find(|(_, output)| root(&output.name) == root(&input.name));
    by_name
        .or(fitting().find(|(position, _)| *position > 0))
        .or(fitting().next())
        .map(|(position, _)| position)
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |port: &Port| format!("{} ({})", port.name, port.row_len());
        let outputs: Vec<_> = self.outputs.iter().map(describe).collect();
        write!(f, "{} → {}", describe(&self.observation), outputs.join(", "))?;
        self.states.iter().try_for_each(|(port, next)| match Fed::named(&port.name) {
            Some(Fed::Action) => write!(f, "; previous action → {}", describe(port)),
            Some(Fed::Reward) => write!(f, "; previous reward → {}", describe(port)),
            None => write!(f, "; state {next} → {}", describe(port)),
        })
    }
}
