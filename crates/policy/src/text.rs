//! The small text files beside a policy, however an editor saved them.

use episcope_formats::ByteOrder;
use episcope_formats::sniff::utf16_byte_order;

pub fn decode(bytes: &[u8]) -> String {
    let text = match utf16_byte_order(bytes) {
        Some(order) => {
            let unit = if order == ByteOrder::Little { u16::from_le_bytes } else { u16::from_be_bytes };
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
        }
        None => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
