//! What `replace` and `split` do alike for strings and for regular expressions.

use crate::objects::text::{find, substring};
use crate::prelude::*;

pub(crate) fn split_limit(cx: Cx, limit: Value) -> Res<usize> {
    Ok(if limit.is_undefined() { u32::MAX } else { limit.to_uint32(cx)? } as usize)
}

/// Builds the result of `replace`, one match at a time.
pub(crate) struct Replacer {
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
    pub fn replace_literally(&mut self, matched: Range<usize>) -> bool {
        let Some(literal) = self.literal else { return false };
        self.splice(matched, literal.units());
        true
    }

    fn splice(&mut self, matched: Range<usize>, replacement: Units<'_>) {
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
        cx.safepoint()?;
        let range = position..position + matched.len();
        if let Some(template) = self.replacement.as_string() {
            let groups = (!groups.is_undefined()).then(|| groups.to_object(cx)).transpose()?;
            if !self.replace_literally(range.clone()) {
                let (length, overlaps) = (self.text.len(), position < self.consumed);
                self.splice(range, Units::Latin1(b""));
                self.substitute(cx, template, position, matched, captures, groups)?;
                if overlaps {
                    self.text.truncate(length);
                }
            }
        } else {
            let mut arguments = RootedVec::with_capacity(cx.heap(), captures.len() + 4);
            arguments.push(matched);
            captures.iter().for_each(|capture| arguments.push(capture.get()));
            let rest = [position.into(), self.subject.into(), groups];
            arguments.extend_from_slice(&rest[..if groups.is_undefined() { 2 } else { 3 }]);
            let text = self.replacement.call(cx, Value::UNDEFINED, &arguments)?.to_str(cx)?;
            self.splice(range, text.units());
        }
        self.text.check(cx)
    }

    /// Appends what GetSubstitution gives.
    fn substitute(
        &mut self,
        cx: Cx,
        template: Gc<Str>,
        position: usize,
        matched: Gc<Str>,
        captures: &[Slot],
        groups: Option<Obj>,
    ) -> Res<()> {
        let (text, mut at, length) = (&mut self.text, 0, self.subject.len());
        let ascii = |at: usize| template.units().get(at).and_then(|unit| u8::try_from(unit).ok());
        let digit = |at: usize| Some(char::from(ascii(at)?).to_digit(10)? as usize);
        let capture = |number: usize| captures.get(number.checked_sub(1)?).map(Slot::get);
        while let Some(dollar) = find(template.units(), Units::Latin1(b"$"), at) {
            cx.safepoint()?;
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
        Ok(())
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
