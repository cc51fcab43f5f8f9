//! The start of a pickle, by which a checkpoint is told from a rollout.

use std::cell::Cell;
use std::rc::Rc;

use episcope_containers::blob::{Blob, ReadAt};
use episcope_containers::pickle::load_start;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Counted(Vec<u8>, Rc<Cell<usize>>);

impl ReadAt for Counted {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        self.1.set(self.1.get() + buffer.len());
        self.0.read_at(offset, buffer)
    }
}

fn text(bytes: &[u8]) -> Vec<u8> {
    [b"X", &(bytes.len() as u32).to_le_bytes()[..], bytes].concat()
}

/// `{"first": 7, "rest": rest}`
fn dict(rest: &[u8]) -> Vec<u8> {
    [&b"\x80\x02}("[..], &text(b"first"), b"K\x07", &text(b"rest"), rest, b"u."].concat()
}

#[test]
fn little_of_a_huge_pickle_is_read() {
    let (huge, len) = (vec![b'K'; 16 << 20], (16u32 << 20).to_le_bytes());
    let list = [b"](", &huge[..], b"e"].concat();
    let bytes = [b"B", &len[..], &huge].concat();
    let bytes_of_protocol_2 = [&b"c_codecs\nencode\n"[..], &text(&huge), &text(b"latin1"), b"\x86R"].concat();
    for rest in [list, bytes, bytes_of_protocol_2] {
        let read = Rc::new(Cell::new(0));
        let start = load_start(&Blob::uncached(Counted(dict(&rest), read.clone()))).expect("a pickle");
        assert!(start.get("first").is_some() && read.get() < 1 << 16, "{} bytes were read", read.get());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_first_entries_are_kept_wherever_it_stops(padding in 0..40usize, in_batches: bool) {
        let array = [&b"cnumpy\ndtype\n"[..], &text(b"f4"), b"\x89\x88\x87R(K\x03", &text(b"<"), b"NNNtb"].concat();
        let steps = if in_batches { [b"(", &array.repeat(1500)[..], b"e"].concat() } else { [&array[..], b"a"].concat().repeat(1500) };
        let rest = [&b"]"[..], &b"Na".repeat(padding), &steps].concat();
        prop_assert!(load_start(&Blob::from_bytes(dict(&rest))).is_ok_and(|start| start.get("first").is_some()));
    }
}
