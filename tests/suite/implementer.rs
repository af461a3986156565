//! The implementer's API: the tutorial's language, and what misuse is told.

#[path = "../../examples/twig/twig/mod.rs"]
pub mod twig;

use std::fs;

use libtest_mimic::Trial;
use perigord::language::{
    Attach, Builder, Case, Effects, FaultKind, Function, Language, Machine, Operation, Position,
    Reg, Source, Step, Thread, Type, Unwind, Value,
};
use perigord::{Captured, Engine, ErrorKind, Options};

use self::twig::Twig;
use crate::support::{eager_engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        twig_programs_agree_in_every_mode,
        twig_errors_name_their_place,
        twig_and_javascript_call_each_other,
        the_tutorial_quotes_the_code,
        outside_languages_are_safe_and_know_no_compiler,
        misuse_says_what_and_where,
    ]
}

fn twig_programs_agree_in_every_mode() {
    let mut modes = [(); 4].map(|()| Options::default());
    modes[0].jit = false;
    for eager in &mut modes[2..] {
        (eager.threshold, eager.sync, eager.strict) = (Some(2), true, true);
    }
    modes[3].fail_guards = Some(1);
    // Pi is 3.243F6A88 in hexadecimal.
    let programs = [
        ("fib", "832040\n"),
        ("tour", "100000\n100000.5\n200000\n"),
        ("pi", "2\n4\n3\n15\n6\n10\n8\n8\n"),
    ];
    for options in modes {
        let (engine, output) =
            (Engine::with_options(options).with_language(Twig), Captured::default());
        for (name, expected) in programs {
            let context = engine.context_builder().allow_all().stdout(output.clone()).build();
            assert_eq!(context.run_file(format!("examples/twig/{name}.twig")).unwrap(), 0);
            assert_eq!(output.take(), expected);
        }
        let overflow = "(set n 1) (set i 0) (while (< i 40) (set n (* n 2)) (set i (+ i 1))) n";
        assert_eq!(engine.context().eval("twig", overflow).unwrap().to::<i64>().unwrap(), 1 << 40);
    }
}

fn twig_errors_name_their_place() {
    let context = Engine::new().with_language(Twig).context();
    for (code, cause, place) in [
        ("(def f (n) (+ n \"one\"))\n(f 1)", "`+` needs numbers", "f (<eval>:1:13)"),
        ("\n (missing 1)", "`missing` is not defined", "<eval>:2:3"),
        ("(1 2)", "type number cannot be called", "<eval>:1:2"),
        ("(if 1 2)", "wrong number of parts", "<eval>:1:2"),
        ("(+ 1 (", "this list has no end", "<eval>:1:6"),
    ] {
        let report = format!("{:#}", context.eval("twig", code).unwrap_err());
        assert!(report.contains(cause) && report.contains(place), "{report}");
    }
}

fn twig_and_javascript_call_each_other() {
    let context = eager_engine().with_language(Twig).context();
    let script = r#"const sum = Polyglot.eval("twig", `(def sum (f n) (if (< n 1) 0 (+ (f n) (sum f (- n 1)))))`);
        sum((n) => n * n, 100)"#;
    assert_eq!(context.eval("js", script).unwrap().to::<i32>().unwrap(), 338_350);
}

fn sources(folder: &str) -> String {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect()
}

fn the_tutorial_quotes_the_code() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let code =
        squeeze(&(sources("examples/twig/twig") + include_str!("../../examples/twig/main.rs")));
    let blocks: Vec<_> =
        include_str!("../../docs/writing-a-language.md").split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let quote = block.split_once("```").unwrap().0;
        assert!(code.contains(&squeeze(quote)), "not in examples/twig:\n{quote}");
    }
}

fn outside_languages_are_safe_and_know_no_compiler() {
    for folder in ["examples/twig/twig", "frontend-simplic/src"] {
        let code = sources(folder).to_lowercase();
        assert!(code.contains("#![forbid(unsafe_code)]"), "{folder}");
        assert!(
            !code.contains("unchecked") && !code.contains("cranelift") && !code.contains("tier::"),
            "{folder}"
        );
    }
}

/// A language whose every program is the tree that this builds.
struct Fixed(fn(&mut Builder));

impl Language for Fixed {
    fn id(&self) -> &str {
        "fixed"
    }

    fn extensions(&self) -> &[&str] {
        &[]
    }

    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        let function = Function::new(thread, "broken", &[], &[Type::Value]);
        let defined = function.define(|b| {
            b.set_source(source.map(), Position(0));
            b.at(Position(7));
            self.0(b);
        });
        defined.map_err(|misuse| thread.fault(FaultKind::Misuse, misuse.to_string()))?;
        thread.call(&function, &[])
    }
}

struct LateGuard;

impl Case for LateGuard {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        m.builtin("launch", Effects::ANY, (), |_, ()| -> Result<(), Unwind> { unreachable!() })?;
        m.guard_int(m.operand(0)).map(|int| m.box_int(int))
    }
}

impl Operation for LateGuard {
    fn name(&self) -> &str {
        "countdown"
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, _: &[Value]) {
        site.add(LateGuard);
    }

    fn fallback(&self, _: &Thread, _: &[Value]) -> Result<Value, Unwind> {
        Ok(Value::NULL)
    }
}

fn misuse_says_what_and_where() {
    let says = |build: fn(&mut Builder), words: &[&str]| {
        let context = Engine::new().with_language(Fixed(build)).context();
        let error = context.eval("fixed", "first\nsecond").unwrap_err();
        let report = format!("{error:#}");
        assert_eq!(error.kind(), ErrorKind::Exception);
        assert!(
            words.iter().chain(&["broken", "<eval>:2:2"]).all(|word| report.contains(word)),
            "{report}"
        );
    };
    let ill_typed = |b: &mut Builder| {
        let float = b.constant(1.5);
        b.ret(&[float.into()]);
    };
    let late_guard = |b: &mut Builder| {
        let one = b.constant(Value::int(1));
        let result = b.site(LateGuard, &[one]);
        b.ret(&[result.into()]);
    };
    says(ill_typed, &["a return needs value but was given f64"]);
    says(|_| (), &["ends without a jump or a return"]);
    says(|b| _ = b.parameter(2), &["no operand 2"]);
    says(late_guard, &["guard", "after an effect", "launch", "LateGuard", "countdown"]);
}
