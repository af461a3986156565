//! Running source text: scripts, `eval` and the `Function` constructors.

use crate::objects::code::CodeHandle;
use crate::objects::text::find;
use crate::objects::unit::{Goal, Unit};
use crate::prelude::*;
use crate::syntax::StandIns;
use crate::syntax::scope::Scope;

/// A pause may unwind it.
pub(crate) fn run_unit(cx: Cx, unit: Gc<Unit>, scope: Value) -> Res {
    Code::of_program(cx, unit).closure(cx, scope).value().call_through(cx, Value::UNDEFINED, &[])
}

/// Runs a script in the global scope, and gives its completion value. `name` is its file's.
pub(crate) fn run_script(cx: Cx, name: &str, text: &str) -> Res {
    let _opaque = cx.opaque();
    run_unit(
        cx,
        Unit::parse_file(cx, &Source::new(name, text), ("", ""), Goal::Script)?,
        Value::UNDEFINED,
    )
}

/// HostEnsureCanCompileStrings.
pub(crate) fn ensure_can_compile_strings(cx: Cx) -> Res<()> {
    match Env::of(cx.thread).option("js.eval") {
        Some("false") => cx.throw_error(
            ErrorKind::Eval,
            "Code generation from strings is not allowed in this context",
        ),
        _ => Ok(()),
    }
}

fn parse_string(cx: Cx, text: Gc<Str>, prefix: &str, goal: Goal) -> Res<Gc<Unit>> {
    ensure_can_compile_strings(cx)?;
    let Some((text, stand_ins)) = StandIns::encode(text) else {
        let message = "Unpaired surrogates are not supported in a text that uses all of Unicode";
        return cx.throw_error(ErrorKind::Syntax, message);
    };
    // Named after the caller, so that an `import()` in it resolves as one there would.
    let source = match &goal {
        Goal::Eval(Some((_, caller))) => {
            Source::new(format!("{} > eval", caller.source.name()), text)
        }
        _ => Source::new("<anonymous>", text),
    };
    Unit::parse_with(cx, &source, (prefix, ""), goal, stand_ins)?
        .or_else(|error| cx.throw_error(ErrorKind::Syntax, error.message()))
}

/// The realm's original `eval`.
pub(crate) fn eval_function(cx: Cx) -> Value {
    static EVAL: Intrinsic =
        Intrinsic::function("eval", 1, |cx, args| match args.at(0).as_string() {
            Some(text) => {
                run_unit(cx, parse_string(cx, text, "", Goal::Eval(None))?, Value::UNDEFINED)
            }
            None => Ok(args.at(0)),
        });
    root!("eval", EVAL);
    EVAL.get(cx).into()
}

/// Where a direct `eval` is written.
pub(crate) struct Caller {
    pub scope: Rc<Scope>,
    pub unit: Gc<Unit>,
}

heap_type!(Caller, "caller", [unit]);

/// The argument, the [`Caller`], and the innermost buffer of variables.
pub(crate) fn direct_eval(cx: Cx, it: &[Value]) -> Res {
    let (Some(text), Some(caller)) = (it[0].as_string(), it[1].cast::<Caller>()) else {
        return Ok(it[0]);
    };
    let prefix = if caller.scope.strict { "'use strict';" } else { "" };
    run_unit(
        cx,
        parse_string(cx, text, prefix, Goal::Eval(Some((caller.scope.clone(), caller.unit))))?,
        it[2],
    )
}

/// The constructor `Function`.
pub(crate) fn function_constructor(cx: Cx, args: &Args) -> Res {
    dynamic_function(cx, args, Flavour::Plain)
}

/// The code of recent calls of `Function`, by text and length of the head, and the length of all those texts.
#[derive(Default)]
struct Recent(RefCell<FxHashMap<TextAndHead, Gc<Code>>>, Cell<usize>);

type TextAndHead = (Gc<Str>, usize);

heap_type!(Recent, "recent functions", [0]);

const MOST_RECENT_UNITS: usize = 256 << 10;

/// A template engine that compiles the same text again gets the code that has warmed up.
fn dynamic_code(cx: Cx, text: Gc<Str>, head: usize) -> Res<Gc<Code>> {
    static RECENT: CacheId = CacheId::new();
    // Each evaluation has template objects of its own.
    let may_share = !cx.heap().is_limited()
        && text.len() < MOST_RECENT_UNITS / 4
        && find(text.units(), Units::Latin1(b"`"), 0).is_none();
    let (recent, key) = (
        cx.cached_cell(&RECENT, || cx.alloc(Recent::default())),
        may_share.then(|| (text.interned(cx.heap()), head)),
    );
    if let Some(code) = key.and_then(|it| recent.0.borrow().get(&it).copied()) {
        return Ok(code);
    }
    let unit = parse_string(cx, text, "", Goal::Script)?;
    let length_before = |at: u32| unit.stand_ins.decode(&unit.parsed.text[..at as usize]).len();
    // Neither part may close the other, or the function.
    let code = Code::of_dynamic_function(cx, unit).filter(|code| {
        code.node
            .function()
            .and_then(|function| function.body.as_ref())
            .is_some_and(|body| length_before(body.span.start) == head)
    });
    let Some(code) = code else {
        return cx
            .throw_error(ErrorKind::Syntax, "The parameters or the body end the function early");
    };
    if let Some(key) = key {
        if recent.1.get() > MOST_RECENT_UNITS {
            recent.0.take();
            recent.1.set(0);
        }
        recent.0.borrow_mut().insert(key, code);
        // A short function takes more than its text suggests.
        recent.1.update(|units| units + text.len().max(512));
    }
    Ok(code)
}

/// CreateDynamicFunction.
pub(crate) fn dynamic_function(cx: Cx, args: &Args, flavour: Flavour) -> Res {
    let keyword = ["function", "function*", "async function", "async function*"][flavour as usize];
    let append = |text, more: &str| cx.concat(text, Str::new(cx.heap(), more));
    let (body, parameters) = args.values.split_last().unzip();
    let mut head = Str::new(cx.heap(), &format!("({keyword} anonymous("));
    for (index, parameter) in parameters.unwrap_or_default().iter().enumerate() {
        head = cx.concat(append(head, if index > 0 { "," } else { "" })?, parameter.to_str(cx)?)?;
    }
    head = append(head, "\n) ")?;
    let body = body.copied().unwrap_or(names::EMPTY.value(cx)).to_str(cx)?;
    let text = append(cx.concat(append(head, "{\n")?, body)?, "\n})")?;
    let code = dynamic_code(cx, text, head.len())?;
    let function = code.closure(cx, Value::UNDEFINED);
    function.ordinary_set_prototype(
        cx,
        Some(cx.prototype_for(args.new_target, (cx.library().flavour_prototype)(flavour))?),
    );
    Ok(function.into())
}
