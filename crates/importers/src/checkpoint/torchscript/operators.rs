//! torch's arithmetic on tensors.

use super::arguments::Arguments;
use super::item::Item;
use super::{layers, movement};
use crate::checkpoint::graph::{Draft, Rule, Tensor};
use episcope_policy::Result;
use episcope_policy::model::Ending;
use episcope_policy::network::{Binary, Builder, Id, Reduce, Unary};

/// Each group gives `None` for an operator that is not its own.
type Group = fn(&mut Draft, &Arguments) -> Result<Option<Item>>;

const GROUPS: [Group; 7] = [
    arithmetic,
    reduction,
    movement::rearrangement,
    movement::creation,
    layers::activation,
    layers::layer,
    layers::recurrence,
];

pub fn apply(draft: &mut Draft, arguments: &Arguments) -> Result<Item> {
    for group in GROUPS {
        if let Some(item) = group(draft, arguments)? {
            return Ok(item);
        }
    }
    Err(arguments.unread())
}

/// 1 for 0, and 0 for 1.
fn not(builder: &mut Builder, truth: Id) -> Id {
    let one = builder.constant(vec![1.0]);
    builder.binary(Binary::Sub, one, truth)
}

fn differs(builder: &mut Builder, one: Id, other: Id) -> Id {
    let (above, below) =
        (builder.binary(Binary::Greater, one, other), builder.binary(Binary::Greater, other, one));
    builder.binary(Binary::Add, above, below)
}

pub fn compare(draft: &mut Draft, name: &str, one: &Tensor, other: &Tensor) -> Result<Tensor> {
    draft.each(&[one, other], Ending::Integer, &|builder, ids| {
        let truth = match name {
            "gt" | "le" => builder.binary(Binary::Greater, ids[0], ids[1]),
            "lt" | "ge" => builder.binary(Binary::Greater, ids[1], ids[0]),
            _ => differs(builder, ids[0], ids[1]),
        };
        if matches!(name, "le" | "ge" | "eq") { not(builder, truth) } else { truth }
    })
}

pub fn choose(draft: &mut Draft, condition: &Tensor, one: &Tensor, other: &Tensor) -> Result<Tensor> {
    draft.each(&[condition, one, other], Ending::Unbounded, &|builder, ids| {
        builder.select(ids[0], ids[1], ids[2])
    })
}

/// Times the keyword's value, if that is not 1.
pub fn scaled(draft: &mut Draft, x: Tensor, factor: Option<&Item>) -> Result<Tensor> {
    match factor.and_then(Item::tensor).filter(|factor| factor.item() != Some(1.0)) {
        Some(factor) => draft.binary(Binary::Mul, &x, &factor),
        None => Ok(x),
    }
}

fn arithmetic(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let (name, x) = (arguments.name, |place: usize| arguments.tensor(place));
    let result = match name {
        "add" | "sub" | "rsub" => {
            let (left, right) = if name == "rsub" { (x(1)?, x(0)?) } else { (x(0)?, x(1)?) };
            let right = scaled(draft, right, arguments.keyword("alpha").or(arguments.get(2)))?;
            draft.binary(if name == "add" { Binary::Add } else { Binary::Sub }, &left, &right)?
        }
        "mul" | "multiply" => draft.binary(Binary::Mul, &x(0)?, &x(1)?)?,
        "div" | "divide" | "true_divide" => draft.binary(Binary::Div, &x(0)?, &x(1)?)?,
        "minimum" | "maximum" | "min" | "max" if matches!(arguments.get(1), Some(Item::Tensor(_))) => {
            draft.binary(if name.starts_with("min") { Binary::Min } else { Binary::Max }, &x(0)?, &x(1)?)?
        }
        "clamp" | "clip" | "clamp_min" | "clamp_max" => {
            let sides = if name == "clamp_max" { &[Binary::Min][..] } else { &[Binary::Max, Binary::Min] };
            let mut clamped = x(0)?;
            for (place, op) in (1..).zip(sides) {
                if let Some(limit) = arguments.optional_tensor(place)? {
                    clamped = draft.binary(*op, &clamped, &limit)?;
                }
            }
            clamped
        }
        "gt" | "lt" | "ge" | "le" | "eq" | "ne" => compare(draft, name, &x(0)?, &x(1)?)?,
        "where" => choose(draft, &x(0)?, &x(1)?, &x(2)?)?,
        "masked_fill" => choose(draft, &x(1)?, &x(2)?, &x(0)?)?,
        "neg" => draft.with_scalar(Binary::Mul, &x(0)?, -1.0)?,
        "abs" => draft.unary(Unary::Abs, &x(0)?)?,
        "exp" => draft.unary(Unary::Exp, &x(0)?)?,
        "log" => draft.unary(Unary::Log, &x(0)?)?,
        "sqrt" => draft.unary(Unary::Sqrt, &x(0)?)?,
        "erf" => draft.unary(Unary::Erf, &x(0)?)?,
        "log1p" => {
            let raised = draft.with_scalar(Binary::Add, &x(0)?, 1.0)?;
            draft.unary(Unary::Log, &raised)?
        }
        "sign" => {
            let (x, zero) = (x(0)?, Tensor::scalar(0.0));
            let (above, below) = (compare(draft, "gt", &x, &zero)?, compare(draft, "lt", &x, &zero)?);
            draft.binary(Binary::Sub, &above, &below)?
        }
        "square" | "reciprocal" | "rsqrt" | "pow" => {
            let exponent = match name {
                "square" => 2.0,
                "reciprocal" => -1.0,
                "rsqrt" => -0.5,
                _ => arguments.number_or(1, f32::NAN)?,
            };
            power(draft, &x(0)?, exponent)?.ok_or_else(|| arguments.misused())?
        }
        _ => return Ok(None),
    };
    Ok(Some(Item::Tensor(result)))
}

fn power(draft: &mut Draft, x: &Tensor, exponent: f32) -> Result<Option<Tensor>> {
    let size = exponent.abs();
    let raised = match size {
        0.5 => draft.unary(Unary::Sqrt, x)?,
        1.0 | 2.0 | 3.0 | 4.0 => {
            (1..size as u8).try_fold(x.clone(), |all, _| draft.binary(Binary::Mul, &all, x))?
        }
        _ => return Ok(None),
    };
    if exponent < 0.0 {
        draft.binary(Binary::Div, &Tensor::scalar(1.0), &raised).map(Some)
    } else {
        Ok(Some(raised))
    }
}

pub fn length(builder: &mut Builder, x: Id) -> Id {
    let squares = builder.binary(Binary::Mul, x, x);
    let sum = builder.reduce(Reduce::Sum, squares);
    builder.unary(Unary::Sqrt, sum)
}

fn reduction(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let name = arguments.name;
    let is_norm = matches!(name, "norm" | "linalg_vector_norm");
    let sign = if name.ends_with("min") { -1.0 } else { 1.0 };
    let signed =
        |builder: &mut Builder, x: Id| if sign < 0.0 { builder.with_scalar(Binary::Mul, x, sign) } else { x };
    let place: Rule = &|builder, ids| {
        let x = signed(builder, ids[0]);
        builder.reduce(Reduce::ArgMax, x)
    };
    let rule: Rule = &|builder, ids| match name {
        "sum" => builder.reduce(Reduce::Sum, ids[0]),
        "mean" => builder.mean(ids[0]),
        "logsumexp" => builder.log_sum_exp(ids[0]),
        _ if is_norm => length(builder, ids[0]),
        _ => {
            let x = signed(builder, ids[0]);
            let largest = builder.reduce(Reduce::Max, x);
            signed(builder, largest)
        }
    };
    let mut reduce = |ending: Ending, rule: Rule| {
        let first = 1 + usize::from(is_norm);
        draft.reduce(&arguments.tensor(0)?, &arguments.ints(first)?, arguments.flag(first + 1)?, ending, rule)
    };
    Ok(Some(match name {
        "argmax" | "argmin" => Item::Tensor(reduce(Ending::Integer, place)?),
        "max" | "min" if arguments.get(1).is_some() => {
            Item::tensors(vec![reduce(Ending::Unbounded, rule)?, reduce(Ending::Integer, place)?])?
        }
        _ if is_norm && arguments.number_or(1, 2.0)? != 2.0 => return Err(arguments.misused()),
        "max" | "min" | "amax" | "amin" | "sum" | "mean" | "logsumexp" | "norm" | "linalg_vector_norm" => {
            Item::Tensor(reduce(Ending::Unbounded, rule)?)
        }
        _ => return Ok(None),
    }))
}
