//! Every policy task's return on every task of the environment.

use std::sync::Arc;

use episcope_core::examination::TaskMatrix;
use episcope_core::problem::Problem;
use episcope_core::task;
use episcope_core::text::counted;
use leptos::prelude::*;

use super::controls::minus;
use super::workspace;
use crate::latest::latest;
use crate::page::Page;
use episcope_workspace::RunResult;

#[component]
pub fn TaskMatrices() -> impl IntoView {
    let workspace = workspace();
    let with_tasks = Memo::new(move |_| workspace.results_with_tasks());
    let matrices = latest(move || {
        let runs = with_tasks.get();
        async move {
            let mut matrices = Vec::new();
            for run in runs {
                matrices.push((workspace.task_matrix_of(&run).await, run));
            }
            Some(matrices)
        }
    });
    let card = move |(matrix, run): (Result<TaskMatrix, Problem>, Arc<RunResult>)| match matrix {
        Ok(matrix) => table(workspace, &run, &matrix),
        Err(error) => {
            view! { <p class="message error">{error.about(&run.source_name).sentence()}</p> }.into_any()
        }
    };
    move || matrices.get().unwrap_or_default().into_iter().map(card).collect_view()
}

fn table(workspace: Page, run: &RunResult, matrix: &TaskMatrix) -> AnyView {
    let answers = run.trial.as_ref().map(|trial| trial.corrections.answers.clone()).unwrap_or_default();
    let env = run.env();
    let shown = (task::acting(&answers), env.as_ref().map_or(task::MAIN, |env| env.task()));
    let row = |(acting, cells): (&String, &Vec<[f64; 3]>)| {
        let cell = |(scored, cell): (&String, &[f64; 3])| {
            let (source, names) = (run.source, [acting.clone(), scored.clone()]);
            let is_shown = (shown == (acting, scored)).to_string();
            let choose = move |_| {
                workspace.choose_tasks(source, &names[0], Some(&names[1]));
                workspace.run_in_background();
            };
            view! { <td><button aria-pressed=is_shown on:click=choose>{minus(TaskMatrix::describe(cell))}</button></td> }
        };
        view! { <tr><th scope="row">{task::label(acting) + " policy"}</th> {matrix.env_tasks.iter().zip(cells).map(cell).collect_view()}</tr> }
    };
    let heading = |scored: &String| view! { <th scope="col">{format!("on {}", task::label(scored).to_lowercase())}</th> };
    let note = format!(
        "Mean return, with its 95% interval over {} from seed {}. Each ends at the goal of the task that is scored. Choose a cell to run it.",
        counted(matrix.episodes as usize, "episode"),
        matrix.seed
    );
    view! {
        <section class="card task-matrix">
            <h2>{format!("Tasks of {}", run.source_name)}</h2>
            <table>
                <thead><tr><td></td> {matrix.env_tasks.iter().map(heading).collect_view()}</tr></thead>
                <tbody>{matrix.policy_tasks.iter().zip(&matrix.returns).map(row).collect_view()}</tbody>
            </table>
            <p class="note">{note}</p>
        </section>
    }
    .into_any()
}
