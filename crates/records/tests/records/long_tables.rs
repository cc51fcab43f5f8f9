//! A table that was parsed in parts, and a rollout of many interleaved environments.

use episcope_containers::unpack::unpack;
use episcope_records::export::rollout_npz;
use episcope_records::{Opened, open, open_entries, read_ahead};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{file, only_rollout};

const ODD_ROWS: [&str; 9] = [
    "",
    "7,,ppo,",
    "8,nan,sac,1",
    "Total,5,ppo,1",
    "9,1,\"a\n3,4,b,5\n\",2",
    "step,return,algo,loss",
    "1,2,3,4",
    "5,oops,a,1",
    "1,2",
];

fn outcome(opened: &Opened) -> String {
    format!("{:?} {:?} {:?} {:?}", opened.logs, opened.log_files, opened.errors, opened.skipped)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parts_give_the_table_that_one_reader_would(
        odd in vec((0..60usize, select(&ODD_ROWS[..])), 0..3),
        ending in select(&["\n", "\r\n"][..]),
        mark in select(&["", "\u{feff}"][..]),
        parts in 2..6u32,
    ) {
        let row = |step: usize| format!("{step},{},{},{}", step as f64 / 7.0, ["ppo", "sac"][step / 25 % 2], ["", "0.5"][step / 40]);
        let mut rows: Vec<_> = (0..60).map(row).collect();
        odd.iter().for_each(|&(place, text)| rows.insert(place, text.into()));
        let files = [file("log.csv", format!("{mark}step,return,algo,loss{ending}{}{ending}", rows.join(ending)))];
        let ahead: Vec<_> = (0..parts).filter_map(|part| read_ahead(&files[0], part, parts)).collect();
        if odd.is_empty() {
            prop_assert_eq!(ahead.iter().map(|stretch| stretch.rows).sum::<usize>(), 60);
        }
        prop_assert_eq!(outcome(&open_entries(unpack(&files), &|_| Default::default(), &ahead)), outcome(&open(&files)));
    }
}

#[test]
fn long_runs_of_bare_numbers_give_the_table_that_quoted_cells_do() {
    let cells = |step: usize| match step {
        1500 => [step.to_string(), String::new(), "nan".into()],
        30_000 => [step.to_string(), "1e-3".into(), "2 ".into()],
        _ => [step.to_string(), (step as f64 / -7.0).to_string(), format!("{:e}", step as f64 / 3.0)],
    };
    for (ending, gap) in [("\n", ""), ("\r\n", "\r\n")] {
        let table = |quote: &str| {
            let row = |step: usize| cells(step).map(|cell| format!("{quote}{cell}{quote}")).join(",");
            let rows = (0..40_000)
                .map(|step| format!("{step},{}{ending}{}", row(step), [gap, ""][usize::from(step != 9)]));
            open(&[file(
                "log.csv",
                format!(",step,return,loss{ending}{}Total,1,1,1,1{ending}", String::from_iter(rows)),
            )])
        };
        let bare = table("");
        assert_eq!(bare.logs[0].blocks[0].series[0].values[39_999], 39_999.0 / -7.0);
        assert!(outcome(&bare) == outcome(&table("\"")));
    }
}

#[test]
fn parts_that_follow_each_other_are_not_parsed_again() {
    let files = [file(
        "log.csv",
        format!("step,return\r\n{}", String::from_iter((0..40).map(|step| format!("{step},1\r\n")))),
    )];
    let mut ahead: Vec<_> = (0..3).filter_map(|part| read_ahead(&files[0], part, 3)).collect();
    ahead.iter_mut().for_each(|stretch| stretch.columns[1].numbers.fill(2.0));
    let opened = open_entries(unpack(&files), &|_| Default::default(), &ahead);
    assert_eq!(opened.logs[0].blocks[0].series[0].values, [2.0; 40]);
}

#[test]
fn interleaved_environments_are_saved_each_with_its_own_steps() {
    let (envs, steps) = (12, 6);
    let value = |step: usize, env: usize| (100 * env + step) as f64;
    let flat = (0..steps * envs)
        .map(|row| (row / envs, row % envs))
        .map(|(step, env)| format!("{env},{0},-{0},1,{1}\n", value(step, env), step % 3 == 2));
    let table = file("flat.csv", format!("env_id,obs,action,reward,done\n{}", flat.collect::<String>()));
    let grid = |cell: &dyn Fn(usize, usize) -> serde_json::Value| {
        serde_json::Value::from_iter(
            (0..steps).map(|step| Vec::from_iter((0..envs).map(|env| cell(step, env)))),
        )
    };
    let nested = serde_json::json!({
        "obs": grid(&|step, env| vec![value(step, env), 0.5].into()),
        "action": grid(&|step, env| (-value(step, env)).into()),
        "reward": grid(&|_, _| 1.into()),
        "done": grid(&|step, _| (step % 3 == 2).into()),
    });
    for original in [table, file("nested.json", nested.to_string())] {
        let copy =
            only_rollout(&[file("copy.npz", rollout_npz(&only_rollout(&[original]), None).unwrap().0)]);
        let mut seen: Vec<_> = (0..2 * envs).map(|episode| copy.trace(episode).unwrap()).collect();
        seen.sort_by(|a, b| a.states[0].values[0].total_cmp(&b.states[0].values[0]));
        for (episode, trace) in seen.iter().enumerate() {
            let expected = [0, 1, 2].map(|step| value(episode % 2 * 3 + step, episode / 2));
            assert_eq!(trace.states[0].values[..3], expected);
            assert_eq!(trace.actions[0].values, expected.map(|value| -value));
        }
    }
}
