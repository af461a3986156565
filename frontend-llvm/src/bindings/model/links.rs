//! How descriptions refer to each other. They are counted, and made when they are first needed.

use std::sync::{Arc, LazyLock, Weak};

use crate::image::instance;

pub(crate) type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

pub(crate) fn lazy<T>(make: impl FnOnce() -> T + Send + 'static) -> Lazy<T> {
    LazyLock::new(Box::new(make))
}

/// A reference that may close a cycle, as that from a type to its members does. Its target belongs
/// to the context's bitcode, and goes with that.
pub(crate) struct Link<T>(Weak<T>);

impl<T> Clone for Link<T> {
    fn clone(&self) -> Self {
        Link(self.0.clone())
    }
}

impl<T: Send + Sync + 'static> Link<T> {
    pub fn to(target: Arc<T>) -> Link<T> {
        Link(Arc::downgrade(instance::keep(target)))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.upgrade().expect("a description is used only while its bitcode is loaded")
    }
}
