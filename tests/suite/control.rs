//! What a host decides for its scripts: modules, fuel, deadlines, built-ins, and the thread.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use libtest_mimic::Trial;
use perigord::{
    Builtins, Captured, Context, Engine, Error, ErrorKind, HostObject, Module, ModuleLoader,
    Modules, Options, Result, Source,
};

use crate::support::{Outcome, engine, perigord, programs, scratch, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        modules_come_from_the_host,
        a_loader_can_refuse_a_module,
        fuel_counts_calls_and_iterations,
        fuel_is_the_same_in_every_tier,
        nothing_runs_for_ever_on_its_fuel,
        each_call_has_its_deadline,
        one_thread_keeps_every_time_limit,
        the_host_chooses_the_built_ins,
        no_route_leads_to_the_machine,
        folders_bound_every_change,
        a_context_moves_between_threads,
        what_is_not_send_stays,
    ]
}

fn text(context: &Context, code: &str) -> String {
    context.eval("js", code).and_then(|it| it.wait()?.to()).unwrap()
}

fn modules_come_from_the_host() {
    let modules = Modules::default()
        .with_source("app/main.js", "export * from './lib/a.ts'; export const url = import.meta.url")
        .with_source("app/lib/a.ts", "import old from '../old.cjs'; export const a: string = old + (await import('host')).name")
        .with_source("app/old.cjs", "module.exports = require('./data.json').word + require('host').name + require('node:path').sep")
        .with_source("app/data.json", "\u{feff}{ \"word\": \"w\" }")
        .with_source("broken.js", "\nlet let")
        .with_exports("host", |context| context.object([("name", "h")]));
    let context = engine().context_builder().module_loader(modules).build();
    assert_eq!(
        text(&context, "import('app/main.js').then((it) => it.a + ' ' + it.url)"),
        "wh/h app/main.js"
    );
    assert!(
        context.eval("js", "import 'broken.js'").unwrap_err().message().contains("broken.js:2")
    );
    assert_eq!(
        context.eval("js", "import '../app/main.js'").unwrap_err().kind(),
        ErrorKind::Denied
    );
}

fn a_loader_can_refuse_a_module() {
    struct OnlyNumbers;
    impl ModuleLoader for OnlyNumbers {
        fn resolve(&self, specifier: &str, importer: &str) -> Result<Option<String>> {
            let refuse = |_| Error::new(format!("{importer} may not have {specifier}"));
            specifier.parse::<u8>().map(|number| Some(number.to_string())).map_err(refuse)
        }

        fn load(&self, _: &Context, name: &str) -> Result<Module> {
            Ok(Module::Source(format!("globalThis.loads++; export default {name}").into()))
        }
    }
    let context = engine().context_builder().module_loader(OnlyNumbers).allow_all().build();
    assert_eq!(
        text(
            &context,
            "var loads = 0; Promise.all([import('7'), import('007')]).then(([a, b]) => `${a.default + b.default} ${loads}`)"
        ),
        "14 1"
    );
    let error =
        context.eval_source("js", &Source::new("mine.mjs", "import 'node:fs'")).unwrap_err();
    assert!(error.message().contains("mine.mjs may not have node:fs"), "{error}");
}

fn fuel_counts_calls_and_iterations() {
    let context = engine().context_builder().fuel(1000).build();
    let repeat = context
        .eval("js", "const step = () => {}; (count) => { while (count-- > 0) step() }")
        .unwrap();
    context.set_fuel(1 + 2 * 100).unwrap();
    repeat.call((100,)).unwrap();
    assert_eq!(context.fuel(), Some(0));
    context.set_fuel(2 * 100).unwrap();
    assert_eq!(repeat.call((100,)).unwrap_err().message(), "out of fuel");
    assert!(engine().context().set_fuel(1).is_err());
    Outcome::of(&mut perigord(["--fuel", "1000", "-e", "for (;;);"])).says(3, &["out of fuel"]);
}

/// On programs that were written for other tests.
fn fuel_is_the_same_in_every_tier() {
    let modes: [fn(&mut Options); 5] = [
        |it| it.jit = false,
        |_| {},
        |it| it.baseline_threshold = Some(1),
        |it| (it.threshold, it.sync) = (Some(2), true),
        |it| (it.threshold, it.sync, it.fail_guards) = (Some(2), true, Some(1)),
    ];
    let names = [
        "arrays",
        "classes",
        "collections",
        "fast_paths",
        "promises",
        "regexps",
        "speculation",
        "suspension",
    ];
    let scripts = programs("js", "js")
        .into_iter()
        .filter(|it| names.iter().any(|name| it.file_stem().unwrap() == *name));
    for path in scripts.chain(programs("simplic", "simplic").into_iter().take(3)) {
        let burnt = modes.map(|mode| {
            let mut options = Options::default();
            mode(&mut options);
            let builder =
                Engine::with_options(options).context_builder().allow_all().stdin(&b""[..]);
            let context = builder
                .stdout(Captured::default())
                .stderr(Captured::default())
                .fuel(5_000_000)
                .build();
            _ = context.run_file(&path);
            5_000_000 - context.fuel().unwrap()
        });
        assert!(burnt[0] > 0 && burnt == [burnt[0]; 5], "{}: {burnt:?}", path.display());
    }
}

fn nothing_runs_for_ever_on_its_fuel() {
    let loops = [
        "for (;;) try { throw 1 } catch { continue }",
        "do {} while (true)",
        "a: for (;;) try {} finally { continue a }",
        "(function again() { Promise.resolve().then(again) })()",
        "[...(function* () { for (;;) yield })()]",
        "Array.prototype.forEach.call({ length: 2 ** 53 - 1 }, () => {})",
        "/(a+)+b/.test('a'.repeat(100))",
        "(function deep() { try { deep() } finally { deep() } })()",
    ];
    for code in loops {
        let context = engine().context_builder().fuel(100_000).build();
        assert_eq!(context.eval("js", code).unwrap_err().message(), "out of fuel", "{code}");
    }
}

fn each_call_has_its_deadline() {
    let context = engine().context_builder().timeout(Duration::from_secs(1000)).build();
    let after = |milliseconds| Instant::now() + Duration::from_millis(milliseconds);
    let spin = || context.eval("js", "for (;;);").unwrap_err().to_string();
    context.with_deadline(after(1_000_000), || context.eval("js", "1")).unwrap();
    assert_eq!(
        context.with_deadline(after(10), || context.with_deadline(after(1_000_000), spin)),
        "deadline exceeded"
    );
    assert_eq!(
        context.with_deadline(after(0), || context.eval("js", "1")).unwrap_err().kind(),
        ErrorKind::Limit
    );
    // The alarm of one call rings during the next, whose deadline is later.
    context.with_deadline(after(100), || context.eval("js", "1")).ok();
    let later = after(200);
    assert_eq!(context.with_deadline(later, spin), "deadline exceeded");
    assert!(Instant::now() >= later);
    assert_eq!(text(&context, "'alive'"), "alive");
}

fn one_thread_keeps_every_time_limit() {
    let limited = |_| engine().context_builder().timeout(Duration::from_millis(5)).build();
    let contexts = Vec::from_iter((0..20).map(limited));
    contexts.iter().for_each(|it| {
        assert_eq!(it.eval("js", "for (;;);").unwrap_err().kind(), ErrorKind::Limit)
    });
    let names = std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .flat_map(|it| std::fs::read_to_string(it.path().join("comm")));
    assert_eq!(names.filter(|name| name.trim() == "perigord-alarm").count(), 1);
}

fn the_host_chooses_the_built_ins() {
    let present = "['Map', 'Date', 'URL', 'setTimeout', 'process', 'Polyglot'].filter((it) => it in globalThis).join()";
    let choose =
        |builtins| engine().context_builder().builtins(builtins).without_globals(["Date"]).build();
    assert_eq!(text(&choose(Builtins::Language), present), "Map");
    assert_eq!(text(&choose(Builtins::Web), present), "Map,URL,setTimeout");
    assert_eq!(text(&choose(Builtins::All), present), "Map,URL,setTimeout,process,Polyglot");
    assert_eq!(text(&choose(Builtins::All), "typeof newGlobal().Date"), "undefined");
    assert_eq!(
        text(&choose(Builtins::Web), "new URL('../b', 'http://host/a/c').href"),
        "http://host/b"
    );
    assert!(choose(Builtins::Web).eval("js", "import 'node:process'").is_err());
    let context = engine().context_builder().without_eval().build();
    for code in [
        "eval('1')",
        "(0, eval)('1')",
        "(() => {}).constructor('')",
        "(async function* () {}).constructor('')",
        "Polyglot.eval('js', '1')",
    ] {
        assert!(context.eval("js", code).unwrap_err().message().starts_with("EvalError"), "{code}");
    }
}

fn no_route_leads_to_the_machine() {
    let context = engine().context();
    context.eval("js", "import fs from 'fs'; import os from 'os'; import url from 'url'; import { createRequire } from 'module'; Object.assign(globalThis, { fs, os, url, createRequire })").unwrap();
    let on_path = "access lstat stat readlink readFile readdir opendir realpath mkdir mkdtemp rm rmdir unlink truncate exists";
    let routes = [
        "fs.chmodSync('Cargo.toml', 0o644)",
        "fs.utimesSync('Cargo.toml', 0, 0)",
        "fs.symlinkSync('a', 'absent/b')",
        "fs.linkSync('a', 'absent/b')",
        "fs.renameSync('absent', 'b')",
        "fs.copyFileSync('Cargo.toml', 'absent/b')",
        "fs.cpSync('src', 'absent/b')",
        "fs.promises.open('Cargo.toml')",
        "fs.createReadStream('Cargo.toml').toArray()",
        "fs.readFileSync(new URL('file:///proc/self/environ'))",
        "os.homedir()",
        "os.hostname()",
        "os.userInfo()",
        "os.cpus()",
        "os.totalmem()",
        "process.cwd()",
        "process.chdir('.')",
        "process.getuid()",
        "url.pathToFileURL('a')",
        "import('./Cargo.toml')",
        "import('file:///proc/self/environ')",
        "createRequire('/')('/proc/self/environ')",
        "read('Cargo.toml')",
        "load('a.js')",
        "newGlobal().read('Cargo.toml')",
        "Polyglot.evalFile('js', 'a.js')",
        "Polyglot.eval('llvm', 'int main() {}')",
    ];
    for route in on_path
        .split(' ')
        .map(|name| format!("fs.{name}Sync('absent/a')"))
        .chain(routes.map(String::from))
    {
        assert_eq!(
            context.eval("js", &route).and_then(|it| it.wait()).map(drop).map_err(|it| it.kind()),
            Err(ErrorKind::Denied),
            "{route}"
        );
    }
    assert_eq!(
        text(&context, "JSON.stringify([process.env, os.tmpdir(), process.execPath])"),
        r#"[{},"/tmp","perigord"]"#
    );
    let meta = context
        .eval("js", "export default Object.values(import.meta).join()")
        .unwrap()
        .get("default")
        .unwrap();
    assert!(!meta.to::<String>().unwrap().contains('/'), "{meta}");
    for private in ["#native", "node:#native", "#checks"] {
        assert!(context.eval("js", &format!("createRequire('/')('{private}')")).is_err());
    }
}

fn folders_bound_every_change() {
    let root = scratch("bounded-changes");
    let (inside, secret) = (root.join("inside"), root.join("secret"));
    std::fs::create_dir(&inside).and_then(|()| std::fs::write(&secret, "secret")).unwrap();
    std::os::unix::fs::symlink(&secret, inside.join("file"))
        .and_then(|()| std::os::unix::fs::symlink(&root, inside.join("up")))
        .unwrap();
    let context = engine().context_builder().allow_reading(&inside).allow_writing(&inside).build();
    context.globals("js").unwrap().set("inside", inside.to_str()).unwrap();
    context.eval("js", "import fs from 'fs'; globalThis.fs = fs; globalThis.at = (name) => `${inside}/${name}`").unwrap();
    let escapes = [
        "unlinkSync(at('up/secret'))",
        "unlinkSync(at('../secret'))",
        "chmodSync(at('file'), 0)",
        "utimesSync(at('file'), 0, 0)",
        "lstatSync(at('up/'))",
        "lstatSync(at('..'))",
        "renameSync(at('up/secret'), at('mine'))",
        "renameSync(at('file'), at('../moved'))",
        "linkSync(at('up/secret'), at('mine'))",
        "mkdirSync(at('up/new/deep'), { recursive: true })",
        "symlinkSync('/', at('root'))",
        "copyFileSync(at('file'), at('mine'))",
        "rmSync(at('up/'), { recursive: true })",
    ];
    for escape in escapes {
        assert_eq!(
            context.eval("js", &format!("fs.{escape}")).map(drop).map_err(|it| it.kind()),
            Err(ErrorKind::Denied),
            "{escape}"
        );
    }
    let allowed = "fs.mkdirSync(at('a/b'), { recursive: true }); fs.renameSync(at('up'), at('a/b/up')); fs.rmSync(at('a'), { recursive: true });
        `${fs.lstatSync(at('file')).isSymbolicLink()} ${fs.readdirSync(inside)}`";
    assert_eq!(text(&context, allowed), "true file");
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "secret");
}

struct Named;

impl HostObject for Named {
    const METHODS: &[&str] = &["name"];

    fn invoke(&self, context: &Context, _: &str, _: &[perigord::Value]) -> Result<perigord::Value> {
        context.value(std::thread::current().name())
    }
}

fn a_context_moves_between_threads() {
    let output = Captured::default();
    let context = engine()
        .context_builder()
        .movable()
        .send_stdout(output.clone())
        .timeout(Duration::from_secs(100))
        .build();
    context.globals("js").unwrap().set("thread", Arc::new(Named)).unwrap();
    context.globals("js").unwrap().set("twice", context.send_function(|n: f64| 2.0 * n)).unwrap();
    let step = "const rows = []; () => {
        let sum = 0;
        for (let i = 0; i < 20000; i++) sum += twice([i, `${i}`].length);
        rows.push({ sum, url: new URL('http://host') });
        setTimeout(() => console.log(thread.name(), rows.reduce((all, row) => all + row.sum, 0)), 1);
        try { (function deep() { deep() })() } catch {}
    }";
    let step = context.eval("js", step).unwrap().keep().unwrap();
    let mut detached = context.detach().unwrap();
    for name in ["a", "b", "c"] {
        let step = step.clone();
        let work = move || {
            let context = detached.attach();
            context.run_event_loop().and_then(|()| context.value(&step)?.call(())).unwrap();
            context.collect_garbage();
            context.detach().unwrap()
        };
        detached =
            std::thread::Builder::new().name(name.into()).spawn(work).unwrap().join().unwrap();
    }
    assert_eq!(output.take(), "b 80000\nc 160000\n");
    assert!(engine().context().value(&step).is_err());
    detached.attach().run_event_loop().unwrap();
}

fn what_is_not_send_stays() {
    let movable = || engine().context_builder().movable();
    let reason = |context: Context| {
        context.detach().err().map(|error| error.to_string()).unwrap_or_default()
    };
    let holding = |value: fn(&Context) -> Result<perigord::Value>| {
        let context = movable().build();
        value(&context).and_then(|value| context.export("held", value)).unwrap();
        reason(context)
    };
    assert!(reason(engine().context()).contains("not built as movable"));
    assert!(reason(movable().stdout(Captured::default()).build()).contains("stream"));
    assert!(holding(|it| Ok(it.function(|| 1))).contains("not `Send`"));
    assert!(holding(|it| it.value(Rc::new(Named))).contains("not `Send`"));
    assert!(holding(|it| it.promise(std::future::pending::<()>())).contains("not `Send`"));
    assert!(holding(|it| it.eval("simplic", "int f() { return 1; }")).contains("`simplic`"));
    let context = movable().build();
    let value = context.function(|| 1);
    let error = context.detach().err().unwrap();
    assert!(error.to_string().contains("not `Send`"));
    drop(value);
    let value = error.context.value(1).unwrap();
    let error = error.context.detach().err().unwrap();
    assert!(error.to_string().contains("a `Value` of it exists"));
    drop(value);
    assert_eq!(reason(error.context), "");
}
