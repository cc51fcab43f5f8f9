//! Builds a `task.json` from the model's joints and sensors, and has it checked as it is typed.

mod draft;
mod fields;
mod observation;

use std::sync::Arc;

use episcope_core::robot::TASK;
use episcope_core::text::sentence;
use leptos::prelude::*;
use serde_json::{Value, json};

pub use self::draft::keep;
use self::draft::{Draft, Kind, kept, written};
use self::fields::{choice, field, long_field};
use super::contract::{actions, save_task};
use super::facts::{count, facts, items, number, text};
use crate::latest::latest;
use crate::view::dialogs::dialogs;
use crate::view::workspace;
use crate::work::Work;

/// Most policies act fifty times a second.
const USUAL_STEP_SECONDS: f64 = 0.02;
const INTEGRATORS: [&str; 4] = ["Euler", "RK4", "implicit", "implicitfast"];

/// The first of the policies stands for them all.
pub fn form(ids: Vec<u32>) -> AnyView {
    let id = ids.first().copied().unwrap_or_default();
    let known = latest(move || async move { Some(facts(id, None).await) });
    (move || match known.get() {
        None => view! { <p class="empty" aria-busy="true">"Reading the model…"</p> }.into_any(),
        Some(Err(problem)) => {
            view! { <p class="message error" role="alert">{problem.sentence()}</p> }.into_any()
        }
        Some(Ok(known)) => untrack(|| editor(id, ids.clone(), known)),
    })
    .into_any()
}

fn editor(id: u32, ids: Vec<u32>, known: Value) -> AnyView {
    let (workspace, dialogs, model) = (workspace(), dialogs(), Arc::new(known["model"].clone()));
    let decimation = (USUAL_STEP_SECONDS / model["timestep"].as_f64().unwrap_or(1.0)).round().max(1.0) as u32;
    let first: Value = serde_json::from_str(&text(&known["task"]))
        .unwrap_or_else(|_| json!({ "decimation": decimation, "observation": [] }));
    let draft = Draft(RwSignal::new(kept(id).unwrap_or_else(|| first.clone())));
    let first = StoredValue::new(first);
    let is_changed = move || first.with_value(|first| *draft.0.read() != *first);
    Effect::new(move || keep(id, &if is_changed() { draft.text() } else { String::new() }));

    let checked = latest(move || {
        let text = draft.text();
        async move { Some((text.clone(), facts(id, Some(text)).await)) }
    });
    let problem = Memo::new(move |_| match &checked.read().as_ref()?.1 {
        Ok(facts) => facts["problem"].as_str().map(sentence),
        Err(problem) => Some(problem.sentence()),
    });
    let is_checked = move || checked.read().as_ref().is_some_and(|(text, _)| *text == draft.text());
    let is_unfit = move || checked.read().is_none() || problem.read().is_some();
    let resolved = Memo::new(move |_| {
        Some(checked.read().as_ref()?.1.as_ref().ok()?["contract"].clone()).filter(Value::is_object)
    });
    let apply = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let (ids, text) = (ids.clone(), untrack(|| draft.text()));
        workspace.attempt(async move {
            // The last keystroke may not have been checked yet.
            if !facts(id, Some(text.clone())).await?["problem"].is_null() {
                return Ok(());
            }
            workspace.answer(&ids, TASK, &text).await?;
            keep(id, "");
            dialogs.close();
            Work::Evaluate.done().await
        });
    };

    // The engine writes it out in full, unless it is too unfinished for that.
    let save = move || {
        let typed = draft.text();
        workspace.attempt(async move {
            save_task(facts(id, Some(typed.clone())).await?["task"].as_str().unwrap_or(&typed));
            Ok(())
        });
    };

    let own = model.clone();
    let inputs = Signal::derive(move || observation::sizes(draft, &own).into_iter().sum());
    let all_joints = items(&model["joints"]).len();
    let outputs = Signal::derive(move || draft.get("joints").as_array().map_or(all_joints, Vec::len));
    view! {
        <form class="task-form" aria-busy=move || (!is_checked()).to_string() on:submit=apply>
            <div class="parts" tabindex="-1">
                <p class="muted">"Say what the policy saw in training, and what its outputs drove, in " {text(&model["file"])} ". An empty field means what it shows."</p>
                <fieldset>
                    <legend>"Observation, in order " {tally(inputs, count(&known["policy"]["inputs"]), "inputs")}</legend>
                    {observation::observation(draft, model.clone())}
                </fieldset>
                <fieldset>
                    <legend>"Actions " {tally(outputs, count(&known["policy"]["outputs"]), "outputs")}</legend>
                    {joints(draft, &model)}
                    <details class="more" hidden=move || resolved.read().is_none()>
                        <summary>"Which output drives which joint"</summary>
                        {move || resolved.read().as_ref().map(actions)}
                    </details>
                </fieldset>
                <fieldset><legend>"Timing"</legend> {timing(draft, &model)}</fieldset>
                <fieldset><legend>"Episodes"</legend> {episodes(draft)}</fieldset>
            </div>
            <p class="message" role="status" class:warning=is_unfit class:good=move || !is_unfit()>
                {move || problem.get().unwrap_or_else(|| if is_unfit() { "Checking…" } else { "The sizes fit. Only a run can show whether the order is right." }.into())}
            </p>
            <div class="actions">
                <button type="button" class="quiet" hidden=move || !is_changed() on:click=move |_| draft.0.set(first.get_value())>"Discard changes"</button>
                <button type="button" on:click=move |_| save()>"Save as task.json"</button>
                <button type="submit" class="primary" disabled=is_unfit>"Use and run"</button>
            </div>
        </form>
    }
    .into_any()
}

/// What the draft has, against what the network has.
fn tally(has: Signal<usize>, wanted: usize, noun: &'static str) -> AnyView {
    let words = move || match has.get() {
        has if has == wanted => format!("✓ {wanted} {noun}"),
        has if has < wanted => format!("{has} of {wanted} {noun}: {} missing", wanted - has),
        has => format!("{has} of {wanted} {noun}: {} too many", has - wanted),
    };
    view! { <span class="tally" class:fits=move || has.get() == wanted>{words}</span> }.into_any()
}

fn joints(draft: Draft, model: &Value) -> AnyView {
    let joints = items(&model["joints"]);
    let names = Value::from_iter(joints.iter().map(|joint| joint["name"].clone()));
    let gains = if joints.iter().any(|joint| joint["drive"] == "motor") {
        "required for motors"
    } else {
        "the model's"
    };
    let numbers =
        |label, path: &str, blank: &str| field(draft, label, path.into(), Kind::Numbers, blank.into());
    let listed = long_field(
        draft,
        "Joints, in the order of the outputs",
        "joints".into(),
        Kind::Names,
        written(&names),
    );
    view! {
        {listed}
        <button type="button" class="small" hidden=move || draft.get("joints").is_array() on:click=move |_| draft.set("joints", names.clone())>"Edit the model's order"</button>
        <div class="options lists">
            {numbers("Rest pose", "default", "the start's")} {numbers("Scale", "action/scale", "1")}
            {numbers("Stiffness, kp", "action/kp", gains)} {numbers("Damping, kd", "action/kd", gains)}
        </div>
        <small>"Give one number for all joints, or paste a list with one for each."</small>
    }
    .into_any()
}

fn timing(draft: Draft, model: &Value) -> AnyView {
    let timestep = model["timestep"].as_f64();
    let rate = move || {
        let seconds = draft.get("timestep").as_f64().or(timestep)? * draft.get("decimation").as_f64()?;
        (seconds > 0.0).then(|| format!("The policy acts at {} Hz.", number(&(1.0 / seconds).into())))
    };
    let integrator = format!("The model's ({})", text(&model["integrator"]));
    let keyframes: Vec<_> =
        items(&model["keyframes"]).iter().map(text).filter(|name| !name.is_empty()).collect();
    let start =
        if items(&model["keyframes"]).is_empty() { "The model's own pose" } else { "The first keyframe" };
    view! {
        <div class="options">
            {field(draft, "Physics step (s)", "timestep".into(), Kind::Numbers, written(&model["timestep"]))}
            {field(draft, "Steps for each action", "decimation".into(), Kind::Numbers, "required".into())}
            {choice(draft, "Integrator", "integrator".into(), integrator, INTEGRATORS.map(String::from).into())}
            {choice(draft, "Start", "start".into(), start.into(), keyframes)}
        </div>
        <small>{rate}</small>
    }
    .into_any()
}

fn episodes(draft: Draft) -> AnyView {
    let fields = [
        ("Forward (m/s)", "command/vx", "-0.5, 1"),
        ("Sideways (m/s)", "command/vy", "-0.3, 0.3"),
        ("Turning (rad/s)", "command/yaw", "-0.5, 0.5"),
        ("Length (s)", "seconds", "10"),
        ("Falls at a tilt of (°)", "fall/tilt", "70"),
        ("Falls below (m)", "fall/height", "no limit"),
    ];
    let fields =
        fields.map(|(label, path, blank)| field(draft, label, path.into(), Kind::Numbers, blank.into()));
    view! { <div class="options">{fields}</div> }.into_any()
}
