//! The pickle stack machine. It builds a graph and calls nothing.

use std::io::{BufRead, Read};
use std::rc::Rc;

use super::{broken, latin1};
use crate::blob::{Blob, BlobReader};
use crate::{ContainerError, Value, limits};

/// Longer text and bytes stay in the file.
const INLINE_BYTES: u64 = 2048;
const NAME_BYTES: u64 = 1024;
/// Scanning this much long text takes about as long as making a value.
const SCANNED_BYTES_PER_VALUE: u64 = 1024;

#[derive(Clone, Default)]
pub(super) enum Item {
    #[default]
    Missing,
    Leaf(Value),
    /// An index into the graph's nodes.
    Node(usize),
}

/// Something that can hold other items, or that later opcodes can change.
pub(super) enum Node {
    List(Vec<Item>),
    /// Keys and values alternate.
    Dict(Vec<Item>),
    Call(Box<Call>),
    Persistent(Item),
    LongText(Blob),
    /// Long text that turned out to stand for bytes.
    Decoded(Blob),
}

#[derive(Default)]
pub(super) struct Call {
    pub callee: Item,
    pub arguments: Item,
    pub state: Item,
    pub items: Vec<Item>,
    pub pairs: Vec<Item>,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub root: Item,
}

#[derive(Default)]
struct Machine {
    nodes: Vec<Node>,
    stack: Vec<Item>,
    marks: Vec<usize>,
    memo: Vec<Item>,
    made: usize,
    most_values: usize,
}

/// With `first_values`, it stops after so many, and the root holds the entries that were complete by then.
pub(super) fn run(reader: &mut BlobReader, first_values: Option<usize>) -> Result<Graph, ContainerError> {
    if !matches!(reader.next_bytes()?, [0x80, 2..=5]) {
        return Err(ContainerError::NotMine { expected: "a pickle of protocol 2 to 5" });
    }
    let mut machine =
        Machine { most_values: first_values.unwrap_or(limits::PICKLE_VALUES), ..Machine::default() };
    loop {
        match reader.next_bytes()? {
            [b'.'] => return Ok(Graph { root: machine.pop()?, nodes: machine.nodes }),
            [opcode] => match machine.step(opcode, reader) {
                Err(_) if first_values.is_some_and(|most| machine.made > most) => {
                    return Ok(machine.close_root());
                }
                stepped => stepped?,
            },
        }
    }
}

/// An unsigned little-endian number of `N` bytes.
fn unsigned<const N: usize>(reader: &mut BlobReader) -> Result<u64, ContainerError> {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&reader.next_bytes::<N>()?);
    Ok(u64::from_le_bytes(word))
}

fn line(reader: &mut BlobReader) -> Result<String, ContainerError> {
    let mut bytes = Vec::new();
    reader.take(NAME_BYTES).read_until(b'\n', &mut bytes)?;
    match bytes.pop() {
        Some(b'\n') => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        _ if reader.remaining() == 0 => Err(ContainerError::CutShort { format: super::FORMAT }),
        _ => Err(broken("a name has no end")),
    }
}

/// A signed little-endian integer of any length. One beyond 64 bits is rounded to a float.
fn long(bytes: &[u8]) -> Value {
    let Some((&top, rest)) = bytes.split_last() else { return Value::Int(0) };
    if bytes.len() <= 8 {
        Value::Int(rest.iter().rfold(i64::from(top as i8), |sum, &byte| sum << 8 | i64::from(byte)))
    } else {
        Value::Float(rest.iter().rfold(f64::from(top as i8), |sum, &byte| sum * 256.0 + f64::from(byte)))
    }
}

fn bytes(len: u64, reader: &mut BlobReader) -> Result<Value, ContainerError> {
    Ok(if len <= INLINE_BYTES { Blob::from_bytes(reader.next_vec(len)?) } else { reader.window(len)? }.into())
}

/// Python 2's `str`, which holds both names and array data.
fn old_string(len: u64, reader: &mut BlobReader) -> Result<Value, ContainerError> {
    if len > INLINE_BYTES {
        return bytes(len, reader);
    }
    Ok(match String::from_utf8(reader.next_vec(len)?) {
        Ok(text) => Value::Str(text.into()),
        Err(error) => Blob::from_bytes(error.into_bytes()).into(),
    })
}

impl Machine {
    fn step(&mut self, opcode: u8, reader: &mut BlobReader) -> Result<(), ContainerError> {
        let item = match opcode {
            b'N' => Item::Leaf(Value::None),
            0x88 | 0x89 => Item::Leaf(Value::Bool(opcode == 0x88)),
            b'K' => Item::Leaf(Value::Int(unsigned::<1>(reader)? as i64)),
            b'M' => Item::Leaf(Value::Int(unsigned::<2>(reader)? as i64)),
            b'J' => Item::Leaf(Value::Int(i32::from_le_bytes(reader.next_bytes()?).into())),
            b'I' => Item::Leaf(Value::Int(line(reader)?.parse().map_err(broken)?)),
            b'G' => Item::Leaf(Value::Float(f64::from_be_bytes(reader.next_bytes()?))),
            0x8a => Item::Leaf(long(&unsigned::<1>(reader).and_then(|len| reader.next_vec(len))?)),
            0x8b => Item::Leaf(long(&unsigned::<4>(reader).and_then(|len| reader.next_vec(len))?)),
            b'C' => Item::Leaf(bytes(unsigned::<1>(reader)?, reader)?),
            b'B' => Item::Leaf(bytes(unsigned::<4>(reader)?, reader)?),
            0x8e | 0x96 => Item::Leaf(bytes(unsigned::<8>(reader)?, reader)?),
            b'U' => Item::Leaf(old_string(unsigned::<1>(reader)?, reader)?),
            b'T' => Item::Leaf(old_string(unsigned::<4>(reader)?, reader)?),
            0x8c => self.text(unsigned::<1>(reader)?, reader)?,
            b'X' => self.text(unsigned::<4>(reader)?, reader)?,
            0x8d => self.text(unsigned::<8>(reader)?, reader)?,
            // GLOBAL and STACK_GLOBAL
            b'c' => Item::Leaf(Value::Global(format!("{}.{}", line(reader)?, line(reader)?).into())),
            0x93 => match self.pop_many(2)?.as_slice() {
                [Item::Leaf(Value::Str(module)), Item::Leaf(Value::Str(name))] => {
                    Item::Leaf(Value::Global(format!("{module}.{name}").into()))
                }
                _ => return Err(broken("the name of a class is not text")),
            },
            // An empty list, tuple, set or dict
            b']' | b')' | 0x8f => self.add(Node::List(Vec::new())),
            b'}' => self.add(Node::Dict(Vec::new())),
            // TUPLE1 to TUPLE3
            0x85..=0x87 => {
                self.pop_many(usize::from(opcode - 0x84)).map(|items| self.add(Node::List(items)))?
            }
            // A tuple, list, frozenset or dict of all since the mark
            b't' | b'l' | 0x91 => self.pop_marked().map(|items| self.add(Node::List(items)))?,
            b'd' => self.pop_marked().map(|items| self.add(Node::Dict(items)))?,
            // REDUCE, NEWOBJ and NEWOBJ_EX
            b'R' | 0x81 => self.call()?,
            0x92 => self.pop().and_then(|_keywords| self.call())?,
            // OBJ
            b'o' => {
                let mut items = self.pop_marked()?.into_iter();
                let callee = items.next().unwrap_or_default();
                let arguments = self.add(Node::List(items.collect()));
                self.add(Node::Call(Box::new(Call { callee, arguments, ..Call::default() })))
            }
            b'Q' => self.pop().map(|id| self.add(Node::Persistent(id)))?,
            b'h' => self.recall(unsigned::<1>(reader)?)?,
            b'j' => self.recall(unsigned::<4>(reader)?)?,
            // DUP
            b'2' => self.top()?.clone(),
            _ => return self.rearrange(opcode, reader),
        };
        self.count(1)?;
        self.stack.push(item);
        Ok(())
    }

    /// The opcodes that push nothing.
    fn rearrange(&mut self, opcode: u8, reader: &mut BlobReader) -> Result<(), ContainerError> {
        match opcode {
            b'(' if self.marks.len() > 4 * limits::NESTING => return Err(ContainerError::too_deep()),
            b'(' => self.marks.push(self.stack.len()),
            // POP takes a mark if that is on top.
            b'0' if self.marks.last() != Some(&self.stack.len()) => drop(self.pop()?),
            b'0' | b'1' => drop(self.pop_marked()?),
            // APPEND, APPENDS and ADDITEMS
            b'a' => self.pop_many(1).and_then(|items| self.extend(items, false))?,
            b'e' | 0x90 => self.pop_marked().and_then(|items| self.extend(items, false))?,
            // SETITEM and SETITEMS
            b's' => self.pop_many(2).and_then(|items| self.extend(items, true))?,
            b'u' => self.pop_marked().and_then(|items| self.extend(items, true))?,
            // BUILD
            b'b' => {
                let state = self.pop()?;
                if let Some(Node::Call(call)) = self.top_node()? {
                    call.state = state;
                }
            }
            b'q' => self.remember(unsigned::<1>(reader)?, reader.position())?,
            b'r' => self.remember(unsigned::<4>(reader)?, reader.position())?,
            0x94 => self.remember(self.memo.len() as u64, reader.position())?,
            // FRAME and READONLY_BUFFER
            0x95 => drop(reader.window(8)?),
            0x98 => {}
            0x97 => {
                return Err(ContainerError::Unsupported(
                    "a pickle whose buffers were saved apart from it".into(),
                ));
            }
            _ if self.names_joblib() => {
                return Err(ContainerError::Unsupported("a file from joblib.dump".into()));
            }
            _ => {
                return Err(broken(format!(
                    "unknown opcode {opcode:#04x} at byte {}",
                    reader.position() - 1
                )));
            }
        }
        Ok(())
    }

    /// joblib puts raw array data between the opcodes.
    fn names_joblib(&self) -> bool {
        self.memo
            .iter()
            .any(|item| matches!(item, Item::Leaf(Value::Global(name)) if name.starts_with("joblib.")))
    }

    /// The root is at the bottom of the stack, and above it lie the keys and values that await being set.
    fn close_root(mut self) -> Graph {
        let inner_mark = self.marks.iter().find(|&&mark| mark > 1);
        self.stack.truncate(inner_mark.copied().unwrap_or(usize::MAX));
        let is_entry = |pair: &&[Item]| matches!(pair[0], Item::Leaf(Value::Str(_)));
        let pending = self.stack.get(1..).unwrap_or_default().chunks_exact(2).take_while(is_entry);
        let mut entries: Vec<_> = pending.flatten().cloned().collect();
        if let [.., _, Item::Node(_)] = entries[..] {
            entries.truncate(entries.len() - 2);
        }
        self.stack.truncate(1);
        let root = self.extend(entries, true).and_then(|()| self.pop()).unwrap_or_default();
        Graph { root, nodes: self.nodes }
    }

    fn count(&mut self, values: usize) -> Result<(), ContainerError> {
        self.made = self.made.saturating_add(values);
        if self.made > self.most_values {
            return Err(ContainerError::over_limit(
                "the number of values in the pickle",
                limits::PICKLE_VALUES,
            ));
        }
        Ok(())
    }

    fn add(&mut self, node: Node) -> Item {
        self.nodes.push(node);
        Item::Node(self.nodes.len() - 1)
    }

    fn text(&mut self, len: u64, reader: &mut BlobReader) -> Result<Item, ContainerError> {
        Ok(if len > INLINE_BYTES {
            self.add(Node::LongText(reader.window(len)?))
        } else {
            Item::Leaf(Value::Str(Rc::from(String::from_utf8_lossy(&reader.next_vec(len)?))))
        })
    }

    fn call(&mut self) -> Result<Item, ContainerError> {
        let (arguments, callee) = (self.pop()?, self.pop()?);
        if let Item::Leaf(Value::Global(name)) = &callee
            && &**name == "_codecs.encode"
            && let Some(bytes) = self.encoded_bytes(&arguments)?
        {
            return Ok(Item::Leaf(bytes.into()));
        }
        Ok(self.add(Node::Call(Box::new(Call { callee, arguments, ..Call::default() }))))
    }

    /// The bytes that `(text, "latin1")` stands for. They replace long text, so that it is scanned only once.
    fn encoded_bytes(&mut self, arguments: &Item) -> Result<Option<Blob>, ContainerError> {
        let Item::Node(index) = *arguments else { return Ok(None) };
        let Node::List(arguments) = &self.nodes[index] else { return Ok(None) };
        match arguments.first() {
            Some(Item::Leaf(Value::Str(text))) => Ok(Some(latin1::decode(text))),
            Some(&Item::Node(index)) => match &self.nodes[index] {
                Node::LongText(text) => {
                    let text = text.clone();
                    self.count((text.len() / SCANNED_BYTES_PER_VALUE) as usize)?;
                    let bytes = latin1::decode_lazily(&text)?;
                    self.nodes[index] = Node::Decoded(bytes.clone());
                    Ok(Some(bytes))
                }
                Node::Decoded(bytes) => Ok(Some(bytes.clone())),
                _ => Ok(None),
            },
            _ => Ok(None),
        }
    }

    fn extend(&mut self, items: Vec<Item>, are_pairs: bool) -> Result<(), ContainerError> {
        match (self.top_node()?, are_pairs) {
            (Some(Node::List(held)), false) | (Some(Node::Dict(held)), true) => held.extend(items),
            (Some(Node::Call(call)), false) => call.items.extend(items),
            (Some(Node::Call(call)), true) => call.pairs.extend(items),
            _ => return Err(broken("items are added to something that cannot hold them")),
        }
        Ok(())
    }

    fn remember(&mut self, slot: u64, bytes_read: u64) -> Result<(), ContainerError> {
        if slot > bytes_read.min(limits::PICKLE_VALUES as u64) + 256 {
            return Err(broken("a memo index is out of range"));
        }
        let (slot, item) = (slot as usize, self.top()?.clone());
        if slot >= self.memo.len() {
            self.memo.resize(slot + 1, Item::Missing);
        }
        self.memo[slot] = item;
        Ok(())
    }

    fn recall(&self, slot: u64) -> Result<Item, ContainerError> {
        let item = self.memo.get(slot as usize).filter(|item| !matches!(item, Item::Missing));
        item.cloned().ok_or_else(|| broken("it refers to a value that was never stored"))
    }

    fn top(&self) -> Result<&Item, ContainerError> {
        self.stack.last().ok_or_else(missing_operand)
    }

    fn top_node(&mut self) -> Result<Option<&mut Node>, ContainerError> {
        Ok(if let Item::Node(index) = *self.top()? { self.nodes.get_mut(index) } else { None })
    }

    fn pop(&mut self) -> Result<Item, ContainerError> {
        self.stack.pop().ok_or_else(missing_operand)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Item>, ContainerError> {
        let start = self.stack.len().checked_sub(count).ok_or_else(missing_operand)?;
        Ok(self.stack.drain(start..).collect())
    }

    fn pop_marked(&mut self) -> Result<Vec<Item>, ContainerError> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(missing_operand)?)
    }
}

fn missing_operand() -> ContainerError {
    broken("an opcode lacks its operands")
}
