//! Learning curves with a panel for each intention, as HIU-SAC logs them.

use episcope_core::curves::Chart;
use episcope_core::task;

use crate::{Axis, Colour, Mark, Panel, Series, Symbol, training};

/// As the reader of logs names it.
pub const LOG_WRITER: &str = "HIU-SAC";
pub const RETURNS: &str = "Test Returns Mean";
/// The column that numbers the iterations.
pub const ITERATION: &str = "Episode";

/// One quantity, for each sub-task in order and then for the main task.
pub struct Stack {
    pub title: String,
    /// Each task's name, and its column.
    pub columns: Vec<(String, String)>,
}

/// Intentions and action components are counted from the names of the columns.
pub fn stacks(names: &[&str]) -> Vec<Stack> {
    let count = |before: &str| {
        let number = |name: &&str| name.split_once(before)?.1.get(..2)?.parse::<usize>().ok();
        names.iter().filter_map(number).max().map_or(0, |largest| largest + 1)
    };
    let sub_tasks = count(" [U-").max(count(" ["));
    let stack = |name: &str, mark: &str| {
        let own = (0..sub_tasks).map(|index| (index.to_string(), format!("{name} [{mark}{index:02}]")));
        let title = if name == RETURNS { "Average Return" } else { name }.into();
        Stack { title, columns: own.chain([(task::MAIN.into(), name.into())]).collect() }
    };
    let spreads = (0..count("Mean Action ").max(count("Std Action ")))
        .map(|index| stack(&format!("Std Action {index:02}"), "U-"));
    [stack(RETURNS, ""), stack("Alpha", "U-"), stack("Entropy", "U-")].into_iter().chain(spreads).collect()
}

/// The row of a run's saved iteration: the last with that number, or for `None` the last of all.
pub fn row_of(iterations: &Chart, run: u32, iteration: Option<u32>) -> Option<f64> {
    let curve = &iterations.lines.iter().find(|line| line.runs == [run])?.curve;
    let is_it = |number: &f64| iteration.is_none_or(|iteration| f64::from(iteration) == *number);
    curve.y.iter().rposition(is_it).map(|index| curve.x[index])
}

/// `saved` has a run and a row for each saved iteration. They become the points of the last series, in order.
pub fn panel(
    stack: &Stack,
    position: usize,
    chart: &Chart,
    colours: &[usize],
    saved: &[(u32, f64)],
) -> Panel {
    let (name, column) = &stack.columns[position];
    let mut figure = training::curves(chart, Axis::new(&stack.title, ""), colours);
    figure.x = Axis::counting("Episodes");
    let point = |&(run, row): &(u32, f64)| {
        let curve = chart.lines.iter().find(|line| line.runs == [run]).map(|line| &line.curve);
        [row, curve.and_then(|curve| curve.points().find(|(x, _)| *x == row)).map_or(f64::NAN, |(_, y)| y)]
    };
    let name_of_points = if position + 1 == stack.columns.len() { "saved iteration" } else { "" };
    if !saved.is_empty() && !chart.lines.is_empty() {
        figure.series.push(Series::new(
            name_of_points,
            Colour::Text,
            Mark::Points(Symbol::Ring, saved.iter().map(point).collect()),
        ));
    }
    let note = match (chart.lines.len(), chart.missing.len()) {
        (0, _) => format!("The log has no column '{column}'."),
        (_, 1..) => format!("Not every log has a column '{column}'."),
        _ if column == "Entropy" => {
            "The authors' trainer logs each entropy column as one sample averaged over the tasks, not as one task's average.".into()
        }
        _ => String::new(),
    };
    Panel::new(task::label(name), figure).noted(note)
}

#[cfg(test)]
mod tests {
    use episcope_core::curves::Line;

    use super::*;

    #[test]
    fn intentions_and_actions_are_counted_and_an_iteration_is_its_last_row() {
        let stacks =
            stacks(&["Alpha [U-00]", "Test Returns Mean [02]", "Mean Action 01 [U-00]", "Train Time (s)"]);
        let titles: Vec<_> = stacks.iter().map(|stack| stack.title.as_str()).collect();
        assert_eq!(titles, ["Average Return", "Alpha", "Entropy", "Std Action 00", "Std Action 01"]);
        let columns: Vec<_> = stacks[1].columns.iter().map(|(_, column)| column.as_str()).collect();
        assert_eq!(columns, ["Alpha [U-00]", "Alpha [U-01]", "Alpha [U-02]", "Alpha"]);

        let curve = [(0.0, 0.0), (1.0, 0.0), (2.0, 1.0)].into_iter().collect();
        let chart =
            Chart { lines: vec![Line { runs: vec![0], curve, ..Line::default() }], ..Chart::default() };
        assert_eq!(
            [Some(0), None, Some(25)].map(|number| row_of(&chart, 0, number)),
            [Some(1.0), Some(2.0), None]
        );
    }
}
