//! Writes the manual's page of environments from the registry.

use episcope_core::episode::{End, Success};
use episcope_core::setting::Setting;
use episcope_core::text::{brief, counted, grouped};
use episcope_envs::{EnvSpec, Quantity};
use episcope_testing::manual::{assert_current, code_list, prose};

const INTRODUCTION: &str = "\
# Environments

`make reference` writes this page from the program's own list, which `episcope envs` prints.
[How the environments behave](behaviour.md) says where they come from, what their settings mean and how they differ from Python's.
Any other environment runs through [the bridge](../guides/own-environment.md).

A setting follows the id, as in `Pendulum-v1:gravity=14`, and is listed here with its default.
All but the mazes also take `max-horizon`, which changes the step limit.
";
const MOST_NAMED: usize = 8;

fn or_none(text: String) -> String {
    if text.is_empty() { "none".into() } else { text }
}

fn quantities(all: &[Quantity]) -> String {
    let named = |Quantity { name, unit }: &Quantity| match *unit {
        "" => name.to_string(),
        unit => format!("{name} ({unit})"),
    };
    if all.len() > MOST_NAMED {
        counted(all.len(), "number")
    } else {
        Vec::from_iter(all.iter().map(named)).join(", ")
    }
}

fn observation(env: &EnvSpec) -> String {
    let hidden = if env.hidden.is_empty() { "" } else { ", of which the velocities read zero" };
    format!("{}{hidden}", env.observation_space)
}

fn action(env: &EnvSpec) -> String {
    let meanings = match &env.action_labels[..] {
        [] if env.actions.len() > MOST_NAMED => return env.action_space.to_string(),
        [] => quantities(&env.actions),
        labels => labels.join(", "),
    };
    format!("{}: {meanings}", env.action_space)
}

fn success(env: &EnvSpec) -> &'static str {
    match env.success {
        None => "none",
        Some(Success::Ends(End::Truncated)) => "it lasts until the step limit",
        Some(Success::Ends(_)) => "it ends before the step limit",
        Some(Success::FirstCause) => "it terminates for the first of those causes",
        Some(Success::Solved) => "the return is above 0",
        Some(Success::Completed) => "the course is completed",
        Some(Success::Reported) => "the environment reports it at the last step",
    }
}

fn setting(Setting { name, default, .. }: &Setting) -> String {
    default.as_ref().map_or(name.clone(), |default| format!("{name}={default}"))
}

fn runs_on(env: &EnvSpec) -> &'static str {
    if env.runs_on_gpu() { "the CPU or the GPU" } else { "the CPU" }
}

fn section(env: &EnvSpec) -> String {
    let causes = Vec::from_iter(env.terminations.iter().copied().filter(|cause| *cause != "terminated"));
    let facts = [
        ("Observation", observation(env)),
        ("Action", action(env)),
        ("State", quantities(&env.state)),
        ("Step limit", grouped(env.horizon.into())),
        ("Named causes of termination", causes.join(", ")),
        ("Success of an episode", success(env).into()),
        (
            "Mark for solved",
            env.solved_at.map(|mark| format!("a mean return of {}", brief(mark))).unwrap_or_default(),
        ),
        ("Settings", code_list(env.settings.iter().map(setting))),
        ("Runs on", runs_on(env).into()),
    ];
    let lines = facts.map(|(heading, fact)| format!("- **{heading}:** {}\n", prose(&or_none(fact))));
    format!("\n### {}\n\n{}", env.id, lines.concat())
}

#[test]
fn the_manual_lists_every_environment() {
    let all = episcope_envs::all();
    let mut page = INTRODUCTION.to_owned();
    for (place, EnvSpec { group, .. }) in all.iter().enumerate() {
        if all[..place].iter().all(|earlier| earlier.group != *group) {
            page += &format!("\n## {group}\n");
            page.extend(all.iter().filter(|env| env.group == *group).map(section));
        }
    }
    assert_current("reference/environments.md", &page);
}
