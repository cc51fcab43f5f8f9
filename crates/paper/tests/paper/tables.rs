use episcope_figures::table::{Cell, Table};

use crate::compiled;

const ARTICLE: &str = "\\documentclass{article}";

fn table(names: &[String], titles: &[String], size: f64) -> Table {
    let row = |(index, name): (usize, &String)| {
        let mean = -size * (1.0 + index as f64);
        let estimates = titles.iter().map(|_| Cell::Estimate(mean, Some((1.5 * mean, 0.5 * mean)), 2));
        std::iter::once(Cell::Text(name.clone())).chain(estimates).collect()
    };
    let header = std::iter::once("Method".into()).chain(titles.iter().cloned()).collect();
    let mut table = Table { header, rows: names.iter().enumerate().map(row).collect() };
    (1..=titles.len()).for_each(|column| table.mark_best(column, None));
    table
}

fn numbered(name: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{name}{index}")).collect()
}

#[test]
fn a_usual_table_is_one_tabular_that_reads_as_its_names() {
    let latex = table(&["λ=0.95".into(), "a--b <5% & c".into()], &numbered("Task ", 2), 100.0).latex();
    assert_eq!(latex.matches("\\begin{tabular}").count(), 1);
    assert!(latex.contains("\\textbf{\\boldmath $-100.00$} ($-150.00$, $-50.00$)"), "{latex}");
    let folder = tempfile::tempdir().unwrap();
    let text = compiled(
        folder.path(),
        ARTICLE,
        &format!("\\begin{{table}}\\centering {latex}\\caption{{A}}\\end{{table}}"),
    );
    for wanted in ["λ=0.95", "a--b <5% & c", "Task 1 (95% CI)", "−200.00 (−300.00, −100.00)"] {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
}

#[test]
fn tables_of_any_shape_fit_the_page_and_keep_every_number() {
    let long = |word: &str| numbered(&word.repeat(300), 3);
    let mut tables = vec![
        table(&numbered("run ", 120), &numbered("Task ", 1), 1.0),
        table(&numbered("ppo", 3), &numbered("HalfCheetah-v", 40), 12_345.0),
        table(&numbered("ppo", 3), &numbered("T", 5), 1e11),
        table(&numbered("ppo", 3), &numbered("T", 5), 1e300),
    ];
    tables.extend(["W", "m ", "λ", "学", "lr_0.001/"].map(|word| table(&long(word), &long(word), 1e3)));
    tables.extend(
        (1..9).map(|count| table(&numbered(&"Wide name ".repeat(count), 2), &numbered("T", count), 10.0)),
    );
    let folder = tempfile::tempdir().unwrap();
    for (preamble, width) in [
        (ARTICLE, 345.0),
        ("\\documentclass[12pt]{article}", 345.0),
        ("\\documentclass[twocolumn]{article}", 229.5),
    ] {
        let body: String = tables.iter().map(|table| table.latex_within(width) + "\\clearpage\n").collect();
        let text = compiled(folder.path(), preamble, &body);
        assert_eq!(text.matches("−24690.00").count(), 40);
        assert!(text.contains("run 119"));
    }
}

#[test]
fn every_character_compiles_within_the_width_that_is_allowed_for_it() {
    let letters = ('\0'..'\u{460}').chain('\u{2000}'..'\u{2300}').chain(['★', '学', '😀', '\u{10ffff}']);
    let names: Vec<_> = letters.map(|letter| letter.to_string().repeat(24)).collect();
    let body: String = names
        .chunks(30)
        .map(|names| table(names, &numbered("T", 2), 1.0).latex() + "\\clearpage\n")
        .collect();
    let commands = ["\\input{absent}", "\\end{document}", "[1pt] !` ?` ``", "*"].map(String::from);
    let folder = tempfile::tempdir().unwrap();
    let text = compiled(folder.path(), ARTICLE, &(body + &table(&commands, &[], 1.0).latex()));
    assert!(text.contains("[U+5B66]") && text.contains("\\end{document}") && text.contains("ωω"));
}
