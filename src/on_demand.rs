//! The parts of the app that neither the first screen nor a shared summary needs. The build moves all that
//! only the functions here reach into modules of their own, which are fetched on first use.

use leptos::wasm_split::{SplitLoaderError, wasm_split};

use crate::api::Call;
use crate::export::{Write, WriteReport};
use crate::view::{BuildDialog, BuildPanel, BuildPart, BuildRobotPart, BuildTab, BuildTree};
use crate::work::Perform;
use crate::workers::Clients;
use episcope_core::problem::Problem;
use episcope_figures::export::Sheet;
use episcope_workspace::Explainer;

type WritePdf = fn(&Sheet) -> Result<Vec<u8>, Problem>;

#[wasm_split(views, wasm_split_path = leptos::wasm_split, fallible)]
fn views() -> Result<BuildPart, SplitLoaderError> {
    Ok(crate::view::build_part)
}

#[wasm_split(api, wasm_split_path = leptos::wasm_split, fallible)]
fn api() -> Result<Call, SplitLoaderError> {
    Ok(crate::api::call)
}

#[wasm_split(studies, wasm_split_path = leptos::wasm_split, fallible)]
fn studies() -> Result<Call, SplitLoaderError> {
    Ok(crate::api::call_study)
}

pub async fn load_studies_api() -> Result<Call, Problem> {
    studies().await.map_err(not_loaded)
}

#[wasm_split(stress, wasm_split_path = leptos::wasm_split, fallible)]
fn stress() -> Result<Call, SplitLoaderError> {
    Ok(crate::api::call_stress)
}

pub async fn load_stress_api() -> Result<Call, Problem> {
    stress().await.map_err(not_loaded)
}

#[wasm_split(sharing, wasm_split_path = leptos::wasm_split, fallible)]
fn sharing() -> Result<(BuildDialog, Call), SplitLoaderError> {
    Ok((crate::view::sharing_modal, crate::api::call_sharing))
}

pub async fn load_sharing() -> Result<(BuildDialog, Call), Problem> {
    sharing().await.map_err(not_loaded)
}

#[wasm_split(robustness, wasm_split_path = leptos::wasm_split, fallible)]
fn robustness() -> Result<BuildTab, SplitLoaderError> {
    Ok(crate::view::build_robustness_tab)
}

pub async fn load_robustness() -> Result<BuildTab, Problem> {
    robustness().await.map_err(not_loaded)
}

#[wasm_split(examination, wasm_split_path = leptos::wasm_split, fallible)]
fn examination() -> Result<BuildTab, SplitLoaderError> {
    Ok(crate::view::build_policy_tab)
}

pub async fn load_examination() -> Result<BuildTab, Problem> {
    examination().await.map_err(not_loaded)
}

#[wasm_split(search, wasm_split_path = leptos::wasm_split, fallible)]
fn search() -> Result<crate::view::SearchPart, SplitLoaderError> {
    Ok(crate::view::search_part())
}

pub async fn load_search() -> Result<crate::view::SearchPart, Problem> {
    search().await.map_err(not_loaded)
}

#[wasm_split(work, wasm_split_path = leptos::wasm_split, fallible)]
fn work() -> Result<Perform, SplitLoaderError> {
    Ok(crate::work::perform)
}

#[wasm_split(workers, wasm_split_path = leptos::wasm_split, fallible)]
fn workers() -> Result<Clients, SplitLoaderError> {
    Ok(crate::workers::clients())
}

pub async fn load_workers() -> Result<Clients, Problem> {
    workers().await.map_err(not_loaded)
}

#[wasm_split(dialogs, wasm_split_path = leptos::wasm_split, fallible)]
fn dialogs() -> Result<BuildDialog, SplitLoaderError> {
    Ok(crate::view::modal)
}

#[wasm_split(exports, wasm_split_path = leptos::wasm_split, fallible)]
fn exports() -> Result<Write, SplitLoaderError> {
    Ok(crate::export::write)
}

#[wasm_split(pdf, wasm_split_path = leptos::wasm_split, fallible)]
fn pdf() -> Result<WritePdf, SplitLoaderError> {
    Ok(episcope_paper::pdf)
}

#[wasm_split(report, wasm_split_path = leptos::wasm_split, fallible)]
fn report() -> Result<WriteReport, SplitLoaderError> {
    Ok(crate::export::report)
}

#[wasm_split(findings, wasm_split_path = leptos::wasm_split, fallible)]
fn findings() -> Result<(crate::view::BuildFindings, Explainer), SplitLoaderError> {
    Ok((crate::view::findings, Explainer::linked()))
}

pub async fn load_findings() -> Result<(crate::view::BuildFindings, Explainer), Problem> {
    findings().await.map_err(not_loaded)
}

pub async fn load_report() -> Result<WriteReport, Problem> {
    report().await.map_err(not_loaded)
}

pub async fn load_export() -> Result<Write, Problem> {
    exports().await.map_err(not_loaded)
}

pub async fn load_pdf() -> Result<WritePdf, Problem> {
    pdf().await.map_err(not_loaded)
}

#[wasm_split(tree, wasm_split_path = leptos::wasm_split, fallible)]
fn tree() -> Result<BuildTree, SplitLoaderError> {
    Ok(crate::view::build_tree)
}

pub async fn load_tree() -> Result<BuildTree, Problem> {
    tree().await.map_err(not_loaded)
}

#[wasm_split(panels, wasm_split_path = leptos::wasm_split, fallible)]
fn panels() -> Result<BuildPanel, SplitLoaderError> {
    Ok(crate::view::build_panel)
}

pub async fn load_panels() -> Result<BuildPanel, Problem> {
    panels().await.map_err(not_loaded)
}

#[wasm_split(robots, wasm_split_path = leptos::wasm_split, fallible)]
fn robots() -> Result<BuildRobotPart, SplitLoaderError> {
    Ok(crate::view::build_robot_part)
}

pub async fn load_robots() -> Result<BuildRobotPart, Problem> {
    robots().await.map_err(not_loaded)
}

pub async fn load_work() -> Result<Perform, Problem> {
    work().await.map_err(not_loaded)
}

#[wasm_split(styling, wasm_split_path = leptos::wasm_split, fallible)]
fn styling() -> Result<BuildDialog, SplitLoaderError> {
    Ok(crate::view::styling_modal)
}

pub async fn load_styling() -> Result<BuildDialog, Problem> {
    styling().await.map_err(not_loaded)
}

pub async fn load_dialogs() -> Result<BuildDialog, Problem> {
    dialogs().await.map_err(not_loaded)
}

pub async fn load_views() -> Result<BuildPart, Problem> {
    views().await.map_err(not_loaded)
}

pub async fn load_api() -> Result<Call, Problem> {
    api().await.map_err(not_loaded)
}

#[wasm_split(drawings, wasm_split_path = leptos::wasm_split, fallible)]
fn drawings() -> Result<episcope_envs::drawings::Table, SplitLoaderError> {
    Ok(episcope_envs::drawings::table)
}

pub async fn load_drawings() -> Result<episcope_envs::drawings::Table, Problem> {
    drawings().await.map_err(not_loaded)
}

/// A failed download is tried again by the next call.
fn not_loaded(_: SplitLoaderError) -> Problem {
    Problem::unavailable("Part of the page could not be loaded; check the connection, or reload the page.")
}
