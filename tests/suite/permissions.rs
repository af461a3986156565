//! What an embedder grants is all that scripts can do to files.

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use perigord::{Context, ContextBuilder, ErrorKind, Permission, Source};

use crate::node::folder_of;
use crate::support::{self, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        reading_does_not_allow_writing,
        writing_does_not_allow_reading,
        reading_stays_in_its_folders,
        writing_stays_in_its_folders,
        modules_are_found_only_in_those_folders,
        the_descriptors_of_the_host_are_out_of_reach,
    ]
}

/// `open/` is what the tests grant. `open-not/` only starts with the same letters.
fn site(name: &str) -> PathBuf {
    let files = [
        ("open/a.js", "40 + 2"),
        ("open/sub/b.js", "1"),
        ("open-not/secret.js", "'secret'"),
        ("open-not/sub/c.js", "1"),
    ];
    let root = folder_of(name, &files);
    for (target, link) in [
        ("../open-not/secret.js", "open/out.js"),
        ("../open-not/sub", "open/away"),
        ("../open-not/new", "open/dangling"),
        ("sub/b.js", "open/within.js"),
        ("loop", "open/loop"),
        ("open", "alias"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    root
}

/// A context with `fs`, `require` and the name `root`.
fn context(root: &Path, grant: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Context {
    let context = grant(support::engine().context_builder()).build();
    let start = format!("var fs = require('fs'), root = {root:?};");
    context.run("js", &Source::new("start", start)).unwrap();
    context
}

#[track_caller]
fn gives(context: &Context, code: &str) -> String {
    let code = format!("try {{ String({code}) }} catch (error) {{ error.code }}");
    context.eval("js", &code).unwrap().to().unwrap()
}

#[track_caller]
fn denies(context: &Context, code: &str, permission: &str) {
    let error = context.eval("js", code).expect_err(code);
    assert_eq!(error.kind(), ErrorKind::Denied, "{code}: {error}");
    assert!(error.message().contains(permission), "{code}: {error}");
    assert_eq!(gives(context, code), "ERR_ACCESS_DENIED");
}

const WRITES: [&str; 6] = [
    "fs.writeFileSync(PATH, 'x')",
    "fs.appendFileSync(PATH, 'x')",
    "fs.openSync(PATH, 'r+')",
    "fs.readFileSync(PATH, { flag: 'w+' })",
    "fs.openSync(PATH, fs.constants.O_TRUNC)",
    "fs.openSync(PATH, fs.constants.O_CREAT)",
];

const READS: [&str; 7] = [
    "fs.readFileSync(PATH)",
    "fs.existsSync(PATH)",
    "fs.readdirSync(PATH)",
    "fs.openSync(PATH)",
    "read(PATH)",
    "load(PATH)",
    "Polyglot.evalFile('js', PATH)",
];

fn at(code: &str, path: &str) -> String {
    code.replace("PATH", &format!("root + '/{path}'"))
}

fn reading_does_not_allow_writing() {
    let root = site("only-reading");
    let context = context(&root, |it| it.allow(Permission::Files));
    for code in WRITES {
        denies(&context, &at(code, "open/a.js"), "Permission::WriteFiles");
        denies(&context, &at(code, "open/new"), "Permission::WriteFiles");
    }
    assert_eq!(gives(&context, &at("fs.writeSync(fs.openSync(PATH), 'x')", "open/a.js")), "EBADF");
    assert_eq!(gives(&context, &at("fs.readFileSync(PATH)", "open/a.js")), "40 + 2");
    assert!(!root.join("open/new").exists());
}

fn writing_does_not_allow_reading() {
    let root = site("only-writing");
    let context = context(&root, |it| it.allow(Permission::WriteFiles));
    for code in READS.into_iter().chain(["fs.openSync(PATH, 'a+')", "require(PATH)"]) {
        denies(&context, &at(code, "open/a.js"), "Permission::Files");
    }
    assert_eq!(gives(&context, &at("fs.readFileSync(PATH, { flag: 'a' })", "open/a.js")), "EBADF");
    assert_eq!(gives(&context, &at("fs.appendFileSync(PATH, '0')", "open/a.js")), "undefined");
    assert_eq!(fs::read_to_string(root.join("open/a.js")).unwrap(), "40 + 20");
}

const OUTSIDE: [&str; 9] = [
    "open-not/secret.js",
    "open-not/absent.js",
    "open/../open-not/secret.js",
    "open/sub/../../open-not/secret.js",
    "open/out.js",
    "open/away/c.js",
    "open/away/../secret.js",
    "open/dangling",
    "open/..",
];

fn reading_stays_in_its_folders() {
    let root = site("reading-folder");
    let context = context(&root, |it| it.allow_reading(root.join("alias")));
    for (code, path) in READS.iter().flat_map(|code| OUTSIDE.map(|path| (code, path))) {
        denies(&context, &at(code, path), "Permission::Files for that folder");
    }
    for (path, result) in [
        ("open/a.js", "40 + 2"),
        ("alias/a.js", "40 + 2"),
        ("open/sub/../a.js", "40 + 2"),
        ("open/within.js", "1"),
        ("open/absent/../a.js", "ENOENT"),
        ("open/a.js/", "ENOTDIR"),
        ("open/loop", "ELOOP"),
    ] {
        assert_eq!(gives(&context, &at("fs.readFileSync(PATH)", path)), result, "{path}");
    }
    assert_eq!(gives(&context, &at("load(PATH)", "open/a.js")), "42");
    assert_eq!(gives(&context, &at("Polyglot.evalFile('js', PATH)", "open/a.js")), "42");
    assert_eq!(gives(&context, &at("fs.existsSync(PATH)", "open/absent")), "false");
    assert_eq!(gives(&context, &at("fs.readdirSync(PATH)", "open/sub/")), "b.js");
    denies(&context, &at("fs.readdirSync(PATH, { recursive: true })", "open"), "open/away");
}

fn writing_stays_in_its_folders() {
    let root = site("writing-folder");
    let context = context(&root, |it| it.allow(Permission::Files).allow_writing(root.join("open")));
    for (code, path) in WRITES.iter().flat_map(|code| OUTSIDE.map(|path| (code, path))) {
        denies(&context, &at(code, path), "Permission::WriteFiles for that folder");
    }
    assert_eq!(fs::read_to_string(root.join("open-not/secret.js")).unwrap(), "'secret'");
    assert_eq!(fs::read_dir(root.join("open-not")).unwrap().count(), 2);
    let create = "fs.writeFileSync(PATH, 'x', { flag: 'wx' })";
    assert_eq!(gives(&context, &at(create, "open/within.js")), "EEXIST");
    assert_eq!(gives(&context, &at(create, "open/sub/new")), "undefined");
    assert_eq!(fs::read_to_string(root.join("open/sub/new")).unwrap(), "x");
}

fn the_descriptors_of_the_host_are_out_of_reach() {
    let root = site("descriptors");
    let secret = root.join("open-not/secret.js");
    let file = fs::File::options().read(true).write(true).open(&secret).unwrap();
    let context = context(&root, |it| it.allow_reading(root.join("open")));
    for code in ["fs.readFileSync(FD)", "fs.writeSync(FD, 'x')", "fs.closeSync(FD)"] {
        assert_eq!(gives(&context, &code.replace("FD", &file.as_raw_fd().to_string())), "EBADF");
    }
    denies(&context, &format!("fs.readFileSync('/dev/fd/{}')", file.as_raw_fd()), "Files");
    assert_eq!(std::io::read_to_string(file).unwrap(), "'secret'");
}

fn modules_are_found_only_in_those_folders() {
    let files = [
        ("package.json", r##"{ "type": "module", "imports": { "#secret": "./app/a.js" } }"##),
        ("secret.json", "1"),
        ("node_modules/outer/index.js", "module.exports = 'outer'"),
        ("app/a.js", "module.exports = (name) => require(name)"),
        ("app/node_modules/inner/index.js", "module.exports = 'inner'"),
        ("app/node_modules/escapes/package.json", r#"{ "main": "../../../secret.json" }"#),
    ];
    let root = folder_of("module-folder", &files);
    symlink("../secret.json", root.join("app/link.json")).unwrap();
    symlink("../../node_modules/outer", root.join("app/node_modules/linked")).unwrap();
    let context = context(&root, |it| it.allow_reading(root.join("app")));
    let require = |name: &str| format!("require(root + '/app/a.js')('{name}')");
    assert_eq!(gives(&context, &require("inner")), "inner");
    for name in ["outer", "linked", "escapes", "./link", "#secret"] {
        assert_eq!(gives(&context, &require(name)), "MODULE_NOT_FOUND", "{name}");
    }
    for name in ["../secret.json", "../absent.json", "./link.json"] {
        denies(&context, &require(name), "Permission::Files for that folder");
        let import = context.eval("js", &format!("import(root + '/app/{name}')"));
        assert_eq!(import.unwrap_err().kind(), ErrorKind::Denied);
    }
}
