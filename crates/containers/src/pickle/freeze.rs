//! Turns the machine's graph into values that have no cycles and a bounded depth.

use std::rc::Rc;

use super::machine::{Call, Graph, Item, Node};
use super::{Context, broken};
use crate::blob::Blob;
use crate::{ContainerError, Object, Value, limits, numpy, torch};

/// The most arguments that a recorded call keeps. Calls can share one tuple, and each takes a copy.
const ARGUMENTS_KEPT: usize = 64;

enum Slot {
    Waiting(Node),
    Open,
    Done { value: Value, height: usize },
}

struct Freezer<'a> {
    slots: Vec<Slot>,
    context: Context<'a>,
    /// The deepest level reached under the node that is being frozen.
    deepest: usize,
}

pub(super) fn freeze(graph: Graph, context: Context) -> Result<Value, ContainerError> {
    let depth = context.depth;
    let slots = graph.nodes.into_iter().map(Slot::Waiting).collect();
    Freezer { slots, context, deepest: depth }.item(graph.root, depth)
}

impl Freezer<'_> {
    fn item(&mut self, item: Item, depth: usize) -> Result<Value, ContainerError> {
        let index = match item {
            Item::Missing => return Ok(Value::None),
            Item::Leaf(value) => return Ok(value),
            Item::Node(index) => index,
        };
        let (value, height) = match std::mem::replace(&mut self.slots[index], Slot::Open) {
            Slot::Open => return Ok(Value::Cycle),
            Slot::Done { value, height } => (value, height),
            Slot::Waiting(_) if depth >= limits::NESTING => return Err(ContainerError::too_deep()),
            Slot::Waiting(node) => {
                let outer = std::mem::replace(&mut self.deepest, depth + 1);
                let value = self.node(node, depth + 1)?;
                (value, std::mem::replace(&mut self.deepest, outer) - depth)
            }
        };
        // A shared value can lie deeper here than where it was first met.
        if depth + height > limits::NESTING {
            return Err(ContainerError::too_deep());
        }
        self.deepest = self.deepest.max(depth + height);
        self.slots[index] = Slot::Done { value: value.clone(), height };
        Ok(value)
    }

    fn items(&mut self, items: Vec<Item>, depth: usize) -> Result<Vec<Value>, ContainerError> {
        items.into_iter().map(|item| self.item(item, depth)).collect()
    }

    fn pairs(&mut self, items: Vec<Item>, depth: usize) -> Result<Vec<(Value, Value)>, ContainerError> {
        let mut values = self.items(items, depth)?.into_iter();
        Ok(std::iter::from_fn(|| values.next().zip(values.next())).collect())
    }

    fn node(&mut self, node: Node, depth: usize) -> Result<Value, ContainerError> {
        Ok(match node {
            Node::List(items) => Value::List(self.items(items, depth)?.into()),
            Node::Dict(items) => Value::Dict(self.pairs(items, depth)?.into()),
            Node::LongText(text) => Value::Str(Rc::from(String::from_utf8_lossy(&text.to_vec()?))),
            Node::Decoded(bytes) => bytes.into(),
            Node::Call(call) => {
                let mut call = self.call(*call, depth)?;
                if self.context.keeps_modules
                    && call.class.ends_with(".OrderedDict")
                    && !call.pairs.is_empty()
                {
                    let modules = call.state.get(torch::MODULES).cloned();
                    call.pairs.extend(modules.map(|modules| (Value::Str(torch::MODULES.into()), modules)));
                }
                recognise(call, depth)?
            }
            Node::Persistent(id) => {
                let id = self.item(id, depth)?;
                let resolve = self.context.persistent.as_mut();
                resolve.ok_or_else(|| broken("it refers to data outside itself"))?(&id)?
            }
        })
    }

    fn call(&mut self, call: Call, depth: usize) -> Result<Object, ContainerError> {
        let callee = self.item(call.callee, depth)?;
        let arguments = self.item(call.arguments, depth)?;
        let class = match callee {
            Value::Global(name) => name,
            // cloudpickle builds classes and functions by calls of its own.
            Value::Object(maker) => Rc::clone(&maker.class),
            _ => "?".into(),
        };
        Ok(Object {
            class,
            arguments: arguments.as_list().unwrap_or_default().iter().take(ARGUMENTS_KEPT).cloned().collect(),
            state: self.item(call.state, depth)?,
            items: self.items(call.items, depth)?,
            pairs: self.pairs(call.pairs, depth)?,
        })
    }
}

/// Replaces a call that stands for an array or a plain container with that value.
fn recognise(mut call: Object, depth: usize) -> Result<Value, ContainerError> {
    if let Some(rebuilt) = numpy::rebuild(&call).or_else(|| torch::rebuild(&call, depth)) {
        return rebuilt;
    }
    let builtin = ["builtins.", "__builtin__.", "collections.", "copyreg.", "copy_reg."]
        .iter()
        .find_map(|module| call.class.strip_prefix(module));
    Ok(match (builtin.unwrap_or_default(), call.arguments.as_slice()) {
        ("OrderedDict", [Value::List(rows)]) if call.pairs.is_empty() && rows.len() < 1 << 12 => {
            let pair =
                |row: &Value| row.as_list().and_then(|row| row.first().cloned().zip(row.get(1).cloned()));
            Value::Dict(rows.iter().filter_map(pair).collect())
        }
        ("OrderedDict" | "defaultdict", _) => Value::Dict(call.pairs.into()),
        ("deque", _) if !call.items.is_empty() => Value::List(call.items.into()),
        ("deque" | "set" | "frozenset" | "list" | "tuple", [items @ Value::List(_), ..]) => items.clone(),
        ("deque", []) => Value::List([].into()),
        ("bytes" | "bytearray", []) => Blob::from_bytes(Vec::new()).into(),
        ("bytes" | "bytearray", [bytes @ Value::Bytes(_)]) => bytes.clone(),
        ("_reconstructor" | "__newobj__", [Value::Global(class), ..]) => {
            call.class = Rc::clone(class);
            call.arguments.remove(0);
            Value::Object(Rc::new(call))
        }
        _ => Value::Object(Rc::new(call)),
    })
}
