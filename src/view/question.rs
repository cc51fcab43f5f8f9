//! The questions that keep policies from running, with their answers as buttons.

use episcope_core::policy::{NORMALIZE, Pairing};
use episcope_core::question::Question;
use episcope_core::robot::TASK;
use leptos::prelude::*;

use super::controls::{FileButton, minus};
use super::dialogs::{Dialog, dialogs};
use super::workspace;
use episcope_workspace::File;

/// A question that several of the selected policies share is asked once, and answered for them all.
pub fn policy_questions() -> AnyView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let shared = Memo::new(move |_| {
        let mut shared: Vec<(Question, Vec<(u32, String)>)> = Vec::new();
        for policy in workspace.statuses.read().iter().filter(|policy| policy.selected) {
            for question in &policy.questions {
                let asker = (policy.id, policy.name.clone());
                // Each has its own statistics, and its own scores.
                let is_same = |other: &Question| other == question && !question.is_worth_trying;
                match shared.iter_mut().find(|(other, _)| is_same(other)) {
                    Some((_, askers)) => askers.push(asker),
                    None => shared.push((question.clone(), vec![asker])),
                }
            }
        }
        shared
    });
    let card = move |(question, askers): (Question, Vec<(u32, String)>)| {
        let (ids, names): (Vec<_>, Vec<_>) = askers.into_iter().unzip();
        let more = match (question.option.as_str(), &ids[..]) {
            (NORMALIZE, &[id]) => {
                let attach = move |files: Vec<File>| {
                    if let Some(file) = files.into_iter().next() {
                        workspace.attach_statistics(id, file, Pairing::Certain);
                        workspace.run_in_background();
                    }
                };
                view! { <FileButton label="Choose a file…" on_files=attach /> }.into_any()
            }
            (TASK, _) if question.choices.is_empty() => {
                let ids = ids.clone();
                let open = move |files| workspace.open_in_background(std::future::ready(Ok(files)), drop);
                view! {
                    <button on:click=move |_| dialogs.show(Dialog::Task(ids.clone()))>"Describe the task…"</button>
                    <FileButton label="Choose a file…" on_files=open />
                }
                .into_any()
            }
            ("env", _) => {
                let ids = ids.clone();
                view! { <button on:click=move |_| dialogs.show(Dialog::Environments(ids.clone()))>"Another environment…"</button> }.into_any()
            }
            _ => ().into_any(),
        };
        let option = question.option.clone();
        let on_answer = Callback::new(move |value: String| {
            let (ids, option) = (ids.clone(), option.clone());
            workspace.attempt(async move {
                workspace.answer(&ids, &option, &value).await?;
                crate::work::Work::Evaluate.done().await
            });
        });
        question_card(
            super::results::who(&names.iter().map(String::as_str).collect::<Vec<_>>()),
            question,
            on_answer,
            more,
        )
    };
    (move || shared.get().into_iter().take(50).map(card).collect_view()).into_any()
}

/// `more` holds any further way to answer.
pub fn question_card(who: String, question: Question, on_answer: Callback<String>, more: AnyView) -> AnyView {
    let decimals = if question.scores.iter().flatten().all(|score| score.abs() < 10.0) { 2 } else { 1 };
    let button = |(index, (value, label)): (usize, &(String, String))| {
        let score = question
            .scores
            .get(index)
            .copied()
            .flatten()
            .map(|score| view! { <b>{minus(format!("{score:.decimals$}"))}</b> });
        let value = value.clone();
        view! { <button on:click=move |_| on_answer.run(value.clone())>{label.clone()} {score}</button> }
    };
    let buttons = question.choices.iter().enumerate().map(button).collect_view();
    let (is_environment, typed) = (question.option == "env", RwSignal::new(String::new()));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        on_answer.run(typed.get());
    };
    let field = (question.choices.is_empty() && !is_environment && question.option != TASK).then(|| view! {
        <form class="inline" on:submit=submit>
            <input type="text" required spellcheck="false" aria-label=question.option.clone() placeholder=question.option.clone()
                on:input=move |event| typed.set(event_target_value(&event)) />
            <button type="submit">"Answer"</button>
        </form>
    });
    // A missing file is the likeliest answer, and an environment that is not offered the least likely.
    let (first, last) = if is_environment { (None, Some(more)) } else { (Some(more), None) };
    let help = format!("manual/reference/questions.html#{}", question.option);
    let note = question
        .about_scores()
        .or(question.is_worth_trying.then(|| "Trying each answer for a few episodes…".into()));
    let label = format!("Question about {who}");
    view! {
        <div class="question" role="group" aria-label=label>
            <h2>{who}</h2>
            <p>{question.text.clone()}</p>
            <div class="answers">{first} {buttons} {field} {last}</div>
            <small>{note.map(|note| note + " ")} <a href=help target="_blank">"What does this mean?"</a></small>
        </div>
    }
    .into_any()
}
