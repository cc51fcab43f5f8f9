//! Each episode's command against what the robot made of it.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::measure::Metric;
use episcope_envs::robot::is_robot;
use episcope_figures::{Axis, Colour, Figure, Mark, Panel, Pick, Series, Symbol};
use episcope_workspace::{RunResult, Tab};
use leptos::prelude::*;

use crate::view::board::Board;
use crate::view::workspace;

const MOST_RUNS: usize = 4;
const MOST_POINTS: usize = 2_000;
/// A title, the command's column and axis, and the metric with its axis.
const PLOTS: [(&str, &str, &str, Metric, &str); 3] = [
    ("Forward", "command_vx", "commanded speed (m/s)", Metric::ForwardSpeed, "mean speed (m/s)"),
    ("Sideways", "command_vy", "commanded speed (m/s)", Metric::LinearError, "velocity error (m/s)"),
    ("Turning", "command_yaw", "commanded rate (rad/s)", Metric::AngularError, "yaw rate error (rad/s)"),
];

/// The episodes of a run that fell, or else that did not: one series.
struct Points {
    run: Arc<RunResult>,
    fell: bool,
    /// Each episode, with its command and its metric.
    episodes: Vec<(u32, [f64; 2])>,
}

fn column<'a>(run: &'a RunResult, name: &str) -> &'a [f64] {
    run.table().measures.iter().find(|measure| measure.name == name).map_or(&[], |measure| &measure.values)
}

fn points(runs: &[Arc<RunResult>], plot: usize) -> Vec<Points> {
    let (_, command, _, metric, _) = PLOTS[plot];
    let of = |(run, fell): (&Arc<RunResult>, bool)| {
        let values = column(run, command).iter().zip(column(run, metric.name())).map(|(&x, &y)| [x, y]);
        let rows = (0..).zip(values).zip(column(run, Metric::Fell.name())).take(MOST_POINTS);
        let own = rows.filter(|((_, [_, y]), has_fallen)| y.is_finite() && (**has_fallen > 0.0) == fell);
        Points { run: run.clone(), fell, episodes: own.map(|(episode, _)| episode).collect() }
    };
    let all = runs.iter().flat_map(|run| [(run, false), (run, true)]).map(of);
    all.filter(|points| !points.episodes.is_empty()).collect()
}

fn panel(runs: &[Arc<RunResult>], plot: usize) -> Panel {
    let (title, _, x, metric, y) = PLOTS[plot];
    let groups = points(runs, plot);
    let commands = || groups.iter().flat_map(|group| &group.episodes).map(|(_, [command, _])| *command);
    let ends = [commands().fold(f64::INFINITY, f64::min), commands().fold(f64::NEG_INFINITY, f64::max)];
    let ideal = (metric == Metric::ForwardSpeed && !groups.is_empty()).then(|| Series {
        dashed: true,
        ..Series::new("as commanded", Colour::Muted, Mark::Path(ends.map(|end| [end, end]).into()))
    });
    let series = |Points { run, fell, episodes }: &Points| {
        let (name, symbol) = if *fell {
            (format!("{}, fell", run.name), Symbol::Cross)
        } else {
            (run.name.clone(), Symbol::Dot)
        };
        Series::new(
            name,
            Colour::Source(run.colour),
            Mark::Points(symbol, episodes.iter().map(|own| own.1).collect()),
        )
    };
    Panel::new(
        title,
        Figure::new(Axis::new(x, ""), Axis::new(y, ""), groups.iter().map(series).chain(ideal).collect()),
    )
}

pub fn tracking() -> AnyView {
    let workspace = workspace();
    let runs = Memo::new(move |_| {
        let robots = workspace.shown_runs.get().into_iter().filter(|run| is_robot(run.env_id()));
        robots.take(MOST_RUNS).collect::<Vec<_>>()
    });
    // A part of the command that never changes has nothing to show.
    let plots = Memo::new(move |_| {
        let varies = |plot: &usize| {
            runs.read()
                .iter()
                .any(|run| column(run, PLOTS[*plot].1).windows(2).any(|pair| pair[0] != pair[1]))
        };
        (0..PLOTS.len()).filter(varies).collect::<Vec<_>>()
    });
    let panels = Signal::derive(move || {
        plots.get().into_iter().map(|plot| panel(&runs.read(), plot)).collect::<Vec<_>>()
    });
    let open = move |(panel, pick): (usize, Pick)| {
        let (Some((series, index)), Some(&plot)) = (pick.point, plots.get_untracked().get(panel)) else {
            return;
        };
        if let Some(Points { run, episodes, .. }) = points(&runs.get_untracked(), plot).get(series) {
            workspace.list_all_episodes();
            workspace.select(run, episodes[index].0);
            workspace.set_tab(Tab::Episodes);
        }
    };
    view! {
        <div class="tracking" hidden=move || plots.read().is_empty()>
            <Board title="Following the command".to_owned() panels columns=3 on_pick=Callback::new(open)>
                <p class="note">"Each point is an episode, after its first second. Click one to watch it."</p>
            </Board>
        </div>
    }
    .into_any()
}
