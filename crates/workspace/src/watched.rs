//! State that tells the host when it is read and changed, so that a screen can follow it.

use std::cell::{Cell, Ref, RefCell, RefMut};

use crate::{Host, Observer};

pub struct Watched<T> {
    value: RefCell<T>,
    revision: Cell<u64>,
    observer: Option<Box<dyn Observer>>,
    holds: Cell<u32>,
}

/// While this lives, the observer hears of no change.
pub(crate) struct Hold<'a, T>(&'a Watched<T>);

impl<T> Drop for Hold<'_, T> {
    fn drop(&mut self) {
        self.0.holds.set(self.0.holds.get() - 1);
        self.0.announce();
    }
}

impl<T: Default> Watched<T> {
    pub(crate) fn new(host: &dyn Host) -> Self {
        Self {
            value: RefCell::default(),
            revision: Cell::default(),
            observer: host.observer(),
            holds: Cell::default(),
        }
    }
}

impl<T> Watched<T> {
    pub fn read(&self) -> Ref<'_, T> {
        self.revision();
        self.value.borrow()
    }

    /// The observer hears of the change at once, and must look only later.
    pub fn write(&self) -> RefMut<'_, T> {
        self.revision.set(self.revision.get() + 1);
        self.announce();
        self.value.borrow_mut()
    }

    fn announce(&self) {
        self.observer.iter().filter(|_| self.holds.get() == 0).for_each(|observer| observer.changed());
    }

    /// For many changes with waits between them, after each of which a screen would be drawn anew.
    pub(crate) fn hold(&self) -> Hold<'_, T> {
        self.holds.set(self.holds.get() + 1);
        Hold(self)
    }

    pub fn set(&self, value: T) {
        *self.write() = value;
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.read().clone()
    }

    /// Counts the changes.
    pub(crate) fn revision(&self) -> u64 {
        self.observer.iter().for_each(|observer| observer.read());
        self.revision.get()
    }

    /// For changes that come too often to show each. A later [`Self::write`] announces them.
    pub(crate) fn write_quietly(&self) -> RefMut<'_, T> {
        self.value.borrow_mut()
    }
}
