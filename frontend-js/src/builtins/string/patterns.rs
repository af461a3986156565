//! The methods that take a pattern, which is a string or delegates to a regular expression.

use super::require_this;
use crate::builtins::regexp;
use crate::builtins::replacer::{Replacer, split_limit};
use crate::objects::text::{find, substring};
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
            cx.safepoint()?;
            parts.push(cx, substring(cx, string, index..index + 1))?;
        }
        return Ok(parts.into());
    }
    let mut start = 0;
    for _ in 0..limit {
        cx.safepoint()?;
        let end =
            find(string.units(), separator.units(), start).filter(|_| !args.at(0).is_undefined());
        parts.push(cx, substring(cx, string, start..end.unwrap_or(string.len())))?;
        let Some(end) = end else { break };
        start = end + separator.len();
    }
    Ok(parts.into())
}
