//! Modal dialogs, one at a time.

mod benchmark;
mod episodes;
mod figure;
mod hosted;
mod maze;
mod report;
mod share;
mod table;

use episcope_figures::Panel;
use episcope_figures::table::Table;
use episcope_workspace::TrainingChart;
use leptos::prelude::*;

pub use self::hosted::open_hosted;
use super::own_robot::{RobotPart, robot_part};
use crate::latest::latest;
use crate::on_demand::{load_dialogs, load_sharing, load_styling};

#[derive(Clone)]
pub enum Dialog {
    Share,
    Report,
    /// With the number of columns.
    Figure(Vec<Panel>, usize),
    TrainingFigure(TrainingChart),
    /// With the name under which its style is kept.
    Table(&'static str, Table),
    Episodes,
    Maze,
    /// Chooses for these policies, or without any for the whole run.
    Environments(Vec<u32>),
    Benchmark,
    Drive,
    /// The form for the contract of these policies.
    Task(Vec<u32>),
    /// Asks for an address to open.
    Address,
    /// Asks whether to fetch these targets from other origins.
    Consent(Vec<String>),
}

#[derive(Clone, Copy, Default)]
pub struct Dialogs(RwSignal<Option<Dialog>>);

impl Dialogs {
    pub fn show(self, dialog: Dialog) {
        self.0.set(Some(dialog));
    }

    pub fn close(self) {
        self.0.set(None);
    }
}

pub fn dialogs() -> Dialogs {
    expect_context()
}

#[component]
pub fn OpenDialog() -> impl IntoView {
    let dialogs = dialogs();
    let loaded = latest(move || {
        let dialog = dialogs.0.get();
        async move {
            let dialog = dialog?;
            let workspace = super::workspace();
            let build = match dialog {
                Dialog::Environments(_) | Dialog::Drive | Dialog::Task(_) => {
                    Ok(of_another_part as BuildDialog)
                }
                Dialog::Figure(..) | Dialog::TrainingFigure(_) | Dialog::Table(..) => {
                    workspace.wait_for(load_styling()).await
                }
                Dialog::Share | Dialog::Report => {
                    workspace.wait_for(load_sharing()).await.map(|(build, _)| build)
                }
                _ => workspace.wait_for(load_dialogs()).await,
            };
            Some((dialog, build.map_err(|problem| workspace.notify_unread(problem)).ok()?))
        }
    });
    move || loaded.get().map(|(dialog, build)| untrack(|| build(dialog)))
}

pub type BuildDialog = fn(Dialog) -> AnyView;

fn of_another_part(dialog: Dialog) -> AnyView {
    match dialog {
        Dialog::Environments(policies) => super::panels::panel(super::panels::Panel::Environments(policies)),
        Dialog::Drive => robot_part(RobotPart::Drive),
        Dialog::Task(policies) => robot_part(RobotPart::Form(policies)),
        _ => ().into_any(),
    }
}

/// The dialogs that style a figure or a table, which are a download of their own.
pub fn styling_modal(dialog: Dialog) -> AnyView {
    match dialog {
        Dialog::Figure(panels, columns) => {
            framed("Export the figure", figure::export_figure(panels, columns, None))
        }
        Dialog::TrainingFigure(chart) => framed("Export the figure", figure::export_training_figure(chart)),
        Dialog::Table(kind, table) => framed("Export the table", table::export_table(kind, table)),
        _ => ().into_any(),
    }
}

/// Those that write a link or a report, likewise.
pub fn sharing_modal(dialog: Dialog) -> AnyView {
    match dialog {
        Dialog::Share => framed("Share by link", view! { <share::Share /> }.into_any()),
        Dialog::Report => framed("Report", view! { <report::Report /> }.into_any()),
        _ => ().into_any(),
    }
}

pub fn modal(dialog: Dialog) -> AnyView {
    let (title, content) = match dialog {
        Dialog::Share
        | Dialog::Report
        | Dialog::Figure(..)
        | Dialog::TrainingFigure(_)
        | Dialog::Table(..)
        | Dialog::Environments(_)
        | Dialog::Drive
        | Dialog::Task(_) => {
            return ().into_any();
        }
        Dialog::Episodes => ("Export episodes", view! { <episodes::ExportEpisodes /> }.into_any()),
        Dialog::Maze => ("Your own maze", view! { <maze::MazeEditor /> }.into_any()),
        Dialog::Benchmark => ("Benchmark", benchmark::benchmark()),
        Dialog::Address => ("Open from the web", view! { <hosted::Address /> }.into_any()),
        Dialog::Consent(targets) => {
            ("Download from another site?", view! { <hosted::Consent targets /> }.into_any())
        }
    };
    framed(title, content)
}

pub fn framed(title: &'static str, content: AnyView) -> AnyView {
    let (dialogs, node) = (dialogs(), NodeRef::<leptos::html::Dialog>::new());
    Effect::new(move || drop(node.get().map(|dialog| dialog.show_modal())));
    view! {
        <dialog node_ref=node aria-label=title on:close=move |_| dialogs.close() on:keydown=|event| event.stop_propagation()>
            <h2>{title}</h2>
            {content}
            <button class="icon close" aria-label="Close" on:click=move |_| dialogs.close()>"×"</button>
        </dialog>
    }
    .into_any()
}

fn failure(error: Option<episcope_core::problem::Problem>) -> Option<impl IntoView> {
    error.map(|error| view! { <p class="message error" role="alert">{error.sentence()}</p> })
}
