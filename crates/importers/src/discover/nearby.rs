//! Finds the few files that may go with a policy, so that a thousand runs are not each compared with all the others.

use std::collections::{BTreeSet, HashMap};

use episcope_core::text::{file_name, folder, stem};

use super::Claimed;
use crate::importer::Claim;

pub(super) struct Nearby<'a> {
    files: &'a [Claimed],
    models: Vec<usize>,
    /// Both by the folders in which [`super::distance`] may look for them.
    models_in: HashMap<&'a str, Vec<usize>>,
    parts_in: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Nearby<'a> {
    pub fn of(files: &'a [Claimed]) -> Self {
        let mut nearby =
            Self { files, models: Vec::new(), models_in: HashMap::new(), parts_in: HashMap::new() };
        for (index, file) in files.iter().enumerate() {
            let own = folder(file.path());
            let (list, is_also_above) = match file.claim {
                Claim::Policy(..) | Claim::Broken(_) => {
                    nearby.models.push(index);
                    (&mut nearby.models_in, file_name(file.path()) == "policy.pth")
                }
                Claim::Part(_) | Claim::Config => (&mut nearby.parts_in, file_name(own).contains("-v")),
                _ => continue,
            };
            for place in std::iter::once(own).chain(is_also_above.then(|| folder(own))) {
                list.entry(place).or_default().push(index);
            }
        }
        nearby
    }

    /// The parts near a policy, and the policies that might claim them too. A lone policy is near to all.
    pub fn around(&self, model: &Claimed) -> Vec<&'a Claimed> {
        if self.models.len() == 1 {
            return self.files.iter().collect();
        }
        let (path, own) = (model.path(), folder(model.path()));
        let home = if file_name(path) == "policy.pth" { folder(own) } else { own };
        let namesake = if home.is_empty() { stem(path).into() } else { format!("{home}/{}", stem(path)) };
        let parts = [own, home, &namesake].into_iter().filter_map(|place| self.parts_in.get(place));
        let mut found: BTreeSet<usize> = parts.flatten().copied().collect();
        let shared =
            found.iter().map(|&index| &self.files[index]).filter(|file| matches!(file.claim, Claim::Part(_)));
        let places: BTreeSet<_> =
            shared.flat_map(|file| [folder(file.path()), folder(folder(file.path()))]).collect();
        found.extend(places.into_iter().filter_map(|place| self.models_in.get(place)).flatten());
        // Two are enough to show that it is not alone.
        found.extend(&self.models[..2]);
        found.into_iter().map(|index| &self.files[index]).collect()
    }
}
