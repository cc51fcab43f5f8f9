//! How far each policy has come on each environment.

use episcope_workspace::Activity;
use leptos::prelude::*;

use crate::view::workspace;

#[component]
pub fn CellProgress() -> impl IntoView {
    let activity = workspace().activity;
    let stage = Memo::new(move |_| {
        let Activity { policies, environments, cell, failed_cells, .. } =
            activity.get().filter(|activity| activity.cells() > 2)?;
        Some(Activity { policies, environments, cell, failed_cells, ..Activity::default() })
    });
    let share =
        move || format!("{:.0}%", activity.read().as_ref().map_or(0.0, |activity| 100.0 * activity.share));
    let rows = move || {
        let plan = stage.get()?;
        let current = plan.cell;
        let row = |(column, env): (usize, &String)| {
            let cell = |(row, policy): (usize, &String)| {
                let state = match row * plan.environments.len() + column {
                    position if plan.failed_cells.contains(&position) => "failed",
                    position if position < current => "done",
                    position if position == current => "running",
                    _ => "waiting",
                };
                view! { <i class=state role="img" title=format!("{policy}: {state}")></i> }
            };
            view! { <span>{env.clone()}</span> <div>{plan.policies.iter().enumerate().map(cell).collect_view()}</div> }
        };
        Some(plan.environments.iter().enumerate().map(row).collect_view())
    };
    view! { <div class="card cells" aria-label="Progress of each policy" style=("--share", share)>{rows}</div> }
}
