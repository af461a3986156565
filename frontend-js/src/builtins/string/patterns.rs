//! The methods that take a pattern, which is a string or delegates to a regular expression.

use super::require_this;
use crate::builtins::regexp;
use crate::builtins::text::{Text, find, substring};
use crate::prelude::*;

/// The result of the pattern's own method for this operation, if it has one.
fn delegate(cx: Cx, args: &Args, symbol: &Name, count: usize) -> Res<Option<Value>> {
    let (this, pattern) = (require_this(cx, args)?, args.at(0));
    let method = if pattern.is_object() { pattern.get_method(cx, symbol)? } else { None };
    method.map(|method| method.call(cx, pattern, &[this, args.at(1)][..count])).transpose()
}

fn through_regexp(cx: Cx, args: &Args, symbol: &Name, flags: &str) -> Res {
    if let Some(result) = delegate(cx, args, symbol, 1)? {
        return Ok(result);
    }
    let string = args.this.to_str(cx)?;
    regexp::create(cx, args.at(0), cx.string(flags))?.value().invoke(cx, symbol, &[string.into()])
}

pub(super) fn match_(cx: Cx, args: &Args) -> Res {
    through_regexp(cx, args, &symbols::MATCH, "")
}

pub(super) fn match_all(cx: Cx, args: &Args) -> Res {
    require_global(cx, args, "String.prototype.matchAll called with a non-global RegExp argument")?;
    through_regexp(cx, args, &symbols::MATCH_ALL, "g")
}

pub(super) fn search(cx: Cx, args: &Args) -> Res {
    through_regexp(cx, args, &symbols::SEARCH, "")
}

fn require_global(cx: Cx, args: &Args, refusal: &str) -> Res<()> {
    require_this(cx, args)?;
    if regexp::is_regexp(cx, args.at(0))? {
        let flags = args.at(0).get(cx, "flags")?;
        if flags.is_nullish() || !flags.to_str(cx)?.to_string().contains('g') {
            return cx.type_error(refusal);
        }
    }
    Ok(())
}

pub(super) fn replace(cx: Cx, args: &Args, all: bool) -> Res {
    if all {
        require_global(cx, args, "replaceAll must be called with a global RegExp")?;
    }
    if let Some(result) = delegate(cx, args, &symbols::REPLACE, 2)? {
        return Ok(result);
    }
    let (subject, pattern) = (args.this.to_str(cx)?, args.at(0).to_str(cx)?);
    let mut replacer = Replacer::new(cx, subject, args.at(1))?;
    let mut next = find(subject.units(), pattern.units(), 0);
    while let Some(position) = next {
        replacer.replace(cx, position, pattern, &[], Value::UNDEFINED)?;
        let after = position + pattern.len().max(1);
        next = if all { find(subject.units(), pattern.units(), after) } else { None };
    }
    replacer.finish(cx)
}

pub(in crate::builtins) fn split_limit(cx: Cx, limit: Value) -> Res<usize> {
    Ok(if limit.is_undefined() { u32::MAX } else { limit.to_uint32(cx)? } as usize)
}

pub(super) fn split(cx: Cx, args: &Args) -> Res {
    if let Some(result) = delegate(cx, args, &symbols::SPLIT, 2)? {
        return Ok(result);
    }
    let (string, limit) = (args.this.to_str(cx)?, split_limit(cx, args.at(1))?);
    let (separator, parts) = (args.at(0).to_str(cx)?, cx.array(&[]));
    if separator.is_empty() {
        let count = string.len().min(limit);
        cx.make_room(count * size_of::<Value>())?;
        parts.reserve(cx.heap(), count.min(1 << 24));
        for index in 0..count {
            cx.poll()?;
            parts.push(cx, substring(cx, string, index..index + 1))?;
        }
        return Ok(parts.into());
    }
    let mut start = 0;
    for _ in 0..limit {
        cx.poll()?;
        let end =
            find(string.units(), separator.units(), start).filter(|_| !args.at(0).is_undefined());
        parts.push(cx, substring(cx, string, start..end.unwrap_or(string.len())))?;
        let Some(end) = end else { break };
        start = end + separator.len();
    }
    Ok(parts.into())
}

/// Builds the result of `replace`, one match at a time.
pub(in crate::builtins) struct Replacer {
    subject: Gc<Str>,
    /// A function or a template string.
    replacement: Value,
    /// The template, if it has no `$` in it.
    literal: Option<Gc<Str>>,
    /// How much of the subject has been dealt with.
    consumed: usize,
    text: Text,
}

impl Replacer {
    pub fn new(cx: Cx, subject: Gc<Str>, replacement: Value) -> Res<Replacer> {
        let template = (!replacement.is_callable()).then(|| replacement.to_str(cx)).transpose()?;
        let literal = template.filter(|it| find(it.units(), Units::Latin1(b"$"), 0).is_none());
        let replacement = template.map_or(replacement, Value::from);
        Ok(Replacer { subject, replacement, literal, consumed: 0, text: Text::default() })
    }

    /// Replaces a match if the replacement does not depend on it, and says whether that was so.
    #[inline]
    pub fn replace_literally(&mut self, matched: std::ops::Range<usize>) -> bool {
        let Some(literal) = self.literal else { return false };
        self.splice(matched, literal.units());
        true
    }

    fn splice(&mut self, matched: std::ops::Range<usize>, replacement: Units<'_>) {
        if matched.start >= self.consumed {
            self.text.append(self.subject.units().slice(self.consumed..matched.start));
            self.text.append(replacement);
            self.consumed = matched.end;
        }
    }

    pub fn replace(
        &mut self,
        cx: Cx,
        position: usize,
        matched: Gc<Str>,
        captures: &[Slot],
        groups: Value,
    ) -> Res<()> {
        cx.poll()?;
        let range = position..position + matched.len();
        if let Some(template) = self.replacement.as_string() {
            let groups = (!groups.is_undefined()).then(|| groups.to_object(cx)).transpose()?;
            if !self.replace_literally(range.clone()) {
                let text = self.substitute(cx, template, position, matched, captures, groups)?;
                self.splice(range, text.units());
            }
        } else {
            let mut arguments = cx.list();
            arguments.push(matched);
            captures.iter().for_each(|capture| arguments.push(capture.get()));
            let rest = [position.into(), self.subject.into(), groups];
            arguments.extend_from_slice(&rest[..if groups.is_undefined() { 2 } else { 3 }]);
            let text = self.replacement.call(cx, Value::UNDEFINED, &arguments)?.to_str(cx)?;
            self.splice(range, text.units());
        }
        self.text.check(cx)
    }

    /// GetSubstitution.
    fn substitute(
        &self,
        cx: Cx,
        template: Gc<Str>,
        position: usize,
        matched: Gc<Str>,
        captures: &[Slot],
        groups: Option<Obj>,
    ) -> Res<Text> {
        let (mut text, mut at, length) = (Text::default(), 0, self.subject.len());
        let ascii = |at: usize| template.units().get(at).and_then(|unit| u8::try_from(unit).ok());
        let digit = |at: usize| Some(char::from(ascii(at)?).to_digit(10)? as usize);
        let capture = |number: usize| captures.get(number.checked_sub(1)?).map(Slot::get);
        while let Some(dollar) = find(template.units(), Units::Latin1(b"$"), at) {
            cx.poll()?;
            text.append(template.units().slice(at..dollar));
            let expansion = match (ascii(dollar + 1), digit(dollar + 1), groups) {
                (Some(b'$'), ..) => Some((cx.string("$"), 2)),
                (Some(b'&'), ..) => Some((matched.into(), 2)),
                (Some(b'`'), ..) => Some((substring(cx, self.subject, 0..position), 2)),
                (Some(b'\''), ..) => {
                    let after = (position + matched.len()).min(length);
                    Some((substring(cx, self.subject, after..length), 2))
                }
                (_, Some(first), _) => digit(dollar + 2)
                    .and_then(|second| Some((capture(first * 10 + second)?, 3)))
                    .or_else(|| Some((capture(first)?, 2))),
                (Some(b'<'), _, Some(groups)) => {
                    find(template.units(), Units::Latin1(b">"), dollar)
                        .map(|end| {
                            let name = template.substring(cx.heap(), dollar + 2..end);
                            Ok((groups.get(cx, name)?, end + 1 - dollar))
                        })
                        .transpose()?
                }
                _ => None,
            };
            let (value, width) = expansion.unwrap_or_else(|| (cx.string("$"), 1));
            if !value.is_undefined() {
                text.append(value.to_str(cx)?.units());
            }
            at = dollar + width;
        }
        text.append(template.units().slice(at..template.len()));
        text.check(cx).map(|()| text)
    }

    pub fn finish(mut self, cx: Cx) -> Res {
        if self.consumed == 0 && self.text.len() == 0 {
            return Ok(self.subject.into());
        }
        let length = self.subject.len();
        let rest = self.consumed.min(length)..length;
        if rest.len() > 1024.max(self.text.len()) {
            // Shared, so that eating a long text from the front takes linear time.
            let rest = self.subject.substring(cx.heap(), rest);
            return Ok(cx.concat(self.text.finish(cx)?.to_str(cx)?, rest)?.into());
        }
        self.text.append(self.subject.units().slice(rest));
        self.text.finish(cx)
    }
}
