//! What sets methods apart: the question where that is unsure, and the table of their settings.

use episcope_core::suite::grouping::WITHHELD;
use episcope_workspace::Differences;
use leptos::prelude::*;

use crate::view::controls::{Swatch, minus};
use crate::view::question::question_card;
use crate::view::workspace;

pub fn question() -> AnyView {
    let workspace = workspace();
    let asked = Memo::new(move |_| workspace.grouping_question());
    let card = move |(_, question)| {
        let on_answer =
            Callback::new(move |answer: String| workspace.report(workspace.answer_grouping(&answer)));
        question_card("Grouping".into(), question, on_answer, ().into_any())
    };
    (move || asked.get().map(card)).into_any()
}

pub fn differences() -> AnyView {
    let differences = Memo::new(|_| workspace().differences());
    (move || Some(differences.get()).filter(|own| !own.settings.is_empty()).map(table)).into_any()
}

fn table(Differences { methods, settings }: Differences) -> AnyView {
    let cell = |value: &String| view! { <td>{if value.is_empty() { "–".into() } else if value.starts_with('-') { minus(value.clone()) } else { value.clone() }}</td> };
    let row = |(at, (name, colour)): (usize, (String, usize))| {
        view! { <tr><th scope="row"><Swatch colour /> {name}</th> {settings.iter().map(|(_, values)| cell(&values[at])).collect_view()}</tr> }
    };
    let rows = methods.into_iter().enumerate().map(row).collect_view();
    let heads = settings.iter().map(|(name, _)| view! { <th scope="col">{name.clone()}</th> }).collect_view();
    let has_withheld =
        settings.iter().flat_map(|(_, values)| values).any(|value| value.starts_with(WITHHELD));
    view! {
        <section class="card">
            <div class="card-head"><h2>"Settings that differ"</h2></div>
            <div class="scroller" tabindex="0">
                <table class="differences"><thead><tr><th scope="col">"Method"</th> {heads}</tr></thead> <tbody>{rows}</tbody></table>
            </div>
            <p class="note" hidden=!has_withheld>"#1, #2 and so on stand for different texts, which are not shown since they may be private."</p>
        </section>
    }
    .into_any()
}
