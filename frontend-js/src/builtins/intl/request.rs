//! The two arguments that every service takes: locales and options.

use crate::prelude::*;
use perigord_intl::{self as intl, Locale, Options, Setting};
use std::any::Any;

/// Throws a service's error.
pub(super) fn thrown<T>(cx: Cx, result: intl::Result<T>) -> Res<T> {
    result.or_else(|error| match error {
        intl::Error::Range(message) => cx.range_error(message),
        intl::Error::Type(message) => cx.type_error(message),
        intl::Error::Unreadable => unreachable!("`Reading::run` has the exception"),
    })
}

/// CanonicalizeLocaleList.
pub(super) fn locale_list(cx: Cx, locales: Value) -> Res<Vec<Locale>> {
    let parse = |tag: Gc<Str>| thrown(cx, Locale::parse(&tag.to_string()));
    if locales.is_undefined() {
        return Ok(Vec::new());
    } else if let Some(tag) = locales.as_string() {
        return Ok(vec![parse(tag)?]);
    }
    let (locales, mut list, mut seen) = (locales.to_object(cx)?, Vec::new(), FxHashSet::default());
    for index in 0..locales.length(cx)? {
        cx.safepoint()?;
        if locales.has(cx, index)? {
            let tag = locales.get(cx, index)?;
            if !tag.is::<Str>() && !tag.is_object() {
                return cx.type_error("Language ID should be string or object.");
            }
            let locale = parse(tag.to_str(cx)?)?;
            list.extend(seen.insert(locale.clone()).then_some(locale));
        }
    }
    Ok(list)
}

/// CoerceOptionsToObject.
pub(super) fn options_object(cx: Cx, options: Value) -> Res<Option<Obj>> {
    (!options.is_undefined()).then(|| options.to_object(cx)).transpose()
}

/// An options object, and the properties that have been read from it.
pub(super) struct Reading<'a> {
    cx: Cx<'a>,
    object: Option<Obj>,
    /// Each key, followed by its value.
    read: RootedVec,
    /// How much of `read` the constructor has seen.
    seen: usize,
    failure: Option<Unwind>,
}

impl<'a> Reading<'a> {
    pub fn new(cx: Cx<'a>, object: Option<Obj>) -> Reading<'a> {
        Reading { cx, object, read: cx.list(), seen: 0, failure: None }
    }

    pub fn run<T>(&mut self, read: impl FnOnce(&mut dyn Options) -> intl::Result<T>) -> Res<T> {
        let result = read(self);
        self.failure.take().map_or_else(|| thrown(self.cx, result), Err)
    }

    fn next<T>(&mut self, name: &str, convert: fn(Value, Cx) -> Res<T>) -> intl::Result<Option<T>> {
        let (cx, Some(object)) = (self.cx, self.object) else { return Ok(None) };
        let mut read = || {
            if self.seen == self.read.len() {
                self.read.push(name.key(cx).raw());
                self.read.push(object.get(cx, name)?);
            }
            self.seen += 2;
            let value = self.read[self.seen - 1];
            (!value.is_undefined()).then(|| convert(value, cx)).transpose()
        };
        read().map_err(|failure| {
            self.failure = Some(failure);
            intl::Error::Unreadable
        })
    }
}

impl Options for Reading<'_> {
    fn text(&mut self, name: &'static str) -> intl::Result<Option<String>> {
        self.next(name, |value, cx| Ok(value.to_str(cx)?.to_string()))
    }

    fn number(&mut self, name: &'static str) -> intl::Result<Option<f64>> {
        self.next(name, Value::to_number)
    }

    fn flag(&mut self, name: &'static str) -> intl::Result<Option<bool>> {
        self.next(name, |value, _| Ok(value.to_boolean()))
    }

    fn flag_or_text(&mut self, name: &'static str) -> intl::Result<Option<Setting>> {
        self.next(name, |value, cx| match value.to_boolean() {
            true if value != Value::TRUE => Ok(Setting::Text(value.to_str(cx)?.to_string())),
            flag => Ok(Setting::Flag(flag)),
        })
    }
}

/// As a `static`, the services that one method made last. A sort asks for the same one each time.
pub(super) struct Recent([CacheId; 2]);

/// A service, and the arguments that it was made from.
struct Made {
    service: Rc<dyn Any>,
    /// The argument, or null if that was a list.
    tag: Value,
    locales: Vec<Locale>,
    /// The keys and values of the options, all primitive.
    options: Gc<Buffer>,
}

heap_type!(Made, "locale service", [tag, options]);

impl Recent {
    pub const fn new() -> Recent {
        Recent([CacheId::new(), CacheId::new()])
    }

    /// What `make` gives for these arguments. Each option is read once, as if there were no cache.
    pub fn service<T: Any>(
        &self,
        cx: Cx,
        locales: Value,
        options: Value,
        make: impl FnOnce(&[Locale], &mut dyn Options) -> intl::Result<T>,
    ) -> Res<Rc<T>> {
        let id = &self.0[usize::from(options.is_undefined())];
        let last = cx.peek_cached(id).and_then(|made| made.cast::<Made>());
        let is_primitive = locales.is_undefined() || locales.is::<Str>();
        let listed = match last {
            Some(last) if is_primitive && last.tag.same_value(locales) => None,
            _ => Some(locale_list(cx, locales)?),
        };
        let last = last.filter(|last| listed.as_ref().is_none_or(|list| *list == last.locales));
        let object = options_object(cx, options)?;
        let mut change = None;
        if let Some(last) = last {
            change = last.first_change(cx, object)?;
            if change.is_none() {
                return Ok(last.service.clone().downcast().expect("one method makes one service"));
            }
        }
        let mut reading = Reading::new(cx, object);
        if let Some((last, (place, value))) = last.zip(change) {
            last.options[..place].iter().for_each(|slot| reading.read.push(slot.get()));
            reading.read.push(value);
        }
        let list = listed.or_else(|| Some(last?.locales.clone())).unwrap_or_default();
        let service = Rc::new(reading.run(|options| make(&list, options))?);
        // Converting an object can give another value each time.
        if !reading.read.iter().any(|it| it.is_any_object()) {
            let options = Buffer::from_slice(cx.heap(), &reading.read);
            let tag = if is_primitive { locales } else { Value::NULL };
            cx.set_cached(
                id,
                cx.alloc(Made { service: service.clone(), tag, locales: list, options }).into(),
            );
        }
        Ok(service)
    }
}

impl Made {
    /// Reads the same options again, up to the first whose value differs: its place and new value.
    fn first_change(&self, cx: Cx, object: Option<Obj>) -> Res<Option<(usize, Value)>> {
        let Some(object) = object else { return Ok(None) };
        for place in (1..self.options.len()).step_by(2) {
            let value = object.get(cx, Key::from_raw(self.options[place - 1].get()))?;
            if !value.same_value(self.options[place].get()) {
                return Ok(Some((place, value)));
            }
        }
        Ok(None)
    }
}
