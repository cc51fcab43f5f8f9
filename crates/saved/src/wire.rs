//! How format 4 writes values: as postcard does, except that a struct is a record.
//!
//! A record is its fields by rising tag, each as the tag, its length and its value, and then a 0. A reader skips
//! tags that it does not know, and takes a missing field as zero, empty or `None`, so those are not written.

use std::cell::Cell;

/// What a missing field reads as.
static ZEROS: [u8; 128] = [0; 128];

pub trait Wire: Sized {
    fn write(&self, out: &mut Vec<u8>);

    fn read(input: &mut Input) -> Option<Self>;

    fn write_list(items: &[Self], out: &mut Vec<u8>) {
        items.len().write(out);
        items.iter().for_each(|item| item.write(out));
    }

    fn read_list(input: &mut Input) -> Option<Vec<Self>> {
        let count = input.count(size_of::<Self>())?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(Self::read(input)?);
        }
        Some(items)
    }
}

/// Reads a value from the start of `bytes`, and gives the rest.
pub fn take<T: Wire>(bytes: &[u8]) -> Option<(T, &[u8])> {
    // A record of one byte may fill hundreds in memory, but real data has few such.
    let memory = Cell::new(bytes.len().saturating_mul(16).saturating_add(16 << 20).min(isize::MAX as usize));
    let mut input = Input { bytes, memory: &memory };
    Some((T::read(&mut input)?, &bytes[bytes.len() - input.bytes.len()..]))
}

pub struct Input<'a> {
    bytes: &'a [u8],
    /// The bytes that lists may still take up.
    memory: &'a Cell<usize>,
}

impl<'a> Input<'a> {
    fn postcard<T: serde::Deserialize<'a>>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.bytes).ok()?;
        self.bytes = rest;
        Some(value)
    }

    fn count(&mut self, item_size: usize) -> Option<usize> {
        let count = usize::read(self).filter(|&count| count <= self.bytes.len())?;
        self.memory.set(self.memory.get().checked_sub(count.checked_mul(item_size)?)?);
        Some(count)
    }

    pub fn record(&mut self) -> Option<Record<'a>> {
        let mut fields: Vec<(u8, &[u8])> = Vec::new();
        loop {
            match u8::read(self)? {
                0 => return Some(Record { fields, memory: self.memory }),
                tag if fields.last().is_some_and(|last| last.0 >= tag) => return None,
                tag => fields.push((tag, self.postcard()?)),
            }
        }
    }
}

pub struct Record<'a> {
    fields: Vec<(u8, &'a [u8])>,
    memory: &'a Cell<usize>,
}

impl<'a> Record<'a> {
    pub fn field(&self, tag: u8) -> Input<'a> {
        let bytes = self.fields.iter().find(|field| field.0 == tag).map_or(&ZEROS[..], |field| field.1);
        Input { bytes, memory: self.memory }
    }
}

/// Makes a field of what has been written from `start` on.
pub fn close_field(out: &mut Vec<u8>, start: usize, tag: u8) {
    if ZEROS.starts_with(&out[start..]) {
        return out.truncate(start);
    }
    let (end, mut head) = (out.len(), vec![tag]);
    (end - start).write(&mut head);
    out.extend_from_slice(&head);
    out.copy_within(start..end, start + head.len());
    out[start..start + head.len()].copy_from_slice(&head);
}

fn write_postcard(value: &(impl serde::Serialize + ?Sized), out: &mut Vec<u8>) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("numbers and text can always be written");
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                write_postcard(self, out);
            }

            fn read(input: &mut Input) -> Option<Self> {
                input.postcard()
            }

            fn write_list(items: &[Self], out: &mut Vec<u8>) {
                write_postcard(items, out);
            }

            fn read_list(input: &mut Input) -> Option<Vec<Self>> {
                input.postcard()
            }
        }
    )+};
}
numbers!(bool, u8, u16, u32, u64, usize, f32, f64);

impl Wire for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_postcard(self, out);
    }

    fn read(input: &mut Input) -> Option<Self> {
        input.postcard()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        T::write_list(self, out);
    }

    fn read(input: &mut Input) -> Option<Self> {
        T::read_list(input)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.is_some().into());
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut Input) -> Option<Self> {
        if bool::read(input)? { T::read(input).map(Some) } else { Some(None) }
    }
}

macro_rules! tuple {
    ($($index:tt: $type:ident),+) => {
        impl<$($type: Wire),+> Wire for ($($type),+) {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$index.write(out);)+
            }

            fn read(input: &mut Input) -> Option<Self> {
                Some(($($type::read(input)?),+))
            }
        }
    };
}
tuple!(0: A, 1: B);
tuple!(0: A, 1: B, 2: C);

/// Stores the fields of a struct one after another, without tags, so none can be added.
macro_rules! untagged {
    ($type:ty { $($field:ident: $wire:ty),+ $(,)? }) => {
        impl Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $(<$wire>::write(&self.$field, out);)+
            }

            fn read(input: &mut Input) -> Option<Self> {
                Some(Self { $($field: <$wire>::read(input)?),+ })
            }
        }
    };
}

/// Gives each field of a struct its tag and its stored type. Fields that share a tag are stored together.
macro_rules! record {
    ($type:ty { $($tag:literal => $($field:ident: $wire:ty),+;)+ }) => {
        impl Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $(
                    let start = out.len();
                    $(<$wire>::write(&self.$field, out);)+
                    $crate::wire::close_field(out, start, $tag);
                )+
                out.push(0);
            }

            fn read(input: &mut Input) -> Option<Self> {
                let record = input.record()?;
                $(
                    let field = &mut record.field($tag);
                    $(let $field = <$wire>::read(field)?;)+
                )+
                Some(Self { $($($field),+),+ })
            }
        }
    };
}

/// Gives each variant of an enum its number, which is followed by its fields.
macro_rules! variants {
    ($type:ty { $(
        $number:literal => $variant:ident $(($value:ident: $inner:ty))? $({ $($field:ident: $wire:ty),+ })?;
    )+ }) => {
        impl Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($value))? $({ $($field),+ })? => {
                        out.push($number);
                        $(<$inner>::write($value, out);)?
                        $($(<$wire>::write($field, out);)+)?
                    }
                )+}
            }

            fn read(input: &mut Input) -> Option<Self> {
                Some(match u8::read(input)? {
                    $($number => Self::$variant $((<$inner>::read(input)?))? $({ $($field: <$wire>::read(input)?),+ })?,)+
                    _ => return None,
                })
            }
        }
    };
}
pub(crate) use {record, untagged, variants};
