//! Writing JSON.

use super::holder_of;
use crate::builtins::support::unwrapped;
use crate::objects::array::element;
use crate::objects::proxy::is_array;
use crate::objects::text::{code_point_at, is_surrogate};
use crate::prelude::*;

static TO_JSON: Name = Name::new("toJSON");

/// Up to this depth, searching the open objects for a cycle is faster than hashing.
const SHALLOW: usize = 64;

struct Writer<'a> {
    cx: Cx<'a>,
    replacer: Option<Value>,
    /// The only keys to write, if the replacer was an array.
    wanted: Option<Keys>,
    gap: Text,
    /// The objects that are being written.
    open: RootedVec,
    deep: FxHashSet<Value>,
    text: Text,
}

pub(crate) fn stringify(cx: Cx, value: Value, replacer: Value, space: Value) -> Res {
    let lists_keys = !replacer.is_callable() && is_array(cx, replacer)?;
    let mut writer = Writer {
        cx,
        replacer: Some(replacer).filter(|replacer| replacer.is_callable()),
        wanted: lists_keys.then(|| wanted_keys(cx, replacer.to_object(cx)?)).transpose()?,
        gap: gap(cx, space)?,
        open: cx.list(),
        deep: Default::default(),
        text: Text::default(),
    };
    let holder =
        if writer.replacer.is_some() { holder_of(cx, value).into() } else { Value::UNDEFINED };
    match writer.property(holder, names::EMPTY.key(cx), value)? {
        true => writer.text.finish(cx),
        false => Ok(Value::UNDEFINED),
    }
}

fn wanted_keys(cx: Cx, list: Obj) -> Res<Keys> {
    let (mut keys, mut seen) = (Keys::new(cx), FxHashSet::default());
    for index in 0..list.length(cx)? {
        let item = element(cx, list, index)?;
        if let Type::String(_) | Type::Number(_) = unwrapped(item).unpack() {
            let key = item.to_str(cx)?.key(cx);
            if seen.insert(key) {
                keys.push(key);
            }
        }
    }
    Ok(keys)
}

fn gap(cx: Cx, space: Value) -> Res<Text> {
    let mut gap = Text::default();
    match unwrapped(space).unpack() {
        Type::Number(_) => gap.push_str(&" ".repeat(space.to_integer(cx)?.min(10.0) as usize)),
        Type::String(_) => gap.append(space.to_str(cx)?.units()),
        _ => {}
    }
    gap.truncate(10);
    Ok(gap)
}

impl Writer<'_> {
    /// SerializeJSONProperty, which says whether the value has a JSON form.
    fn property(&mut self, holder: Value, key: Key, mut value: Value) -> Res<bool> {
        let cx = self.cx;
        if value.is_object() || value.is::<BigInt>() {
            let convert = value.get(cx, &TO_JSON)?;
            if convert.is_callable() {
                value = convert.call(cx, value, &[key.to_value(cx)])?;
            }
        }
        if let Some(replacer) = self.replacer {
            value = replacer.call(cx, holder, &[key.to_value(cx), value])?;
        }
        if let Some(number) = value.as_int() {
            self.text.push_str(itoa::Buffer::new().format(number));
            return Ok(true);
        }
        match unwrapped(value).unpack() {
            Type::Null => self.text.push_str("null"),
            Type::Bool(truth) => self.text.push_str(if truth { "true" } else { "false" }),
            Type::Number(_) => match value.to_number(cx)? {
                x if x.is_finite() => self.text.push_str(ryu_js::Buffer::new().format_finite(x)),
                _ => self.text.push_str("null"),
            },
            Type::String(_) => self.quote(value.to_str(cx)?.units()),
            Type::BigInt(_) => return cx.type_error("Do not know how to serialize a BigInt"),
            _ if value.is_callable() => return Ok(false),
            Type::Foreign => self.container(value.to_object(cx)?)?,
            _ => match value.as_object() {
                Some(object) => self.container(object)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn container(&mut self, object: Obj) -> Res<()> {
        let (cx, depth) = (self.cx, self.open.len());
        cx.safepoint()?;
        if self.open[..depth.min(SHALLOW)].contains(&object.value())
            || (depth >= SHALLOW && !self.deep.insert(object.value()))
        {
            return cx.type_error("Converting circular structure to JSON");
        }
        self.open.push(object);
        let is_array = is_array(cx, object.into())?;
        self.text.push(if is_array { b'[' } else { b'{' }.into());
        let start = self.text.len();
        if is_array { self.elements(object, start) } else { self.members(object, start) }?;
        self.open.pop();
        if depth >= SHALLOW {
            self.deep.remove(&object.value());
        }
        if self.text.len() > start {
            self.new_line();
        }
        self.text.push(if is_array { b']' } else { b'}' }.into());
        self.text.check(cx)
    }

    #[inline]
    fn new_line(&mut self) {
        if self.gap.len() > 0 {
            self.text.push(b'\n'.into());
            (0..self.open.len()).for_each(|_| self.text.append(self.gap.units()));
        }
    }

    /// Starts an item of the container whose contents begin at `start`.
    #[inline]
    fn separate(&mut self, start: usize) {
        if self.text.len() > start {
            self.text.push(b','.into());
        }
        self.new_line();
    }

    fn elements(&mut self, array: Obj, start: usize) -> Res<()> {
        let (cx, length) = (self.cx, array.length(self.cx)?);
        cx.check_string_length(2 * length as usize)?;
        (0..length).try_for_each(|index| {
            self.separate(start);
            if !self.property(array.into(), index.key(cx), element(cx, array, index)?)? {
                self.text.push_str("null");
            }
            self.text.check(cx)
        })
    }

    fn members(&mut self, object: Obj, start: usize) -> Res<()> {
        let cx = self.cx;
        if let Some(listing) = object.listing(cx).filter(|_| self.wanted.is_none()) {
            return (0..listing.keys.len()).try_for_each(|position| {
                let (key, value) = listing.entry(object, position);
                self.member(object, key, value.map_or_else(|| object.get(cx, key), Ok)?, start)
            });
        }
        let keys = match &self.wanted {
            None => object.enumerable_keys(cx)?,
            Some(wanted) => wanted.iter().fold(Keys::new(cx), |mut keys, key| {
                keys.push(key);
                keys
            }),
        };
        keys.iter().try_for_each(|key| self.member(object, key, object.get(cx, key)?, start))
    }

    fn member(&mut self, object: Obj, key: Key, value: Value, start: usize) -> Res<()> {
        self.cx.safepoint()?;
        let before = self.text.len();
        self.separate(start);
        self.quote(key.to_value(self.cx).to_str(self.cx)?.units());
        self.text.push_str(if self.gap.len() > 0 { ": " } else { ":" });
        if !self.property(object.into(), key, value)? {
            self.text.truncate(before);
        }
        Ok(())
    }

    fn quote(&mut self, mut units: Units<'_>) {
        self.text.push(b'"'.into());
        loop {
            let special = match units {
                Units::Latin1(units) => {
                    units.iter().position(|it| matches!(it, 0..0x20 | 0x22 | 0x5C))
                }
                Units::Utf16(units) => {
                    units.iter().position(|it| matches!(it, 0..0x20 | 0x22 | 0x5C | 0xD800..0xE000))
                }
            };
            let at = special.unwrap_or(units.len());
            self.text.append(units.slice(0..at));
            let Some((point, width)) = code_point_at(units, at) else { break };
            match b"\"\\\x08\x0C\n\r\t".iter().position(|&known| u32::from(known) == point) {
                Some(index) => self.text.append(Units::Latin1(&[b'\\', b"\"\\bfnrt"[index]])),
                None if point < 0x20 || is_surrogate(point) => {
                    self.text.push_str(&format!("\\u{point:04x}"));
                }
                None => self.text.push_code_point(point),
            }
            units = units.slice(at + width..units.len());
        }
        self.text.push(b'"'.into());
    }
}
