//! Which starts lead to a bad outcome. The best rule on one component is found on every other episode, and is
//! reported only if it holds on the rest, so it is tested once however many rules were tried.

use std::ops::Range;

use super::{Evidence, Filter, Finding, Group, StartPlot, share, signed};
use crate::episode::Channel;
use crate::histogram::Histogram;
use crate::text::{brief, counted, grouped};

pub const FEWEST_STARTS: usize = 30;
pub const MOST_STARTS: usize = 20_000;
/// Of each outcome. With fewer, not even a perfect rule could be told from chance.
const FEWEST_OF_A_KIND: usize = 8;
/// The chance of a finding where the start has no effect.
const FALSE_ALARMS: f64 = 1e-4;
/// A rule with two ends must separate this much better than one with one.
const PRICE_OF_A_SECOND_END: f64 = 1.15;

#[derive(Clone, Copy, Default)]
struct Tally {
    episodes: usize,
    marked: usize,
}

impl Tally {
    fn sum(tallies: &[Self]) -> Self {
        let add = |sum: Self, one: &Self| Self {
            episodes: sum.episodes + one.episodes,
            marked: sum.marked + one.marked,
        };
        tallies.iter().fold(Self::default(), add)
    }

    fn without(self, part: Self) -> Self {
        Self { episodes: self.episodes - part.episodes, marked: self.marked - part.marked }
    }

    fn rate(self) -> f64 {
        self.marked as f64 / self.episodes as f64
    }
}

/// One component of the starts, in bins with round edges.
struct Binned<'a> {
    channel: &'a Channel,
    edges: Vec<f64>,
    bins: Vec<u8>,
    /// Of each bin: among the episodes that find a rule, and among those that check it.
    halves: [Vec<Tally>; 2],
}

impl<'a> Binned<'a> {
    fn of(channel: &'a Channel, marks: &[bool]) -> Option<Self> {
        let values =
            channel.values.get(..marks.len()).filter(|own| own.iter().all(|value| value.is_finite()))?;
        let edges = Histogram::of(&[values], if values.len() < 200 { 12 } else { 24 })?.edges;
        // Differences that do not show in the printed digits are rounding errors.
        if edges.len() < 3 || edges[1] - edges[0] < 1e-7_f64.max(2e-4 * edges[0].abs()) {
            return None;
        }
        let bin = |value: &f64| edges.partition_point(|edge| edge <= value).saturating_sub(1) as u8;
        let bins: Vec<u8> = values.iter().map(bin).collect();
        let mut halves = [(); 2].map(|()| vec![Tally::default(); edges.len() - 1]);
        for (index, (&bin, &is_marked)) in bins.iter().zip(marks).enumerate() {
            let tally = &mut halves[index % 2][usize::from(bin)];
            tally.episodes += 1;
            tally.marked += usize::from(is_marked);
        }
        Some(Self { channel, edges, bins, halves })
    }

    /// The bins whose episodes are most clearly worse than the others, and how clearly.
    fn best_rule(&self) -> Option<(f64, Vec<Range<usize>>)> {
        let (tallies, mut best) = (&self.halves[0], None);
        let (all, len) = (Tally::sum(tallies), tallies.len());
        for (first, end) in (0..len).flat_map(|first| (first + 1..=len).map(move |end| (first, end))) {
            let inside = Tally::sum(&tallies[first..end]);
            let outside = all.without(inside);
            if inside.episodes.min(outside.episodes) < 3 {
                continue;
            }
            let gap = inside.rate() - outside.rate();
            let price = if first > 0 && end < len { PRICE_OF_A_SECOND_END } else { 1.0 };
            let score = gap * gap * inside.episodes as f64 * outside.episodes as f64 / price;
            if best.as_ref().is_none_or(|(most, _)| score > *most) {
                let ranges = if gap > 0.0 { [first..end, 0..0] } else { [0..first, end..len] };
                best = Some((score, ranges.into_iter().filter(|range| !range.is_empty()).collect()));
            }
        }
        best
    }

    fn in_words(&self, bins: &Range<usize>) -> String {
        let (mut low, mut high) = (self.edges[bins.start], self.edges[bins.end]);
        let is_whole = self.channel.values.iter().all(|value| value.fract() == 0.0);
        if is_whole {
            (low, high) = (low.ceil(), high.floor());
        }
        let amount =
            |value: f64| format!("{} {}", signed(brief(value)), self.channel.unit).trim_end().to_owned();
        match (bins.start == 0, bins.end == self.edges.len() - 1) {
            _ if low == high => format!("of {}", amount(low)),
            (true, _) if is_whole => format!("of {} or less", amount(high)),
            (true, _) => format!("below {}", amount(high)),
            (_, true) => format!("of {} or more", amount(low)),
            _ => format!("from {} to {}", signed(brief(low)), amount(high)),
        }
    }
}

/// Fisher's exact test, one-sided: the chance that so many of the marked episodes fall inside by luck.
fn chance(inside: Tally, all: Tally) -> f64 {
    let log_factorial = |count: usize| libm::lgamma(count as f64 + 1.0);
    let log_ways =
        |of: usize, chosen: usize| log_factorial(of) - log_factorial(chosen) - log_factorial(of - chosen);
    let exactly = |marked: usize| {
        let ways =
            log_ways(all.marked, marked) + log_ways(all.episodes - all.marked, inside.episodes - marked);
        libm::exp(ways - log_ways(all.episodes, inside.episodes))
    };
    (inside.marked..=inside.episodes.min(all.marked)).map(exactly).sum()
}

/// A rule with its plot, or the finding that there is none. Nothing if the starts cannot tell.
pub fn explain(evidence: &Evidence, group: &Group) -> (Option<Finding>, Option<StartPlot>) {
    let known = evidence.starts.iter().map(|channel| channel.values.len()).min().unwrap_or(0);
    let rows = &evidence.rows[..known.min(evidence.rows.len())];
    let marks: Vec<bool> = rows.iter().map(|&row| group.has(row)).collect();
    let marked = marks.iter().filter(|&&is_marked| is_marked).count();
    if rows.len() < FEWEST_STARTS || marked.min(rows.len() - marked) < FEWEST_OF_A_KIND {
        return (None, None);
    }
    let candidates = evidence.starts.iter().filter_map(|channel| Binned::of(channel, &marks));
    let best = candidates
        .filter_map(|binned| Some((binned.best_rule()?, binned)))
        .reduce(|best, next| if next.0.0 > best.0.0 { next } else { best });
    let Some(((_, ranges), binned)) = best else { return (None, None) };

    let (all, outcome) = (Tally::sum(&binned.halves[1]), &group.outcome);
    let parts: Vec<_> = ranges.iter().map(|range| Tally::sum(&binned.halves[1][range.clone()])).collect();
    let inside = Tally::sum(&parts);
    let outside = all.without(inside);
    let is_large = inside.rate() - outside.rate() >= 0.15 || inside.rate() >= 3.0 * outside.rate();
    if !is_large || chance(inside, all) > FALSE_ALARMS {
        let hint = if marked.min(rows.len() - marked) < 50 { " More episodes might show one." } else { "" };
        let text = format!("No simple rule on the start predicts which episodes {outcome}.{hint}");
        return (Some(Finding::new("no-pattern", text, Filter::of_rows(outcome, group.rows.clone()))), None);
    }

    let conditions: Vec<_> = ranges.iter().map(|range| binned.in_words(range)).collect();
    let starts = format!("with {} {}", binned.channel.name, conditions.join(" or "));
    let text = format!(
        "{} of the starts {starts} {outcome}, against {} of the others. This was checked on {} that had no part in finding it.",
        share(inside.marked, inside.episodes),
        share(outside.marked, outside.episodes),
        counted(all.episodes, "episode"),
    );
    let is_named = |bin: u8| ranges.iter().any(|range| range.contains(&usize::from(bin)));
    let named = rows.iter().zip(&binned.bins).filter(|(_, bin)| is_named(**bin)).map(|(row, _)| *row);
    let among =
        (rows.len() < evidence.rows.len()).then(|| format!(", of the first {}", grouped(rows.len() as u64)));
    let episodes = Filter::of_rows(format!("starts {starts}{}", among.unwrap_or_default()), named.collect());
    (Some(Finding::new("starts", text, episodes)), Some(plot(binned, rows, &ranges, outcome)))
}

fn plot(binned: Binned, rows: &[u32], ranges: &[Range<usize>], outcome: &str) -> StartPlot {
    let Binned { channel, edges, bins: own_bins, halves: [finding, checking] } = binned;
    let mut bins = vec![u8::MAX; rows.last().map_or(0, |&last| last as usize + 1)];
    rows.iter().zip(own_bins).for_each(|(&row, bin)| bins[row as usize] = bin);
    let both = finding.into_iter().zip(checking).map(|(first, second)| Tally::sum(&[first, second]));
    StartPlot {
        quantity: channel.name.clone(),
        unit: channel.unit.clone(),
        outcome: outcome.into(),
        counts: both.map(|tally| (tally.episodes as u32, tally.marked as u32)).collect(),
        rule: ranges.iter().map(|range| (edges[range.start], edges[range.end])).collect(),
        edges,
        bins,
    }
}
