//! Operations that compute, on the one vector that a tensor holds for one episode.

use episcope_policy::Result;
use episcope_policy::network::{Activation, Binary, Id, Linear, Reduce, Unary};
use tract_onnx::pb::NodeProto;
use tract_onnx::prelude::DatumType;
use tract_onnx::prelude::tract_ndarray::Axis;

use super::{Translator, attribute, from_start, input, integer, real, unsupported};

fn activation(node: &NodeProto) -> Option<Activation> {
    Some(match node.op_type.as_str() {
        "Tanh" => Activation::Plain(Unary::Tanh),
        "Sigmoid" => Activation::Plain(Unary::Sigmoid),
        "Relu" => Activation::Plain(Unary::Relu),
        "Exp" => Activation::Plain(Unary::Exp),
        "Log" => Activation::Plain(Unary::Log),
        "Sqrt" => Activation::Plain(Unary::Sqrt),
        "Abs" => Activation::Plain(Unary::Abs),
        "Softplus" => Activation::Plain(Unary::Softplus),
        "Erf" => Activation::Plain(Unary::Erf),
        "LeakyRelu" => Activation::LeakyRelu { slope: real(node, "alpha", 0.01) },
        "Elu" => Activation::Elu { alpha: real(node, "alpha", 1.0), scale: 1.0 },
        "Selu" if node.attribute.is_empty() => Activation::SELU,
        "Selu" => {
            Activation::Elu { alpha: real(node, "alpha", 1.673_263_2), scale: real(node, "gamma", 1.050_701) }
        }
        "Gelu" if attribute(node, "approximate").is_none_or(|form| form.s == b"none") => Activation::Gelu,
        "Mish" => Activation::Mish,
        "Softsign" => Activation::Softsign,
        _ => return None,
    })
}

fn binary(node: &NodeProto) -> Option<Binary> {
    Some(match node.op_type.as_str() {
        "Add" | "Sum" => Binary::Add,
        "Sub" => Binary::Sub,
        "Mul" => Binary::Mul,
        "Div" => Binary::Div,
        "Min" | "And" => Binary::Min,
        "Max" | "Or" => Binary::Max,
        "Greater" | "Less" => Binary::Greater,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, node: &NodeProto) -> Result<Id> {
        let datum_type = self.tensor(input(node, 0))?.datum_type();
        let is_cast = node.op_type.starts_with("Cast");
        // Whole numbers divide and overflow in their own way, and half precision rounds.
        if !is_cast && !matches!(datum_type, DatumType::F32 | DatumType::F64 | DatumType::Bool) {
            return Err(unsupported(node));
        }
        if let Some(op) = binary(node).filter(|_| node.input.len() == 2) {
            let (left, right) = (self.operand(node, 0)?, self.operand(node, 1)?);
            let (left, right) = if node.op_type == "Less" { (right, left) } else { (left, right) };
            return Ok(self.builder.binary(op, left, right));
        }
        if node.op_type == "Where" {
            let (condition, if_true, if_false) =
                (self.operand(node, 0)?, self.operand(node, 1)?, self.operand(node, 2)?);
            return Ok(self.builder.select(condition, if_true, if_false));
        }
        let x = self.vector(input(node, 0))?;
        if let Some(activation) = activation(node) {
            return Ok(self.builder.activate(activation, x));
        }
        let is_reduced_whole = self.tensor(&node.output[0])?.len() == 1;
        Ok(match node.op_type.as_str() {
            "Gemm" | "MatMul" => self.dense(node, x)?,
            _ if is_cast && self.tensor(&node.output[0])?.datum_type() == DatumType::Bool => {
                let (one, zero) = (self.builder.constant(vec![1.0]), self.builder.constant(vec![0.0]));
                self.builder.select(x, one, zero)
            }
            "Not" => {
                let one = self.builder.constant(vec![1.0]);
                self.builder.binary(Binary::Sub, one, x)
            }
            "Neg" => self.builder.with_scalar(Binary::Mul, x, -1.0),
            "Pow" if self.fixed_reals(input(node, 1))? == [2.0] => self.builder.binary(Binary::Mul, x, x),
            "Clip" => self.clip(node, x)?,
            "Softmax" if self.spans_tensor(node)? => self.builder.softmax(x),
            "LogSoftmax" if self.spans_tensor(node)? => {
                let total = self.builder.log_sum_exp(x);
                self.builder.binary(Binary::Sub, x, total)
            }
            "LayerNormalization" if self.spans_tensor(node)? => self.layer_norm(node, x)?,
            "ReduceSum" if is_reduced_whole => self.builder.reduce(Reduce::Sum, x),
            "ReduceMax" if is_reduced_whole => self.builder.reduce(Reduce::Max, x),
            "ReduceMean" if is_reduced_whole => self.builder.mean(x),
            "ReduceMean" => self.mean_along_axis(node)?,
            "ReduceLogSumExp" if is_reduced_whole => self.builder.log_sum_exp(x),
            "ArgMax" if is_reduced_whole && integer(node, "select_last_index", 0) == 0 => {
                self.builder.reduce(Reduce::ArgMax, x)
            }
            _ => return Err(unsupported(node)),
        })
    }

    /// As QR-DQN averages its quantiles.
    fn mean_along_axis(&mut self, node: &NodeProto) -> Result<Id> {
        let axes = attribute(node, "axes")
            .map_or_else(|| self.fixed_integers(input(node, 1)), |axes| Ok(axes.ints.clone()))?;
        let (elements, [axis]) = (self.elements(input(node, 0))?, &axes[..]) else {
            return Err(unsupported(node));
        };
        let mut means = Vec::new();
        for lane in elements.lanes(Axis(from_start(*axis, elements.ndim()))) {
            let values = self.builder.gather(lane.to_vec());
            means.push(self.builder.mean(values));
        }
        Ok(self.builder.concat(&means))
    }

    /// An input, broadcast to the node's result unless it is a single value.
    fn operand(&mut self, node: &NodeProto, position: usize) -> Result<Id> {
        let elements = self.elements(input(node, position))?;
        let shape =
            if elements.len() == 1 { elements.shape() } else { self.tensor(&node.output[0])?.shape() };
        let spread =
            elements.broadcast(shape).filter(|spread| !spread.is_empty()).ok_or_else(|| unsupported(node))?;
        Ok(self.builder.gather(spread.iter().copied().collect()))
    }

    /// Whether the node's axis is the only one with more than one element.
    fn spans_tensor(&self, node: &NodeProto) -> Result<bool> {
        let tensor = self.tensor(input(node, 0))?;
        let default = if self.opset < 13 { 1 } else { -1 };
        Ok(tensor.shape().get(from_start(integer(node, "axis", default), tensor.rank()))
            == Some(&tensor.len()))
    }

    fn dense(&mut self, node: &NodeProto, x: Id) -> Result<Id> {
        let (inputs, outputs) = (self.builder.width(x), self.tensor(&node.output[0])?.len());
        let is_transposed = integer(node, "transB", 0) != 0;
        let expected = if is_transposed { [outputs, inputs] } else { [inputs, outputs] };
        if self.tensor(input(node, 1))?.shape() != expected || outputs == 0 {
            return Err(unsupported(node));
        }
        let (matrix, alpha) = (self.fixed_reals(input(node, 1))?, real(node, "alpha", 1.0));
        let at = |index: usize| if is_transposed { index } else { index % inputs * outputs + index / inputs };
        let offsets = if input(node, 2).is_empty() { vec![0.0] } else { self.fixed_reals(input(node, 2))? };
        let layer = Linear {
            weights: (0..matrix.len()).map(|index| alpha * matrix[at(index)]).collect(),
            bias: (0..outputs)
                .map(|index| real(node, "beta", 1.0) * offsets[index % offsets.len()])
                .collect(),
        };
        Ok(self.builder.dense(x, layer))
    }

    fn clip(&mut self, node: &NodeProto, mut x: Id) -> Result<Id> {
        for (position, name, op) in [(1, "min", Binary::Max), (2, "max", Binary::Min)] {
            if let Some(limit) = attribute(node, name) {
                x = self.builder.with_scalar(op, x, limit.f);
            } else if !input(node, position).is_empty() {
                let limit = self.operand(node, position)?;
                x = self.builder.binary(op, x, limit);
            }
        }
        Ok(x)
    }

    fn layer_norm(&mut self, node: &NodeProto, x: Id) -> Result<Id> {
        let mut x = self.builder.standardise(x, real(node, "epsilon", 1e-5));
        for (position, op) in [(1, Binary::Mul), (2, Binary::Add)] {
            if !input(node, position).is_empty() {
                let operand = self.operand(node, position)?;
                x = self.builder.binary(op, x, operand);
            }
        }
        Ok(x)
    }
}
