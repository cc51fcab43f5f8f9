//! Two policies on the same seeds. The interval is over episodes.

use serde::{Deserialize, Serialize};

use super::{Estimate, Score};
use crate::episode::EpisodeTable;
use crate::setting::Form;
use crate::statistics::Summary;

const LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    pub env: String,
    pub policies: [String; 2],
    /// Their positions among the scores.
    pub scores: [usize; 2],
    pub episodes: usize,
    /// The first's return less the second's, with Student's t interval.
    pub difference: Estimate,
    pub higher: usize,
    pub lower: usize,
    /// The seeds on which they differ most, each with the two returns.
    pub largest: Vec<(u64, f64, f64)>,
}

/// The two chosen policies, on every task that both have played.
pub fn compare(scores: &[Score], form: &mut Form) -> Vec<Paired> {
    let played =
        || scores.iter().enumerate().filter(|(_, score)| score.job.is_some() && !score.returns.is_empty());
    let mut names: Vec<_> = played().map(|(_, score)| (score.name.clone(), score.name.clone())).collect();
    names.dedup();
    let rivals = |(_, first): (usize, &'_ Score)| {
        let others = || {
            played()
                .map(|(_, score)| score)
                .filter(|other| other.task == first.task && other.name != first.name)
        };
        let rival =
            others().find(|other| other.place.method != first.place.method).or(others().next_back())?;
        Some((first.name.clone(), rival.name.clone()))
    };
    let Some((first, second)) = played().find_map(rivals) else { return Vec::new() };
    let chosen = form.among("compare", "Policy", names.clone(), Some(&first));
    let other = if chosen.as_ref() == Some(&second) { &first } else { &second };
    let against = form.among("against", "Against", names, Some(other));
    let pair = |(index, first): (usize, &Score)| {
        let (other, _) = played()
            .find(|(_, second)| Some(&second.name) == against.as_ref() && second.task == first.task)?;
        paired(scores, [index, other])
    };
    played().filter(|(_, score)| Some(&score.name) == chosen.as_ref()).filter_map(pair).collect()
}

fn paired(scores: &[Score], positions: [usize; 2]) -> Option<Paired> {
    let [first, second] = positions.map(|position| &scores[position]);
    let (ours, theirs) =
        (first.job?, second.job.filter(|job| first.job.is_some_and(|own| own.horizon == job.horizon))?);
    let start = ours.first_seed.max(theirs.first_seed);
    let pairs = first.returns.get(usize::try_from(start - ours.first_seed).ok()?..)?.iter();
    let pairs = pairs.zip(second.returns.get(usize::try_from(start - theirs.first_seed).ok()?..)?);
    let mut largest: Vec<(u64, f64, f64)> = Vec::new();
    for (seed, (&a, &b)) in (start..).zip(pairs.clone()).filter(|(_, (a, b))| a != b) {
        largest.insert(largest.partition_point(|(_, c, d)| (c - d).abs() >= (a - b).abs()), (seed, a, b));
        largest.truncate(LISTED);
    }
    let table = EpisodeTable { returns: pairs.map(|(a, b)| a - b).collect(), ..EpisodeTable::default() };
    let summary = Summary::of(&table, None)?;
    Some(Paired {
        env: first.task.clone(),
        policies: [first.name.clone(), second.name.clone()],
        scores: positions,
        episodes: summary.episodes,
        difference: Estimate { value: summary.mean, ci95: summary.ci95 },
        higher: table.returns.iter().filter(|&&difference| difference > 0.0).count(),
        lower: table.returns.iter().filter(|&&difference| difference < 0.0).count(),
        largest,
    })
}
