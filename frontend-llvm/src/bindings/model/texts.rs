//! Copies of scripts' strings to which native code may have kept a pointer.
//!
//! C never says when it is done with one, and strings have no identity by which a script could. So
//! a copy is freed once nothing in the process's memory points into it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;

use perigord_engine::{Thread, Value, trace_fields};

use super::mentions::{self, Span};
use super::{Address, values};
use crate::basics::locked;

/// A search reads all resident memory, so it waits for this fraction of that in new copies.
const SHARE: usize = 16;
const LEAST_BUDGET: usize = 1 << 20;
/// What a copy costs beyond its bytes.
const OVERHEAD: usize = 48;

struct Pool {
    /// With whether the last search missed it. Another thread may move a pointer while memory is
    /// being read, so one miss is not enough.
    copies: Vec<(Span, bool)>,
    bytes: usize,
    /// How many bytes there were after the last search, and when the next is to be considered.
    survived: usize,
    limit: usize,
}

/// Libraries may keep a pointer beyond its context, so this belongs to the process.
static POOL: Mutex<Pool> =
    Mutex::new(Pool { copies: Vec::new(), bytes: 0, survived: 0, limit: LEAST_BUDGET });

/// A copy that lasts while anything points into it.
pub(super) fn watched(text: &str) -> Address {
    let mut pool = locked(&POOL);
    if pool.bytes > pool.limit {
        pool.tidy();
    }
    let copy = Address::allocate_text(text.as_bytes());
    pool.copies.push((Span::new(copy, text.len() + 1), false));
    pool.bytes += text.len() + OVERHEAD;
    copy
}

impl Pool {
    fn tidy(&mut self) {
        let budget = LEAST_BUDGET.max(mentions::resident_bytes() / SHARE);
        if self.bytes >= self.survived + budget {
            self.copies.sort_unstable_by_key(|copy| copy.0.start());
            let spans: Vec<_> = self.copies.iter().map(|copy| copy.0).collect();
            // Where memory cannot be searched, every copy stays.
            let mut found = mentions::find(&spans).unwrap_or_default().into_iter();
            self.copies.retain_mut(|(span, was_missed)| {
                let is_missed = found.next() == Some(false);
                let is_unused = std::mem::replace(was_missed, is_missed) && is_missed;
                if is_unused {
                    span.start().free();
                }
                !is_unused
            });
            self.bytes = self.copies.iter().map(|copy| copy.0.len() + OVERHEAD).sum();
            self.survived = self.bytes;
        }
        self.limit = self.survived + budget;
    }
}

/// The copies that were stored through a `char *`, which C may take for its own to free.
#[derive(Default)]
struct Given(RefCell<HashMap<String, Address>>);

trace_fields!(Given, []);

/// A copy that lasts until the script releases the string.
pub(super) fn given(thread: &Thread, text: &str) -> Address {
    let mut given = thread.state::<Given>().0.borrow_mut();
    *given.entry(text.into()).or_insert_with(|| Address::allocate_text(text.as_bytes()))
}

pub(super) fn release(thread: &Thread, value: Value) {
    let remove = |text| thread.state::<Given>().0.borrow_mut().remove(&text);
    values::text_of(value).and_then(remove).into_iter().for_each(Address::free);
}
