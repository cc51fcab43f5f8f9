//! The operators and attributes that are accepted. Each is tested against ONNX Runtime's outputs, because tract
//! passes over attributes that it does not know.

use episcope_policy::{PolicyError, Result, refusal};
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, NodeProto};

/// An operator and its attributes, then a comma. `name=a|b` accepts only those values.
const ACCEPTED: &str = "
Abs, Acos, Acosh, Add, And, Asin, Asinh, Atan, Atanh, Ceil, Cos, Cosh, Div, Equal, Erf, Exp, Floor, Greater,
GreaterOrEqual, IsNaN, Less, LessOrEqual, Log, MatMul, Max, Mean, Min, Mul, Neg, Not, Or, Pow, Reciprocal, Round,
Sign, Sin, Sinh, Sqrt, Sub, Sum, Tan, Where, Xor,
Cast to=1|2|3|5|6|7|9|10|11 saturate, CastLike saturate, Clip min max, CumSum exclusive reverse, Einsum equation,
Gemm alpha beta transA transB, IsInf detect_negative detect_positive, Mod fmod,

Celu alpha, Elu alpha, Gelu approximate=none|tanh, HardSigmoid alpha beta, HardSwish, LeakyRelu alpha,
LogSoftmax axis, Mish, PRelu, Relu, Selu alpha gamma, Sigmoid, Softmax axis, Softplus, Softsign, Swish alpha, Tanh,
Hardmax axis, Shrink bias lambd, ThresholdedRelu alpha,

BatchNormalization epsilon momentum spatial=1 training_mode=0, Dropout ratio seed,
GroupNormalization epsilon num_groups stash_type=1, InstanceNormalization epsilon,
LayerNormalization axis epsilon stash_type=1, LpNormalization axis p=1|2, RMSNormalization axis epsilon stash_type=1,

ArgMax axis keepdims select_last_index, ArgMin axis keepdims select_last_index, TopK axis largest sorted=1,
ReduceL1 axes keepdims noop_with_empty_axes=0, ReduceL2 axes keepdims noop_with_empty_axes=0,
ReduceLogSum axes keepdims noop_with_empty_axes=0, ReduceLogSumExp axes keepdims noop_with_empty_axes=0,
ReduceMax axes keepdims noop_with_empty_axes, ReduceMean axes keepdims noop_with_empty_axes,
ReduceMin axes keepdims noop_with_empty_axes, ReduceProd axes keepdims noop_with_empty_axes,
ReduceSum axes keepdims noop_with_empty_axes, ReduceSumSquare axes keepdims noop_with_empty_axes=0,

Concat axis, Constant value value_float value_floats value_int value_ints, ConstantOfShape value,
DepthToSpace blocksize mode=DCR|CRD, Expand, Flatten axis, Gather axis, GatherElements axis, GatherND batch_dims,
EyeLike dtype k, Identity, If then_branch else_branch, Loop body, NonZero, OneHot axis,
Pad mode=constant|edge|reflect pads value, Range,
Reshape allowzero, ScatterElements axis reduction=none|add, ScatterND reduction=none|add, Shape start end, Size,
Slice axes starts ends, SpaceToDepth blocksize, Split axis split num_outputs, Squeeze axes, Tile, Transpose perm,
Trilu upper, Unsqueeze axes,

AveragePool auto_pad=NOTSET|VALID|SAME_UPPER ceil_mode count_include_pad dilations kernel_shape pads strides,
Conv auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides,
ConvTranspose dilations group kernel_shape output_padding pads strides,
GlobalAveragePool, GlobalMaxPool,
GridSample align_corners mode=bilinear|linear|nearest padding_mode=zeros|border|reflection,
MaxPool auto_pad=NOTSET|VALID|SAME_UPPER ceil_mode dilations kernel_shape pads storage_order=0 strides,
Resize antialias=0 coordinate_transformation_mode=asymmetric|half_pixel|pytorch_half_pixel|align_corners
    cubic_coeff_a exclude_outside=0 extrapolation_value keep_aspect_ratio_policy=stretch mode=nearest|linear
    nearest_mode=floor|round_prefer_floor,

GRU activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout=0
    linear_before_reset,
LSTM activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout=0
    input_forget,
RNN activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout=0";

/// Each operator, with the entries of its attributes.
pub fn accepted() -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str> + Clone)> {
    ACCEPTED.split(',').map(str::split_ascii_whitespace).filter_map(|mut words| Some((words.next()?, words)))
}

pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub fn check(node: &NodeProto) -> Result<()> {
    let operator = node.op_type.as_str();
    if operator.starts_with("Random") || matches!(operator, "Multinomial" | "Bernoulli") {
        return Err(random(operator));
    }
    let Some((_, entries)) = accepted().find(|(name, _)| *name == operator && is_standard(&node.domain))
    else {
        let domain = if is_standard(&node.domain) { "".into() } else { format!(" of {:.60}", node.domain) };
        return Err(refusal!(
            "the graph uses an unsupported operator: {operator:.60}{domain}; export it again without that operation"
        ));
    };
    for attribute in &node.attribute {
        let value = match attribute.r#type() {
            AttributeType::Int => attribute.i.to_string(),
            _ => String::from_utf8_lossy(&attribute.s).into(),
        };
        let allows = |entry: &str| match entry.split_once('=') {
            Some((name, values)) => name == attribute.name && values.split('|').any(|own| own == value),
            None => entry == attribute.name,
        };
        if !entries.clone().any(allows) {
            let setting = format!("{:.60} = {value:.60}", attribute.name);
            return Err(unsupported(node, &format!("the attribute {}", setting.trim_end_matches(" = "))));
        }
    }
    Ok(())
}

pub fn random(operator: &str) -> PolicyError {
    refusal!(
        "the graph draws random numbers ({operator:.60}), so its episodes could not be repeated; export the distribution's parameters, or the deterministic action"
    )
}

pub fn unsupported(node: &NodeProto, what: &str) -> PolicyError {
    refusal!("the graph's {} operation has {what}, which is unsupported", node.op_type)
}

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name == name)
}

pub fn integer(node: &NodeProto, name: &str, default: i64) -> i64 {
    attribute(node, name).map_or(default, |attribute| attribute.i)
}

pub fn real(node: &NodeProto, name: &str, default: f32) -> f32 {
    attribute(node, name).map_or(default, |attribute| attribute.f)
}

/// The name of an input, or the empty name if it is left out.
pub fn input(node: &NodeProto, position: usize) -> &str {
    node.input.get(position).map_or("", String::as_str)
}

/// Counts a negative position from the end.
pub fn from_start(position: i64, len: usize) -> usize {
    (if position < 0 { position.saturating_add(len as i64) } else { position }).clamp(0, len as i64) as usize
}
