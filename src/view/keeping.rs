//! Whether the workspace is kept in this browser.

use episcope_core::problem::Problem;
use leptos::prelude::*;

use super::workspace;
use episcope_workspace::Keeping;

const MOST_NAMED: usize = 10;

/// The state when all is well, at the foot of the sidebar.
#[component]
pub fn KeptLine() -> impl IntoView {
    let workspace = workspace();
    let text = move || match workspace.keeping.get() {
        Keeping::Kept(left_out) if left_out.is_empty() => Some("Kept in this browser.".into()),
        Keeping::Kept(left_out) => {
            let words = |problem: &Problem| {
                format!("{}: {}", problem.source.as_deref().unwrap_or_default(), problem.cause)
            };
            let more = left_out
                .len()
                .checked_sub(MOST_NAMED)
                .filter(|more| *more > 0)
                .map(|more| format!("{more} more"));
            let all: Vec<_> = left_out.iter().take(MOST_NAMED).map(words).chain(more).collect();
            Some(format!("Kept in this browser, except {}.", all.join("; ")))
        }
        Keeping::Saving => Some("Keeping…".to_owned()),
        _ => None,
    };
    view! {
        <p class="kept" hidden=move || text().is_none()>
            <span>{text}</span> " " <button class="link" on:click=move |_| workspace.clear()>"Clear all"</button>
        </p>
    }
}

#[component]
pub fn KeepingNotice() -> impl IntoView {
    let workspace = workspace();
    let keeping = Memo::new(move |_| workspace.keeping.get());
    let own_page = gloo::utils::window().location().pathname().unwrap_or_default();
    let advice = "Nothing on this page is lost while it stays open; to keep it, save the workspace from the Export menu.";
    move || {
        match keeping.get() {
        Keeping::Visiting => view! {
            <p class="message quiet"><span>"Opened from a link. Changes here are not kept."</span> <a href=own_page.clone()>"My workspace"</a></p>
        }.into_any(),
        Keeping::Failed(why) if !workspace.is_empty() => view! {
            <p class="message warning" role="alert">{format!("The workspace could not be kept in this browser's storage ({why}). {advice}")}</p>
        }.into_any(),
        Keeping::Suspended(why) => view! {
            <p class="message warning" role="alert">
                <span>{format!("{why} {advice}")}</span>
                <button class="small" on:click=move |_| workspace.replace_stored()>"Replace it"</button>
            </p>
        }.into_any(),
        _ => ().into_any(),
    }
    }
}
