//! Whatever is written is read back.

use episcope_containers::blob::Blob;
use episcope_containers::checksum::masked_crc32c;
use episcope_containers::{json, numpy, pickle};
use episcope_core::curves::Curve;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

fn number() -> impl Strategy<Value = f64> {
    prop_oneof![
        proptest::num::f64::NORMAL,
        (-999_999_999_999i64..999_999_999_999, 0..12)
            .prop_map(|(digits, decimals)| digits as f64 / 10f64.powi(decimals)),
    ]
}

/// Each record is an `Event` with a step and one `simple_value`, tagged `r`.
fn event_file(points: &[(u8, f32)]) -> Vec<u8> {
    let record = |&(step, value): &(u8, f32)| {
        let payload =
            [&[0x10, step, 0x2a, 10, 0x0a, 8, 0x0a, 1, b'r', 0x15][..], &value.to_le_bytes()].concat();
        let with_checksum = |bytes: &[u8]| [bytes, &masked_crc32c(bytes).to_le_bytes()].concat();
        [with_checksum(&(payload.len() as u64).to_le_bytes()), with_checksum(&payload)].concat()
    };
    points.iter().flat_map(record).collect()
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_table_gives_back_its_numbers_exactly(
        values in vec(number(), 1..20),
        (separator, mark) in select(&[(",", "."), ("\t", "."), (";", "."), (";", ","), (" ", ".")][..]),
        ending in select(&["\n", "\r\n", "\r", "\n\n"][..]),
        title in select(&["", "A title\n", "# A comment, with 2 commas, and more\n"][..]),
    ) {
        let row = |(step, value): (usize, &f64)| format!("{step}{separator}{}{ending}", format!("{value:?}").replace('.', mark));
        let text = format!("{title}step{separator}reward{ending}{}", values.iter().enumerate().map(row).collect::<String>());
        prop_assert_eq!(curve(&only_run(&[file("a.csv", text)]), "reward").y, values);
    }

    #[test]
    fn a_vector_in_a_cell_gives_back_its_numbers(
        values in vec(number(), 2..6),
        gap in select(&[", ", " ", "\n  "][..]),
        (open, close) in select(&[("[", "]"), ("tensor([", "], dtype=torch.float64)"), ("array([[", "]])")][..]),
    ) {
        let cell = values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(gap);
        let rollout = only_rollout(&[file("a.csv", format!("obs,reward\n\"{open}{cell}{close}\",1\n"))]);
        prop_assert_eq!(rollout.trace(0).unwrap().states.iter().map(|state| state.values[0]).collect::<Vec<_>>(), values);
    }

    #[test]
    fn flags_and_numbers_cut_the_same_episodes(episodes in vec(vec(1..100i32, 1..6), 1..6), by_number: bool) {
        let mut text = String::new();
        for (number, rewards) in episodes.iter().enumerate() {
            for (step, reward) in (1..).zip(rewards) {
                let mark = if by_number { format!("\"episode\": {number}") } else { format!("\"done\": {}", step == rewards.len()) };
                text += &format!(",{{\"action\": 0, \"reward\": {reward}, {mark}}}");
            }
        }
        let returns: Vec<f64> = episodes.iter().map(|rewards| rewards.iter().sum::<i32>().into()).collect();
        prop_assert_eq!(only_rollout(&[file("a.json", format!("[{}]", &text[1..]))]).table().returns, returns);
    }

    #[test]
    fn an_event_file_cut_anywhere_gives_its_whole_records(points in vec((0..128u8, -1e6f32..1e6), 1..10), cut in 0..300usize) {
        let bytes = event_file(&points);
        let record_bytes = bytes.len() / points.len();
        let len = cut.clamp(record_bytes, bytes.len());
        let whole = points[..len / record_bytes].iter().map(|&(step, value)| (step.into(), value.into()));
        prop_assert_eq!(curve(&only_run(&[file("events", &bytes[..len])]), "r"), whole.collect::<Curve>());
    }

    #[test]
    fn json_strings_are_left_alone(text in "(NaN|-?Infinity|[\"\\\\\n a-c]){0,8}") {
        let document = format!("[NaN, {}, -Infinity]", serde_json::Value::from(text.as_str()));
        prop_assert_eq!(json::parse(&document).unwrap(), serde_json::json!([null, text, null]));
    }

    #[test]
    fn an_array_is_read_in_either_order(rows in 1..90usize, columns in 1..90usize, fortran: bool) {
        let mut header = String::from_utf8_lossy(&crate::hostile::npy_header("<u4", &format!("({rows}, {columns})"))[10..]).into_owned();
        if fortran {
            header = header.replace("False", "True ");
        }
        let stored = (0..rows * columns).map(|at| if fortran { at % rows * columns + at / rows } else { at } as u32);
        let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
        let file = Blob::from_bytes(start.into_iter().chain(stored.flat_map(u32::to_le_bytes)).collect());
        let values = numpy::load_npy(&file).unwrap().as_array().unwrap().to_f64().unwrap();
        prop_assert!(values.into_iter().eq((0..rows * columns).map(|at| at as f64)));
    }

    #[test]
    fn a_pickle_gives_back_its_numbers_and_bytes(float in number(), int: i64, bytes in vec(any::<u8>(), 0..3000)) {
        let latin1: String = bytes.iter().map(|&byte| char::from(byte)).collect();
        let content = [
            &b"\x80\x02(G"[..], &float.to_be_bytes(), b"\x8a\x08", &int.to_le_bytes(), b"c_codecs\nencode\nX",
            &(latin1.len() as u32).to_le_bytes(), latin1.as_bytes(), b"X\x06\0\0\0latin1\x86Rt.",
        ];
        let value = pickle::load(&Blob::from_bytes(content.concat())).unwrap();
        let [first, second, episcope_containers::Value::Bytes(third)] = value.as_list().unwrap() else { panic!("{value:?}") };
        prop_assert_eq!((first.as_f64(), second.as_f64(), third.to_vec().unwrap()), (Some(float), Some(int as f64), bytes));
    }

    #[test]
    fn reducing_a_curve_keeps_the_extremes_of_every_pixel(values in vec(-1e3..1e3f64, 64..=64), shift in 0..4u32) {
        let curve: Curve = values.iter().enumerate().map(|(x, &y)| (x as f64, y)).collect();
        let width = 2usize << shift;
        let reduced = curve.reduced((0.0, 64.0), width);
        prop_assert!(reduced.len() <= 4 * width && reduced.x.is_sorted());
        for pixel in values.chunks(64 / width) {
            for extreme in [f64::min, f64::max] {
                prop_assert!(reduced.y.contains(&pixel.iter().copied().reduce(extreme).unwrap()));
            }
        }
    }
}
