//! `episcope report`: the page's tables and figures, as files in a folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use episcope_core::protocol::Wanted;
use episcope_figures::Theme;
use episcope_figures::suite::Content;
use episcope_workspace::{Exhibit, Origins, Outcome, Workspace};

use crate::arguments::Arguments;
use crate::destination::{check_writable, written_in};
use crate::{inputs, output, questions, suite};

const PAGE: &str = "report.html";

/// Where a report can be written.
pub struct Folder<'a> {
    path: &'a Path,
    has_earlier: bool,
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let folder = Folder::check(workspace, arguments).await?;
    let opened = inputs::open_for(workspace, arguments, Wanted::Everything).await?;
    workspace.set_cover(&arguments.options)?;
    let outcome = workspace.complete_results(&opened.options).await?;
    if !has_run_whole(workspace, &outcome, opened.warnings, opened.inputs.errors) {
        tell!("Nothing was written, since the report would lack part of what was asked for.");
        return Ok(false);
    }

    folder.write(workspace, &opened.inputs.origins, !crate::console::is_recorded()).await.map(|()| true)
}

impl<'a> Folder<'a> {
    pub async fn check(workspace: &Workspace, arguments: &'a Arguments) -> Result<Self> {
        let folder = arguments.file("out").context("--out must name a folder for the report")?;
        suite::check(workspace, arguments)?;
        let has_earlier = match inputs::file(&folder.join(PAGE)) {
            Ok(page) => workspace.is_workspace(&page).await,
            Err(_) => false,
        };
        std::fs::create_dir_all(folder)
            .map_err(Into::into)
            .and_then(|()| check_writable(folder))
            .with_context(|| format!("--out cannot write to the folder {}", folder.display()))?;
        let own = folder.canonicalize()?;
        let is_read = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == own);
        ensure!(
            !arguments.paths.iter().any(is_read),
            "--out must not be a folder that is read; name one within or beside it"
        );

        Ok(Self { path: folder, has_earlier })
    }

    pub async fn write(&self, workspace: &Workspace, origins: &Origins, prints_findings: bool) -> Result<()> {
        let Self { path: folder, has_earlier } = *self;
        let mut files = vec![(PAGE.to_owned(), origins.html_report(workspace).await?.into_bytes())];
        for exhibit in workspace.exhibits().await? {
            if let Content::Sentences(sentences) = &exhibit.content
                && prints_findings
            {
                sentences
                    .iter()
                    .try_for_each(|sentence| writeln!(std::io::stdout(), "{}", suite::safe(sentence)))?;
            }
            files.extend(files_of(workspace, &exhibit)?);
        }
        files.push(("trials.csv".into(), workspace.trials_table().csv().into_bytes()));
        let taken =
            files.iter().map(|(name, _)| folder.join(name)).find(|path| !has_earlier && path.exists());
        ensure!(
            taken.is_none(),
            "{} is there, and is no part of an earlier report; name another folder",
            taken.unwrap_or_default().display()
        );
        files.iter().try_for_each(|(name, bytes)| write(folder, name, bytes))?;
        crate::console::record(|transcript| {
            transcript.written.extend(files.iter().map(|(name, _)| name.clone()))
        });
        tell!("wrote {} files to {}", files.len(), folder.display());
        Ok(())
    }
}

/// Prints whatever went wrong.
fn has_run_whole(
    workspace: &Workspace,
    outcome: &Outcome,
    mut warnings: Vec<String>,
    mut errors: Vec<String>,
) -> bool {
    warnings.extend(outcome.warnings.iter().cloned());
    errors.extend(outcome.errors());
    output::print_problems(&warnings, &errors);
    outcome.questions().into_iter().for_each(|(path, question)| questions::print(path, question));
    workspace.waiting().iter().for_each(|file| questions::print(&file.name, &file.question));
    let grouping = workspace.grouping_question();
    grouping.iter().for_each(|(about, question)| questions::print(about, question));
    grouping.is_none()
        && errors.is_empty()
        && outcome.problems.is_empty()
        && !outcome.is_interrupted
        && workspace.waiting().is_empty()
}

fn files_of(
    workspace: &Workspace,
    Exhibit { name, content, .. }: &Exhibit,
) -> Result<Vec<(String, Vec<u8>)>> {
    let files = match content {
        Content::Sentences(sentences) => vec![("txt", (sentences.join("\n") + "\n").into_bytes())],
        Content::Table(table) => {
            let latex = table.latex_within(workspace.table_style(name).width);
            [("tex", latex), ("md", table.markdown()), ("csv", table.csv())]
                .map(|(end, text)| (end, text.into_bytes()))
                .into()
        }
        Content::Figures(panels) => {
            let sheet = workspace.sheet(panels, panels.len().min(2))?;
            let pdf = episcope_paper::pdf(&sheet).with_context(|| format!("cannot make {name}.pdf"))?;
            vec![("pdf", pdf), ("svg", episcope_paper::svg(&sheet, &Theme::paper()).into_bytes())]
        }
    };
    Ok(files.into_iter().map(|(end, bytes)| (format!("{name}.{end}"), bytes)).collect())
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.join(name);
    let written =
        written_in(folder, &|sink| Ok(sink.write_all(bytes)?)).and_then(|file| Ok(file.persist(&path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}
