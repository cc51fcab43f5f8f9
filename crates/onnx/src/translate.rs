//! Translates a graph into the small form.
//!
//! tract first runs it on one observation, which gives every shape and every value that does not depend on
//! the inputs. Each other tensor is then tracked element by element, so that reshaping costs nothing.

mod arithmetic;
mod movement;
mod recurrent;

use std::collections::{HashMap, HashSet};

use episcope_policy::network::{Builder, Id, Network};
use episcope_policy::{PolicyError, Result, refusal};
use tract_onnx::pb::NodeProto;
use tract_onnx::prelude::tract_ndarray::ArrayD;
use tract_onnx::prelude::*;

use crate::lower::Target;
use crate::operators::{attribute, from_start, input, integer, real};
use crate::proto::{Proto, at_zero, explain};
use crate::runner::floats;
use crate::signature::Signature;

/// Each element is a position in a node.
type Elements = ArrayD<(Id, usize)>;

/// The same, in C order and without a shape.
type Flat = Vec<(Id, usize)>;

struct Translator<'a> {
    builder: Builder,
    opset: i64,
    /// Every tensor, as tract computed it.
    traced: HashMap<&'a str, TValue>,
    /// The tensors that depend on the inputs.
    live: HashMap<&'a str, Elements>,
}

pub fn network(proto: &Proto, signature: &Signature, outputs: &[usize]) -> Result<Network> {
    let results = signature.results(outputs);
    let proto = &proto.lowered(&signature.inputs(), 1, &results, Target::Kernels)?;
    let nodes = proto.nodes_for(&results);
    let state_len = signature.states.iter().map(|(port, _)| port.row_len()).sum();
    let builder = Builder::new(signature.observation.row_len(), state_len);
    let traced = trace(proto, signature, &nodes, &results)?;
    let mut translator = Translator { builder, opset: proto.opset(), traced, live: HashMap::new() };

    translator.define(&signature.observation.name, translator.builder.elements(Builder::INPUT).collect())?;
    let mut state = translator.builder.elements(Builder::STATE);
    for (port, _) in &signature.states {
        translator.define(&port.name, state.by_ref().take(port.row_len()).collect())?;
    }
    for node in nodes {
        if node.input.iter().any(|input| translator.live.contains_key(input.as_str())) {
            translator.add(node)?;
        }
    }
    let ids: Vec<Id> = results.iter().map(|name| translator.vector(name)).collect::<Result<_>>()?;
    let (outputs, next_state) = ids.split_at(outputs.len());
    Ok(translator.builder.finish(outputs, next_state))
}

fn trace<'a>(
    proto: &Proto,
    signature: &'a Signature,
    nodes: &[&'a NodeProto],
    results: &[&'a str],
) -> Result<HashMap<&'a str, TValue>> {
    let inputs = signature.inputs();
    let mentioned = nodes
        .iter()
        .flat_map(|node| node.input.iter().chain(&node.output))
        .chain(inputs.iter().map(|port| &port.name));
    let mut seen = HashSet::from([""]);
    let names: Vec<_> = mentioned
        .map(String::as_str)
        .chain(results.iter().copied())
        .filter(|name| seen.insert(name))
        .collect();
    let tensors = at_zero(proto, &inputs, &names)?;
    Ok(names.into_iter().zip(tensors).collect())
}

fn unsupported(node: &NodeProto) -> PolicyError {
    refusal!("the kernels do not cover its {} operation", node.op_type)
}

impl<'a> Translator<'a> {
    fn add(&mut self, node: &'a NodeProto) -> Result<()> {
        let results = match node.op_type.as_str() {
            "LSTM" | "GRU" => self.recurrent(node)?,
            _ => match self.movement(node)? {
                Some(results) => results,
                None => {
                    let id = self.arithmetic(node)?;
                    vec![self.builder.elements(id).collect()]
                }
            },
        };
        if node.output.iter().skip(results.len()).any(|name| !name.is_empty()) {
            return Err(unsupported(node));
        }
        let mut named = node.output.iter().zip(results).filter(|(name, _)| !name.is_empty());
        named.try_for_each(|(name, elements)| self.define(name, elements).map_err(|_| unsupported(node)))
    }

    fn define(&mut self, name: &'a str, elements: Flat) -> Result<()> {
        let elements = ArrayD::from_shape_vec(self.tensor(name)?.shape(), elements);
        self.live.insert(name, elements.map_err(|_| refusal!("'{name}' has an unexpected shape"))?);
        Ok(())
    }

    fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.traced.get(name).map(|value| &**value).ok_or_else(|| refusal!("an operation lacks an input"))
    }

    fn fixed(&self, name: &str) -> Result<&Tensor> {
        if self.live.contains_key(name) {
            Err(refusal!("'{name}' changes with the observation"))
        } else {
            self.tensor(name)
        }
    }

    fn fixed_reals(&self, name: &str) -> Result<Vec<f32>> {
        floats(self.fixed(name)?).map_err(explain)
    }

    fn fixed_integers(&self, name: &str) -> Result<Vec<i64>> {
        let tensor = self.fixed(name)?.cast_to::<i64>().map_err(explain)?;
        Ok(tensor.to_plain_array_view::<i64>().map_err(explain)?.iter().copied().collect())
    }

    fn elements(&mut self, name: &str) -> Result<Elements> {
        if let Some(elements) = self.live.get(name) {
            return Ok(elements.clone());
        }
        let id = self.builder.constant(self.fixed_reals(name)?);
        ArrayD::from_shape_vec(self.tensor(name)?.shape(), self.builder.elements(id).collect())
            .map_err(|_| refusal!("'{name}' has an unexpected shape"))
    }

    /// A node that holds a whole tensor in C order.
    fn vector(&mut self, name: &str) -> Result<Id> {
        let elements = self.elements(name)?;
        if elements.is_empty() {
            return Err(refusal!("'{name}' is empty"));
        }
        Ok(self.builder.gather(elements.iter().copied().collect()))
    }
}
