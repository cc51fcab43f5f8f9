//! Corrections as pairs of names and values, so that a new one needs no new format.

use episcope_core::choice::Choice;
use episcope_core::policy::PolicyOptions;
use episcope_core::rollout::Mapping;
use episcope_core::setting::SettingValues;
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{Doubt, RunFacts};

pub type Pairs = Vec<(String, String)>;

fn name(choice: Option<impl Choice>) -> Option<String> {
    choice.map(|choice| choice.name().into())
}

fn present<const N: usize>(pairs: [(&str, Option<String>); N]) -> Pairs {
    pairs.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

fn get<T: std::str::FromStr>(pairs: &Pairs, key: &str) -> Option<T> {
    pairs.iter().find(|(other, _)| other == key)?.1.parse().ok()
}

fn with_prefix<T: std::str::FromStr>(pairs: &Pairs, prefix: &str) -> Vec<(String, T)> {
    pairs
        .iter()
        .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.into(), value.parse().ok()?)))
        .collect()
}

pub fn from_options(options: &PolicyOptions) -> Pairs {
    let mut pairs = present([
        ("env", options.env.clone()),
        ("head", name(options.head)),
        ("outputs", options.outputs.as_ref().map(|names| names.join("\n"))),
        ("scaling", name(options.scaling)),
        ("spread", name(options.spread)),
        ("normalize", options.normalize.map(|flag| flag.to_string())),
        ("runtime", name(options.runtime)),
    ]);
    pairs.extend(from_answers(&options.answers));
    pairs
}

pub fn to_options(pairs: &Pairs) -> PolicyOptions {
    PolicyOptions {
        env: get(pairs, "env"),
        head: get(pairs, "head"),
        outputs: get::<String>(pairs, "outputs").map(|names| names.split('\n').map(Into::into).collect()),
        scaling: get(pairs, "scaling"),
        spread: get(pairs, "spread"),
        normalize: get(pairs, "normalize"),
        runtime: get(pairs, "runtime"),
        answers: to_answers(pairs),
        scoring: SettingValues::default(),
    }
}

pub fn to_answers(pairs: &Pairs) -> SettingValues {
    SettingValues(with_prefix(pairs, "set:"))
}

pub(crate) fn from_place(place: &CheckpointId) -> Pairs {
    let CheckpointId { method, run, checkpoint, step } = place.clone();
    present([
        ("method", Some(method)),
        ("run", Some(run)),
        ("checkpoint", Some(checkpoint)),
        ("step", step.map(|step| step.to_string())),
    ])
}

pub fn to_place(pairs: &Pairs) -> Option<CheckpointId> {
    Some(CheckpointId {
        method: get(pairs, "method")?,
        run: get(pairs, "run")?,
        checkpoint: get(pairs, "checkpoint")?,
        step: get(pairs, "step"),
    })
}

/// Replaces any that are there.
pub fn set_facts(pairs: &mut Pairs, facts: &RunFacts) {
    pairs.retain(|(key, _)| !key.starts_with("fact:"));
    pairs.extend(present([
        ("fact:seed", facts.seed.map(|seed| seed.to_string())),
        ("fact:kin", facts.doubt.as_ref().map(|doubt| doubt.method.clone())),
        ("fact:number", facts.doubt.as_ref().and_then(|doubt| Some(doubt.number?.to_string()))),
    ]));
    pairs.extend(facts.settings.iter().map(|(name, value)| (format!("fact:set:{name}"), value.clone())));
}

pub fn to_facts(pairs: &Pairs) -> RunFacts {
    RunFacts {
        seed: get(pairs, "fact:seed"),
        settings: with_prefix(pairs, "fact:set:"),
        doubt: get(pairs, "fact:kin").map(|method| Doubt { method, number: get(pairs, "fact:number") }),
    }
}

pub fn from_answers(answers: &SettingValues) -> Pairs {
    answers.0.iter().map(|(name, value)| (format!("set:{name}"), value.clone())).collect()
}

pub fn from_mapping(mapping: &Mapping) -> Pairs {
    let mut pairs = present([
        ("time-axis", name(mapping.time_axis)),
        ("boundaries", name(mapping.boundaries)),
        ("drop-reset-rows", mapping.drop_reset_rows.map(|flag| flag.to_string())),
        ("time-limit", mapping.time_limit.map(|steps| steps.to_string())),
        ("rewards", name(mapping.rewards)),
        ("decimal-mark", name(mapping.decimal_mark)),
    ]);
    pairs.extend(from_answers(&mapping.scoring));
    pairs.extend(
        mapping.meanings.iter().map(|(key, meaning)| (format!("meaning:{key}"), meaning.name().into())),
    );
    pairs.extend(
        mapping.frame_layouts.iter().map(|(key, layout)| (format!("layout:{key}"), layout.name().into())),
    );
    pairs
}

pub fn to_mapping(pairs: &Pairs) -> Mapping {
    Mapping {
        meanings: with_prefix(pairs, "meaning:"),
        time_axis: get(pairs, "time-axis"),
        boundaries: get(pairs, "boundaries"),
        drop_reset_rows: get(pairs, "drop-reset-rows"),
        time_limit: get(pairs, "time-limit"),
        rewards: get(pairs, "rewards"),
        decimal_mark: get(pairs, "decimal-mark"),
        frame_layouts: with_prefix(pairs, "layout:"),
        scoring: to_answers(pairs),
    }
}
