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
    /// How many live objects have a part that must stay on this thread.
    bound: Cell<usize>,
}

impl Destructors {
    pub fn defer<T>(self: &Rc<Self>, value: T, is_send: bool) -> Deferred<T> {
        self.bound.update(|count| count + usize::from(!is_send));
        Deferred { value: Some(value), destructors: Rc::downgrade(self), is_send }
    }

    pub fn are_all_send(&self) -> bool {
        self.bound.get() == 0 && self.waiting.borrow().is_empty()
    }

    /// Does nothing beneath a destructor, whose caller will go on with the rest.
    #[inline]
    pub fn run(&self) {
        if !self.waiting.borrow().is_empty() {
            self.run_waiting();
        }
    }

    #[cold]
    fn run_waiting(&self) {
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
    is_send: bool,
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
            destructors.bound.update(|count| count - usize::from(!self.is_send));
            destructors.waiting.borrow_mut().push_back(Box::new(self.value.take()));
        }
    }
}
