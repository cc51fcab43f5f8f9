//! How far each policy has come on each environment.

use leptos::prelude::*;

use crate::view::workspace;

#[component]
pub fn CellProgress() -> impl IntoView {
    let activity = workspace().activity;
    let stage = Memo::new(move |_| {
        activity.read().as_ref().map(|activity| (activity.plan.clone(), activity.position.0))
    });
    let share =
        move || format!("{:.0}%", activity.read().as_ref().map_or(0.0, |activity| 100.0 * activity.share));
    let rows = move || {
        let (plan, current) =
            stage.get().filter(|(plan, _)| plan.policies.len() * plan.environments.len() > 2)?;
        let row = |(column, env): (usize, &String)| {
            let cell = |(row, policy): (usize, &String)| {
                let state = match row * plan.environments.len() + column + 1 {
                    position if plan.failed.contains(&position) => "failed",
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
