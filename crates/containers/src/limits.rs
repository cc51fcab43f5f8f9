//! Limits on what a file may ask for. `docs/reference/records.md` lists them.

/// Levels of containers inside containers.
pub const NESTING: usize = 128;
/// Axes of one array.
pub const AXES: usize = 32;
/// Values that one read of an array may produce.
pub const VALUES_PER_READ: usize = 1 << 27;
/// Values and containers in one pickle, not counting the contents of arrays.
pub const PICKLE_VALUES: usize = 40_000_000;
/// Bytes that are held in memory as one piece, such as an inflated zip member.
pub const BYTES_IN_MEMORY: u64 = 1 << 30;
/// Compressed data may inflate to this many bytes at any ratio.
pub const BYTES_AT_ANY_RATIO: u64 = 64 << 20;
/// The highest compression ratio beyond [`BYTES_AT_ANY_RATIO`]. Black frames come near Deflate's best, 1,032.
pub const COMPRESSION_RATIO: u64 = 1_100;
/// Levels of zip and gzip files inside each other.
pub const ARCHIVE_NESTING: usize = 4;
/// Files in one archive, those of inner archives included.
pub const ARCHIVE_FILES: usize = 100_000;
