use futures::future::{AbortHandle, abortable, try_join_all};
use leptos::prelude::*;

use super::failure;
use crate::files::field;

use episcope_workspace::{BENCHMARK_HEADER, BENCHMARK_REPEATS};

use crate::view::controls::Checkbox;
use crate::view::workspace;

const EXAMPLES: [&str; 3] = ["ppo_CartPole-v1.zip", "sac_Pendulum-v1.onnx", "ppo_Acrobot-v1.zip"];

#[derive(Clone, Default)]
struct Benchmark {
    machine: String,
    rows: Vec<[String; 5]>,
}

impl Benchmark {
    fn markdown(&self) -> String {
        let line = |cells: &[String; 5]| format!("| {} |\n", cells.join(" | "));
        let head = [BENCHMARK_HEADER.map(Into::into), ["---"; 5].map(Into::into)];
        let browser = gloo::utils::window().navigator().user_agent().unwrap_or_default();
        let (table, version): (String, _) =
            (head.iter().chain(&self.rows).map(line).collect(), env!("CARGO_PKG_VERSION"));
        format!(
            "Episcope {version}: {}\n{browser}\n\n{table}\nMedian (least to most) of {BENCHMARK_REPEATS} runs.\n",
            self.machine
        )
    }
}

pub fn benchmark() -> AnyView {
    let workspace = workspace();
    let [is_of_ticked, is_running, is_copied] = [(); 3].map(|()| RwSignal::new(false));
    let (shown, error, running) =
        (RwSignal::new(Benchmark::default()), RwSignal::new(None), StoredValue::new(None::<AbortHandle>));
    let measure = move |_| {
        let (work, handle) = abortable(async move {
            let examples = if is_of_ticked.get_untracked() {
                None
            } else {
                Some(try_join_all(EXAMPLES.map(crate::files::example)).await?)
            };
            workspace
                .benchmark(examples, &|machine, rows| {
                    shown.set(Benchmark { machine: machine.into(), rows: rows.into() })
                })
                .await
        });
        running.set_value(Some(handle));
        is_running.set(true);
        is_copied.set(false);
        leptos::task::spawn_local(async move {
            if let Ok(outcome) = work.await {
                error.set(outcome.err());
                is_running.set(false);
            }
        });
    };
    on_cleanup(move || running.read_value().iter().for_each(AbortHandle::abort));
    let navigator = || gloo::utils::window().navigator();
    let copy = move |_| {
        let written = navigator().clipboard().write_text(&shown.read().markdown());
        leptos::task::spawn_local(async move {
            is_copied.set(wasm_bindgen_futures::JsFuture::from(written).await.is_ok())
        });
    };
    let row = |cells: [String; 5]| view! { <tr>{cells.map(|cell| view! { <td>{cell}</td> })}</tr> };
    let is_empty = move || shown.read().rows.is_empty();
    view! {
        <p class="muted">
            "Times whole runs on this machine's CPU and GPU, after checking the GPU's results against the CPU's. "
            "It takes about half a minute. Keep this tab in front; nothing is uploaded."
        </p>
        {untrack(|| workspace.has_selected_policy()).then(|| view! { <Checkbox label="Time the ticked policies, not the examples" value=is_of_ticked /> })}
        <div class="scroller measures benchmark" hidden=is_empty>
            <table>
                <thead><tr>{BENCHMARK_HEADER.map(|title| view! { <th scope="col">{title}</th> })}</tr></thead>
                <tbody>{move || shown.get().rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
        {move || failure(error.get().filter(|_| !is_running.get()))}
        <div class="actions">
            <span class="muted" role="status">{move || if is_running.get() { "Measuring…".into() } else { shown.get().machine }}</span>
            <button hidden=!field(&navigator(), "clipboard").is_object() disabled=move || is_running.get() || is_empty() on:click=copy>
                {move || if is_copied.get() { "Copied" } else { "Copy" }}
            </button>
            <button class="primary" disabled=is_running on:click=measure>"Measure"</button>
        </div>
    }
    .into_any()
}
