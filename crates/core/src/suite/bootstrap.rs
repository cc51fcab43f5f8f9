//! rliable's figures, with its percentile intervals from a bootstrap that redraws runs within each task.

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use super::aggregate::{Aggregated, Strata};
use crate::statistics::mean;

/// Says how often each of `counts.len()` runs is taken.
type Draw<'a> = &'a mut dyn FnMut(&mut [u32]);

/// `statistics` fills in its values, for the runs that `Draw` gives it. The seed is fixed, so results repeat.
fn bootstrap(
    count: usize,
    resamples: usize,
    mut statistics: impl FnMut(Draw, &mut [f64]),
) -> Vec<Aggregated> {
    let (mut values, mut row) = (vec![0.0; count], vec![0.0; count]);
    statistics(&mut |counts| counts.fill(1), &mut values);
    let mut rng = Pcg32::new(0xcafe_f00d_d15e_a5e5, 0);
    let mut draw = |counts: &mut [u32]| {
        counts.fill(0);
        (0..counts.len())
            .for_each(|_| counts[((u64::from(rng.next_u32()) * counts.len() as u64) >> 32) as usize] += 1);
    };
    let mut samples = vec![Vec::with_capacity(resamples); count];
    for _ in 0..resamples {
        statistics(&mut draw, &mut row);
        samples.iter_mut().zip(&row).for_each(|(sample, value)| sample.push(*value));
    }
    let estimate = |(value, mut sample): (f64, Vec<f64>)| Aggregated {
        value,
        ci95: None,
        bootstrap: (resamples > 0).then(|| (quantile(&mut sample, 0.025), quantile(&mut sample, 0.975))),
    };
    values.into_iter().zip(samples).map(estimate).collect()
}

/// NumPy's default, linear quantile.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let position = share * (values.len() - 1) as f64;
    let (_, &mut below, higher) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = higher.iter().copied().reduce(f64::min).unwrap_or(below);
    below + (above - below) * position.fract()
}

/// With one run of every task there is nothing to redraw.
fn resamples_for(strata: &Strata, wanted: usize) -> usize {
    if strata.iter().any(|runs| runs.len() > 1) { wanted } else { 0 }
}

/// The IQM, the median and the mean of the tasks' means, and the optimality gap.
pub fn aggregates(strata: &Strata, resamples: usize) -> [Aggregated; 4] {
    // A resample only weights the scores, so they are sorted once.
    let mut sorted: Vec<(f64, usize)> = strata.iter().flatten().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total = sorted.len() as u32;
    let (kept_from, kept_to) = (total / 4, total - total / 4);
    let (mut counts, mut means, mut up_to) =
        (vec![0; sorted.len()], vec![0.0; strata.len()], vec![0; sorted.len() + 1]);

    let estimates = bootstrap(4, resamples_for(strata, resamples), |draw, values| {
        let mut rest = &mut counts[..];
        for (runs, mean) in strata.iter().zip(&mut means) {
            let own;
            (own, rest) = rest.split_at_mut(runs.len());
            draw(own);
            *mean = runs.iter().zip(&*own).map(|(score, &count)| score * f64::from(count)).sum::<f64>()
                / runs.len() as f64;
        }
        let (mut middle, mut capped) = (0.0, 0.0);
        for (rank, &(score, position)) in sorted.iter().enumerate() {
            let (before, after) = (up_to[rank], up_to[rank] + counts[position]);
            middle += score * f64::from(after.clamp(kept_from, kept_to) - before.clamp(kept_from, kept_to));
            capped += score.min(1.0) * f64::from(after - before);
            up_to[rank + 1] = after;
        }
        let average = mean(&means);
        values.copy_from_slice(&[
            middle / f64::from(kept_to - kept_from),
            quantile(&mut means, 0.5),
            average,
            1.0 - capped / f64::from(total),
        ]);
    });
    [0, 1, 2, 3].map(|at| estimates[at])
}

/// The probability of improvement over all tasks, and on each.
pub fn improvement(first: &Strata, second: &Strata, resamples: usize) -> (Aggregated, Vec<f64>) {
    let sorted = |runs: &Vec<f64>| {
        let mut runs = runs.clone();
        runs.sort_unstable_by(f64::total_cmp);
        runs
    };
    // For each run of the first: how many of the second it beats, and how many it does not lose to.
    let ranks = |(ours, theirs): (&Vec<f64>, Vec<f64>)| {
        let rank = |score: &f64| {
            (theirs.partition_point(|other| other < score), theirs.partition_point(|other| other <= score))
        };
        (ours.iter().map(rank).collect::<Vec<_>>(), theirs.len())
    };
    let tasks: Vec<_> = first.iter().zip(second.iter().map(sorted)).map(ranks).collect();
    let most = first.iter().chain(second).map(Vec::len).max().unwrap_or(0);
    let (mut counts, mut up_to) = (vec![0; most], vec![0; most + 1]);
    let resamples = resamples_for(first, resamples_for(second, resamples));
    let of_task = |(ranks, rivals): &(Vec<(usize, usize)>, usize)| {
        ranks.iter().map(|(beaten, met)| (beaten + met) as f64).sum::<f64>()
            / (2 * rivals * ranks.len()) as f64
    };
    let whole = bootstrap(1, resamples, |draw, values| {
        let mut sum = 0.0;
        for (ranks, rivals) in &tasks {
            draw(&mut counts[..*rivals]);
            (0..*rivals).for_each(|rank| up_to[rank + 1] = up_to[rank] + counts[rank]);
            draw(&mut counts[..ranks.len()]);
            let doubled = ranks
                .iter()
                .zip(&counts)
                .map(|(&(beaten, met), &count)| f64::from(count) * f64::from(up_to[beaten] + up_to[met]));
            sum += doubled.sum::<f64>() / (2 * rivals * ranks.len()) as f64;
        }
        values[0] = sum / tasks.len() as f64;
    })[0];
    (whole, tasks.iter().map(of_task).collect())
}
