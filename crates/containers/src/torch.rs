//! Files written by `torch.save`, in its zip and legacy containers.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use crate::archive::Archive;
use crate::blob::{Blob, ReadAt};
use crate::pickle::{self, Context};
use crate::{Array, ByteOrder, ContainerError, Element, Object, Value, inflate};

/// A dict whose keys name every module of a state dict, even those without tensors.
pub const MODULES: &str = "_metadata";

const FORMAT: &str = "torch.save file";
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const NOT_MINE: ContainerError = ContainerError::NotMine { expected: "a torch.save file" };

/// Reads the saved object. Tensors become lazy arrays, whatever device they were on.
pub fn load(file: &Blob) -> Result<Value, ContainerError> {
    read(file, false)
}

/// As [`load`], and each state dict has an entry [`MODULES`].
pub fn load_with_modules(file: &Blob) -> Result<Value, ContainerError> {
    read(file, true)
}

/// A further pickle in a TorchScript file, such as `constants`.
pub fn load_record(file: &Blob, record: &str) -> Result<Value, ContainerError> {
    load_zip(file, record, false)
}

fn read(file: &Blob, keeps_modules: bool) -> Result<Value, ContainerError> {
    let head = file.head(32)?;
    if is_legacy(&head) {
        load_legacy(file, 0, keeps_modules)
    } else if head.starts_with(b"PK") {
        load_zip(file, "data", keeps_modules)
    } else {
        Err(NOT_MINE)
    }
}

pub(crate) fn is_legacy(head: &[u8]) -> bool {
    // From protocol 4, a frame header of nine bytes comes first.
    head.starts_with(&[0x80])
        && [2, 11].iter().any(|&at| head.get(at..at + LEGACY_MAGIC.len()) == Some(LEGACY_MAGIC))
}

/// The one top folder of a zip that torch wrote.
pub fn folder(archive: &Archive) -> Option<String> {
    let names = archive.names();
    let folder = names.first()?.split_once('/')?.0;
    let has = |name| archive.contains(&format!("{folder}/{name}"));
    (has("data.pkl") && (has("version") || has(".data/version"))).then(|| folder.to_owned())
}

fn load_zip(file: &Blob, record: &str, keeps_modules: bool) -> Result<Value, ContainerError> {
    let archive = Archive::open(file)?;
    inflate::check_ratio(file.len(), archive.inflated_size())?;
    let folder = folder(&archive).ok_or(NOT_MINE)?;
    let order_name = format!("{folder}/byteorder");
    if archive.contains(&order_name) && archive.member(&order_name)?.head(3)? == b"big" {
        return Err(ContainerError::Unsupported("a torch.save file from a big-endian machine".into()));
    }
    let mut members: HashMap<String, Blob> = HashMap::new();
    let mut storage = |id: &Value| {
        resolve(id, |key, _| {
            if let Some(member) = members.get(key) {
                return Ok(member.clone());
            }
            let member = archive.member(&format!("{folder}/{record}/{key}"))?;
            members.insert(key.to_owned(), member.clone());
            Ok(member)
        })
    };
    let mut reader = archive.member(&format!("{folder}/{record}.pkl"))?.reader();
    pickle::read(&mut reader, Context { depth: 0, persistent: Some(&mut storage), keeps_modules })
}

/// A storage of the legacy container, whose place is known only once the pickles have been read.
#[derive(Clone)]
struct LateStorage {
    size: u64,
    bytes: Rc<OnceCell<Blob>>,
}

impl ReadAt for LateStorage {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let bytes = self.bytes.get().ok_or_else(|| ContainerError::broken(FORMAT, "a storage is missing"))?;
        Ok(bytes.read_at(offset, buffer)?)
    }
}

fn load_legacy(file: &Blob, depth: usize, keeps_modules: bool) -> Result<Value, ContainerError> {
    let mut reader = file.reader();
    let plain = || Context { depth, persistent: None, keeps_modules };
    // The magic number, the version, and facts about the platform.
    for _ in 0..3 {
        pickle::read(&mut reader, plain())?;
    }
    let mut storages: HashMap<String, LateStorage> = HashMap::new();
    let mut storage = |id: &Value| {
        resolve(id, |key, size| {
            let late =
                storages.entry(key.to_owned()).or_insert_with(|| LateStorage { size, bytes: Rc::default() });
            Ok(Blob::uncached(late.clone()))
        })
    };
    let saved = pickle::read(&mut reader, Context { depth, persistent: Some(&mut storage), keeps_modules })?;
    let keys = pickle::read(&mut reader, plain())?;
    for key in keys.as_list().unwrap_or_default() {
        let storage = key.as_str().and_then(|key| storages.remove(key));
        let storage =
            storage.ok_or_else(|| ContainerError::broken(FORMAT, "it lists a storage that nothing uses"))?;
        let bytes = reader.window(8).and_then(|_count| reader.window(storage.size));
        let bytes = bytes.map_err(|_| ContainerError::CutShort { format: FORMAT })?;
        storage.bytes.get_or_init(|| bytes);
    }
    if !storages.is_empty() {
        return Err(ContainerError::broken(FORMAT, "a storage is missing"));
    }
    Ok(saved)
}

/// Turns a persistent id into a storage: a list of its bytes and its class. `open` gets its key and byte size.
fn resolve(
    id: &Value,
    open: impl FnOnce(&str, u64) -> Result<Blob, ContainerError>,
) -> Result<Value, ContainerError> {
    let malformed = || ContainerError::broken(FORMAT, "a reference to a storage is malformed");
    match id.as_list().ok_or_else(malformed)? {
        [kind, class, ..] if kind.as_str() == Some("module") => Ok(class.clone()),
        [kind, class, key, _device, count, view @ ..] if kind.as_str() == Some("storage") => {
            if !matches!(view, [] | [Value::None]) {
                return Err(ContainerError::Unsupported(
                    "a view of a storage, as torch wrote before 0.4".into(),
                ));
            }
            let (_, item_bytes) = storage_type(class);
            let size =
                count.as_u64().and_then(|count| count.checked_mul(item_bytes)).ok_or_else(malformed)?;
            let bytes = open(key.as_str().ok_or_else(malformed)?, size)?;
            Ok(Value::List([bytes.into(), class.clone()].into()))
        }
        _ => Err(malformed()),
    }
}

fn storage_type(class: &Value) -> (Option<Element>, u64) {
    let name = class.class_name().and_then(|name| name.rsplit('.').next()?.strip_suffix("Storage"));
    let element = match name.unwrap_or_default() {
        "Double" => Element::F64,
        "Float" => Element::F32,
        "Half" => Element::F16,
        "BFloat16" => Element::BF16,
        "Long" => Element::I64,
        "Int" => Element::I32,
        "Short" => Element::I16,
        "Char" => Element::I8,
        "Byte" => Element::U8,
        "Bool" => Element::Bool,
        "ComplexDouble" => return (None, 16),
        "ComplexFloat" => return (None, 8),
        "QInt32" => return (None, 4),
        _ => return (None, 1),
    };
    (Some(element), element.bytes() as u64)
}

/// The tensor or storage that a pickled call to torch stands for, if it is one.
pub(crate) fn rebuild(call: &Object, depth: usize) -> Option<Result<Value, ContainerError>> {
    match (call.class.strip_prefix("torch.")?, call.arguments.as_slice()) {
        ("_utils._rebuild_tensor" | "_utils._rebuild_tensor_v2", arguments) => tensor(arguments, None),
        ("_utils._rebuild_tensor_v3", arguments) => {
            let dtype = arguments.get(6)?.class_name()?.strip_prefix("torch.")?;
            tensor(arguments, Some(Element::from_name(dtype)?))
        }
        ("_tensor._rebuild_from_type_v2", [function, _, arguments, _])
            if function.class_name() == Some("torch._utils._rebuild_tensor_v2") =>
        {
            tensor(arguments.as_list()?, None)
        }
        (
            "_utils._rebuild_parameter"
            | "_utils._rebuild_parameter_with_state"
            | "_utils._rebuild_device_tensor_from_numpy"
            | "_utils._rebuild_device_tensor_from_cpu_tensor"
            | "Size",
            [data, ..],
        ) => Some(Ok(data.clone())),
        // Plain `pickle.dump` embeds each storage as a whole legacy file.
        ("storage._load_from_bytes", [Value::Bytes(file)]) => {
            Some(load_legacy(file, depth + pickle::EMBEDDING_DEPTH, false))
        }
        _ => None,
    }
}

fn tensor(arguments: &[Value], element: Option<Element>) -> Option<Result<Value, ContainerError>> {
    let [storage, offset, shape, strides, ..] = arguments else { return None };
    let [Value::Bytes(bytes), class] = storage.as_list()? else { return None };
    let element = element.or(storage_type(class).0)?;
    let in_bytes = |count: u64| count.saturating_mul(element.bytes() as u64);
    let (shape, start) = (shape.as_sizes()?, in_bytes(offset.as_u64()?));
    let strides: Vec<u64> = strides.as_sizes()?.into_iter().map(in_bytes).collect();
    let data = bytes.tail(start.min(bytes.len()));
    Some(
        data.and_then(|data| Array::strided(data, element, ByteOrder::Little, &shape, &strides))
            .map(Value::from),
    )
}
