//! What is exported goes through the programs that a paper does: pdflatex and Poppler.
#![allow(clippy::unwrap_used)]

mod figures;
mod tables;

use std::path::Path;
use std::process::Command;

/// What a program prints.
fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output =
        output.unwrap_or_else(|error| panic!("{program}: {error}; `make setup-browser` installs it"));
    let [printed, complaints] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{program}: {printed}{complaints}");
    assert!(program == "pdflatex" || complaints.is_empty(), "{program}: {complaints}");
    printed
}

/// Compiles an article with this preamble and body, in which nothing may stick out or be missing. Gives its text.
fn compiled(folder: &Path, preamble: &str, body: &str) -> String {
    let article = format!("{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n");
    std::fs::write(folder.join("paper.tex"), article).unwrap();
    run(folder, "pdflatex", &["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]);
    let log = String::from_utf8_lossy(&std::fs::read(folder.join("paper.log")).unwrap()).into_owned();
    let is_fault =
        |line: &&str| ["Overfull", "Missing character", "Warning"].iter().any(|word| line.contains(word));
    assert_eq!(log.lines().filter(is_fault).collect::<Vec<_>>(), [""; 0]);
    run(folder, "pdftotext", &["-layout", "paper.pdf", "-"])
}
