//! Controls that each edit one value of a draft.

use leptos::prelude::*;

use super::draft::{Draft, Kind, Path, parse, written};
use crate::view::controls::Select;

/// The text follows the draft only when that means something else, so that "0." is not rewritten as it is typed.
fn typed(draft: Draft, path: Path, kind: Kind) -> (RwSignal<String>, impl Fn(leptos::ev::Event) + 'static) {
    let (text, own) = (RwSignal::new(String::new()), path.clone());
    Effect::new(move || {
        let value = written(&draft.get(&own));
        if value != written(&parse(&text.get_untracked(), kind)) {
            text.set(value);
        }
    });
    let on_input = move |event| {
        text.set(event_target_value(&event));
        draft.set(&path, parse(&text.get_untracked(), kind));
    };
    (text, on_input)
}

/// `blank` says what an empty field means.
pub fn field(draft: Draft, label: &'static str, path: Path, kind: Kind, blank: String) -> AnyView {
    let (text, on_input) = typed(draft, path, kind);
    view! { <label class="field"><span>{label}</span> <input type="text" spellcheck="false" placeholder=blank prop:value=text on:input=on_input /></label> }
        .into_any()
}

pub fn long_field(draft: Draft, label: &'static str, path: Path, kind: Kind, blank: String) -> AnyView {
    let (text, on_input) = typed(draft, path, kind);
    view! { <label class="field long"><span>{label}</span> <textarea rows="3" spellcheck="false" placeholder=blank prop:value=text on:input=on_input></textarea></label> }
        .into_any()
}

/// A value that is not among the names is offered too, so that the control never shows another than the draft has.
pub fn choice(draft: Draft, label: &'static str, path: Path, blank: String, names: Vec<String>) -> AnyView {
    let own = path.clone();
    let value = Memo::new(move |_| written(&draft.get(&own)));
    let options = Signal::derive(move || {
        let unknown = Some(value.get()).filter(|value| !value.is_empty() && !names.contains(value));
        let named = names.iter().cloned().chain(unknown).map(|name| (name.clone(), name));
        std::iter::once((String::new(), blank.clone())).chain(named).collect::<Vec<_>>()
    });
    let on_change = move |name: String| draft.set(&path, parse(&name, Kind::Name));
    view! { <label class="field"><span>{label}</span> <Select label options value on_change /></label> }
        .into_any()
}
