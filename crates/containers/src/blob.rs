//! Bytes that stay where they are until they are read.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::{ContainerError, limits};

/// Random access to bytes.
pub trait ReadAt {
    fn size(&self) -> u64;
    /// Fills all of `buffer`. [`Blob`] never asks for bytes beyond `size`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    /// Frees what was kept from earlier reads.
    fn release(&self) {}
}

/// A file given by the user.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// Folders are separated by `/`.
    pub path: String,
    pub data: Blob,
}

/// A window on a source of bytes. Cloning and slicing copy nothing.
#[derive(Clone)]
pub struct Blob {
    source: Rc<dyn ReadAt>,
    start: u64,
    len: u64,
}

const CUT_SHORT: ContainerError = ContainerError::CutShort { format: "file" };

impl Blob {
    /// Wraps a source whose reads are costly: small reads are served from a cache.
    pub fn new(source: impl ReadAt + 'static) -> Self {
        Self::uncached(Cached { id: NEXT_ID.replace(NEXT_ID.get() + 1), source })
    }

    /// Wraps a source that is in memory or does its own caching.
    pub fn uncached(source: impl ReadAt + 'static) -> Self {
        Self { len: source.size(), source: Rc::new(source), start: 0 }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::uncached(bytes)
    }

    /// The file is opened for each read, so that a large folder tree holds no descriptors.
    pub fn from_path(path: &Path) -> io::Result<Self> {
        let size = std::fs::File::open(path)?.metadata()?.len();
        Ok(Self::new(OnDisk { path: path.to_owned(), size }))
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The `len` bytes from `offset`.
    pub fn slice(&self, offset: u64, len: u64) -> Result<Self, ContainerError> {
        self.check_range(offset, len)?;
        Ok(Self { source: Rc::clone(&self.source), start: self.start + offset, len })
    }

    /// Everything from `offset`.
    pub fn tail(&self, offset: u64) -> Result<Self, ContainerError> {
        self.slice(offset, self.len.saturating_sub(offset))
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), ContainerError> {
        self.check_range(offset, buffer.len() as u64)?;
        if !buffer.is_empty() {
            self.source.read_at(self.start + offset, buffer)?;
        }
        Ok(())
    }

    pub fn bytes_at<const N: usize>(&self, offset: u64) -> Result<[u8; N], ContainerError> {
        let mut bytes = [0; N];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Up to `count` first bytes.
    pub fn head(&self, count: usize) -> Result<Vec<u8>, ContainerError> {
        self.slice(0, self.len.min(count as u64))?.to_vec()
    }

    pub fn to_vec(&self) -> Result<Vec<u8>, ContainerError> {
        check_fits_in_memory(self.len)?;
        let mut bytes = filled(self.len as usize, 0)?;
        self.read_at(0, &mut bytes)?;
        Ok(bytes)
    }

    /// Frees what has been inflated. It can still be read, at the cost of inflating it again.
    pub fn release(&self) {
        self.source.release();
    }

    pub fn reader(&self) -> BlobReader {
        BlobReader { blob: self.clone(), buffer: Vec::new(), buffer_start: 0, cursor: 0 }
    }

    fn check_range(&self, offset: u64, len: u64) -> Result<(), ContainerError> {
        offset.checked_add(len).filter(|&end| end <= self.len).map(drop).ok_or(CUT_SHORT)
    }
}

impl std::fmt::Debug for Blob {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Blob({} bytes)", self.len)
    }
}

pub(crate) fn check_fits_in_memory(bytes: u64) -> Result<(), ContainerError> {
    if bytes > limits::BYTES_IN_MEMORY {
        let limit = format!("{} MiB in memory", limits::BYTES_IN_MEMORY >> 20);
        return Err(ContainerError::over_limit(format!("a piece of {} MiB", bytes >> 20), limit));
    }
    Ok(())
}

pub(crate) fn out_of_memory() -> ContainerError {
    ContainerError::over_limit("the size of the data", "free memory")
}

/// Like `vec![value; len]`, but lack of memory is an error.
pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, ContainerError> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory())?;
    values.resize(len, value);
    Ok(values)
}

impl ReadAt for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        buffer.copy_from_slice(rest.and_then(|rest| rest.get(..buffer.len())).ok_or(CUT_SHORT)?);
        Ok(())
    }
}

struct OnDisk {
    path: PathBuf,
    size: u64,
}

impl ReadAt for OnDisk {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = std::fs::File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

const BLOCK_BYTES: u64 = 64 << 10;
const BLOCKS_KEPT: usize = 16;

struct Block {
    source_id: u64,
    start: u64,
    bytes: Vec<u8>,
}

// One cache serves all sources, so that its size does not grow with the number of files.
thread_local! {
    static BLOCKS: RefCell<VecDeque<Block>> = const { RefCell::new(VecDeque::new()) };
    static NEXT_ID: Cell<u64> = const { Cell::new(0) };
}

struct Cached<S> {
    id: u64,
    source: S,
}

impl<S: ReadAt> ReadAt for Cached<S> {
    fn size(&self) -> u64 {
        self.source.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let start = offset - offset % BLOCK_BYTES;
        let len = buffer.len() as u64;
        if len > BLOCK_BYTES / 4 || offset + len > start + BLOCK_BYTES {
            return self.source.read_at(offset, buffer);
        }
        let kept = BLOCKS.with_borrow_mut(|blocks| {
            let index = blocks.iter().position(|block| (block.source_id, block.start) == (self.id, start))?;
            blocks.remove(index)
        });
        let block = match kept {
            Some(block) => block,
            None => {
                let mut bytes = vec![0; BLOCK_BYTES.min(self.size() - start) as usize];
                self.source.read_at(start, &mut bytes)?;
                Block { source_id: self.id, start, bytes }
            }
        };
        block.bytes.read_at(offset - start, buffer)?;
        BLOCKS.with_borrow_mut(|blocks| {
            blocks.push_front(block);
            blocks.truncate(BLOCKS_KEPT);
        });
        Ok(())
    }
}

/// A buffered cursor on a [`Blob`]. The buffer grows while reading is sequential.
pub struct BlobReader {
    blob: Blob,
    buffer: Vec<u8>,
    buffer_start: u64,
    cursor: usize,
}

impl BlobReader {
    const SMALLEST_READ: usize = 4 << 10;
    const LARGEST_READ: usize = 1 << 20;

    pub fn position(&self) -> u64 {
        self.buffer_start + self.cursor as u64
    }

    pub fn remaining(&self) -> u64 {
        self.blob.len.saturating_sub(self.position())
    }

    /// Passes over the next `len` bytes and returns a window on them.
    pub fn window(&mut self, len: u64) -> Result<Blob, ContainerError> {
        let window = self.blob.slice(self.position(), len)?;
        self.move_to(self.position() + len);
        Ok(window)
    }

    #[inline]
    pub fn next_bytes<const N: usize>(&mut self) -> Result<[u8; N], ContainerError> {
        if let Some(&bytes) = self.buffer[self.cursor..].first_chunk() {
            self.cursor += N;
            return Ok(bytes);
        }
        let mut bytes = [0; N];
        self.blob.check_range(self.position(), N as u64)?;
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn next_vec(&mut self, len: u64) -> Result<Vec<u8>, ContainerError> {
        self.blob.check_range(self.position(), len)?;
        check_fits_in_memory(len)?;
        let mut bytes = filled(len as usize, 0)?;
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn move_to(&mut self, position: u64) {
        match position.checked_sub(self.buffer_start) {
            Some(cursor) if cursor <= self.buffer.len() as u64 => self.cursor = cursor as usize,
            _ => {
                self.buffer.clear();
                (self.buffer_start, self.cursor) = (position, 0);
            }
        }
    }
}

impl BufRead for BlobReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.cursor == self.buffer.len() && self.remaining() > 0 {
            let wanted = (self.buffer.len() * 2).clamp(Self::SMALLEST_READ, Self::LARGEST_READ);
            let len = self.remaining().min(wanted as u64) as usize;
            (self.buffer_start, self.cursor) = (self.position(), 0);
            self.buffer.resize(len, 0);
            self.blob.read_at(self.buffer_start, &mut self.buffer).inspect_err(|_| self.buffer.clear())?;
        }
        Ok(&self.buffer[self.cursor..])
    }

    fn consume(&mut self, count: usize) {
        self.cursor = (self.cursor + count).min(self.buffer.len());
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.blob.len.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position().checked_add_signed(distance),
        };
        let position = position.ok_or(io::ErrorKind::InvalidInput)?;
        self.move_to(position);
        Ok(position)
    }
}
