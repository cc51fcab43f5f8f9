//! IndexedDB: one sealed snapshot, and the files of each of its bundles under the bundle's key.

use episcope_saved::Bundle;
use futures::FutureExt;
use js_sys::{Array, Uint8Array};
use rexie::{ObjectStore, Rexie, Store, Transaction, TransactionMode};
use wasm_bindgen::{JsCast, JsValue};

use crate::files::field;
use episcope_core::problem::Problem;
use episcope_workspace::File;

const STORE: &str = "workspace";
const SNAPSHOT: &str = "snapshot";

fn explain(error: rexie::Error) -> Problem {
    let text = format!("{error:?}");
    Problem::unavailable(if text.contains("Quota") {
        "it is full".into()
    } else if text.contains("Blob/File") {
        "it stores no files, as in a private window of Safari".into()
    } else {
        format!("{:.120}", error.to_string())
    })
}

async fn begin(mode: TransactionMode) -> Result<(Transaction, Store), Problem> {
    // Where storage is blocked, even looking at it throws.
    let window = gloo::utils::window();
    js_sys::Reflect::get(&window, &"indexedDB".into()).map_err(crate::files::problem)?;
    if !field(&window, "indexedDB").is_object() {
        return Err("there is no IndexedDB".into());
    }
    // Sites under different paths of one host share an origin.
    let path = window.location().pathname().unwrap_or_default();
    let name = format!("episcope:{}", path.trim_end_matches("index.html"));
    let database = Rexie::builder(&name)
        .version(1)
        .add_object_store(ObjectStore::new(STORE))
        .build()
        .await
        .map_err(explain)?;
    let transaction = database.transaction(&[STORE], mode).map_err(explain)?;
    let store = transaction.store(STORE).map_err(explain)?;
    database.close();
    Ok((transaction, store))
}

pub async fn read_snapshot() -> Result<Option<Vec<u8>>, Problem> {
    let (_, store) = begin(TransactionMode::ReadOnly).await?;
    Ok(store.get(SNAPSHOT.into()).await.map_err(explain)?.map(|bytes| Uint8Array::new(&bytes).to_vec()))
}

pub async fn read_bundles(bundles: &[Bundle]) -> Result<Vec<Vec<File>>, Problem> {
    let (_, store) = begin(TransactionMode::ReadOnly).await?;
    let mut all = Vec::new();
    for bundle in bundles {
        let stored =
            store.get(bundle.key.as_str().into()).await.map_err(explain)?.map(|files| Array::from(&files));
        let stored = stored
            .filter(|files| files.length() as usize == bundle.files.len())
            .ok_or("some of its files are missing")?;
        all.push(
            bundle
                .files
                .iter()
                .zip(stored)
                .map(|((path, _), file)| crate::files::at(path, file.unchecked_into()))
                .collect(),
        );
    }
    Ok(all)
}

/// Otherwise a browser may clear the storage when its disk fills, or after a week without a visit.
fn ask_to_persist() {
    static ASKED: std::sync::Once = std::sync::Once::new();
    ASKED.call_once(|| {
        let storage = field(&gloo::utils::window().navigator(), "storage");
        field(&storage, "persist")
            .dyn_ref::<js_sys::Function>()
            .into_iter()
            .for_each(|persist| drop(persist.call0(&storage)));
    });
}

/// One transaction, so that a failure leaves what was stored before. Without a snapshot, all is deleted.
/// Tells whether it wrote, which it does only if `may_replace` accepts the snapshot that is there.
pub async fn write(
    snapshot: Option<Vec<u8>>,
    bundles: Vec<(String, Vec<File>)>,
    may_replace: &dyn Fn(&[u8]) -> bool,
) -> Result<bool, Problem> {
    let (transaction, store) = begin(TransactionMode::ReadWrite).await?;
    if store
        .get(SNAPSHOT.into())
        .await
        .map_err(explain)?
        .is_some_and(|old| !may_replace(&Uint8Array::new(&old).to_vec()))
    {
        return Ok(false);
    }
    if snapshot.is_some() {
        ask_to_persist();
    }
    let changes = async {
        let stored: Vec<_> =
            store.get_all_keys(None, None).await?.iter().filter_map(JsValue::as_string).collect();
        for stale in stored.iter().filter(|key| bundles.iter().all(|(other, _)| other != *key)) {
            store.delete(stale.into()).await?;
        }
        for (key, files) in bundles.iter().filter(|(key, _)| !stored.contains(key)) {
            store.put(&files.iter().map(crate::files::object).collect::<Array>(), Some(&key.into())).await?;
        }
        if let Some(bytes) = snapshot {
            store.put(&Uint8Array::from(bytes.as_slice()), Some(&SNAPSHOT.into())).await?;
        }
        Ok(())
    };
    if let Err(error) = changes.await {
        // Never dropped: it would end at the error, and its listener would be gone when the abort is reported.
        Box::leak(Box::new(transaction.abort().boxed_local())).now_or_never();
        return Err(explain(error));
    }
    if transaction.done().await.map_err(explain)?.is_committed() {
        Ok(true)
    } else {
        Err("it is full".into())
    }
}
