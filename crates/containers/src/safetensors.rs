//! safetensors files. Only the header is read here.

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;

use crate::blob::Blob;
use crate::{Array, ByteOrder, ContainerError, Element, Value};

const FORMAT: &str = "safetensors file";

pub fn load(file: &Blob) -> Result<Value, ContainerError> {
    let cut_short = |_| ContainerError::CutShort { format: FORMAT };
    let broken = |error| ContainerError::broken(FORMAT, error);
    let header_bytes = u64::from_le_bytes(file.bytes_at(0)?);
    let header = file.slice(8, header_bytes).map_err(cut_short)?.to_vec()?;
    let header: serde_json::Map<_, _> = serde_json::from_slice(&header).map_err(broken)?;
    let body = file.tail(8 + header_bytes)?;
    let mut entries = Vec::new();
    for (name, entry) in header.into_iter().filter(|(name, _)| name != "__metadata__") {
        let tensor: TensorInfo = serde_json::from_value(entry).map_err(broken)?;
        let Some(element) = element(tensor.dtype) else {
            entries.push((name, Value::opaque("safetensors.Tensor")));
            continue;
        };
        let (start, end) = tensor.data_offsets;
        let data = body.slice(start as u64, end.saturating_sub(start) as u64).map_err(cut_short)?;
        let shape: Vec<u64> = tensor.shape.iter().map(|&len| len as u64).collect();
        let array = Array::packed(data.clone(), element, ByteOrder::Little, &shape)?;
        if array.count() * element.bytes() as u64 != data.len() {
            return Err(ContainerError::broken(FORMAT, format!("\"{name}\" does not fill its bytes")));
        }
        entries.push((name, array.into()));
    }
    Ok(Value::dict(entries))
}

fn element(dtype: Dtype) -> Option<Element> {
    Some(match dtype {
        Dtype::BOOL => Element::Bool,
        Dtype::U8 => Element::U8,
        Dtype::I8 => Element::I8,
        Dtype::U16 => Element::U16,
        Dtype::I16 => Element::I16,
        Dtype::U32 => Element::U32,
        Dtype::I32 => Element::I32,
        Dtype::U64 => Element::U64,
        Dtype::I64 => Element::I64,
        Dtype::F16 => Element::F16,
        Dtype::BF16 => Element::BF16,
        Dtype::F32 => Element::F32,
        Dtype::F64 => Element::F64,
        _ => return None,
    })
}
