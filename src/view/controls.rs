//! Small controls that several views use.

use leptos::ev;
use leptos::html::{Details, Input};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::canvas::source_variable;
use crate::files::{Dropped, from_list};

/// A number with a true minus sign, which is as wide as a digit.
pub fn minus(number: String) -> String {
    number.replace('-', "−")
}

#[component]
pub fn Swatch(colour: usize) -> impl IntoView {
    view! { <i class="swatch" style=format!("background:var({})", source_variable(colour))></i> }
}

/// A drop-down that closes on Escape, on a click outside, and on a click on a button in it.
#[component]
pub fn Menu(#[prop(into)] title: Signal<String>, children: Children) -> impl IntoView {
    let node = NodeRef::<Details>::new();
    let close = move || drop(node.get_untracked().map(|details| details.remove_attribute("open")));
    let clicks = window_event_listener(ev::click, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
        let is_inside = node.get_untracked().is_some_and(|details| details.contains(target.as_deref()));
        if !is_inside || target.is_some_and(|target| matches!(target.closest("button"), Ok(Some(_)))) {
            close();
        }
    });
    on_cleanup(move || clicks.remove());
    view! {
        <details class="menu" node_ref=node on:keydown=move |event| if event.key() == "Escape" { close() }>
            <summary>{title}</summary>
            <div class="popover">{children()}</div>
        </details>
    }
}

/// Chooses one of `options`, which are pairs of a value and its label.
#[component]
pub fn Select(
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<(String,)>,
    #[prop(into)] label: String,
) -> impl IntoView {
    let option = move |(key, text): (String, String)| {
        let own = key.clone();
        view! { <option value=key prop:selected=move || *value.read() == own>{text}</option> }
    };
    view! {
        <select aria-label=label on:change=move |event| on_change.run((event_target_value(&event),))>
            {move || options.get().into_iter().map(option).collect_view()}
        </select>
    }
}

#[component]
pub fn FileButton(
    label: &'static str,
    #[prop(optional)] class: &'static str,
    /// Asks for a folder instead of files.
    #[prop(optional)]
    folder: bool,
    on_files: impl Fn(Vec<Dropped>) + 'static,
) -> impl IntoView {
    let node = NodeRef::<Input>::new();
    node.on_load(move |input| input.set_webkitdirectory(folder));
    let chosen = move |_| {
        let Some(input) = node.get() else { return };
        on_files(from_list(input.files()));
        // Otherwise choosing the same file again would do nothing.
        input.set_value("");
    };
    view! {
        <button type="button" class=class on:click=move |_| node.get().iter().for_each(|input| input.click())>{label}</button>
        <input type="file" multiple hidden node_ref=node on:change=chosen />
    }
}
