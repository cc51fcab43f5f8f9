//! A state dict that remembers what has been used, so that no layer is skipped in silence.

use std::collections::BTreeMap;

use episcope_containers::blob::Blob;
use episcope_containers::{Array, ByteOrder, Element, Value};
use episcope_saved::packed::Tensor;

use crate::network::Linear;
use crate::{Result, refusal};

pub struct Weights<'a> {
    unused: BTreeMap<&'a str, &'a Array>,
    /// What messages call the state dict.
    owner: &'static str,
}

impl<'a> Weights<'a> {
    pub fn new(state_dict: &'a Value, owner: &'static str) -> Self {
        let tensors =
            state_dict.entries().into_iter().filter_map(|(key, value)| Some((key, value.as_array()?)));
        Self { unused: tensors.collect(), owner }
    }

    pub fn shape(&self, key: &str) -> Option<&'a [usize]> {
        self.unused.get(key).map(|array| array.shape())
    }

    pub fn has_under(&self, prefix: &str) -> bool {
        self.unused.keys().any(|key| key.starts_with(prefix))
    }

    pub fn take(&mut self, key: &str) -> Result<Vec<f32>> {
        let array =
            self.unused.remove(key).ok_or_else(|| refusal!("{} has no tensor '{key}'", self.owner))?;
        let values = array.to_f32()?;
        if values.iter().all(|value| value.is_finite()) {
            Ok(values)
        } else {
            Err(refusal!("the weights in '{key}' hold NaN or infinite values; training probably diverged"))
        }
    }

    /// A layer that takes `inputs` values. Its bias may be absent.
    pub fn linear(&mut self, weight: &str, bias: &str, inputs: usize) -> Result<Linear> {
        let shape = self.shape(weight).ok_or_else(|| refusal!("{} has no tensor '{weight}'", self.owner))?;
        let outputs = match *shape {
            [outputs, columns] if columns == inputs && outputs > 0 => outputs,
            _ => {
                return Err(refusal!(
                    "'{weight}' has shape {shape:?}, but the layer before it gives {inputs} values"
                ));
            }
        };
        let weights = self.take(weight)?;
        match self.shape(bias) {
            None => Ok(Linear { weights, bias: vec![0.0; outputs] }),
            Some(shape) if shape == [outputs] => Ok(Linear { weights, bias: self.take(bias)? }),
            Some(shape) => Err(refusal!("'{bias}' has shape {shape:?}, but its layer has {outputs} outputs")),
        }
    }

    /// The names of a module's layers, in order: the module itself, or its numbered children.
    pub fn layers(&self, module: &str) -> Result<Vec<String>> {
        if self.shape(&format!("{module}.weight")).is_some() {
            return Ok(vec![module.to_owned()]);
        }
        let number =
            |key: &&str| key.strip_prefix(module)?.strip_prefix('.')?.strip_suffix(".weight")?.parse().ok();
        let mut numbers: Vec<usize> = self.unused.keys().filter_map(number).collect();
        numbers.sort_unstable();
        // Anything else means that modules without weights, which cannot be seen here, lie in between.
        if numbers.iter().enumerate().any(|(index, &number)| number != 2 * index) {
            return Err(refusal!(
                "the layers of '{module}' are not a plain MLP's; export the policy to ONNX"
            ));
        }
        Ok(numbers.iter().map(|number| format!("{module}.{number}")).collect())
    }

    /// Marks tensors as accounted for.
    pub fn discard(&mut self, prefix: &str) {
        self.unused.retain(|key, _| !key.starts_with(prefix));
    }

    pub fn unused(&self) -> impl Iterator<Item = &'a str> {
        self.unused.keys().copied()
    }
}

/// The tensors of a state dict as they are stored.
pub fn tensors(state_dict: &Value, is_kept: impl Fn(&str) -> bool) -> Result<Vec<Tensor>> {
    let arrays = state_dict.entries().into_iter().filter_map(|(name, value)| Some((name, value.as_array()?)));
    let tensor = |(name, array): (&str, &Array)| {
        Ok(Tensor {
            name: name.into(),
            shape: array.shape().iter().map(|&size| size as u64).collect(),
            values: array.to_f32()?,
        })
    };
    arrays.filter(|(name, _)| is_kept(name)).map(tensor).collect()
}

pub fn state_dict(tensors: Vec<Tensor>) -> Result<Value> {
    let entry = |Tensor { name, shape, values }| {
        let bytes = Blob::from_bytes(values.iter().flat_map(|value: &f32| value.to_le_bytes()).collect());
        Ok((name, Array::packed(bytes, Element::F32, ByteOrder::Little, &shape)?.into()))
    };
    Ok(Value::dict(tensors.into_iter().map(entry).collect::<Result<Vec<_>>>()?))
}
