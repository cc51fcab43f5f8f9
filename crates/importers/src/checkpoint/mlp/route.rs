//! Which layers give the action.

use episcope_core::setting::Form;
use episcope_core::text::natural_order;

use super::layers::{Layers, Sizes, ancestors, is_aside, is_numbered, is_spread};
use crate::checkpoint::contents::{has_text, has_word, is_within, parent};
use episcope_policy::{Result, refusal};

const MOST_OFFERED: usize = 6;
const MOST_LAYERS: usize = 256;
pub const ACTORS_WORDS: [&str; 9] =
    ["actor", "policy", "pi", "mu", "mean", "action", "adv", "advantage", "logits"];

/// Layers that follow each other, and differ in name only by their numbers.
struct Chain<'a> {
    names: Vec<&'a str>,
    sizes: Sizes,
}

/// The dense layers in order, with any norm layers that the user placed among them.
pub fn choose<'a>(layers: &Layers<'a>, known: Option<Vec<&'a str>>, form: &mut Form) -> Result<Vec<&'a str>> {
    let (offered, is_sure) = known.map_or_else(|| propose(layers), |path| (vec![path], true));
    let offered: Vec<_> = offered.iter().map(|path| path.join(",")).collect();
    let picked =
        form.text("layers", "Layers", offered.first().map(|path| path.replace(',', ", ")).as_deref());
    form.because(&format!("in order, from {}", layers.describe()));
    let text = format!(
        "The file does not say how its layers are connected: {}. Which of them give the action, each feeding the next?",
        layers.describe()
    );
    if let Some(question) = (!is_sure).then(|| form.question(&text)).flatten() {
        question.choices = offered.iter().map(|path| (path.clone(), path.replace(',', " → "))).collect();
    }
    let path = pick(
        layers,
        &picked.ok_or_else(|| refusal!("it has no plain dense layer; export the policy to ONNX"))?,
    )?;
    let has_shortcuts = |owner: &&str| {
        let class = layers.module(owner).map_or("", |module| module.class());
        has_text(
            &format!("{owner} {class}"),
            &["resid", "resblock", "res_block", "resnet", "attention", "attn", "transformer"],
        )
    };
    match path.iter().flat_map(|name| ancestors(name)).find(has_shortcuts) {
        Some(owner) => Err(refusal!(
            "the layers of '{owner}' do not simply follow each other, and its code is not in the file; export the policy to ONNX"
        )),
        None => Ok(path),
    }
}

/// The likeliest paths, and whether the first is beyond doubt.
fn propose<'a>(layers: &Layers<'a>) -> (Vec<Vec<&'a str>>, bool) {
    let mut own: Vec<_> = layers.dense().filter(|(name, _)| !is_aside(name)).collect();
    // A Q-network's last layer may be named as a critic's.
    let is_continued = |(last, end): &(&str, Sizes)| {
        let mut later = layers.dense().skip_while(|(name, _)| name != last).skip(1);
        later.any(|(name, sizes)| {
            parent(name) == parent(last)
                && sizes.inputs == end.outputs
                && sizes.outputs > 1
                && sizes.outputs < sizes.inputs
                && !is_spread(name)
        })
    };
    if own.last().is_none_or(is_continued) {
        let all: Vec<_> = layers.dense().filter(|(name, _)| !is_spread(name)).collect();
        return (branches(&runs(&all)), false);
    }
    let is_chain = |own: &[(&str, Sizes)]| own.windows(2).all(|pair| pair[0].1.outputs == pair[1].1.inputs);
    // safetensors sorts names, so the file's order may not be the network's.
    let mut sorted = own.clone();
    sorted.sort_by(|a, b| natural_order(a.0, b.0));
    if own.is_sorted_by_key(|(name, _)| *name) || (!is_chain(&own) && is_chain(&sorted)) {
        own = sorted;
    }
    let runs = runs(&own);
    if is_chain(&own) {
        (vec![own.iter().map(|(name, _)| *name).collect()], !may_branch(layers, &runs))
    } else {
        (branches(&runs), false)
    }
}

fn runs<'a>(dense: &[(&'a str, Sizes)]) -> Vec<Chain<'a>> {
    let stem = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let follows = |a: &(&str, Sizes), b: &(&str, Sizes)| {
        let is_one_sequence = is_numbered(a.0) && is_numbered(b.0) && stem(a.0) == stem(b.0) && {
            let top = |name| ancestors(name).find(|owner| !is_numbered(owner));
            top(a.0) == top(b.0)
        };
        a.1.outputs == b.1.inputs
            && (is_one_sequence || (parent(a.0) == parent(b.0) && stem(a.0) == stem(b.0)))
    };
    let run = |layers: &[(&'a str, Sizes)]| Chain {
        names: layers.iter().map(|(name, _)| *name).collect(),
        sizes: Sizes { inputs: layers[0].1.inputs, outputs: layers[layers.len() - 1].1.outputs },
    };
    dense.chunk_by(follows).map(run).collect()
}

/// Layers that keep the width fit in a chain even if they belong to another head, or to a second network.
fn may_branch(layers: &Layers, runs: &[Chain]) -> bool {
    let is_square = |run: &&Chain| run.sizes.inputs == run.sizes.outputs;
    let is_actors = |run: &&Chain| {
        let own = run.names[0].split('.').zip(runs[0].names[0].split('.')).skip_while(|(a, b)| a == b);
        own.map(|(part, _)| part).any(|part| has_word(part, &ACTORS_WORDS))
    };
    let inner = runs.get(1..runs.len() - 1).unwrap_or_default();
    let loose: Vec<_> = inner.iter().filter(is_square).filter(|run| !is_actors(run)).collect();
    let has_rival = |run: &Chain| {
        let is_in_block = !is_numbered(run.names[0])
            && is_numbered(parent(run.names[0]))
            && parent(run.names[0]) != parent(runs[0].names[0]);
        is_in_block || layers.dense().any(|(name, sizes)| is_aside(name) && sizes.inputs == run.sizes.inputs)
    };
    let is_repeated = runs.len() > 1 && runs.iter().all(|run| is_square(&run));
    // Of two such layers before an actor's and a critic's head, one may serve each.
    let may_be_parallel = |run: &Chain| match run.names[..] {
        [.., first, second] if !is_numbered(second) => {
            let width = run.sizes.outputs;
            let is_head = |(name, sizes): (&str, Sizes)| {
                parent(name) == parent(second) && is_aside(name) && !is_spread(name) && sizes.inputs == width
            };
            [first, second].iter().all(|name| layers.sizes(name).inputs == width)
                && layers.dense().any(is_head)
        }
        _ => false,
    };
    match loose[..] {
        [] => is_repeated || runs.iter().any(may_be_parallel),
        [run] => has_rival(run) || runs.iter().any(may_be_parallel),
        _ => true,
    }
}

/// Chains of runs from the input to an end, those with an actor's names first.
fn branches<'a>(runs: &[Chain<'a>]) -> Vec<Vec<&'a str>> {
    let feeds = |from: usize, to: usize| runs[from].sizes.outputs == runs[to].sizes.inputs;
    let starts = |run: usize| {
        runs[run].sizes.inputs == runs[0].sizes.inputs || !(0..runs.len()).any(|from| feeds(from, run))
    };
    let starts: Vec<_> = (0..runs.len()).map(starts).collect();
    let is_start = |&run: &usize| starts[run];
    let mut open: Vec<Vec<usize>> = (0..runs.len()).rev().filter(is_start).map(|run| vec![run]).collect();
    let mut paths: Vec<Vec<&str>> = Vec::new();
    while let Some(chain) = open.pop().filter(|_| paths.len() < 4 * MOST_OFFERED) {
        let end = chain[chain.len() - 1];
        let goes_on = |&next: &usize| feeds(end, next) && !chain.contains(&next) && !is_start(&next);
        let next: Vec<_> = (0..runs.len()).filter(goes_on).take(MOST_OFFERED).collect();
        if next.is_empty() || chain.len() == MOST_OFFERED {
            paths.push(chain.iter().flat_map(|&run| runs[run].names.clone()).collect());
        } else {
            open.extend(next.into_iter().rev().map(|next| [&chain[..], &[next]].concat()));
        }
    }
    paths.sort_by_key(|path| !has_word(path[path.len() - 1], &ACTORS_WORDS));
    paths.truncate(MOST_OFFERED);
    paths
}

/// Each name is that of a layer, or of a module whose dense layers are all meant.
fn pick<'a>(layers: &Layers<'a>, names: &str) -> Result<Vec<&'a str>> {
    let mut path = Vec::new();
    for wanted in names.split([',', ' ']).filter(|name| !name.is_empty()) {
        let wanted = wanted.trim_end_matches(".weight");
        let mut found: Vec<_> =
            layers.dense().map(|(name, _)| name).filter(|name| is_within(name, wanted)).collect();
        found.extend(layers.get(wanted).filter(|layer| layer.is_norm()).map(|layer| layer.name));
        if found.is_empty() {
            return Err(refusal!("it has no dense layer '{wanted:.60}', only {}", layers.describe()));
        }
        found.sort_by(|a, b| natural_order(a, b));
        path.extend(found);
        if path.len() > MOST_LAYERS {
            return Err(refusal!("a network may have at most {MOST_LAYERS} layers"));
        }
    }
    if path.iter().any(|name| layers.sizes(name).inputs > 0) {
        Ok(path)
    } else {
        Err(refusal!("'layers' names no dense layer"))
    }
}
