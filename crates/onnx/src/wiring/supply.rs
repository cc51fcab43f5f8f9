//! Nodes that stand in for an input, so that the kernels, the GPU and tract need to know nothing of it.

use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{ValueInfoProto, type_proto};
use tract_onnx::prelude::DatumType;

use super::Given;
use crate::draft::Draft;
use crate::proto::Proto;
use crate::signature::Port;

/// Makes `value` the input's own, and gives the input's declaration as one of real numbers.
fn replace(proto: &mut Proto, port: &Port, draft: Draft, value: &str) -> Option<ValueInfoProto> {
    let position = proto.graph.input.iter().position(|input| input.name == port.name)?;
    let mut declaration = proto.graph.input.remove(position);
    let type_proto::Value::TensorType(tensor) = declaration.r#type.as_mut()?.value.as_mut()?;
    let element = std::mem::replace(&mut tensor.elem_type, DataType::Float as i32);
    draft.name(&draft.op_with("Cast", &[value], "to", element.into()), &port.name);
    proto.graph.node.splice(..0, draft.finish());
    Some(declaration)
}

pub fn constant(proto: &mut Proto, port: &Port, value: f32) {
    let draft = Draft::new(&port.name);
    let dims = port.shape.iter().map(|&size| size as i64).collect();
    let values = draft.reals_shaped(dims, vec![value; port.row_len()]);
    replace(proto, port, draft, &values);
}

/// Turns the input into a state that counts the episode's steps, and gives the name of the next count.
pub fn from_steps(proto: &mut Proto, port: &mut Port, given: Given) -> String {
    let (draft, steps) = (Draft::new(&port.name), format!("{}{}", port.name, Port::COUNTED));
    let next = draft.with_number("Add", &steps, 1.0);
    let value = match given {
        Given::Start => draft.with_number("Less", &steps, 0.5),
        Given::Continues => draft.with_number("Greater", &steps, 0.5),
        _ => steps.clone(),
    };
    let declaration = replace(proto, port, draft, &value);
    proto.graph.input.extend(declaration.map(|own| ValueInfoProto { name: steps.clone(), ..own }));
    (port.name, port.datum_type) = (steps, DatumType::F32);
    next
}
