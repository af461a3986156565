//! The implementer's API: the tutorial's language, and what misuse is told.

#[path = "../../examples/bough/bough/mod.rs"]
mod bough;
#[path = "../../examples/twig/twig/mod.rs"]
pub mod twig;

use std::fs;

use libtest_mimic::Trial;
use perigord::language::{
    Attach, Builder, Case, Effects, FaultKind, Function, Language, Machine, Operation, Position,
    Reg, Source, Step, Thread, Type, Unwind, Value, unchecked,
};
use perigord::{Captured, Engine, ErrorKind, Options};

use self::bough::Bough;
use self::twig::Twig;
use crate::support::{eager_engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        twig_programs_agree_in_every_mode,
        twig_errors_name_their_place,
        twig_and_javascript_call_each_other,
        twig_is_under_300_lines,
        bough_programs_agree_in_every_mode,
        bough_errors_name_their_place,
        objects_that_do_not_escape_are_never_made,
        records_are_inlined_into_javascript,
        the_tutorial_quotes_the_code,
        outside_languages_are_safe_and_know_no_compiler,
        misuse_says_what_and_where,
    ]
}

fn modes() -> [Options; 5] {
    let mut modes = [(); 5].map(|()| Options::default());
    modes[0].jit = false;
    for eager in &mut modes[2..] {
        (eager.threshold, eager.sync, eager.strict) = (Some(2), true, true);
    }
    modes[3].fail_guards = Some(1);
    modes[4].gc_stress = true;
    modes
}

fn twig_programs_agree_in_every_mode() {
    // Pi is 3.243F6A88 in hexadecimal.
    let programs = [
        ("fib", "832040\n"),
        ("tour", "100000\n100000.5\n200000\n"),
        ("pi", "2\n4\n3\n15\n6\n10\n8\n8\n"),
    ];
    for options in modes().into_iter().filter(|options| !options.gc_stress) {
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
        (
            "(def f (n) (+ n \"one\"))\n(f 1)",
            "`+` cannot take number and string",
            "f (<eval>:1:13)",
        ),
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

fn twig_is_under_300_lines() {
    let code = sources("examples/twig/twig") + include_str!("../../examples/twig/main.rs");
    assert!(code.lines().count() < 300, "{} lines", code.lines().count());
}

/// Each has the answer that arithmetic gives.
const BOUGH_PROGRAMS: &[(&str, i64)] = &[
    // Ints overflow at a site that has seen only ints, and at one that has seen nothing.
    ("(def up (n i) (if (< i 1) n (become up (* n 2) (- i 1)))) (up 1 40)", 1 << 40),
    ("(+ 2147483647 1)", 1 << 31),
    // A site that has failed often still adds.
    (
        "(def add (a b) (+ a b))
         (def fail (n) (if (< n 1) 0 (+ (try (add () 1) e 1) (fail (- n 1)))))
         (+ (fail 50) (add 20 22))",
        92,
    ),
    // The arguments of a call of the function itself change places.
    ("(def fib (a b n) (if (< n 1) a (become fib b (+ a b) (- n 1)))) (fib 0 1 50)", 12_586_269_025),
    // One function, with another closure at each call.
    (
        "(def step (sum) (fn (n) (if (< n 1) sum (become (step (+ sum n)) (- n 1)))))
         ((step 0) 100)",
        5050,
    ),
    // Six callees at one site, which is more than its inline cache holds.
    (
        "(def call (f) (f 1))
         (def all () (+ (+ (+ (call (fn (n) n)) (call (fn (n) (+ n 1)))) (call (fn (n) (+ n 2))))
                        (+ (+ (call (fn (n) (+ n 3))) (call (fn (n) (+ n 4)))) (call (fn (n) (+ n 5))))))
         (+ (+ (all) (all)) (all))",
        63,
    ),
    // A record is needed after all, once its loop is compiled.
    (
        "(def loop (n) (let r (record n (m 7)) (if (< n 1) r (become loop (- (:n r) 1)))))
         (:m (loop 100))",
        7,
    ),
    ("(def x (r) (:x r)) (+ (+ (x (record (x 1))) (x (record (y 0) (x 2)))) (x (record (x 3))))", 6),
    ("(.twice (record (twice (fn (n) (* n 2)))) 21)", 42),
];

fn bough_programs_agree_in_every_mode() {
    let even_odd = "(def even (n) (if (< n 1) 1 (become odd (- n 1) 1 2 3 4 5 6 7)))
        (def odd (n a b c d e f g) (if (< n 1) (- g 7) (become even (- n 1))))
        (even 200001)";
    for options in modes() {
        let (is_stressed, output) = (options.gc_stress, Captured::default());
        let engine = Engine::with_options(options).with_language(Bough);
        let value = |code| engine.context().eval("bough", code).unwrap().to::<i64>().unwrap();
        BOUGH_PROGRAMS.iter().for_each(|&(code, answer)| assert_eq!(value(code), answer, "{code}"));
        if !is_stressed {
            let context =
                engine.context_builder().max_stack(1 << 20).stdout(output.clone()).build();
            assert_eq!(context.eval("bough", even_odd).unwrap().to::<i64>().unwrap(), 0);
            context.run_file("examples/bough/tour.bough").unwrap();
            assert_eq!(output.take(), "10100\n300000\ntoo far\n");
        }
    }
}

fn bough_errors_name_their_place() {
    let context = Engine::new().with_language(Bough).context();
    for (code, cause, place) in [
        ("(first 1)", "`first` cannot take number", "<eval>:1:2"),
        ("(:z (record (x 1)))", "record has no member `z`; it has x", "<eval>:1:2"),
        ("((fn (a) a))", "cannot take 0 arguments", "<eval>:1:2"),
        ("(become (fn (a) a))", "another number of arguments", "<eval>:1:2"),
        ("(try (become f) e e)", "out of place", "<eval>:1:7"),
        ("(record (x 1) (x 2))", "repeated", "<eval>:1:2"),
    ] {
        let report = format!("{:#}", context.eval("bough", code).unwrap_err());
        assert!(report.contains(cause) && report.contains(place), "{report}");
    }
}

/// A language whose every program gives the bytes that have been allocated since the last collection.
struct Allocated;

// SAFETY: it touches no value.
#[allow(unsafe_code)]
unsafe impl unchecked::Language for Allocated {
    fn id(&self) -> &str {
        "allocated"
    }

    fn extensions(&self) -> &[&str] {
        &[]
    }

    fn eval(&self, thread: &unchecked::Thread, _: &Source) -> Result<unchecked::Value, Unwind> {
        Ok(thread.heap().allocated_bytes().into())
    }
}

fn objects_that_do_not_escape_are_never_made() {
    let walk = "(def add (a b) (record (x (+ (:x a) (:x b)))))
        (def walk (steps x)
          (if (< steps 1) x
            (let one (first (cons 1 ()))
              (become walk (- steps 1) (:x ((fn (r) (add r (record (x one)))) (record x)))))))";
    let engine = eager_engine().with_language(Bough).with_unchecked_language(Allocated);
    let context = engine.context();
    let walk = context.eval("bough", walk).unwrap();
    let allocated = |steps: i32| {
        let bytes = || context.eval("allocated", "").unwrap().to::<i64>().unwrap();
        let before = bytes();
        assert_eq!(walk.call((steps, 0)).unwrap().to::<i32>().unwrap(), steps);
        bytes() - before
    };
    assert!(allocated(100) > 0);
    (0..20).for_each(|_| _ = allocated(1000));
    assert_eq!(allocated(100_000), 0);
}

fn records_are_inlined_into_javascript() {
    let engine = eager_engine().with_language(Bough);
    let script = r#"const point = Polyglot.eval("bough", "(record (x 1) (list (cons 1 (cons 2 ()))) (twice (fn (n) (* n 2))))");
        for (let i = 0; i < 1000; i++) point.x = point.twice(point.x) % 1001;
        JSON.stringify([point.x, Object.keys(point), point.list])"#;
    let result = engine.context().eval("js", script).unwrap().to::<String>().unwrap();
    // 2 to the 1,000th leaves 562.
    assert_eq!(result, r#"[562,["x","list","twice"],[1,2]]"#);
    assert!(engine.stats().inlined_calls >= 4, "{:?}", engine.stats());
}

fn sources(folder: &str) -> String {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn the_tutorial_quotes_the_code() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let folders = ["examples/twig", "examples/twig/twig", "examples/bough", "examples/bough/bough"];
    let code = squeeze(&folders.map(sources).concat());
    let blocks = include_str!("../../docs/writing-a-language.md").split("\n```");
    let quotes: Vec<_> =
        blocks.filter_map(|it| it.strip_prefix("rust").or(it.strip_prefix("lisp"))).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        assert!(code.contains(&squeeze(quote)), "not in the examples:\n{quote}");
    }
}

fn outside_languages_are_safe_and_know_no_compiler() {
    for folder in ["examples/twig/twig", "examples/bough/bough", "frontend-simplic/src"] {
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
