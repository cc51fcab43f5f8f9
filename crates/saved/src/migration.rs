//! Rewrites the bytes of one version as those of the next. No live type takes part.

use std::borrow::Cow;

use crate::wire::{self, Wire};

/// What postcard wrote for a value.
#[derive(Clone, Copy)]
pub enum Layout {
    Bytes(usize),
    Varint,
    Optional(&'static Self),
    List(&'static Self),
    Tuple(&'static [Self]),
    Variants(&'static [Self]),
    /// A list or a count that format 3 added.
    Since3(&'static Self),
    /// One of these names. Format 4 stores its index.
    Named(&'static [&'static str]),
    /// Format 4 tags these fields, from 1 on.
    Record(&'static [Self]),
}

/// What can stand first in a link or a sealed value.
pub trait Stored: Wire {
    const BEFORE_FORMAT_4: Layout;

    /// Whether every reference and length holds, so that nothing that shows it need check.
    fn is_consistent(&self) -> bool;
}

/// Reads a consistent value of any known version from the start of `bytes`, and gives the rest.
pub fn take<T: Stored>(version: u32, bytes: &[u8]) -> Option<(T, &[u8])> {
    let current = to_format_4(&T::BEFORE_FORMAT_4, version, bytes)?;
    let (value, rest) = wire::take::<T>(&current)?;
    value.is_consistent().then_some((value, &bytes[bytes.len().checked_sub(rest.len())?..]))
}

/// What follows the value stays as it is.
fn to_format_4<'a>(layout: &Layout, version: u32, bytes: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    let mut bytes = Cow::Borrowed(bytes);
    for from in version.max(2)..4 {
        let mut migration = Migration { from, old: &bytes, new: Vec::with_capacity(bytes.len()) };
        migration.rewrite(layout)?;
        migration.copy(migration.old.len())?;
        bytes = Cow::Owned(migration.new);
    }
    Some(bytes)
}

struct Migration<'a> {
    from: u32,
    old: &'a [u8],
    new: Vec<u8>,
}

impl Migration<'_> {
    fn copy(&mut self, len: usize) -> Option<()> {
        self.new.extend_from_slice(self.old.split_off(..len)?);
        Some(())
    }

    fn copy_varint(&mut self) -> Option<u64> {
        let (number, rest) = postcard::take_from_bytes(self.old).ok()?;
        self.copy(self.old.len() - rest.len())?;
        Some(number)
    }

    fn copy_count(&mut self) -> Option<usize> {
        self.copy_varint()?.try_into().ok().filter(|&count| count <= self.old.len())
    }

    fn rewrite(&mut self, layout: &Layout) -> Option<()> {
        match (layout, self.from) {
            (Layout::Since3(_), 2) => self.new.push(0),
            (Layout::Named(names), 3) => {
                let name: &str;
                (name, self.old) = postcard::take_from_bytes(self.old).ok()?;
                names.iter().position(|known| *known == name)?.write(&mut self.new);
            }
            (Layout::Record(fields), 3) => {
                for (tag, field) in (1..).zip(*fields) {
                    let start = self.new.len();
                    self.rewrite(field)?;
                    wire::close_field(&mut self.new, start, tag);
                }
                self.new.push(0);
            }
            (Layout::Since3(inner), _) => self.rewrite(inner)?,
            (Layout::Named(_), _) => self.rewrite(&Layout::List(&Layout::Bytes(1)))?,
            (Layout::Record(parts) | Layout::Tuple(parts), _) => {
                parts.iter().try_for_each(|part| self.rewrite(part))?
            }
            (Layout::Bytes(len), _) => self.copy(*len)?,
            (Layout::Varint, _) => _ = self.copy_varint()?,
            (Layout::List(Layout::Bytes(len)), _) => {
                let count = self.copy_count()?;
                self.copy(count.checked_mul(*len)?)?;
            }
            // An option is written as a list of at most one.
            (Layout::List(item) | Layout::Optional(item), _) => {
                (0..self.copy_count()?).try_for_each(|_| self.rewrite(item))?
            }
            (Layout::Variants(variants), _) => {
                let variant = variants.get(usize::try_from(self.copy_varint()?).ok()?)?;
                self.rewrite(variant)?;
            }
        }
        Some(())
    }
}
