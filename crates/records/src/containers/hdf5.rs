//! HDF5 files. Groups become dicts, and datasets become arrays that are read a few rows at a time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;

use episcope_containers::blob::{Blob, ReadAt};
use episcope_containers::{Array, ByteOrder, ContainerError, Element, Value, inflate};
use hdf5_pure::{Dataset, Datatype, DatatypeByteOrder, File, Group, Source};

use crate::error::{Result, over_limit};
use crate::limits;
use crate::notes::Notes;

const FORMAT: &str = "HDF5 file";
/// No group or dataset takes less, so a walk that finds more is going through shared links.
const BYTES_PER_OBJECT: u64 = 32;

pub(crate) fn load(file: &Blob, notes: &mut Notes) -> Result<Value> {
    let opened = File::from_source(Registered::new(file)).map_err(broken)?;
    let mut walk =
        Walk { file_bytes: file.len(), objects_left: file.len() / BYTES_PER_OBJECT, data_bytes: 0, notes };
    walk.group(&opened.root(), 0)
}

fn broken(error: hdf5_pure::Error) -> ContainerError {
    ContainerError::broken(FORMAT, error)
}

struct Walk<'a> {
    file_bytes: u64,
    objects_left: u64,
    data_bytes: u64,
    notes: &'a mut Notes,
}

impl Walk<'_> {
    fn group(&mut self, group: &Group, depth: usize) -> Result<Value> {
        if depth > limits::GROUP_NESTING {
            return over_limit("the nesting of groups, which may contain themselves,", limits::GROUP_NESTING);
        }
        let datasets = group.iter_datasets().map_err(broken)?;
        let groups: Vec<_> = group.iter_groups().map_err(broken)?.collect();
        let Some(left) = self.objects_left.checked_sub((datasets.len() + groups.len()) as u64) else {
            return over_limit("the number of links", format!("one for every {BYTES_PER_OBJECT} bytes"));
        };
        self.objects_left = left;
        let mut entries = Vec::new();
        // Tianshou keeps the number of filled rows as an attribute.
        if groups.iter().any(|(name, _)| name == "_meta") {
            let size = group.attrs().map_err(broken)?.get("_size").and_then(|size| size.as_i64());
            entries.extend(size.map(|size| ("_size".to_owned(), Value::Int(size))));
        }
        for (name, dataset) in datasets {
            let value = self.dataset(&name, dataset)?;
            entries.push((name, value));
        }
        for (name, child) in groups {
            entries.push((name, self.group(&child, depth + 1)?));
        }
        Ok(Value::dict(entries))
    }

    fn dataset(&mut self, name: &str, dataset: Dataset) -> Result<Value> {
        let datatype = dataset.datatype().map_err(broken)?;
        let Some((element, order)) = element(&datatype) else {
            if matches!(datatype, Datatype::VariableLength { is_string: false, .. }) {
                self.notes.say(format!(
                    "skipped \"{name}\", whose rows differ in length, as Minari's JPEG pictures do; \
                     to see them, save the dataset with jpeg_encoding=False"
                ));
            }
            return Ok(Value::opaque("h5py.Dataset"));
        };
        let bytes_of = |shape: &[u64]| {
            shape.iter().fold(element.bytes() as u64, |bytes, &len| bytes.saturating_mul(len))
        };
        let shape = dataset.shape().map_err(broken)?;
        let size = bytes_of(&shape);
        self.data_bytes = self.data_bytes.saturating_add(size);
        inflate::check_ratio(self.file_bytes, self.data_bytes)?;
        inflate::check_ratio(
            self.file_bytes,
            bytes_of(&dataset.chunk_shape().map_err(broken)?.unwrap_or_default()),
        )?;
        let row_bytes = bytes_of(shape.get(1..).unwrap_or_default()).max(1);
        Ok(Array::packed(Blob::uncached(Rows { dataset, row_bytes, size }), element, order, &shape)?.into())
    }
}

fn element(datatype: &Datatype) -> Option<(Element, ByteOrder)> {
    let (kind, size, order) = match datatype {
        Datatype::FixedPoint { size, byte_order, layout } => {
            (if layout.signed { 'i' } else { 'u' }, size, byte_order)
        }
        // Two bytes with a wider exponent are a bfloat16.
        Datatype::FloatingPoint { size: 2, layout, .. } if layout.exponent_size != 5 => return None,
        Datatype::FloatingPoint { size, byte_order, .. } => ('f', size, byte_order),
        // h5py stores a bool as an enum, and PyTables as a bit field.
        Datatype::Enumeration { base_type, .. } => return element(base_type),
        Datatype::BitField { size, byte_order, .. } => ('u', size, byte_order),
        _ => return None,
    };
    let order = match order {
        DatatypeByteOrder::LittleEndian => ByteOrder::Little,
        DatatypeByteOrder::BigEndian => ByteOrder::Big,
        _ => return None,
    };
    Some((Element::from_kind(kind, u64::from(*size))?, order))
}

/// A dataset's bytes, in C order.
struct Rows {
    dataset: Dataset,
    row_bytes: u64,
    size: u64,
}

impl ReadAt for Rows {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let limit = episcope_containers::limits::BYTES_IN_MEMORY;
        if self.row_bytes > limit {
            return Err(
                ContainerError::over_limit("one row of a dataset", format!("{} MiB", limit >> 20)).into()
            );
        }
        let (first, end) = (offset / self.row_bytes, (offset + buffer.len() as u64).div_ceil(self.row_bytes));
        self.dataset
            .read_raw_rows(first, end - first)
            .map_err(broken)?
            .read_at(offset % self.row_bytes, buffer)
    }
}

// The library wants a source that can cross threads, which a `Blob` cannot. So it gets only a number.
thread_local! {
    static FILES: RefCell<BTreeMap<u64, Blob>> = const { RefCell::new(BTreeMap::new()) };
    static NEXT_ID: Cell<u64> = const { Cell::new(0) };
}

struct Registered {
    id: u64,
    len: u64,
}

impl Registered {
    fn new(file: &Blob) -> Self {
        let id = NEXT_ID.replace(NEXT_ID.get() + 1);
        FILES.with_borrow_mut(|files| files.insert(id, file.clone()));
        Self { id, len: file.len() }
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        FILES.try_with(|files| files.borrow_mut().remove(&self.id)).ok();
    }
}

impl Source for Registered {
    fn len(&self) -> u64 {
        self.len
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::result::Result<(), hdf5_pure::FormatError> {
        let file = FILES.with_borrow(|files| files.get(&self.id).cloned());
        let file = file.ok_or_else(|| hdf5_pure::FormatError::Source("the file was closed".into()))?;
        file.read_at(offset, buffer).map_err(|error| hdf5_pure::FormatError::Source(error.to_string()))
    }
}
