//! The workspace's title and note.

use episcope_workspace::{MOST_NOTE_LETTERS, MOST_TITLE_LETTERS, NOTE, TITLE};
use leptos::prelude::*;

use super::workspace;

#[component]
pub fn Cover() -> impl IntoView {
    let workspace = workspace();
    let (title, note) = (Memo::new(move |_| workspace.title()), Memo::new(move |_| workspace.note()));
    let usual = gloo::utils::document().title();
    Effect::new(move || {
        gloo::utils::document()
            .set_title(&title.get().map_or(usual.clone(), |title| format!("{title} · Episcope")))
    });
    view! {
        <section class="cover" hidden=move || title.read().is_none() && note.read().is_none()>
            <h2 hidden=move || title.read().is_none()>{title}</h2>
            <p hidden=move || note.read().is_none()>{note}</p>
        </section>
    }
}

#[component]
pub fn CoverFields() -> impl IntoView {
    let workspace = workspace();
    let text = move |name| untrack(|| workspace.viewed::<String>(name).unwrap_or_default());
    let set = move |name, event| {
        workspace.set_view(name, Some(event_target_value(&event)).filter(|text| !text.is_empty()))
    };
    view! {
        <label class="field cover-field">
            <span>"Title"</span>
            <input type="text" maxlength=MOST_TITLE_LETTERS prop:value=text(TITLE) on:input=move |event| set(TITLE, event) />
        </label>
        <label class="field cover-field">
            <span>"Note"</span>
            <textarea rows="3" maxlength=MOST_NOTE_LETTERS prop:value=text(NOTE) on:input=move |event| set(NOTE, event)></textarea>
        </label>
    }
}
