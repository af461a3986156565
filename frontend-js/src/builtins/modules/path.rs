//! The core of `path`, for POSIX.

use super::{export, text_argument};
use crate::builtins::OBJECT_PROTOTYPE;
use crate::builtins::host::process::working_directory;
use crate::prelude::*;

pub(super) static PATH: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        Member::text("sep", "/").flags(Flags::ALL),
        export("basename", 2, |cx, args| {
            let (path, suffix) =
                (first(cx, args)?, args.at(1).as_string().map(|it| it.to_string()));
            let stem = suffix.and_then(|suffix| split(&path).1.strip_suffix(&suffix));
            Ok(cx.string(stem.filter(|stem| !stem.is_empty()).unwrap_or(split(&path).1)))
        }),
        export("dirname", 1, |cx, args| Ok(cx.string(split(&first(cx, args)?).0))),
        export("extname", 1, |cx, args| {
            let path = first(cx, args)?;
            let name = split(&path).1;
            Ok(cx.string(
                name.rfind('.')
                    .filter(|&dot| dot > 0 && name != "..")
                    .map_or("", |dot| &name[dot..]),
            ))
        }),
        export("isAbsolute", 1, |cx, args| Ok(first(cx, args)?.starts_with('/').into())),
        export("join", 0, |cx, args| Ok(cx.string(&normalise(&parts(cx, args.values)?.join("/"))))),
        export("normalize", 1, |cx, args| Ok(cx.string(&normalise(&first(cx, args)?)))),
        export("relative", 2, |cx, args| {
            let (from, to) = (resolve(cx, &[args.at(0)])?, resolve(cx, &[args.at(1)])?);
            let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
            Ok(cx.string(
                &[&vec!["..".to_owned(); from.len() - shared], &to[shared..]].concat().join("/"),
            ))
        }),
        export("resolve", 0, |cx, args| {
            Ok(cx.string(&format!("/{}", resolve(cx, args.values)?.join("/"))))
        }),
    ],
);

fn first(cx: Cx, args: &Args) -> Res<String> {
    text_argument(cx, args.at(0), "path")
}

fn parts(cx: Cx, values: &[Value]) -> Res<Vec<String>> {
    let parts = values.iter().map(|&value| text_argument(cx, value, "path"));
    parts.filter(|part| !part.as_ref().is_ok_and(String::is_empty)).collect()
}

/// The folder and the last name.
fn split(path: &str) -> (&str, &str) {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => (if path.starts_with('/') { "/" } else { "." }, path.trim_end_matches('/')),
    }
}

fn segments(path: &str) -> Vec<String> {
    let mut kept = Vec::new();
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        if segment != ".." || (kept.pop_if(|last| last != "..").is_none() && !path.starts_with('/'))
        {
            kept.push(segment.to_owned());
        }
    }
    kept
}

fn normalise(path: &str) -> String {
    let end = if path.ends_with('/') { "/" } else { "" };
    match (path.starts_with('/'), segments(path).join("/").as_str()) {
        (true, "") => "/".to_owned(),
        (true, middle) => format!("/{middle}{end}"),
        (false, "") => format!(".{end}"),
        (false, middle) => format!("{middle}{end}"),
    }
}

/// The segments of the absolute path that these lead to.
fn resolve(cx: Cx, values: &[Value]) -> Res<Vec<String>> {
    let parts = parts(cx, values)?;
    Ok(segments(&match parts.iter().rposition(|part| part.starts_with('/')) {
        Some(root) => parts[root..].join("/"),
        None => format!("{}/{}", working_directory(cx)?, parts.join("/")),
    }))
}
