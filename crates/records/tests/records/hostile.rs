//! Files that ask for far more than they hold.

use episcope_records::open;

use crate::support::*;

pub fn npy_header(dtype: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

#[test]
fn a_pickle_that_names_os_system_runs_nothing() {
    let files = fixtures("rollouts/same/os_system.pkl");
    assert!(files[0].data.to_vec().unwrap().windows(6).any(|word| word == b"system"));
    assert_eq!(only_rollout(&files).table().len(), 3);
    assert!(!std::path::Path::new("pickle-was-executed").exists());
}

#[test]
fn bombs_absurd_shapes_and_cycles_are_refused_by_name() {
    for (path, cause) in [
        ("logs/bomb.zip", "exceeds the limit of 1100 to 1"),
        ("logs/nested.gz", "nesting of archives"),
        ("rollouts/absurd.hdf5", "exceeds the limit of 1100 to 1"),
        ("rollouts/absurd.pt", "does not fit"),
        ("rollouts/cyclic.hdf5", "nesting of groups"),
        ("rollouts/cyclic.pkl", "contains itself"),
        ("rollouts/shared.pkl", "repetition of shared data"),
    ] {
        let error = error_of(&fixtures(path));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_array_larger_than_its_file_is_refused() {
    for shape in ["(1000000000000,)", "(4294967296, 4294967296, 4294967296)", "(1000000000000, 0)"] {
        assert!(error_of(&[file("rewards.npy", npy_header("<f8", shape))]).contains("shape"));
    }
    let header = br#"{"rewards":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4]}}"#;
    let content = [&(header.len() as u64).to_le_bytes()[..], header, &[0; 4]].concat();
    assert!(error_of(&[file("a.safetensors", content)]).contains("does not fit"));
}

#[test]
fn deep_nesting_is_refused() {
    let pickle = [&b"\x80\x04]"[..], &[0x85; 100_000], b"."].concat();
    assert!(error_of(&[file("a.pkl", pickle)]).contains("nesting"));
    assert!(error_of(&[file("a.json", "[".repeat(100_000))]).contains("nesting"));
    let cell = format!("step,reward\n1,{}2{}\n", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(return_points(&only_run(&[file("a.csv", cell)])), [(1.0, 2.0)]);
}

#[test]
fn a_table_that_is_nearly_all_gaps_is_refused() {
    let text: String = (0..10_000).map(|row| format!("{{\"key {row}\": 1}}\n")).collect();
    assert!(error_of(&[file("a.jsonl", text)]).contains("share of empty cells"));
}

#[test]
fn one_bad_file_leaves_the_others_working() {
    let cut = fixtures("rollouts/same/flat.npz")[0].data.head(300).unwrap();
    let opened = open(&[file("cut.npz", cut), file("a.csv", "step,reward\n1,2\n")]);
    assert_eq!(opened.errors[0].to_string(), "cut.npz: the zip file is cut short");
    assert_eq!(opened.logs.len(), 1);
}
