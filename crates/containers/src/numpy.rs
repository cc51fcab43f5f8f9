//! NumPy's `.npy` and `.npz` files, and its arrays and scalars inside pickles.

use npyz::{DType, NpyHeader, Order};

use crate::archive::Archive;
use crate::array::packed_strides;
use crate::blob::Blob;
use crate::{Array, ByteOrder, ContainerError, Element, Object, Value, inflate, limits, pickle};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const FORMAT: &str = "NumPy array";
const HEADER_BYTES: u64 = 1 << 16;
/// The header parser's time doubles with each level of brackets.
const HEADER_NESTING: usize = 8;

/// Reads an `.npz` file as a dict.
pub fn load_npz(file: &Blob) -> Result<Value, ContainerError> {
    let archive = Archive::open(file)?;
    inflate::check_ratio(file.len(), archive.inflated_size())?;
    let mut entries = Vec::new();
    for name in archive.names() {
        if let Some(key) = name.strip_suffix(".npy") {
            entries.push((key.to_owned(), load_npy(&archive.member(&name)?)?));
        }
    }
    Ok(Value::dict(entries))
}

/// Reads an `.npy` file. An array of records becomes a dict of arrays, and one of objects a list.
pub fn load_npy(file: &Blob) -> Result<Value, ContainerError> {
    Npy::get().map_err(|problem| ContainerError::Io(problem.cause))?(file)
}

episcope_core::part!(Npy, "the NumPy reader", read_npy as fn(&Blob) -> Result<Value, ContainerError>);

fn read_npy(file: &Blob) -> Result<Value, ContainerError> {
    if !file.head(MAGIC.len())?.starts_with(MAGIC) {
        return Err(ContainerError::NotMine { expected: "a NumPy array" });
    }
    let header_bytes = match file.bytes_at(6)? {
        [1] => 10 + u64::from(u16::from_le_bytes(file.bytes_at(8)?)),
        _ => 12 + u64::from(u32::from_le_bytes(file.bytes_at(8)?)),
    };
    if header_bytes > HEADER_BYTES {
        return Err(ContainerError::over_limit("the array's header", format!("{HEADER_BYTES} bytes")));
    }
    let header = file.slice(0, header_bytes)?.to_vec()?;
    check_header(&header[10..])?;
    let header = NpyHeader::from_reader(header.as_slice()).map_err(|error| {
        ContainerError::broken(FORMAT, error.to_string().lines().next().unwrap_or_default())
    })?;
    let body = file.tail(header_bytes)?;
    if header.uses_pickled_array() {
        return pickle::load(&body);
    }
    let dtype = header.dtype();
    let strides = packed_strides(header.shape(), item_bytes(&dtype)?, header.order() == Order::Fortran);
    view(&body, &dtype, header.shape(), &strides)
}

/// Refuses what would make the header's parser slow or overflow its arithmetic.
fn check_header(text: &[u8]) -> Result<(), ContainerError> {
    let (mut depth, mut quote) = (0usize, None);
    for &byte in text.iter().skip_while(|&&byte| byte != b'{') {
        match (quote, byte) {
            (None, b'\'' | b'"') => quote = Some(byte),
            (Some(_), b'\\') => {
                return Err(ContainerError::Unsupported("a field name with a backslash".into()));
            }
            (Some(open), _) if open == byte => quote = None,
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > HEADER_NESTING {
            return Err(ContainerError::over_limit("the nesting of the array's header", HEADER_NESTING));
        }
    }
    let text = String::from_utf8_lossy(text);
    let shape = text.rsplit_once("'shape'").and_then(|(_, rest)| rest.split_once(')')).unwrap_or_default().0;
    let mut sizes = shape.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let count = sizes.try_fold(1u64, |count, digits| count.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    let absurd = || ContainerError::broken(FORMAT, "its shape has more elements than any file can hold");
    count.map(drop).ok_or_else(absurd)
}

fn item_bytes(dtype: &DType) -> Result<u64, ContainerError> {
    let bytes =
        dtype.num_bytes().ok_or_else(|| ContainerError::broken(FORMAT, "its elements are absurdly large"))?;
    Ok(bytes as u64)
}

fn view(body: &Blob, dtype: &DType, shape: &[u64], strides: &[u64]) -> Result<Value, ContainerError> {
    match dtype {
        DType::Plain(name) => {
            let name = name.to_string();
            let (order, code) = name.split_at_checked(1).unwrap_or_default();
            Plain::parse(code, order).view(body.clone(), shape, strides)
        }
        DType::Array(len, inner) => {
            view(body, inner, &[shape, &[*len]].concat(), &[strides, &[item_bytes(inner)?]].concat())
        }
        DType::Record(fields) => {
            let (mut entries, mut offset) = (Vec::new(), 0u64);
            for field in fields {
                let column = view(&body.tail(offset.min(body.len()))?, &field.dtype, shape, strides)?;
                entries.push((&field.name, column));
                offset = offset.saturating_add(item_bytes(&field.dtype)?);
            }
            Ok(Value::dict(entries))
        }
    }
}

/// A dtype without fields.
struct Plain {
    kind: char,
    size: u64,
    order: ByteOrder,
}

impl Plain {
    fn parse(code: &str, order: &str) -> Self {
        let mut letters = code.chars();
        let order = if order == ">" { ByteOrder::Big } else { ByteOrder::Little };
        Self { kind: letters.next().unwrap_or('?'), size: letters.as_str().parse().unwrap_or(0), order }
    }

    fn from_pickle(dtype: &Value) -> Option<Self> {
        let Value::Object(dtype) = dtype else { return None };
        let order = dtype.state.as_list().and_then(|state| state.get(1)?.as_str()).unwrap_or("<");
        Some(Self::parse(dtype.arguments.first()?.as_str()?, order))
    }

    fn view(&self, data: Blob, shape: &[u64], strides: &[u64]) -> Result<Value, ContainerError> {
        match Element::from_kind(self.kind, self.size) {
            Some(element) => Ok(Array::strided(data, element, self.order, shape, strides)?.into()),
            None if self.kind == 'U' && shape.is_empty() => {
                let bytes = data.head(self.size.min(1 << 12) as usize * 4)?;
                let codes = bytes.chunks_exact(4).map(|unit| Element::U32.decode(unit, self.order) as u32);
                let text: String = codes.take_while(|&code| code != 0).filter_map(char::from_u32).collect();
                Ok(Value::Str(text.into()))
            }
            None => Ok(Value::opaque("numpy.ndarray")),
        }
    }

    fn view_packed(&self, data: &Value, shape: &[u64], fortran: bool) -> Result<Value, ContainerError> {
        let data = match data {
            Value::Bytes(bytes) => Blob::clone(bytes),
            // Python 2 has one type for text and bytes.
            Value::Str(text) => Blob::from_bytes(text.as_bytes().to_vec()),
            _ => return Ok(Value::opaque("numpy.ndarray")),
        };
        self.view(data, shape, &packed_strides(shape, self.size, fortran))
    }
}

/// The array or scalar that a pickled call to NumPy stands for, if it is one.
pub(crate) fn rebuild(call: &Object) -> Option<Result<Value, ContainerError>> {
    // JAX wraps NumPy's own function, arguments and state.
    if let (true, [Value::Global(function), _, state, ..]) =
        (call.class.starts_with("jax."), &call.arguments[..])
    {
        return rebuild(&Object { class: function.clone(), state: state.clone(), ..Object::default() });
    }
    let function = call.class.strip_prefix("numpy.")?.rsplit('.').next()?;
    Some(match (function, call.arguments.as_slice()) {
        ("_reconstruct", _) => {
            let [.., shape, dtype, fortran, data] = call.state.as_list()? else { return None };
            let (shape, dtype) = (shape.as_sizes()?, Plain::from_pickle(dtype)?);
            match data {
                Value::List(_) if shape.len() == 1 => Ok(data.clone()),
                Value::List(items) if shape.len() <= limits::AXES => nest(items, &shape),
                _ => dtype.view_packed(data, &shape, fortran.as_bool()?),
            }
        }
        ("_frombuffer", [data, dtype, shape, order, rest @ ..]) => {
            let (shape, dtype) = (shape.as_sizes()?, Plain::from_pickle(dtype)?);
            match (order.as_str()?, rest, data) {
                ("K", [axis_order], Value::Bytes(data)) => {
                    // The shape is that of the stored bytes, and is then transposed.
                    let (axes, strides) = (axis_order.as_sizes()?, packed_strides(&shape, dtype.size, false));
                    let pick = |sizes: &[u64]| -> Option<Vec<u64>> {
                        axes.iter().map(|&axis| sizes.get(usize::try_from(axis).ok()?).copied()).collect()
                    };
                    dtype.view(Blob::clone(data), &pick(&shape)?, &pick(&strides)?)
                }
                (order, ..) => dtype.view_packed(data, &shape, order == "F"),
            }
        }
        ("scalar", [dtype, data]) => match Plain::from_pickle(dtype)?.view_packed(data, &[], false) {
            Ok(Value::Array(array)) => Value::scalar(&array),
            other => other,
        },
        _ => return None,
    })
}

/// Gives the flat items of an object array their shape. NumPy lists them in C order.
fn nest(items: &[Value], shape: &[u64]) -> Result<Value, ContainerError> {
    match (shape, items) {
        ([], [item]) => Ok(item.clone()),
        ([_, ..], []) => Ok(Value::List([].into())),
        ([len, inner @ ..], _) if (items.len() as u64).is_multiple_of(*len) => {
            let rows = items.chunks(items.len() / *len as usize).map(|row| nest(row, inner));
            Ok(Value::List(rows.collect::<Result<_, _>>()?))
        }
        _ => Err(ContainerError::broken(FORMAT, "its shape does not match its number of objects")),
    }
}
