//! Operators on numbers, lists and shapes, which are worked out as the code is read.

use super::arguments::Arguments;
use super::item::Item;
use super::walk::depends_on_observation;
use episcope_policy::{Result, refusal};

const MOST_ROUNDS: i64 = 1_000;
/// torch's number for `float32`.
const FLOAT: i64 = 6;

/// A name that is no variable's.
pub fn global(name: &str) -> Item {
    match name {
        "None" => Item::None,
        "True" | "False" => Item::Bool(name == "True"),
        "inf" => Item::Float(f64::INFINITY),
        _ => Item::Global(name.into()),
    }
}

pub fn index(list: &Item, key: &Item) -> Result<Item> {
    match (list, key) {
        (Item::List(list), key) => {
            list.get(key).ok_or_else(|| refusal!("its code reads an item that a list lacks"))
        }
        (Item::Tensor(_), Item::Text(key)) => {
            Err(refusal!("it takes a dict of observations, with '{key:.60}'; export it to ONNX"))
        }
        _ => Err(refusal!("its code indexes what is no list")),
    }
}

/// `None` if it is an operator on tensors.
pub fn apply(arguments: &Arguments) -> Result<Option<Item>> {
    let has_tensor = arguments.items.iter().any(|item| matches!(item, Item::Tensor(_)));
    let number = |item: &Item| item.number().ok_or_else(depends_on_observation);
    Ok(Some(match (arguments.name, &arguments.items[..]) {
        ("RaiseException", [message, ..]) => {
            let message = if let Item::Text(text) = message { &**text } else { "" };
            return Err(refusal!("its code raises an error for any one observation: {message:.100}"));
        }
        ("warn" | "print" | "device" | "layout", _) => Item::None,
        ("format" | "NumToTensor" | "unchecked_unwrap_optional" | "_unwrap_optional", [first, ..]) => {
            first.clone()
        }
        ("dtype", _) => Item::Int(FLOAT),
        ("is_scripting", _) => Item::Bool(true),
        ("is_tracing" | "is_grad_enabled" | "is_cuda" | "is_nested", _) => Item::Bool(false),
        ("int" | "Int" | "IntImplicit", [item]) => Item::Int(item.int().ok_or_else(depends_on_observation)?),
        ("float" | "Float" | "FloatImplicit" | "ScalarImplicit" | "item", [item])
            if item.number().is_some() =>
        {
            Item::Float(number(item)?)
        }
        ("bool", [item]) => Item::Bool(number(item)? != 0.0),
        ("__not__", [item]) => Item::Bool(number(item)? == 0.0),
        ("__is__" | "__isnot__", [one, other]) => {
            let is_same = !has_tensor && one.equals(other);
            Item::Bool(is_same == (arguments.name == "__is__"))
        }
        ("dim", [Item::Tensor(x)]) => Item::Int(x.shape.len() as i64),
        ("numel", [Item::Tensor(x)]) => Item::Int(x.len() as i64),
        ("size" | "shape", [Item::Tensor(x)]) => Item::sizes(&x.shape)?,
        ("size" | "len", [Item::Tensor(x), ..]) => {
            Item::Int(x.shape[x.axis(arguments.int_or(1, 0)?)?] as i64)
        }
        ("len", [Item::List(list)]) => Item::Int(list.items().len() as i64),
        ("list", [Item::List(list)]) => Item::list(list.items())?,
        ("add", [Item::List(one), Item::List(other)]) => Item::list([one.items(), other.items()].concat())?,
        ("append", [Item::List(list), item]) => list.append(item.clone()).map(|()| Item::None)?,
        ("__contains__", [Item::List(list), item]) => {
            Item::Bool(list.items().iter().any(|own| own.equals(item)))
        }
        ("slice", [Item::List(list), ..]) if arguments.int_or(3, 1)? == 1 => {
            let items = list.items();
            let len = items.len() as i64;
            let [start, end] = [arguments.int_or(1, 0)?, arguments.int_or(2, len)?]
                .map(|at| (if at < 0 { at + len } else { at }).clamp(0, len) as usize);
            Item::list(items.get(start..end).unwrap_or_default().into())?
        }
        ("range", [Item::Int(rounds)]) if *rounds <= MOST_ROUNDS => {
            Item::list((0..*rounds).map(Item::Int).collect())?
        }
        ("range", _) => return Err(refusal!("a loop in its code exceeds the limit of {MOST_ROUNDS} rounds")),
        ("neg", [Item::Int(number)]) => Item::Int(number.wrapping_neg()),
        ("eq" | "ne", [one, other]) if !has_tensor => {
            Item::Bool(one.equals(other) == (arguments.name == "eq"))
        }
        (name, [one, other]) if !has_tensor => return Ok(arithmetic(name, one, other)),
        _ => return Ok(None),
    }))
}

fn arithmetic(name: &str, one: &Item, other: &Item) -> Option<Item> {
    let (a, b) = (one.number()?, other.number()?);
    let number = match name {
        "lt" => return Some(Item::Bool(a < b)),
        "le" => return Some(Item::Bool(a <= b)),
        "gt" => return Some(Item::Bool(a > b)),
        "ge" => return Some(Item::Bool(a >= b)),
        "__and__" | "__or__" if matches!(one, Item::Bool(_)) => {
            return Some(Item::Bool(if name == "__or__" { a + b > 0.0 } else { a * b > 0.0 }));
        }
        "div" => return Some(Item::Float(a / b)),
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "min" => a.min(b),
        "max" => a.max(b),
        "floordiv" => (a / b).floor(),
        "remainder" => a - b * (a / b).floor(),
        _ => return None,
    };
    Some(if let (Item::Int(_), Item::Int(_)) = (one, other) {
        Item::Int(number as i64)
    } else {
        Item::Float(number)
    })
}
