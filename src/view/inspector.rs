//! What was understood about a source, a run or a method, with the means to correct it.

mod guess;
mod policy;
mod rollout;

use episcope_workspace::Content;
use leptos::html::H2;
use leptos::prelude::*;

use super::controls::{Swatch, folded};
use super::tree::{TreePart, tree_part};
use super::workspace;
use crate::page::Subject;

pub fn inspector(subject: Subject) -> AnyView {
    let (workspace, heading) = (workspace(), NodeRef::<H2>::new());
    let title = Memo::new(move |_| title(subject));
    let close = move || {
        // The focus goes back to the row that opened it.
        let row = gloo::utils::document().query_selector(".source .name[aria-expanded=true]").ok().flatten();
        row.map(wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>)
            .and_then(|row| row.focus().ok());
        workspace.inspected.set(None);
    };
    Effect::new(move || {
        if title.read().is_none() {
            workspace.inspected.set(None);
        }
    });
    heading.on_load(|heading| drop(heading.focus()));
    let body = match subject {
        Subject::Method(id) => tree_part(TreePart::MethodEditor(id)),
        Subject::Run(id) => tree_part(TreePart::RunEditor(id)),
        Subject::Source(id) => source(id),
    };
    view! {
        <aside class="inspector" aria-label="Inspector" on:keydown=move |event| if event.key() == "Escape" { close() }>
            <div class="inspector-head">
                <h2 node_ref=heading tabindex="-1">{move || title.get().map(|(name, colour)| view! { <Swatch colour /> {name} })}</h2>
                <button class="icon" aria-label="Close the inspector" on:click=move |_| close()>"×"</button>
            </div>
            {body}
        </aside>
    }
    .into_any()
}

/// With its colour. Absent once the subject has been removed.
fn title(subject: Subject) -> Option<(String, usize)> {
    let (Subject::Source(id) | Subject::Run(id) | Subject::Method(id)) = subject;
    if subject == Subject::Source(id) {
        return workspace()
            .sources()
            .into_iter()
            .find(|source| source.id == id)
            .map(|own| (own.name, own.colour));
    }
    workspace().methods.read().iter().find_map(|method| {
        let run = method.runs.iter().find(|run| run.sources().any(|other| other == id))?;
        Some((if subject == Subject::Run(id) { &run.name } else { &method.name }.clone(), method.colour))
    })
}

fn source(id: u32) -> AnyView {
    let Some(source) = workspace().sources().into_iter().find(|source| source.id == id) else {
        return ().into_any();
    };
    let about = match &source.content {
        Content::Policy(_) => return policy::details(id).into_any(),
        Content::Rollout(_) => return rollout::details(id).into_any(),
        Content::Log(log) => format!("{} series, written by {}.", log.info.series.len(), log.info.writer),
        Content::Waiting(file) => file.question.text.clone(),
        Content::Shared(shared) => match (shared.hash(), shared.table()) {
            (Some(hash), _) => format!(
                "SHA-256 {hash}… Drop this policy to rerun it, and see whether the numbers reproduce."
            ),
            (_, Some(table)) => format!("Scores from {}.", table.file),
            _ => "A rollout, reduced for a link.".into(),
        },
    };
    view! { <p class="muted">{about}</p> {name_and_colour(id)} }.into_any()
}

/// Shows while the source is a method of its own; any other takes both from its method.
fn name_and_colour(id: u32) -> AnyView {
    let is_method = Memo::new(move |_| {
        let methods = workspace().methods.read();
        methods.iter().any(|method| method.is_one_source() && method.sources().any(|other| other == id))
    });
    (move || is_method.get().then(|| folded("Name and colour", tree_part(TreePart::MethodEditor(id)))))
        .into_any()
}
