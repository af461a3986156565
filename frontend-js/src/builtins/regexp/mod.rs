//! `RegExp`.

mod escape;
mod exec;
mod legacy;
mod matcher;
mod program;
mod protocols;

use super::support::{incompatible, species, this_data, this_object};
use crate::prelude::*;
use crate::syntax::pattern::{FLAGS, Mode};
use legacy::Part::{After, Before, Group, LastGroup};
use program::Program;

/// The values of one literal share it, so `compile` gives an object another.
pub(crate) struct RegExp(Gc<Program>);

heap_type!(
    #[write_barriers]
    RegExp,
    "regular expression",
    [0]
);
saved!(RegExp, "regular expression");

impl Saved for RegExp {
    fn write(&self, out: &mut Saver) -> Saving {
        (self.0.source, self.0.mode.text()).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (cx, source) = (input.cx, input.take()?);
        let mode = Mode::parse(input.data()?).map_err(|_| Flaw::Damaged)?;
        Ok(cx.alloc(RegExp(Program::new(cx, source, mode, None))).into())
    }
}

static LAST_INDEX: Name = Name::new("lastIndex");

/// `Symbol.species`, after the legacy properties that show parts of the latest match.
macro_rules! members {
    ($($($name:literal)* => $part:expr;)*) => {
        &[
            Member::accessor("input", legacy::input, legacy::set_input),
            Member::accessor("$_", legacy::input, legacy::set_input),
            $($(Member::accessor($name, |cx, _| Ok($part.of_latest(cx)), |_, _| Ok(Value::UNDEFINED)),)*)*
            Member::method("escape", 1, escape::escape),
            species(),
        ]
    };
}

pub(super) static REGEXP: Intrinsic = Intrinsic::class("RegExp", 2, &REGEXP_PROTOTYPE, construct)
    .with(members! {
        "lastMatch" "$&" => Group(0); "lastParen" "$+" => LastGroup;
        "leftContext" "$`" => Before; "rightContext" "$'" => After;
        "$1" => Group(1); "$2" => Group(2); "$3" => Group(3); "$4" => Group(4); "$5" => Group(5);
        "$6" => Group(6); "$7" => Group(7); "$8" => Group(8); "$9" => Group(9);
    });

static REGEXP_PROTOTYPE: Intrinsic = Intrinsic::custom(make_prototype).with(&[
    Member::intrinsic("constructor", &REGEXP),
    Member::getter("source", |cx, args| match this_program(cx, args)? {
        Some(program) => match escaped_source(program.source) {
            text if text.units() == program.source.units() => Ok(program.source.into()),
            text => text.finish(cx),
        },
        None => Ok(cx.string("(?:)")),
    }),
    Member::method("compile", 2, |cx, args| {
        this_data::<RegExp>(cx, args)?;
        let program = match args.at(0).data::<RegExp>() {
            Some(_) if !args.at(1).is_undefined() => {
                return cx.type_error("Bad flags for a RegExp");
            }
            Some(other) => other.0,
            None => to_program(cx, args.at(0), args.at(1))?,
        };
        let regexp = this_object(cx, args)?;
        regexp.slot(0).set(cx.alloc(RegExp(program)).into());
        regexp.set(cx, &LAST_INDEX, 0).map(|()| args.this)
    }),
    Member::method("toString", 0, |cx, args| {
        let (regexp, mut text) = (this_object(cx, args)?, Text::default());
        for part in ["source", "flags"] {
            text.push_str("/");
            text.append(regexp.get(cx, part)?.to_str(cx)?.units());
        }
        text.finish(cx)
    }),
    Member::method("test", 1, exec::test),
    Member::method("", 1, protocols::match_).under(&symbols::MATCH),
    Member::method("", 1, protocols::match_all).under(&symbols::MATCH_ALL),
    Member::method("", 2, protocols::replace).under(&symbols::REPLACE),
    Member::method("", 1, protocols::search).under(&symbols::SEARCH),
    Member::method("", 2, protocols::split).under(&symbols::SPLIT),
]);

/// What the other methods would look up. While none has changed they need not.
static CONSULTED: [Member; 10] = [
    Member::getter("hasIndices", |cx, args| flag(cx, args, 'd')),
    Member::getter("global", |cx, args| flag(cx, args, 'g')),
    Member::getter("ignoreCase", |cx, args| flag(cx, args, 'i')),
    Member::getter("multiline", |cx, args| flag(cx, args, 'm')),
    Member::getter("dotAll", |cx, args| flag(cx, args, 's')),
    Member::getter("unicode", |cx, args| flag(cx, args, 'u')),
    Member::getter("unicodeSets", |cx, args| flag(cx, args, 'v')),
    Member::getter("sticky", |cx, args| flag(cx, args, 'y')),
    Member::getter("flags", |cx, args| {
        let (regexp, mut text) = (this_object(cx, args)?, String::new());
        if let Some(program) = untampered(cx, regexp) {
            return Ok(cx.string(&program.mode.text()));
        }
        for (flag, member) in FLAGS.chars().zip(&CONSULTED) {
            text.extend(regexp.get(cx, member.name())?.to_boolean().then_some(flag));
        }
        Ok(cx.string(&text))
    }),
    Member::method("exec", 1, exec::exec),
];

/// What a regular expression that no script has tampered with is like.
struct Pristine {
    shape: Gc<Shape>,
    unchanged: Assumption,
}

heap_type!(Pristine, "pristine regular expression", [shape]);

static PRISTINE: CacheId = CacheId::new();

/// Where `lastIndex` is, in an object with the pristine shape.
const LAST_INDEX_SLOT: u32 = 1;

fn make_prototype(cx: Cx) -> Obj {
    let prototype = cx.object();
    prototype.make_unique(cx.heap());
    CONSULTED.iter().for_each(|member| member.install(cx, prototype));
    let unchanged = prototype.watch_together(cx, CONSULTED.iter().map(|it| it.name().key(cx)));
    let shape = allocate(cx, prototype, Value::UNDEFINED).shape();
    cx.set_cached(&PRISTINE, cx.alloc(Pristine { shape, unchanged }).into());
    prototype
}

#[inline(always)]
fn pristine(cx: Cx) -> Gc<Pristine> {
    let known = || cx.peek_cached(&PRISTINE)?.cast();
    known().unwrap_or_else(|| {
        REGEXP_PROTOTYPE.get(cx);
        known().expect("making the prototype records it")
    })
}

/// The program, if the object's `exec` and flags are certainly the built-in ones, and its
/// `lastIndex` is a plain integer.
#[inline]
fn untampered(cx: Cx, regexp: Obj) -> Option<Gc<Program>> {
    let pristine = pristine(cx);
    let is_plain = regexp.shape() == pristine.shape
        && regexp.slot(LAST_INDEX_SLOT).get().as_int().is_some()
        && pristine.unchanged.holds();
    regexp.data::<RegExp>().filter(|_| is_plain).map(|regexp| regexp.0)
}

fn allocate(cx: Cx, prototype: Obj, data: Value) -> Obj {
    let regexp = cx.object_of_kind(Kind::Data, Some(prototype), data);
    regexp.put(cx, &LAST_INDEX, 0, Flags::WRITABLE);
    regexp
}

fn instantiate(cx: Cx, program: Gc<Program>) -> Obj {
    let slots = [cx.alloc(RegExp(program)).into(), 0.into()];
    JsObject::with_contents(cx.heap(), pristine(cx).shape, slots, Buffer::empty())
}

/// The shape and the first slot of each value of a literal, which was checked with its source. The
/// second slot is `lastIndex`.
pub(crate) fn regexp_template(cx: Cx, pattern: Gc<Str>, flags: &str) -> (Gc<Shape>, Value) {
    let mode = Mode::parse(flags).expect("the literal was checked");
    (pristine(cx).shape, cx.alloc(RegExp(Program::new(cx, pattern, mode, None))).into())
}

fn to_program(cx: Cx, pattern: Value, flags: Value) -> Res<Gc<Program>> {
    let text = |it: Value| if it.is_undefined() { names::EMPTY.value(cx) } else { it }.to_str(cx);
    Program::get(cx, text(pattern)?, text(flags)?)
}

/// RegExpCreate.
pub(crate) fn create(cx: Cx, pattern: Value, flags: Value) -> Res<Obj> {
    Ok(instantiate(cx, to_program(cx, pattern, flags)?))
}

/// IsRegExp.
pub(super) fn is_regexp(cx: Cx, value: Value) -> Res<bool> {
    let Some(object) = value.as_object() else { return Ok(false) };
    Ok(match object.get(cx, &symbols::MATCH)? {
        Value::UNDEFINED => object.data::<RegExp>().is_some(),
        matcher => matcher.to_boolean(),
    })
}

fn construct(cx: Cx, args: &Args) -> Res {
    let (pattern, flags) = (args.at(0), Some(args.at(1)).filter(|flags| !flags.is_undefined()));
    let (is_like, is_call) = (is_regexp(cx, pattern)?, args.new_target.is_undefined());
    if is_call
        && is_like
        && flags.is_none()
        && pattern.get(cx, &names::CONSTRUCTOR)? == args.callee.value()
    {
        return Ok(pattern);
    }
    let (source, flags) = match pattern.data::<RegExp>().map(|regexp| regexp.0) {
        Some(it) => (it.source.into(), flags.unwrap_or_else(|| cx.string(&it.mode.text()))),
        None if is_like => {
            (pattern.get(cx, "source")?, flags.map_or_else(|| pattern.get(cx, "flags"), Ok)?)
        }
        None => (pattern, args.at(1)),
    };
    let prototype = cx.prototype_for(args.new_target, &REGEXP_PROTOTYPE)?;
    let program = to_program(cx, source, flags)?;
    if prototype.value() == pristine(cx).shape.prototype() {
        return Ok(instantiate(cx, program).into());
    }
    Ok(allocate(cx, prototype, cx.alloc(RegExp(program)).into()).into())
}

/// The program of `this`, or `None` if that is `RegExp.prototype`.
fn this_program(cx: Cx, args: &Args) -> Res<Option<Gc<Program>>> {
    match args.this.data::<RegExp>() {
        None if args.this != REGEXP_PROTOTYPE.get(cx).value() => incompatible(cx, args),
        regexp => Ok(regexp.map(|regexp| regexp.0)),
    }
}

fn flag(cx: Cx, args: &Args, flag: char) -> Res {
    Ok(this_program(cx, args)?.map_or(Value::UNDEFINED, |program| program.mode.has(flag).into()))
}

/// EscapeRegExpPattern.
fn escaped_source(source: Gc<Str>) -> Text {
    let (mut text, mut escaped, mut in_class) = (Text::default(), false, false);
    text.push_str(if source.is_empty() { "(?:)" } else { "" });
    for unit in source.units().iter() {
        let spelling = match unit {
            0x0A => Some("\\n"),
            0x0D => Some("\\r"),
            0x2028 => Some("\\u2028"),
            0x2029 => Some("\\u2029"),
            0x2F if !in_class => Some("\\/"),
            _ => None,
        };
        match spelling {
            Some(spelling) => text.push_str(&spelling[usize::from(escaped)..]),
            None => text.push(unit),
        }
        in_class = if escaped || !matches!(unit, 0x5B | 0x5D) { in_class } else { unit == 0x5B };
        escaped = unit == 0x5C && !escaped;
    }
    text
}

impl RegExp {
    /// The source and the flags.
    pub fn parts(&self) -> (Gc<Str>, String) {
        (self.0.source, self.0.mode.text())
    }
}

impl std::fmt::Display for RegExp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (source, flags) = self.parts();
        write!(f, "/{}/{flags}", escaped_source(source).units())
    }
}
