//! Reading JSON. There is no safepoint after its start, so it may keep values in plain vectors.

use crate::builtins::object::OBJECT_PROTOTYPE;
use crate::objects::text::hexadecimal;
use crate::prelude::*;

pub(crate) fn parse_json(cx: Cx, source: Gc<Str>) -> Res {
    // The densest text, `{},`, makes this much.
    cx.collect_unless_room_for(32 * source.len());
    match source.units() {
        Units::Latin1(units) => Parser::new(cx, &source, units).document(),
        Units::Utf16(units) => Parser::new(cx, &source, units).document(),
    }
}

/// How many code units are read between two checkpoints.
const STRIDE: usize = 8 << 10;

struct Parser<'a, U> {
    cx: Cx<'a>,
    source: Units<'a>,
    units: &'a [U],
    at: usize,
    next_checkpoint: usize,
    /// The items, or keys and values, of all the arrays and objects that are open.
    pending: Vec<Value>,
    /// Recent keys by a cheap hash, which saves interning them.
    keys: [Option<Gc<Str>>; 64],
    /// Recent objects' shapes with their keys, by the first key and the count.
    shapes: [Option<(Gc<Shape>, Vec<Value>)>; 16],
}

impl<'a, U: Copy + Into<u16>> Parser<'a, U> {
    fn new(cx: Cx<'a>, source: &'a Str, units: &'a [U]) -> Self {
        let (source, pending) = (source.units(), Vec::new());
        let (keys, shapes) = ([None; _], Default::default());
        Parser { cx, source, units, at: 0, next_checkpoint: STRIDE, pending, keys, shapes }
    }

    fn document(&mut self) -> Res {
        let value = self.value()?;
        if self.next_token().is_some() {
            return self.fail("Unexpected non-whitespace character after JSON");
        }
        Ok(value)
    }

    #[cold]
    fn fail<T>(&self, problem: &str) -> Res<T> {
        let place = if problem.ends_with("JSON") { "" } else { " in JSON" };
        self.cx.throw_error(ErrorKind::Syntax, format!("{problem}{place} at position {}", self.at))
    }

    #[cold]
    fn unexpected<T>(&self) -> Res<T> {
        let (at, length) = (self.at, self.units.len());
        if at >= length {
            return self.cx.throw_error(ErrorKind::Syntax, "Unexpected end of JSON input");
        }
        let shown =
            if length <= 40 { 0..length } else { at.saturating_sub(10)..length.min(at + 10) };
        let dots = |cut: bool| if cut { "..." } else { "" };
        let (before, after) = (dots(shown.start > 0), dots(shown.end < length));
        let (token, context) = (self.source.slice(at..at + 1), self.source.slice(shown));
        let message =
            format!("Unexpected token '{token}', {before}\"{context}\"{after} is not valid JSON");
        self.cx.throw_error(ErrorKind::Syntax, message)
    }

    /// The next code unit, with any that is not ASCII given as 0xFF.
    #[inline]
    fn peek(&self) -> Option<u8> {
        self.units.get(self.at).map(|&unit| unit.into().min(0xFF) as u8)
    }

    #[inline]
    fn next_token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn eat_token(&mut self, wanted: u8) -> bool {
        self.next_token();
        self.eat(wanted)
    }

    fn value(&mut self) -> Res {
        match self.next_token() {
            Some(b'{') => self.object(),
            Some(b'[') => self.array(),
            Some(b'"') => self.string(|this, units| Str::from_units(this.cx.heap(), units).into()),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.word("true", Value::TRUE),
            Some(b'f') => self.word("false", Value::FALSE),
            Some(b'n') => self.word("null", Value::NULL),
            _ => self.unexpected(),
        }
    }

    fn word(&mut self, word: &str, value: Value) -> Res {
        if word.bytes().all(|byte| self.eat(byte)) { Ok(value) } else { self.unexpected() }
    }

    /// Parses items up to the closing bracket, and gives where they start in `pending`.
    fn items(&mut self, close: u8, what: &str, item: impl Fn(&mut Self) -> Res) -> Res<usize> {
        self.cx.thread.check_stack()?;
        self.at += 1;
        let start = self.pending.len();
        let mut more = !self.eat_token(close);
        while more {
            let value = item(self)?;
            self.pending.push(value);
            if self.at >= self.next_checkpoint {
                self.next_checkpoint = self.at + STRIDE;
                // The items will be copied, as the vector grows or into an array.
                checkpoint_for(2 * size_of_val(&self.pending[..]));
                checkpoint();
            }
            more = self.eat_token(b',');
            if !more && !self.eat(close) {
                return self.fail(&format!("Expected ',' or '{}' after {what}", char::from(close)));
            }
        }
        Ok(start)
    }

    fn array(&mut self) -> Res {
        let start = self.items(b']', "array element", Self::value)?;
        let array = self.cx.array(&self.pending[start..]);
        self.pending.truncate(start);
        Ok(array.into())
    }

    fn object(&mut self) -> Res {
        let first = self.pending.len();
        let start = self.items(b'}', "property value", |this| {
            if this.next_token() != Some(b'"') {
                return this.fail(match this.pending.len() == first {
                    true => "Expected property name or '}'",
                    false => "Expected double-quoted property name",
                });
            }
            let key = this.string(Self::key)?;
            this.pending.push(key);
            if this.eat_token(b':') {
                this.value()
            } else {
                this.fail("Expected ':' after property name")
            }
        })?;
        let _pending = Scratch::of(size_of_val(&self.pending[start..]));
        let object = self.build(start);
        self.pending.truncate(start);
        Ok(object.into())
    }

    fn build(&mut self, start: usize) -> Obj {
        let (cx, (pairs, _)) = (self.cx, self.pending[start..].as_chunks::<2>());
        let Some([first, _]) = pairs.first() else { return cx.object() };
        let keys = pairs.iter().map(|[key, _]| *key);
        let recent = &mut self.shapes[((first.to_bits() >> 4) as usize + pairs.len()) % 16];
        if let Some((shape, _)) =
            recent.as_ref().filter(|(_, known)| keys.clone().eq(known.iter().copied()))
        {
            let object = JsObject::with_shape(cx.heap(), *shape);
            (0..).zip(pairs).for_each(|(slot, [_, value])| object.slot(slot).set(*value));
            return object;
        }
        let shape = cx.initial_shape(Some(OBJECT_PROTOTYPE.get(cx)), 0, pairs.len().min(64) as u32);
        let object = JsObject::with_shape(cx.heap(), shape);
        paced(pairs.iter())
            .for_each(|&[key, value]| object.put(cx, Key::from_raw(key), value, Flags::ALL));
        // Repeated keys and indices take no slot of their own.
        if !object.shape().is_unique() && object.shape().slot_count() as usize == pairs.len() {
            *recent = Some((object.shape(), keys.collect()));
        }
        object
    }

    fn key(&mut self, units: Units<'_>) -> Value {
        let unit = |index: usize| usize::from(units.get(index).unwrap_or(0));
        let hash = unit(0) * 7 + unit(units.len().wrapping_sub(1)) * 3 + units.len();
        let recent = &mut self.keys[hash % 64];
        if let Some(key) = recent.filter(|key| key.units() == units) {
            return key.into();
        }
        let key = units.key(self.cx);
        *recent = key.as_string();
        key.raw()
    }

    #[inline]
    fn plain_run(&mut self) -> Units<'a> {
        let (start, rest) = (self.at, &self.units[self.at..]);
        let is_special = |&unit: &U| matches!(unit.into(), 0..0x20 | 0x22 | 0x5C);
        self.at += rest.iter().position(is_special).unwrap_or(rest.len());
        self.source.slice(start..self.at)
    }

    #[inline]
    fn string(&mut self, make: impl Fn(&mut Self, Units<'_>) -> Value) -> Res {
        self.at += 1;
        let run = self.plain_run();
        if self.eat(b'"') {
            return Ok(make(self, run));
        }
        let text = self.escaped_string(run)?;
        Ok(make(self, text.units()))
    }

    fn escaped_string(&mut self, start: Units<'_>) -> Res<Text> {
        let mut text = Text::default();
        text.append(start);
        while !self.eat(b'"') {
            if self.peek().is_none() {
                return self.fail("Unterminated string");
            } else if !self.eat(b'\\') {
                return self.fail("Bad control character in string literal");
            }
            let escape = self.peek();
            match b"\"\\/bfnrt".iter().position(|&known| Some(known) == escape) {
                Some(index) => text.push(b"\"\\/\x08\x0C\n\r\t"[index].into()),
                None if escape != Some(b'u') => return self.fail("Bad escaped character"),
                None => {
                    let unit = hexadecimal(self.source, self.at + 1, 4);
                    text.push(unit.map_or_else(|| self.fail("Bad Unicode escape"), Ok)?);
                    self.at += 4;
                }
            }
            self.at += 1;
            text.append(self.plain_run());
        }
        Ok(text)
    }

    /// Reads one or more digits, and gives their value modulo 2^64.
    #[inline]
    fn digits(&mut self, complaint: &str) -> Res<u64> {
        let (start, mut value) = (self.at, 0u64);
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.at += 1;
        }
        if self.at == start { self.fail(complaint) } else { Ok(value) }
    }

    fn number(&mut self) -> Res {
        let (start, negative) = (self.at, self.eat(b'-'));
        let whole = if self.eat(b'0') { 0 } else { self.digits("No number after minus sign")? };
        let whole_end = self.at;
        if let Some(b'0'..=b'9') = self.peek() {
            return self.fail("Unexpected number");
        } else if self.eat(b'.') {
            self.digits("Unterminated fractional number")?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            _ = self.eat(b'+') || self.eat(b'-');
            self.digits("Exponent part is missing a number")?;
        }
        if self.at == whole_end && self.at - start < 16 {
            return Ok(if negative { -(whole as f64) } else { whole as f64 }.into());
        }
        checkpoint_for(self.at - start);
        let digits = self.units[start..self.at].iter().map(|&unit| unit.into() as u8);
        let digits: smallvec::SmallVec<[u8; 32]> = digits.collect();
        Ok(str::from_utf8(&digits)
            .ok()
            .and_then(|text| text.parse().ok())
            .unwrap_or(f64::NAN)
            .into())
    }
}
