use leptos::prelude::*;

use super::{dialogs, failure};
use crate::view::cover::CoverFields;

#[component]
pub fn Report() -> impl IntoView {
    let (dialogs, is_writing, error) = (dialogs(), RwSignal::new(false), RwSignal::new(None));
    let write = async || {
        crate::export::offer_bytes("report.html", crate::on_demand::load_report().await?().await?.as_bytes())
    };
    let save = move |_| {
        is_writing.set(true);
        leptos::task::spawn_local(async move {
            match write().await {
                Ok(()) if is_writing.try_get_untracked().is_some() => dialogs.close(),
                outcome => drop((error.try_set(outcome.err()), is_writing.try_set(false))),
            }
        });
    };
    view! {
        <p class="muted">
            "One HTML file with the findings, tables, figures and worst episodes of the ticked sources. "
            "It opens in any browser without a network, and holds no weights."
        </p>
        <CoverFields />
        {move || failure(error.get())}
        <div class="actions">
            <span class="muted" role="status">{move || is_writing.get().then_some("Writing…")}</span>
            <button class="primary" disabled=is_writing on:click=save>"Save the report"</button>
        </div>
    }
}
