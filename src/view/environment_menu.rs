//! Chooses the environments that every policy runs on.

use episcope_envs::{EnvSpec, label};
use leptos::prelude::*;

use super::controls::Menu;
use super::dialogs::{Dialog, dialogs};
use super::workspace;

/// The environments that Run would use.
pub fn environments_in_use() -> Vec<String> {
    let workspace = workspace();
    let mut ids = workspace.settings.read().env.clone();
    if ids.is_empty() {
        let (policies, runs) = (workspace.policies.read(), workspace.shown_runs.read());
        let own = policies
            .iter()
            .filter(|policy| policy.selected)
            .filter_map(|policy| Some(policy.setup.as_ref()?.env.value.as_str()));
        for id in own.chain(runs.iter().filter(|run| run.job().is_some()).map(|run| run.env_id())) {
            ids.extend(ids.iter().all(|other| other != id).then(|| id.to_owned()));
        }
    }
    ids
}

#[component]
pub fn EnvironmentMenu() -> impl IntoView {
    let (settings, dialogs) = (workspace().settings, dialogs());
    let title = Signal::derive(move || match &environments_in_use()[..] {
        [] => "Choose…".to_owned(),
        [only] => label(only),
        _ if settings.read().env.is_empty() => "Each policy's own".to_owned(),
        several => format!("{} environments", several.len()),
    });
    // One box stands for an environment, or for a whole family.
    let entry = move |class: &'static str, text: String, ids: Vec<String>| {
        let own = ids.clone();
        let toggle = move |event| {
            let chosen = &mut settings.write().env;
            chosen.retain(|id| !ids.contains(id));
            chosen.extend(ids.iter().filter(|_| event_target_checked(&event)).cloned());
        };
        let is_ticked = move || own.iter().all(|id| settings.read().env.contains(id));
        view! { <label class=class><input type="checkbox" prop:checked=is_ticked on:change=toggle /> {text}</label> }
    };
    // The family in use comes first, and those with settings of their own before it.
    let layout = Memo::new(move |_| {
        let used: Vec<_> =
            environments_in_use().iter().filter_map(|id| episcope_envs::find(id).ok()).collect();
        let own = workspace()
            .policies
            .read()
            .iter()
            .find(|policy| policy.selected)
            .and_then(|policy| episcope_envs::find(&policy.setup.as_ref()?.env.value).ok());
        let configured =
            used.iter().filter(|env| env.id.contains(':')).map(|env| env.id.clone()).collect::<Vec<_>>();
        (own.map(|env| env.group), configured)
    });
    let entries = move || {
        let (first_family, configured) = layout.get();
        let families = || episcope_envs::all().chunk_by(|a, b| a.group == b.group);
        let is_first = |family: &&[EnvSpec]| Some(family[0].group) == first_family;
        let mut entries: Vec<_> = configured.into_iter().map(|id| entry("", label(&id), vec![id])).collect();
        for family in families().filter(is_first).chain(families().filter(|family| !is_first(family))) {
            let offered = || family.iter().filter(|env| env.is_offered).map(|env| env.id.clone());
            entries.push(entry("family", family[0].group.into(), offered().collect()));
            entries.extend(offered().map(|id| entry("member", id.clone(), vec![id])));
        }
        entries
    };
    let is_own = move || settings.read().env.is_empty();
    view! {
        <Menu title>
            <label><input type="radio" prop:checked=is_own on:change=move |_| settings.write().env.clear() /> "Each policy's own"</label>
            <button type="button" class="ruled" on:click=move |_| dialogs.show(Dialog::Maze)>"Draw or paste a maze…"</button>
            {entries}
        </Menu>
    }
}
