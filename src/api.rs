//! `window.episcope`. Each method changes the screen as the same action by hand would.

mod evaluation;
mod options;
mod sharing;
mod studies;

use episcope_core::choice::Choice;
use episcope_core::examination::LOOK_FLAGS;
use episcope_core::inspection::FileQuestion;
use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::question::Asked;
use episcope_core::setting::{Flag, FlagKind};
use episcope_workspace::flags::{self, Group};
use episcope_workspace::{Labels, Result, Tab, expect_reply};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use js_sys::{Array, JSON, Object, Promise, Reflect};
use serde::Serialize;
use serde_json::json;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use self::options::{read, rows};
pub use self::sharing::call_sharing;
pub use self::studies::{call_stress, call_study};
use crate::files::{self, problem};
use crate::page::Page;

type Reply = Result<JsValue>;
pub type Call = fn(Method, JsValue) -> LocalBoxFuture<'static, Reply>;

episcope_core::choice! {
    Method {
        Link = "link", "";
        Report = "report", "";
        Open = "open", "";
        Evaluate = "evaluate", "";
        Inspect = "inspect", "";
        Statistics = "statistics", "";
        Play = "play", "";
        Examine = "examine", "";
        Tasks = "tasks", "";
        Portrait = "portrait", "";
        Stress = "stress", "";
        Robot = "robot", "";
        Probe = "probe", "";
    }
}

const fn named(name: &'static str) -> Flag {
    Flag::new(name, "", "")
}

const PROBE: Group = ("", &[named("observations"), named("sequential")]);
const PLAY: Group = (
    "",
    &[named("env").of(FlagKind::Names), named("maze"), named("seed"), named("actions"), named("states")],
);

/// Methods wait for `started`, so that the link or the stored workspace is open before they act.
pub fn install(started: Shared<LocalBoxFuture<'static, ()>>) {
    let api = Object::new();
    for &method in Method::ALL {
        let started = started.clone();
        let promising = Closure::<dyn Fn(JsValue) -> Promise>::new(move |argument| {
            let reply = started.clone().then(async move |()| {
                let call = match method {
                    Method::Portrait | Method::Robot => crate::on_demand::load_studies_api().await,
                    Method::Stress => crate::on_demand::load_stress_api().await,
                    Method::Link | Method::Report => {
                        crate::on_demand::load_sharing().await.map(|(_, call)| call)
                    }
                    _ => crate::on_demand::load_api().await,
                };
                call?(method, argument).await
            });
            future_to_promise(
                reply.map(|reply| reply.map_err(|problem| js_sys::Error::new(&problem.sentence()).into())),
            )
        });
        Reflect::set(&api, &method.name().into(), &promising.into_js_value()).ok();
    }
    Reflect::set(&gloo::utils::window(), &"episcope".into(), &api).ok();
}

pub fn call(method: Method, argument: JsValue) -> LocalBoxFuture<'static, Reply> {
    reply(method, argument).boxed_local()
}

async fn reply(method: Method, argument: JsValue) -> Reply {
    let run = |more: &[Group]| read(&argument, &[more, &[flags::EPISODES], &flags::POLICIES].concat());
    let narrow = |rows: Vec<Vec<f64>>| {
        rows.iter().map(|row| row.iter().map(|&value| value as f32).collect()).collect()
    };
    match method {
        Method::Open => open(&argument).await,
        Method::Evaluate => {
            let options = run(&[flags::RETEST, flags::FINDINGS])?;
            let mut outcome = Page.evaluate_with(&options).await?.check()?;
            Page.compare_actions_if_asked(&options, &mut outcome).await?;
            let mut report = outcome.report();
            report.findings = Page.findings_of(&outcome.results).await?;
            evaluation::report_to_js(report)
        }
        Method::Tasks => {
            let outcome = Page.evaluate_with(&run(&[])?).await?.check()?;
            let (mut report, _) = Page.task_matrices().await?;
            let of_run = [outcome.warnings.clone(), outcome.errors()].concat();
            report.warnings.retain(|warning| !of_run.contains(warning));
            report.warnings.splice(..0, of_run);
            if report.results.is_empty() { Err(report.warnings.join("\n").into()) } else { to_js(&report) }
        }
        Method::Examine => to_js(
            &Page
                .examine_with(&read(&argument, &[&flags::EXAMINATION[..], &[("", LOOK_FLAGS)]].concat())?)
                .await?,
        ),
        Method::Portrait | Method::Stress | Method::Robot | Method::Link | Method::Report => {
            unreachable!("they have parts of their own")
        }
        Method::Probe => to_js(&Page.probe(&run(&[PROBE])?, narrow(rows(&argument, "observations")?)).await?),
        Method::Play => {
            let (options, actions) = (read(&argument, &[PLAY])?, narrow(rows(&argument, "actions")?));
            parsed(&Page.play_actions(&options, actions, rows(&argument, "states")?).await?)
        }
        Method::Inspect => {
            let mut inspection = Page.inspect_with(&read(&argument, &flags::INSPECTION)?).await?;
            if inspection.files.is_empty() && inspection.questions.is_empty() {
                return Err("Open or select a rollout or a log first.".into());
            }
            inspection.warnings.extend(Page.unread().iter().map(Problem::sentence));
            to_js(&inspection)
        }
        Method::Statistics => {
            Page.set_statistics(&read(&argument, &[flags::STATISTICS])?);
            let (suite, _) = Page.suite(Labels::IfTheyDiffer);
            if suite.scores.is_empty() && suite.tables.is_empty() {
                return Err("Run some policies, or open a table of scores, first.".into());
            }
            Page.set_tab(Tab::Results);
            parsed(
                &expect_reply!(Page.ask_reader(ReaderRequest::Report(suite)).await, ReaderReply::Json(text) => text)?,
            )
        }
    }
}

fn to_js(value: &impl Serialize) -> Reply {
    parsed(&serde_json::to_string(value).map_err(Problem::invalid)?)
}

/// A worker writes the JSON where it can, which keeps that code out of the app.
fn parsed(json: &str) -> Reply {
    JSON::parse(json).map_err(problem)
}

async fn open(files: &JsValue) -> Reply {
    let list = if files.is_object() && !files.is_instance_of::<web_sys::File>() {
        Array::from(files)
    } else {
        Array::of1(files)
    };
    let files: Option<Vec<_>> = list.iter().map(|file| file.dyn_into().ok().map(files::dropped)).collect();
    let opened = crate::work::open_and_run(
        files.filter(|files| !files.is_empty()).ok_or("open takes a list of File objects.")?,
        drop,
    )
    .await?;
    let (mut policies, mut waiting, mut rollouts) = (Page.statuses(), Page.waiting(), Page.rollouts());
    policies.retain(|policy| policy.selected);
    waiting.retain(|file| file.selected);
    rollouts.retain(|rollout| rollout.selected);
    let asked = policies
        .iter()
        .flat_map(|policy| policy.questions.iter().map(|one| json!(Asked::new(&policy.files.model, one))));
    let asked =
        asked.chain(Page.grouping_question().map(|(run, question)| json!(Asked::new(&run, &question))));
    let of_files = waiting.iter().map(|file| json!(FileQuestion::new(&file.name, &file.question)));
    to_js(&json!({
        "policies": Vec::from_iter(policies.iter().map(|policy| &policy.files.model)),
        "rollouts": Vec::from_iter(rollouts.iter().map(|rollout| &rollout.info.path)),
        "logs": Vec::from_iter(Page.selected_logs().iter().map(|log| &log.info.name)),
        "scores": Vec::from_iter(Page.score_tables().iter().map(|(table, _)| &table.method)),
        "questions": Vec::from_iter(asked.chain(of_files)),
        "warnings": opened.warnings,
    }))
}
