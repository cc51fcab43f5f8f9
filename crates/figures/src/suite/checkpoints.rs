//! Evaluated checkpoints against training time: on their own, and over the curves of training logs.

use std::collections::HashSet;

use episcope_core::suite::{Analysis, Curve, Estimate, MethodCurve, TRAINING_STEPS};

use crate::{Axis, Colour, Figure, Glyph, Mark, Panel, Series, Symbol};

fn line(steps: &[u64], returns: &[Estimate]) -> Vec<[f64; 2]> {
    steps.iter().zip(returns).map(|(&step, mean)| [step as f64, mean.value]).collect()
}

/// At a single step it is a bar.
fn band(name: &str, colour: Colour, steps: &[u64], returns: &[Estimate]) -> Series {
    let edges = |(&step, mean): (&u64, &Estimate)| mean.ci95.map(|(low, high)| [step as f64, low, high]);
    let mark = match steps.iter().zip(returns).filter_map(edges).collect::<Vec<_>>()[..] {
        [[step, low, high]] => Mark::Path(vec![[step, low], [step, high]]),
        ref all => Mark::Band(all.into()),
    };
    Series { faint: true, ..Series::new(format!("{name}, 95% interval"), colour, mark) }
}

fn has_several_runs(curve: &MethodCurve) -> bool {
    curve.steps.len() > 1 && curve.runs.iter().any(|&runs| runs > 1)
}

/// Each series of a task's panel, with the position of the score behind each of its points.
fn series_of(analysis: &Analysis, task: &str, colour: &dyn Fn(&str) -> Colour) -> Vec<(Series, Vec<usize>)> {
    let means: Vec<_> =
        analysis.method_curves.iter().filter(|curve| curve.task == task && has_several_runs(curve)).collect();
    let best: HashSet<_> = analysis.best.iter().flat_map(|best| &best.runs).map(|run| run.score).collect();
    let mut all = Vec::new();
    for MethodCurve { method, steps, returns, .. } in &means {
        all.push((band(method, colour(method), steps, returns), Vec::new()));
        all.push((Series::new(method, colour(method), Mark::Line(line(steps, returns))), Vec::new()));
    }
    for Curve { method, run, steps, returns, scores, .. } in
        analysis.curves.iter().filter(|curve| curve.task == task)
    {
        let (faint, points) = (means.iter().any(|mean| mean.method == *method), line(steps, returns));
        let series = |mark| Series { faint, ..Series::new(run, colour(method), mark) };
        all.extend((!faint).then_some((band(run, colour(method), steps, returns), Vec::new())));
        all.push((series(Mark::Line(points.clone())), Vec::new()));
        all.push((series(Mark::Points(Symbol::Dot, points.clone())), scores.clone()));
        let star = scores.iter().position(|score| best.contains(score));
        let name = if faint { method } else { run };
        let marked =
            |at: usize| Series::new(name, colour(method), Mark::Points(Symbol::Star, vec![points[at]]));
        all.extend(star.map(|at| (marked(at), vec![scores[at]])));
    }
    all
}

fn tasks(analysis: &Analysis) -> impl Iterator<Item = &Curve> {
    analysis.tasks.iter().filter_map(|task| analysis.curves.iter().find(|curve| curve.task == *task))
}

/// A panel for each task. `colour` takes a method's name.
pub fn learning_curves(
    analysis: &Analysis,
    colour: &dyn Fn(&str) -> Colour,
    label: fn(&str) -> String,
) -> Vec<Panel> {
    let panel = |first: &Curve| {
        let series = series_of(analysis, &first.task, colour).into_iter().map(|(series, _)| series).collect();
        let own = analysis.curves.iter().filter(|curve| curve.task == first.task);
        let y = Axis { range: around(own.flat_map(|curve| &curve.returns)), ..Axis::new("mean return", "") };
        let mut figure = Figure::new(Axis::counting(&first.unit), y, series);
        for (symbol, name) in [(Symbol::Dot, "a run's checkpoint"), (Symbol::Star, "its best")] {
            if figure.series.iter().any(|series| matches!(series.mark, Mark::Points(own, _) if own == symbol))
            {
                figure = figure.keyed(name, Colour::Muted, Glyph::Symbol(symbol));
            }
        }
        Panel::new(label(&first.task), figure)
    };
    tasks(analysis).map(panel).collect()
}

/// The checkpoints set the view, as a band over few runs can be many times as wide as they are apart.
fn around<'a>(returns: impl Iterator<Item = &'a Estimate>) -> Option<(f64, f64)> {
    let ends = returns.map(|mean| mean.ci95.unwrap_or((mean.value, mean.value)));
    let (low, high) = ends.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1)))?;
    (low < high).then_some((low - 0.08 * (high - low), high + 0.08 * (high - low)))
}

/// The position of the score behind a point of [`learning_curves`].
pub fn score_at(analysis: &Analysis, panel: usize, (series, point): (usize, usize)) -> Option<usize> {
    let all = series_of(analysis, &tasks(analysis).nth(panel)?.task, &|_| Colour::Muted);
    all.get(series)?.1.get(point).copied()
}

/// To add to a chart of return against steps. `colour` gives none for a method that is not on the chart.
pub fn on_training_curves(
    analysis: &Analysis,
    colour: &dyn Fn(&str) -> Option<Colour>,
    label: fn(&str) -> String,
) -> Vec<Series> {
    let series = |MethodCurve { method, task, steps, returns, .. }: &MethodCurve| {
        let place = if analysis.tasks.len() > 1 { format!(" on {}", label(task)) } else { String::new() };
        let (name, colour, points) =
            (format!("{method}, evaluated{place}"), colour(method)?, line(steps, returns));
        Some([
            band(&name, colour, steps, returns),
            Series { dashed: true, ..Series::new(&name, colour, Mark::Line(points.clone())) },
            Series::new(name, colour, Mark::Points(Symbol::Ring, points)),
        ])
    };
    analysis
        .method_curves
        .iter()
        .filter(|curve| curve.unit == TRAINING_STEPS)
        .filter_map(series)
        .flatten()
        .collect()
}
