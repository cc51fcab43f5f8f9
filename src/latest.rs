//! Values that come from a worker and follow the signals they are asked with.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use leptos::prelude::*;

/// The result of the newest request to have finished. `request` is called again whenever a signal that it
/// read changes. One runs at a time, and only the newest waits, so scrubbing never builds a queue.
///
/// Leptos' `LocalResource` is not used: it can miss a change when a memo reads both it and one of its inputs.
pub fn latest<T, F>(request: impl Fn() -> F + 'static) -> ReadSignal<Option<T>>
where
    T: Send + Sync + 'static,
    F: Future<Output = Option<T>> + 'static,
{
    let (value, set_value) = signal(None);
    let (waiting, is_busy) = (Rc::new(RefCell::new(None)), Rc::new(Cell::new(false)));
    Effect::new(move || {
        waiting.replace(Some(request()));
        if is_busy.replace(true) {
            return;
        }
        let (waiting, is_busy) = (waiting.clone(), is_busy.clone());
        leptos::task::spawn_local(async move {
            while let Some(next) = waiting.take() {
                set_value.try_set(next.await);
            }
            is_busy.set(false);
        });
    });
    value
}
