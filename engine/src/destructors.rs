//! Keeps the host's destructors out of collections, so that they can use their context.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::{Rc, Weak};

/// What collections have found dead, and has yet to be dropped.
#[derive(Default)]
pub(crate) struct Destructors {
    waiting: RefCell<VecDeque<Box<dyn Any>>>,
    running: Cell<bool>,
}

impl Destructors {
    pub fn defer<T>(self: &Rc<Self>, value: T) -> Deferred<T> {
        Deferred { value: Some(value), destructors: Rc::downgrade(self) }
    }

    /// Does nothing beneath a destructor, whose caller will go on with the rest.
    pub fn run(&self) {
        struct Finish<'a>(&'a Cell<bool>);
        impl Drop for Finish<'_> {
            fn drop(&mut self) {
                self.0.set(false);
            }
        }
        if !self.running.replace(true) {
            let _finish = Finish(&self.running);
            std::iter::from_fn(|| self.waiting.borrow_mut().pop_front()).for_each(drop);
        }
    }
}

/// The host's part of an object. It is dropped when the host next has control, after the object.
pub struct Deferred<T: 'static> {
    value: Option<T>,
    destructors: Weak<Destructors>,
}

impl<T> Deref for Deferred<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is taken only by `drop`")
    }
}

impl<T> Drop for Deferred<T> {
    fn drop(&mut self) {
        if let Some(destructors) = self.destructors.upgrade() {
            destructors.waiting.borrow_mut().push_back(Box::new(self.value.take()));
        }
    }
}
