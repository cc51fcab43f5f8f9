//! Workspace files and links: writing them after a run, and reading them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use episcope_core::episode::End;

use episcope_core::setting::Answers;
use episcope_core::text::distinct_name;
use episcope_formats::blob::{Blob, InputFile};
use episcope_records::Opened;
use episcope_saved::envelope::{self, HEADER_BYTES, WORKSPACE};
use episcope_saved::{Bundle, Content, Run, Snapshot, Source, link};
use serde_json::json;

use crate::output;

/// A snapshot being put together, with the one file of each of its bundles.
#[derive(Default)]
pub struct Draft {
    pub snapshot: Snapshot,
    files: Vec<Vec<u8>>,
}

impl Draft {
    pub fn add(&mut self, name: &str, content: Content, file: Option<Vec<u8>>) -> &mut Source {
        let Snapshot { sources, bundles, .. } = &mut self.snapshot;
        let bundle = file.map(|bytes| {
            bundles.push(Bundle {
                key: String::new(),
                files: vec![(format!("{}.bin", bundles.len()), bytes.len() as u64)],
            });
            self.files.push(bytes);
            bundles.len() - 1
        });
        let colour = sources.len();
        sources.push(Source { bundle, ..Source::new(name, colour, true, content) });
        &mut sources[colour]
    }

    pub fn add_records(&mut self, opened: &Opened) -> Result<()> {
        let paths: Vec<_> = opened.rollouts.iter().map(|rollout| rollout.info().path.as_str()).collect();
        for (rollout, path) in opened.rollouts.iter().zip(&paths) {
            let (bytes, mapping) =
                episcope_records::export::rollout_npz(rollout, None).with_context(|| path.to_string())?;
            let content = Content::Rollout { path: String::new() };
            self.add(&distinct_name(path, &paths), content, Some(bytes)).corrections =
                episcope_saved::from_mapping(&mapping);
        }
        for run in &opened.logs {
            let content = Content::Log { run: String::new(), group: run.group.clone() };
            let colour =
                paths.len() + opened.logs.iter().position(|other| other.group == run.group).unwrap_or(0);
            self.add(&run.name, content, Some(episcope_saved::packed::seal_log(run))).colour = colour;
        }
        for table in &opened.scores {
            self.add(&table.method, Content::Scores(table.clone()), None);
        }
        if opened.rollouts.is_empty() && opened.scores.is_empty() {
            self.snapshot.view.options.push(("tab".into(), "training".into()));
        }
        Ok(())
    }

    pub fn show_statistics(&mut self, answers: &Answers) {
        self.snapshot.view.options.extend(episcope_saved::from_answers(answers));
    }

    pub fn link(&mut self, site: &str) -> Result<String> {
        self.snapshot.make_private();
        self.snapshot.add_histograms();
        Ok(link::summary(site, self.snapshot.clone())?)
    }

    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.snapshot.make_private();
        let sealed = envelope::seal(WORKSPACE, &self.snapshot);
        let write = |mut file: std::fs::File| {
            std::iter::once(&sealed).chain(&self.files).try_for_each(|bytes| file.write_all(bytes))
        };
        std::fs::File::create(path)
            .and_then(write)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn is_workspace(file: &Blob) -> bool {
    file.head(WORKSPACE.len()).is_ok_and(|head| head == WORKSPACE)
}

fn read(file: &InputFile) -> Result<(Snapshot, u64)> {
    let read = || {
        let len = envelope::sealed_len(WORKSPACE, &file.data.head(HEADER_BYTES)?)?;
        anyhow::Ok((envelope::unseal_snapshot(&file.data.head(len as usize)?)?, len))
    };
    read().with_context(|| file.path.clone())
}

/// Each source of a workspace that has a file, with that file under the workspace's path.
pub fn members(file: &InputFile) -> Result<Vec<(Source, InputFile)>> {
    let (snapshot, len) = read(file)?;
    let places = envelope::places(&snapshot, len, file.data.len()).with_context(|| file.path.clone())?;
    let with_file = |source: Source| {
        let (start, len) = places[source.bundle?][0];
        let path = format!("{}/{}", file.path, source.name);
        Some((source, InputFile { path, data: file.data.slice(start, len).ok()? }))
    };
    Ok(snapshot.sources.into_iter().filter_map(with_file).collect())
}

/// Prints the results that a workspace file or a link holds, without running anything.
pub fn show(target: &str, json: bool) -> Result<ExitCode> {
    let is_link = target.rsplit_once('#').is_some_and(|(_, fragment)| link::is_link(fragment));
    let snapshot = if is_link { link::decode(target)?.0 } else { read(&crate::inputs::open(target)?)?.0 };
    let runs =
        || snapshot.sources.iter().flat_map(|source| source.runs.iter().map(move |run| (&source.name, run)));
    let warnings = snapshot
        .sources
        .iter()
        .flat_map(|source| source.warnings.iter().map(|warning| format!("{}: {warning}", source.name)));
    let warnings: Vec<_> = warnings.inspect(|warning| eprintln!("warning: {warning}")).collect();
    if json {
        output::print_json(
            &json!({ "results": runs().map(|(name, run)| result(name, run)).collect::<Vec<_>>(), "warnings": warnings }),
        )?;
    } else {
        output::print_summaries(
            runs().filter_map(|(name, run)| Some((name.clone(), run.env.as_str(), run.summary.as_ref()?))),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn result(name: &str, run: &Run) -> serde_json::Value {
    let (job, table) = (run.job.map(|(job, _)| job), run.table.as_ref());
    let success = episcope_envs::find(&run.env).ok().and_then(|env| env.success);
    json!({
        "policy": name,
        "env": run.env,
        "backend": run.job.map(|(_, backend)| backend),
        "seed": job.map(|job| job.first_seed),
        "stochastic": job.map(|job| job.stochastic),
        "horizon": job.map(|job| job.horizon),
        "returns": table.map(|table| &table.returns),
        "lengths": table.map(|table| &table.lengths),
        "terminated": table.map(|table| table.ends.iter().map(|&end| end == End::Terminated).collect::<Vec<_>>()),
        "failed": table.map(|table| table.ends.iter().map(|&end| end == End::Failed).collect::<Vec<_>>()),
        "scoring": BTreeMap::from_iter(run.scoring.0.clone()),
        "made_with": BTreeMap::from_iter(run.made_with.clone()),
        "metrics": run.summary.as_ref().map(|summary| episcope_core::report::metrics(summary, success)).unwrap_or_default(),
        "summary": run.summary,
    })
}
