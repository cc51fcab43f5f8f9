//! A table spreads a goal over several columns, such as `desired_goal_0` or `achieved_goal.x`. The metrics need it whole.

use episcope_core::text::letters_and_digits;

use crate::names;
use crate::table::Column;

pub(crate) struct JoinedGoal {
    pub name: String,
    pub width: usize,
    /// Row by row.
    pub values: Vec<f64>,
}

/// The goal's name, and the component's place in it.
fn component(name: &str) -> Option<(&str, u64)> {
    let name = name.trim_end_matches(']');
    let (stem, place) = match names::trailing_number(name) {
        Some(number) => (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), number),
        None => {
            let place = "xyz".find(name.chars().last()?.to_ascii_lowercase())?;
            (&name[..name.len() - 1], place as u64)
        }
    };
    let stem = stem.trim_end_matches(|letter: char| !letter.is_alphabetic());
    let letters = letters_and_digits(stem);
    let is_goal =
        ["achievedgoal", "desiredgoal"].iter().any(|goal| letters.trim_end_matches('s').ends_with(goal));
    is_goal.then_some((stem, place))
}

/// Takes such columns out of the list.
pub(crate) fn join(columns: &mut Vec<Column>, rows: usize) -> Vec<JoinedGoal> {
    let taken: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let is_part = |column: &mut Column| {
        let is_free = component(&column.name).is_some_and(|(stem, _)| taken.iter().all(|name| name != stem));
        is_free && column.numbers.len() == rows && !column.has_vectors()
    };
    let mut parts: Vec<Column> = columns.extract_if(.., is_part).collect();
    parts.sort_by(|a, b| component(&a.name).cmp(&component(&b.name)));
    let stem = |column: &Column| component(&column.name).unwrap_or_default().0.to_owned();
    let joined = |group: &[Column]| JoinedGoal {
        name: stem(&group[0]),
        width: group.len(),
        values: (0..rows).flat_map(|row| group.iter().map(move |column| column.numbers[row])).collect(),
    };
    parts.chunk_by(|a, b| stem(a) == stem(b)).map(joined).collect()
}
