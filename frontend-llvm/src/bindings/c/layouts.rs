//! Numbers for the C types as which code that uses the polyglot API reaches scripts' values.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord_engine::trace_fields;

use self::handles::Layout;
use super::types::Type;
use crate::bindings::model::prelude::*;

#[derive(Default)]
struct Layouts {
    types: RefCell<Vec<Arc<Type>>>,
    /// By the type's address.
    numbers: RefCell<HashMap<usize, Layout>>,
    /// By the element's number, and the length.
    arrays: RefCell<HashMap<(Layout, usize), Arc<Type>>>,
}

trace_fields!(Layouts, []);

/// They start from one.
pub(crate) fn number(thread: &Thread, ty: &Arc<Type>) -> Layout {
    let Layouts { types, numbers, .. } = thread.state();
    *numbers.borrow_mut().entry(Arc::as_ptr(ty).addr()).or_insert_with(|| {
        types.borrow_mut().push(ty.clone());
        types.borrow().len()
    })
}

pub(crate) fn get(thread: &Thread, number: Layout) -> Option<Arc<Type>> {
    thread.state::<Layouts>().types.borrow().get(number.wrapping_sub(1)).cloned()
}

pub(crate) fn array(thread: &Thread, element: &Arc<Type>, length: usize) -> Arc<Type> {
    let mut arrays = thread.state::<Layouts>().arrays.borrow_mut();
    arrays
        .entry((number(thread, element), length))
        .or_insert_with(|| Type::array(element.clone(), length))
        .clone()
}
