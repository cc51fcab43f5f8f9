//! The commands that a robot tracks badly, and the joints that saturate.

use super::{Filter, Finding, signed};
use crate::episode::{Channel, EpisodeTable};
use crate::measure::Metric;
use crate::robot::{COMMAND_MEASURES, COMMAND_PARTS};
use crate::text::{counted, fixed, grouped, percent};

/// In m/s and rad/s. The sway of a sound gait accounts for about half of this.
const BAD_ERROR: f64 = 0.25;
/// Of the physics steps.
const NOTABLE_SATURATION: f64 = 0.002;
const MOST_NAMED: usize = 3;

/// Each part of the episodes' commands, if they had any.
pub fn commands(table: &EpisodeTable) -> Option<Vec<Channel>> {
    let part = |(measure, (name, unit)): (&str, (&str, &str))| {
        let values = table.measures.iter().find(|own| own.name == measure)?.values.clone();
        Some(Channel { name: format!("commanded {name}"), unit: unit.into(), values })
    };
    COMMAND_MEASURES.into_iter().zip(COMMAND_PARTS).map(part).collect()
}

pub fn tracking(table: &EpisodeTable) -> Vec<Finding> {
    let Some(commands) = commands(table) else { return Vec::new() };
    let kinds = [(Metric::LinearError, "velocity", "m/s"), (Metric::AngularError, "yaw rate", "rad/s")];
    let finding =
        |(metric, quantity, unit)| tracking_of(table, &commands, table.measure(metric)?, quantity, unit);
    kinds.into_iter().filter_map(finding).collect()
}

fn number(value: f64) -> String {
    signed(fixed(value, 2))
}

/// Falls have a finding of their own, and would swamp the errors.
fn tracking_of(
    table: &EpisodeTable,
    commands: &[Channel],
    errors: &[f64],
    quantity: &str,
    unit: &str,
) -> Option<Finding> {
    let fell = table.measure(Metric::Fell)?;
    let mut rows: Vec<usize> =
        (0..table.len()).filter(|&row| fell[row] == 0.0 && !errors[row].is_nan()).collect();
    rows.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
    let (bad, good) = rows.split_at(rows.partition_point(|&row| errors[row] > BAD_ERROR));
    let named = |&row: &usize| {
        let parts = commands
            .iter()
            .zip(COMMAND_PARTS)
            .map(|(own, (name, _))| format!("{name} {}", number(own.values[row])));
        format!("{} {unit} at {}", number(errors[row]), parts.collect::<Vec<_>>().join(", "))
    };
    let episodes =
        counted(rows.len(), "episode") + if rows.len() < table.len() { " without a fall" } else { "" };
    if bad.is_empty() {
        let worst = rows.first()?;
        let text = format!(
            "It tracks the {quantity} within {BAD_ERROR} {unit} in {episodes}. The largest mean error is {}.",
            named(worst)
        );
        return Some(Finding::new(
            "tracking",
            text,
            Filter::of_rows(format!("the largest error in {quantity}"), vec![*worst as u32]),
        ));
    }
    let worst: Vec<_> = bad.iter().take(MOST_NAMED).map(named).collect();
    let text = format!(
        "It misses the commanded {quantity} by over {BAD_ERROR} {unit} in {} of {episodes}.{} The worst: {}.",
        grouped(bad.len() as u64),
        in_common(commands, bad, good).unwrap_or_default(),
        worst.join("; "),
    );
    let mut rows: Vec<u32> = bad.iter().map(|&row| row as u32).collect();
    rows.sort_unstable();
    Some(Finding::new("tracking", text, Filter::of_rows(format!("badly tracked {quantity}"), rows)))
}

/// The bound on one part of the command that holds for all of `bad` and the fewest of `good`, if those are few.
fn in_common(commands: &[Channel], bad: &[usize], good: &[usize]) -> Option<String> {
    const FEWEST_OF_A_KIND: usize = 4;
    type Side = (fn(f64) -> f64, f64, &'static str);
    let sides: [Side; 3] = [
        (|value| value, 1.0, "or more"),
        (|value| -value, -1.0, "or less"),
        (f64::abs, 1.0, "or more, either way"),
    ];
    let mut best: Option<(usize, String)> = None;
    for own in commands.iter().filter(|_| bad.len().min(good.len()) >= FEWEST_OF_A_KIND) {
        for (size, sign, words) in sides {
            let least = bad.iter().map(|&row| size(own.values[row])).fold(f64::INFINITY, f64::min);
            let bound = (least * 100.0).floor() / 100.0;
            let others = good.iter().filter(|&&row| size(own.values[row]) >= bound).count();
            if best.as_ref().is_none_or(|(fewest, _)| others < *fewest) {
                best =
                    Some((others, format!("{} of {} {} {words}", own.name, number(sign * bound), own.unit)));
            }
        }
    }
    let (others, bound) = best.filter(|(others, _)| 3 * others <= good.len())?;
    Some(format!(
        " All of these have a {bound}, against {} of the other {}.",
        grouped(others as u64),
        grouped(good.len() as u64)
    ))
}

/// The few episodes with the most saturation, in rising order.
pub fn most_saturated(table: &EpisodeTable) -> Vec<u32> {
    let (Some(shares), Some(fell)) = (table.measure(Metric::Saturation), table.measure(Metric::Fell)) else {
        return Vec::new();
    };
    let mut rows: Vec<_> = (0..table.len()).filter(|&row| shares[row] > 0.0).collect();
    // A falling robot strains every joint, which says little of its gait.
    rows.sort_by(|&a, &b| fell[a].total_cmp(&fell[b]).then(shares[b].total_cmp(&shares[a])));
    let kin = rows.iter().take_while(|&&row| fell[row] == fell[rows[0]]).take(MOST_NAMED);
    let mut rows: Vec<u32> = kin.map(|&row| row as u32).collect();
    rows.sort_unstable();
    rows
}

/// `joints` have their shares of the physics steps of `rows`, which are [`most_saturated`].
pub fn saturating_joints(
    table: &EpisodeTable,
    mut joints: Vec<(String, f64)>,
    rows: Vec<u32>,
) -> Option<Finding> {
    const MOST_JOINTS: usize = 4;
    joints.retain(|(_, share)| *share >= NOTABLE_SATURATION);
    joints.sort_by(|a, b| b.1.total_cmp(&a.1));
    let named: Vec<_> = joints
        .iter()
        .take(MOST_JOINTS)
        .map(|(name, share)| format!("{name:.60} ({})", percent(*share)))
        .collect();
    named.first()?;
    let others = joints.len() - named.len();
    let episodes = if rows.len() == 1 { "episode".into() } else { counted(rows.len(), "episode") };
    let kind = match table.measure(Metric::Fell)?[*rows.first()? as usize] > 0.0 {
        _ if rows.len() == table.len() => "",
        true => " with the most saturation, which ended in a fall",
        false => " with the most saturation and no fall",
    };
    let text = format!(
        "Joints at their torque limit, as a share of the time in the {episodes}{kind}: {}{}.",
        named.join(", "),
        if others > 0 { format!(" and {}", counted(others, "other")) } else { String::new() },
    );
    Some(Finding::new("joints", text, Filter::of_rows("the most saturation", rows)))
}
