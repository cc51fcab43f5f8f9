//! Requirements as people type them.

use episcope_workspace::{Gate, OptionValue, Options, Outcome, Status};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::{Tab, block_on, cartpole, options};

fn requiring(text: &str) -> Options {
    Options(vec![("require", OptionValue::List(vec![text.into()]))])
}

/// Each of its episodes returns 12.
fn outcome() -> Outcome {
    block_on(Tab::with(vec![cartpole()]).evaluate_with(&options("discount=0.5"))).expect("it runs")
}

fn status(outcome: &Outcome, text: &str) -> Status {
    let judge = |gate: Gate| block_on(gate.judge(outcome, true, None, &Options::default())).status();
    Gate::read(&requiring(text), false).map_or(Status::Unjudged, judge)
}

fn runner() -> TestRunner {
    TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })
}

#[test]
fn a_requirement_holds_just_when_its_comparison_does() {
    let outcome = outcome();
    let bounds = prop_oneof![Just(12.0), -20.0..20.0, any::<i32>().prop_map(f64::from)];
    let cases = (0..6usize, bounds, "[ \t\u{a0}]{0,2}", any::<bool>());
    let check = |(relation, bound, gap, is_scientific): (usize, f64, String, bool)| {
        let all = [
            (">=", 12.0 >= bound),
            (">", 12.0 > bound),
            ("<=", 12.0 <= bound),
            ("<", 12.0 < bound),
            ("==", 12.0 == bound),
            ("!=", 12.0 != bound),
        ];
        let ((sign, holds), number) =
            (all[relation], if is_scientific { format!("{bound:e}") } else { bound.to_string() });
        let found = status(&outcome, &format!("{gap}mean{gap}{sign}{gap}{number}{gap}"));
        prop_assert_eq!(found, if holds { Status::Passed } else { Status::Failed });
        Ok(())
    };
    runner().run(&cases, check).unwrap();
}

#[test]
fn no_text_without_a_figure_passes() {
    let outcome = outcome();
    let check = |text: String| {
        prop_assert_eq!(status(&outcome, &text), Status::Unjudged);
        Ok(())
    };
    runner().run(&"[<>=!≥≤% .,+−eé0-9\\n-]{0,12}", check).unwrap();
}

#[test]
fn figures_go_by_their_names_in_the_json() {
    let outcome = outcome();
    for text in [
        "summary.mean == 12",
        "Mean ≥ −5",
        "ci95[0] = 12",
        "ci95.high == 12",
        "mean.low >= 12",
        "worst_5_percent == 12",
        "mean_length == 12",
        "std == 0",
        "success_rate == 100%",
        "success.rate >= 1",
        // Wilson's interval for three of three starts at 0.4385.
        "success_rate.low > 43.8%",
        "metrics.success_rate.low < 0.439",
        "failed_rate == 0",
        "ends.time_limit == 1",
        "ends.pole_fell_left == 0",
        "measures.discounted_return == 1.99951171875",
    ] {
        assert_eq!(status(&outcome, text), Status::Passed, "{text}");
    }
    for text in [
        "",
        "mean",
        "maen >= 1",
        "mean => 1",
        "mean >= 1,5",
        "mean >= 1 000",
        "mean != nan",
        "mean < inf",
        "1 < mean",
        "mean > 1 and std < 1",
        "mean - std > 1",
        "mean > 5%",
        "success_rate <= 90",
        "ci95 > 1",
        "median.low > 1",
        "difference > 0",
    ] {
        assert_eq!(status(&outcome, text), Status::Unjudged, "{text}");
    }
}
