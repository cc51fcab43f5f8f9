//! In a Python process each call has environments of its own, which only its threads see.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use episcope_core::problem::Problem;

use super::{Description, messages};
use crate::EnvSpec;

/// The built-in environments, and some in Python.
#[derive(Clone, Copy)]
pub struct Registry(&'static [EnvSpec]);

/// A registry is never freed, so one is made for each catalogue and not for each call.
static MADE: Mutex<BTreeMap<Vec<u8>, Registry>> = Mutex::new(BTreeMap::new());

thread_local! {
    static ENTERED: Cell<Option<&'static [EnvSpec]>> = const { Cell::new(None) };
}

impl Registry {
    /// `catalogue` is the reply to [`messages::Request::List`].
    pub fn of(catalogue: &[u8]) -> Result<Self, Problem> {
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = made.get(catalogue) {
            return Ok(*known);
        }
        let descriptions: Vec<Description> = messages::decode(catalogue)?;
        let built_in: Vec<_> = crate::all().iter().filter(|env| !env.is_remote()).cloned().collect();
        let registry = Self([super::specs(descriptions.leak(), &built_in), built_in].concat().leak());
        made.insert(catalogue.into(), registry);
        Ok(registry)
    }

    /// From now on, this thread finds these environments.
    pub fn enter(self) {
        ENTERED.set(Some(self.0));
    }

    pub(crate) fn of_thread() -> Option<&'static [EnvSpec]> {
        ENTERED.get()
    }
}
