//! The small text files beside a policy, with whatever line ends an editor gave them.

pub fn decode(bytes: &[u8]) -> String {
    episcope_containers::text::decode(bytes).replace("\r\n", "\n").replace('\r', "\n")
}
