//! What keeps a context's values alive while the host holds them.

use std::cell::RefCell;
use std::rc::Rc;

use perigord_engine::host::WeakContext;
use perigord_engine::{self as guest, Trace, Tracer};

use crate::{Context, Error, Result};

/// Each [`Value`](crate::Value) has a share of its context's one. It outlives the context.
pub(crate) struct Handles {
    context: WeakContext,
    table: RefCell<Table>,
}

#[derive(Default)]
struct Table {
    values: Vec<guest::Value>,
    free: Vec<u32>,
}

struct Owned(Rc<Handles>);

impl Trace for Owned {
    fn trace(&self, tracer: &mut Tracer) {
        // As a slice, since the table is the host's memory and does not count as the heap's.
        self.0.table.borrow().values[..].trace(tracer);
    }
}

#[cold]
pub(crate) fn ended() -> Error {
    Error::new("the value's context has ended")
}

impl Handles {
    #[inline]
    pub fn of(context: &Context) -> &Rc<Handles> {
        let new = || {
            Owned(Rc::new(Handles { context: context.0.downgrade(), table: RefCell::default() }))
        };
        &context.thread().state_with(new).0
    }

    #[inline]
    pub fn context(&self) -> Result<Context> {
        self.context.upgrade().map(Context).ok_or_else(ended)
    }

    /// Gives the place that keeps the value, if it needs one.
    #[inline]
    pub fn add(&self, value: guest::Value) -> Option<u32> {
        value.is_cell().then(|| {
            let mut table = self.table.borrow_mut();
            let place = table.free.pop().unwrap_or_else(|| {
                table.values.push(value);
                u32::try_from(table.values.len() - 1).expect("fewer than 2^32 values are held")
            });
            table.values[place as usize] = value;
            place
        })
    }

    #[inline]
    pub fn remove(&self, place: u32) {
        let mut table = self.table.borrow_mut();
        table.values[place as usize] = guest::Value::UNDEFINED;
        table.free.push(place);
    }
}
