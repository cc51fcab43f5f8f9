//! Tables and JSON as people, spreadsheets and crashes leave them.

use crate::support::*;

const CLEAN: &str = "step,reward,loss\n1000,-1.5,0.25\n2000,1234.125,0.5\n";
const POINTS: [(f64, f64); 2] = [(1000.0, -1.5), (2000.0, 1234.125)];

/// Checks that the content reads as the clean table, and gives the warnings.
#[track_caller]
fn same_as_clean(content: impl AsRef<[u8]>) -> Vec<String> {
    let run = only_run(&[file("a.csv", content)]);
    assert_eq!(return_points(&run), POINTS);
    run.warnings
}

#[test]
fn byte_order_marks_are_honoured() {
    let marked = format!("\u{feff}{CLEAN}");
    same_as_clean(&marked);
    same_as_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    same_as_clean(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn the_separator_is_found_and_letter_case_is_ignored() {
    for separator in [",", "\t", ";", "|", "   ", " , "] {
        assert_eq!(same_as_clean(CLEAN.replace(',', separator)), [""; 0]);
    }
    same_as_clean(CLEAN.to_uppercase());
}

#[test]
fn decimal_commas_and_groups_of_digits_are_read() {
    same_as_clean("step;reward\n1000;-1,5\n2000;1234,125\n");
    same_as_clean("step;reward\n1.000;-1,5\n2.000;1.234,125\n");
    same_as_clean("step,reward\n\"1,000\",(1.5)\n\"2,000\",\"1,234.125\"\n");
    same_as_clean("step\treward\n1 000\t−1,5\n2 000\t1234,125\n");
}

#[test]
fn a_number_that_can_be_read_in_two_ways_is_named() {
    let asked = episcope_records::open(&[file("a.csv", "step,reward\n1,2\n\"1,234\",3\n")]).questions;
    assert!(asked[0].1.text.contains("\"1,234\" on line 3"));
    assert!(error_of(&[file("a.csv", "step,reward\n1,2,5\n2,3,5\n")]).contains("decimal commas"));
    assert_eq!(return_points(&only_run(&[file("a.csv", "step;reward\n1;1,234\n")])), [(1.0, 1.234)]);
}

#[test]
fn blank_lines_are_passed_over_whatever_the_line_ending() {
    for ending in ["\n\n", "\r\n\r\n", "\r", "\r\r\n", "\n,,\n", "\n  \n"] {
        assert_eq!(same_as_clean(CLEAN.replace('\n', ending)), [""; 0]);
    }
}

#[test]
fn titles_comments_and_totals_are_counted() {
    for title in
        ["Results of run 3\n", "Results,,\n\n", "# lr=0.1, gamma=0.99\n", "Seed,3\n", "sep=,\n", "[run 1]\n"]
    {
        assert_says(&same_as_clean(format!("{title}{CLEAN}")), "skipped 1 line above the table");
    }
    assert_says(&same_as_clean(format!("{CLEAN}Total,1232.625,0.75\n")), "1 row of totals");
    assert_says(&same_as_clean(format!("{CLEAN}#3000,7,7\n")), "1 row with a comment");
    assert_says(
        &same_as_clean(format!("{CLEAN}3000,oops,7\n")),
        "1 cell of text among the numbers of \"reward\"",
    );
}

#[test]
fn a_cut_last_row_is_dropped_but_a_whole_one_is_not() {
    assert_says(&same_as_clean(format!("{CLEAN}3000,12")), "cut short");
    assert_eq!(same_as_clean(CLEAN.trim_end()), [""; 0]);
    same_as_clean(format!("{CLEAN}\0\0\0\0"));
}

#[test]
fn a_row_with_too_many_cells_is_dropped_except_from_torchbeast() {
    assert_says(
        &same_as_clean(format!("{CLEAN}3000,4000,1,2\n")),
        "1 row with more cells than the header (first at line 4)",
    );
    let logs = file("logs.csv", "# _tick,step,mean_episode_return\n0,1000,-1.5\n1,2000,1234.125,7\n");
    let fields = file("fields.csv", "_tick,step,mean_episode_return\n_tick,step,mean_episode_return,queue\n");
    assert_eq!(return_points(&only_run(std::slice::from_ref(&logs))), POINTS);
    assert_eq!(curve(&only_run(&[fields, logs]), "queue").y, [7.0]);
}

#[test]
fn messages_count_lines_as_an_editor_does() {
    for ending in ["\n", "\r\n"] {
        let text = format!("Title\n{CLEAN}\n3000,4000,1,2\n").replace('\n', ending);
        assert_says(&same_as_clean(text), "first at line 6");
    }
}

#[test]
fn a_long_table_is_whole_across_chunks_and_after_an_odd_row() {
    let rows =
        |range: std::ops::Range<u32>| range.map(|row| format!("{row},{row}.5\r\n")).collect::<String>();
    let text = format!("step,reward\r\n{}80000,\"80000.5\"\r\n{}", rows(0..80_000), rows(80_001..80_010));
    let points = return_points(&only_run(&[file("a.csv", text)]));
    assert!(points.into_iter().eq((0..80_010).map(|row| (f64::from(row), f64::from(row) + 0.5))));
}

#[test]
fn a_repeated_header_is_matched_by_name() {
    same_as_clean("step,reward\n1000,-1.5\nloss,Reward,step\n0.5,1234.125,2000\n");
}

#[test]
fn python_reprs_are_numbers() {
    for repr in [
        "tensor(-1.5)",
        "tensor([-1.5000], device='cuda:0', grad_fn=<AddBackward0>)",
        "np.float32(-1.5)",
        "[-1.5]",
        "(-1.5,)",
        "array([[-1.5]], dtype=float32)",
        "tf.Tensor(-1.5, shape=(), dtype=float32)",
    ] {
        assert_eq!(same_as_clean(format!("step,reward\n1000,\"{repr}\"\n2000,1234.125\n")), [""; 0]);
    }
}

#[test]
fn an_unnamed_first_column_is_an_index() {
    let run = only_run(&[file("a.csv", ",step,reward\n0,1000,-1.5\n1,2000,1234.125\n")]);
    assert_eq!(run.info().series, ["reward"]);
}

#[test]
fn a_table_without_a_header_keeps_its_first_row() {
    let run = only_run(&[file("a.txt", "1.5\n2.5\n")]);
    assert_eq!(return_points(&run), [(0.0, 1.5), (1.0, 2.5)]);
    for start in ["Results\n", "n/a,9,0.1\n"] {
        let run = only_run(&[file("monitor.csv", format!("{start}1.5,9,0.2\n2.5,9,0.3\n"))]);
        assert_eq!(curve(&run, "r").y, [1.5, 2.5]);
    }
}

#[test]
fn a_header_alone_is_no_table() {
    for text in ["step,reward\n", "step,reward,1\n"] {
        assert_eq!(episcope_records::open(&[file("a.csv", text)]).skipped.len(), 1);
    }
}

#[test]
fn rows_that_an_open_quote_swallows_are_counted() {
    let text = "step,reward,note\n1000,-1.5,a\n2000,1234.125,\"b\n3000,1,c\n4000,1,d\n";
    assert_says(&same_as_clean(text), "skipped 2 lines inside quoted text");
}

#[test]
fn json_is_read_however_it_is_laid_out() {
    let (first, second) = (r#"{"step": 1000, "reward": -1.5}"#, r#"{"step": 2000, "reward": 1234.125}"#);
    for text in [
        format!("[{first},\n{second}]"),
        format!("{first}{second}"),
        format!("```json\n{first}\n{second}\n```\n"),
        r#"{"step": {"1": 2000, "0": 1000}, "reward": {"0": -1.5, "1": 1234.125}}"#.into(),
        format!("{first}\n{second}").replace(", ", ",\n"),
        r#"{"columns": ["step", "reward"], "data": [[1000, -1.5], [2000, 1234.125]]}"#.into(),
    ] {
        assert_eq!(same_as_clean(text), [""; 0]);
    }
    let rollout = only_rollout(&[file("a.json", "{\"steps\": [\n{\"action\": 1, \"reward\": 2}\n]}")]);
    assert_eq!(rollout.info().warnings, [""; 0]);
}

#[test]
fn gaps_are_not_zeros() {
    same_as_clean(format!("{CLEAN}3000,,1\n4000,nan,1\n5000,-inf,1\n6000,null,1\n"));
    let lines = ["-1.5", "1234.125", "NaN", "-Infinity", "null"].iter().zip(1..);
    let text: String =
        lines.map(|(reward, row)| format!("{{\"step\": {row}000, \"reward\": {reward}}}\n")).collect();
    same_as_clean(&text);
    assert_says(
        &same_as_clean(format!("{text}{{\"step\": 6000, \"rew")),
        "1 line of damaged or unfinished JSON",
    );
}

#[test]
fn prose_and_settings_are_not_tables() {
    for text in [
        "lr: 0.001\ngamma: 0.99\n",
        "# Notes\n\nWe ran 3 seeds, then 5.\nIt took 2 days.\n",
        "import gym\nx = 1\n",
    ] {
        assert_eq!(episcope_records::open(&[file("a.txt", text)]).skipped.len(), 1, "{text}");
    }
}
