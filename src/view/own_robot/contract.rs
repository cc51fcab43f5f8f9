//! The contract between a robot and its policy, in the inspector.

use episcope_core::robot::TASK;
use episcope_core::text::{counted, sentence};
use leptos::prelude::*;
use serde_json::Value;

use super::facts::{count, facts, items, number, range, slice, term_label, text};
use crate::latest::latest;
use crate::view::dialogs::{Dialog, dialogs};
use crate::view::workspace;

pub fn contract(id: u32) -> AnyView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let own =
        Memo::new(move |_| workspace.policy(id).map(|policy| (policy.files.clone(), policy.options.clone())));
    let known = latest(move || {
        own.with(|_| ());
        async move { Some(facts(id, None).await) }
    });
    let answer = move || Some(own.get()?.1.answers.get(TASK)?.to_owned()).filter(|text| text.contains('{'));
    let take_back = move |_| {
        // The form offers them again.
        super::form::keep(id, &answer().unwrap_or_default());
        for id in siblings(id) {
            workspace.correct(id, |options| options.answers.set(TASK, None));
        }
        workspace.run_in_background();
    };
    let body = move || match known.get() {
        None => view! { <p class="muted" aria-busy="true">"Reading the model…"</p> }.into_any(),
        // The cause is shown beside the policy.
        Some(Err(_)) => {
            view! { <p class="muted">"The model or the policy could not be read."</p> }.into_any()
        }
        Some(Ok(facts)) => {
            let (task, has_contract) = (text(&facts["task"]), facts["contract"].is_object());
            let source = match has_contract {
                true => format!(
                    "From {}, for {}.",
                    text(&facts["contract"]["source"]),
                    text(&facts["model"]["file"])
                ),
                false => format!("None yet, for {}.", text(&facts["model"]["file"])),
            };
            view! {
                <p class="muted">{source}</p>
                <p class="buttons">
                    <button class="small" on:click=move |_| dialogs.show(Dialog::Task(siblings(id)))>{if has_contract { "Edit…" } else { "Describe the task…" }}</button>
                    <button class="small" hidden=!has_contract on:click=move |_| save_task(&task)>"Save as task.json"</button>
                    <button class="small" hidden=move || answer().is_none() on:click=take_back>"Run without my edits"</button>
                </p>
                {has_contract.then(|| parts(&facts["contract"]))}
            }
            .into_any()
        }
    };
    view! { <section class="contract" aria-label="Contract"><h3>"Contract"</h3> {body}</section> }.into_any()
}

/// The checkpoints that share a policy's robot and contract, and so its edits.
fn siblings(id: u32) -> Vec<u32> {
    let policies = workspace().statuses.get_untracked();
    let kind = |policy: &episcope_workspace::PolicyStatus| {
        (policy.files.robot.clone(), policy.setup.as_ref().map(|setup| setup.env.value.clone()))
    };
    let own = policies.iter().find(|policy| policy.id == id).map(kind);
    let others = policies.iter().filter(|policy| policy.id != id && Some(kind(policy)) == own);
    std::iter::once(id).chain(others.map(|policy| policy.id)).collect()
}

pub fn save_task(text: &str) {
    workspace().report(crate::export::offer_bytes("task.json", format!("{}\n", text.trim_end()).as_bytes()));
}

fn parts(contract: &Value) -> AnyView {
    let assumed: Vec<_> = items(&contract["assumed"]).iter().map(|line| sentence(&text(line))).collect();
    let has_none = assumed.is_empty();
    view! {
        <div class="assumed" hidden=has_none>
            <h4>"Assumed"</h4>
            <ul>{assumed.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}</ul>
        </div>
        <h4>"Observation" <small>{counted(count(&contract["observation_size"]), "input")}</small></h4>
        {observation(contract)}
        <h4>"Actions" <small>"target = rest + scale × output"</small></h4>
        {actions(contract)}
        <h4>"Episode"</h4>
        <dl>{episode(contract).into_iter().map(|(name, value)| view! { <dt>{name}</dt> <dd>{value}</dd> }).collect_view()}</dl>
    }
    .into_any()
}

fn table(label: &'static str, headings: &[&'static str], rows: Vec<Vec<String>>) -> AnyView {
    // A long name breaks between its words.
    let words = |cell: String| {
        cell.split_inclusive(['/', '_']).map(|word| view! { {word.to_owned()} <wbr /> }).collect_view()
    };
    let row = |cells: Vec<String>| view! { <tr>{cells.into_iter().map(|cell| view! { <td>{words(cell)}</td> }).collect_view()}</tr> };
    view! {
        <table class="contract-table" aria-label=label>
            <thead><tr>{headings.iter().map(|heading| view! { <th scope="col">{*heading}</th> }).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

fn observation(contract: &Value) -> AnyView {
    let row = |term: &Value| {
        let scales: Vec<_> = items(&term["scale"]).iter().map(number).collect();
        let is_uniform = scales.windows(2).all(|pair| pair[0] == pair[1]);
        let scale = if is_uniform { scales.first().cloned().unwrap_or_default() } else { scales.join(", ") };
        let mut changes = [
            term["clip"].is_array().then(|| format!("clipped to {}", range(&term["clip"]))),
            (scale != "1").then(|| format!("× {scale}")),
            (count(&term["history"]) > 1).then(|| format!("last {}", count(&term["history"]))),
        ];
        if contract["scale_first"] == true {
            changes.swap(0, 1);
        }
        vec![
            slice(count(&term["start"]), count(&term["length"])),
            format!("{} {}", term_label(&term["term"]), text(&term["detail"])),
            changes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    };
    let terms = items(&contract["observation"]);
    let order = match contract["history_order"] == "frame" {
        true => "The positions are within one frame. Whole frames follow each other, oldest first.",
        false => "Each term holds its own history, oldest first.",
    };
    let has_history = terms.iter().any(|term| count(&term["history"]) > 1);
    view! {
        {table("Observation", &["Input", "Term", "Treated"], terms.iter().map(row).collect())}
        <small hidden=!has_history>{order}</small>
    }
    .into_any()
}

/// Which output drives which joint.
pub fn actions(contract: &Value) -> AnyView {
    let actions = items(&contract["actions"]);
    let row = |(output, action): (usize, &Value)| {
        let clip = action["clip"].is_array().then(|| format!(" (target {})", range(&action["clip"])));
        let numbers = ["rest", "scale", "kp", "kd"].map(|name| number(&action[name]));
        [output.to_string(), text(&action["joint"]) + &clip.unwrap_or_default()]
            .into_iter()
            .chain(numbers)
            .collect()
    };
    let drives = [
        ("position", "Position actuators keep the model's gains."),
        ("motor", "Motors get kp × (target − position) − kd × speed, at every physics step."),
    ];
    let used = drives.into_iter().filter(|(drive, _)| actions.iter().any(|action| action["drive"] == *drive));
    view! {
        {table("Actions", &["Output", "Joint", "Rest", "Scale", "kp", "kd"], actions.iter().enumerate().map(row).collect())}
        <small>{used.map(|(_, words)| words).collect::<Vec<_>>().join(" ")}</small>
    }
    .into_any()
}

fn episode(contract: &Value) -> Vec<(&'static str, String)> {
    let (command, fall, push) = (&contract["command"], &contract["fall"], &contract["push"]);
    let rate = Value::from(1.0 / contract["step_seconds"].as_f64().unwrap_or(f64::NAN));
    let (decimation, timestep) = (number(&contract["decimation"]), number(&contract["timestep"]));
    let low = fall["height"].is_number().then(|| format!(", or below {} m", number(&fall["height"])));
    let pushes = format!("{} m/s, every {} s", range(&push["speed"]), number(&push["every"]));
    vec![
        (
            "Control",
            format!(
                "{} Hz: {decimation} steps of {timestep} s, {}",
                number(&rate),
                text(&contract["integrator"])
            ),
        ),
        ("Robot", format!("{} kg, with the base {}", number(&contract["mass"]), text(&contract["base"]))),
        (
            "Start",
            contract["start"]
                .as_str()
                .map_or("The model's own pose".into(), |name| format!("Keyframe {name}")),
        ),
        ("Forward", format!("{} m/s", range(&command["vx"]))),
        ("Sideways", format!("{} m/s", range(&command["vy"]))),
        ("Turning", format!("{} rad/s", range(&command["yaw"]))),
        ("Length", format!("{} s", number(&contract["seconds"]))),
        ("Fall", format!("Tilted beyond {}°{}", number(&fall["tilt"]), low.unwrap_or_default())),
        ("Pushes", if push.is_object() { pushes } else { "None".into() }),
    ]
}
