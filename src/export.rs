//! Files that the user takes away.

mod replay;
pub mod tables;
mod video;

use episcope_core::protocol::{ExportedEpisode, ReaderReply, ReaderRequest};
use episcope_core::rollout::Ending;
use gloo::timers::callback::Timeout;
use js_sys::Array;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlAnchorElement, Url};

pub use self::replay::{ReplayFormat, replays, still, stills};
use crate::files::{Dropped, describe};
use crate::model::{RunResult, Workspace};
use crate::workers::{ask_reader, expect_reply};

/// Letters, digits and a little punctuation, which every file system takes.
pub fn file_stem(name: &str) -> String {
    let words: Vec<_> = name
        .split(|letter: char| !letter.is_alphanumeric() && letter != '-')
        .filter(|word| !word.is_empty())
        .collect();
    format!("{:.80}", words.join("_").trim_start_matches('-'))
}

pub fn offer(name: &str, parts: &[Dropped]) -> Result<(), String> {
    let click = || {
        let url = Url::create_object_url_with_blob(&Blob::new_with_blob_sequence(
            &parts.iter().map(|part| &part.file).collect::<Array>(),
        )?)?;
        let anchor: HtmlAnchorElement = gloo::utils::document().create_element("a")?.unchecked_into();
        anchor.set_href(&url);
        anchor.set_download(name);
        anchor.click();
        Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
        Ok(())
    };
    click().map_err(|error| describe(&error))
}

pub fn offer_bytes(name: &str, bytes: &[u8]) -> Result<(), String> {
    offer(name, &[Dropped::from_bytes(name, bytes)?])
}

pub async fn npz(
    workspace: Workspace,
    run: &RunResult,
    episodes: &[u32],
    on_progress: &dyn Fn(f64),
) -> Result<(), String> {
    let answer = match run.exported_rollout(episodes).await {
        Some(answer) => answer,
        None => {
            let mut exported = Vec::new();
            for &episode in episodes {
                let (trace, extras) = run.trace(episode, workspace.policy(run.source)).await?;
                exported.push(ExportedEpisode {
                    number: run.number(episode),
                    ending: Ending::from(trace.end),
                    trace,
                    extras,
                });
                on_progress(exported.len() as f64 / episodes.len() as f64);
            }
            ask_reader(ReaderRequest::ExportEpisodes(exported, run.env_id().into())).await
        }
    };
    offer_bytes(
        &format!("{}_episodes.npz", file_stem(&run.name)),
        &expect_reply!(answer, ReaderReply::Npz(bytes, _) => bytes)?,
    )
}
