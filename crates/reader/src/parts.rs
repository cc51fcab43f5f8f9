//! The requests whose code the page fetches when it first makes one.

use episcope_core::curves::{chart, sampled_chart};
use episcope_core::part;
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply as Reply, ReaderRequest as Request};
use episcope_core::suite::{analyse, result_csv};
use episcope_envs::foreign::is_solved_if_paid;
use episcope_records::export::{self, video};

use crate::{Datasets, InputFile, explain, gif};

type Serve = fn(Request, &mut Datasets) -> Result<Reply, Problem>;

part!(
    Records,
    "the reader of rollouts and logs",
    records as fn(Request, &[InputFile], &mut Datasets) -> Result<Reply, Problem>
);
part!(Viewing, "the code for episodes and curves", view as Serve);
part!(Analysis, "the code for comparing methods", analysis as Serve);
part!(Exports, "the code for exports", export as Serve);

fn records(request: Request, files: &[InputFile], datasets: &mut Datasets) -> Result<Reply, Problem> {
    Ok(match request {
        Request::ReadAhead { part, parts, keeps } => {
            let mut stretch = files.first().and_then(|file| episcope_records::read_ahead(file, part, parts));
            datasets.ahead.extend(stretch.take_if(|_| keeps));
            Reply::Stretch(stretch)
        }
        Request::Episodes(rollout) => {
            let rollout = datasets.rollout(&rollout)?;
            Reply::Episodes(Box::new(rollout.info().clone()), rollout.episodes().clone(), rollout.summary())
        }
        Request::PackLog { log, name, group } => {
            let sealed = episcope_saved::packed::seal_log(datasets.logs(&[log])?[0], &name, &group);
            Reply::Bytes(sealed.map_err(|error| error.to_string())?)
        }
        _ => unreachable!("another part serves it"),
    })
}

fn view(request: Request, datasets: &mut Datasets) -> Result<Reply, Problem> {
    Ok(match request {
        Request::Trace(rollout, episode) => {
            let (rollout, episode) = (datasets.rollout(&rollout)?, episode as usize);
            Reply::Trace(rollout.trace(episode).map_err(explain)?, rollout.extras(episode).map_err(explain)?)
        }
        Request::Frame { rollout, source, episode, step } => {
            Reply::Frame(datasets.rollout(&rollout)?.frame(source, episode as usize, step).map_err(explain)?)
        }
        Request::Chart(logs, request) => Reply::Chart(chart(&datasets.logs(&logs)?, &request)),
        Request::SampledChart(logs, request) => Reply::Chart(sampled_chart(&datasets.logs(&logs)?, &request)),
        Request::Inspect(rollouts, logs) => Reply::Inspected(datasets.inspect(&rollouts, &logs)?),
        _ => unreachable!("another part serves it"),
    })
}

fn analysis(request: Request, _: &mut Datasets) -> Result<Reply, Problem> {
    Ok(match request {
        Request::Analyse(suite) => {
            Reply::Analysed(Box::new(analyse(suite.scores, &suite.tables, &suite.answers, is_solved_if_paid)))
        }
        Request::Report(suite) => {
            let analysis = analyse(suite.scores, &suite.tables, &suite.answers, is_solved_if_paid);
            analysis.error.clone().map_or(Ok(()), Err)?;
            Reply::Json(serde_json::to_string(&analysis).map_err(|error| error.to_string())?)
        }
        _ => unreachable!("another part serves it"),
    })
}

fn export(request: Request, datasets: &mut Datasets) -> Result<Reply, Problem> {
    Ok(match request {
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
        _ => unreachable!("another part serves it"),
    })
}
