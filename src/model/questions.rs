//! Policies that await an answer.

use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::question::Question;
use leptos::prelude::*;

use super::{Policy, Workspace};
use crate::workers::{ask_engine, expect_reply};

impl Workspace {
    pub fn answer(self, ids: Vec<u32>, option: &str, value: &str) {
        for &id in &ids {
            self.correct(id, |options| options.answer(option, value));
            self.edit(id, |policy| policy.questions.retain(|question| question.option != option));
        }
        if option != "env" {
            return self.run_in_background();
        }
        // The toolbar's environments would otherwise override this choice.
        self.settings.write().env.clear();
        leptos::task::spawn_local(async move {
            for id in ids {
                self.refresh(id).await;
            }
            self.suit_episodes(&self.selected_policies());
            self.run_in_background();
        });
    }

    /// Plays a few episodes with each answer, for the questions that this helps with.
    pub(super) fn try_answers(self, policy: &Policy, env: Option<String>) {
        let is_untried = |question: &Question| question.is_worth_trying && question.scores.is_empty();
        let Some(policy) = self.policy(policy.id).filter(|own| own.questions.iter().any(is_untried)) else {
            return;
        };
        leptos::task::spawn_local(async move {
            let answer =
                ask_engine(EngineRequest::TryAnswers(policy.reference(env)), &policy.contents, &drop).await;
            let tried = expect_reply!(answer, EngineReply::Tried(questions) => questions).unwrap_or_default();
            self.edit(policy.id, |current| {
                if current.reference(None) != policy.reference(None) {
                    return;
                }
                for question in &mut current.questions {
                    let same = tried.iter().find(|other| other.text == question.text);
                    question.scores = same.map(|same| same.scores.clone()).unwrap_or_default();
                    question.is_worth_trying = !question.scores.is_empty();
                }
            });
        });
    }
}
