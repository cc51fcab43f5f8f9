//! Compressed data, inflated only as far as it is read.

use std::cell::RefCell;
use std::io::{self, Read};

use crate::blob::{Blob, ReadAt, check_fits_in_memory, out_of_memory};
use crate::{ContainerError, limits};

const FORMAT: &str = "compressed data";
const READ_AHEAD: usize = 32 << 10;

/// Refuses a decompression bomb by its sizes alone.
pub fn check_ratio(compressed: u64, inflated: u64) -> Result<(), ContainerError> {
    if inflated > limits::BYTES_AT_ANY_RATIO && inflated / compressed.max(1) > limits::COMPRESSION_RATIO {
        let what = format!("compression of {} MiB into {} KiB", inflated >> 20, compressed >> 10);
        return Err(ContainerError::over_limit(what, format!("{} to 1", limits::COMPRESSION_RATIO)));
    }
    Ok(())
}

/// The content of a gzip file.
pub fn gunzip(file: &Blob) -> Result<Blob, ContainerError> {
    let trailer = file.len().checked_sub(8).ok_or(ContainerError::CutShort { format: "gzip file" })?;
    let crc = u32::from_le_bytes(file.bytes_at(trailer)?);
    let size = u32::from_le_bytes(file.bytes_at(trailer + 4)?);
    inflating(file, size.into(), crc, |file| Box::new(flate2::bufread::MultiGzDecoder::new(file.reader())))
}

/// The content of a small zlib stream, which may have `most` bytes.
pub fn zlib(stream: &[u8], most: u64) -> Result<Blob, ContainerError> {
    let (mut decoder, mut bytes) = (flate2::bufread::ZlibDecoder::new(stream).take(most + 1), Vec::new());
    match decoder.read_to_end(&mut bytes).map_err(|error| ContainerError::broken(FORMAT, error))? as u64 {
        len if len > most => {
            Err(ContainerError::over_limit("the size of compressed data", format!("{most} bytes")))
        }
        _ => Ok(Blob::from_bytes(bytes)),
    }
}

/// The content of a raw deflate stream that declares its size and checksum.
pub(crate) fn deflated(stream: &Blob, size: u64, crc: u32) -> Result<Blob, ContainerError> {
    inflating(stream, size, crc, |stream| Box::new(flate2::bufread::DeflateDecoder::new(stream.reader())))
}

type StartDecoder = fn(&Blob) -> Box<dyn Read>;

fn inflating(stream: &Blob, size: u64, crc: u32, start: StartDecoder) -> Result<Blob, ContainerError> {
    check_ratio(stream.len(), size)?;
    check_fits_in_memory(size)?;
    let state = RefCell::default();
    Ok(Blob::uncached(Inflating { stream: stream.clone(), size: size as usize, crc, start, state }))
}

struct Inflating {
    stream: Blob,
    size: usize,
    crc: u32,
    start: StartDecoder,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    decoder: Option<Box<dyn Read>>,
    prefix: Vec<u8>,
    failure: Option<ContainerError>,
}

impl Inflating {
    fn inflate_to(&self, end: usize, state: &mut State) -> Result<(), ContainerError> {
        let State { decoder, prefix, .. } = state;
        let known = prefix.len();
        if end > prefix.capacity() {
            // Growing by steps would hold two copies of a large member at once.
            let capacity = if end > 4 * READ_AHEAD { self.size } else { end };
            prefix.try_reserve_exact(capacity - known).map_err(|_| out_of_memory())?;
        }
        prefix.resize(end, 0);
        let reader = decoder.get_or_insert_with(|| (self.start)(&self.stream));
        reader.read_exact(&mut prefix[known..]).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => ContainerError::CutShort { format: FORMAT },
            _ => error.downcast().unwrap_or_else(|error| ContainerError::broken(FORMAT, error)),
        })?;
        if end == self.size {
            *decoder = None;
            let mut crc = flate2::Crc::new();
            crc.update(prefix);
            if crc.sum() != self.crc {
                return Err(ContainerError::broken(FORMAT, "its checksum does not match"));
            }
        }
        Ok(())
    }
}

impl ReadAt for Inflating {
    fn size(&self) -> u64 {
        self.size as u64
    }

    fn release(&self) {
        self.state.take();
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let state = &mut *self.state.borrow_mut();
        let end = offset as usize + buffer.len();
        if state.failure.is_none() && end > state.prefix.len() {
            state.failure = self.inflate_to((end + READ_AHEAD).min(self.size), state).err();
        }
        match &state.failure {
            Some(failure) => Err(failure.clone().into()),
            None => state.prefix.read_at(offset, buffer),
        }
    }
}
