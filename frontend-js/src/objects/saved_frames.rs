//! Saves frames, running or suspended, as values with names from the source.

use super::code::{CodeHandle, Purpose};
use super::resumable;
use super::saved_scopes::{Instance, captured_by, variables_in};
use super::sequel::SEQUELS;
use crate::prelude::*;
use crate::syntax::scope::{Scope, ScopeKind};
use perigord_engine::{SourceName, Suspended, Waiting, WaitingFrame};

const CALLEE: &str = "@callee";
const ARGUMENT: &str = "@argument";
const ARGUMENTS: &str = "@arguments";
const FRAME: &str = "@frame";

/// That of a variable which nothing captures, or with an empty name, of the buffer of its scope's others.
pub(crate) fn variable_name(scope: &Scope, name: &str) -> SourceName {
    SourceName { role: name.to_owned().into(), start: scope.start.get(), end: scope.kind.number() }
}

/// That of a parameter of one of a function's trees, if it has so many.
pub(crate) fn parameter_name(code: &Code, purpose: Purpose, index: usize) -> Option<SourceName> {
    let role = match (index, code.arity()) {
        (0, _) => CALLEE,
        (1, _) => "@receiver",
        (2, None) => ARGUMENTS,
        (_, Some(arity)) if index < arity + 2 => ARGUMENT,
        _ if purpose != Purpose::Resume => return None,
        (resumable::FRAME, _) => FRAME,
        (resumable::COROUTINE, _) => "@coroutine",
        (resumable::MODE, _) => "@resumed how",
        (resumable::SENT, _) => "@resumed with",
        _ => return None,
    };
    let start = if role == ARGUMENT { index as u32 - 2 } else { 0 };
    Some(SourceName { role: role.into(), start, end: 0 })
}

fn scope_of(code: &Code, name: &SourceName) -> Option<Rc<Scope>> {
    code.unit.scope(name.start, *ScopeKind::ALL.get(name.end as usize)?)
}

fn code_of(frame: &WaitingFrame) -> Gc<Code> {
    frame.subject().cast().expect("a frame's subject is its code")
}

impl Field for SourceName {
    fn save(&self, out: &mut Saver) -> Saving {
        out.word(&self.role);
        (self.start, self.end).save(out)
    }

    fn load(input: &mut Loader) -> Loading<SourceName> {
        Ok(SourceName {
            role: input.word()?.to_owned().into(),
            start: input.take()?,
            end: input.take()?,
        })
    }
}

variants!(Purpose { Call, Construct, Resume });

/// A frame in the terms of its source.
pub(crate) struct SavedFrame {
    pub code: Gc<Code>,
    purpose: Purpose,
    point: (SourceName, u32),
    values: Vec<(SourceName, Value)>,
}

fields!(SavedFrame { code, purpose, point, values });

impl SavedFrame {
    pub fn of(frame: &WaitingFrame, out: &mut Saver) -> Saving<SavedFrame> {
        let (code, (point, namesakes)) = (code_of(frame), frame.point());
        if !frame.is_named() {
            return Err(format!(
                "a frame of `{}` holds a value that has no name",
                code.function.name()
            ));
        }
        let mut saved = |(name, value): (&SourceName, Value)| {
            let scope = scope_of(&code, name).filter(|_| name.role.is_empty()).zip(value.cast());
            let instance =
                scope.map(|(scope, buffer)| Instance::of(out, code.unit, &scope, buffer));
            (name.clone(), instance.map_or(value, Value::from))
        };
        let values = frame.values().into_iter().map(&mut saved).collect();
        let purpose = code.purpose_of(frame.function());
        Ok(SavedFrame { code, purpose, point: (point.clone(), namesakes), values })
    }

    /// What a tree may use under this name. It checks what trees take on trust.
    fn checked(&self, name: &SourceName, value: Value) -> Loading {
        let is_of_type = |type_name| value.class().is_some_and(|class| class.name() == type_name);
        Flaw::unless(match &*name.role {
            // That of a scope which has not been entered is not read.
            "" if value.is_undefined() => true,
            "" => {
                let (instance, scope) = value
                    .cast::<Instance>()
                    .zip(scope_of(&self.code, name))
                    .ok_or(Flaw::Damaged)?;
                return instance.buffer_for(&scope).map(Value::from);
            }
            CALLEE => is_callee_of(value, self.code),
            ARGUMENTS => value.is::<Buffer>(),
            FRAME => value.is::<Suspended>(),
            "@keys" => value.is_undefined() || is_of_type("enumeration"),
            _ => true,
        })
        .and(Ok(value))
    }

    /// Lowers its function, so the rest of the heap must be there.
    #[allow(unsafe_code)]
    pub fn fit(&self, cx: Cx) -> Loading<WaitingFrame> {
        let code = self.code;
        let function = match (self.purpose, code.flavour) {
            (Purpose::Call, _) => &code.function,
            (Purpose::Construct, _) if code.is_constructor() => code.constructor(cx),
            (Purpose::Construct, _) | (Purpose::Resume, Flavour::Plain) => {
                return Err(Flaw::Damaged);
            }
            (Purpose::Resume, _) => code.resumable(cx),
        };
        function.prepare_ahead(cx.thread, 1)?;
        let values =
            self.values.iter().map(|(name, value)| Ok((name, self.checked(name, *value)?)));
        let values: FxHashMap<_, _> = values.collect::<Loading<_>>()?;
        let point = (&self.point.0, self.point.1);
        // SAFETY: a tree of the same text held these values under these names, and the snapshot's sums are right.
        let frame = unsafe {
            WaitingFrame::new(cx.thread, function, point, |name| values.get(name).copied())
        };
        frame.ok_or_else(|| Flaw::Misfit(format!("a frame of `{}`", function.name())))
    }
}

/// Whether trees of this code can find their scopes in a function.
fn is_callee_of(function: Value, code: Gc<Code>) -> bool {
    let is_built_in = function.data::<Native>().is_some()
        && code.scope.chain().skip(1).all(|it| it.slots.get() == 0);
    is_built_in || function.data::<Code>() == Some(code)
}

// Its contents go with its coroutine, which knows their function.
saved!(Suspended, "frame");

impl Saved for Suspended {
    fn write(&self, _: &mut Saver) -> Saving {
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        Ok(input.cx.alloc(Suspended::default()).into())
    }
}

/// A call that a pause has taken.
pub(super) enum SavedCall {
    Frame(SavedFrame),
    Native(&'static str, Vec<Value>),
}

impl SavedCall {
    pub fn of(call: &Waiting, out: &mut Saver) -> Saving<SavedCall> {
        Ok(match call {
            Waiting::Frame(frame) => SavedCall::Frame(SavedFrame::of(frame, out)?),
            Waiting::Native(name, values) => SavedCall::Native(name, values.clone()),
        })
    }

    pub fn fit(self, cx: Cx) -> Loading<Waiting> {
        Ok(match self {
            SavedCall::Frame(frame) => Waiting::Frame(frame.fit(cx)?),
            SavedCall::Native(name, values) => Waiting::Native(name, values),
        })
    }
}

impl Field for SavedCall {
    fn save(&self, out: &mut Saver) -> Saving {
        matches!(self, SavedCall::Frame(_)).save(out)?;
        match self {
            SavedCall::Frame(frame) => frame.save(out),
            SavedCall::Native(name, values) => {
                out.word(name);
                values.save(out)
            }
        }
    }

    fn load(input: &mut Loader) -> Loading<SavedCall> {
        if input.take()? {
            return input.take().map(SavedCall::Frame);
        }
        let (name, values) = (input.word()?, input.take::<Vec<_>>()?);
        let sequel =
            SEQUELS.iter().find(|it| it.name == name).ok_or_else(|| Flaw::unknown(name))?;
        Flaw::unless(values.len() >= sequel.count).and(Ok(SavedCall::Native(sequel.name, values)))
    }
}

/// The variables that a frame can still use, the innermost first. One that hides another comes before it.
pub(crate) fn variables_of(cx: Cx, frame: &WaitingFrame) -> Vec<(String, Value)> {
    let (code, mut values, mut own, mut outer) = (code_of(frame), frame.values(), Vec::new(), None);
    let is_at_entry = frame.point().0.role == "@entry";
    let parameter = |index: u32| {
        let item = code.node.parameters().filter(|_| is_at_entry)?.items.get(index as usize)?;
        Some(item.pattern.get_identifier_name()?.to_string())
    };
    values.sort_by_key(|(name, _)| std::cmp::Reverse((name.start, name.end)));
    for (name, value) in values {
        match &*name.role {
            "" => {
                let Some(scope) = scope_of(&code, name) else { continue };
                own.extend(
                    variables_in(&scope, value).map(|(name, value)| (name.to_owned(), value)),
                );
                if Rc::ptr_eq(&scope, &code.scope) {
                    outer = outer.or(value.cast::<Buffer>().map(|buffer| buffer[0].get()));
                }
            }
            CALLEE => {
                outer = value.data::<Code>().and(value.as_object()).map(|it| it.slot(1).get())
            }
            ARGUMENT => own.extend(parameter(name.start).map(|name| (name, value))),
            ARGUMENTS => {
                let given = value.cast::<Buffer>().unwrap_or_else(Buffer::empty);
                own.extend(
                    (0..).zip(given.iter()).filter_map(|(at, it)| Some((parameter(at)?, it.get()))),
                );
            }
            role if role.starts_with('@') => {}
            role => own.push((role.to_owned(), value)),
        }
    }
    let mut shared = outer.map(|buffer| captured_by(&code, buffer)).unwrap_or_default();
    // A module's code reaches its variables with no closure.
    let module = code.scope.chain().last().filter(|it| it.kind == ScopeKind::Module);
    if let Some(module) = module.filter(|it| outer.is_none() || Rc::ptr_eq(it, &code.scope)) {
        shared.extend(variables_in(module, (cx.host().module_variables)(code.unit).into()));
    }
    own.extend(shared.into_iter().map(|(name, value)| (name.to_owned(), value)));
    own
}
