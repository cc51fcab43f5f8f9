//! Operators that tract gets wrong, or that the kernels lack, in terms of others.

use episcope_policy::Result;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{AttributeProto, NodeProto};
use tract_onnx::prelude::*;

use super::{Lowering, MOST_FOLLOWED, Target, too_large};
use crate::draft::{Draft, attribute_of};
use crate::operators::{from_start, input, integer, random, real, unsupported};

impl Lowering<'_> {
    /// The name of the result, or `None` if the node is to be kept.
    pub(super) fn rewrite(&self, node: &mut NodeProto, draft: &Draft) -> Result<Option<String>> {
        if node.op_type == "Constant" {
            return Ok(None);
        }
        if node.op_type == "BatchNormalization" && node.output.len() > 1 {
            return Err(unsupported(node, "the outputs of training"));
        }
        // Whatever reads their further outputs is then refused.
        if matches!(node.op_type.as_str(), "MaxPool" | "LayerNormalization") {
            node.output.truncate(1);
        }
        let (x, y) = (input(node, 0), input(node, 1));
        let (known, for_tract) = (self.get(x)?, self.target == Target::Tract);
        let (shape, rank) = (&known.shape, known.shape.len());
        Ok(Some(match node.op_type.as_str() {
            // These give tract's symbolic integers, which divide and compare by rules of their own.
            "Shape" => {
                let end = from_start(integer(node, "end", i64::MAX), rank);
                draft.integers(shape[from_start(integer(node, "start", 0), rank).min(end)..end].to_vec())
            }
            "Size" => draft.integers_shaped(Vec::new(), vec![shape.iter().product()]),
            "Cast" if integer(node, "to", 0) == DataType::Int64 as i64 => {
                draft.op("CastLike", &[x, &draft.integers(vec![0])])
            }
            // Only the type is read, so a constant stays one.
            "CastLike" if self.get(y)?.datum_type == known.datum_type => x.into(),
            "CastLike" if self.get(y)?.value.is_none() => {
                let is_it = |kind: &i32| super::datum_type(*kind) == Some(self.known[y].datum_type);
                draft.op_with("Cast", &[x], "to", (1..16).find(is_it).unwrap_or(0).into())
            }
            "Where" if shape.iter().all(|size| *size == 1) => {
                let (Ok(condition), other) = (self.scalar(x, node), input(node, 2)) else { return Ok(None) };
                if self.get(y)?.shape != self.get(other)?.shape || self.get(y)?.shape.len() < rank {
                    return Ok(None);
                }
                if condition == 0.0 { other } else { y }.into()
            }
            "Range" => self.range(node, draft)?,
            // tract multiplies by the reciprocal, so that 41 / 41 would round down to 0.
            "Div"
                if for_tract
                    && known.datum_type == DatumType::F32
                    && node.output.iter().any(|name| self.rounded.contains(name)) =>
            {
                let [x, y] =
                    [x, y].map(|value| draft.op_with("Cast", &[value], "to", DataType::Double as i64));
                draft.op_with("Cast", &[&draft.op("Div", &[&x, &y])], "to", DataType::Float as i64)
            }
            "Dropout" if node.input.len() > 2 && self.fixed(input(node, 2), node).ok() != Some(vec![0.0]) => {
                return Err(random("Dropout in training mode"));
            }
            "Dropout" => x.into(),

            // Keras writes a layer normalisation so, with statistics that tract wants to be constant.
            "BatchNormalization"
                if node
                    .input
                    .iter()
                    .skip(1)
                    .any(|name| self.get(name).is_ok_and(|own| own.value.is_none())) =>
            {
                let channels: Vec<_> = (1..rank).map(|axis| if axis == 1 { -1 } else { 1 }).collect();
                let [scale, bias, mean, variance] =
                    [1, 2, 3, 4].map(|at| draft.reshape(input(node, at), channels.clone()));
                let deviation =
                    draft.op("Sqrt", &[&draft.with_number("Add", &variance, real(node, "epsilon", 1e-5))]);
                let standard = draft.op("Div", &[&draft.op("Sub", &[x, &mean]), &deviation]);
                draft.op("Add", &[&draft.op("Mul", &[&standard, &scale]), &bias])
            }
            "Celu" => {
                let alpha = real(node, "alpha", 1.0);
                let growth =
                    draft.op("Exp", &[&draft.with_number("Div", &draft.with_number("Min", x, 0.0), alpha)]);
                let tail = draft.with_number("Mul", &draft.with_number("Sub", &growth, 1.0), alpha);
                draft.op("Add", &[&draft.op("Relu", &[x]), &tail])
            }
            "HardSigmoid" => hard_sigmoid(draft, x, real(node, "alpha", 0.2), real(node, "beta", 0.5)),
            "HardSwish" => draft.op("Mul", &[x, &hard_sigmoid(draft, x, 1.0 / 6.0, 0.5)]),
            "Swish" => {
                let gate = draft.op("Sigmoid", &[&draft.with_number("Mul", x, real(node, "alpha", 1.0))]);
                draft.op("Mul", &[x, &gate])
            }
            "PRelu" => draft.op("Where", &[&draft.with_number("Less", x, 0.0), &draft.op("Mul", &[x, y]), x]),

            // tract raises e to the input itself, which overflows near 89.
            "Softplus" if for_tract => {
                let small = draft.op("Exp", &[&draft.op("Neg", &[&draft.op("Abs", &[x])])]);
                let log = draft.op("Log", &[&draft.with_number("Add", &small, 1.0)]);
                let factor = draft.with_number("Add", &draft.with_number("Mul", &small, -0.5), 1.0);
                let series = draft.op("Mul", &[&small, &factor]);
                let tail = draft.op("Where", &[&draft.with_number("Less", &small, 1e-3), &series, &log]);
                draft.op("Add", &[&draft.op("Relu", &[x]), &tail])
            }
            "Mish" if for_tract => draft.op("Mul", &[x, &draft.op("Tanh", &[&draft.op("Softplus", &[x])])]),
            "LogSoftmax" if for_tract => {
                let is_old = self.context.onnx_operator_set_version < 13;
                let axis = from_start(integer(node, "axis", if is_old { 1 } else { -1 }), rank) as i64;
                let axes: Vec<_> = (axis..if is_old { rank as i64 } else { axis + 1 }).collect();
                let (_, shifted, log) = self.exponentials(draft, x, &axes);
                draft.op("Sub", &[&shifted, &log])
            }
            "ReduceLogSumExp" if for_tract => {
                let axes = self.axes(node)?;
                let (largest, _, log) = self.exponentials(draft, x, &axes);
                let total = draft.op("Add", &[&largest, &log]);
                let kept = (0..).zip(shape).filter(|(axis, _)| !axes.contains(axis)).map(|(_, size)| *size);
                if integer(node, "keepdims", 1) == 0 { draft.reshape(&total, kept.collect()) } else { total }
            }
            _ => return self.index(node, draft),
        }))
    }

    /// Those that a reduction removes, counted from the start.
    fn axes(&self, node: &NodeProto) -> Result<Vec<i64>> {
        let rank = self.get(input(node, 0))?.shape.len();
        let axes = self.list(node, "axes", 1)?;
        let is_listed =
            |own: &usize| axes.is_empty() || axes.iter().any(|&axis| from_start(axis, rank) == *own);
        Ok((0..rank).filter(is_listed).map(|axis| axis as i64).collect())
    }

    fn reduce(&self, draft: &Draft, operator: &str, x: &str, axes: &[i64]) -> String {
        if self.context.onnx_operator_set_version >= if operator == "ReduceSum" { 13 } else { 18 } {
            return draft.op(operator, &[x, &draft.integers(axes.into())]);
        }
        let axes = AttributeProto { ints: axes.into(), ..attribute_of("axes", AttributeType::Ints) };
        draft.node(operator, &[x], vec![axes])
    }

    /// The maximum, `x − maximum`, and the logarithm of the sum of its exponentials.
    fn exponentials(&self, draft: &Draft, x: &str, axes: &[i64]) -> (String, String, String) {
        let largest = self.reduce(draft, "ReduceMax", x, axes);
        let shifted = draft.op("Sub", &[x, &largest]);
        let total = self.reduce(draft, "ReduceSum", &draft.op("Exp", &[&shifted]), axes);
        (largest, shifted, draft.op("Log", &[&total]))
    }

    /// tract rounds the limits and the step to whole numbers when it counts the elements.
    fn range(&self, node: &NodeProto, draft: &Draft) -> Result<String> {
        let (start, limit, step) = (
            self.scalar(input(node, 0), node)?,
            self.scalar(input(node, 1), node)?,
            self.scalar(input(node, 2), node)?,
        );
        let is_single = self.get(input(node, 0))?.datum_type == DatumType::F32;
        let count =
            if is_single { f64::from((limit - start) as f32 / step as f32) } else { (limit - start) / step };
        if count.is_nan() || count > MOST_FOLLOWED as f64 {
            return Err(too_large(node));
        }
        let counted =
            draft.op("CastLike", &[&draft.integers((0..count.ceil() as i64).collect()), input(node, 0)]);
        Ok(draft.op("Add", &[&draft.op("Mul", &[&counted, input(node, 2)]), input(node, 0)]))
    }
}

pub fn hard_sigmoid(draft: &Draft, x: &str, alpha: f32, beta: f32) -> String {
    draft.clamp(&draft.with_number("Add", &draft.with_number("Mul", x, alpha), beta), 0.0, 1.0)
}
