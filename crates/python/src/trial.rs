//! A trial that is played elsewhere. It travels as the request that an engine gets in any case, so that all else
//! about its result is made just as on one machine.

use episcope_core::choice::Choice;
use episcope_core::episode::EpisodeTable;
use episcope_core::policy::ARITHMETIC;
use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::request::Chunker;
use episcope_native::{Native, PlayElsewhere};
use episcope_policy::model::LANES;
use episcope_workspace::{File, Host, Result};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::{Caller, Event};

#[pyclass(frozen, module = "episcope._native")]
pub struct Trial {
    /// JSON, which is the same whenever the trial is.
    #[pyo3(get)]
    request: String,
    #[pyo3(get)]
    policy: String,
    #[pyo3(get)]
    episodes: u32,
    files: Vec<File>,
}

#[pymethods]
impl Trial {
    /// Reads the policy's files, and gives each with its path.
    fn files<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyBytes>)>> {
        let mut all = Vec::new();
        for file in &self.files {
            let read = || episcope_native::content(file)?.to_vec().map_err(Problem::invalid);
            let bytes =
                py.detach(read).map_err(|why| PyOSError::new_err(why.about(&file.path).sentence()))?;
            all.push((file.path.clone(), PyBytes::new(py, &bytes)));
        }
        Ok(all)
    }
}

fn decode(reply: &[u8]) -> Result<EngineReply> {
    postcard::from_bytes(reply).map_err(|_| Problem::from("its episodes were not played"))?
}

fn encode(reply: &Result<EngineReply>) -> Vec<u8> {
    postcard::to_stdvec(reply).unwrap_or_default()
}

pub fn ask_of(caller: Caller) -> PlayElsewhere {
    Box::new(move |request: EngineRequest, files: &[File]| {
        let EngineRequest::Run(mut policy, backend, job) = request else {
            return Err("it is no trial".into());
        };
        // Another machine might choose the other way to round.
        if policy.options.answers.get(ARITHMETIC).is_none() {
            let own = episcope_policy::kernel::usual_arithmetic().name();
            policy.options.answers.set(ARITHMETIC, Some(own.into()));
        }
        let path = policy.files.model.clone();
        let request = EngineRequest::Run(PolicyRef { version: 0, ..policy }, backend, job);
        let request = serde_json::to_string(&request).map_err(Problem::invalid)?;
        let trial = Trial { request, policy: path, episodes: job.episodes, files: files.into() };
        decode(&caller.ask(Event::Trial(trial))?)
    })
}

/// Plays some of a trial's episodes on one engine. It does so in chunks, between which it can be given up.
pub async fn play(
    host: &Native,
    request: &str,
    files: &[(String, Vec<u8>)],
    first: u32,
    count: u32,
) -> Result<Vec<u8>> {
    let Ok(EngineRequest::Run(policy, backend, job)) = serde_json::from_str(request) else {
        return Err("a worker has another version of Episcope".into());
    };
    let files: Vec<_> = files.iter().map(|(path, bytes)| host.file_of(path, bytes)).collect::<Result<_>>()?;
    let (mut chunker, mut replies) = (Chunker::new(count, 1, LANES), Vec::new());
    while let Some((start, count)) = chunker.take() {
        let (request, started) =
            (EngineRequest::Run(policy.clone(), backend, job.part(first + start, count)), host.seconds());
        let reply = host.engine(request, &files, &drop).await;
        chunker.record(count, host.seconds() - started);
        replies.push(encode(&reply));
        if !matches!(reply, Ok(EngineReply::Ran(_))) {
            break;
        }
    }
    Ok(join(&replies).0)
}

/// The reply for a whole trial from those for its parts, in order, and whether all its episodes were played.
pub fn join(parts: &[Vec<u8>]) -> (Vec<u8>, bool) {
    let (mut tables, mut interruption) = (Vec::new(), None);
    for part in parts {
        match decode(part) {
            Ok(EngineReply::Ran(table)) => tables.push(table),
            Ok(EngineReply::Interrupted(table, why)) => {
                tables.push(table);
                interruption = Some(why);
                break;
            }
            other => return (encode(&other), false),
        }
    }
    let rewards = tables.first().map_or(0, |first| first.component_returns.len()) + 1;
    let (mut whole, mut row) = (EpisodeTable::blank(tables.iter().map(EpisodeTable::len).sum(), rewards), 0);
    for table in &tables {
        whole.paste(row, table);
        row += table.len();
    }
    match interruption {
        Some(why) => (encode(&Ok(EngineReply::Interrupted(whole, why))), false),
        None => (encode(&Ok(EngineReply::Ran(whole))), true),
    }
}
