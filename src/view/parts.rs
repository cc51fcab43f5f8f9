//! The views whose code is fetched on first use.

use leptos::prelude::*;

use super::{dynamics, episodes, policy_details, policy_tab, rollout_details, training};
use crate::page::Rollout;
use episcope_workspace::PolicyStatus;
use episcope_workspace::Tab;

#[derive(Clone)]
pub enum Part {
    Tab(Tab),
    PolicyDetails(Memo<PolicyStatus>),
    RolloutDetails(Memo<Rollout>),
    Measures,
    BestCheckpoints(super::suite::Statistics),
    TaskMatrices,
    Questions,
    FileQuestions,
    Scoring,
}

pub type BuildPart = fn(Part) -> AnyView;

pub fn build_part(part: Part) -> AnyView {
    match part {
        Part::Tab(Tab::Episodes) => view! { <episodes::Episodes /> }.into_any(),
        Part::Tab(Tab::Policy) => view! { <policy_tab::PolicyTab /> }.into_any(),
        Part::Tab(Tab::Dynamics) => view! { <dynamics::Dynamics /> }.into_any(),
        Part::Tab(Tab::Training) => view! { <training::Training /> }.into_any(),
        Part::Tab(Tab::Results) => ().into_any(),
        Part::TaskMatrices => view! { <super::task_matrix::TaskMatrices /> }.into_any(),
        Part::Measures => super::measures::measures(),
        Part::BestCheckpoints(statistics) => super::suite::best_checkpoints(statistics),
        Part::FileQuestions => super::file_questions::file_questions(),
        Part::Questions => super::question::policy_questions(),
        Part::Scoring => super::measures::scoring_settings(),
        Part::PolicyDetails(policy) => view! { <policy_details::PolicyDetails policy /> }.into_any(),
        Part::RolloutDetails(rollout) => view! { <rollout_details::RolloutDetails rollout /> }.into_any(),
    }
}

/// Holds [`build_part`], once its code is here.
#[derive(Clone, Copy, Default)]
pub struct Builder(RwSignal<Option<BuildPart>>);

pub fn on_demand(part: Part) -> AnyView {
    let (Builder(builder), workspace) = (expect_context(), super::workspace());
    if builder.get_untracked().is_none() {
        leptos::task::spawn_local(async move {
            match crate::on_demand::load_views().await {
                Ok(build) => builder.maybe_update(|builder| builder.replace(build).is_none()),
                Err(error) => workspace.notify(error),
            }
        });
    }
    (move || builder.get().map(|build| untrack(|| build(part.clone())))).into_any()
}
