use leptos::prelude::*;

use super::{Dialog, Dialogs, dialogs};
use crate::hosted::other_origins;
use crate::page::Page;
use crate::view::workspace;
use crate::work::Work;

/// Asks first, unless every target is on this site.
pub fn open_hosted(workspace: Page, dialogs: Dialogs, targets: Vec<String>) {
    if other_origins(&targets).is_empty() {
        download(workspace, targets)
    } else {
        dialogs.show(Dialog::Consent(targets))
    }
}

fn download(workspace: Page, targets: Vec<String>) {
    leptos::task::spawn_local(async move {
        Work::Download(targets).done().await.unwrap_or_else(|problem| workspace.notify_unread(problem))
    });
}

#[component]
pub fn Consent(targets: Vec<String>) -> impl IntoView {
    let (workspace, dialogs, origins) = (workspace(), dialogs(), other_origins(&targets).join(" and "));
    let list = targets.iter().map(|target| view! { <li>{target.clone()}</li> }).collect_view();
    let accept = move |_| {
        download(workspace, targets.clone());
        dialogs.close();
    };
    view! {
        <p>"This page will contact " <b>{origins}</b> ", which will see your network address, to download:"</p>
        <ul class="targets">{list}</ul>
        <div class="actions">
            <span></span>
            <button on:click=move |_| dialogs.close()>"Cancel"</button>
            <button class="primary" on:click=accept>"Download"</button>
        </div>
    }
}

/// Typing an address is consent to contact it.
#[component]
pub fn Address() -> impl IntoView {
    let (workspace, dialogs, target) = (workspace(), dialogs(), RwSignal::new(String::new()));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        download(workspace, vec![target.read().trim().to_owned()]);
        dialogs.close();
    };
    view! {
        <form on:submit=submit>
            <label class="field">
                <span>"A file's address, or a Hugging Face model id"</span>
                <input type="text" required placeholder="sb3/ppo-CartPole-v1" on:input=move |event| target.set(event_target_value(&event)) />
            </label>
            <div class="actions"><span></span> <button class="primary" type="submit">"Download"</button></div>
        </form>
    }
}
