//! What every visit needs unless it only reads a shared summary: the first screen, the menus, the toolbar and the browser's storage.

use episcope_saved::Bundle;
use episcope_workspace::{File, Pending};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::page::Page;
use crate::storage;
use crate::view::{BuildOwnWork, Dialogs, build_own_work, open_hosted};

type Store =
    for<'a> fn(Option<Vec<u8>>, Vec<(String, Vec<File>)>, &'a dyn Fn(&[u8]) -> bool) -> Pending<'a, bool>;

pub struct Start {
    pub view: BuildOwnWork,
    pub resume: fn() -> LocalBoxFuture<'static, ()>,
    pub open_link: fn(&str) -> Pending<'_, ()>,
    pub open_hosted: fn(Page, Dialogs, Vec<String>),
    pub stored: fn() -> Pending<'static, Option<Vec<u8>>>,
    pub stored_files: fn(&[Bundle]) -> Pending<'_, Vec<Vec<File>>>,
    pub store: Store,
}

impl Start {
    pub fn link() -> Self {
        Self {
            view: build_own_work,
            resume: || async { Page.resume().await }.boxed_local(),
            open_link: |link| async { Page.open_link(link).await }.boxed_local(),
            open_hosted,
            stored: || storage::read_snapshot().boxed_local(),
            stored_files: |bundles| storage::read_bundles(bundles).boxed_local(),
            store: |snapshot, bundles, may_replace| {
                storage::write(snapshot, bundles, may_replace).boxed_local()
            },
        }
    }
}
