//! Looking into a paused program from Rust.

use std::path::Path;
use std::process::Command;
use std::{env, thread};

use libtest_mimic::Trial;
use perigord::{Context, Engine, ErrorKind, PauseError, Paused, Source, Value};

use super::folder;
use crate::llvm::run_with;
use crate::support::{Outcome, ROOT, eager_engine, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_script_is_walked_and_goes_on_here_and_elsewhere,
        a_script_with_host_values_is_walked_but_not_written,
        simplic_shows_its_variables,
        bitcode_shows_its_variables,
    ]
}

/// Runs a program, and has `visit` look into it when its innermost frame is at this line.
fn visited<R: Send + 'static>(
    context: &Context,
    line: u32,
    run: impl FnOnce() -> perigord::Result<i32>,
    visit: fn(&Paused) -> R,
) -> (perigord::Result<i32>, R) {
    let inspector = context.inspector();
    let asker = thread::spawn(move || {
        let attempt = move |paused: &Paused| {
            (paused.frames().first()?.location.line == line).then(|| visit(paused))
        };
        let seen = std::iter::repeat_with(|| inspector.inspect(attempt).unwrap()).flatten().next();
        (seen.unwrap(), inspector)
    });
    let outcome = run();
    let (seen, inspector) = asker.join().unwrap();
    assert!(matches!(inspector.inspect(|_| ()), Err(PauseError::Ended)));
    (outcome, seen)
}

fn places(paused: &Paused) -> Vec<String> {
    paused.frames().iter().map(|it| format!("{}:{}", it.function, it.location.line)).collect()
}

fn named(values: Vec<(String, Value)>, name: &str) -> Value {
    let names = Vec::from_iter(values.iter().map(|it| it.0.clone()));
    values.into_iter().find(|it| it.0 == name).unwrap_or_else(|| panic!("{name}: {names:?}")).1
}

const SHOP: &str = "class Till {
      #cash = 30;
      get trap() { throw new Error('a getter ran'); }
      wait(gate, price) {
        while (!gate.open);
        return this.#cash + price;
      }
    }
    function serve(customer) {
      const stock = new Map([['tea', 5]]), tip = ((secret) => () => secret)(7);
      return till.wait({ open: false }, stock.get('tea')) + tip() + customer.length + stock.size;
    }
    globalThis.till = new Till();
    process.exitCode = serve('Ada');";

fn a_script_is_walked_and_goes_on_here_and_elsewhere() {
    let context = eager_engine().context();
    let run = || context.run("js", &Source::new("shop.js", SHOP));
    let (outcome, bytes) = visited(&context, 5, run, |paused| {
        assert_eq!(places(paused)[..2], ["wait:5", "serve:11"]);
        let frames = paused.frames();
        let [wait, serve] =
            [&frames[0], &frames[1]].map(|it| move |name: &str| it.variable(name).unwrap());
        let within = |value: &Value, name| named(paused.references(value).unwrap(), name);
        paused.context().collect_garbage();
        assert_eq!(wait("price").to::<i32>().unwrap(), 5);
        assert_eq!(serve("customer").to::<String>().unwrap(), "Ada");
        assert_eq!(within(wait("this"), "#cash").to::<i32>().unwrap(), 30);
        assert_eq!(within(serve("stock"), "[[key 0]]").to::<String>().unwrap(), "tea");
        assert_eq!(within(serve("tip"), "[[variable secret]]").to::<i32>().unwrap(), 7);
        let prototype = within(&named(paused.globals(), "till"), "[[prototype]]");
        assert!(within(&prototype, "get trap").is_function());

        wait("gate").set("open", true).unwrap();
        let mut bytes = Vec::new();
        paused.write_to(&mut bytes).unwrap();
        serve("stock").invoke("clear", ()).unwrap();
        bytes
    });
    assert_eq!(outcome.unwrap(), 30 + 5 + 7 + 3);
    assert_eq!(Engine::new().context().resume(&bytes[..]).unwrap(), 30 + 5 + 7 + 3 + 1);
}

fn a_script_with_host_values_is_walked_but_not_written() {
    let context = Engine::new().context();
    context.globals("js").unwrap().set("twice", context.function(|n: i32| 2 * n)).unwrap();
    let source =
        "const gate = { code: 0 };\nwhile (!gate.code);\nprocess.exitCode = twice(gate.code);";
    let run = || context.run("js", &Source::new("host.js", source));
    let (outcome, written) = visited(&context, 2, run, |paused| {
        named(paused.globals(), "gate").set("code", 4).unwrap();
        paused.write_to(Vec::new())
    });
    assert!(matches!(written, Err(PauseError::Refused(cause)) if cause.contains("host")));
    assert_eq!(outcome.unwrap(), 8);
}

fn simplic_shows_its_variables() {
    let source = "int total = 9;\nint spin(int step) {\n while (step > 0) total = 9;\n return step;\n}\n\
        int main() { int kept = 4; return spin(kept - 1) + kept; }";
    let context = eager_engine().context();
    let run = || context.run("simplic", &Source::new("spin", source));
    let (outcome, seen) = visited(&context, 3, run, |paused| {
        paused.stop();
        let number = |at: usize, name| paused.frames()[at].variable(name).unwrap().to::<i32>();
        (places(paused), [number(0, "step").unwrap(), number(1, "kept").unwrap()])
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(seen, (vec!["spin:3".into(), "main:6".into()], [3, 4]));
}

/// A main program takes over the standard streams, so this runs in a process of its own.
fn bitcode_shows_its_variables() {
    const ALONE: &str = "PERIGORD_TEST_ALONE";
    let Ok(compiler) = env::var(ALONE) else {
        for compiler in ["clang-19 -O0", "clang-14 -O2", "clang-22 -O2"] {
            let folder = folder(&format!("inspected-{}", compiler.replace(' ', "")), &[]);
            let source = Path::new(ROOT).join("tests/programs/snapshots/inspected.c");
            run_with(&folder, &format!("{compiler} -g -c -emit-llvm @ -o guest.bc"), &source);
            let mut alone = Command::new(env::current_exe().unwrap());
            alone.args(["--exact", "snapshots::inspection::bitcode_shows_its_variables"]);
            let run = Outcome::of(alone.env(ALONE, compiler).current_dir(&folder)).succeeded();
            assert!(run.stdout.contains("1 passed"), "{}", run.stdout);
        }
        return;
    };
    let context = eager_engine().context_builder().allow_all().build();
    let (outcome, seen) = visited(&context, 12, || context.run_file("guest.bc"), walk_bitcode);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Paused);
    let (places, numbers) = seen;
    assert_eq!(places, ["spin:12", "main:27"]);
    for (path, expected, survives_optimising, found) in numbers {
        let may_be_absent = !survives_optimising && compiler.ends_with("-O2");
        assert!(
            found == expected || may_be_absent && found.is_none(),
            "{compiler}: {path} is {found:?}"
        );
    }
}

type Reading = (&'static str, Option<f64>, bool, Option<f64>);

/// Each path, with what `inspected.c` puts there, whether an optimised build must show that, and what is shown.
fn walk_bitcode(paused: &Paused) -> (Vec<String>, Vec<Reading>) {
    paused.stop();
    let read = |path: &str| {
        let mut steps = path.split(' ');
        let mut all = match steps.next()?.parse::<usize>() {
            Ok(frame) => paused.frames().remove(frame).variables,
            Err(_) => paused.globals(),
        };
        let mut value = None;
        for step in steps {
            let found = all.into_iter().find(|it| it.0 == step)?.1;
            (all, value) = (paused.references(&found).unwrap(), Some(found));
        }
        value?.to::<f64>().ok()
    };
    let expected = [
        ("0 rate", Some(0.25), true),
        ("0 twice", Some(2.0 * read("0 turns").expect("turns is shown")), true),
        ("0 list [[target]] price", Some(3.0), true),
        ("0 list [[target]] next [[target]] price", Some(9.0), true),
        ("0 list [[target]] next [[target]] next [[target]] price", None, true),
        ("0 name [[target]]", Some(b'o'.into()), true),
        ("1 argc", Some(1.0), true),
        ("1 name 0", Some(b'o'.into()), false),
        ("1 first price", Some(3.0), false),
        ("1 pair used", Some(41.0), false),
        ("1 pair unused", None, true),
        ("1 changed", Some(17.0), false),
        ("1 hidden", Some(-1.0), false),
        ("globals customers", Some(12.0), true),
    ];
    (
        places(paused),
        expected.map(|(path, value, survives)| (path, value, survives, read(path))).into(),
    )
}
