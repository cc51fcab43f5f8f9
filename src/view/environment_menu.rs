//! Chooses the environments that every policy runs on.

use episcope_envs::{EnvSpec, label};
use leptos::prelude::*;

use super::controls::Menu;
use super::dialogs::{Dialog, dialogs};
use super::workspace;

#[component]
pub fn EnvironmentMenu() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let title = Signal::derive(move || match &workspace.environments_in_use()[..] {
        [] => "Choose…".to_owned(),
        [only] => label(only),
        _ if workspace.settings.read().env.is_empty() => "Each policy's own".to_owned(),
        several => format!("{} environments", several.len()),
    });
    // One box stands for an environment, or for a whole family.
    let entry = move |class: &'static str, text: String, ids: Vec<String>| {
        let own = ids.clone();
        let toggle = move |event| {
            let chosen = &mut workspace.settings.write().env;
            chosen.retain(|id| !ids.contains(id));
            chosen.extend(ids.iter().filter(|_| event_target_checked(&event)).cloned());
        };
        let is_ticked = move || own.iter().all(|id| workspace.settings.read().env.contains(id));
        view! { <label class=class><input type="checkbox" prop:checked=is_ticked on:change=toggle /> {text}</label> }
    };
    // The family in use comes first, and the user's own and those with settings before it.
    let layout = Memo::new(move |_| {
        let used: Vec<_> =
            workspace.environments_in_use().iter().filter_map(|id| episcope_envs::find(id).ok()).collect();
        let own = workspace
            .statuses
            .read()
            .iter()
            .find(|policy| policy.selected)
            .and_then(|policy| episcope_envs::find(&policy.setup.as_ref()?.env.value).ok());
        let mut configured = workspace.environments.get();
        let others = used.iter().map(|env| &env.id).filter(|id| id.contains(':') && !configured.contains(id));
        configured.extend(others.cloned().collect::<Vec<_>>());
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
    let is_own = move || workspace.settings.read().env.is_empty();
    view! {
        <Menu title>
            <label><input type="radio" prop:checked=is_own on:change=move |_| workspace.settings.write().env.clear() /> "Each policy's own"</label>
            <button type="button" class="ruled" on:click=move |_| dialogs.show(Dialog::Maze)>"Draw or paste a maze…"</button>
            {entries}
        </Menu>
    }
}
