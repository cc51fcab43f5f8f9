//! The small text files beside a policy, however an editor saved them.

use episcope_containers::sniff::{decode_utf16, utf16_byte_order};

pub fn decode(bytes: &[u8]) -> String {
    let text = match utf16_byte_order(bytes) {
        Some(order) => decode_utf16(bytes, order),
        None => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
