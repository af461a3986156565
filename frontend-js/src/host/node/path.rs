//! The core of `path`, for POSIX. It works on code units, so that any string comes through whole.

use super::export;
use crate::builtins::support::{callee_name, record};
use crate::host::globals::arguments;
use crate::host::globals::process::working_directory;
use crate::prelude::*;

const SLASH: u16 = b'/' as u16;
const DOT: u16 = b'.' as u16;
const PARENT: &[u16] = &[DOT, DOT];

pub(super) static PATH: Intrinsic = Intrinsic::plain(&[
    export("resolve", 0, |cx, args| text(cx, &resolve(cx, args.values)?)),
    export("normalize", 1, |cx, args| text(cx, &normal(&first(cx, args)?))),
    export("isAbsolute", 1, |cx, args| Ok(first(cx, args)?.starts_with(&[SLASH]).into())),
    export("join", 0, |cx, args| {
        let parts = args.values.iter().map(|&part| units(cx, part, "path"));
        let mut parts = parts.collect::<Res<Vec<_>>>()?;
        parts.retain(|part| !part.is_empty());
        text(cx, &normal(&parts.join(&SLASH)))
    }),
    export("relative", 2, relative),
    export("dirname", 1, |cx, args| {
        let path = first(cx, args)?;
        match split(&path).0 {
            None => text(cx, &[if path.starts_with(&[SLASH]) { SLASH } else { DOT }]),
            Some([]) => text(cx, &[SLASH]),
            Some([SLASH]) => text(cx, &[SLASH, SLASH]),
            Some(folder) => text(cx, folder),
        }
    }),
    export("basename", 2, |cx, args| {
        let suffix = (!args.at(1).is_undefined()).then(|| units(cx, args.at(1), "suffix"));
        let (suffix, path) = (suffix.transpose()?.unwrap_or_default(), first(cx, args)?);
        let name = split(&path).1;
        let stem = name.strip_suffix(&*suffix).filter(|it| !it.is_empty() || path == suffix);
        text(cx, stem.unwrap_or(name))
    }),
    export("extname", 1, |cx, args| text(cx, stem_and_extension(split(&first(cx, args)?).1).1)),
    export("format", 1, format),
    export("parse", 1, parse),
    Member::text("sep", "/").flags(Flags::ALL),
    Member::text("delimiter", ":").flags(Flags::ALL),
    Member::intrinsic("posix", &PATH).flags(Flags::ALL),
    Member::intrinsic("win32", &WINDOWS).flags(Flags::ALL),
    export("toNamespacedPath", 1, |_, args| Ok(args.at(0))),
]);

/// Portable packages import it, and leave it alone here.
static WINDOWS: Intrinsic = Intrinsic::custom(|cx| {
    let windows = cx.object();
    for name in "resolve normalize isAbsolute join relative dirname basename extname format parse"
        .split(' ')
    {
        let refuse = cx.function(
            name,
            1,
            named!("refuse path.win32", |cx, args| {
                arguments::unsupported(cx, &format!("path.win32.{}", callee_name(args)))
            }),
        );
        windows.put(cx, name, refuse, Flags::ALL);
    }
    windows
})
.with(&[
    Member::text("sep", "\\").flags(Flags::ALL),
    Member::text("delimiter", ";").flags(Flags::ALL),
]);

fn units(cx: Cx, value: Value, name: &str) -> Res<Vec<u16>> {
    let string = arguments::string(cx, value, name)?;
    // The code units, and a slice for each segment.
    note_copy(10 * string.len());
    Ok(string.units().iter().collect())
}

fn first(cx: Cx, args: &Args) -> Res<Vec<u16>> {
    units(cx, args.at(0), "path")
}

fn text(cx: Cx, units: &[u16]) -> Res {
    Ok(cx.string_from(Units::Utf16(units))?.into())
}

/// What is before the last name and its slash, if there is one, and that name.
fn split(path: &[u16]) -> (Option<&[u16]>, &[u16]) {
    let path = &path[..path.iter().rposition(|&unit| unit != SLASH).map_or(0, |last| last + 1)];
    match path.iter().rposition(|&unit| unit == SLASH) {
        Some(slash) => (Some(&path[..slash]), &path[slash + 1..]),
        None => (None, path),
    }
}

fn stem_and_extension(name: &[u16]) -> (&[u16], &[u16]) {
    let dot = name.iter().rposition(|&unit| unit == DOT).filter(|&dot| dot > 0 && name != PARENT);
    name.split_at(dot.unwrap_or(name.len()))
}

fn segments(path: &[u16]) -> Vec<&[u16]> {
    let (mut kept, is_absolute) = (Vec::new(), path.starts_with(&[SLASH]));
    for segment in path.split(|&unit| unit == SLASH).filter(|it| !matches!(it, [] | [DOT])) {
        if segment != PARENT || (kept.pop_if(|last| *last != PARENT).is_none() && !is_absolute) {
            kept.push(segment);
        }
    }
    kept
}

fn normal(path: &[u16]) -> Vec<u16> {
    let end: &[u16] = if path.ends_with(&[SLASH]) { &[SLASH] } else { &[] };
    match (path.starts_with(&[SLASH]), &*segments(path).join(&SLASH)) {
        (true, []) => vec![SLASH],
        (true, middle) => [&[SLASH], middle, end].concat(),
        (false, []) => [&[DOT], end].concat(),
        (false, middle) => [middle, end].concat(),
    }
}

/// `path.normalize`.
pub(super) fn normalise(cx: Cx, path: &str) -> Value {
    let units: Vec<u16> = path.encode_utf16().collect();
    Str::from_units(cx.heap(), Units::Utf16(&normal(&units))).into()
}

/// The absolute path that these lead to.
fn resolve(cx: Cx, values: &[Value]) -> Res<Vec<u16>> {
    let (mut parts, mut rest) = (Vec::<Vec<u16>>::new(), values.iter().enumerate());
    while !parts.last().is_some_and(|part| part.starts_with(&[SLASH])) {
        parts.push(match rest.next_back() {
            Some((index, &value)) => units(cx, value, &format!("paths[{index}]"))?,
            None => working_directory(cx)?.encode_utf16().collect(),
        });
    }
    parts.reverse();
    Ok([&[SLASH], &*segments(&parts.join(&SLASH)).join(&SLASH)].concat())
}

/// `path.resolve` of one path.
pub(crate) fn absolute_path(cx: Cx, path: Value) -> Res<String> {
    resolve(cx, &[path]).map(|units| String::from_utf16_lossy(&units))
}

fn relative(cx: Cx, args: &Args) -> Res {
    let end = |index, name| resolve(cx, &[arguments::string(cx, args.at(index), name)?.into()]);
    let (from, to) = (end(0, "from")?, end(1, "to")?);
    let (from, to) = (segments(&from), segments(&to));
    let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
    text(cx, &[&vec![PARENT; from.len() - shared], &to[shared..]].concat().join(&SLASH))
}

fn parse(cx: Cx, args: &Args) -> Res {
    let path = first(cx, args)?;
    let root = &path[..usize::from(path.starts_with(&[SLASH]))];
    let (folder, base) = split(&path);
    let (folder, (name, extension)) =
        (folder.filter(|it| !it.is_empty()), stem_and_extension(base));
    let fields = [
        ("root", text(cx, root)?),
        ("dir", text(cx, folder.unwrap_or(root))?),
        ("base", text(cx, base)?),
        ("ext", text(cx, extension)?),
        ("name", text(cx, name)?),
    ];
    Ok(record(cx, &fields).into())
}

fn format(cx: Cx, args: &Args) -> Res {
    let parts = arguments::object(cx, args.at(0), "pathObject")?;
    let part = |name: &str| match parts.get(cx, name)? {
        value if value.to_boolean() => Ok(value.to_str(cx)?.units().iter().collect()),
        _ => Ok(Vec::new()),
    };
    let (mut folder, root, mut base, extension) =
        (part("dir")?, part("root")?, part("base")?, part("ext")?);
    if base.is_empty() {
        base = part("name")?;
        base.extend(extension.first().filter(|&&unit| unit != DOT).map(|_| DOT));
        base.extend(extension);
    }
    if folder.is_empty() {
        folder = root;
    } else if folder != root {
        folder.push(SLASH);
    }
    text(cx, &[folder, base].concat())
}
