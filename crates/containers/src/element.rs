//! The types of array elements.

use half::{bf16, f16};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl Element {
    const ALL: [(Self, &'static str, usize); 13] = [
        (Self::Bool, "bool", 1),
        (Self::I8, "int8", 1),
        (Self::I16, "int16", 2),
        (Self::I32, "int32", 4),
        (Self::I64, "int64", 8),
        (Self::U8, "uint8", 1),
        (Self::U16, "uint16", 2),
        (Self::U32, "uint32", 4),
        (Self::U64, "uint64", 8),
        (Self::F16, "float16", 2),
        (Self::BF16, "bfloat16", 2),
        (Self::F32, "float32", 4),
        (Self::F64, "float64", 8),
    ];

    /// The name that NumPy and torch use.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn bytes(self) -> usize {
        Self::ALL[self as usize].2
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// From NumPy's kind letter and size in bytes, as in `f4`.
    pub fn from_kind(kind: char, bytes: u64) -> Option<Self> {
        let family = match kind {
            'b' => "bool",
            'i' => "int",
            'u' => "uint",
            'f' => "float",
            _ => return None,
        };
        Self::ALL.iter().find(|row| row.1.starts_with(family) && row.2 as u64 == bytes).map(|row| row.0)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// The element that `bytes` starts with, which must be whole.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8], order: ByteOrder) -> f64 {
        #[inline(always)]
        fn little<const N: usize>(bytes: &[u8], order: ByteOrder) -> [u8; N] {
            let mut word = bytes.first_chunk().copied().unwrap_or([0; N]);
            if order == ByteOrder::Big {
                word.reverse();
            }
            word
        }
        match self {
            Self::Bool => f64::from(u8::from(little(bytes, order) != [0])),
            Self::I8 => i8::from_le_bytes(little(bytes, order)).into(),
            Self::I16 => i16::from_le_bytes(little(bytes, order)).into(),
            Self::I32 => i32::from_le_bytes(little(bytes, order)).into(),
            Self::I64 => i64::from_le_bytes(little(bytes, order)) as f64,
            Self::U8 => u8::from_le_bytes(little(bytes, order)).into(),
            Self::U16 => u16::from_le_bytes(little(bytes, order)).into(),
            Self::U32 => u32::from_le_bytes(little(bytes, order)).into(),
            Self::U64 => u64::from_le_bytes(little(bytes, order)) as f64,
            Self::F16 => f16::from_le_bytes(little(bytes, order)).into(),
            Self::BF16 => bf16::from_le_bytes(little(bytes, order)).into(),
            Self::F32 => f32::from_le_bytes(little(bytes, order)).into(),
            Self::F64 => f64::from_le_bytes(little(bytes, order)),
        }
    }
}
