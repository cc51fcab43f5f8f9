//! Binary containers, read into the same values as a pickle.

pub(crate) mod hdf5;
pub(crate) mod pickles;
