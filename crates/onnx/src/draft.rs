//! Writes new nodes for a graph. Each method gives the name of its result.

use std::cell::RefCell;

use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{AttributeProto, NodeProto, TensorProto};

pub struct Draft {
    prefix: String,
    nodes: RefCell<Vec<NodeProto>>,
}

pub fn attribute_of(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: name.into(), r#type: kind as i32, ..Default::default() }
}

impl Draft {
    /// `prefix` sets its names apart from all others.
    pub fn new(prefix: &str) -> Self {
        Self { prefix: prefix.into(), nodes: RefCell::default() }
    }

    pub fn finish(self) -> Vec<NodeProto> {
        self.nodes.into_inner()
    }

    pub fn node(&self, operator: &str, inputs: &[&str], attribute: Vec<AttributeProto>) -> String {
        let mut nodes = self.nodes.borrow_mut();
        let name = format!("{} step {}", self.prefix, nodes.len());
        nodes.push(NodeProto {
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute,
            ..Default::default()
        });
        name
    }

    pub fn op(&self, operator: &str, inputs: &[&str]) -> String {
        self.node(operator, inputs, Vec::new())
    }

    /// With one attribute.
    pub fn op_with(&self, operator: &str, inputs: &[&str], name: &str, i: i64) -> String {
        self.node(operator, inputs, vec![AttributeProto { i, ..attribute_of(name, AttributeType::Int) }])
    }

    /// Gives `value` the name by which the rest of the graph reads it.
    pub fn name(&self, value: &str, name: &str) {
        self.op("Identity", &[value]);
        self.nodes.borrow_mut().last_mut().into_iter().for_each(|node| node.output = vec![name.into()]);
    }

    pub fn constant(&self, tensor: TensorProto) -> String {
        let value = AttributeProto { t: Some(tensor), ..attribute_of("value", AttributeType::Tensor) };
        self.node("Constant", &[], vec![value])
    }

    pub fn integers_shaped(&self, dims: Vec<i64>, int64_data: Vec<i64>) -> String {
        let data_type = DataType::Int64 as i32;
        self.constant(TensorProto { dims, data_type, int64_data, ..Default::default() })
    }

    pub fn integers(&self, values: Vec<i64>) -> String {
        self.integers_shaped(vec![values.len() as i64], values)
    }

    pub fn reals_shaped(&self, dims: Vec<i64>, float_data: Vec<f32>) -> String {
        let data_type = DataType::Float as i32;
        self.constant(TensorProto { dims, data_type, float_data, ..Default::default() })
    }

    /// A scalar of the same type as `like`.
    pub fn number(&self, value: f32, like: &str) -> String {
        self.op("CastLike", &[&self.reals_shaped(Vec::new(), vec![value]), like])
    }

    pub fn with_number(&self, operator: &str, x: &str, number: f32) -> String {
        self.op(operator, &[x, &self.number(number, x)])
    }

    pub fn clamp(&self, x: &str, low: f32, high: f32) -> String {
        self.with_number("Min", &self.with_number("Max", x, low), high)
    }

    pub fn reshape(&self, x: &str, shape: Vec<i64>) -> String {
        self.op("Reshape", &[x, &self.integers(shape)])
    }

    pub fn gather(&self, x: &str, axis: i64, positions: Vec<i64>) -> String {
        self.op_with("Gather", &[x, &self.integers(positions)], "axis", axis)
    }

    /// One entry of the first axis.
    pub fn entry(&self, x: &str, position: i64) -> String {
        self.op("Gather", &[x, &self.integers_shaped(Vec::new(), vec![position])])
    }

    pub fn concat(&self, parts: &[String], axis: i64) -> String {
        self.op_with("Concat", &parts.iter().map(String::as_str).collect::<Vec<_>>(), "axis", axis)
    }
}
