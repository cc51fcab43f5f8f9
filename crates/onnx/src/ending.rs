//! What the last operations before an output tell about its range.

use episcope_policy::model::Ending;
use tract_onnx::prelude::DatumType;

use crate::proto::Proto;

pub fn of(proto: &Proto, output: &str, datum_type: DatumType) -> Ending {
    if datum_type.is_float() { behind(proto, output, 10) } else { Ending::Integer }
}

fn behind(proto: &Proto, value: &str, depth: usize) -> Ending {
    let Some(node) = proto.producer_of(value).filter(|_| depth > 0) else { return Ending::Unbounded };
    let operands = || node.input.iter().take(3).map(|input| behind(proto, input, depth - 1));
    let first = || operands().next().unwrap_or(Ending::Unbounded);
    match node.op_type.as_str() {
        "ArgMax" => Ending::Integer,
        "Tanh" => Ending::Tanh,
        "Sigmoid" => Ending::Sigmoid,
        "Softmax" => Ending::Softmax,
        "Exp" | "Softplus" => Ending::Positive,
        "Cast" | "CastLike" | "Expand" | "Flatten" | "Identity" | "Reshape" | "Slice" | "Split"
        | "Squeeze" | "Transpose" | "Unsqueeze" => first(),
        "Clip" | "Min" | "Max" => {
            Some(first()).filter(|ending| *ending != Ending::Unbounded).unwrap_or(Ending::Bounded)
        }
        // `Where` is how the dynamo exporter writes softplus.
        "Add" | "Sub" | "Mul" | "Where" => match operands().find(|ending| *ending != Ending::Unbounded) {
            Some(Ending::Positive) if node.op_type != "Sub" => Ending::Positive,
            Some(Ending::Tanh | Ending::Sigmoid | Ending::Bounded) => Ending::Bounded,
            _ => Ending::Unbounded,
        },
        _ => Ending::Unbounded,
    }
}
