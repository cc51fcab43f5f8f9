//! `window.episcope`. Each method changes the screen as the same action by hand would.

mod examine;
mod inspect;
mod options;
mod play;
mod portrait;
mod suite;

use episcope_core::choice::Choice;
use episcope_core::inspection::FileQuestion;
use episcope_core::policy::Pairing;
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::question::{Asked, in_words};
use episcope_core::report::{EvalReport, about};
use episcope_core::request::{Actions, Backend, BackendChoice, Probe};
use episcope_core::suite::CHOICE_FLAGS;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use js_sys::{Array, JSON, Object, Promise, Reflect};
use leptos::prelude::*;
use serde::Serialize;
use serde_json::json;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::files::{Dropped, describe};
use crate::model::{LinkContents, Outcome, Tab, Workspace};
use crate::workers::{ask_engine, expect_reply};
use options::Options;

type Started = Shared<LocalBoxFuture<'static, ()>>;
type Reply = Result<JsValue, String>;

pub type Call = fn(Workspace, Method, JsValue) -> LocalBoxFuture<'static, Reply>;

episcope_core::choice! {
    Method {
        Link = "link", "";
        Open = "open", "";
        Evaluate = "evaluate", "";
        Inspect = "inspect", "";
        Statistics = "statistics", "";
        Play = "play", "";
        Examine = "examine", "";
        Tasks = "tasks", "";
        Portrait = "portrait", "";
        Probe = "probe", "";
    }
}

/// Methods wait for `started`, so that the link or the stored workspace is open before they act.
pub fn install(workspace: Workspace, started: Started) {
    let api = Object::new();
    for &method in Method::ALL {
        let started = started.clone();
        let promising = Closure::<dyn Fn(JsValue) -> Promise>::new(move |argument| {
            let reply = started
                .clone()
                .then(async move |()| crate::on_demand::load_api().await?(workspace, method, argument).await);
            future_to_promise(reply.map(|reply| reply.map_err(|message| js_sys::Error::new(&message).into())))
        });
        Reflect::set(&api, &method.name().into(), &promising.into_js_value()).ok();
    }
    Reflect::set(&gloo::utils::window(), &"episcope".into(), &api).ok();
}

pub fn call(workspace: Workspace, method: Method, argument: JsValue) -> LocalBoxFuture<'static, Reply> {
    match method {
        Method::Link => link(workspace, argument).boxed_local(),
        Method::Open => open(workspace, argument).boxed_local(),
        Method::Evaluate => evaluate(workspace, argument).boxed_local(),
        Method::Inspect => inspect::inspect(workspace, argument).boxed_local(),
        Method::Statistics => suite::statistics(workspace, argument).boxed_local(),
        Method::Play => play::play(argument).boxed_local(),
        Method::Examine => examine::examine(workspace, argument).boxed_local(),
        Method::Tasks => examine::tasks(workspace, argument).boxed_local(),
        Method::Portrait => portrait::portrait(workspace, argument).boxed_local(),
        Method::Probe => probe(workspace, argument).boxed_local(),
    }
}

fn to_js(value: &impl Serialize) -> Reply {
    json_reply(&serde_json::to_string(value).map_err(|error| error.to_string())?)
}

/// A worker writes the JSON where it can, which keeps that code out of the app.
fn json_reply(text: &str) -> Reply {
    JSON::parse(text).map_err(|error| describe(&error))
}

async fn open(workspace: Workspace, files: JsValue) -> Reply {
    let list = if files.is_object() && !files.is_instance_of::<web_sys::File>() {
        Array::from(&files)
    } else {
        Array::of1(&files)
    };
    let files: Option<Vec<_>> =
        list.iter().map(|file| file.dyn_into::<web_sys::File>().ok().map(Dropped::from)).collect();
    let warnings = workspace
        .open(files.filter(|files| !files.is_empty()).ok_or("open takes a list of File objects.")?)
        .await?;
    let selected = workspace.selected_policies();
    let policies: Vec<_> = selected.iter().map(|policy| &policy.files.model).collect();
    let asked = selected
        .iter()
        .flat_map(|policy| policy.questions.iter().map(|one| Asked::new(&policy.files.model, one)));
    let of_files = workspace
        .selected_questions()
        .into_iter()
        .map(|file| json!(FileQuestion::new(&file.path, &file.question)));
    let questions: Vec<_> = asked.map(|asked| json!(asked)).chain(of_files).collect();
    let rollouts: Vec<_> =
        workspace.selected_rollouts().into_iter().map(|rollout| rollout.info.path.clone()).collect();
    let logs: Vec<_> = workspace.selected_logs().into_iter().map(|log| log.info.name.clone()).collect();
    let scores: Vec<_> =
        untrack(|| workspace.score_tables()).into_iter().map(|(table, _)| table.method).collect();
    to_js(
        &json!({ "policies": policies, "rollouts": rollouts, "logs": logs, "scores": scores, "questions": questions, "warnings": warnings }),
    )
}

/// Puts the options on the screen: run settings in the toolbar, corrections on the selected policies.
fn apply(workspace: Workspace, options: &Options) -> Result<(), String> {
    let (settings, workers) = (options.settings()?, options.workers()?);
    let statistics = options.statistics(|path| workspace.statistics_named(path))?;
    for policy in untrack(|| workspace.candidates()) {
        let mut corrected = policy.options;
        if let Some(file) = &statistics {
            corrected.normalize = None;
            workspace.attach_statistics(policy.id, file.clone(), Pairing::Certain);
        }
        options.correct(&mut corrected)?;
        workspace.correct(policy.id, |current| *current = corrected);
    }
    workspace.settings.set(settings);
    workspace.workers.set(workers);
    Ok(())
}

async fn run(workspace: Workspace, options: JsValue) -> Result<Outcome, String> {
    let names: Vec<_> = CHOICE_FLAGS.iter().map(|flag| flag.name).collect();
    let options = Options::new(options, &names)?;
    apply(workspace, &options)?;
    let lacking = suite::choose(workspace, &options).await?;
    workspace.tab.set(Tab::Results);
    let mut outcome = workspace.evaluate().await?;
    outcome.warnings.extend(lacking);
    Ok(outcome)
}

async fn evaluate(workspace: Workspace, options: JsValue) -> Reply {
    let Outcome { runs, warnings, errors, questions } = run(workspace, options).await?;
    let evaluations = runs.iter().filter_map(|run| Some(&run.evaluated()?.evaluation));
    let mut report = EvalReport::new(evaluations, &warnings, &errors);
    report.questions = questions.iter().map(|(path, question)| Asked::new(path, question)).collect();
    to_js(&report)
}

async fn link(workspace: Workspace, options: JsValue) -> Reply {
    let options = Options::among(options, &["returns", "episode", "policies"])?;
    let flag = |name: &str| options.flag(name).map(Option::unwrap_or_default);
    Ok(workspace
        .link(LinkContents {
            returns: flag("returns")?,
            episode: flag("episode")?,
            policies: flag("policies")?,
        })
        .await?
        .into())
}

async fn probe(workspace: Workspace, options: JsValue) -> Reply {
    let options = Options::new(options, &["observations", "sequential"])?;
    let settings = options.settings()?;
    let observations = options.rows("observations")?;
    let probe = Probe {
        observations,
        sequential: options.flag("sequential")?.unwrap_or(false),
        stochastic: settings.actions == Actions::Sampled,
        seed: settings.seed,
    };
    let backend = if settings.backend == BackendChoice::Gpu { Backend::Gpu } else { Backend::Cpu };
    let (mut results, mut warnings) = (Vec::new(), Vec::new());
    for mut policy in workspace.selected_policies() {
        options.correct(&mut policy.options)?;
        policy.scoring = settings.scoring.clone();
        let (path, env) = (&policy.files.model, settings.env.first().cloned());
        let setup = policy
            .describe(env.clone())
            .await
            .and_then(|(_, setup)| setup)
            .map_err(|error| about(path, &error))?;
        let own = setup.check(settings.actions).map_err(|asked| about(path, in_words(&asked)))?;
        warnings.extend(own.iter().map(|warning| about(path, warning)));
        let reply = match ask_engine(
            EngineRequest::Probe(policy.reference(env), backend, probe.clone()),
            &policy.contents,
            &drop,
        )
        .await
        {
            Ok(EngineReply::GpuFailed(why)) => Err(why),
            answer => expect_reply!(answer, EngineReply::Probed(reply) => reply),
        };
        let reply = reply.map_err(|error| about(path, &error))?;
        results.push(json!({ "policy": path, "head": setup.head.value, "output_names": setup.outputs, "outputs": reply.outputs, "actions": reply.actions }));
    }
    to_js(&json!({ "results": results, "warnings": warnings }))
}
