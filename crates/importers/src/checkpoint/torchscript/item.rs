//! What a name in the code stands for.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_containers::Value;

use crate::checkpoint::graph::Tensor;
use episcope_policy::{Result, refusal};

/// In one list, those of the lists in it included.
const MOST_ITEMS: usize = 4_096;
const DEEPEST: usize = 8;

#[derive(Clone, Default)]
pub enum Item {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    Tensor(Tensor),
    List(Rc<List>),
    /// With its path from the root.
    Module(Rc<str>, Value),
    /// A dotted name that is not a variable's, such as `torch.tanh`.
    Global(Rc<str>),
}

/// Also a tuple, a named tuple, or a dict whose keys are text.
pub struct List {
    items: RefCell<Vec<Item>>,
    pub names: Vec<String>,
    depth: usize,
}

impl List {
    pub fn items(&self) -> Vec<Item> {
        self.items.borrow().clone()
    }

    pub fn get(&self, key: &Item) -> Option<Item> {
        let items = self.items.borrow();
        let place = match key {
            Item::Int(index @ ..0) => usize::try_from(index + items.len() as i64).ok()?,
            Item::Int(index) => usize::try_from(*index).ok()?,
            Item::Text(name) => self.names.iter().position(|own| **own == **name)?,
            _ => return None,
        };
        items.get(place).cloned()
    }

    /// No list can be added, so none comes to hold itself.
    pub fn append(&self, item: Item) -> Result<()> {
        if matches!(item, Item::List(_)) || self.items.borrow().len() >= MOST_ITEMS {
            return Err(refusal!("it appends a list to a list, or more than {MOST_ITEMS} items"));
        }
        self.items.borrow_mut().push(item);
        Ok(())
    }
}

impl Item {
    pub fn list(items: Vec<Self>) -> Result<Self> {
        Self::named(items, Vec::new())
    }

    pub fn named(items: Vec<Self>, names: Vec<String>) -> Result<Self> {
        let depth = |item: &Self| if let Self::List(list) = item { list.depth } else { 0 };
        let depth = 1 + items.iter().map(depth).max().unwrap_or(0);
        let list = Self::List(Rc::new(List { items: RefCell::new(items), names, depth }));
        if depth > DEEPEST || list.leaves().len() > MOST_ITEMS {
            return Err(refusal!(
                "a list in its code exceeds the limit of {MOST_ITEMS} items or {DEEPEST} levels"
            ));
        }
        Ok(list)
    }

    pub fn tensors(tensors: Vec<Tensor>) -> Result<Self> {
        Self::list(tensors.into_iter().map(Self::Tensor).collect())
    }

    pub fn sizes(shape: &[usize]) -> Result<Self> {
        Self::list(shape.iter().map(|&size| Self::Int(size as i64)).collect())
    }

    /// All that is not a list, each with the nearest name. An empty list counts as one. It stops past the limit.
    pub fn leaves(&self) -> Vec<(String, Self)> {
        let mut leaves = Vec::new();
        self.add_leaves("", &mut leaves);
        leaves
    }

    fn add_leaves(&self, name: &str, leaves: &mut Vec<(String, Self)>) {
        match self {
            _ if leaves.len() > MOST_ITEMS => {}
            Self::List(list) if list.items.borrow().is_empty() => leaves.push((name.into(), Self::None)),
            Self::List(list) => {
                for (index, item) in list.items.borrow().iter().enumerate() {
                    item.add_leaves(list.names.get(index).map_or(name, String::as_str), leaves);
                }
            }
            leaf => leaves.push((name.into(), leaf.clone())),
        }
    }

    /// Also of a tensor of one known element.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Bool(flag) => Some(u8::from(*flag).into()),
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Tensor(tensor) => tensor.item().map(Into::into),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { self.number().map(|number| number as i64) }
    }

    /// Also of a number.
    pub fn tensor(&self) -> Option<Tensor> {
        match self {
            Self::Tensor(tensor) => Some(tensor.clone()),
            other => other.number().map(|number| Tensor::scalar(number as f32)),
        }
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        if let Self::List(list) = self { Some(list.items()) } else { None }
    }

    /// Of plain values and lists of them.
    pub fn equals(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.leaves(), other.leaves());
        let is_same = |((_, one), (_, other)): (&(String, Self), &(String, Self))| match (one, other) {
            (Self::Text(one), Self::Text(other)) => one == other,
            (Self::None, Self::None) => true,
            _ => one.number().is_some() && one.number() == other.number(),
        };
        ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_same)
    }
}
