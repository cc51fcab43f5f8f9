//! Figures and tables as files. The code that writes them is fetched on first use.

use episcope_figures::export::Sheet;
use episcope_figures::table::Table;
use episcope_figures::{Panel, Theme};
use episcope_workspace::{
    METHODS_TABLE, PRINTED_WIDTH, Result, SUMMARY_TABLE, TrainingChart, episodes_csv, summary_table,
};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use gloo::timers::future::TimeoutFuture;

use super::{file_stem, offer, offer_bytes};
use crate::page::Page;

#[derive(Clone, Copy)]
pub enum TableFormat {
    Csv,
    Markdown,
    Latex,
}

pub enum Export {
    Pdf(Sheet),
    Svg(Sheet, Theme),
    FigureCsv(Sheet),
    /// With every point of its logs.
    TrainingCsv(TrainingChart),
    /// A file for each chart.
    TrainingPdfs,
    /// In the stored style of its kind.
    Table(&'static str, Table, TableFormat),
    MethodsLatex,
    /// CSV and Markdown have every column.
    Summary(TableFormat),
    Episodes,
}

pub type Write = fn(Export) -> LocalBoxFuture<'static, Result<()>>;

impl Export {
    pub async fn done(self) -> Result<()> {
        crate::on_demand::load_export().await?(self).await
    }

    pub fn start(self) {
        Page.attempt(self.done());
    }
}

pub fn write(export: Export) -> LocalBoxFuture<'static, Result<()>> {
    offer_export(export).boxed_local()
}

async fn offer_export(export: Export) -> Result<()> {
    let offer_csv = |sheet: &Sheet| offer_bytes(&figure_name(sheet, "csv"), sheet.csv().as_bytes());
    let alone = |panel: Panel| Page.sheet(&[panel], 1);
    match export {
        Export::Pdf(sheet) => offer_pdf(&sheet).await,
        Export::Svg(sheet, screen) => {
            offer_bytes(&figure_name(&sheet, "svg"), episcope_paper::svg(&sheet, &screen).as_bytes())
        }
        Export::FigureCsv(sheet) => offer_csv(&sheet),
        Export::TrainingCsv(chart) => offer_csv(&alone(Page.whole_training_panel(&chart).await?)?),
        Export::TrainingPdfs => {
            let has_logs = !Page.selected_logs().is_empty();
            let mut panels = if has_logs { Vec::new() } else { Page.shared_training_panels() };
            for chart in Page.training_charts().iter().filter(|_| has_logs) {
                panels.push(Page.training_panel(chart, PRINTED_WIDTH).await?);
            }
            for panel in panels {
                offer_pdf(&alone(panel)?).await?;
            }
            Ok(())
        }
        Export::Table(kind, table, format) => {
            offer_table(kind, &table.styled(&Page.table_style(kind)), format)
        }
        Export::MethodsLatex => {
            let table = Page.methods_table().await?.styled(&Page.table_style(METHODS_TABLE));
            offer_table(METHODS_TABLE, &table, TableFormat::Latex)
        }
        Export::Summary(format) => {
            let mut runs = Page.shown_results();
            runs.retain(|run| run.summary().is_some());
            let table = match (summary_table(&runs), format) {
                (table, TableFormat::Latex) => table.styled(&Page.table_style(SUMMARY_TABLE)),
                (table, _) => table,
            };
            offer_table(SUMMARY_TABLE, &table, format)
        }
        Export::Episodes => {
            let (runs, mut parts) = (Page.shown_results(), Vec::new());
            for piece in episodes_csv(&runs) {
                parts.push(crate::files::from_bytes("", piece.as_bytes())?);
                TimeoutFuture::new(0).await;
            }
            offer("episodes.csv", &parts)
        }
    }
}

async fn offer_pdf(sheet: &Sheet) -> Result<()> {
    offer_bytes(&figure_name(sheet, "pdf"), &crate::on_demand::load_pdf().await?(sheet)?)
}

fn offer_table(kind: &str, table: &Table, format: TableFormat) -> Result<()> {
    let (extension, text) = match format {
        TableFormat::Csv => ("csv", table.csv()),
        TableFormat::Markdown => ("md", table.markdown()),
        TableFormat::Latex => ("tex", table.latex_within(Page.table_style(kind).width)),
    };
    let name = if kind == SUMMARY_TABLE { "results" } else { kind };
    offer_bytes(&format!("{name}.{extension}"), text.as_bytes())
}

pub fn figure_name(sheet: &Sheet, extension: &str) -> String {
    let label = sheet.panels.first().map_or("", |first| &first.figure.y.label);
    let stem = [&sheet.title, label].map(file_stem).into_iter().find(|stem| !stem.is_empty());
    format!("{}.{extension}", stem.as_deref().unwrap_or("figure"))
}
