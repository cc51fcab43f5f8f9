//! How the files of each family are told from others.

use episcope_containers::sniff::Kind;
use episcope_containers::{ContainerError, Value, pickle};
use episcope_core::policy::PolicyFormat;
use episcope_policy::PolicyError;

use super::{Family, load};
use crate::discover::{Tree, format_by_name, is_named_as_checkpoint};
use crate::importer::{Candidate, Claim, Importer};

pub(super) struct Layout {
    /// The reader calls this too, so it must be quick and small.
    pub recognises: fn(&Value) -> bool,
    /// Whether a file is its own by a sign that needs no loading. `extract` then gets the file's bytes as the root.
    pub owns: fn(&Candidate) -> bool,
    /// Whether it is also saved as a plain pickle, of which only the first entries are shown to `recognises`.
    pub is_pickled: bool,
    /// The other files that belong to the one at a path.
    pub companions: fn(&str, &Tree) -> Vec<String>,
    /// Whether a file is one of those, and so no policy itself.
    pub is_companion: fn(&Candidate, &Value) -> bool,
}

impl Layout {
    /// One file, from `torch.save`, safetensors or Flax.
    pub const fn single(recognises: fn(&Value) -> bool) -> Self {
        Self {
            recognises,
            owns: |_| false,
            is_pickled: false,
            companions: |_, _| Vec::new(),
            is_companion: |_, _| false,
        }
    }
}

pub(super) fn owner(file: &Candidate) -> Option<&'static (Family, Layout)> {
    Family::LAYOUTS.iter().find(|(_, layout)| (layout.owns)(file))
}

/// Whether any of the words lies among a file's first bytes.
pub(super) fn mentions(file: &Candidate, bytes: usize, words: &[&str]) -> bool {
    let head = file.data.head(bytes).unwrap_or_default();
    words.iter().any(|word| head.windows(word.len()).any(|window| window == word.as_bytes()))
}

pub(crate) struct Checkpoints;

impl Importer for Checkpoints {
    fn claim(&self, file: &Candidate, tree: &Tree) -> Option<Claim> {
        if let Some((_, layout)) = owner(file) {
            return Some(Claim::Policy(PolicyFormat::Checkpoint, (layout.companions)(file.path, tree)));
        }
        let (kind, broken) = (file.kind?, Some(Claim::Broken(PolicyFormat::Checkpoint)));
        let root = match kind {
            // Most are rollouts, and may be huge.
            Kind::Pickle => pickle::load_start(file.data).map_err(PolicyError::from),
            Kind::TorchSave | Kind::Safetensors | Kind::Flax => load(file.data),
            Kind::Zip | Kind::Unknown if is_named_as_checkpoint(&file.name) => return broken,
            _ => return None,
        };
        let root = match root {
            Ok(root) => root,
            Err(error) if was_meant_as_one(file, &error) => return broken,
            Err(error) => return Some(Claim::foreign(error)),
        };
        let layouts = Family::LAYOUTS.iter().map(|(_, layout)| layout);
        let mut layouts = layouts.filter(|layout| layout.is_pickled || kind != Kind::Pickle);
        if layouts.clone().any(|layout| (layout.is_companion)(file, &root)) {
            return Some(Claim::Companion);
        }
        match (layouts.find(|layout| (layout.recognises)(&root)), kind) {
            (Some(layout), _) => {
                Some(Claim::Policy(PolicyFormat::Checkpoint, (layout.companions)(file.path, tree)))
            }
            (None, Kind::Pickle) => None,
            (None, Kind::Flax) => Some(Claim::foreign(
                "this Flax file holds no actor of a known layout; export the policy to ONNX",
            )),
            (None, _) => {
                Some(Claim::foreign("it holds no network of a known layout; export the policy to ONNX"))
            }
        }
    }
}

fn was_meant_as_one(file: &Candidate, error: &PolicyError) -> bool {
    let is_cut_short = matches!(error, PolicyError::Format(ContainerError::CutShort { .. }));
    let may_be_one = format_by_name(&file.name).is_some();
    match file.kind {
        Some(Kind::Flax) => true,
        Some(Kind::Pickle) => file.name.starts_with("checkpoint") && (is_cut_short || may_be_one),
        _ => is_named_as_checkpoint(&file.name) || (is_cut_short && may_be_one),
    }
}
