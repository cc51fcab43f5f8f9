//! What lies before, between and after the dense layers of a path, as far as the file shows it.

use episcope_core::text::natural_order;

use super::layers::{Kind, Layer, Layers, ancestors, is_aside, is_numbered};
use crate::checkpoint::contents::{is_within, last_part, parent};

/// Stands for a module that shows only as a missing number.
const UNLISTED: Layer = Layer { name: "", kind: Kind::Bare, module: None };

#[derive(Default)]
pub struct Gap<'a> {
    /// In the order in which they run.
    pub layers: Vec<Layer<'a>>,
    /// Where in `layers` the module's own code takes over. `None` within a sequence.
    pub seam: Option<usize>,
    /// Norm layers that the module's own code calls here.
    pub loose_norms: Vec<Layer<'a>>,
}

/// The container that numbers a layer, however deeply.
pub fn sequence_of(name: &str) -> Option<&str> {
    ancestors(name).find(|owner| !is_numbered(owner)).filter(|_| is_numbered(name))
}

/// A sequence's layers in order. A member with named parts of its own counts as one.
fn members<'a>(layers: &Layers<'a>, sequence: &str) -> Vec<Layer<'a>> {
    let has_numbers =
        |owner: &str| layers.all.iter().any(|layer| parent(layer.name) == owner && is_numbered(layer.name));
    let is_member = |layer: &&Layer| {
        sequence_of(layer.name) == Some(sequence)
            && (layer.kind != Kind::Container || !has_numbers(layer.name))
    };
    let mut listed: Vec<Layer> = layers.all.iter().filter(is_member).copied().collect();
    listed.sort_by(|a, b| natural_order(a.name, b.name));
    let number = |layer: &Layer| last_part(layer.name).parse::<u64>().unwrap_or(0);
    let mut members = Vec::new();
    for (index, layer) in listed.iter().enumerate() {
        let before = index
            .checked_sub(1)
            .map(|index| &listed[index])
            .filter(|other| parent(other.name) == parent(layer.name));
        if layer.module.is_none() && before.is_some_and(|before| number(layer) > number(before) + 1) {
            members.push(UNLISTED);
        }
        members.push(*layer);
    }
    members
}

/// Whether a container runs its members in turn. A `ModuleList` of dense layers leaves activations to other code.
fn runs_in_turn(layers: &Layers, sequence: &str, members: &[Layer]) -> bool {
    layers.module(sequence).is_some_and(|module| module.class() == "Sequential")
        || members
            .iter()
            .skip_while(|layer| !layer.is_dense())
            .collect::<Vec<_>>()
            .rsplit(|layer| layer.is_dense())
            .skip(1)
            .flatten()
            .any(|layer| layer.is_blank() || layer.is_activation())
}

fn is_barrier(layer: &Layer) -> bool {
    layer.is_dense() || layer.kind == Kind::Container
}

/// One gap more than there are dense layers. `placed` are the user's layers, with any norms among them.
pub fn find<'a>(layers: &Layers<'a>, dense: &[&'a str], placed: &[&'a str]) -> Vec<Gap<'a>> {
    let mut sequences: Vec<_> = dense.iter().filter_map(|name| sequence_of(name)).collect();
    sequences.dedup();
    let sequences: Vec<_> = sequences.into_iter().map(|name| (name, members(layers, name))).collect();
    let around = |name: Option<&&str>| {
        sequences.iter().find_map(|(sequence, members)| {
            let place = members.iter().position(|layer| Some(&layer.name) == name)?;
            Some((*sequence, &members[..], place))
        })
    };
    let gap = |index: usize| {
        let (from, to) = (index.checked_sub(1).map(|index| &dense[index]), dense.get(index));
        let mut own = Vec::new();
        if let Some((sequence, members, place)) = around(from) {
            own.extend(members[place + 1..].iter().take_while(|layer| !is_barrier(layer)));
            if members.get(place + 1 + own.len()).is_some_and(|next| Some(&next.name) == to) {
                let seam = (!runs_in_turn(layers, sequence, members)).then_some(own.len());
                return Gap { layers: own, seam, ..Gap::default() };
            }
        }
        let seam = Some(own.len());
        if let Some((_, members, place)) = around(to) {
            let start = members[..place].iter().rposition(is_barrier);
            if start.is_none_or(|start| !members[start].is_dense()) {
                own.extend(&members[start.map_or(0, |start| start + 1)..place]);
            }
        }
        Gap { layers: own, seam, ..Gap::default() }
    };
    let mut gaps: Vec<_> = (0..=dense.len()).map(gap).collect();
    follow_declarations(layers, dense, &mut gaps);
    place_norms(layers, dense, placed, &mut gaps);
    gaps
}

/// A module that declares one activation between each two of its layers has declared them in the order of their use.
fn follow_declarations<'a>(layers: &Layers<'a>, dense: &[&'a str], gaps: &mut [Gap<'a>]) {
    let between = |pair: &[&str]| {
        let declared = layers.all.get(layers.place(pair[0])? + 1..layers.place(pair[1])?)?;
        let is_plain = pair.iter().all(|name| !is_numbered(name) && parent(name) == parent(pair[0]))
            && declared.iter().all(|layer| !is_barrier(layer))
            && declared.iter().filter(|layer| layer.is_activation()).count() == 1;
        is_plain.then_some(declared)
    };
    for (gap, declared) in gaps[1..]
        .iter_mut()
        .zip(dense.windows(2).map(between).collect::<Option<Vec<_>>>().unwrap_or_default())
    {
        *gap = Gap { layers: declared.into(), ..Gap::default() };
    }
}

/// The layers that lie beside those of the path, and that no gap holds.
pub fn loose<'a>(layers: &Layers<'a>, dense: &[&str], gaps: &[Gap]) -> Vec<Layer<'a>> {
    let is_loose = |layer: &&Layer| {
        !is_barrier(layer)
            && !gaps
                .iter()
                .flat_map(|gap| gap.layers.iter().chain(&gap.loose_norms))
                .any(|own| own.name == layer.name)
            && !belongs_elsewhere(layers, dense, layer.name)
    };
    layers.all.iter().filter(is_loose).copied().collect()
}

/// The innermost module that holds both a tensor and some of the path.
pub fn shared_owner<'a>(dense: &[&str], name: &'a str) -> &'a str {
    ancestors(name).find(|owner| dense.iter().any(|layer| is_within(layer, owner))).unwrap_or_default()
}

/// Whether a tensor or layer is part of a critic, or of another network than the path's.
pub fn belongs_elsewhere(layers: &Layers, dense: &[&str], name: &str) -> bool {
    let shared = shared_owner(dense, name);
    let branch = ancestors(name).take_while(|owner| *owner != shared).last().unwrap_or(name);
    let is_in_layer = dense.contains(&shared);
    (is_aside(&name[shared.len()..]) && !is_in_layer)
        || layers.dense().any(|(layer, _)| is_within(layer, branch))
}

/// By the user's word, else by their widths, else by their numbers. Those that remain are asked about later.
fn place_norms<'a>(layers: &Layers<'a>, dense: &[&'a str], placed: &[&'a str], gaps: &mut [Gap<'a>]) {
    if placed.len() > dense.len() {
        let mut index = 0;
        for layer in placed.iter().filter_map(|name| layers.get(name)) {
            index += usize::from(layer.is_dense());
            if layer.is_norm() && gaps[index].layers.iter().all(|own| own.name != layer.name) {
                gaps[index].loose_norms.push(layer);
            }
        }
        return;
    }
    let mut norms: Vec<_> = loose(layers, dense, gaps).into_iter().filter(Layer::is_norm).collect();
    norms.sort_by(|a, b| natural_order(a.name, b.name));
    let open: Vec<usize> = (0..dense.len()).filter(|&index| gaps[index].seam.is_some()).collect();
    let fits = |norm: &Layer, index: usize| norm.kind == Kind::Norm(layers.sizes(dense[index]).inputs);
    let by_width = |norm: &Layer| {
        let fitting: Vec<_> = open.iter().copied().filter(|&index| fits(norm, index)).collect();
        let alike: Vec<_> = norms.iter().filter(|other| other.kind == norm.kind).collect();
        let is_series = alike.iter().all(|other| without_number(other.name) == without_number(norm.name));
        let rank = alike.iter().position(|other| other.name == norm.name)?;
        (fitting.len() == alike.len() && is_series).then(|| fitting[rank])
    };
    let by_number = |norm: &Layer| {
        let is_its = |&index: &usize| {
            index > 0
                && fits(norm, index)
                && number(norm.name).is_some()
                && number(dense[index - 1]) == number(norm.name)
        };
        open.iter().copied().find(is_its)
    };
    let places: Option<Vec<_>> =
        norms.iter().map(|norm| by_width(norm).or_else(|| by_number(norm))).collect();
    let is_one_each =
        |places: &Vec<usize>| places.iter().enumerate().all(|(rank, place)| !places[..rank].contains(place));
    for (norm, index) in norms.iter().zip(places.filter(is_one_each).unwrap_or_default()) {
        gaps[index].loose_norms.push(*norm);
    }
}

fn without_number(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

fn number(name: &str) -> Option<u32> {
    name[without_number(name).len()..].parse().ok()
}
