//! Two sets of episodes against each other.

use super::{Filter, Finding, share, signed};
use crate::statistics::{Summary, mean, mean_interval};
use crate::text::{counted, decimals_for, fixed};

const KIND: &str = "comparison";

/// Each has a name and its returns on the same seeds. The finding's episodes are those that the one with the
/// higher mean wins.
pub fn compare(mut sides: [(&str, &[f64]); 2]) -> Finding {
    let differences = |[(_, first), (_, second)]: [(&str, &[f64]); 2]| -> Vec<f64> {
        first.iter().zip(second).map(|(first, second)| first - second).collect()
    };
    if mean(&differences(sides)) < 0.0 {
        sides.reverse();
    }
    let ([(better, _), (worse, _)], differences) = (sides, differences(sides));
    let starts = format!("the same {}", counted(differences.len(), "start"));
    if differences.iter().all(|&difference| difference == 0.0) {
        let text = format!("{better} and {worse} have equal returns on {starts}.");
        return Finding::new(KIND, text, Filter::default());
    }
    let (gap, interval) = (mean(&differences), mean_interval(&differences));
    let margin = interval.map_or(0.0, |(_, high)| high - gap);
    let number = |value| signed(fixed(value, decimals_for(margin, 1).max(decimals_for(gap, 2)).min(6)));
    let won: Vec<u32> = (0..).zip(&differences).filter(|(_, own)| **own > 0.0).map(|(row, _)| row).collect();
    let lost = differences.iter().filter(|&&difference| difference < 0.0).count();
    let mut lead = format!("ahead on {} of {starts}", share(won.len(), differences.len()));
    if 20 * (won.len() + lost) < 19 * differences.len() {
        lead += &format!(" and behind on {}", share(lost, differences.len()));
    }
    let range = interval.map(|(low, high)| format!(" ({} to {})", number(low), number(high)));
    let amount = number(gap);
    let text = match interval {
        Some((low, _)) if low > 0.0 => {
            format!("{better} scores {amount} more than {worse}{}, and is {lead}.", range.unwrap_or_default())
        }
        _ => format!(
            "{better} and {worse} cannot be told apart: the first scores {amount} more{}, and is {lead}.",
            range.unwrap_or_default()
        ),
    };
    Finding::new(KIND, text, Filter::of_rows(format!("starts on which {better} beats {worse}"), won))
}

/// For results whose episodes cannot be paired. The first has the higher mean.
pub fn compare_means(sides: [(&str, &Summary); 2]) -> Finding {
    let [first, second] =
        sides.map(|(name, own)| format!("{} for {name}", signed(fixed(own.mean, own.decimals()))));
    Finding::new(KIND, format!("The mean return is {first}, and {second}."), Filter::default())
}
