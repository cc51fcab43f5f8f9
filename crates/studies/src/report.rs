//! The JSON of `episcope portrait` and `episcope.portrait`. Fields may be added, never renamed.

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::study::{Detail, EpisodeOutcome};
use serde_json::{Map, Value};

use crate::{PolicyStudy, View};

fn object<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn list<T: Copy + Into<f64>>(values: &[T]) -> Value {
    values.iter().map(|&value| Value::from(value.into())).collect()
}

/// Nested by the spans, and then by episode where a cell has several.
fn grid(policy_study: &PolicyStudy, value: &dyn Fn(&EpisodeOutcome) -> Value) -> Value {
    let study = &policy_study.plan.study;
    let mut sizes: Vec<_> = study.spans.iter().map(|span| span.points).collect();
    sizes.extend(
        matches!(policy_study.plan.view, View::Comparison | View::Sweep).then_some(study.job.episodes),
    );
    let mut values: Vec<_> =
        policy_study.on_grid().iter().map(|outcome| outcome.as_ref().map_or(Value::Null, value)).collect();
    for &size in sizes[1..].iter().rev() {
        let (count, mut rest) = (values.len() / size as usize, values.into_iter());
        values = (0..count).map(|_| rest.by_ref().take(size as usize).collect()).collect();
    }
    values.into()
}

fn entry(policy_study: &PolicyStudy) -> Value {
    let (plan, (converged, played)) = (&policy_study.plan, policy_study.converged());
    let (study, goal) = (&plan.study, &plan.study.goal);
    let axis = |span| {
        Value::from(object([("name", plan.quantity(span).key().into()), ("values", list(&span.values()))]))
    };
    let mut entry = object([
        ("policy", policy_study.policy.as_str().into()),
        ("env", plan.env.id.as_str().into()),
        ("view", plan.view.name().into()),
        ("backend", policy_study.backend.name().into()),
        ("scaling", policy_study.scaling.map(Choice::name).into()),
        ("length", study.job.horizon.into()),
        ("seed", study.job.first_seed.into()),
        ("stochastic", study.job.stochastic.into()),
        ("axes", study.spans.iter().map(axis).collect()),
        ("converged_count", converged.into()),
        ("converged_share", (converged as f64 / played as f64).into()),
        ("own_starts_share", policy_study.share_of_own_starts().into()),
        ("converged", grid(policy_study, &|outcome| goal.is_met(outcome).into())),
        ("distances", grid(policy_study, &|outcome| outcome.distance.into())),
        ("returns", grid(policy_study, &|outcome| outcome.end.ok().map(|_| outcome.total_return).into())),
        ("settling_steps", grid(policy_study, &|outcome| goal.settling_steps(outcome).into())),
        ("seconds", policy_study.seconds.into()),
    ]);
    let disturbances =
        policy_study.disturbances.iter().map(|(name, value)| ((*name).into(), value.as_str().into()));
    entry.insert("disturbances".into(), Value::Object(disturbances.collect()));
    let steps = |outcome: &EpisodeOutcome| {
        let Some(trace) = &outcome.trace else { return Value::Null };
        let [states, actions] = [&trace.states, &trace.actions]
            .map(|channels| channels.iter().map(|channel| list(&channel.values)).collect());
        object([
            ("converged", goal.is_met(outcome).into()),
            ("states", states),
            ("actions", actions),
            ("rewards", list(&trace.rewards[0].values)),
        ])
        .into()
    };
    if study.detail != Detail::Nothing {
        let drawn = if plan.view == View::Comparison {
            &policy_study.outcomes
        } else {
            &policy_study.outcomes[played..]
        };
        entry.insert("final_states".into(), grid(policy_study, &|outcome| list(&outcome.final_state)));
        entry.insert("trajectories".into(), drawn.iter().flatten().map(steps).collect());
    }
    if let Some(controller) = &policy_study.controller {
        let matrix = |(name, rows): &(String, Vec<Vec<f64>>)| {
            (name.clone(), rows.iter().map(|row| list(row)).collect())
        };
        let probe = |parts: &[Vec<f32>; 5]| {
            Value::Object(
                ["xi", "y", "z", "u", "xi_next"]
                    .into_iter()
                    .map(String::from)
                    .zip(parts.iter().map(|part| list(part)))
                    .collect(),
            )
        };
        entry.insert("matrices".into(), Value::Object(controller.matrices.iter().map(matrix).collect()));
        entry.insert("probes".into(), controller.probes.iter().map(probe).collect());
    }
    entry.into()
}

pub fn json(studies: &[PolicyStudy], warnings: &[String], errors: &[String]) -> Value {
    let texts = |texts: &[String]| texts.iter().map(String::as_str).collect();
    object([
        ("portraits", studies.iter().map(entry).collect()),
        ("warnings", texts(warnings)),
        ("errors", texts(errors)),
    ])
    .into()
}

/// `ξ, y; ξ, y`, as the option `probes` takes them.
pub fn probes(text: &str) -> Result<Vec<Vec<f64>>, Problem> {
    let rows: Option<Vec<_>> =
        text.split(';').filter(|row| !row.trim().is_empty()).map(crate::plan::parse).collect();
    rows.ok_or_else(|| "'probes' must be lists of numbers, apart by semicolons".into())
}
