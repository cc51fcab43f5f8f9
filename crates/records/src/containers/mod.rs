//! Binary containers, read into the same values as a pickle, or into rows.

pub(crate) mod hdf5;
pub(crate) mod parquet;
pub(crate) mod pickles;
pub(crate) mod sqlite;
