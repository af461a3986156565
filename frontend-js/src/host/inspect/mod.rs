//! Shows values as node's `util.inspect` does.

mod format;
mod kinds;
pub(super) mod layout;
mod options;
mod primitives;
mod properties;

pub(super) use format::{format, format_with};
pub(super) use kinds::is_error;
pub(super) use options::{Compact, Options};

use crate::builtins::symbol;
use crate::objects::function::maker;
use crate::objects::function::ordinary_has_instance;
use crate::objects::proxy;
use crate::prelude::*;
use layout::{enclose, in_columns};

/// How deep it goes, whatever the `depth`. The text grows with the square of this.
const MAX_LEVELS: usize = 1000;

/// `util.inspect`.
pub(super) static INSPECT: Intrinsic = Intrinsic::function("inspect", 2, |cx, args| {
    let mut options = Options::defaults(cx)?;
    let positional = [("showHidden", args.at(1)), ("depth", args.at(2)), ("colors", args.at(3))];
    for (name, value) in
        positional.into_iter().filter(|it| !it.1.is_undefined() && !it.1.is_object())
    {
        options.set(cx, name, value)?;
    }
    Ok(cx.string(&inspect_with(cx, args.at(0), options.with(cx, args.at(1))?)?))
})
.with(&[
    Member::value("custom", custom_symbol),
    Member::accessor(
        "defaultOptions",
        |cx, _| Ok(options::DEFAULTS.get(cx).into()),
        options::set_defaults,
    ),
    Member::intrinsic("colors", &options::COLORS),
    Member::intrinsic("styles", &options::STYLES),
]);

/// The key of the method by which an object shows itself.
fn custom_symbol(cx: Cx) -> Value {
    symbol::registered(cx, Str::intern(cx.heap(), "nodejs.util.inspect.custom")).unwrap_or_default()
}

pub(super) fn custom_key(cx: Cx) -> Key {
    Key::from_raw(custom_symbol(cx))
}

/// The properties of a list that are not its elements, each as it is shown with these options.
pub(super) fn named_properties(cx: Cx, list: Obj, options: Value) -> Res<Vec<String>> {
    let mut inspector = Inspector::new(cx, Options::defaults(cx)?.with(cx, options)?);
    let keys = inspector.keys(list)?;
    keys.iter().map(|key| inspector.entry(list, list, key, true)).collect()
}

pub(crate) fn inspect(cx: Cx, value: Value) -> Res<String> {
    inspect_with(cx, value, Options::defaults(cx)?)
}

pub(super) fn inspect_with(cx: Cx, value: Value, options: Options) -> Res<String> {
    Inspector::new(cx, options).value(value)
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
    fn of(cx: Cx, object: Obj, options: Options) -> Res<Naming> {
        let mut constructor = None;
        for holder in object.chain() {
            let own = holder.ordinary_get_own(cx, names::CONSTRUCTOR.key(cx));
            if let Some(function) = own.map(|own| own.value).filter(|it| it.is_callable())
                && let Some(name) =
                    function.get(cx, &names::NAME)?.as_string().filter(|it| !it.is_empty())
                && function.get(cx, &names::PROTOTYPE)?.is_object()
                && ordinary_has_instance(cx, function, object.into())?
            {
                constructor = Some(name.to_string());
                break;
            }
        }
        if let (None, Some(prototype)) = (&constructor, object.prototype()) {
            let options = Options { depth: -1, custom_inspect: false, ..options };
            let name = maker(cx, prototype).map(|it| it.get(cx, &names::NAME)).transpose()?;
            let name = name.and_then(|it| it.as_string()).filter(|it| !it.is_empty());
            let name = name.map_or("Object".into(), |it| it.to_string());
            constructor =
                Some(format!("{name} <{}>", inspect_with(cx, prototype.into(), options)?));
        }
        let is_listed = object
            .get_own(cx, &symbols::TO_STRING_TAG)?
            .is_some_and(|own| own.enumerable() || options.show_hidden);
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
    fn new(cx: Cx<'_>, options: Options) -> Inspector<'_> {
        let (open, circular) = (cx.list(), cx.list());
        Inspector { cx, options, open, circular, indentation: 0, latest_level: 0, held: 0 }
    }

    fn style(&self, text: impl Into<String>, kind: &str) -> Res<String> {
        self.options.style(self.cx, text, kind)
    }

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
            Type::Object(object) => self.object(object),
            Type::Foreign => interop::display(self.cx.thread, value),
            _ => self.primitive(value),
        }
    }

    fn nested(&mut self, value: Value) -> Res<String> {
        self.indented_by(2, value)
    }

    fn indented_by(&mut self, spaces: usize, value: Value) -> Res<String> {
        self.indentation += spaces;
        let text = self.value(value);
        self.indentation -= spaces;
        text
    }

    /// What the object's own inspection method makes of it, if it has one.
    fn custom(&mut self, object: Obj, receiver: Value) -> Res<Option<String>> {
        let cx = self.cx;
        let method = object.get(cx, custom_key(cx))?;
        if !method.is_callable() || method == INSPECT.get(cx).value() {
            return Ok(None);
        }
        let class = object.get(cx, &names::CONSTRUCTOR)?;
        if class.is_object() && class.get(cx, &names::PROTOTYPE)? == object.value() {
            return Ok(None);
        }
        let depth = match self.options.depth {
            i64::MAX => Value::NULL,
            depth => depth.saturating_sub(self.open.len() as i64).into(),
        };
        let options = self.options.for_custom_method(cx)?.into();
        let shown = method.call(cx, receiver, &[depth, options, INSPECT.get(cx).into()])?;
        Ok(match shown.as_string() {
            _ if shown == receiver => None,
            Some(text) => Some(self.indented(&text.to_string())),
            None => Some(self.value(shown)?),
        })
    }

    fn indented(&self, text: &str) -> String {
        text.replace('\n', &format!("\n{}", " ".repeat(self.indentation)))
    }

    fn is_too_deep(&self) -> bool {
        self.open.len() as i64 > self.options.depth
    }

    /// A proxy as its target and its handler.
    fn proxy(&mut self, object: Obj) -> Res<String> {
        if self.is_too_deep() {
            return self.style("Proxy [Array]", "special");
        }
        let parts = proxy::target(object).map(|_| proxy::parts(self.cx, object, "inspect"));
        let parts = parts.transpose()?.map_or([Value::NULL; 2], |it| [it.0.into(), it.1.into()]);
        self.open.push(object);
        let entries = [self.nested(parts[0])?, self.nested(parts[1])?];
        self.open.pop();
        let may_share_line = self.may_share_line(self.open.len() + 1);
        Ok(enclose("", ["Proxy [", "]"], &entries, self.indentation, &self.options, may_share_line))
    }

    /// Whether the object at this level has few enough levels within it.
    fn may_share_line(&self, level: usize) -> bool {
        match self.options.compact {
            Compact::Always => true,
            Compact::Levels(levels) => levels > 0 && self.latest_level < level + levels,
        }
    }

    fn object(&mut self, outer: Obj) -> Res<String> {
        let cx = self.cx;
        cx.safepoint()?;
        if self.options.show_proxy && outer.kind() == Kind::Proxy {
            return self.proxy(outer);
        }
        let object =
            std::iter::successors(Some(outer), |&it| proxy::target(it)).last().unwrap_or(outer);
        if object.kind() == Kind::Proxy {
            return self.style("<Revoked Proxy>", "special");
        } else if self.options.custom_inspect
            && let Some(text) = self.custom(object, outer.into())?
        {
            return Ok(text);
        }
        let reference = |circular: &[Value]| {
            circular.iter().position(|&it| it == object.value()).map(|at| at + 1)
        };
        if self.open.contains(&object.value()) {
            if reference(&self.circular).is_none() {
                self.circular.push(object);
            }
            let number = reference(&self.circular).unwrap_or_default();
            return self.style(format!("[Circular *{number}]"), "special");
        }
        let (naming, level) = (Naming::of(cx, object, self.options)?, self.open.len());
        let (form, inherited) = (self.form(object, &naming)?, self.inherited_entries(object)?);
        let is_list = form.close == "]";
        if form.keys.len() == 0 && !form.has_contents && inherited.is_empty() {
            return match form.style {
                _ if form.base.is_empty() => Ok(format!("{}{}", form.open, form.close)),
                "" => Ok(form.base),
                style => self.style(form.base, style),
            };
        } else if self.is_too_deep() && form.style == "regexp" {
            return self.style(form.base, form.style);
        } else if self.is_too_deep() || level >= MAX_LEVELS {
            let name =
                naming.prefix(if object.kind() == Kind::Array { "Array" } else { "Object" }, None);
            let text = match name.trim_end() {
                name if !self.is_too_deep() => format!(
                    "[{name}: Inspection interrupted prematurely. Maximum call stack size exceeded.]"
                ),
                name if naming.constructor.is_some() => format!("[{name}]"),
                name => name.to_owned(),
            };
            return self.style(text, "special");
        }
        self.open.push(object);
        self.latest_level = level;
        let mut entries = self.contents(object)?;
        let content_count = entries.len();
        for key in form.keys.iter() {
            entries.push(self.entry(object, object, key, is_list)?);
        }
        entries.extend(inherited);
        self.open.pop();
        cx.check_string_length(entries.iter().map(String::len).sum())?;
        self.sort(&mut entries[if is_list { content_count } else { 0 }..])?;
        let (mut base, mut open) = (form.base, form.open);
        if let Some(number) = reference(&self.circular) {
            let target =
                if self.options.compact == Compact::Always { &mut open } else { &mut base };
            let mark = self.style(format!("<ref *{number}>"), "special")?;
            *target = format!("{mark} {target}").trim_end().to_owned();
        }
        let mut may_share_line = self.may_share_line(level);
        if is_list && entries.len() > 6 {
            let count = entries.len() - usize::from(entries.len() > self.options.max_array_length);
            let is_number = |at: usize| {
                let own = object.get_own(cx, at).ok().flatten();
                own.is_some_and(|it| it.value.is_number() || it.value.is::<BigInt>())
            };
            let is_numeric = (0..entries.len()).all(is_number);
            if let Some(rows) =
                in_columns(&entries, count, is_numeric, self.indentation, &self.options)
            {
                (entries, may_share_line) = (rows, false);
            }
        }
        Ok(enclose(
            &base,
            [&open, form.close],
            &entries,
            self.indentation,
            &self.options,
            may_share_line,
        ))
    }

    fn sort(&self, entries: &mut [String]) -> Res<()> {
        let (cx, order) = (self.cx, self.options.sorted);
        if order.is_callable() {
            let list = cx.array_of(entries.iter().map(|entry| cx.string(entry)));
            let sorted = list.value().invoke(cx, "sort", &[order])?;
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = sorted.get(cx, index)?.to_str(cx)?.to_string();
            }
        } else if order.to_boolean() {
            entries.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
        }
        Ok(())
    }
}
