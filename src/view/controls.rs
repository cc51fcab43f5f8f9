//! Small controls that several views use.

use episcope_core::choice::Choice;
use episcope_core::setting::choices;
use episcope_core::text::sentence;
use leptos::ev;
use leptos::html::{Details, Input};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::canvas::source_variable;
use crate::files::from_list;
use episcope_workspace::File;

/// A number with a true minus sign, which is as wide as a digit.
pub fn minus(number: String) -> String {
    number.replace('-', "−")
}

#[component]
pub fn Swatch(colour: usize) -> impl IntoView {
    view! { <i class="swatch" style:background=format!("var({})", source_variable(colour))></i> }
}

/// A drop-down that closes on Escape, on a click outside, and on a click on a button in it.
#[component]
pub fn Menu(#[prop(into)] title: Signal<String>, children: Children) -> impl IntoView {
    let node = NodeRef::<Details>::new();
    let close = move || drop(node.get_untracked().map(|details| details.remove_attribute("open")));
    let clicks = window_event_listener(ev::click, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
        let is_inside = node.get_untracked().is_some_and(|details| details.contains(target.as_deref()));
        if !is_inside || target.is_some_and(|target| matches!(target.closest("button, a"), Ok(Some(_)))) {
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

/// Controls that are out of sight until their title is clicked.
pub fn folded(title: &'static str, contents: AnyView) -> AnyView {
    view! { <details class="more"><summary>{title}</summary> <div class="folded">{contents}</div></details> }
        .into_any()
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
    on_files: impl Fn(Vec<File>) + 'static,
) -> impl IntoView {
    let node = NodeRef::<Input>::new();
    node.on_load(move |input| input.set_webkitdirectory(folder));
    let chosen = move |_| {
        let Some(input) = node.get() else { return };
        on_files(from_list(input.files()));
        // Otherwise choosing the same file again would do nothing.
        input.set_value("");
    };
    let choose = move |_| {
        node.get().iter().for_each(|input| input.click());
        leptos::task::spawn_local(crate::workers::expect_files());
    };
    view! {
        <button type="button" class=class on:click=choose>{label}</button>
        <input type="file" multiple hidden node_ref=node on:change=chosen />
    }
}

/// A guess, the reason for it, and the means to choose otherwise.
#[component]
pub fn Correctable(
    #[prop(into)] label: String,
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] reason: Signal<String>,
    #[prop(into)] on_change: Callback<(String,)>,
) -> impl IntoView {
    let explanation =
        move || Some(reason.get()).filter(|reason| !reason.is_empty()).map(|reason| sentence(&reason));
    view! {
        <label class="guess">
            <span>{label.clone()}</span>
            <Select label options value on_change />
            <small>{explanation}</small>
        </label>
    }
}

#[component]
pub fn ChoiceField<T: Choice + Send + Sync>(label: &'static str, value: RwSignal<T>) -> impl IntoView {
    let on_change = move |name: String| T::parse(&name).map_or((), |choice| value.set(choice));
    view! {
        <label class="field">
            <span>{label}</span>
            <Select label options={choices::<T>()} value=Signal::derive(move || value.get().name().to_owned()) on_change />
        </label>
    }
}

/// Any number, or none.
#[component]
pub fn NumberInput(
    label: &'static str,
    value: RwSignal<Option<f64>>,
    #[prop(optional)] placeholder: &'static str,
) -> impl IntoView {
    let changed = move |event| {
        value.set(event_target_value(&event).parse().ok().filter(|number: &f64| number.is_finite()))
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="number" step="any" placeholder=placeholder on:change=changed
                prop:value=move || value.get().map(|number| number.to_string()).unwrap_or_default() />
        </label>
    }
}

#[component]
pub fn Checkbox(label: &'static str, value: RwSignal<bool>) -> impl IntoView {
    view! {
        <label class="check"><input type="checkbox" prop:checked=value on:change=move |event| value.set(event_target_checked(&event)) /> {label}</label>
    }
}

/// Any lines after the first are a traceback.
pub fn error_message(text: String) -> impl IntoView {
    let (cause, traceback) = text.split_once('\n').unwrap_or((&text, ""));
    let traceback = traceback.trim_end_matches(['.', '\n']).to_owned();
    view! {
        <p class="message error" role="alert">{cause.to_owned()}</p>
        <pre class="traceback" tabindex="0">{traceback}</pre>
    }
}
