//! Logs, rollouts and tables of scores in Parquet.

use episcope_records::open;
use episcope_testing::{assert_close, items, numbers};

use crate::support::{error_of, expected, file, fixtures, only_rollout, only_run, open_all};
use crate::trackers::assert_points;

#[test]
fn a_log_is_the_same_in_every_compression_encoding_and_index() {
    let (files, expected) = (fixtures("trackers/parquet/logs"), expected("trackers"));
    assert_eq!(files.len(), 9);
    for file in files {
        let run = only_run(&[file]);
        assert_points(&run, &expected["runs"]["dry-wind"]);
        assert_eq!(run.series_names().collect::<Vec<_>>(), ["charts/return", "q_values"]);
    }
}

#[test]
fn a_rollout_is_the_same_in_every_layout() {
    let expected = expected("trackers")["rollout"].take();
    for name in
        ["pandas.parquet", "small_pages.parquet", "shards", "episodes.parquet", "nested.parquet", "lerobot"]
    {
        let rollout = only_rollout(&fixtures(&format!("trackers/parquet/rollouts/{name}")));
        assert_close(&rollout.episodes().all.returns, &numbers(&expected["returns"]), 1e-12, name);
        assert_close(&rollout.episodes().all.lengths, &numbers(&expected["lengths"]), 0.0, name);
        let trace = rollout.trace(2).unwrap();
        assert_eq!((trace.states.len(), trace.actions.len()), (3, 2), "{name}");
        for (channel, values) in trace.states.iter().zip(items(&expected["last_observations"])) {
            assert_close(&channel.values[..7], &numbers(values), 0.0, name);
        }
    }
    let picture = only_rollout(&fixtures("trackers/parquet/rollouts/shards")).frame(0, 2, 6).unwrap();
    assert_close(&picture.pixels[3 * 79..], &numbers(&expected["last_pixel"]), 0.0, "the last pixel");
    let unrewarded = only_rollout(&fixtures("trackers/parquet/unrewarded.parquet"));
    assert_eq!((unrewarded.info().steps, unrewarded.info().has_rewards), (7, false));
}

#[test]
fn a_table_of_scores_is_read_as_in_a_csv() {
    let tables = open_all(&fixtures("trackers/parquet/scores.parquet")).scores;
    assert_eq!(tables.iter().map(|table| &table.method).collect::<Vec<_>>(), ["a2c", "impala"]);
    assert_eq!((&*tables[1].tasks[1].0, &tables[1].tasks[1].1), ("seaquest", &vec![14.0, 15.0, 16.0]));
}

#[test]
fn what_cannot_be_read_is_named() {
    assert!(error_of(&fixtures("trackers/parquet/brotli.parquet")).contains("BROTLI compression"));
    let bytes = fixtures("trackers/parquet/logs/snappy.parquet")[0].data.to_vec().unwrap();
    assert!(error_of(&[file("a.parquet", &bytes[..bytes.len() - 1])]).contains("cut short"));
    let mut damaged = bytes.clone();
    damaged[5..40].fill(0xff);
    assert!(error_of(&[file("a.parquet", &damaged)]).contains("Parquet file is damaged"));

    let mut shards = fixtures("trackers/parquet/rollouts/shards");
    shards[1] = file(&shards[1].path, &bytes);
    assert!(error_of(&shards).contains("00001-of-00002.parquet\", but that has other columns"));
    assert!(open(&shards).rollouts.is_empty());
}

/// One column of 2³¹ rows, in Thrift's compact form: the pages need not exist for the size to be refused.
#[test]
fn an_oversized_table_is_refused_by_its_footer() {
    let rows = b"\x80\x80\x80\x80\x10".as_slice();
    let schema = b"\x15\x02\x19\x2c\x48\x01t\x15\x02\x00\x15\x0a\x25\x00\x18\x01x\x00\x16".as_slice();
    let chunk = b"\x19\x1c\x19\x1c\x26\x08\x1c\x15\x0a\x19\x15\x00\x19\x18\x01x\x15\x00\x16".as_slice();
    let footer =
        [schema, rows, chunk, rows, b"\x16\x02\x16\x02\x26\x08\x00\x00\x16\x02\x16", rows, b"\x00\x00"]
            .concat();
    let bytes = [b"PAR1\x15".as_slice(), &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let error = error_of(&[file("a.parquet", bytes)]);
    assert!(error.contains("number of values in the table exceeds the limit"), "{error}");
}

/// The library itself panics on some of these.
#[test]
fn no_change_to_a_byte_of_a_page_causes_a_panic() {
    let bytes = fixtures("trackers/parquet/logs/pages_2.parquet")[0].data.to_vec().unwrap();
    let footer_len = u32::from_le_bytes(*bytes[bytes.len() - 8..].first_chunk().unwrap()) as usize;
    let is_refused = |&position: &usize| {
        let mut damaged = bytes.clone();
        damaged[position] = 2;
        !open(&[file("a.parquet", damaged)]).errors.is_empty()
    };
    assert!((5..bytes.len() - 8 - footer_len).filter(is_refused).count() > 50);
}
