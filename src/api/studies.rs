//! The methods of the Robustness tab, whose code is fetched apart: the search, and the other studies.

use episcope_workspace::{Portraits, flags};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use wasm_bindgen::JsValue;

use super::options::read;
use super::{Method, Reply, to_js};
use crate::page::Page;

pub fn call_study(method: Method, argument: JsValue) -> LocalBoxFuture<'static, Reply> {
    match method {
        Method::Robot => robot(argument).boxed_local(),
        _ => portrait(argument).boxed_local(),
    }
}

pub fn call_stress(_: Method, argument: JsValue) -> LocalBoxFuture<'static, Reply> {
    stress(argument).boxed_local()
}

async fn robot(argument: JsValue) -> Reply {
    to_js(&Page.robot_with(&read(&argument, &[&[flags::ROBOT_STUDY][..], &flags::POLICIES].concat())?).await?)
}

async fn stress(argument: JsValue) -> Reply {
    let options = read(&argument, &[&flags::SEARCH[..], &flags::POLICIES].concat())?;
    to_js(&Page.search_with(&options).await?.check()?.json())
}

async fn portrait(argument: JsValue) -> Reply {
    let options = read(&argument, &[&flags::STUDY[..], &[flags::EPISODES], &flags::POLICIES].concat())?;
    match Page.portrait_with(&options).await? {
        Portraits { studies, errors, .. } if studies.is_empty() => Err(errors.join("\n").into()),
        Portraits { studies, warnings, errors } => {
            to_js(&episcope_studies::report::json(&studies, &warnings, &errors))
        }
    }
}
