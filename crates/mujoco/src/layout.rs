//! Where the fields of `mjModel` and `mjData` lie. `tools/mujoco_tables.py` writes the table from MuJoCo's headers.
//! It holds on every 64-bit system, since the structs use no type whose size differs among them.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Double,
    Float,
    Int,
    Long,
    Byte,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::Double | Self::Long => 8,
            Self::Float | Self::Int => 4,
            Self::Byte => 1,
        }
    }
}

pub struct Field {
    pub is_in_data: bool,
    pub number: Number,
    /// Whether the struct points to the values, or holds them.
    pub is_pointer: bool,
    pub offset: usize,
    /// Their product is the length. Each is a number, or the name of one of the model's sizes.
    pub shape: Vec<&'static str>,
}

static FIELDS: LazyLock<HashMap<&str, Field>> =
    LazyLock::new(|| crate::rows(include_str!("layout.txt")).map(parse).collect());

fn parse(row: Vec<&'static str>) -> (&'static str, Field) {
    let number = match row[2].trim_end_matches('*') {
        "double" => Number::Double,
        "float" => Number::Float,
        "int" => Number::Int,
        "long" => Number::Long,
        "byte" => Number::Byte,
        other => unreachable!("the table has no type {other}"),
    };
    let offset = row[3].parse().expect("an offset is a number");
    let is_pointer = row[2].ends_with('*');
    (row[0], Field { is_in_data: row[1] == "data", number, is_pointer, offset, shape: row[4..].to_vec() })
}

/// # Panics
/// If MuJoCo has none of this name.
pub fn field(name: &str) -> &'static Field {
    FIELDS.get(name).unwrap_or_else(|| panic!("MuJoCo has no {name}"))
}
