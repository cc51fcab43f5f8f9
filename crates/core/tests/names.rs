use episcope_core::text::{distinct_name, distinct_names};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn all_at_once_paths_get_the_names_that_they_would_alone(paths in proptest::collection::vec("/?([a-c]?/){0,3}[ab]", 0..8)) {
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        prop_assert_eq!(distinct_names(&paths), Vec::from_iter(paths.iter().map(|path| distinct_name(path, &paths))));
    }
}
