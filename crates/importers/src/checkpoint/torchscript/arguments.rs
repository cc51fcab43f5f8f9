//! The arguments of an operator. torch prints them by place, without the defaults at the end.

use super::item::Item;
use super::walk::depends_on_observation;
use crate::checkpoint::graph::Tensor;
use episcope_policy::{PolicyError, Result, refusal};

/// Each is read where it changes a value.
const KEYWORDS: [&str; 10] = [
    "alpha",
    "beta",
    "approximate",
    "dtype",
    "device",
    "layout",
    "memory_format",
    "pin_memory",
    "requires_grad",
    "non_blocking",
];

pub struct Arguments<'a> {
    pub name: &'a str,
    pub items: Vec<Item>,
    keywords: Vec<(String, Item)>,
}

impl<'a> Arguments<'a> {
    pub fn new(name: &'a str, given: Vec<(String, Item)>) -> Result<Self> {
        let (by_place, mut keywords): (Vec<_>, Vec<_>) =
            given.into_iter().partition(|(keyword, _)| keyword.is_empty());
        keywords.retain(|(_, item)| !matches!(item, Item::None));
        if let Some((keyword, _)) = keywords.iter().find(|(keyword, _)| !KEYWORDS.contains(&keyword.as_str()))
        {
            return Err(refusal!(
                "it uses '{name:.60}' with '{keyword:.60}', which is not read; export it to ONNX"
            ));
        }
        Ok(Self { name, items: by_place.into_iter().map(|(_, item)| item).collect(), keywords })
    }

    pub fn unread(&self) -> PolicyError {
        let name = self.name;
        if ["rand", "normal", "multinomial", "bernoulli", "uniform"]
            .iter()
            .any(|start| name.starts_with(start))
        {
            refusal!("it draws random numbers, with '{name:.60}'; save a module that gives the greedy action")
        } else {
            refusal!("it uses the operation '{name:.60}', which is not read; export it to ONNX")
        }
    }

    pub fn misused(&self) -> PolicyError {
        refusal!("it uses '{:.60}' with arguments that are not read; export it to ONNX", self.name)
    }

    /// `None` for one that is absent, or Python's `None`.
    pub fn get(&self, place: usize) -> Option<&Item> {
        self.items.get(place).filter(|item| !matches!(item, Item::None))
    }

    pub fn keyword(&self, keyword: &str) -> Option<&Item> {
        self.keywords.iter().find(|(own, _)| own == keyword).map(|(_, item)| item)
    }

    pub fn tensor(&self, place: usize) -> Result<Tensor> {
        self.optional_tensor(place)?.ok_or_else(|| self.misused())
    }

    pub fn optional_tensor(&self, place: usize) -> Result<Option<Tensor>> {
        self.get(place).map(|item| item.tensor().ok_or_else(|| self.misused())).transpose()
    }

    pub fn tensors(&self, place: usize) -> Result<Vec<Tensor>> {
        let items = self.get(place).and_then(Item::items);
        items.and_then(|items| items.iter().map(Item::tensor).collect()).ok_or_else(|| self.misused())
    }

    pub fn int(&self, place: usize) -> Result<i64> {
        self.get(place).ok_or_else(|| self.misused())?.int().ok_or_else(depends_on_observation)
    }

    pub fn int_or(&self, place: usize, default: i64) -> Result<i64> {
        self.get(place).map_or(Ok(default), |_| self.int(place))
    }

    pub fn flag(&self, place: usize) -> Result<bool> {
        Ok(self.int_or(place, 0)? != 0)
    }

    pub fn number_or(&self, place: usize, default: f32) -> Result<f32> {
        let number = self.get(place).map_or(Some(default.into()), Item::number);
        number.map(|number| number as f32).ok_or_else(|| self.misused())
    }

    /// A list, one number, or nothing.
    pub fn ints(&self, place: usize) -> Result<Vec<i64>> {
        let items = self.get(place).map(|item| item.items().unwrap_or_else(|| vec![item.clone()]));
        items.iter().flatten().map(|item| item.int().ok_or_else(depends_on_observation)).collect()
    }

    pub fn shape(&self, place: usize) -> Result<Vec<usize>> {
        self.ints(place)?.into_iter().map(|size| usize::try_from(size).map_err(|_| self.misused())).collect()
    }
}
