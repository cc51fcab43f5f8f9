//! Serves the requests that read files or compute statistics, and keeps the rollouts and logs that are open.

mod datasets;
mod gif;
mod parts;

use episcope_core::histogram::Histogram;
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::statistics::Summary;
use episcope_records::RecordError;

pub use episcope_containers::numpy::Npy;
pub use episcope_containers::tree::{Nothing, Surroundings};
pub use episcope_importers::checkpoint::TableLogs;
pub use episcope_importers::zoo_config::YamlParser;
pub use episcope_importers::{Importers, Pairer};
pub use episcope_records::{Hdf5, InputFile, Parquet, Trackers};

pub use crate::datasets::{Datasets, Opening};
pub use crate::parts::{Analysis, Exports, Records, Viewing};

pub fn serve(
    request: ReaderRequest,
    files: &[InputFile],
    beyond: &dyn Surroundings,
    datasets: &mut Datasets,
) -> Result<ReaderReply, Problem> {
    use {ReaderReply as Reply, ReaderRequest as Request};
    Ok(match request {
        Request::Open(dataset, reading) => {
            let (discovery, records) = datasets.open(dataset, files, &reading, beyond)?;
            Reply::Opened(discovery, records)
        }
        Request::Close(dataset) => {
            datasets.close(dataset);
            Reply::Closed
        }
        Request::ReadAhead { .. } | Request::Episodes(_) | Request::PackLog { .. } => {
            Records::get()?(request, files, datasets)?
        }
        Request::Summarise(table, success) => Reply::Summarised(Summary::of(&table, success)),
        Request::Bin(samples, bins) => {
            Reply::Binned(Histogram::of(&samples.iter().map(Vec::as_slice).collect::<Vec<_>>(), bins))
        }
        Request::Sort(table, order) => Reply::Sorted(table.rows(&order)),
        Request::Trace(..)
        | Request::Frame { .. }
        | Request::Chart(..)
        | Request::SampledChart(..)
        | Request::Inspect(..) => Viewing::get()?(request, datasets)?,
        Request::Analyse(_) | Request::Report(_) => Analysis::get()?(request, datasets)?,
        Request::ExportRollout(..)
        | Request::ExportEpisodes(..)
        | Request::Zip(_)
        | Request::Gif(_)
        | Request::Mp4(_)
        | Request::WebM(_)
        | Request::ResultFiles(..) => Exports::get()?(request, datasets)?,
    })
}

fn explain(error: RecordError) -> String {
    error.to_string()
}
