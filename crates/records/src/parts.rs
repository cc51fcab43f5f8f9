//! The readers that the page fetches only when a file needs them.

use episcope_containers::Value;
use episcope_containers::blob::{Blob, InputFile};
use episcope_core::part;

use crate::containers::{hdf5, parquet};
use crate::error::Result;
use crate::notes::Notes;
use crate::structure::Content;
use crate::{Opened, trackers};

part!(Hdf5, "the HDF5 reader", hdf5::load as fn(&Blob, &mut Notes) -> Result<Value>);
part!(Parquet, "the Parquet reader", parquet::load as fn(&[&InputFile], &mut Notes) -> Result<Content>);
part!(Trackers, "the reader of trackers' files", trackers::add_runs as fn(&trackers::Stores, &mut Opened));
