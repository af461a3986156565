//! The embedder's API.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::{
    Captured, Context, Error, ErrorKind, HostObject, Permission, Result, Source, Value,
};

use crate::support::{self, eager_engine, file, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        values_convert_both_ways_or_say_why_not,
        handles_keep_objects_alive,
        closures_are_called_and_their_errors_are_caught,
        objects_show_only_what_they_list,
        streams_can_be_replaced,
        errors_have_a_kind_and_a_guest_stack_trace,
        exit_and_panic_come_back_as_errors,
        jobs_run_before_a_call_returns,
        contexts_are_independent_and_run_on_any_thread,
        a_value_is_tied_to_its_context,
        recursion_through_the_host_ends_in_an_error,
        scripts_call_simplic,
    ]
}

fn js(context: &Context, code: &str) -> Value {
    context.eval("js", code).unwrap()
}

fn values_convert_both_ways_or_say_why_not() {
    let context = support::engine().context();
    let describe = js(&context, "(...all) => all.map((it) => `${typeof it} ${it}`).join()");
    let described = describe.call((1_u8, -2.5, true, "é😀", (), None::<i32>, u64::MAX)).unwrap();
    let expected = "number 1,number -2.5,boolean true,string é😀,undefined undefined,object null,bigint 18446744073709551615";
    assert_eq!(described.to::<String>().unwrap(), expected);

    assert_eq!(js(&context, "2 ** 53").to::<i64>().unwrap(), 1 << 53);
    assert_eq!(js(&context, "-(2n ** 63n)").to::<i64>().unwrap(), i64::MIN);
    assert_eq!(js(&context, "[1, null]").to::<Vec<Option<u8>>>().unwrap(), [Some(1), None]);
    let map = BTreeMap::from([("a".to_owned(), vec![1.5]), ("b".to_owned(), vec![])]);
    let copy = js(&context, "(it) => ({ a: [it.a[0]], b: Array.from(it.b) })").call((map.clone(),));
    assert_eq!(copy.unwrap().to::<BTreeMap<String, Vec<f64>>>().unwrap(), map);

    for (code, found) in [("256", "256"), ("1.5", "1.5"), ("'7'", "string"), ("null", "null")] {
        let message = js(&context, code).to::<u8>().unwrap_err().to_string();
        assert!(message.starts_with("expected u8") && message.ends_with(found), "{message}");
    }
    assert!(js(&context, "0.1").to::<f32>().is_err());
}

fn handles_keep_objects_alive() {
    let context = support::engine().context();
    let held: Vec<_> = (0..100)
        .map(|n| js(&context, &format!("({{ text: 'n' + {n}, pad: Array(9999).fill(0) }})")))
        .collect();
    let with_them = context.collect_garbage();
    for (n, object) in held.iter().enumerate() {
        assert_eq!(object.get("text").unwrap().to_string(), format!("n{n}"));
    }
    drop(held);
    assert!(context.collect_garbage() < with_them / 2);
}

fn closures_are_called_and_their_errors_are_caught() {
    let context = eager_engine().context();
    let divide =
        |a: i32, b: Option<i32>| a.checked_div(b.unwrap_or(1)).ok_or(Error::new("no quotient"));
    let globals = context.globals("js").unwrap();
    globals.set("divide", context.function(divide)).unwrap();
    globals.set("twice", context.function(|f: Value| f.call((f.call((1,))?,)))).unwrap();
    let attempt = |code: &str| {
        js(&context, &format!("try {{ {code} }} catch (e) {{ e.message }}")).to_string()
    };
    assert_eq!(
        attempt("let s = 0; for (let i = 0; i < 99; i++) s += divide(i, 2) + divide(1); s"),
        "2500"
    );
    assert_eq!(attempt("divide(1, 0)"), "no quotient");
    assert_eq!(attempt("divide(1, 'x')"), "argument 2: expected i32, found a value of type string");
    assert_eq!(attempt("twice((n) => n * 7)"), "49");
    let same = "const mine = {}; try { twice(() => { throw mine; }); } catch (e) { e === mine }";
    assert!(js(&context, same).to::<bool>().unwrap());
}

/// A host object with a field that can be set, and a method.
#[derive(Default)]
pub struct Log(RefCell<String>);

impl HostObject for Log {
    const FIELDS: &[&str] = &["text"];
    const METHODS: &[&str] = &["add"];

    fn get(&self, context: &Context, _: &str) -> Result<Value> {
        context.value(&**self.0.borrow())
    }

    fn set(&self, _: &Context, _: &str, value: Value) -> Result<()> {
        value.to().map(|text| _ = self.0.replace(text))
    }

    fn invoke(&self, context: &Context, _: &str, arguments: &[Value]) -> Result<Value> {
        let added: String = arguments.iter().map(Value::to_string).collect();
        self.0.borrow_mut().push_str(&added);
        context.value(arguments.len())
    }
}

fn objects_show_only_what_they_list() {
    let (context, log) = (support::engine().context(), Rc::new(Log::default()));
    context.export("log", log.clone()).unwrap();
    js(
        &context,
        "var log = Polyglot.import('log'); log.text = 'a'; log.add(1, 'b'); const { add } = log; add(log.text)",
    );
    assert_eq!(*log.0.borrow(), "a1ba1b");
    assert!(Rc::ptr_eq(&js(&context, "log").to::<Rc<Log>>().unwrap(), &log));
    let error = context.eval("js", "log.ad()").unwrap_err();
    assert!(error.message().contains("Log has no member `ad`; it has add, text"), "{error}");
    drop(context);
    assert_eq!(Rc::strong_count(&log), 1);
}

fn streams_can_be_replaced() {
    let (out, err) = (Captured::default(), Captured::default());
    let builder =
        support::engine().context_builder().stdin(&b"first\r\n20 22\n"[..]).arguments(["one"]);
    let context = builder.stdout(out.clone()).stderr(err.clone()).build();
    let script =
        file("streams.js", "console.log(readline(), process.argv[2]); console.error('oh'); null.x");
    assert!(context.run_file(script).unwrap_err().message().starts_with("TypeError"));
    let program = Source::new("sum", "int main() { print(read() + read()); return 5; }");
    assert_eq!(context.run("simplic", &program).unwrap(), 5);
    assert_eq!((&*out.take(), &*err.take()), ("first one\n42\n", "oh\n"));
}

fn errors_have_a_kind_and_a_guest_stack_trace() {
    let context = support::engine().context();
    let source = Source::new(
        "app.js",
        "function inner() {\n  throw new RangeError('too far');\n}\nfunction outer() { inner(); }\nouter();",
    );
    let error = context.eval_source("js", &source).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Exception, "RangeError: too far"));
    let place = |frame: &perigord::StackFrame| {
        (frame.function.to_string(), frame.location.as_ref().unwrap().line)
    };
    let places: Vec<_> = error.stack_trace().iter().map(place).take(2).collect();
    assert_eq!(places, [("inner".into(), 2), ("outer".into(), 4)]);
    assert!(format!("{error:#}").contains("\n    at inner (app.js:2:"));
    assert_eq!(context.thrown(&error).unwrap().get("name").unwrap().to_string(), "RangeError");

    let kind = |result: Result<Value>| result.unwrap_err().kind();
    assert_eq!(kind(context.eval("js", "let = = 1")), ErrorKind::Syntax);
    assert_eq!(kind(context.eval("cobol", "")), ErrorKind::Load);
    assert_eq!(kind(context.eval_file("absent.js")), ErrorKind::Load);
    assert_eq!(context.eval("js", "throw 7").unwrap_err().message(), "uncaught exception: 7");
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
}

fn exit_and_panic_come_back_as_errors() {
    let context = eager_engine().context_builder().allow(Permission::NativeCode).build();
    let library = context
        .eval_file(file("leaves.c", "#include <stdlib.h>\nvoid leave(int n) { exit(n); }"))
        .unwrap();
    assert_eq!(library.invoke("leave", (9,)).unwrap_err().kind(), ErrorKind::Exit(9));
    assert_eq!(
        context.eval("js", "try { quit(4) } catch {}").unwrap_err().kind(),
        ErrorKind::Exit(4)
    );

    let fragile = context.function(|n: i32| {
        if n == 50 {
            std::panic::resume_unwind(Box::new("fifty"));
        }
    });
    let caller = js(&context, "(f) => { for (let i = 0; ; i++) try { f(i); } catch {} }");
    let error = caller.call((fragile,)).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Panic, "panicked: fifty"));
    assert_eq!(js(&context, "1 + 1").to::<i32>().unwrap(), 2);
}

fn jobs_run_before_a_call_returns() {
    let context = support::engine().context();
    let box_ = js(&context, "const box = {}; Promise.resolve(3).then((n) => { box.n = n; }); box");
    assert_eq!(box_.get("n").unwrap().to::<i32>().unwrap(), 3);
}

fn contexts_are_independent_and_run_on_any_thread() {
    let engine = eager_engine();
    std::thread::scope(|scope| {
        for step in 1..=4_i64 {
            let engine = &engine;
            scope.spawn(move || {
                let context = engine.context();
                assert_eq!(
                    js(&context, "typeof step + typeof [].mine").to_string(),
                    "undefinedundefined"
                );
                js(&context, &format!("var step = {step}; Array.prototype.mine = 1"));
                let sum =
                    js(&context, "let s = 0; for (let i = 0; i < 2e5; i++) s += [step][0]; s");
                assert_eq!(sum.to::<i64>().unwrap(), step * 200_000);
            });
        }
    });
}

fn a_value_is_tied_to_its_context() {
    let engine = support::engine();
    let (first, second) = (engine.context(), engine.context());
    let (object, identity) = (js(&first, "({ text: 'a' })"), js(&second, "(it) => it"));
    let text = object.get("text").unwrap();
    assert!(identity.call((&object,)).unwrap_err().message().contains("other than its own"));
    assert!(second.export("stray", vec![&object]).is_err());
    drop(first);
    assert!(object.get("text").unwrap_err().message().contains("has ended"));
    assert!(text.to::<String>().is_err());
}

fn recursion_through_the_host_ends_in_an_error() {
    let context = support::engine().context();
    context.globals("js").unwrap().set("bounce", context.function(|f: Value| f.call(()))).unwrap();
    let error = context.eval("js", "(function again() { bounce(again); })()").unwrap_err();
    assert!(error.message().contains("stack"), "{error}");
}

fn scripts_call_simplic() {
    let context = eager_engine().context();
    let library = "int calls; int gcd(int a, int b) { calls = calls + 1; if (b == 0) return a; return gcd(b, a % b); }
        bool either(bool a, bool b) { return a || b; } int count() { return calls; } int half(int n) { return 1 / n; }";
    context.globals("js").unwrap().set("lib", context.eval("simplic", library).unwrap()).unwrap();
    let run = |code: &str| {
        js(&context, &format!("try {{ {code} }} catch (e) {{ `${{e}}` }}")).to_string()
    };
    assert_eq!(
        run("let s = 0; for (let i = 0; i < 600; i++) s += lib.gcd(i, 6.5 - 0.5); s"),
        "1500"
    );
    assert_eq!(
        run("[lib.either(false, true), lib.count(), Object.keys(lib)].join()"),
        "true,1900,count,either,gcd,half"
    );
    assert_eq!(
        run("lib.gcd(2 ** 31, 1)"),
        "TypeError: argument 1 of `int gcd(int, int)` must fit int, but is the number 2147483648"
    );
    assert_eq!(run("lib.gcd(1)"), "TypeError: `int gcd(int, int)` cannot take 1 arguments");
    assert_eq!(run("lib.half(0)"), "RangeError: division by zero");
}
