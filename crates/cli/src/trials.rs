//! The trials of a study on several threads, and their outcome as text.

use std::io::Write;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::text::brief;
use episcope_engine::{Agent, Simulator};
use episcope_policy::model::LANES;
use episcope_studies::{Measure, PolicyStudy, View};
use indicatif::ProgressBar;

const CHUNK: usize = 8 * LANES;
/// A larger map is printed with only some of its cells.
const MOST_PRINTED: usize = 32;

pub fn play(
    subject: &mut PolicyStudy,
    files: &PolicyFiles,
    options: &PolicyOptions,
    workers: Option<u16>,
) -> Result<()> {
    let study = subject.plan.study.clone();
    let all: Vec<_> = (0..study.trials()).collect();
    let (chunks, next, bar) =
        (all.chunks(CHUNK).collect::<Vec<_>>(), AtomicUsize::new(0), ProgressBar::new(all.len() as u64));
    let work = || {
        let agent = Agent::new(&Rc::new(crate::inputs::load(files, options)?), options)?;
        let (mut simulator, mut done) = (Simulator::new(Rc::new(agent), LANES)?, Vec::new());
        while let Some(&chunk) = chunks.get(next.fetch_add(1, Ordering::Relaxed)) {
            done.push((chunk, simulator.study(&study, chunk)?));
            bar.inc(chunk.len() as u64);
        }
        anyhow::Ok(done)
    };
    let workers =
        workers.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from);
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers.min(chunks.len())).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    bar.finish_and_clear();
    for outcome in outcomes {
        let done = outcome.map_err(|_| anyhow!("a worker thread crashed"))??;
        done.into_iter().for_each(|(chunk, outcomes)| subject.record(chunk, outcomes));
    }
    Ok(())
}

pub fn print(subject: &PolicyStudy) -> Result<()> {
    let (summary, plan, mut out) = (subject.summary(), &subject.plan, std::io::stdout());
    let study = &plan.study;
    let headline =
        if plan.view == View::Comparison { String::new() } else { format!(": {}", summary.headline) };
    writeln!(out, "{}{headline}\n{}", summary.name, summary.note)?;
    let is_verdict = plan.measure == Measure::Convergence && plan.view != View::Sweep;
    let cell = |index: u32| match summary.values[index as usize] {
        value if is_verdict => if value == 1.0 { "o" } else { "x" }.into(),
        value => brief(value.into()),
    };
    let some = |points: u32, most: usize| (0..points).step_by((points as usize).div_ceil(most));
    let (header, rows): (Vec<String>, Vec<Vec<String>>) = match &study.spans[..] {
        [x, y] => {
            let across = || some(x.points, if is_verdict { MOST_PRINTED } else { MOST_PRINTED / 2 });
            let row = |up: u32| {
                std::iter::once(brief(y.value(up)))
                    .chain(across().map(move |index| cell(index * y.points + up)))
                    .collect()
            };
            let label =
                |index| if is_verdict && x.points > 12 { String::new() } else { brief(x.value(index)) };
            writeln!(
                out,
                "Across: {} from {} to {}.{}",
                plan.quantity(x).name,
                brief(x.range.0),
                brief(x.range.1),
                if is_verdict { " o: yes, x: no." } else { "" }
            )?;
            (
                std::iter::once(plan.quantity(y).name.into()).chain(across().map(label)).collect(),
                some(y.points, MOST_PRINTED).rev().map(row).collect(),
            )
        }
        [x] => {
            let row = |index: u32| {
                vec![brief(x.value(index)), cell(index), brief(summary.extras[index as usize].into())]
            };
            let measure = episcope_core::choice::Choice::name(plan.measure);
            (
                vec![plan.quantity(x).name.into(), measure.into(), "standard error".into()],
                (0..x.points).map(row).collect(),
            )
        }
        _ => {
            let row = |(trial, outcome): (u32, &episcope_core::study::EpisodeOutcome)| {
                vec![
                    study.seed(trial).to_string(),
                    brief(outcome.total_return),
                    outcome.length.to_string(),
                    brief(outcome.distance),
                ]
            };
            (
                ["seed", "return", "steps", "final distance"].map(Into::into).into(),
                (0..).zip(subject.outcomes.iter().flatten()).map(row).collect(),
            )
        }
    };
    crate::output::print_table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows.into_iter(), 0)?;
    Ok(writeln!(out)?)
}
