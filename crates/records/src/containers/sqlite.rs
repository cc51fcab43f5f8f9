//! Reads the rows of SQLite's tables straight from their b-trees. No SQL is run, and the file stays where it is.

mod schema;
mod wal;

use std::cell::Cell;
use std::collections::HashMap;

use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;

use self::wal::Wal;
use crate::error::Result;
use crate::notes::Notes;

const FORMAT: &str = "SQLite database";
const HEADER_BYTES: usize = 100;
const INTERIOR_PAGE: u8 = 5;
const LEAF_PAGE: u8 = 13;

pub(crate) struct Database {
    file: Blob,
    wal: Option<Wal>,
    page_bytes: usize,
    /// Of each page, without what extensions reserve.
    usable_bytes: usize,
    /// Whether recent rows go to a `-wal` file. This stays set after they have been merged.
    pub writes_ahead: bool,
    tables: HashMap<String, Table>,
}

struct Table {
    root_page: u32,
    columns: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    Null,
    Number(f64),
    /// Text or a blob.
    Bytes(&'a [u8]),
}

impl Field<'_> {
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn text(self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Number(number) => number.to_string(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
        }
    }
}

fn broken(cause: &str) -> ContainerError {
    ContainerError::broken(FORMAT, cause)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Bytes that are read from the front.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn at(bytes: &'a [u8], offset: usize) -> Self {
        Self(bytes.get(offset..).unwrap_or_default())
    }

    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.0.split_off(..len));
        Ok(taken.ok_or_else(|| broken("a row runs past its end"))?)
    }

    fn number(&mut self, len: u64) -> Result<u64> {
        self.take(len).map(big_endian)
    }

    /// Seven bits a byte, but eight in the ninth.
    fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for _ in 0..8 {
            let byte = self.number(1)?;
            number = number << 7 | byte & 0x7f;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Ok(number << 8 | self.number(1)?)
    }

    fn field(&mut self, serial_type: u64) -> Result<Field<'a>> {
        Ok(match serial_type {
            0 => Field::Null,
            1..=6 => {
                let len = [1, 2, 3, 4, 6, 8][serial_type as usize - 1];
                let unused_bits = 64 - 8 * len;
                Field::Number((((self.number(len)? << unused_bits) as i64) >> unused_bits) as f64)
            }
            7 => Field::Number(f64::from_bits(self.number(8)?)),
            8 | 9 => Field::Number((serial_type - 8) as f64),
            10 | 11 => return Err(broken("a value has no known type").into()),
            _ => Field::Bytes(self.take((serial_type - 12) / 2)?),
        })
    }
}

/// The bytes that a walk may still read. A sound tree holds each once, so this ends one that has a cycle.
struct Allowance(Cell<u64>);

impl Allowance {
    fn spend(&self, bytes: u64) -> Result<()> {
        self.0.set(self.0.get().checked_sub(bytes).ok_or_else(|| broken("a table is larger than its file"))?);
        Ok(())
    }
}

impl Database {
    pub fn open(file: &Blob, wal: Option<&Blob>, notes: &mut Notes) -> Result<Self> {
        let cut_short = ContainerError::CutShort { format: FORMAT };
        if file.len() < HEADER_BYTES as u64 {
            return Err(cut_short.into());
        }
        let header: [u8; HEADER_BYTES] = file.bytes_at(0)?;
        let page_bytes = match big_endian(&header[16..18]) as usize {
            1 => 1 << 16,
            bytes if bytes >= 512 && bytes.is_power_of_two() => bytes,
            _ => return Err(broken("its pages have an impossible size").into()),
        };
        if big_endian(&header[56..60]) > 1 {
            return Err(ContainerError::Unsupported("a SQLite database in UTF-16".into()).into());
        }
        let wal =
            wal.filter(|wal| !wal.is_empty()).map(|wal| Wal::read(wal, page_bytes, notes)).transpose()?;
        // The count of pages holds only while the two counters of changes agree.
        let is_counted = wal.is_none() && header[24..28] == header[92..96];
        if is_counted && big_endian(&header[28..32]) * page_bytes as u64 > file.len() {
            return Err(cut_short.into());
        }
        let mut database = Self {
            file: file.clone(),
            wal,
            page_bytes,
            usable_bytes: page_bytes - usize::from(header[20]),
            writes_ahead: header[18] == 2,
            tables: HashMap::new(),
        };
        let mut tables = HashMap::new();
        database.walk(1, &mut |_, fields| {
            if let &[Field::Bytes(b"table"), name, _, Field::Number(root_page @ 1.0..), sql] = fields {
                let table = Table { root_page: root_page as u32, columns: schema::columns(&sql.text()) };
                tables.insert(name.text(), table);
            }
            Ok(())
        })?;
        database.tables = tables;
        Ok(database)
    }

    pub fn has(&self, table: &str, columns: &[&str]) -> bool {
        let has_all = |table: &Table| columns.iter().all(|name| table.columns.iter().any(|own| own == name));
        self.tables.get(table).is_some_and(has_all)
    }

    /// Visits the rows in the order of their ids, each with its id and these columns. An integer primary key is the
    /// id, and null among the columns. So is a column that is missing, and a missing table has no rows.
    pub fn for_each<const N: usize>(
        &self,
        table: &str,
        columns: [&str; N],
        visit: &mut dyn FnMut(i64, [Field; N]) -> Result<()>,
    ) -> Result<()> {
        let Some(table) = self.tables.get(table) else { return Ok(()) };
        let places = columns.map(|name| table.columns.iter().position(|own| own == name));
        self.walk(table.root_page, &mut |id, fields| {
            visit(id, places.map(|place| place.and_then(|at| fields.get(at).copied()).unwrap_or(Field::Null)))
        })
    }

    fn page(&self, number: u32, allowance: &Allowance) -> Result<Vec<u8>> {
        allowance.spend(self.page_bytes as u64)?;
        let before = number.checked_sub(1).ok_or_else(|| broken("a table lacks one of its pages"))?;
        let own = (&self.file, u64::from(before) * self.page_bytes as u64);
        let (file, offset) = self.wal.as_ref().and_then(|wal| wal.place_of(number)).unwrap_or(own);
        let page = file.slice(offset, self.usable_bytes as u64);
        Ok(page.map_err(|_| ContainerError::CutShort { format: FORMAT })?.to_vec()?)
    }

    fn walk(&self, root_page: u32, visit: &mut dyn FnMut(i64, &[Field]) -> Result<()>) -> Result<()> {
        // Once for the pages, and once for the rows in them.
        let allowance = Allowance(Cell::new(2 * (self.file.len() + self.wal.as_ref().map_or(0, Wal::len))));
        let mut waiting = vec![root_page];
        while let Some(number) = waiting.pop() {
            let page = self.page(number, &allowance)?;
            let mut header = Cursor::at(&page, if number == 1 { HEADER_BYTES } else { 0 });
            let start = header.take(8)?;
            let (kind, cell_count) = (start[0], big_endian(&start[3..5]));
            match kind {
                INTERIOR_PAGE => waiting.push(header.number(4)? as u32),
                LEAF_PAGE => {}
                _ => return Err(broken("a table holds a page of another kind").into()),
            }
            let offsets = header.take(2 * cell_count)?.chunks(2);
            let cells = offsets.map(|offset| Cursor::at(&page, big_endian(offset) as usize));
            if kind == INTERIOR_PAGE {
                for mut cell in cells.rev() {
                    waiting.push(cell.number(4)? as u32);
                }
                continue;
            }
            for mut cell in cells {
                let (len, id) = (cell.varint()?, cell.varint()?);
                visit(id as i64, &fields(&self.payload(cell, len, &allowance)?)?)?;
            }
        }
        Ok(())
    }

    /// A long row goes on in a chain of pages. The format fixes how much of it stays in the cell.
    fn payload(&self, mut cell: Cursor, len: u64, allowance: &Allowance) -> Result<Vec<u8>> {
        allowance.spend(len)?;
        let usable = self.usable_bytes as u64;
        let (most, least) = (usable - 35, (usable - 12) * 32 / 255 - 23);
        if len <= most {
            return Ok(cell.take(len)?.to_vec());
        }
        if len > crate::limits::TRACKED_ROW_BYTES {
            return crate::error::over_limit("the size of a row", "64 MiB");
        }
        let remainder = least + (len - least) % (usable - 4);
        let mut payload = cell.take(if remainder <= most { remainder } else { least })?.to_vec();
        let mut next_page = cell.number(4)?;
        while (payload.len() as u64) < len {
            let page = self.page(next_page as u32, allowance)?;
            next_page = big_endian(&page[..4]);
            payload.extend(&page[4..]);
        }
        payload.truncate(len as usize);
        Ok(payload)
    }
}

/// A row starts with the length of its header and the type of each value.
fn fields(payload: &[u8]) -> Result<Vec<Field<'_>>> {
    let header_len = Cursor(payload).varint()?;
    let mut values = Cursor(payload);
    let mut types = Cursor(values.take(header_len)?);
    types.varint()?;
    let mut fields = Vec::new();
    while !types.0.is_empty() && fields.len() < crate::limits::COLUMNS {
        fields.push(values.field(types.varint()?)?);
    }
    Ok(fields)
}
