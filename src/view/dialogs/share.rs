use episcope_core::text::grouped;
use episcope_saved::link::SHORT_CHARACTERS;
use leptos::prelude::*;

use super::failure;
use crate::files::field;
use crate::latest::latest;
use crate::view::controls::Checkbox;
use crate::view::workspace;
use episcope_workspace::LinkContents;

#[component]
pub fn Share() -> impl IntoView {
    let workspace = workspace();
    let [returns, episode, policies, is_copied] = [(); 4].map(|()| RwSignal::new(false));
    let contents =
        move || LinkContents { returns: returns.get(), episode: episode.get(), policies: policies.get() };
    let made = latest(move || {
        let contents = contents();
        is_copied.set(false);
        drop((workspace.title(), workspace.note(), workspace.shown_runs.get()));
        async move { Some((contents, workspace.link(&crate::page::site(), contents).await)) }
    });
    let outcome = move || made.get().filter(|(of, _)| *of == contents()).map(|(_, link)| link);
    let link = move || outcome()?.ok();
    let length = move || match link().map(|link| link.len()) {
        Some(len) if len > SHORT_CHARACTERS => {
            format!("{} characters. Chat programs may cut a link this long.", grouped(len as u64))
        }
        Some(len) => format!("{} characters.", grouped(len as u64)),
        None => String::new(),
    };
    let has_clipboard = field(&gloo::utils::window().navigator(), "clipboard").is_object();
    let copy = move |_| {
        let written = gloo::utils::window().navigator().clipboard().write_text(&link().unwrap_or_default());
        leptos::task::spawn_local(async move {
            is_copied.set(wasm_bindgen_futures::JsFuture::from(written).await.is_ok())
        });
    };
    let select_all =
        |event: leptos::ev::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
    let has_runs = Memo::new(move |_| !workspace.shown_runs.read().is_empty());
    let has_episode = Memo::new(move |_| workspace.playback.current().is_some());
    let policies_with =
        |robot: bool| untrack(|| workspace.selected_policies()).iter().any(|own| own.has_robot() == robot);
    let (has_robot, has_other_policy) = (policies_with(true), policies_with(false));
    view! {
        <p class="muted">
            "The link itself holds the settings, names, hashes, statistics and histograms of the ticked sources, "
            "and a reduced training curve of ticked logs. Nothing is uploaded."
            {has_robot.then_some(" It leaves out a robot's files and its policy, which a workspace file holds. An episode brings the robot's rough shape along.")}
        </p>
        <crate::view::cover::CoverFields />
        <div class="choices">
            {move || has_runs.get().then(|| view! { <Checkbox label="Add every episode's return" value=returns /> })}
            {move || has_episode.get().then(|| view! { <Checkbox label="Add the selected episode, to watch" value=episode /> })}
            {has_other_policy.then(|| view! { <Checkbox label="Add the policies, to rerun" value=policies /> })}
        </div>
        <input type="text" readonly aria-label="Link" placeholder="Making the link…" prop:value=move || link().unwrap_or_default()
            on:focus=select_all />
        {move || failure(outcome()?.err())}
        <div class="actions">
            <span class="muted" role="status">{length}</span>
            <button class="primary" hidden=!has_clipboard disabled=move || link().is_none() on:click=copy>
                {move || if is_copied.get() { "Copied" } else { "Copy" }}
            </button>
        </div>
    }
}
