//! The inputs and outputs of a graph as it is run, and where their batch axes are.

use std::fmt;

use episcope_core::choice::Choice;
use episcope_policy::{Result, refusal};
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Size;
use tract_onnx::pb::{ValueInfoProto, type_proto};
use tract_onnx::prelude::*;

use crate::lower::datum_type;
use crate::wiring::{Given, Source, Wiring};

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
    /// Ends the name of a state that counts steps on behalf of an input.
    pub const COUNTED: &str = " (steps)";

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
        let datum_type = datum_type(tensor.elem_type).ok_or_else(|| unusable("does not take numbers"))?;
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

#[derive(Debug)]
pub struct Signature {
    pub observation: Port,
    /// Each state input, with the name of the value that feeds it on the next step. One that the environment
    /// feeds has its own name there.
    pub states: Vec<(Port, String)>,
    /// What each state gets.
    sources: Vec<Source>,
    constants: Vec<(Port, Given)>,
    pub outputs: Vec<Port>,
    /// The batch size as saved; 1 if it is dynamic.
    pub batch: usize,
    pub is_dynamic: bool,
}

impl Signature {
    pub fn of(wiring: Wiring) -> Result<Self> {
        let Wiring { mut observation, states, constants, mut outputs, .. } = wiring;
        // A state of a task with few of them may come as its number.
        let is_state = observation.datum_type.is_integer() && [1, 3].contains(&observation.row_len());
        if !observation.datum_type.is_float() && observation.datum_type != DatumType::U8 && !is_state {
            return Err(refusal!("its observation, '{}', does not take real numbers", observation.name));
        }
        let (mut states, sources): (Vec<_>, Vec<_>) =
            states.into_iter().map(|(port, source, next)| ((port, next), source)).unzip();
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
        Ok(Self {
            observation,
            states,
            sources,
            constants,
            outputs,
            batch,
            is_dynamic: is_dynamic && batch == 1,
        })
    }

    /// Each input that the environment feeds, with its place in the state.
    pub fn fed(&self) -> Vec<(&str, std::ops::Range<usize>, Given)> {
        let (mut fed, mut end) = (Vec::new(), 0);
        for ((port, _), source) in self.states.iter().zip(&self.sources) {
            end += port.row_len();
            if let Source::Given(given @ (Given::Action | Given::Reward)) = source {
                fed.push((port.name.as_str(), end - port.row_len()..end, *given));
            }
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

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe =
            |port: &Port| format!("{} ({})", port.name.trim_end_matches(Port::COUNTED), port.row_len());
        let outputs: Vec<_> = self.outputs.iter().map(describe).collect();
        write!(f, "{} → {}", describe(&self.observation), outputs.join(", "))?;
        let mut given = |source: &Source, port: &Port| match source {
            Source::Given(given) => write!(f, "; {} → {}", given.name().replace('-', " "), describe(port)),
            Source::Output(next) => write!(f, "; state {next} → {}", describe(port)),
        };
        self.states.iter().zip(&self.sources).try_for_each(|((port, _), source)| given(source, port))?;
        self.constants.iter().try_for_each(|(port, value)| given(&Source::Given(*value), port))
    }
}
