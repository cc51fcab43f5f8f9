//! The pages of `docs/` that are written from the code.

use std::path::PathBuf;

fn path(page: &str) -> PathBuf {
    crate::repository().join("docs").join(page)
}

pub fn read(page: &str) -> String {
    std::fs::read_to_string(path(page)).unwrap_or_else(|error| panic!("docs/{page}: {error}"))
}

/// Checks that the committed page is `text`. With `EPISCOPE_REWRITE` set, it first makes it so.
#[track_caller]
pub fn assert_current(page: &str, text: &str) {
    if std::env::var_os("EPISCOPE_REWRITE").is_some() {
        std::fs::write(path(page), text).unwrap_or_else(|error| panic!("docs/{page}: {error}"));
    }
    let committed = read(page);
    let change = text.lines().zip(committed.lines()).find(|(now, was)| now != was);
    assert!(committed == text, "docs/{page} is out of date, so run `make reference`; first at {change:?}");
}

/// Text that Markdown shows as it is, apart from `code`.
pub fn prose(text: &str) -> String {
    text.replace('*', r"\*").replace('<', r"\<").replace("://", r"\://")
}

pub fn code_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{}`", name.as_ref()))).join(", ")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line =
        |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "));
    let body: String = rows.into_iter().map(line).collect();
    format!("{}{}|\n{body}", line(header.map(String::from)), "|---".repeat(N))
}
