//! Shows values as node's `util.inspect` does, without colours.

mod format;
mod kinds;
pub(super) mod layout;

pub(super) use format::format;

use super::{proxy, symbol};
use crate::prelude::*;
use layout::{enclose, escape, in_columns, quote};
use perigord_engine::interop;

/// The options of `util.inspect` that are supported.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub depth: i64,
    pub break_length: usize,
    /// How many innermost levels may share a line.
    pub compact: usize,
    pub max_array_length: usize,
    pub max_string_length: usize,
    pub sorted: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            depth: 2,
            break_length: 80,
            compact: 3,
            max_array_length: 100,
            max_string_length: 10_000,
            sorted: false,
        }
    }
}

impl Options {
    pub fn read(cx: Cx, source: Value) -> Res<Options> {
        let default = Options::default();
        let Some(source) = source.as_object() else { return Ok(default) };
        let number = |name: &str, default: usize| match source.get(cx, name)? {
            Value::UNDEFINED => Ok(default as f64),
            Value::NULL => Ok(f64::INFINITY),
            value => value.to_number(cx),
        };
        Ok(Options {
            depth: number("depth", 2)? as i64,
            break_length: number("breakLength", default.break_length)? as usize,
            compact: (number("compact", default.compact)? as usize).min(1 << 20),
            max_array_length: number("maxArrayLength", default.max_array_length)? as usize,
            max_string_length: number("maxStringLength", default.max_string_length)? as usize,
            sorted: source.get(cx, "sorted")?.to_boolean(),
        })
    }
}

/// `util.inspect`.
pub(super) static INSPECT: Intrinsic = Intrinsic::custom(
    |cx| {
        cx.function("inspect", 2, |cx, args| {
            let mut options = Options::read(cx, args.at(1))?;
            match args.at(2) {
                Value::UNDEFINED => {}
                Value::NULL => options.depth = i64::MAX,
                depth => options.depth = depth.to_number(cx)? as i64,
            }
            Ok(cx.string(&inspect_with(cx, args.at(0), options)?))
        })
    },
    &[Member::value("custom", custom_symbol)],
);

/// The key of the method by which an object shows itself.
fn custom_symbol(cx: Cx) -> Value {
    symbol::registered(cx, Str::intern(cx.heap(), "nodejs.util.inspect.custom")).unwrap_or_default()
}

pub(super) fn custom_key(cx: Cx) -> Key {
    Key::from_raw(custom_symbol(cx))
}

/// The properties of a list that are not its elements, each as it is shown with these options.
pub(super) fn named_properties(cx: Cx, list: Obj, options: Value) -> Res<Vec<String>> {
    let (options, open, circular) = (Options::read(cx, options)?, cx.list(), cx.list());
    let mut inspector =
        Inspector { cx, options, open, circular, indentation: 0, latest_level: 0, held: 0 };
    let mut entries = Vec::new();
    for key in inspector.form(list, &Naming::of(cx, list)?)?.keys.iter() {
        entries.push(format!("{}: {}", inspector.key(list, key)?, inspector.property(list, key)?));
    }
    Ok(entries)
}

pub(crate) fn inspect(cx: Cx, value: Value) -> Res<String> {
    inspect_with(cx, value, Options::default())
}

pub(super) fn inspect_with(cx: Cx, value: Value, options: Options) -> Res<String> {
    let (open, circular) = (cx.list(), cx.list());
    Inspector { cx, options, open, circular, indentation: 0, latest_level: 0, held: 0 }.value(value)
}

struct Inspector<'a> {
    cx: Cx<'a>,
    options: Options,
    /// The objects that are being shown, outermost first.
    open: RootedVec,
    /// The objects that contain themselves, in the order of their reference numbers.
    circular: RootedVec,
    indentation: usize,
    /// How deep the object is that was opened last.
    latest_level: usize,
    /// The bytes of all the entries that are waiting to be laid out.
    held: usize,
}

/// What an object is called.
struct Naming {
    /// `None` if it inherits from nothing that has a constructor.
    constructor: Option<String>,
    /// Its `Symbol.toStringTag`, unless that says nothing new.
    tag: String,
}

impl Naming {
    fn of(cx: Cx, object: Obj) -> Res<Naming> {
        let mut constructor = None;
        for holder in std::iter::successors(Some(object), |it| it.prototype()) {
            let own = holder.ordinary_get_own(cx, names::CONSTRUCTOR.key(cx));
            if let Some(function) = own.map(|own| own.value).filter(|it| it.is_callable())
                && let Some(name) =
                    function.get(cx, &names::NAME)?.as_string().filter(|it| !it.is_empty())
                && function.get(cx, &names::PROTOTYPE)?.is_object()
                && crate::function::ordinary_has_instance(cx, function, object.into())?
            {
                constructor = Some(name.to_string());
                break;
            }
        }
        if let (None, Some(prototype)) = (&constructor, object.prototype()) {
            let options = Options { depth: -1, ..Options::default() };
            constructor =
                Some(format!("Object <{}>", inspect_with(cx, prototype.into(), options)?));
        }
        let is_listed = object.get_own(cx, &symbols::TO_STRING_TAG)?.is_some_and(Own::enumerable);
        let tag = object.get(cx, &symbols::TO_STRING_TAG)?.as_string().map(|tag| tag.to_string());
        let tag = tag.filter(|tag| !is_listed && Some(tag) != constructor.as_ref());
        Ok(Naming { constructor, tag: tag.unwrap_or_default() })
    }

    /// Whether it is a direct instance of this class.
    fn is(&self, class: &str) -> bool {
        self.constructor.as_deref() == Some(class) && self.tag.is_empty()
    }

    /// Such as `Map(2) `.
    fn prefix(&self, fallback: &str, size: Option<usize>) -> String {
        let size = size.map(|size| format!("({size})")).unwrap_or_default();
        match &self.constructor {
            Some(constructor) => format!("{constructor}{size}{} ", self.tag_suffix()),
            None if self.tag == fallback => format!("[{fallback}{size}: null prototype] "),
            None => format!("[{fallback}{size}: null prototype]{} ", self.tag_suffix()),
        }
    }

    fn tag_suffix(&self) -> String {
        if self.tag.is_empty() { String::new() } else { format!(" [{}]", self.tag) }
    }
}

pub(super) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Inspector<'_> {
    fn value(&mut self, value: Value) -> Res<String> {
        let before = self.held;
        let text = self.text_of(value)?;
        self.held = before + text.len() + self.indentation + size_of::<String>();
        // Laying entries out, and then printing them, takes a few copies.
        checkpoint_for(4 * self.held);
        Ok(text)
    }

    fn text_of(&mut self, value: Value) -> Res<String> {
        match value.unpack() {
            Type::Number(x) if x == 0.0 && x.is_sign_negative() => Ok("-0".into()),
            Type::String(text) => Ok(self.string(text)),
            Type::BigInt(_) => Ok(value.describe(self.cx) + "n"),
            Type::Object(object) => self.object(object),
            Type::Foreign => interop::display(self.cx.thread, value),
            _ => Ok(value.describe(self.cx)),
        }
    }

    fn nested(&mut self, value: Value) -> Res<String> {
        self.indentation += 2;
        let text = self.value(value);
        self.indentation -= 2;
        text
    }

    fn string(&self, text: Gc<Str>) -> String {
        let units = text.units().slice(0..text.len().min(self.options.max_string_length));
        let mut shown = String::new();
        let mut start = 0;
        if units.len() > 16 && units.len() + self.indentation + 4 > self.options.break_length {
            for end in (1..units.len()).filter(|&end| units.get(end - 1) == Some(0x0A)) {
                shown += &format!(
                    "{} +\n{}",
                    quote(units.slice(start..end)),
                    " ".repeat(self.indentation + 2)
                );
                start = end;
            }
        }
        shown += &quote(units.slice(start..units.len()));
        match text.len() - units.len() {
            0 => shown,
            more => format!("{shown}... {more} more character{}", plural(more)),
        }
    }

    /// What the object's own inspection method makes of it, if it has one.
    fn custom(&mut self, object: Obj, receiver: Value) -> Res<Option<String>> {
        let cx = self.cx;
        let method = object.get(cx, custom_key(cx))?;
        if !method.is_callable() || object.has_trait(crate::object::traits::PROTOTYPE) {
            return Ok(None);
        }
        let depth = Value::from(self.options.depth - self.open.len() as i64);
        let stylize = cx.function("stylize", 2, |_, args| Ok(args.at(0)));
        let options = super::support::record(cx, &[("depth", depth), ("stylize", stylize.into())]);
        let shown = method.call(cx, receiver, &[depth, options.into(), INSPECT.get(cx).into()])?;
        Ok(match shown.as_string() {
            _ if shown == receiver => None,
            Some(text) => Some(self.indented(&text.to_string())),
            None => Some(self.value(shown)?),
        })
    }

    fn indented(&self, text: &str) -> String {
        text.replace('\n', &format!("\n{}", " ".repeat(self.indentation)))
    }

    fn object(&mut self, outer: Obj) -> Res<String> {
        let cx = self.cx;
        cx.poll()?;
        let object =
            std::iter::successors(Some(outer), |&it| proxy::target(it)).last().unwrap_or(outer);
        if object.kind() == Kind::Proxy {
            return Ok("<Revoked Proxy>".into());
        } else if let Some(text) = self.custom(object, outer.into())? {
            return Ok(text);
        }
        let reference = |circular: &[Value]| {
            circular.iter().position(|&it| it == object.value()).map(|at| at + 1)
        };
        if self.open.contains(&object.value()) {
            if reference(&self.circular).is_none() {
                self.circular.push(object);
            }
            return Ok(format!("[Circular *{}]", reference(&self.circular).unwrap_or_default()));
        }
        let (naming, level) = (Naming::of(cx, object)?, self.open.len());
        let form = self.form(object, &naming)?;
        if form.keys.len() == 0 && !form.has_contents {
            return Ok(if form.base.is_empty() {
                format!("{}{}", form.open, form.close)
            } else {
                form.base
            });
        } else if level as i64 > self.options.depth {
            let name =
                naming.prefix(if object.kind() == Kind::Array { "Array" } else { "Object" }, None);
            let name = name.trim_end();
            return Ok(if naming.constructor.is_some() {
                format!("[{name}]")
            } else {
                name.to_owned()
            });
        }
        self.open.push(object);
        self.latest_level = level;
        let mut entries = self.contents(object)?;
        let content_count = entries.len();
        for key in form.keys.iter() {
            entries.push(format!("{}: {}", self.key(object, key)?, self.property(object, key)?));
        }
        self.open.pop();
        if self.options.sorted {
            entries[if form.close == "]" { content_count } else { 0 }..].sort();
        }
        let base = match reference(&self.circular) {
            Some(number) => format!("<ref *{number}> {}", form.base).trim_end().to_owned(),
            None => form.base,
        };
        let mut may_share_line = self.latest_level - level < self.options.compact;
        if form.close == "]" && entries.len() > 6 {
            let count = entries.len() - usize::from(entries.len() > self.options.max_array_length);
            let is_number =
                |at: usize| object.get(cx, at).is_ok_and(|it| it.is_number() || it.is::<BigInt>());
            let is_numeric = (0..entries.len()).all(is_number);
            if let Some(rows) =
                in_columns(&entries, count, is_numeric, self.indentation, &self.options)
            {
                (entries, may_share_line) = (rows, false);
            }
        }
        let room = may_share_line.then_some(self.options.break_length);
        Ok(enclose(&base, [&form.open, form.close], &entries, self.indentation, room))
    }

    fn key(&mut self, object: Obj, key: Key) -> Res<String> {
        let text = key.to_string();
        self.held += text.len();
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_hidden = !object.get_own(self.cx, key)?.is_some_and(Own::enumerable);
        Ok(match key.to_value(self.cx).as_string() {
            None => format!("[{text}]"),
            Some(_) if text == "__proto__" => "['__proto__']".to_owned(),
            Some(name) if is_hidden => format!("[{}]", escape(name.units(), '\'')),
            Some(_)
                if text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_word) =>
            {
                text
            }
            Some(name) => quote(name.units()),
        })
    }

    fn property(&mut self, object: Obj, key: Key) -> Res<String> {
        let own = object.get_own(self.cx, key)?.unwrap_or(Own::new(Value::UNDEFINED, Flags::NONE));
        let Some(accessor) = own.accessor() else { return self.nested(own.value) };
        Ok(match (accessor.get.is_callable(), accessor.set.is_callable()) {
            (true, true) => "[Getter/Setter]",
            (true, false) => "[Getter]",
            (false, true) => "[Setter]",
            (false, false) => "undefined",
        }
        .to_owned())
    }
}
