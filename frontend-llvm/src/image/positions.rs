//! Source locations of a function's instructions, read from its debug info when first wanted.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use perigord_bitcode::debug::SourceFrame;
use perigord_bitcode::{Body, GlobalId, Op};
use perigord_engine::{Location, Position, SourceMap};

use super::Unit;
use super::instance::Instance;
use crate::basics::names;
use crate::native::personality::Pad;

/// Position zero is the function's start, and each instruction's is one more than its index.
pub(crate) struct Positions {
    pub unit: &'static Unit,
    pub function: GlobalId,
    body: OnceLock<Option<Body<'static>>>,
    /// The landing pad of each `invoke` that may catch something.
    pub catchers: OnceLock<BTreeMap<u32, Arc<Pad>>>,
    /// Whether its calls have handlers for a script's exception.
    pub has_clean_ups: AtomicBool,
    /// A stack trace may outlive its context. Last, so that the body is dropped before its module.
    _instance: Arc<Instance>,
}

impl Positions {
    pub fn new(unit: &'static Unit, function: GlobalId) -> Positions {
        Positions {
            unit,
            function,
            body: OnceLock::new(),
            catchers: OnceLock::new(),
            has_clean_ups: false.into(),
            _instance: unit.image().instance.handle(),
        }
    }

    /// A frame's map, if the frame is bitcode's.
    pub fn of(map: Option<&dyn SourceMap>) -> Option<&Positions> {
        (map? as &dyn Any).downcast_ref()
    }

    /// The function's address.
    pub fn address(&self) -> usize {
        self.unit.address(self.function)
    }

    pub fn body(&self) -> Option<&Body<'static>> {
        self.body.get_or_init(|| self.unit.module.body(self.function).ok().flatten()).as_ref()
    }

    fn frames(&self, position: Position) -> Option<Vec<SourceFrame<'_>>> {
        let body = self.body()?;
        let location = match position.0.checked_sub(1) {
            Some(index) => {
                // A loop waits at its phis, which have no place of their own.
                let mut from_here = body.instructions().get(index as usize..)?.iter();
                from_here.find(|it| !matches!(it.op, Op::Phi(_)))?.location?
            }
            None => {
                let scope = body.subprogram()?;
                let perigord_bitcode::debug::Node::Subprogram(function) =
                    body.metadata().node(scope).ok()?
                else {
                    return None;
                };
                perigord_bitcode::Location {
                    line: function.line,
                    column: 0,
                    scope,
                    inlined_at: None,
                }
            }
        };
        body.metadata().frames(location).ok()
    }
}

impl SourceMap for Positions {
    fn locate(&self, position: Position) -> Vec<Location> {
        let Some(frames) = self.frames(position) else {
            return vec![Location::new(self.unit.path.to_string_lossy(), 0, 0)];
        };
        let reason = usize::from(names::trap_reason(&frames).is_some());
        let location = |frame: &SourceFrame| {
            // A file that the compiler was given by a relative name is shown so, if it is still there.
            let file = Path::new(&*frame.file);
            let whole = Path::new(&*frame.directory).join(file);
            let file = if file.exists() || !whole.exists() { file } else { &whole };
            let name = if frame.linkage_name.is_empty() {
                frame.function.to_string()
            } else {
                names::display(&frame.linkage_name)
            };
            Location::new(file.to_string_lossy(), frame.line, frame.column).in_function(name)
        };
        // A hint belongs to the line that gives it.
        let is_hint = |it: &Location| {
            it.function.as_deref().is_some_and(|it| it.starts_with("perigord_hints::"))
        };
        frames[reason..].iter().map(location).skip_while(is_hint).collect()
    }
}
