//! How each kind of object is shown.

use super::{Inspector, Naming, Options, plural};
use crate::builtins::binary::{ArrayBuffer, DataView, Typed, element};
use crate::builtins::collections::weak::{Reference, WeakMap, WeakSet};
use crate::builtins::collections::{Keyed, KeyedIterator, Map, Set};
use crate::builtins::date::{Date, iso_text};
use crate::builtins::error::error_prototype;
use crate::builtins::iterator::Part;
use crate::builtins::promise::{is_promise, promise_state};
use crate::builtins::regexp::RegExp;
use crate::objects::code::source_text;
use crate::objects::errors::error_to_string;
use crate::objects::text::occurs_at;
use crate::prelude::*;
use perigord_engine::Ephemerons;

/// An object's text, but for its entries.
pub(super) struct Form {
    /// What stands before the brackets, or alone if there are no entries.
    pub base: String,
    /// The style of the base when it stands alone.
    pub style: &'static str,
    pub open: String,
    pub close: &'static str,
    /// The properties to show.
    pub keys: Keys,
    /// Whether [`Inspector::contents`] has entries to show before those.
    pub has_contents: bool,
}

impl Inspector<'_> {
    pub(super) fn form(&mut self, object: Obj, naming: &Naming) -> Res<Form> {
        let cx = self.cx;
        let mut form = Form {
            base: String::new(),
            open: "{".into(),
            close: "}",
            style: "",
            keys: self.keys(object)?,
            has_contents: false,
        };
        if let Some((prefix, size)) = list_prefix(object, naming) {
            return Ok(Form {
                open: prefix + "[",
                close: "]",
                has_contents: size > 0
                    || (self.options.show_hidden && object.kind() == Kind::TypedArray),
                ..form
            });
        } else if let Some((prefix, has_contents)) = container_prefix(object, naming) {
            return Ok(Form { open: prefix + "{", has_contents, ..form });
        }
        let unusual =
            |class: &str| if naming.is(class) { String::new() } else { naming.prefix(class, None) };
        if object.is_callable() {
            (form.base, form.style) = (function(cx, object, naming)?, "special");
        } else if let Some(regexp) = object.data::<RegExp>() {
            (form.base, form.style) = (format!("{}{}", unusual("RegExp"), *regexp), "regexp");
        } else if let Some(time) = object.data::<Date>().map(|date| date.0.get()) {
            form.style = "date";
            form.base = unusual("Date")
                + &if time.is_nan() { "Invalid Date".into() } else { iso_text(time) };
        } else if is_error(cx, object) {
            form.base = self.error(object, naming, &mut form.keys)?;
        } else if matches!(object.kind(), Kind::Wrapper | Kind::String) {
            (form.base, form.style) = self.wrapper(object.internal(), naming)?;
        } else if matches!(object.kind(), Kind::Arguments | Kind::MappedArguments) {
            form.open = "[Arguments] {".into();
        } else if object.kind() == Kind::Namespace {
            form.open = "[Module: null prototype] {".into();
        } else {
            form.open = unusual("Object") + "{";
        }
        Ok(form)
    }

    fn wrapper(&mut self, primitive: Value, naming: &Naming) -> Res<(String, &'static str)> {
        let (class, style) = match primitive.unpack() {
            Type::Bool(_) => ("Boolean", "boolean"),
            Type::Number(_) => ("Number", "number"),
            Type::String(_) => ("String", "string"),
            Type::Symbol(_) => ("Symbol", "symbol"),
            _ => ("BigInt", "bigint"),
        };
        let subclass = match naming.constructor.as_deref().unwrap_or("null prototype") {
            constructor if constructor == class => String::new(),
            constructor => format!(" ({constructor})"),
        };
        let plain = Options { colors: false, stylize: Value::UNDEFINED, ..self.options };
        let text = Inspector::new(self.cx, plain).primitive(primitive)?;
        Ok((format!("[{class}{subclass}: {text}]{}", naming.tag_suffix()), style))
    }

    /// The stack, with the name of the error's class in it. Keys that repeat it are dropped.
    fn error(&self, error: Obj, naming: &Naming, keys: &mut Keys) -> Res<String> {
        let cx = self.cx;
        let mut stack = match error.get(cx, &names::STACK)? {
            stack if stack.to_boolean() => stack,
            _ => error_to_string(cx, error)?,
        }
        .to_str(cx)?
        .to_string();
        let listed = std::mem::replace(keys, Keys::new(cx));
        for key in listed.iter() {
            let may_repeat =
                [&names::NAME, &names::MESSAGE, &names::STACK].iter().any(|it| it.key(cx) == key);
            if !may_repeat
                || self.options.show_hidden
                || !error
                    .get(cx, key)?
                    .as_string()
                    .is_some_and(|it| stack.contains(&it.to_string()))
            {
                keys.push(key);
            }
        }
        for key in ["cause".key(cx), "errors".key(cx)] {
            if !self.options.show_hidden
                && error.get_own(cx, key)?.is_some_and(|own| !own.enumerable())
            {
                keys.push(key);
            }
        }
        let name = error
            .get(cx, &names::NAME)?
            .as_string()
            .map(|name| name.to_string())
            .unwrap_or_default();
        let is_regular = stack
            .strip_prefix(&name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '\n']));
        let class = naming.prefix("Error", None).trim_end().to_owned();
        if name.ends_with("Error") && is_regular && class != name {
            let better = if class.contains(&name) { class } else { format!("{class} [{name}]") };
            stack = stack.replacen(&name, &better, 1);
        }
        Ok(self.indented(&if stack.contains("\n    at") { stack } else { format!("[{stack}]") }))
    }

    /// The entries that are not properties.
    pub(super) fn contents(&mut self, object: Obj) -> Res<Vec<String>> {
        let cx = self.cx;
        if matches!(object.kind(), Kind::Array | Kind::TypedArray) {
            let mut entries = self.elements(object)?;
            if let Some(typed) = Typed::of(object.into()).filter(|_| self.options.show_hidden) {
                for name in ["BYTES_PER_ELEMENT", "length", "byteLength", "byteOffset"] {
                    entries.push(format!("[{name}]: {}", self.nested(object.get(cx, name)?)?));
                }
                let size = self.primitive(typed.bytes.len().into())?;
                entries.push(format!("[buffer]: ArrayBuffer {{ byteLength: {size} }}"));
            }
            return Ok(entries);
        } else if let Some(map) = object.data::<Map>() {
            return self.limited(map.0.len(), map.0.iter(), |this, (key, value)| {
                Ok(format!("{} => {}", this.nested(key)?, this.nested(value)?))
            });
        } else if let Some(set) = object.data::<Set>() {
            return self.limited(set.0.len(), set.0.iter(), |this, (key, _)| this.nested(key));
        } else if let Some(iterator) = object.data::<KeyedIterator<false>>() {
            return self.remaining(&iterator);
        } else if let Some(iterator) = object.data::<KeyedIterator<true>>() {
            return self.remaining(&iterator);
        }
        Ok(if is_promise(object.into()) {
            vec![match promise_state(object) {
                None => self.style("<pending>", "special")?,
                Some(Ok(value)) => self.nested(value)?,
                Some(Err(reason)) => {
                    format!("{} {}", self.style("<rejected>", "special")?, self.nested(reason)?)
                }
            }]
        } else if let Some(reference) = object.data::<Reference>() {
            vec![self.nested(reference.0.get().unwrap_or_default())?]
        } else if let Some(map) = object.data::<WeakMap>() {
            self.weak_entries(&map.0.entries, true)?
        } else if let Some(set) = object.data::<WeakSet>() {
            self.weak_entries(&set.0.entries, false)?
        } else if let Some(buffer) = object.data::<ArrayBuffer>() {
            let Some(bytes) = buffer.bytes() else {
                return Ok(vec![
                    self.style("(detached)", "special")?,
                    format!("byteLength: {}", self.primitive(0.into())?),
                ]);
            };
            let bytes = &bytes[..buffer.len()];
            let shown = bytes.iter().take(self.options.max_array_length);
            let _scratch = Scratch::of(48 * shown.len());
            let mut hex: Vec<_> = paced(shown).map(|byte| format!("{:02x}", byte.get())).collect();
            let more = bytes.len() - hex.len();
            hex.extend((more > 0).then(|| format!("... {more} more byte{}", plural(more))));
            vec![
                format!("{}: <{}>", self.style("[Uint8Contents]", "special")?, hex.join(" ")),
                format!("byteLength: {}", self.primitive(bytes.len().into())?),
            ]
        } else if object.data::<DataView>().is_some() {
            let entry = |name| Ok(format!("{name}: {}", self.nested(object.get(cx, name)?)?));
            ["byteLength", "byteOffset", "buffer"].into_iter().map(entry).collect::<Res<_>>()?
        } else {
            Vec::new()
        })
    }

    fn weak_entries(&mut self, table: &Ephemerons, has_values: bool) -> Res<Vec<String>> {
        if !self.options.show_hidden {
            return Ok(vec![self.style("<items unknown>", "special")?]);
        }
        let mut all = self.cx.list();
        table.entries().into_iter().for_each(|(key, value)| all.extend_from_slice(&[key, value]));
        let mut entries =
            self.limited(all.len() / 2, all.chunks(2), |this, entry| match has_values {
                true => Ok(format!("{} => {}", this.nested(entry[0])?, this.nested(entry[1])?)),
                false => this.nested(entry[0]),
            })?;
        entries[..self.options.max_array_length.min(all.len() / 2)].sort();
        Ok(entries)
    }

    fn limited<T>(
        &mut self,
        count: usize,
        items: impl Iterator<Item = T>,
        show: impl Fn(&mut Self, T) -> Res<String>,
    ) -> Res<Vec<String>> {
        let items = items.take(self.options.max_array_length.min(count));
        let mut entries = items.map(|item| show(self, item)).collect::<Res<Vec<_>>>()?;
        entries.extend(more_items(count - entries.len()));
        Ok(entries)
    }

    fn remaining<const IS_SET: bool>(
        &mut self,
        iterator: &KeyedIterator<IS_SET>,
    ) -> Res<Vec<String>> {
        let Some(source): Option<Gc<Keyed<IS_SET>>> = iterator.source.get() else {
            return Ok(Vec::new());
        };
        let items = || source.0.iter_from(iterator.cursor.get());
        self.limited(items().count(), items(), |this, (key, value)| {
            this.nested(iterator.part.of(this.cx, key, if IS_SET { key } else { value }))
        })
    }

    fn elements(&mut self, array: Obj) -> Res<Vec<String>> {
        let (cx, length) = (self.cx, array.length(self.cx)? as usize);
        let (mut entries, mut index, mut present) = (Vec::new(), 0, None);
        while index < length && entries.len() < self.options.max_array_length {
            if array.has_own(cx, index)? {
                entries.push(self.property(self.own(array, index.key(cx))?, array, 2)?);
                index += 1;
                continue;
            }
            let indices =
                || array.ordinary_keys(cx).iter().filter_map(Key::index).collect::<Vec<_>>();
            let present = present.get_or_insert_with(indices);
            let next = present.get(present.partition_point(|&at| at as usize <= index));
            let holes = next.map_or(length, |&next| next as usize) - index;
            entries
                .push(self.style(format!("<{holes} empty item{}>", plural(holes)), "undefined")?);
            index += holes;
        }
        entries.extend(more_items(length.saturating_sub(index)));
        Ok(entries)
    }
}

fn more_items(count: usize) -> Option<String> {
    (count > 0).then(|| format!("... {count} more item{}", plural(count)))
}

pub(crate) fn is_error(cx: Cx, object: Obj) -> bool {
    let prototype = error_prototype(ErrorKind::Error).peek(cx);
    object.kind() == Kind::Error
        || object.chain().skip(1).any(|ancestor| Some(ancestor) == prototype)
}

/// What stands before the bracket of something that is shown as an array, and its length.
fn list_prefix(object: Obj, naming: &Naming) -> Option<(String, usize)> {
    if let Some(typed) = Typed::of(object.into()) {
        return Some((
            naming.prefix(element::name(typed.element), Some(typed.length)),
            typed.length,
        ));
    }
    let size = (object.kind() == Kind::Array).then(|| object.array_length() as usize)?;
    Some((
        if naming.is("Array") { String::new() } else { naming.prefix("Array", Some(size)) },
        size,
    ))
}

/// What stands before the brace of an object with internal entries, and whether it has any.
fn container_prefix(object: Obj, naming: &Naming) -> Option<(String, bool)> {
    let sized = |class, size| (naming.prefix(class, Some(size)), size > 0);
    let iterator = |class, part| {
        (format!("[{class} {}] ", if part == Part::Entries { "Entries" } else { "Iterator" }), true)
    };
    let state = object.internal();
    let opaque = [
        ("Promise", is_promise(object.into())),
        ("WeakRef", state.is::<Reference>()),
        ("WeakMap", state.is::<WeakMap>()),
        ("WeakSet", state.is::<WeakSet>()),
        ("ArrayBuffer", state.is::<ArrayBuffer>()),
        ("DataView", state.is::<DataView>()),
    ];
    (state.cast::<Map>().map(|map| sized("Map", map.0.len())))
        .or_else(|| state.cast::<Set>().map(|set| sized("Set", set.0.len())))
        .or_else(|| state.cast::<KeyedIterator<false>>().map(|it| iterator("Map", it.part)))
        .or_else(|| state.cast::<KeyedIterator<true>>().map(|it| iterator("Set", it.part)))
        .or_else(|| {
            opaque.iter().find(|it| it.1).map(|(class, _)| (naming.prefix(class, None), true))
        })
}

fn function(cx: Cx, function: Obj, naming: &Naming) -> Res<String> {
    let name_of = |function: Obj| -> Res<Option<Gc<Str>>> {
        Ok(function.get(cx, &names::NAME)?.as_string().filter(|name| !name.is_empty()))
    };
    let name = name_of(function)?;
    let is_class = function.value().is_constructor()
        && source_text(cx, function)
            .is_some_and(|text| occurs_at(text.units(), Units::Latin1(b"class"), 0));
    if is_class {
        let parent = function.prototype().map(name_of).transpose()?.flatten();
        let parent = parent.map(|parent| format!(" extends {parent}")).unwrap_or_default();
        return Ok(format!(
            "[class {}{parent}]",
            name.map_or("(anonymous)".into(), |name| name.to_string())
        ));
    }
    let name = name.map_or(" (anonymous)".into(), |name| format!(": {name}"));
    Ok(match naming.constructor.as_deref() {
        None => format!("[Function (null prototype){name}]"),
        Some(
            class @ ("Function" | "AsyncFunction" | "GeneratorFunction" | "AsyncGeneratorFunction"),
        ) => {
            format!("[{class}{name}]{}", naming.tag_suffix())
        }
        Some(class) => format!("[Function{name}] {class}{}", naming.tag_suffix()),
    })
}
