//! Which properties of an object are shown, and how.

use super::layout::{escape, quote, width};
use super::{Compact, Inspector};
use crate::objects::intrinsic::globals;
use crate::prelude::*;

impl Inspector<'_> {
    /// The own keys to show, without those of elements.
    pub(super) fn keys(&self, object: Obj) -> Res<Keys> {
        let (cx, mut keys) = (self.cx, Keys::new(self.cx));
        if self.options.show_hidden && object.kind() == Kind::String {
            keys.push(names::LENGTH.key(cx));
        }
        let is_namespace = object.kind() == Kind::Namespace;
        let all = match object.kind() {
            Kind::Namespace => object.keys(cx)?,
            Kind::Array | Kind::TypedArray | Kind::String => object.named_keys(cx),
            _ => object.ordinary_keys(cx),
        };
        for key in all.iter() {
            let is_listed = |key: Key| match is_namespace {
                true => Ok(!key.is_symbol()),
                false => Ok(object.get_own(cx, key)?.is_some_and(Own::enumerable)),
            };
            if self.options.show_hidden || is_listed(key)? {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    /// With `showHidden`, the entries for what an object inherits from a script's classes, but for
    /// methods.
    pub(super) fn inherited_entries(&mut self, object: Obj) -> Res<Vec<String>> {
        const MAX_CLASSES: usize = 3;
        let (cx, mut entries, mut seen) = (self.cx, Vec::new(), Keys::new(self.cx));
        if !self.options.show_hidden || self.is_too_deep() {
            return Ok(entries);
        }
        let constructor = names::CONSTRUCTOR.key(cx);
        let is_built_in = |it: &Obj| {
            let class =
                it.ordinary_get_own(cx, constructor).and_then(|own| own.value.data::<Native>());
            let name = class.and_then(|class| class.name.as_string());
            name.is_some_and(|name| globals(cx).any(|global| name.is(global.name())))
        };
        let holders = object.chain().skip(1);
        self.open.push(object);
        for holder in holders.take_while(|it| !is_built_in(it)).take(MAX_CLASSES) {
            for key in holder.ordinary_keys(cx).iter().filter(|&key| key != constructor) {
                let Some(own) = holder.ordinary_get_own(cx, key) else { continue };
                let is_shadowed = object.has_own(cx, key)? || seen.iter().any(|it| it == key);
                if !is_shadowed && !own.value.is_callable() {
                    let entry = self.entry(holder, object, key, false)?;
                    entries.push(if self.options.colors {
                        format!("\x1B[2m{entry}\x1B[22m")
                    } else {
                        entry
                    });
                }
                seen.push(key);
            }
        }
        self.open.pop();
        Ok(entries)
    }

    /// A key and its value.
    pub(super) fn entry(
        &mut self,
        holder: Obj,
        receiver: Obj,
        key: Key,
        in_list: bool,
    ) -> Res<String> {
        let hangs = self.options.compact == Compact::Always && !in_list;
        let own = self.own(holder, key)?;
        let value = self.property(own, receiver, 2 + usize::from(hangs))?;
        let space =
            match hangs && own.accessor().is_none() && width(&value) > self.options.break_length {
                true => format!("\n{}", " ".repeat(self.indentation + 3)),
                false => " ".to_owned(),
            };
        let key = self.key(key, own)?;
        self.held += key.len();
        Ok(format!("{key}:{space}{value}"))
    }

    /// An export that is not yet initialised is `EMPTY`.
    pub(super) fn own(&self, holder: Obj, key: Key) -> Res<Own> {
        match holder.get_own(self.cx, key) {
            Err(unwind) if holder.kind() == Kind::Namespace => {
                self.cx.catch(unwind).map(|_| Own::new(Value::EMPTY, Flags::ALL))
            }
            own => Ok(own?.unwrap_or(Own::new(Value::UNDEFINED, Flags::NONE))),
        }
    }

    fn key(&self, key: Key, own: Own) -> Res<String> {
        let text = key.to_string();
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_name = text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_word);
        match key.to_value(self.cx).as_string() {
            None => Ok(format!("[{}]", self.style(text, "symbol")?)),
            Some(_) if text == "__proto__" => Ok("['__proto__']".to_owned()),
            Some(name) if !own.enumerable() => Ok(format!("[{}]", escape(name.units(), '\''))),
            Some(_) if is_name => self.style(text, "name"),
            Some(name) => self.style(quote(name.units()), "string"),
        }
    }

    pub(super) fn property(&mut self, own: Own, receiver: Obj, indentation: usize) -> Res<String> {
        let cx = self.cx;
        if own.value.is_empty() {
            return self.style("<uninitialized>", "special");
        }
        let Some(accessor) = own.accessor() else {
            return self.indented_by(indentation, own.value);
        };
        let (label, kind) = match (accessor.get.is_callable(), accessor.set.is_callable()) {
            (true, true) => ("Getter/Setter", "set"),
            (true, false) => ("Getter", "get"),
            (false, true) => return self.style("[Setter]", "special"),
            (false, false) => return self.primitive(Value::UNDEFINED),
        };
        let getters = self.options.getters;
        if getters != Value::TRUE && !getters.as_string().is_some_and(|it| it.is(kind)) {
            return self.style(format!("[{label}]"), "special");
        }
        let shown = match own.read(cx, receiver.into()) {
            Ok(value) if value.is_object() => {
                return Ok(format!(
                    "{} {}",
                    self.style(format!("[{label}]"), "special")?,
                    self.nested(value)?
                ));
            }
            Ok(value) => self.nested(value)?,
            Err(unwind) => {
                let message = cx.catch(unwind)?.get(cx, &names::MESSAGE)?.to_str(cx)?;
                format!("<Inspection threw ({message})>")
            }
        };
        Ok(format!(
            "{} {shown}{}",
            self.style(format!("[{label}:"), "special")?,
            self.style("]", "special")?
        ))
    }
}
