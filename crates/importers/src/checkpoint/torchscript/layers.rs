//! The operators behind the modules of `torch.nn`.

use super::arguments::Arguments;
use super::item::Item;
use super::operators::{length, scaled};
use crate::checkpoint::graph::{Draft, Gates, Memory, Tensor};
use crate::checkpoint::modules::Function;
use episcope_policy::model::Ending;
use episcope_policy::network::{Activation, Binary, Unary};
use episcope_policy::{PolicyError, Result, refusal};

pub fn activation(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let (name, x) = (arguments.name, || arguments.tensor(0));
    let number = |place: usize, default: f32| arguments.number_or(place, default);
    let is_approximate =
        matches!(arguments.keyword("approximate"), Some(Item::Text(way)) if &**way == "tanh");
    let plain = |op: Unary| Function::Activate(Activation::Plain(op));
    let function = match name {
        "tanh" => plain(Unary::Tanh),
        "relu" => plain(Unary::Relu),
        "sigmoid" => plain(Unary::Sigmoid),
        "relu6" => Function::Activate(Activation::Clamp(0.0, 6.0)),
        "hardtanh" => Function::Activate(Activation::Clamp(number(1, -1.0)?, number(2, 1.0)?)),
        "leaky_relu" => Function::Activate(Activation::LeakyRelu { slope: number(1, 0.01)? }),
        "elu" if number(3, 1.0)? == 1.0 => {
            Function::Activate(Activation::Elu { alpha: number(1, 1.0)?, scale: number(2, 1.0)? })
        }
        "celu" => Function::Stretched(Activation::Elu { alpha: 1.0, scale: 1.0 }, number(1, 1.0)?.recip()),
        "selu" => Function::Activate(Activation::SELU),
        "gelu" if is_approximate => Function::TanhGelu,
        "gelu" => Function::Activate(Activation::Gelu),
        "silu" => Function::Activate(Activation::Silu),
        "mish" => Function::Activate(Activation::Mish),
        // Past the usual threshold, softplus is the identity in single precision.
        "softplus" if number(2, 20.0)? >= 15.0 => {
            Function::Stretched(Activation::Plain(Unary::Softplus), number(1, 1.0)?)
        }
        "log_sigmoid" => Function::Stretched(Activation::Plain(Unary::Softplus), -1.0),
        "hardsigmoid" | "hardswish" | "prelu" => Function::Nothing,
        _ => return Ok(None),
    };
    draft.label(name);
    let result = match name {
        "prelu" => draft.prelu(&x()?, &by_channel(&x()?, arguments.tensor(1)?)?)?,
        "hardsigmoid" | "hardswish" => draft.each(&[&x()?], Ending::Unbounded, &|builder, ids| {
            let raised = builder.with_scalar(Binary::Add, ids[0], 3.0);
            let clamped = builder.activate(Activation::Clamp(0.0, 6.0), raised);
            let gate = builder.with_scalar(Binary::Div, clamped, 6.0);
            if name == "hardswish" { builder.binary(Binary::Mul, ids[0], gate) } else { gate }
        })?,
        _ => draft.function(function, &x()?)?,
    };
    Ok(Some(Item::Tensor(result)))
}

/// A vector, laid along the second axis of `x`.
fn by_channel(x: &Tensor, vector: Tensor) -> Result<Tensor> {
    (2..x.shape.len()).try_fold(vector, |vector, _| vector.unsqueezed(-1))
}

fn in_training_mode(name: &str) -> PolicyError {
    refusal!("its '{name}' is fixed in training mode; call eval() on the module before tracing it")
}

pub fn layer(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let (name, x) = (arguments.name, |place: usize| arguments.tensor(place));
    let optional = |place: usize| arguments.optional_tensor(place);
    let last_axes = || -> Result<Vec<usize>> {
        let (shape, own) = (x(0)?.shape, arguments.shape(1)?);
        match shape.ends_with(&own) {
            true => Ok((shape.len() - own.len()..shape.len()).collect()),
            false => Err(refusal!("a norm layer of shape {own:?} gets values of shape {shape:?}")),
        }
    };
    let result = match name {
        "linear" => draft.linear(&x(0)?, &x(1)?, optional(2)?.as_ref())?,
        "matmul" | "mm" | "mv" | "dot" => product(draft, &x(0)?, &x(1)?)?,
        "addmm" => {
            let product = product(draft, &x(1)?, &x(2)?)?;
            let product = scaled(draft, product, arguments.keyword("alpha"))?;
            let bias = scaled(draft, x(0)?, arguments.keyword("beta"))?;
            draft.binary(Binary::Add, &product, &bias)?
        }
        "softmax" | "log_softmax" => draft.softmax(&x(0)?, arguments.int(1)?, name != "softmax")?,
        "dropout" | "alpha_dropout" | "feature_dropout" => {
            match arguments.flag(2)? && arguments.number_or(1, 0.0)? > 0.0 {
                true => return Err(in_training_mode(name)),
                false => x(0)?,
            }
        }
        "layer_norm" => {
            draft.label(name);
            let standard = draft.standardise(&x(0)?, &last_axes()?, arguments.number_or(4, 1e-5)?)?;
            draft.scale_and_shift(standard, optional(2)?, optional(3)?)?
        }
        "rms_norm" => {
            draft.label(name);
            let epsilon = arguments.number_or(3, f32::EPSILON)?;
            let standard =
                draft.along(&x(0)?, &last_axes()?, false, Ending::Unbounded, &|builder, ids| {
                    let squares = builder.binary(Binary::Mul, ids[0], ids[0]);
                    let mean = builder.mean(squares);
                    let padded = builder.with_scalar(Binary::Add, mean, epsilon);
                    let size = builder.unary(Unary::Sqrt, padded);
                    builder.binary(Binary::Div, ids[0], size)
                })?;
            draft.scale_and_shift(standard, optional(2)?, None)?
        }
        "batch_norm" if arguments.flag(5)? => return Err(in_training_mode(name)),
        "batch_norm" => {
            draft.label(name);
            let input = x(0)?;
            let vector = |place: usize| optional(place)?.map(|own| by_channel(&input, own)).transpose();
            let (mean, variance) = vector(3)?.zip(vector(4)?).ok_or_else(|| arguments.misused())?;
            let standard = draft.normalise(&input, &mean, &variance, arguments.number_or(7, 1e-5)?)?;
            draft.scale_and_shift(standard, vector(1)?, vector(2)?)?
        }
        "_weight_norm" if arguments.int_or(2, 0)? == 0 => {
            let directions = draft.along(&x(0)?, &[1], false, Ending::Unbounded, &|builder, ids| {
                let length = length(builder, ids[0]);
                builder.binary(Binary::Div, ids[0], length)
            })?;
            draft.binary(Binary::Mul, &directions, &x(1)?)?
        }
        _ => return Ok(None),
    };
    Ok(Some(Item::Tensor(result)))
}

/// Either side may be the known one.
fn product(draft: &mut Draft, left: &Tensor, right: &Tensor) -> Result<Tensor> {
    match (left.shape.len(), right.shape.len()) {
        (2, 1 | 2) if left.owner.is_some() => Ok(draft.linear(&right.transposed(), left, None)?.transposed()),
        (1.., 1) => {
            let column = draft.linear(left, &right.unsqueezed(0)?, None)?;
            column.selected(column.shape.len() - 1, 0)
        }
        _ => draft.linear(left, &right.transposed(), None),
    }
}

pub fn recurrence(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let kind = arguments.name.strip_suffix("_cell");
    let memory = match kind.unwrap_or(arguments.name) {
        "lstm" => Memory::Lstm,
        "gru" => Memory::Gru { resets_first: true },
        "rnn_tanh" => Memory::Plain(Unary::Tanh),
        "rnn_relu" => Memory::Plain(Unary::Relu),
        _ => return Ok(None),
    };
    let x = arguments.tensor(0)?;
    let mut state = if memory == Memory::Lstm { arguments.tensors(1)? } else { vec![arguments.tensor(1)?] };
    if kind.is_none() {
        return Item::tensors(sequence(draft, memory, arguments, &x, &state)?).map(Some);
    }
    let gates = Gates {
        weights: [arguments.tensor(2)?, arguments.tensor(3)?],
        biases: [arguments.optional_tensor(4)?, arguments.optional_tensor(5)?],
    };
    draft.remember(memory, &gates, &[x], &mut state)?;
    Ok(Some(if memory == Memory::Lstm { Item::tensors(state)? } else { Item::Tensor(state.remove(0)) }))
}

/// The outputs, and then each part of the state.
fn sequence(
    draft: &mut Draft,
    memory: Memory,
    arguments: &Arguments,
    x: &Tensor,
    state: &[Tensor],
) -> Result<Vec<Tensor>> {
    let (parameters, layers) = (arguments.tensors(2)?, arguments.int(4)?);
    let each = if arguments.flag(3)? { 4 } else { 2 };
    if arguments.flag(7)? || parameters.len() as i64 != layers.saturating_mul(each as i64) {
        return Err(refusal!(
            "its '{}' is bidirectional or projected, which is not read; export it to ONNX",
            arguments.name
        ));
    }
    if arguments.flag(6)? && arguments.number_or(5, 0.0)? > 0.0 && layers > 1 {
        return Err(in_training_mode(arguments.name));
    }
    let time = usize::from(arguments.flag(8)?);
    if x.shape.len() != 3 || state.iter().any(|part| part.shape.len() != 3 || part.shape[0] as i64 != layers)
    {
        return Err(refusal!("its '{}' does not fit its input and state", arguments.name));
    }
    draft.spend(x.shape[time].saturating_mul(100))?;
    let mut steps: Vec<_> =
        (0..x.shape[time] as i64).map(|step| x.selected(time, step)).collect::<Result<_>>()?;
    let mut next = vec![Vec::new(); state.len()];
    for (layer, own) in (0..).zip(parameters.chunks(each)) {
        let gates = Gates {
            weights: [own[0].clone(), own[1].clone()],
            biases: [own.get(2).cloned(), own.get(3).cloned()],
        };
        let mut parts: Vec<_> = state.iter().map(|part| part.selected(0, layer)).collect::<Result<_>>()?;
        steps = draft.remember(memory, &gates, &steps, &mut parts)?;
        next.iter_mut().zip(parts).for_each(|(all, part)| all.push(part));
    }
    let mut results = vec![draft.stack(&steps, time as i64)?];
    for parts in next {
        results.push(draft.stack(&parts, 0)?);
    }
    Ok(results)
}
