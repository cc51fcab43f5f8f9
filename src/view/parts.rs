//! The views whose code is fetched on first use.

use leptos::prelude::*;

use super::panels::BuildPanel;
use super::suite::Statistics;
use super::tree::BuildTree;
use super::{dynamics, episodes, policy_tab, training, workspace};
use episcope_workspace::{Result, Tab};

#[derive(Clone)]
pub enum Part {
    Tab(Tab),
    Measures,
    BestCheckpoints(Statistics),
    TaskMatrices,
    ExactValues,
    Questions,
    FileQuestions,
}

type Build<P> = fn(P) -> AnyView;
pub type BuildPart = Build<Part>;
pub type BuildTab = Build<()>;

pub fn build_part(part: Part) -> AnyView {
    match part {
        Part::Tab(Tab::Episodes) => view! { <episodes::Episodes /> }.into_any(),
        Part::Tab(Tab::Training) => view! { <training::Training /> }.into_any(),
        Part::Tab(Tab::Results | Tab::Policy | Tab::Dynamics) => ().into_any(),
        Part::TaskMatrices => view! { <super::task_matrix::TaskMatrices /> }.into_any(),
        Part::ExactValues => super::exact::exact_values(),
        Part::Measures => super::measures::measures(),
        Part::BestCheckpoints(statistics) => super::suite::best_checkpoints(statistics),
        Part::FileQuestions => super::file_questions::file_questions(),
        Part::Questions => super::question::policy_questions(),
    }
}

/// What a visitor with a link has no use for.
#[derive(Clone)]
pub enum OwnWork {
    Welcome,
    Examples,
    Exports,
    Toolbar,
    CellProgress,
}

pub type BuildOwnWork = Build<OwnWork>;

pub fn build_own_work(part: OwnWork) -> AnyView {
    match part {
        OwnWork::Welcome => view! { <super::welcome::Welcome /> }.into_any(),
        OwnWork::Examples => view! { <super::header::ExamplesMenu /> }.into_any(),
        OwnWork::Exports => view! { <super::export_menu::ExportMenu /> }.into_any(),
        OwnWork::Toolbar => view! { <super::toolbar::Toolbar /> }.into_any(),
        OwnWork::CellProgress => view! { <super::suite::CellProgress /> }.into_any(),
    }
}

pub fn has_own_work() -> bool {
    expect_context::<Builders>().start.read().is_some()
}

pub fn own_work(part: OwnWork) -> AnyView {
    let load = async { Ok(crate::on_demand::load_start().await?.view) };
    once_loaded(expect_context::<Builders>().start, load, part)
}

/// What follows the numbers in the Results tab.
#[derive(Clone)]
pub enum Evidence {
    Histogram(String),
    Player,
}

pub type BuildEvidence = Build<Evidence>;

pub fn build_evidence(part: Evidence) -> AnyView {
    match part {
        Evidence::Histogram(env) => view! { <super::returns::ReturnHistogram env /> }.into_any(),
        Evidence::Player => view! { <super::player::Player /> }.into_any(),
    }
}

pub fn evidence(part: Evidence) -> AnyView {
    once_loaded(expect_context::<Builders>().evidence, crate::on_demand::load_evidence(), part)
}

/// What only several results have.
#[derive(Clone)]
pub enum Comparison {
    Suite(Statistics),
    Paired(Statistics),
}

pub type BuildComparison = Build<Comparison>;

pub fn build_comparison(part: Comparison) -> AnyView {
    match part {
        Comparison::Suite(statistics) => view! { <super::suite::Suite statistics /> }.into_any(),
        Comparison::Paired(statistics) => view! { <super::suite::PairedDifference statistics /> }.into_any(),
    }
}

pub fn comparison(part: Comparison) -> AnyView {
    once_loaded(expect_context::<Builders>().comparison, crate::on_demand::load_comparison(), part)
}

pub fn build_policy_tab((): ()) -> AnyView {
    view! { <policy_tab::PolicyTab /> }.into_any()
}

pub fn build_robustness_tab((): ()) -> AnyView {
    dynamics::robustness()
}

/// Holds the function that builds each download's views, once its code is here.
#[derive(Clone, Copy, Default)]
pub struct Builders {
    views: RwSignal<Option<BuildPart>>,
    start: RwSignal<Option<BuildOwnWork>>,
    evidence: RwSignal<Option<BuildEvidence>>,
    comparison: RwSignal<Option<BuildComparison>>,
    examination: RwSignal<Option<BuildTab>>,
    robustness: RwSignal<Option<BuildTab>>,
    search: RwSignal<Option<Build<()>>>,
    pub tree: RwSignal<Option<BuildTree>>,
    pub panels: RwSignal<Option<BuildPanel>>,
    pub robots: RwSignal<Option<super::BuildRobotPart>>,
}

pub fn on_demand(part: Part) -> AnyView {
    let builders = expect_context::<Builders>();
    match part {
        Part::Tab(Tab::Policy) => once_loaded(builders.examination, crate::on_demand::load_examination(), ()),
        Part::Tab(Tab::Dynamics) => once_loaded(builders.robustness, crate::on_demand::load_robustness(), ()),
        _ => once_loaded(builders.views, crate::on_demand::load_views(), part),
    }
}

/// The search for rare failures.
pub fn search() -> AnyView {
    let load = async { Ok(crate::on_demand::load_search().await?.view) };
    once_loaded(expect_context::<Builders>().search, load, ())
}

pub fn once_loaded<P: Clone + Send + 'static>(
    builder: RwSignal<Option<Build<P>>>,
    load: impl Future<Output = Result<Build<P>>> + 'static,
    part: P,
) -> AnyView {
    if builder.get_untracked().is_none() {
        leptos::task::spawn_local(async move {
            match workspace().wait_for(load).await {
                Ok(build) => builder.maybe_update(|builder| builder.replace(build).is_none()),
                Err(problem) => workspace().notify(problem),
            }
        });
    }
    (move || builder.get().map(|build| untrack(|| build(part.clone())))).into_any()
}
