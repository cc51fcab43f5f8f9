//! Puts a column together again. Parquet stores only its values, each with levels that say in which list it lies.

use episcope_containers::blob::Blob;
use episcope_containers::{Array, ByteOrder, Element, Value};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};

use super::broken;
use crate::error::{Result, over_limit};
use crate::table::{Cell, Column};
use crate::{limits, text};

const ROWS_AT_ONCE: usize = 1024;

/// A column that has no columns inside it.
pub(super) struct Leaf {
    /// Joined by `/` to those of the records above it.
    pub name: String,
    pub is_readable: bool,
    descriptor: ColumnDescPtr,
    /// For each level of lists, the definition level from which such a list has an item.
    list_levels: Vec<i16>,
    /// The cells, if there are no lists.
    flat: Column,
    /// Otherwise the numbers in them, and the length of each row's outer list.
    element: Element,
    numbers: Vec<u8>,
    lengths: Vec<usize>,
    /// For each inner level, the length that all its lists must have, and that of the one being filled.
    inner_lengths: Vec<Option<usize>>,
    open_lengths: Vec<Option<usize>>,
}

/// The way from the root to a node of the schema.
#[derive(Clone, Default)]
struct Descent {
    names: Vec<String>,
    level: i16,
    list_levels: Vec<i16>,
    is_in_map: bool,
    /// A list wraps its items in two nodes, whose names say nothing.
    wrappers: usize,
}

pub(super) fn leaves(schema: &SchemaDescriptor) -> Result<Vec<Leaf>> {
    if schema.num_columns() > limits::COLUMNS {
        return over_limit("the number of columns", limits::COLUMNS);
    }
    let mut found = Vec::new();
    descend(schema.root_schema(), &Descent::default(), 0, &mut found)?;
    Ok(found
        .into_iter()
        .zip(schema.columns())
        .map(|(descent, own)| Leaf::new(descent, own.clone()))
        .collect())
}

fn descend(group: &Type, above: &Descent, depth: usize, found: &mut Vec<Descent>) -> Result<()> {
    if depth > episcope_containers::limits::AXES {
        return over_limit("the nesting of columns", episcope_containers::limits::AXES);
    }
    let Type::GroupType { fields, .. } = group else { return Err(broken("its schema is no table")) };
    for field in fields {
        let (info, mut own) = (field.get_basic_info(), above.clone());
        let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
        if above.wrappers == 0 || fields.len() > 1 {
            own.names.push(field.name().into());
        }
        own.level += i16::from(repetition != Repetition::REQUIRED);
        own.list_levels.extend((repetition == Repetition::REPEATED).then_some(own.level));
        own.is_in_map |= matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        let is_list = info.converted_type() == ConvertedType::LIST;
        own.wrappers = if is_list { 2 } else { above.wrappers.saturating_sub(1) };
        if field.is_primitive() { found.push(own) } else { descend(field, &own, depth + 1, found)? }
    }
    Ok(())
}

impl Leaf {
    fn new(descent: Descent, descriptor: ColumnDescPtr) -> Self {
        let (name, depth) = (descent.names.join("/"), descent.list_levels.len());
        let is_readable = match (descriptor.physical_type(), descriptor.converted_type()) {
            _ if descent.is_in_map => false,
            (Physical::BYTE_ARRAY, kind) => {
                depth == 0 && matches!(kind, ConvertedType::UTF8 | ConvertedType::ENUM)
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, ConvertedType::DECIMAL) => descriptor.type_length() > 0,
            (Physical::FIXED_LEN_BYTE_ARRAY, _) => {
                descriptor.logical_type_ref() == Some(&LogicalType::Float16)
            }
            _ => true,
        };
        let element = match descriptor.physical_type() {
            Physical::FLOAT => Element::F32,
            // Pictures are known by this type.
            _ if depth > 1 && descriptor.converted_type() == ConvertedType::UINT_8 => Element::U8,
            _ => Element::F64,
        };
        Self {
            flat: Column::named(&name),
            name,
            is_readable,
            descriptor,
            list_levels: descent.list_levels,
            element,
            numbers: Vec::new(),
            lengths: Vec::new(),
            inner_lengths: vec![None; depth.saturating_sub(1)],
            open_lengths: vec![None; depth.saturating_sub(1)],
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.descriptor, &other.descriptor);
        (&self.name, &self.list_levels) == (&other.name, &other.list_levels)
            && (ours.physical_type(), ours.max_def_level())
                == (theirs.physical_type(), theirs.max_def_level())
            && ours.logical_type_ref() == theirs.logical_type_ref()
    }

    /// What a stored whole number is divided by. Times become seconds.
    fn divisor(&self) -> f64 {
        match self.descriptor.logical_type_ref() {
            Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) => match time.unit {
                TimeUnit::MILLIS => 1e3,
                TimeUnit::MICROS => 1e6,
                TimeUnit::NANOS => 1e9,
            },
            _ => 10f64.powi(self.descriptor.type_scale().max(0)),
        }
    }

    /// Adds the rows of one group.
    pub fn append(&mut self, reader: ColumnReader, first_row: usize, rows: usize) -> Result<()> {
        use ColumnReader as Reader;
        let (divisor, kind) = (self.divisor(), self.descriptor.converted_type());
        let number = Cell::Number;
        let rows = first_row..first_row + rows;
        match reader {
            Reader::BoolColumnReader(own) => self.read(own, rows, &|&flag| number(f64::from(u8::from(flag)))),
            Reader::Int32ColumnReader(own) if kind == ConvertedType::UINT_32 => {
                self.read(own, rows, &|&whole| number(f64::from(whole as u32)))
            }
            Reader::Int32ColumnReader(own) => {
                self.read(own, rows, &|&whole| number(f64::from(whole) / divisor))
            }
            Reader::Int64ColumnReader(own) if kind == ConvertedType::UINT_64 => {
                self.read(own, rows, &|&whole| number(whole as u64 as f64))
            }
            Reader::Int64ColumnReader(own) => self.read(own, rows, &|&whole| number(whole as f64 / divisor)),
            Reader::Int96ColumnReader(own) => {
                self.read(own, rows, &|time| number(time.to_millis() as f64 / 1e3))
            }
            Reader::FloatColumnReader(own) => self.read(own, rows, &|&single| number(single.into())),
            Reader::DoubleColumnReader(own) => self.read(own, rows, &|&double| number(double)),
            Reader::ByteArrayColumnReader(own) => {
                self.read(own, rows, &|bytes| bytes.as_utf8().map_or(Cell::Gap, text::parse_cell))
            }
            Reader::FixedLenByteArrayColumnReader(own) => self.read(own, rows, &|bytes| match bytes.data() {
                bytes if kind == ConvertedType::DECIMAL => number(signed(bytes) / divisor),
                bytes @ [_, _] => number(Element::F16.decode(bytes, ByteOrder::Little)),
                _ => Cell::Gap,
            }),
        }
    }

    fn read<T: DataType>(
        &mut self,
        mut reader: ColumnReaderImpl<T>,
        rows: std::ops::Range<usize>,
        cell_of: &dyn Fn(&T::T) -> Cell<'_>,
    ) -> Result<()> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (mut next_row, full_level) = (rows.start, self.descriptor.max_def_level());
        loop {
            definitions.clear();
            repetitions.clear();
            values.clear();
            let (.., entries) = reader.read_records(
                ROWS_AT_ONCE,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if entries == 0 {
                break;
            }
            let mut values = values.iter();
            for entry in 0..entries {
                let [definition, repetition] =
                    [&definitions, &repetitions].map(|levels| levels.get(entry).copied().unwrap_or(0));
                let value = if definition == full_level { values.next() } else { None };
                next_row += usize::from(repetition == 0);
                if next_row == rows.start || next_row > rows.end {
                    return Err(broken("a column has more rows than the table"));
                }
                self.add(next_row - 1, definition, repetition as usize, value.map_or(Cell::Gap, cell_of));
            }
        }
        self.close_lists(0);
        if next_row == rows.end { Ok(()) } else { Err(broken("a column has fewer rows than the table")) }
    }

    /// `repetition` is the level of the list that goes on, from 1, or 0 where a row starts.
    fn add(&mut self, row: usize, definition: i16, repetition: usize, cell: Cell) {
        if self.list_levels.is_empty() {
            return self.flat.set(row, cell);
        }
        self.lengths.resize(row + 1, 0);
        let going_on = repetition.saturating_sub(1);
        self.close_lists(going_on);
        let filled = self.list_levels.iter().take_while(|&&level| definition >= level).count();
        self.lengths[row] += usize::from(going_on == 0 && filled > 0);
        // An item of one level is a list of the next, even if that is empty.
        for (level, open) in (1..=filled).zip(&mut self.open_lengths).skip(going_on.saturating_sub(1)) {
            *open.get_or_insert(0) += usize::from(level < filled);
        }
        if filled < self.list_levels.len() {
            return;
        }
        let number = if let Cell::Number(number) = cell { number } else { f64::NAN };
        match self.element {
            Element::U8 if number.is_nan() => self.is_readable = false,
            Element::U8 => self.numbers.push(number as u8),
            Element::F32 => self.numbers.extend((number as f32).to_le_bytes()),
            _ => self.numbers.extend(number.to_le_bytes()),
        }
    }

    /// Ends the inner lists from the one at this place on.
    fn close_lists(&mut self, first: usize) {
        for (open, usual) in self.open_lengths.iter_mut().zip(&mut self.inner_lengths).skip(first) {
            if let Some(len) = open.take() {
                self.is_readable &= *usual.get_or_insert(len) == len;
            }
        }
    }

    fn inner_shape(&self) -> impl Iterator<Item = u64> {
        self.inner_lengths.iter().map(|len| len.unwrap_or(0) as u64)
    }

    pub fn has_long_lists(&self) -> bool {
        self.lengths.iter().any(|&len| len > 1)
    }

    /// All the numbers, under these first axes.
    fn take_array(&mut self, outer: &[usize]) -> Result<Array> {
        let shape: Vec<_> = outer.iter().map(|&len| len as u64).chain(self.inner_shape()).collect();
        let numbers = Blob::from_bytes(std::mem::take(&mut self.numbers));
        Ok(Array::packed(numbers, self.element, ByteOrder::Little, &shape)?)
    }

    /// One for each row.
    pub fn into_values(mut self, rows: usize) -> Result<Vec<Value>> {
        if self.list_levels.is_empty() {
            return Ok(self.flat.values(rows));
        }
        let total = self.lengths.iter().sum();
        let (all, mut start) = (self.take_array(&[total])?, 0);
        let row = |&len: &usize| {
            start += len;
            Ok(if len == 0 { Value::None } else { all.narrow(0, start - len, len)?.into() })
        };
        self.lengths.iter().map(row).collect()
    }

    pub fn into_column(mut self, rows: usize) -> Result<Column> {
        let (mut column, first_len) = (std::mem::take(&mut self.flat), self.lengths.first().copied());
        let Some(len) = first_len else { return Ok(column) };
        let is_vector = self.has_long_lists() || self.inner_shape().any(|len| len > 1);
        if is_vector && self.lengths.iter().all(|&other| other == len) {
            column.whole = Some(self.take_array(&[rows, len])?.into());
            return Ok(column);
        }
        for (row, value) in self.into_values(rows)?.into_iter().enumerate() {
            let cell = match value.as_array() {
                None => Cell::Gap,
                Some(_) if is_vector => Cell::Vector(value),
                Some(array) => array.to_f64()?.first().copied().map_or(Cell::Gap, Cell::Number),
            };
            column.set(row, cell);
        }
        Ok(column)
    }
}

/// A whole number in two's complement, its highest byte first.
fn signed(bytes: &[u8]) -> f64 {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1.0 } else { 0.0 };
    bytes.iter().fold(sign, |number, &byte| number * 256.0 + f64::from(byte))
}
