//! Safe Rust that breaks what the collector or the compiler relies on gets the right value, or an
//! error. `language/src/refusals.md` has what does not compile.
#![forbid(unsafe_code)]

mod destructors;
mod objects;
mod roots;
mod trees;

use libtest_mimic::Trial;
use perigord::language::{Builder, Function, Language, Source, Step, Thread, Type, Unwind, Value};
use perigord::{Context, Engine, Options};

pub fn trials() -> Vec<Trial> {
    let all = [destructors::trials(), objects::trials(), roots::trials(), trees::trials()];
    all.into_iter().flatten().collect()
}

type Body = fn(&Thread) -> Result<Value, Unwind>;

/// A language whose every program is this Rust code.
struct Inline(Body);

impl Language for Inline {
    fn id(&self) -> &str {
        "inline"
    }

    fn extensions(&self) -> &[&str] {
        &[]
    }

    fn eval(&self, thread: &Thread, _: &Source) -> Result<Value, Unwind> {
        self.0(thread)
    }
}

/// A context that overwrites dead objects at once.
fn context(jit: bool, body: Body) -> Context {
    let mut options = Options::default();
    (options.jit, options.threshold, options.sync) = (jit, Some(2), true);
    (options.strict, options.gc_stress) = (true, true);
    Engine::with_options(options).with_language(Inline(body)).context()
}

/// Asserts that in each tier the code gives this, as its own language shows it.
#[track_caller]
fn gives(expected: &str, body: Body) {
    for jit in [false, true] {
        let context = context(jit, body);
        assert_eq!(context.eval("inline", "").unwrap().to_string(), expected);
    }
}

/// Asserts that in each tier the code fails with these words, and that the context lives on.
#[track_caller]
fn fails(words: &str, body: Body) {
    for jit in [false, true] {
        let context = context(jit, body);
        let error = context.eval("inline", "").unwrap_err();
        assert!(error.message().contains(words), "{error}");
        assert_eq!(context.eval("js", "6 * 7").unwrap().to::<i32>().unwrap(), 42);
    }
}

/// A function of this many values, which gives what `build` does.
fn function(
    thread: &Thread,
    parameters: usize,
    build: impl FnOnce(&mut Builder) -> Step<perigord::language::Reg<Value>>,
) -> Result<Function, Unwind> {
    let function = Function::new(thread, "f", &vec![Type::Value; parameters], &[Type::Value]);
    let defined = function.define(|b| {
        let result = build(b).unwrap();
        b.ret(&[result.into()]);
    });
    let misuse = perigord::language::FaultKind::Misuse;
    defined.map(|()| function).map_err(|problem| thread.fault(misuse, problem.to_string()))
}

/// Calls a function often enough to compile it, and gives the last result.
fn call_until_hot(
    thread: &Thread,
    function: &Function,
    arguments: &[Value],
) -> Result<Value, Unwind> {
    (0..8).try_fold(Value::NULL, |_, _| thread.call(function, arguments))
}
