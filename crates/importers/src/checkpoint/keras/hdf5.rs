//! The engine's only way into the HDF5 library. The page fetches that only for a Keras file, and installs it here.

use std::collections::BTreeMap;

use episcope_containers::ContainerError;
use episcope_saved::packed::Tensor;
use hdf5_pure::{File, Group};

use crate::checkpoint::graph::MOST_VALUES;
use episcope_policy::{PolicyError, Result, refusal};

const MOST_OBJECTS: usize = 10_000;
const DEEPEST: usize = 32;
const ATTRIBUTES: [&str; 4] = ["model_config", "keras_version", "layer_names", "weight_names"];

/// Each by its path, which has no leading slash. The optimiser's state is left out.
#[derive(Default)]
pub struct Saved {
    pub groups: Vec<String>,
    pub datasets: BTreeMap<String, Tensor>,
    texts: BTreeMap<String, Vec<String>>,
    objects: usize,
    values: u64,
}

impl Saved {
    /// An attribute, after the path of its group.
    pub fn texts(&self, path: &str) -> &[String] {
        self.texts.get(path).map_or(&[], Vec::as_slice)
    }

    /// The variables in a group of the newer format.
    pub fn numbered(&self, group: &str) -> Vec<&Tensor> {
        (0..).map_while(|index: usize| self.datasets.get(&format!("{group}/{index}"))).collect()
    }

    /// The variables in a layer's group of the older format.
    pub fn listed(&self, group: &str) -> Vec<&Tensor> {
        let names = self.texts(&format!("{group}/weight_names"));
        names.iter().filter_map(|name| self.datasets.get(&format!("{group}/{name}"))).collect()
    }

    fn add(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        let datasets: Vec<_> = group.iter_datasets().map_err(broken)?.collect();
        let groups: Vec<_> = group.iter_groups().map_err(broken)?.collect();
        self.objects += datasets.len() + groups.len();
        if depth > DEEPEST || self.objects > MOST_OBJECTS {
            return Err(refusal!(
                "the file exceeds the limit of {MOST_OBJECTS} groups and datasets, or {DEEPEST} levels"
            ));
        }
        for (name, value) in group.attrs().map_err(broken)? {
            if let Some(texts) = value.as_strings().filter(|_| ATTRIBUTES.contains(&name.as_str())) {
                self.texts.insert(format!("{prefix}{name}"), texts.into());
            }
        }
        for (name, dataset) in datasets {
            let count = |shape: &[u64]| shape.iter().fold(1u64, |count, size| count.saturating_mul(*size));
            let (shape, chunk) = (dataset.shape().map_err(broken)?, dataset.chunk_shape().map_err(broken)?);
            self.values = self.values.saturating_add(count(&shape).max(count(&chunk.unwrap_or_default())));
            if self.values > MOST_VALUES as u64 {
                return Err(refusal!("its weights exceed the limit of {MOST_VALUES} values"));
            }
            let (name, values) = (format!("{prefix}{name}"), dataset.read_f32().map_err(broken)?);
            self.datasets.insert(name.clone(), Tensor { name, shape, values });
        }
        for (name, child) in groups.into_iter().filter(|(name, _)| !name.starts_with("optimizer")) {
            // Keras 2.13 has another name for the layers, and on Windows another separator.
            let path = format!("{prefix}{name:.200}")
                .replace('\\', "/")
                .replace("_layer_checkpoint_dependencies", "layers");
            self.add(&child, &format!("{path}/"), depth + 1)?;
            self.groups.push(path);
        }
        Ok(())
    }
}

fn broken(error: hdf5_pure::Error) -> PolicyError {
    ContainerError::broken("HDF5 file", format!("it may be cut short ({error})")).into()
}

fn read(bytes: Vec<u8>) -> Result<Saved> {
    let (file, mut saved) = (File::from_bytes(bytes).map_err(broken)?, Saved::default());
    saved.add(&file.root(), "", 0)?;
    Ok(saved)
}

episcope_core::part!(Hdf5, "the HDF5 reader", read as fn(Vec<u8>) -> Result<Saved>);
