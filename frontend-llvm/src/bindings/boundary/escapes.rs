//! Reads a function's bitcode to learn whether it may keep a pointer after it has returned.
//!
//! Each value gets a set of *depths*: bit 0 says that it may be the pointer, bit 1 that it may point
//! at memory which holds the pointer, and so on. Whatever is not understood counts as keeping.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord_bitcode::{Attribute, BinaryOp, Body, Call, CastOp, GlobalId, Op, Type, ValueId};
use perigord_bitcode::{TypeId, Value};
use perigord_engine::{Thread, trace_fields};

use crate::basics::locked;
use crate::basics::operands::constant_integer;
use crate::basics::operands::{base_of, is_pointer, op_of, pointer_variables};
use crate::basics::operands::{callee_global, intrinsic_name};
use crate::image::instance::Instance;
use crate::image::{Binding, Image, Unit};
use crate::native::address::Address;
use crate::native::stubs;

/// One question looks at no more instructions, and follows calls no deeper, than this.
const BUDGET: usize = 1 << 20;
const DEEPEST_CALL: usize = 32;

/// Library functions that only read or write the bytes behind their pointers.
const FORGETFUL: &str = "strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll memcmp bcmp \
    strspn strcspn strdup strndup atoi atol atoll atof puts fputs fwrite write printf fprintf \
    sprintf snprintf sscanf perror getenv fopen open stat access unlink";
/// Those that may also give one back.
const RETURNING: &str = "strchr strrchr strstr strpbrk memchr memrchr strcpy strncpy stpcpy strcat \
    strncat memcpy memmove";
/// Those that call a function before they return, with its place among their arguments.
const CALLING: [(&str, usize); 3] = [("qsort", 3), ("qsort_r", 3), ("bsearch", 4)];

type Depths = u8;

/// What the pointer stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Plain,
    /// A script that is given it gets its own value, and so does not keep the pointer.
    Handle,
    /// A C++ object, none of whose virtual methods keeps it.
    Instance,
    /// The same, as something to delete later. Pointers into it do not count, nor does what code
    /// outside the bitcode does.
    Ownership,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Forgotten,
    Returned,
    Kept,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Question {
    pub code: Address,
    /// How many parameters the caller takes the function to have.
    pub parameters: usize,
    pub given: Given,
    pub subject: Subject,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Given {
    pub parameter: usize,
    pub depths: Depths,
    /// A bit for each parameter that is known to be a script's function.
    pub scripts: u64,
}

#[derive(Default)]
struct Answers(RefCell<HashMap<Question, Fate>>);

trace_fields!(Answers, []);

pub(crate) fn fate(thread: &Thread, question: Question) -> Fate {
    let find = || {
        let images = locked(&Instance::of(thread).images).clone();
        let mut analysis = Analysis::new(&images, question.subject);
        let (unit, id) = analysis.definition(question.code)?;
        let ty = unit.module.types().function(unit.module.global(id).ty)?;
        (ty.parameters.len() == question.parameters).then_some(())?;
        analysis.result_of(unit, id, question.given)
    };
    *thread.state::<Answers>().0.borrow_mut().entry(question).or_insert_with(|| match find() {
        Some(0) => Fate::Forgotten,
        Some(_) => Fate::Returned,
        None if question.subject == Subject::Ownership
            && stubs::guest_at(question.code.0).is_none() =>
        {
            Fate::Forgotten
        }
        None => Fate::Kept,
    })
}

/// Whether a C++ method or constructor may keep or return `this`.
pub(crate) fn keeps_receiver(thread: &Thread, code: Address) -> bool {
    let images = locked(&Instance::of(thread).images).clone();
    let mut analysis = Analysis::new(&images, Subject::Instance);
    let result = analysis.definition(code).and_then(|(unit, id)| {
        let first = unit.module.global(id).function()?.attributes.parameter(0);
        let parameter = first.has(Attribute::StructRet).into();
        analysis.result_of(unit, id, Given { parameter, depths: 1, scripts: 0 })
    });
    result != Some(0)
}

struct Analysis<'a> {
    images: &'a [&'static Image],
    subject: Subject,
    /// The depths of each result. A call that is still being looked into may give any.
    results: HashMap<(usize, Given), Depths>,
    budget: usize,
    calls: usize,
}

struct Frame<'a> {
    unit: &'static Unit,
    body: &'a Body<'static>,
    depths: HashMap<ValueId, Depths>,
    variables: HashMap<ValueId, Vec<ValueId>>,
    scripts: u64,
    has_changed: bool,
}

/// Throughout, `None` says that the pointer may be kept.
impl<'a> Analysis<'a> {
    fn new(images: &'a [&'static Image], subject: Subject) -> Analysis<'a> {
        Analysis { images, subject, results: HashMap::new(), budget: BUDGET, calls: 0 }
    }

    fn definition(&self, code: Address) -> Option<(&'static Unit, GlobalId)> {
        let image = self.images.iter().find(|image| image.contains_code(code.0))?;
        let (function, _) = stubs::guest_at(code.0)?;
        let is_at = |&(unit, id): &(&Unit, GlobalId)| {
            matches!(unit.binding(id), Binding::Address(address) if address == code.0)
                && !unit.module.global(id).is_declaration()
        };
        // A weak definition that has lost is bound to the winner's address too.
        let winner = image.find(function.name());
        let locals =
            image.units.iter().filter_map(|it| Some((it, it.module.find(function.name())?)));
        winner.into_iter().chain(locals).find(is_at)
    }

    fn result_of(&mut self, unit: &'static Unit, id: GlobalId, given: Given) -> Option<Depths> {
        let key = (unit.address(id), given);
        if let Some(&known) = self.results.get(&key) {
            return Some(known);
        }
        let global = unit.module.global(id);
        let is_naked = global.function()?.attributes.function().has(Attribute::Naked);
        (self.calls < DEEPEST_CALL && !is_naked).then_some(())?;
        let body = unit.module.body(id).ok()??;
        let ty = unit.module.types().function(global.ty)?.result;
        let is_narrow = unit.module.types().scalar_bits(ty).is_some_and(|bits| bits <= 32);
        self.results.insert(key, if is_narrow { 0 } else { given.depths | 1 });
        let mut frame = Frame {
            unit,
            body: &body,
            depths: [(body.arguments().nth(given.parameter)?, given.depths)].into(),
            variables: pointer_variables(&body),
            scripts: given.scripts,
            has_changed: true,
        };
        let mut returned = 0;
        self.calls += 1;
        while std::mem::take(&mut frame.has_changed) {
            self.budget = self.budget.checked_sub(body.instructions().len())?;
            for instruction in body.instructions() {
                let depths = self.step(&mut frame, &instruction.op, instruction.ty)?;
                match instruction.result {
                    Some(result) => frame.add(result, depths),
                    None if matches!(instruction.op, Op::Return(_)) => returned |= depths,
                    None => {}
                }
            }
        }
        self.calls -= 1;
        self.results.insert(key, returned);
        Some(returned)
    }

    /// The depths of an instruction's result.
    fn step(&mut self, frame: &mut Frame, op: &Op, ty: TypeId) -> Option<Depths> {
        let mut any = 0;
        op.for_each_operand(|operand| any |= frame.of(operand));
        let types = frame.body.module().types();
        Some(match *op {
            _ if any == 0 => 0,
            Op::Compare { .. } => 0,
            Op::GetElementPtr { ref indices, .. }
                if self.subject == Subject::Ownership
                    && indices.iter().any(|&it| constant_integer(frame.body, it) != Some(0)) =>
            {
                any & !1
            }
            Op::Binary { op: BinaryOp::Sub, left, right, .. }
                if frame.of(left) & frame.of(right) != 0 =>
            {
                0
            }
            // C lets only bytes be read from a pointer.
            Op::Load { .. } if types.is_float(ty) => 0,
            Op::Load { .. } if matches!(types[ty], Type::Integer(16 | 32)) => 0,
            Op::Load { .. } => any >> 1,
            Op::Store { address, value, .. } => {
                frame.store(frame.of(value), address).map(|()| 0)?
            }
            Op::CompareExchange { .. } | Op::AtomicRmw { .. } | Op::VaArg(_) => return None,
            _ => match op.call() {
                Some(call) => self.call(frame, call)?,
                None => any,
            },
        })
    }

    fn call(&mut self, frame: &mut Frame, call: &Call) -> Option<Depths> {
        let depths: Vec<_> = call.arguments.iter().map(|&it| frame.of(it)).collect();
        let given = || depths.iter().copied().enumerate().filter(|it| it.1 != 0);
        let any = given().fold(0, |any, it| any | it.1);
        let Some(id) = callee_global(frame.body, call.callee) else {
            let is_plain =
                |index| is_pointer(frame.body, frame.body.type_of(call.arguments[index]));
            let this = usize::from(call.attributes.parameter(0).has(Attribute::StructRet));
            let is_harmless = match self.subject {
                _ if any != 1 => any == 0,
                Subject::Handle | Subject::Ownership if frame.is_script(call.callee) => {
                    given().all(|it| is_plain(it.0))
                }
                Subject::Instance | Subject::Ownership => {
                    given().all(|it| it.0 == this) && frame.is_virtual(call, this)
                }
                Subject::Plain | Subject::Handle => false,
            };
            return is_harmless.then_some(0);
        };
        if let Some(name) = intrinsic_name(frame.body, call.callee) {
            return match name.split('.').next() {
                Some("memcpy" | "memmove") => {
                    frame.store(depths[1] >> 1, call.arguments[0]).map(|()| 0)
                }
                Some("lifetime" | "invariant" | "dbg" | "assume" | "memset" | "prefetch") => {
                    Some(0)
                }
                Some("objectsize") => Some(0),
                Some("umin" | "umax" | "smin" | "smax" | "usub" | "expect" | "ptrmask") => {
                    Some(any)
                }
                _ => None,
            };
        }
        let Binding::Address(code) = frame.unit.binding(id) else { return None };
        let Some((unit, callee)) = self.definition(Address(code)) else {
            let name = &*frame.unit.module.global(id).name;
            let is_in = |list: &str| list.split_whitespace().any(|known| known == name);
            let is_called = given().all(|(index, _)| CALLING.contains(&(name, index)));
            let is_known = is_in(FORGETFUL) || is_in(RETURNING) || is_called;
            return (any == 1 && is_known || self.subject == Subject::Ownership)
                .then_some(is_in(RETURNING).into());
        };
        let arguments = call.arguments.iter().take(64).enumerate();
        let scripts = arguments.map(|(index, &it)| u64::from(frame.is_script(it)) << index).sum();
        given().try_fold(0, |result, (parameter, depths)| {
            Some(result | self.result_of(unit, callee, Given { parameter, depths, scripts })?)
        })
    }
}

impl Frame<'_> {
    fn of(&self, value: ValueId) -> Depths {
        self.depths.get(&value).copied().unwrap_or(0)
    }

    fn add(&mut self, value: ValueId, depths: Depths) {
        if depths & !self.of(value) != 0 {
            *self.depths.entry(value).or_default() |= depths;
            self.has_changed = true;
        }
    }

    /// Only the function's own variables are gone when it returns.
    fn store(&mut self, depths: Depths, address: ValueId) -> Option<()> {
        let base = base_of(self.body, address);
        let is_local = matches!(op_of(self.body, base), Some(Op::Alloca { .. }));
        (depths == 0 || is_local).then_some(())?;
        self.add(base, depths.checked_mul(2)?);
        Some(())
    }

    /// The value that this one is a copy of, through variables that are set once.
    fn origin(&self, mut value: ValueId) -> ValueId {
        for _ in 0..8 {
            value = match op_of(self.body, value) {
                Some(&Op::Cast { op: CastOp::Bitcast, value }) => value,
                Some(Op::Load { address, .. })
                    if let Some(&[only]) = self.variables.get(address).map(Vec::as_slice) =>
                {
                    only
                }
                _ => break,
            };
        }
        value
    }

    fn is_script(&self, value: ValueId) -> bool {
        matches!(self.body.value(self.origin(value)), Value::Argument(index @ ..64) if self.scripts >> index & 1 != 0)
    }

    /// Whether the callee comes from the vtable of the argument with this index.
    fn is_virtual(&self, call: &Call, this: usize) -> bool {
        let loaded_from = |value| match op_of(self.body, value)? {
            &Op::Load { address, .. } => Some(base_of(self.body, address)),
            _ => None,
        };
        loaded_from(call.callee).and_then(loaded_from)
            == Some(base_of(self.body, call.arguments[this]))
    }
}
