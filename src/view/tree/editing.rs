//! The fields that name and colour a method, and that move runs to another.

use episcope_workspace::{Method, Run};
use leptos::prelude::*;

use crate::view::canvas::source_variable;
use crate::view::controls::Select;
use crate::view::source_row::follow;
use crate::view::workspace;

/// Of the style sheet's palette, in its order.
const COLOURS: [&str; 8] = ["Blue", "Orange", "Green", "Pink", "Sky blue", "Red", "Olive", "Grey"];
/// No method has such a name, since names are trimmed.
const NEW: &str = " new";

fn method_of(id: u32) -> Option<Memo<Method>> {
    follow(workspace().methods, move |method| method.sources().any(|other| other == id))
}

pub fn method_editor(id: u32) -> AnyView {
    let fields = |method: Memo<Method>| {
        (method_fields(method), mover(Signal::derive(move || method.get().runs), method))
    };
    method_of(id).map(fields).into_any()
}

pub fn run_editor(id: u32) -> AnyView {
    let fields = move |method: Memo<Method>| {
        let runs = Memo::new(move |_| method.get().runs);
        let run = follow(runs, move |run| run.sources().any(|other| other == id))?;
        Some(mover(Signal::derive(move || vec![run.get()]), method))
    };
    method_of(id).and_then(fields).into_any()
}

fn method_fields(method: Memo<Method>) -> AnyView {
    let workspace = workspace();
    let name = move || method.read().name.clone();
    let rename = move |event: leptos::ev::Event| {
        let field = event_target::<web_sys::HtmlInputElement>(&event);
        workspace.report(
            workspace.rename_method(&name(), &field.value()).inspect_err(|_| field.set_value(&name())),
        );
    };
    let swatch = move |(colour, label): (usize, &'static str)| {
        view! {
            <button class="icon" aria-label=label title=label aria-pressed=move || (method.read().colour % COLOURS.len() == colour).to_string()
                style:color=format!("var({})", source_variable(colour)) on:click=move |_| workspace.report(workspace.recolour_method(&name(), colour))></button>
        }
    };
    view! {
        <div class="method-fields">
            <label class="guess">
                <span>"Name"</span>
                <input type="text" spellcheck="false" aria-label=move || format!("Name of {}", name()) prop:value=name on:change=rename />
            </label>
            <div class="palette" role="group" aria-label=move || format!("Colour of {}", name())>
                {COLOURS.into_iter().enumerate().map(swatch).collect_view()}
            </div>
        </div>
    }
    .into_any()
}

/// `runs` are one of the method's, or all.
fn mover(runs: Signal<Vec<Run>>, method: Memo<Method>) -> AnyView {
    let workspace = workspace();
    let is_whole = move || runs.read().len() == method.read().runs.len();
    let targets = Memo::new(move |_| {
        let (methods, own) = (workspace.methods.read(), method.read());
        let holds_runs = |method: &Method| method.runs.iter().all(|run| run.table.is_none());
        let others =
            methods.iter().filter(|other| other.name != own.name && holds_runs(other) && holds_runs(&own));
        let others = others.map(|other| (other.name.clone(), other.name.clone()));
        others.chain((!is_whole()).then(|| (NEW.into(), "A method of its own".into()))).collect::<Vec<_>>()
    });
    // Arrow keys change a closed list's value, so the move waits for its button.
    let chosen = RwSignal::new(String::new());
    let target = Signal::derive(move || {
        let targets = targets.read();
        let found = targets.iter().find(|(name, _)| *name == *chosen.read()).or(targets.first());
        found.map(|(name, _)| name.clone()).unwrap_or_default()
    });
    let apply = move |_| {
        let (runs, target) = (runs.get(), target.get());
        workspace.report(match target.as_str() {
            NEW => workspace.separate_run(&runs[0]),
            name => workspace.move_runs(&runs.iter().flat_map(Run::sources).collect::<Vec<_>>(), name),
        });
    };
    let what = untrack(|| if is_whole() { method.get().name } else { runs.read()[0].name.clone() });
    let words = move || if runs.read().len() > 1 { "Move all to" } else { "Move to" };
    let own = what.clone();
    let label = move || format!("{} another method: {own}", words());
    view! {
        <div class="inline mover" hidden=move || targets.read().is_empty()>
            <button class="small" aria-label=label on:click=apply>{words}</button>
            <Select label=format!("Where to move {what}") options=targets value=target on_change=move |name: String| chosen.set(name) />
        </div>
    }
    .into_any()
}
