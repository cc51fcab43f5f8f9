//! Summaries against NumPy and SciPy, and the properties of bins and sorted rows.

use episcope_core::episode::EpisodeTable;
use episcope_core::findings::Filter;
use episcope_core::histogram::Histogram;
use episcope_core::request::Chunker;
use episcope_core::statistics::{Rate, Summary};
use episcope_testing::{assert_close, fixture, items, numbers, read_json};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn table(returns: Vec<f64>) -> EpisodeTable {
    let blank = EpisodeTable::blank(returns.len(), 1);
    EpisodeTable { returns, ..blank }
}

#[test]
fn summaries_match_numpy_and_scipy() {
    let recorded = read_json(&fixture("statistics.json"));
    for case in items(&recorded["cases"]) {
        let summary = Summary::of(&table(numbers(&case["values"])), None).unwrap();
        let actual = serde_json::to_value(&summary).unwrap();
        assert_eq!(summary.ci95.is_none(), case["ci95"].is_null());
        for key in ["mean", "ci95", "std", "q1", "median", "q3", "iqm", "worst_5_percent"] {
            if !case[key].is_null() {
                assert_close(&numbers(&actual[key]), &numbers(&case[key]), 1e-7, key);
            }
        }
    }
    for case in items(&recorded["wilson"]) {
        let [successes, trials, low, high] =
            ["successes", "trials", "low", "high"].map(|key| numbers(&case[key])[0]);
        let interval = Rate::of(successes as usize, trials as usize).ci95;
        assert_close(&[interval.0, interval.1], &[low, high], 1e-12, "Wilson's interval");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_bar_opens_exactly_the_episodes_that_it_counts(values in vec(-1e3..1e3f64, 1..200), scale in -6..12, whole: bool) {
        let scaled = values.iter().map(|value| value * 10f64.powi(scale));
        let table = table(scaled.map(|value| if whole { value.round() } else { value }).collect());
        let histogram = Histogram::of(&[&table.returns], 30).unwrap();
        prop_assert_eq!(histogram.counts[0].iter().sum::<u32>() as usize, table.len());
        for (edges, count) in histogram.edges.windows(2).zip(&histogram.counts[0]) {
            let filter = Filter::of_returns(edges[0], edges[1]);
            let rows = (0..table.len() as u32).filter(|&row| filter.keeps(&table, row, &|_| ""));
            prop_assert_eq!(rows.count(), *count as usize);
        }
    }

    #[test]
    fn chunks_cover_each_episode_once(episodes in 1..100_000u32, workers in 1..17usize, seconds in 0.0..1.0f64) {
        let (mut chunker, mut covered) = (Chunker::new(episodes, workers, 64), 0);
        while let Some((first, count)) = chunker.take() {
            prop_assert_eq!(first, covered);
            covered += count;
            chunker.record(count, seconds);
        }
        prop_assert_eq!(covered, episodes);
    }
}
