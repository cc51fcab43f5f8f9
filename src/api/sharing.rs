//! The methods that write a link or a report, whose code comes with those dialogs.

use episcope_workspace::LinkContents;
use episcope_workspace::flags::{self, Group};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use wasm_bindgen::JsValue;

use super::options::read;
use super::{Method, Reply, named};
use crate::page::{Page, site};

const LINK: Group = ("", &[named("returns"), named("episode"), named("policies")]);

pub fn call_sharing(method: Method, argument: JsValue) -> LocalBoxFuture<'static, Reply> {
    match method {
        Method::Report => report(argument).boxed_local(),
        _ => link(argument).boxed_local(),
    }
}

async fn report(argument: JsValue) -> Reply {
    Page.set_cover(&read(&argument, &[flags::COVER])?)?;
    Ok(crate::on_demand::load_report().await?().await?.into())
}

async fn link(argument: JsValue) -> Reply {
    let options = read(&argument, &[LINK, flags::COVER])?;
    Page.set_cover(&options)?;
    let has = |name| options.truth(name).map(Option::unwrap_or_default);
    let contents =
        LinkContents { returns: has("returns")?, episode: has("episode")?, policies: has("policies")? };
    Ok(Page.link(&site(), contents).await?.into())
}
