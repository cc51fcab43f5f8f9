//! Training runs in the sidebar, by group, with the means to regroup them.

use episcope_core::text::counted;
use leptos::prelude::*;

use super::sidebar::{Row, SourceRow};
use super::workspace;
use crate::page::Log;

#[component]
pub fn LogGroups() -> impl IntoView {
    let logs = Memo::new(|_| workspace().logs());
    let groups = Memo::new(move |_| {
        let mut seen = std::collections::HashSet::new();
        logs.read()
            .iter()
            .filter(|log| seen.insert(&log.group))
            .map(|log| log.group.clone())
            .collect::<Vec<_>>()
    });
    view! {
        <For each=move || groups.get() key=String::clone children=move |group| group_row(logs, group) />
        <datalist id="groups">{move || groups.get().into_iter().map(|group| view! { <option value=group></option> }).collect_view()}</datalist>
    }
}

fn group_row(logs: Memo<Vec<Log>>, group: String) -> impl IntoView {
    let wanted = group.clone();
    let members =
        Memo::new(move |_| logs.read().iter().filter(|log| log.group == wanted).cloned().collect::<Vec<_>>());
    let row = Signal::derive(move || {
        let members = members.read();
        Row {
            ids: members.iter().map(|log| log.id).collect(),
            name: if members.len() > 1 {
                format!("{group} ({})", counted(members.len(), "run"))
            } else {
                group.clone()
            },
            path: members.iter().map(|log| log.info.name.as_str()).collect::<Vec<_>>().join("\n"),
            colour: members.first().map_or(0, |log| log.colour),
            selected: members.iter().any(|log| log.selected),
            warnings: members.iter().flat_map(|log| log.info.warnings.clone()).collect(),
            ..Row::default()
        }
    });
    view! { <SourceRow row><div class="details"><For each=move || members.get() key=|log| log.id children=move |log| member(members, log) /></div></SourceRow> }
}

fn member(members: Memo<Vec<Log>>, log: Log) -> impl IntoView {
    let (workspace, id, name) = (workspace(), log.id, log.info.name.clone());
    let is_selected = move || members.read().iter().any(|log| log.id == id && log.selected);
    let facts = format!("{} · {} series", log.info.writer, log.info.series.len());
    let (label, own_name) = (format!("Group of {name}"), name.clone());
    let regroup = move |event| {
        workspace.regroup(
            id,
            Some(event_target_value(&event).trim()).filter(|group| !group.is_empty()).unwrap_or(&own_name),
        )
    };
    view! {
        <div class="guess">
            <label title=log.info.files.join("\n")>
                <input type="checkbox" prop:checked=is_selected on:change=move |event| workspace.set_selected(&[id], event_target_checked(&event)) />
                {name}
            </label>
            <small>{facts}</small>
            <label class="inline"><span class="muted">"Group"</span> <input type="text" list="groups" aria-label=label value=log.group.clone() on:change=regroup  /></label>
        </div>
    }
}
