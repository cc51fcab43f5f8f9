//! `task.json`, Episcope's own form of a contract.

use episcope_core::choice::Choice;
use episcope_core::robot::{COMMAND_PARTS, FASTEST, LONGEST_SECONDS, Range};
use episcope_envs::mujoco::{Integrator, Model};
use episcope_envs::robot::Task;
use episcope_envs::robot::task::{ALL_AROUND, MOST_DECIMATION, MOST_HISTORY, Push, Signal, Term, UNBOUNDED};
use serde_json::{Value as Json, json};

use super::field::{ANY, Field, GAINS, PERIODS, Result, SPEEDS};

const FIELDS: &str = "model policy timestep decimation integrator joints start default action observation history_order scale_first command seconds fall push source assumed";
const TERMS: &str = "lin_vel, ang_vel, gravity, sensor, joint_pos, joint_vel, last_action, command, clock";

pub(super) fn read(root: &Field, source: &str, _: &Model) -> Result<Task> {
    root.only(FIELDS)?;
    ["model", "policy"].iter().try_for_each(|key| root.optional(key, Field::text).map(drop))?;
    let decimation = root.required("decimation")?.count(1..=MOST_DECIMATION as usize)? as u32;
    let usual = Task::new(source, decimation, root.required("observation")?.list(term)?);
    let is_by_frame = |field: &Field| match field.value.as_str() {
        Some(order @ ("term" | "frame")) => Ok(order == "frame"),
        _ => Err(field.refusal("\"term\" or \"frame\"")),
    };
    let integrator = |field: &Field| {
        Integrator::parse(&field.text()?).map_err(|why| why.worded(|why| format!("the integrator {why}")))
    };
    let mut task = Task {
        timestep: root.optional("timestep", |own| own.number(PERIODS))?,
        integrator: root.optional("integrator", integrator)?,
        joints: root.optional("joints", |own| own.list(Field::text))?,
        start: root.optional("start", Field::text)?,
        rest: root.optional("default", |own| own.numbers(ANY))?,
        is_by_frame: root.optional("history_order", is_by_frame)?.unwrap_or_default(),
        scales_first: root.optional("scale_first", Field::truth)?.unwrap_or_default(),
        seconds: root
            .optional("seconds", |own| own.number(0.001..=LONGEST_SECONDS))?
            .unwrap_or(usual.seconds),
        push: root.optional("push", push)?,
        source: root.optional("source", Field::text)?.unwrap_or_else(|| source.into()),
        assumed: root.optional("assumed", |own| own.list(Field::text))?.unwrap_or_default(),
        ..usual
    };
    if let Some(action) = root.get("action") {
        action.only("scale kp kd clip")?;
        task.scale = action.optional("scale", |own| own.numbers(ANY))?.unwrap_or(task.scale);
        task.clip = action.optional("clip", Field::clips)?.unwrap_or(task.clip);
        task.kp = action.optional("kp", |own| own.numbers(GAINS))?;
        task.kd = action.optional("kd", |own| own.numbers(GAINS))?;
    }
    if let Some(command) = root.get("command") {
        command.only("vx vy yaw")?;
        for ((key, _), range) in COMMAND_PARTS.iter().zip(&mut task.command) {
            *range = command.optional(key, |own| own.range(SPEEDS))?.unwrap_or(*range);
        }
    }
    if let Some(fall) = root.get("fall") {
        fall.only("tilt height")?;
        task.fall_degrees =
            fall.optional("tilt", |own| own.number(0.0..=180.0))?.unwrap_or(task.fall_degrees);
        task.fall_height = fall.optional("height", |own| own.number(ANY))?;
    }
    Ok(task)
}

fn push(field: &Field) -> Result<Push> {
    field.only("every speed angle")?;
    Ok(Push {
        every: field.required("every")?.number(0.001..=LONGEST_SECONDS)?,
        speed: field.required("speed")?.range(0.0..=FASTEST)?,
        degrees: field.optional("angle", |own| own.range(-720.0..=720.0))?.unwrap_or(ALL_AROUND),
    })
}

fn term(field: &Field) -> Result<Term> {
    field.entries()?;
    let (signal, own_fields) = match field.required("term")?.text()?.as_str() {
        "lin_vel" => (Signal::LinearVelocity, ""),
        "ang_vel" => (Signal::AngularVelocity, ""),
        "gravity" => (Signal::Gravity(field.optional("site", Field::text)?), " site"),
        "sensor" => (Signal::Sensor(field.required("name")?.text()?), " name"),
        "joint_pos" => (Signal::JointPositions, ""),
        "joint_vel" => (Signal::JointVelocities, ""),
        "last_action" => (Signal::LastAction, ""),
        "command" => (Signal::Command, ""),
        "clock" => {
            let (period, phases) =
                (field.required("period")?.number(PERIODS)?, field.required("phases")?.numbers(ANY)?);
            (Signal::Clock { period, phases }, " period phases")
        }
        other => return Err(format!("the term '{other:.60}' is not known, only {TERMS}").into()),
    };
    field.only(&format!("term clip scale history{own_fields}"))?;
    Ok(Term {
        signal,
        clip: field.optional("clip", Field::clip)?.unwrap_or(UNBOUNDED),
        scale: field.optional("scale", |own| own.numbers(ANY))?.unwrap_or(vec![1.0]),
        history: field.optional("history", |own| own.count(1..=MOST_HISTORY))?.unwrap_or(1),
    })
}

/// One value stands for a list of equal ones.
fn collapsed<T: PartialEq + Clone + Into<Json>>(values: &[T]) -> Json {
    match values {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => first.clone().into(),
        _ => values.into(),
    }
}

/// Null if there is no limit.
pub fn clip_json(clip: Range) -> Json {
    Some(clip).filter(|clip| *clip != UNBOUNDED).into()
}

fn without_nulls(mut object: Json) -> Json {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

/// Equal contracts give equal JSON, which reads back. It names no file, and leaves out where the task was read.
pub fn write(task: &Task) -> Json {
    let term = |Term { signal, clip, scale, history }: &Term| {
        let mut fields = json!({ "term": signal.name() });
        match signal {
            Signal::Gravity(site) => fields["site"] = site.as_deref().into(),
            Signal::Sensor(name) => fields["name"] = name.as_str().into(),
            Signal::Clock { period, phases } => {
                (fields["period"], fields["phases"]) = ((*period).into(), phases.clone().into())
            }
            _ => {}
        }
        fields["clip"] = clip_json(*clip);
        fields["scale"] = Some(collapsed(scale)).filter(|scale| *scale != 1.0).into();
        fields["history"] = Some(*history).filter(|frames| *frames > 1).into();
        without_nulls(fields)
    };
    let ([vx, vy, yaw], numbers) =
        (task.command, |values: &Option<Vec<f64>>| values.as_deref().map(collapsed));
    let clip = task.clip.iter().any(|clip| *clip != UNBOUNDED).then(|| collapsed(&task.clip));
    without_nulls(json!({
        "timestep": task.timestep,
        "decimation": task.decimation,
        "integrator": task.integrator.map(Choice::name),
        "joints": task.joints,
        "start": task.start,
        "default": numbers(&task.rest),
        "action": without_nulls(json!({ "scale": collapsed(&task.scale), "kp": numbers(&task.kp), "kd": numbers(&task.kd), "clip": clip })),
        "observation": task.observation.iter().map(term).collect::<Json>(),
        "history_order": task.is_by_frame.then_some("frame"),
        "scale_first": task.scales_first.then_some(true),
        "command": { "vx": vx, "vy": vy, "yaw": yaw },
        "seconds": task.seconds,
        "fall": without_nulls(json!({ "tilt": task.fall_degrees, "height": task.fall_height })),
        "push": task.push.map(|push| json!({ "every": push.every, "speed": push.speed, "angle": push.degrees })),
    }))
}

/// For people: a line for each field, and for each term.
pub fn text(task: &Json) -> String {
    let line = |(key, value): (&String, &Json)| match value.as_array().filter(|_| key == "observation") {
        Some(terms) => {
            let terms: Vec<_> = terms.iter().map(|term| format!("    {term}")).collect();
            format!("  \"{key}\": [\n{}\n  ]", terms.join(",\n"))
        }
        None => format!("  \"{key}\": {value}"),
    };
    format!("{{\n{}\n}}\n", task.as_object().into_iter().flatten().map(line).collect::<Vec<_>>().join(",\n"))
}
