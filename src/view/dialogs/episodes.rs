use episcope_core::episode::{Column, RowOrder};
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use futures::future::{AbortHandle, abortable};
use leptos::prelude::*;

use super::{dialogs, failure};
use crate::export::{self, ReplayFormat};
use crate::view::controls::{ChoiceField, NumberInput};
use crate::view::{Appearance, workspace};
use episcope_workspace::Selection;
use episcope_workspace::expect_reply;

const MOST_EPISODES: f64 = 1_000.0;

episcope_core::choice! {
    Which {
        Selected = "selected", "The selected one";
        Worst = "worst", "The worst";
        Best = "best", "The best";
        First = "first", "The first";
    }
}

async fn chosen(selection: &Selection, which: Which, count: usize) -> Result<Vec<u32>, Problem> {
    if which == Which::Selected {
        return Ok(vec![selection.episode]);
    }
    let column = if which == Which::First { Column::Index } else { Column::Return };
    let order = RowOrder { column, descending: which == Which::Best };
    let rows = expect_reply!(crate::page::Page.ask_reader(ReaderRequest::Sort(selection.run.table().clone(), order)).await, ReaderReply::Sorted(rows) => rows)?;
    Some(rows.into_iter().take(count).collect::<Vec<_>>())
        .filter(|rows| !rows.is_empty())
        .ok_or_else(|| "this link does not list the episodes".into())
}

#[component]
pub fn ExportEpisodes() -> impl IntoView {
    let (workspace, appearance, dialogs) = (workspace(), expect_context::<Appearance>(), dialogs());
    let source = workspace.playback.selection.get_untracked().map(|selection| selection.run.source);
    let policy = workspace.statuses.read_untracked().iter().find(|policy| Some(policy.id) == source).cloned();
    // HIU-SAC's evaluator records ten.
    let usual: f64 =
        if policy.and_then(|policy| policy.info?.training_run.clone()).is_some() { 10.0 } else { 5.0 };
    let (which, count) = (RwSignal::new(Which::Selected), RwSignal::new(Some(usual)));
    let (progress, error, running) =
        (RwSignal::new(None::<f64>), RwSignal::new(None), StoredValue::new(None::<AbortHandle>));
    on_cleanup(move || running.try_get_value().flatten().iter().for_each(AbortHandle::abort));
    // `None` stands for `.npz`.
    let start = move |format: Option<ReplayFormat>| {
        let Some(selection) = workspace.playback.selection.get() else { return };
        let (which, count) = (which.get(), count.get().unwrap_or(1.0).clamp(1.0, MOST_EPISODES) as usize);
        let on_progress = move |share: f64| progress.set(Some(share));
        on_progress(0.0);
        workspace.player.playing.set(false);
        let (work, handle) = abortable(async move {
            let (run, episodes) = (&selection.run, chosen(&selection, which, count).await?);
            match format {
                Some(format) => {
                    export::replays(workspace, appearance, run, &episodes, format, &on_progress).await
                }
                None => {
                    let name = format!("{}_episodes.npz", export::file_stem(&run.name));
                    export::offer_bytes(&name, &workspace.npz(run, &episodes, &on_progress).await?)
                }
            }
        });
        running.set_value(Some(handle));
        leptos::task::spawn_local(async move {
            match work.await {
                Ok(Ok(())) => dialogs.close(),
                Ok(Err(message)) => drop((error.try_set(Some(message)), progress.try_set(None))),
                Err(_) => {}
            }
        });
    };
    let is_busy = move || progress.get().is_some();
    view! {
        <p class="muted">"From " {workspace.playback.selection.get_untracked().map(|selection| selection.run.title())} ". Several replays come as one zip."</p>
        <div class="options">
            <ChoiceField label="Which episodes" value=which />
            <Show when=move || which.get() != Which::Selected><NumberInput label="How many, up to 1,000" value=count /></Show>
        </div>
        {move || failure(error.get())}
        <div class="actions">
            <span><progress aria-label="Export" hidden=move || !is_busy() value=move || progress.get()></progress></span>
            <button disabled=is_busy on:click=move |_| start(None)>"Steps as .npz"</button>
            <button disabled=is_busy on:click=move |_| start(Some(ReplayFormat::Gif))>"GIF"</button>
            <button class="primary" disabled=is_busy on:click=move |_| start(Some(ReplayFormat::Video))>"Video"</button>
        </div>
    }
}
