//! Serves the requests that read files or compute statistics, and keeps the rollouts and logs that are open.

mod datasets;
mod gif;

use episcope_core::histogram::Histogram;
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::statistics::Summary;
use episcope_core::suite::{analyse, result_csv};
use episcope_envs::foreign::is_solved_if_paid;
use episcope_records::InputFile;
use episcope_records::export::{self, video};

pub use episcope_containers::tree::{Nothing, Surroundings};
pub use episcope_records::Hdf5;

pub use crate::datasets::Datasets;

pub fn serve(
    request: ReaderRequest,
    files: &[InputFile],
    beyond: &dyn Surroundings,
    datasets: &mut Datasets,
) -> Result<ReaderReply, Problem> {
    use {ReaderReply as Reply, ReaderRequest as Request};
    let explain = |error: episcope_records::RecordError| error.to_string();
    Ok(match request {
        Request::Open(dataset, reading) => {
            let (discovery, records) = datasets.open(dataset, files, &reading, beyond);
            Reply::Opened(discovery, records)
        }
        Request::Close(dataset) => {
            datasets.close(dataset);
            Reply::Closed
        }
        Request::Episodes(rollout) => {
            let rollout = datasets.rollout(&rollout)?;
            Reply::Episodes(Box::new(rollout.info().clone()), rollout.episodes().clone(), rollout.summary())
        }
        Request::Trace(rollout, episode) => {
            let (rollout, episode) = (datasets.rollout(&rollout)?, episode as usize);
            Reply::Trace(rollout.trace(episode).map_err(explain)?, rollout.extras(episode).map_err(explain)?)
        }
        Request::Frame { rollout, source, episode, step } => {
            Reply::Frame(datasets.rollout(&rollout)?.frame(source, episode as usize, step).map_err(explain)?)
        }
        Request::Chart(logs, request) => {
            Reply::Chart(episcope_core::curves::chart(&datasets.logs(&logs)?, &request))
        }
        Request::SampledChart(logs, request) => {
            Reply::Chart(episcope_core::curves::sampled_chart(&datasets.logs(&logs)?, &request))
        }
        Request::Inspect(rollouts, logs) => Reply::Inspected(datasets.inspect(&rollouts, &logs)?),
        Request::PackLog { log, name, group } => {
            let sealed = episcope_saved::packed::seal_log(datasets.logs(&[log])?[0], &name, &group);
            Reply::Bytes(sealed.map_err(|error| error.to_string())?)
        }
        Request::ExportRollout(rollout, chosen) => {
            let (bytes, mapping) =
                export::rollout_npz(datasets.rollout(&rollout)?, chosen.as_deref()).map_err(explain)?;
            Reply::Npz(bytes, mapping)
        }
        Request::ExportEpisodes(episodes, env) => {
            let (bytes, mapping) = export::npz(&episodes, &env, None).map_err(explain)?;
            Reply::Npz(bytes, mapping)
        }
        Request::Zip(files) => Reply::Bytes(export::zip(&files).map_err(explain)?),
        Request::Gif(frame) => Reply::Bytes(gif::piece(frame).map_err(|error| error.to_string())?),
        Request::Mp4(frames) => Reply::Bytes(video::mp4(&frames)?),
        Request::WebM(frames) => Reply::Bytes(video::webm(&frames)),
        Request::Summarise(table, success) => Reply::Summarised(Summary::of(&table, success)),
        Request::Bin(samples, bins) => {
            Reply::Binned(Histogram::of(&samples.iter().map(Vec::as_slice).collect::<Vec<_>>(), bins))
        }
        Request::Analyse(suite) => {
            Reply::Analysed(Box::new(analyse(suite.scores, &suite.tables, &suite.answers, is_solved_if_paid)))
        }
        Request::Report(suite) => {
            let analysis = analyse(suite.scores, &suite.tables, &suite.answers, is_solved_if_paid);
            analysis.error.clone().map_or(Ok(()), Err)?;
            Reply::Json(serde_json::to_string(&analysis).map_err(|error| error.to_string())?)
        }
        Request::ResultFiles(suite, layout, agent) => {
            let files = result_csv::write(
                suite.scores,
                &suite.tables,
                &suite.answers,
                layout,
                &agent,
                is_solved_if_paid,
            )?;
            let mut files: Vec<_> =
                files.into_iter().map(|file| (file.name + ".csv", file.text.into_bytes())).collect();
            match files.len() {
                1 => Reply::File(std::mem::take(&mut files[0].0), std::mem::take(&mut files[0].1)),
                _ => Reply::File("results.zip".into(), export::zip(&files).map_err(explain)?),
            }
        }
        Request::Sort(table, order) => Reply::Sorted(table.rows(&order)),
    })
}
