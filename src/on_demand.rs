//! The parts of the app that the numbers of a shared summary do not need. The build moves all that only one of them
//! reaches into a module of its own, which is fetched on first use.

use episcope_core::problem::Problem;
use episcope_envs::drawings;
use episcope_figures::export::Sheet;
use episcope_workspace::Explainer;
use leptos::wasm_split::{SplitLoaderError, wasm_split};

use crate::api::{self, Call};
use crate::start::Start;
use crate::view::{self, BuildDialog};
use crate::{export, work, workers};

/// A failed download is tried again by the next call.
macro_rules! parts {
    ($($module:ident, $load:ident: $type:ty = $value:expr;)+) => {$(
        #[wasm_split($module, wasm_split_path = leptos::wasm_split, fallible)]
        fn $module() -> Result<$type, SplitLoaderError> {
            Ok($value)
        }

        pub async fn $load() -> Result<$type, Problem> {
            $module().await.map_err(|_| Problem::unavailable(NOT_LOADED))
        }
    )+};
}

const NOT_LOADED: &str = "Part of the page could not be loaded; check the connection, or reload the page.";

parts! {
    start, load_start: Start = Start::link();
    work, load_work: work::Perform = work::perform;
    workers, load_workers: workers::Clients = workers::clients();
    findings, load_findings: (view::BuildFindings, Explainer) = (view::findings, Explainer::linked());
    evidence, load_evidence: view::BuildEvidence = view::build_evidence;
    comparison, load_comparison: view::BuildComparison = view::build_comparison;
    drawings, load_drawings: drawings::Table = drawings::table;
    views, load_views: view::BuildPart = view::build_part;
    examination, load_examination: view::BuildTab = view::build_policy_tab;
    robustness, load_robustness: view::BuildTab = view::build_robustness_tab;
    search, load_search: view::SearchPart = view::search_part();
    tree, load_tree: view::BuildTree = view::build_tree;
    panels, load_panels: view::BuildPanel = view::build_panel;
    robots, load_robots: view::BuildRobotPart = view::build_robot_part;
    dialogs, load_dialogs: BuildDialog = view::modal;
    styling, load_styling: BuildDialog = view::styling_modal;
    sharing, load_sharing: (BuildDialog, Call) = (view::sharing_modal, api::call_sharing);
    exports, load_export: export::Write = export::write;
    pdf, load_pdf: fn(&Sheet) -> Result<Vec<u8>, Problem> = episcope_paper::pdf;
    report, load_report: export::WriteReport = export::report;
    api, load_api: Call = api::call;
    studies, load_studies_api: Call = api::call_study;
    stress, load_stress_api: Call = api::call_stress;
}

pub async fn install_drawings() -> Result<(), Problem> {
    load_drawings().await.map(drawings::install)
}
