//! Sends every message to values of every language, and checks the laws that all must keep.

use std::collections::BTreeMap;
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::language::unchecked::interop::{self, Message, Traits};
use perigord::language::unchecked::{
    Env, Function, Language, Machine, Source, Thread, Type, Unwind, Value,
};

use crate::embedding::Log;
use crate::implementer::twig::Twig;
use crate::support::{eager_engine, file, trials_of};

const CXX: &str = "#include <vector>
struct Point { int x = 1, y = 2; Point(); virtual int sum(int more) { return x + y + more; } virtual ~Point() {} };
Point::Point() {}
struct Pair { int values[3]; Pair *next; };
namespace maths { int twice(int n) { return 2 * n; } }
enum Colour { Red, Green };
Point *make() { return new Point; }
Pair pair() { return {{4, 5, 6}, nullptr}; }
void *opaque() { static int n; return &n; }
std::vector<int> list(Colour) { return {7, 8}; }";

const SWIFT: &str = "public class Box { public var n = 3; public init() {}; public func plus(_ m: Int) -> Int { n + m } }
public struct Size { public var w = 1.5; public init() {} }
public enum Mode { case on, off }
public func list() -> [Int] { [1, 2] }
public func twice(_ n: Int) -> Int { 2 * n }
public func adder() -> (Int) -> Int { { $0 + 1 } }";

/// Expressions in JavaScript, which reaches all the other languages.
const SPECIMENS: &[&str] = &[
    "undefined",
    "null",
    "true",
    "1.5",
    "'text'",
    "2n ** 70n",
    "Symbol()",
    "({ a: 1, m(n) { return n + this.a; } })",
    "[1, 2]",
    "(n) => n",
    "class { a = 1; }",
    "new TypeError('t')",
    "new Int32Array(2)",
    "new ArrayBuffer(4)",
    "new Map([[1, 2]])",
    "new Proxy({ a: 1 }, {})",
    "Object.freeze([1])",
    "simplic",
    "simplic.twice",
    "Polyglot.eval('twig', '(def f (n) n)')",
    "host.object",
    "host.closure",
    "host.list",
    "host",
    "cxx",
    "cxx.maths",
    "cxx.maths.twice",
    "cxx.Point",
    "new cxx.Point()",
    "cxx.Colour",
    "cxx.pair()",
    "cxx.pair().values",
    "cxx.opaque()",
    "cxx.list(0)",
    "swift",
    "swift.Box",
    "new swift.Box()",
    "new swift.Size()",
    "swift.Mode.on",
    "swift.list()",
    "swift.twice",
    "swift.adder()",
];

pub fn trials() -> Vec<Trial> {
    trials_of![every_value_answers_every_message]
}

fn every_value_answers_every_message() {
    let context = eager_engine()
        .with_language(Twig)
        .with_unchecked_language(Examiner)
        .context_builder()
        .allow_all()
        .build();
    let host = BTreeMap::from([
        ("object", context.value(Rc::new(Log::default())).unwrap()),
        ("closure", context.function(|n: i32| n + 1)),
        ("list", context.value(vec![1, 2]).unwrap()),
    ]);
    let globals = context.globals("js").unwrap();
    globals.set("host", host).unwrap();
    globals.set("simplic", context.eval("simplic", "int twice(int n) { return 2 * n; }")).unwrap();
    globals.set("cxx", context.eval_file(file("specimens.cpp", CXX))).unwrap();
    globals.set("swift", context.eval_file(file("specimens.swift", SWIFT))).unwrap();
    let specimens =
        SPECIMENS.iter().map(|code| (code, context.eval("js", &format!("({code})")).expect(code)));
    let examine = |(code, specimen): (_, perigord::Value)| {
        context.export("specimen", specimen).unwrap();
        context.eval("examiner", "").err().map(|error| format!("{code}: {error}"))
    };
    let broken: Vec<_> = specimens.collect::<Vec<_>>().into_iter().filter_map(examine).collect();
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

/// A language whose every program examines the value exported as `specimen`.
struct Examiner;

// SAFETY: the values that it keeps in vectors are reachable from the specimen.
#[allow(unsafe_code)]
unsafe impl Language for Examiner {
    fn id(&self) -> &str {
        "examiner"
    }

    fn extensions(&self) -> &[&str] {
        &[]
    }

    fn eval(&self, thread: &Thread, _: &Source) -> Result<Value, Unwind> {
        let value = Env::of(thread).import("specimen").unwrap();
        traits_tell_the_truth(thread, value)?;
        sites_agree_with_plain_sends(thread, value)?;
        changes_show_or_throw(thread, value)?;
        Ok(Value::NULL)
    }
}

/// The answer, or `None` for an exception that a guest could catch.
fn answer<T>(thread: &Thread, sent: Result<T, Unwind>) -> Result<Option<T>, Unwind> {
    sent.map(Some).or_else(|_| {
        let info = interop::exception(thread, thread.catch_value()?);
        assert!(info.is_some_and(|info| !info.message.is_empty()), "an error says nothing");
        Ok(None)
    })
}

fn traits_tell_the_truth(thread: &Thread, value: Value) -> Result<(), Unwind> {
    let has = |wanted| interop::traits(thread, value).contains(wanted);
    assert!(
        !interop::type_name(thread, value).is_empty()
            && !interop::display(thread, value)?.is_empty()
    );
    assert_eq!(interop::identity(thread, value), interop::identity(thread, value));
    assert_eq!(has(Traits::BUFFER), interop::buffer(thread, value).is_some(), "BUFFER");
    assert_eq!(has(Traits::POINTER), interop::pointer(thread, value).is_some(), "POINTER");
    assert_eq!(has(Traits::EXCEPTION), interop::exception(thread, value).is_some(), "EXCEPTION");

    for name in interop::members(thread, value)? {
        assert!(has(Traits::MEMBERS) && interop::has_member(thread, value, &name)?, "lists {name}");
    }
    assert!(!interop::has_member(thread, value, "absent")?);
    assert!(
        answer(thread, interop::read_member(thread, value, "absent"))?
            .is_none_or(Value::is_undefined)
    );
    assert!(answer(thread, interop::invoke_member(thread, value, "absent", &[]))?.is_none());

    let size = answer(thread, interop::size(thread, value))?;
    assert_eq!(has(Traits::ELEMENTS), size.is_some(), "ELEMENTS");
    for index in 0..size.unwrap_or(0) {
        interop::read_element(thread, value, index)?;
    }
    if let Some(size) = size {
        assert!(
            answer(thread, interop::read_element(thread, value, size))?
                .is_none_or(Value::is_undefined)
        );
    }
    // Calling a C++ or Swift type makes an instance, as it does in those languages.
    let is_callable = has(Traits::EXECUTABLE) || has(Traits::INSTANTIABLE);
    for args in [&[][..], &[Value::int(1)], &[Value::NULL; 9]] {
        assert!(answer(thread, interop::execute(thread, value, args))?.is_none() || is_callable);
        assert!(
            answer(thread, interop::instantiate(thread, value, args))?.is_none()
                || has(Traits::INSTANTIABLE)
        );
    }
    Ok(())
}

/// A site attaches the receiver's adapter, and is compiled within these few calls.
fn sites_agree_with_plain_sends(thread: &Thread, value: Value) -> Result<(), Unwind> {
    let mut messages = vec![
        (Message::Size, 0),
        (Message::ReadElement, 1),
        (Message::Execute, 1),
        (Message::Instantiate, 0),
    ];
    for name in interop::members(thread, value)? {
        messages.push((Message::ReadMember(name.as_str().into()), 0));
        messages.extend([0, 1].map(|count| (Message::InvokeMember(name.as_str().into()), count)));
    }
    let summary = |sent| {
        let Some(result) = answer(thread, sent)? else { return Ok("an exception".into()) };
        if Value::is_cell(result) {
            Ok(interop::type_name(thread, result))
        } else {
            interop::display(thread, result)
        }
    };
    for (message, count) in messages {
        let operands = &[value, Value::int(1)][..=count];
        let site = Function::new(thread, "site", &[Type::Value; 2][..=count], &[Type::Value]);
        site.pin(thread);
        let defined = site.define(|b| {
            let result = b.site(message.clone(), &b.operands());
            b.ret(&[result.into()]);
        });
        defined.unwrap();
        let expected = summary(interop::send(thread, &message, operands))?;
        for _ in 0..4 {
            assert_eq!(summary(thread.call(&site, operands))?, expected, "{message:?}");
        }
    }
    Ok(())
}

fn changes_show_or_throw(thread: &Thread, value: Value) -> Result<(), Unwind> {
    let nine = Value::int(9);
    for name in interop::members(thread, value)? {
        if answer(thread, interop::write_member(thread, value, &name, nine))?.is_some() {
            assert_eq!(
                interop::read_member(thread, value, &name)?.as_number(),
                Some(9.0),
                "wrote {name}"
            );
        }
        if answer(thread, interop::remove_member(thread, value, &name))? == Some(true) {
            assert!(!interop::members(thread, value)?.contains(&name), "removed {name}");
        }
    }
    if interop::traits(thread, value).contains(Traits::ELEMENTS)
        && answer(thread, interop::write_element(thread, value, 0, nine))?.is_some()
    {
        assert_eq!(
            interop::read_element(thread, value, 0)?.as_number(),
            Some(9.0),
            "wrote an element"
        );
    }
    answer(thread, interop::remove_element(thread, value, 0))?;
    answer(thread, interop::dispose(thread, value))?;
    answer(thread, interop::display(thread, value)).map(drop)
}
