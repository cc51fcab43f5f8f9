//! Files to which `pickle.dump` was called once or many times.

use episcope_containers::blob::Blob;
use episcope_containers::{ContainerError, Value, pickle};
use episcope_core::text::counted;

use crate::error::Result;
use crate::notes::Notes;

/// Several dumps become a list.
pub(crate) fn load(file: &Blob, notes: &mut Notes) -> Result<Value> {
    let mut reader = file.reader();
    let mut dumps = vec![pickle::load_next(&mut reader)?];
    while reader.remaining() > 0 {
        let left = reader.remaining();
        match pickle::load_next(&mut reader) {
            Ok(dump) => dumps.push(dump),
            Err(error @ ContainerError::OverLimit { .. }) => return Err(error.into()),
            Err(error) => {
                notes.say(format!("skipped the last {}: {error}", counted(left as usize, "byte")));
                break;
            }
        }
    }
    Ok(if dumps.len() == 1 { dumps.remove(0) } else { Value::List(dumps.into()) })
}
