//! Where tests find their data.

pub mod manual;

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Found at run time, since checkouts share their builds. Every crate lies at the same depth.
fn repository() -> PathBuf {
    let own_crate = std::env::var_os("CARGO_MANIFEST_DIR").expect("the tests are run by Cargo");
    Path::new(&own_crate).join("../..")
}

/// A committed file under `tests/fixtures`.
pub fn fixture(relative: &str) -> PathBuf {
    repository().join("tests/fixtures").join(relative)
}

/// A shipped example under `public/examples`.
pub fn example(relative: &str) -> PathBuf {
    repository().join("public/examples").join(relative)
}

/// A path in the reference data, or `None`, with a notice, when that folder is absent.
///
/// # Panics
/// If the folder is absent and `EPISCOPE_REQUIRE_REFERENCE` is set, as it is in CI.
pub fn reference(relative: &str) -> Option<PathBuf> {
    let setting = std::env::var("EPISCOPE_REFERENCE").unwrap_or_else(|_| "../shared/reference".into());
    let root = repository().join(setting);
    if root.is_dir() {
        return Some(root.join(relative));
    }
    let notice = format!("conformance test skipped: no reference data at {}\n", root.display());
    assert!(std::env::var_os("EPISCOPE_REQUIRE_REFERENCE").is_none(), "{notice}");
    // The test harness hides what `eprintln!` prints.
    std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).ok();
    None
}

/// The folder in which `make` installs MuJoCo and the tasks' models.
pub fn mujoco_packages() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache/episcope");
    let folder = std::env::var_os("EPISCOPE_CACHE").map_or_else(usual, PathBuf::from).join("mujoco");
    assert!(folder.is_dir(), "no MuJoCo at {}; `make setup-browser` installs it", folder.display());
    folder
}

pub fn read_json(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The values of an 8-bit picture, by row, column and colour.
pub fn png(path: &Path) -> Vec<u8> {
    let file = std::fs::File::open(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info().expect("a PNG");
    let mut values = vec![0; reader.output_buffer_size().unwrap_or_default()];
    reader.next_frame(&mut values).expect("a whole PNG");
    values
}

/// The items of a JSON list, which must not be empty, so that a loop over them tests something.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().filter(|list| !list.is_empty()).unwrap_or_else(|| panic!("no items in {value}"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Every number in a scalar or a nested list, in order. Booleans count as 0 and 1.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(list) => list.iter().flat_map(numbers).collect(),
        Value::Bool(flag) => vec![f64::from(u8::from(*flag))],
        other => vec![other.as_f64().unwrap_or_else(|| panic!("{other} is not a number"))],
    }
}

pub fn floats(value: &Value) -> Vec<f32> {
    numbers(value).into_iter().map(|number| number as f32).collect()
}

/// Checks that each value is within `tolerance` of the expected one.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(actual: &[T], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}: lengths differ");
    for (index, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        let actual: f64 = actual.into();
        assert!((actual - expected).abs() <= tolerance, "{what}[{index}]: {actual}, expected {expected}");
    }
}
