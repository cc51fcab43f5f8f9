//! Binary containers, read into the same values as a pickle.

mod hdf5;
pub(crate) mod hdf5_part;
pub(crate) mod pickles;
