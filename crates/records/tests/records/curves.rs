//! Compares smoothing and bands with pandas, NumPy and SciPy.

use episcope_core::choice::Choice;
use episcope_core::curves::{Centre, Curve, Overlap, Spread, aggregate};
use episcope_testing::{assert_close, items, numbers};

use crate::support::expected;

const EVERYTHING: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

fn runs() -> Vec<Curve> {
    let expected = &expected("logs")["curves"];
    let pairs = items(&expected["xs"]).iter().zip(items(&expected["ys"]));
    pairs.map(|(x, y)| Curve { x: numbers(x), y: numbers(y) }).collect()
}

#[test]
fn runs_with_different_steps_are_combined() {
    let expected = &expected("logs")["curves"];
    for (&centre, &spread) in Centre::ALL.iter().cycle().zip(Spread::ALL) {
        let group = aggregate(&runs(), centre, spread, EVERYTHING);
        assert_eq!(group.centre.x, numbers(&expected["grid"]));
        assert_close(&group.centre.y, &numbers(&expected[centre.name()]), 1e-12, centre.name());
        assert_close(
            &[group.low, group.high].concat(),
            &numbers(&expected[spread.name()]),
            1e-7,
            spread.name(),
        );
    }
}

#[test]
fn a_short_run_is_not_extended() {
    let curves =
        [Curve { x: vec![0.0, 1.0], y: vec![0.0, 0.0] }, Curve { x: vec![0.0, 2.0], y: vec![4.0, 4.0] }];
    let group = aggregate(&curves, Centre::Mean, Spread::Range, EVERYTHING);
    assert_eq!(group.centre.y, [2.0, 2.0, 4.0]);
    assert_eq!(group.shared_range, Some((0.0, 1.0)));
}

#[test]
fn smoothing_is_an_unbiased_exponential_average() {
    assert_close(
        &runs()[0].smoothed(0.6).y,
        &numbers(&expected("logs")["curves"]["smoothed"]),
        1e-12,
        "smoothed",
    );
}

#[test]
fn an_overlap_can_be_sorted_or_hidden() {
    let curve = Curve { x: vec![1.0, 2.0, 3.0, 2.0], y: vec![1.0, 2.0, 3.0, 4.0] };
    assert_eq!(curve.clone().with_overlap(Overlap::Sort).y, [1.0, 2.0, 4.0, 3.0]);
    assert_eq!(curve.with_overlap(Overlap::Hide).y, [1.0, 4.0]);
}
