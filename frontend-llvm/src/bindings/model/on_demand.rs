//! Calls that no bitcode has: templates, generics and macros. A language's compiler writes a *thunk* for
//! each *form* of arguments that a script gives, and that is linked as a further image.

use std::collections::HashMap;
use std::sync::Mutex;

use super::prelude::*;

/// A routine for one call.
pub(crate) struct Prepared {
    pub routine: Arc<Routine>,
    /// What it takes, if that is not the call's own arguments.
    pub arguments: Option<ListHandle>,
    /// Whether it is the routine for all arguments that cost nothing to convert for it.
    pub is_general: bool,
}

impl Prepared {
    pub(super) fn call(&self, call: Call) -> Outcome {
        let other = self.arguments.as_ref().map(ListHandle::items);
        self.routine.call(Call { arguments: other.as_deref().unwrap_or(call.arguments), ..call })
    }
}

pub(crate) trait OnDemand: Send + Sync {
    /// Whether the compiler may choose otherwise than this candidate, which fits the arguments.
    fn may_overrule(&self, choice: &Choice) -> bool;

    /// Whether the candidates cover every way to leave out default arguments.
    fn covers_defaults(&self) -> bool;

    /// The inner error is the compiler's. With `is_const` that refuses a call that may change its receiver.
    fn prepare(
        &self,
        candidates: &Overloads,
        call: Call,
        is_const: bool,
    ) -> Outcome<Result<Prepared, String>>;

    /// Whether it takes calls that no candidate describes, as a template does.
    fn is_generic(&self) -> bool;

    /// Whether each of its calls gives a promise.
    fn is_async(&self) -> bool {
        false
    }

    /// Whether it takes the calls of a candidate that has no routine.
    fn replaces_failures(&self) -> bool {
        self.is_generic()
    }
}

/// What has been compiled for each form, or why nothing could be.
pub(crate) struct Memo<T>(Mutex<HashMap<String, Result<T, String>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, form: &str, make: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
        let known = locked(&self.0).get(form).cloned();
        known.unwrap_or_else(|| {
            let made = make();
            locked(&self.0).insert(form.into(), made.clone());
            made
        })
    }
}

/// Whether a name from a script is only a name, perhaps with the types of its generic arguments, and
/// so may stand in source code.
pub(crate) fn is_mere_name(name: &str) -> bool {
    let mut depth = 0;
    let is_allowed = |character: char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character.is_alphanumeric()
            || character == '_'
            || character == '>' && depth >= 0
            || depth > 0 && "<,:*&.[]?- ".contains(character)
    };
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.len() <= 1000
        && name.chars().all(is_allowed)
        && depth == 0
}
