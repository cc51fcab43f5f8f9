//! The contents of a file, as inert data.

use std::rc::Rc;

use crate::blob::Blob;
use crate::{Array, ContainerError, Element};

/// A Python value. Cloning is cheap, and parts can be shared, so a walk over one needs a budget.
#[derive(Debug, Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Rc<str>),
    Bytes(Rc<Blob>),
    /// A list, tuple, set, deque or NumPy array of objects.
    List(Rc<[Value]>),
    Dict(Rc<[(Value, Value)]>),
    Array(Rc<Array>),
    /// A class or function, by its qualified name.
    Global(Rc<str>),
    Object(Rc<Object>),
    /// Stands where a container refers back to itself.
    Cycle,
}

/// The record of a call that was never made.
#[derive(Debug, Default)]
pub struct Object {
    /// The qualified name of the class or function.
    pub class: Rc<str>,
    pub arguments: Vec<Value>,
    pub state: Value,
    /// What was appended, if the class is a kind of list.
    pub items: Vec<Value>,
    /// What was stored by key, if the class is a kind of dict.
    pub pairs: Vec<(Value, Value)>,
}

impl Value {
    pub fn dict(entries: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Self {
        Self::Dict(entries.into_iter().map(|(key, value)| (Self::Str(key.as_ref().into()), value)).collect())
    }

    /// Stands for something that holds no numbers that can be read.
    pub fn opaque(class: &str) -> Self {
        Self::Object(Rc::new(Object { class: class.into(), ..Object::default() }))
    }

    /// A dict's value, or an attribute in an object's state.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.pairs().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The string-keyed items of a dict or of an object's state, in order.
    pub fn entries(&self) -> Vec<(&str, &Value)> {
        self.pairs().filter_map(|(key, value)| Some((key.as_str()?, value))).collect()
    }

    /// The items of a dict or of an object's state, whatever their keys.
    pub fn pairs(&self) -> impl Iterator<Item = &(Value, Value)> {
        fn of_dict(value: &Value) -> &[(Value, Value)] {
            if let Value::Dict(pairs) = value { pairs } else { &[] }
        }
        let parts = match self {
            Self::Object(object) => match object.state.as_list() {
                // A class with `__slots__` saves its dict and its slots apart.
                Some([dict, slots]) => [object.pairs.as_slice(), of_dict(dict), of_dict(slots)],
                _ => [object.pairs.as_slice(), of_dict(&object.state), &[]],
            },
            other => [of_dict(other), &[], &[]],
        };
        parts.into_iter().flatten()
    }

    /// `module.Name`, of an object or of a bare class or function.
    pub fn class_name(&self) -> Option<&str> {
        match self {
            Self::Global(name) => Some(name),
            Self::Object(object) => Some(&object.class),
            _ => None,
        }
    }

    /// A number, a boolean, or an array of one element.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Bool(flag) => Some(u8::from(*flag).into()),
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Array(array) if array.count() == 1 => array.to_f64().ok()?.pop(),
            _ => None,
        }
    }

    /// A boolean, or the number 0 or 1.
    pub fn as_bool(&self) -> Option<bool> {
        self.as_f64().filter(|&number| number == 0.0 || number == 1.0).map(|number| number == 1.0)
    }

    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Int(number) = self { u64::try_from(*number).ok() } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// A list of sizes, such as a shape.
    pub(crate) fn as_sizes(&self) -> Option<Vec<u64>> {
        self.as_list().filter(|items| items.len() < 1024)?.iter().map(Self::as_u64).collect()
    }

    /// The plain number that an array of one element holds.
    pub(crate) fn scalar(array: &Array) -> Result<Self, ContainerError> {
        let number = array.to_f64()?.pop().unwrap_or(f64::NAN);
        Ok(match array.element() {
            Element::Bool => Self::Bool(number != 0.0),
            element if element.is_float() || number >= i64::MAX as f64 => Self::Float(number),
            _ => Self::Int(number as i64),
        })
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Array(Rc::new(array))
    }
}

impl From<Blob> for Value {
    fn from(bytes: Blob) -> Self {
        Self::Bytes(Rc::new(bytes))
    }
}
