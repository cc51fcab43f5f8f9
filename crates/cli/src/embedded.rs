//! The commands for a program that embeds them. Nothing is printed, and each takes the words of a command line.

use std::ffi::OsString;

use anyhow::Result;
use episcope_core::protocol::Wanted;
use episcope_core::rollout::Mapping;
use episcope_workspace::Workspace;
use serde::Serialize;
use serde_json::Value;

use crate::arguments::{Arguments, USUAL_SITE};
use crate::console::{self, Transcript};
use crate::inputs;

#[derive(Serialize)]
pub struct Answer {
    pub status: u8,
    #[serde(flatten)]
    pub transcript: Transcript,
    pub link: Option<Result<String, String>>,
    /// Why there is no workspace file, or what it lacks.
    pub unsaved: Vec<String>,
    #[serde(skip)]
    pub workspace: Vec<u8>,
}

fn parse(words: Vec<OsString>) -> Result<Arguments> {
    Arguments::parse(words).map_err(|usage| {
        let text = usage.to_string();
        anyhow::anyhow!("{}", text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
    })
}

/// With `keeps`, the link and the workspace file are made at once, while the files are still those that ran.
pub async fn run(workspace: &Workspace, words: Vec<OsString>, keeps: bool) -> Result<Answer> {
    let arguments = parse(words)?;
    let (status, transcript) = console::recorded(crate::perform(workspace, &arguments)).await;
    let mut answer = Answer { status, transcript, link: None, unsaved: Vec::new(), workspace: Vec::new() };
    if !keeps || answer.transcript.json.is_none() {
        return Ok(answer);
    }
    let origins = inputs::origins(arguments.paths.iter().map(|path| inputs::path_text(path)).collect());
    answer.link = Some(origins.link(workspace, USUAL_SITE).await.map_err(|problem| problem.sentence()));
    match origins.save(workspace).await {
        Ok(saved) => {
            answer.unsaved.extend(saved.left_out.iter().map(|problem| problem.sentence()));
            for part in &saved.parts {
                answer.workspace.extend(episcope_native::content(part)?.to_vec()?);
            }
        }
        Err(problem) => answer.unsaved.push(problem.sentence()),
    }
    Ok(answer)
}

/// The page's `probe`, for the policies and options of an `eval`.
pub async fn probe(
    workspace: &Workspace,
    words: Vec<OsString>,
    observations: Vec<Vec<f32>>,
    is_sequential: bool,
) -> Result<Value> {
    let options = inputs::open_policies(workspace, &parse(words)?).await?.options;
    workspace.apply(&options).await?;
    Ok(workspace.probe(&options.with("sequential", is_sequential), observations).await?)
}

/// The files under the paths of a command, and those around them that complete its policies.
pub async fn files(workspace: &Workspace, words: Vec<OsString>) -> Result<Vec<String>> {
    let paths = parse(words)?.paths;
    let companions = inputs::open(workspace, &paths, Wanted::Policies, Mapping::default()).await;
    let companions = companions.map(|inputs| inputs.paths).unwrap_or_default();
    let all = crate::walk::list(&paths)?.0.into_iter().chain(companions).filter(|path| path.is_file());
    Ok(all.map(|path| inputs::path_text(&path)).collect())
}
