//! The questions that keep files from being read, with their answers as buttons.

use episcope_core::question::Question;
use episcope_core::text::distinct_names;
use leptos::prelude::*;

use super::question::question_card;
use super::workspace;

/// A question that several of the selected files share is asked once, and answered for them all.
pub fn file_questions() -> AnyView {
    let workspace = workspace();
    let shared = Memo::new(move |_| {
        let waiting = workspace.waiting();
        let paths: Vec<_> = waiting.iter().map(|file| file.name.as_str()).collect();
        let mut shared: Vec<(Question, Vec<(u32, String)>)> = Vec::new();
        for (file, name) in waiting.iter().zip(distinct_names(&paths)).filter(|(file, _)| file.selected) {
            let asker = (file.id, name);
            match shared.iter_mut().find(|(other, _)| *other == file.question) {
                Some((_, askers)) => askers.push(asker),
                None => shared.push((file.question.clone(), vec![asker])),
            }
        }
        shared
    });
    let card = move |(question, askers): (Question, Vec<(u32, String)>)| {
        let (ids, names): (Vec<_>, Vec<_>) = askers.into_iter().unzip();
        let option = question.option.clone();
        let on_answer = Callback::new(move |value: String| {
            let (ids, option) = (ids.clone(), option.clone());
            workspace.attempt(async move {
                for id in ids {
                    workspace.report(
                        workspace.reread(id, &|mapping| mapping.correct(&option, Some(&value))).await,
                    );
                }
                Ok(())
            });
        });
        let who = super::results::who(&names.iter().map(String::as_str).collect::<Vec<_>>());
        question_card(who, question, on_answer, ().into_any())
    };
    (move || shared.get().into_iter().take(50).map(card).collect_view()).into_any()
}
