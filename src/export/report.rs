//! The report, with videos of the robots that only a browser can draw.

use episcope_workspace::Result;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::replay::robot_video;
use crate::page::Page;
use crate::view::Appearance;

pub type WriteReport = fn() -> LocalBoxFuture<'static, Result<String>>;

pub fn report() -> LocalBoxFuture<'static, Result<String>> {
    async {
        let appearance = Appearance::watch();
        Page.html_report(&|replay| robot_video(replay, appearance).boxed_local()).await
    }
    .boxed_local()
}
