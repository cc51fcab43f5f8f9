//! The sources, each with its problems beside it.

use leptos::prelude::*;

use super::controls::Swatch;
use super::policy_details::PolicyDetails;
use super::workspace;
use crate::model::Policy;

#[component]
pub fn Sidebar() -> impl IntoView {
    let policies = workspace().policies;
    let ids = move || policies.read().iter().map(|policy| policy.id).collect::<Vec<_>>();
    view! {
        <aside aria-label="Sources">
            <h2>"Policies"</h2>
            <ul><For each=ids key=|id| *id children=|id| view! { <PolicyRow id /> } /></ul>
        </aside>
    }
}

#[component]
fn PolicyRow(id: u32) -> impl IntoView {
    let workspace = workspace();
    let Some(first) = workspace.policy(id) else { return ().into_any() };
    let (name, path, colour) = (first.name.clone(), first.files.model.clone(), first.colour);
    let policy: Memo<Policy> = Memo::new(move |previous| {
        let current = workspace.policies.read().iter().find(|policy| policy.id == id).cloned();
        current.unwrap_or_else(|| previous.unwrap_or(&first).clone())
    });
    // Until it is toggled, a policy's details show while it is the only one selected and there is room.
    let (toggled, has_room) = (RwSignal::new(None), gloo::utils::document_element().client_width() > 760);
    let is_alone = move || workspace.policies.read().iter().all(|other| other.selected == (other.id == id));
    let is_open = Memo::new(move |_| toggled.get().unwrap_or_else(|| has_room && is_alone()));
    let has_warning = move || !policy.read().warnings.is_empty();
    let errors = move || {
        let message = |text: &String| view! { <p class="message error" role="alert">{text.clone()}</p> };
        policy.read().errors.iter().map(message).collect_view()
    };

    view! {
        <li class="source">
            <div class="row">
                <label title=path>
                    <input type="checkbox" prop:checked=move || policy.read().selected
                        on:change=move |event| workspace.set_selected(id, event_target_checked(&event)) />
                    <Swatch colour />
                    <span class="name">{name.clone()}</span>
                </label>
                <span class="warning-sign" role="img" aria-label="Has warnings" hidden=move || !has_warning()
                    title=move || policy.read().warnings.join("\n")>"!"</span>
                <button class="icon chevron" aria-label=format!("Details of {name}") aria-expanded=move || is_open.get().to_string()
                    on:click=move |_| toggled.set(Some(!is_open.get()))></button>
                <button class="icon" aria-label=format!("Remove {name}") on:click=move |_| workspace.remove(id)>"×"</button>
            </div>
            {errors}
            <Show when=move || is_open.get() && policy.read().info.is_some()><PolicyDetails policy /></Show>
        </li>
    }
    .into_any()
}
