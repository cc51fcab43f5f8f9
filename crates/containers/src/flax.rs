//! Flax's MessagePack: nested maps, with each array as an extension value.

use rmpv::Value as Packed;
use rmpv::decode::{Error, read_value_with_max_depth};

use crate::blob::Blob;
use crate::{Array, ByteOrder, ContainerError, Element, Value, limits};

const FORMAT: &str = "Flax file";
const MOST_BYTES: u64 = 256 << 20;
/// Arrays are extension values, so a real file has a few values for each layer.
const MOST_VALUES: usize = 1 << 20;
const ARRAY: i8 = 1;
const SCALAR: i8 = 3;

/// A map whose first key is text, soon followed by an array's type.
pub(crate) fn recognises(head: &[u8]) -> bool {
    matches!(head, [0x81..=0x8f, 0xa1..=0xbf, ..] | [0xde, _, _, 0xa1..=0xbf, ..])
        && [b"float", b"int32"].iter().any(|word| head.windows(word.len()).any(|window| window == *word))
}

pub fn load(file: &Blob) -> Result<Value, ContainerError> {
    if file.len() > MOST_BYTES {
        return Err(ContainerError::over_limit("the size of a Flax file", "256 MiB"));
    }
    convert(parse(&file.to_vec()?)?)
}

/// Refuses a file of very many small values before they are all in memory.
struct Counted<'a> {
    bytes: &'a [u8],
    reads: usize,
}

impl std::io::Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.reads += 1;
        if self.reads > MOST_VALUES {
            return Err(ContainerError::over_limit("the number of values in a Flax file", MOST_VALUES).into());
        }
        self.bytes.read(buffer)
    }
}

fn parse(bytes: &[u8]) -> Result<Packed, ContainerError> {
    // The decoder counts two levels for each container.
    read_value_with_max_depth(&mut Counted { bytes, reads: 0 }, 2 * limits::NESTING).map_err(|error| {
        match error {
            Error::DepthLimitExceeded => ContainerError::too_deep(),
            Error::InvalidMarkerRead(cause) | Error::InvalidDataRead(cause) => match cause.kind() {
                std::io::ErrorKind::UnexpectedEof => ContainerError::CutShort { format: FORMAT },
                _ => cause.into(),
            },
        }
    })
}

fn convert(packed: Packed) -> Result<Value, ContainerError> {
    Ok(match packed {
        Packed::Map(pairs) => {
            let pair = |(key, value)| Ok::<_, ContainerError>((convert(key)?, convert(value)?));
            Value::Dict(pairs.into_iter().map(pair).collect::<Result<_, _>>()?)
        }
        Packed::Array(items) => Value::List(items.into_iter().map(convert).collect::<Result<_, _>>()?),
        Packed::Ext(ARRAY | SCALAR, payload) => array(&payload)?,
        Packed::String(text) => Value::Str(text.as_str().unwrap_or_default().into()),
        Packed::Boolean(flag) => Value::Bool(flag),
        Packed::Nil => Value::None,
        other => other.as_f64().map_or_else(|| Value::opaque("msgpack.ExtType"), Value::Float),
    })
}

/// The payload is MessagePack again: a shape, a type's name, and the bytes in C order.
fn array(payload: &[u8]) -> Result<Value, ContainerError> {
    let broken = || ContainerError::broken(FORMAT, "an array's shape, type and bytes do not agree");
    let Packed::Array(parts) = parse(payload)? else { return Err(broken()) };
    let Ok([Packed::Array(sizes), name, Packed::Binary(bytes)]) = <[Packed; 3]>::try_from(parts) else {
        return Err(broken());
    };
    let element = match name.as_str().ok_or_else(broken)? {
        "float16" => Element::F16,
        "bfloat16" => Element::BF16,
        "float32" => Element::F32,
        "float64" => Element::F64,
        "int32" => Element::I32,
        "int64" => Element::I64,
        _ => return Ok(Value::opaque("numpy.ndarray")),
    };
    let shape: Vec<u64> = sizes.iter().map(Packed::as_u64).collect::<Option<_>>().ok_or_else(broken)?;
    let len = bytes.len() as u64;
    let array = Array::packed(Blob::from_bytes(bytes), element, ByteOrder::Little, &shape)?;
    if array.count() * element.bytes() as u64 == len { Ok(array.into()) } else { Err(broken()) }
}
