//! Parses and prints URLs and their queries.

use super::text;
use crate::prelude::*;
use url::{Url, form_urlencoded, quirks};

struct Parsed(RefCell<Url>);

heap_type!(Parsed, "URL");
saved!(Parsed, "URL");
root!("%url%", URL);

impl Saved for Parsed {
    fn write(&self, out: &mut Saver) -> Saving {
        out.data(self.0.borrow().as_str());
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        let url = Url::parse(input.data()?).map_err(|_| Flaw::Misfit("a URL".into()))?;
        Ok(input.cx.alloc(Parsed(RefCell::new(url))).into())
    }
}

impl Trace for Parsed {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external(self.0.borrow().as_str().len());
    }
}

pub(super) static URL: Intrinsic = Intrinsic::bare(&[
    Member::method("parse", 2, parse),
    Member::method("get", 2, get),
    Member::method("set", 3, set),
    Member::method("ofPath", 1, |cx, args| Ok(cx.string(&file_url(text(cx, args, 0)?.as_ref())))),
    Member::method("toAscii", 1, |cx, args| {
        Ok(cx.string(&quirks::domain_to_ascii(&text(cx, args, 0)?)))
    }),
    Member::method("toUnicode", 1, |cx, args| {
        Ok(cx.string(&quirks::domain_to_unicode(&text(cx, args, 0)?)))
    }),
    Member::method("parseForm", 1, |cx, args| {
        let query = text(cx, args, 0)?;
        let pairs = paced(form_urlencoded::parse(query.as_bytes()));
        Ok(cx
            .array_of(pairs.map(|(name, value)| cx.array(&[cx.string(&name), cx.string(&value)])))
            .into())
    }),
    Member::method("printForm", 1, print_form),
]);

/// As node writes a path.
pub(crate) fn file_url(path: &std::path::Path) -> String {
    use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
    const UNSAFE: AsciiSet = CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    const BRACKETS: AsciiSet = UNSAFE.add(b'{').add(b'}').add(b'[').add(b']').add(b'\\');
    const RESERVED: &AsciiSet =
        &BRACKETS.add(b'%').add(b'#').add(b'?').add(b'^').add(b'|').add(b'~');
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), RESERVED))
}

fn parsed(cx: Cx, args: &Args) -> Res<Gc<Parsed>> {
    args.at(0).data().map_or_else(|| cx.type_error("Receiver must be an instance of class URL"), Ok)
}

/// Escapes make a text up to nine times as long.
fn room_for(text: &str) -> Scratch {
    Scratch::of(9 * text.len())
}

/// `parse(input, base)`, which gives undefined if either is invalid.
fn parse(cx: Cx, args: &Args) -> Res {
    let (input, base) =
        (text(cx, args, 0)?, (!args.at(1).is_undefined()).then(|| text(cx, args, 1)).transpose()?);
    let _scratch = (room_for(&input), base.as_deref().map(room_for));
    let url = base.map_or_else(|| Url::parse(&input), |base| Url::parse(&base)?.join(&input));
    Ok(url.map_or(Value::UNDEFINED, |url| {
        cx.heap().note_external(url.as_str().len());
        cx.object_of_kind(Kind::Data, None, cx.alloc(Parsed(url.into())).into()).into()
    }))
}

fn get(cx: Cx, args: &Args) -> Res {
    let (parsed, name) = (parsed(cx, args)?, text(cx, args, 1)?);
    let url = parsed.0.borrow();
    let part = match &*name {
        "origin" => return Ok(cx.string(&quirks::origin(&url))),
        "protocol" => quirks::protocol,
        "username" => quirks::username,
        "password" => quirks::password,
        "host" => quirks::host,
        "hostname" => quirks::hostname,
        "port" => quirks::port,
        "pathname" => quirks::pathname,
        "search" => quirks::search,
        "hash" => quirks::hash,
        _ => quirks::href,
    };
    cx.check_string_length(url.as_str().len()).map(|()| cx.string(part(&url)))
}

/// Says whether the value was valid.
fn set(cx: Cx, args: &Args) -> Res {
    let (parsed, name, value) = (parsed(cx, args)?, text(cx, args, 1)?, text(cx, args, 2)?);
    let (_scratch, url) = (room_for(&value), &mut *parsed.0.borrow_mut());
    cx.heap().note_external(value.len());
    let mut always = |set: fn(&mut Url, &str)| {
        set(url, &value);
        Ok(())
    };
    let outcome = match &*name {
        "pathname" => always(quirks::set_pathname),
        "search" => always(quirks::set_search),
        "hash" => always(quirks::set_hash),
        "protocol" => quirks::set_protocol(url, &value),
        "username" => quirks::set_username(url, &value),
        "password" => quirks::set_password(url, &value),
        "host" => quirks::set_host(url, &value),
        "hostname" => quirks::set_hostname(url, &value),
        "port" => quirks::set_port(url, &value),
        _ => quirks::set_href(url, &value).map_err(drop),
    };
    Ok(outcome.is_ok().into())
}

fn print_form(cx: Cx, args: &Args) -> Res {
    let mut query = Text::default();
    for (index, pair) in args.at(0).to_object(cx)?.to_list(cx)?.iter().enumerate() {
        for (side, separator) in [(0u32, if index == 0 { "" } else { "&" }), (1, "=")] {
            let part = pair.get(cx, side)?.to_str(cx)?.to_string();
            query.push_str(separator);
            paced(form_urlencoded::byte_serialize(part.as_bytes()))
                .for_each(|it| query.push_str(it));
        }
        query.check(cx)?;
    }
    query.finish(cx)
}
