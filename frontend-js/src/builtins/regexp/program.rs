//! Compiled patterns, and matching them with `regress`.

use crate::builtins::collections::Table;
use crate::builtins::text::code_points;
use crate::prelude::*;
use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;

/// The flags, in their canonical order.
pub(super) const FLAGS: &str = "dgimsuvy";
/// How many programs a realm keeps for reuse.
const CACHED_PROGRAMS: usize = 2048;

/// Where a match and then each of its groups start and end.
#[derive(Default, Clone)]
pub(super) struct Captures(pub smallvec::SmallVec<[u32; 24]>);

impl Captures {
    /// The bounds of a group that took no part in the match.
    pub const NONE: u32 = u32::MAX;

    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        let &[start, end] = self.0.get(2 * index..2 * index + 2)? else { return None };
        (start != Captures::NONE).then_some(start as usize..end as usize)
    }

    #[inline]
    pub fn whole(&self) -> Range<usize> {
        self.0[0] as usize..self.0[1] as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mode(u8);

impl Mode {
    fn parse(text: &str) -> Result<Mode, String> {
        let add =
            |bits: u8, flag: char| Some(bits | 1 << FLAGS.find(flag)?).filter(|&new| new != bits);
        let mode =
            text.chars().try_fold(0, add).map(Mode).filter(|it| !(it.has('u') && it.has('v')));
        mode.ok_or_else(|| format!("Invalid flags supplied to RegExp constructor '{text}'"))
    }

    #[inline(always)]
    pub fn has(self, flag: char) -> bool {
        FLAGS
            .bytes()
            .position(|known| known == flag as u8)
            .is_some_and(|bit| self.0 >> bit & 1 == 1)
    }

    #[inline]
    pub fn is_unicode(self) -> bool {
        self.has('u') || self.has('v')
    }

    pub fn text(self) -> String {
        FLAGS.chars().filter(|&flag| self.has(flag)).collect()
    }
}

pub(super) struct Program {
    pub source: Gc<Str>,
    pub mode: Mode,
    /// The program with the same source and other flags that was cached before this one.
    sibling: Option<Gc<Program>>,
    outline: OnceCell<super::outline::Outline>,
    searching: OnceCell<Option<regress::Regex>>,
    anchored: OnceCell<Option<regress::Regex>>,
}

heap_type!(Program, "regular expression", [source, sibling]);

fn pattern_of(source: Units<'_>, mode: Mode) -> Vec<u32> {
    if mode.is_unicode() {
        code_points(source).collect()
    } else {
        source.iter().map(u32::from).collect()
    }
}

fn compile(pattern: &[u32], mode: Mode) -> Result<regress::Regex, String> {
    let mut flags = regress::Flags::from(mode.text().as_str());
    flags.unicode |= flags.unicode_sets;
    super::outline::Outline::new(pattern, mode).check()?;
    regress::Regex::from_unicode(pattern.iter().copied(), flags).map_err(|error| error.text)
}

fn validate(source: Units<'_>, mode: Mode) -> Result<regress::Regex, String> {
    compile(&pattern_of(source, mode), mode).map_err(|problem| {
        format!("Invalid regular expression: /{source}/{}: {problem}", mode.text())
    })
}

/// Checks a literal, for the parser.
pub(crate) fn check_regexp(pattern: &str, flags: &str) -> Result<(), String> {
    validate(Units::Utf16(&pattern.encode_utf16().collect::<Vec<_>>()), Mode::parse(flags)?)
        .map(drop)
}

impl Program {
    /// The program for this text. One that is known to be valid is compiled when it is first used.
    pub fn get(cx: Cx, source: Gc<Str>, flags: Gc<Str>, is_valid: bool) -> Res<Gc<Program>> {
        static CACHE: CacheId = CacheId::new();
        let refuse =
            |problem: String| cx.throw_error::<()>(ErrorKind::Syntax, problem).unwrap_err();
        let mode = Mode::parse(&flags.to_string()).map_err(refuse)?;
        let cache = cx.cached_cell(&CACHE, || cx.alloc(Table::default()));
        let sibling = cache.get(source.into()).and_then(Value::cast::<Program>);
        if let Some(known) =
            std::iter::successors(sibling, |it| it.sibling).find(|it| it.mode.0 == mode.0)
        {
            return Ok(known);
        }
        let searching = OnceCell::new();
        if !is_valid {
            _ = searching.set(Some(validate(source.units(), mode).map_err(refuse)?));
        }
        let (outline, anchored) = Default::default();
        let program = cx.alloc(Program { source, mode, sibling, outline, searching, anchored });
        cx.heap().note_external(1024 + 32 * source.len());
        if cache.len() >= CACHED_PROGRAMS {
            cache.clear();
        }
        cache.insert(cx, source.into(), program.into()).map(|()| program)
    }

    fn outline(&self) -> &super::outline::Outline {
        let pattern = || pattern_of(self.source.units(), self.mode);
        self.outline.get_or_init(|| super::outline::Outline::new(&pattern(), self.mode))
    }

    /// The names of groups, with their numbers.
    pub fn names(&self) -> &[(String, usize)] {
        &self.outline().names
    }

    /// The first match from `start` on or, if `sticky`, at `start`.
    pub fn find(
        &self,
        cx: Cx,
        subject: Gc<Str>,
        start: usize,
        sticky: bool,
    ) -> Res<Option<Captures>> {
        let outline = self.outline();
        let anchors = sticky || outline.starts_at_start;
        // `regress` always searches. An empty last alternative stops it at the first position.
        let stops_early = anchors && !outline.has_numeric_escape_past_groups;
        let regex = if stops_early { &self.anchored } else { &self.searching }.get_or_init(|| {
            let mut pattern = pattern_of(self.source.units(), self.mode);
            pattern.extend("|()".chars().map(u32::from).filter(|_| stops_early));
            compile(&pattern, self.mode).ok()
        });
        let Some(regex) = regex else {
            return cx.throw_error(ErrorKind::Syntax, "Regular expression too large");
        };
        let found = with_wide(cx, subject, |units| match self.mode.is_unicode() {
            true => regex.find_from_utf16(units, start).next(),
            false => regex.find_from_ucs2(units, start).next(),
        });
        let Some(mut found) = found.filter(|found| !sticky || found.start() <= start) else {
            return Ok(None);
        };
        if stops_early && found.captures.pop().flatten().is_some() {
            return Ok(None);
        }
        let bounds = |group: Option<Range<usize>>| {
            group.map_or([Captures::NONE; 2], |range| [range.start as u32, range.end as u32])
        };
        Ok(Some(Captures(found.groups().flat_map(bounds).collect())))
    }
}

/// The last long one-byte subject, in the two-byte form that `regress` reads.
#[derive(Default)]
struct Widened(RefCell<Option<(Gc<Str>, Vec<u16>)>>);

heap_type!(Widened, "widened subject");

impl Trace for Widened {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.borrow().iter().for_each(|(subject, _)| subject.trace(tracer));
    }
}

fn with_wide<R>(cx: Cx, subject: Gc<Str>, work: impl FnOnce(&[u16]) -> R) -> R {
    static WIDENED: CacheId = CacheId::new();
    let widen = |bytes: &[u8]| bytes.iter().map(|&byte| u16::from(byte)).collect::<Vec<_>>();
    let widened = cx.cached_cell(&WIDENED, || cx.alloc(Widened::default()));
    let mut last = widened.0.borrow_mut();
    work(&match subject.units() {
        Units::Utf16(units) => Cow::Borrowed(units),
        Units::Latin1(bytes) if bytes.len() < 256 => Cow::Owned(widen(bytes)),
        Units::Latin1(bytes) => {
            // A tokeniser matches against ever shorter slices of one text.
            let offset = last.as_ref().and_then(|(whole, _)| match whole.units() {
                Units::Latin1(whole) => {
                    whole.element_offset(&bytes[0]).filter(|at| at + bytes.len() <= whole.len())
                }
                Units::Utf16(_) => None,
            });
            last.take_if(|_| offset.is_none());
            let (_, units) = last.get_or_insert_with(|| (subject, widen(bytes)));
            Cow::Borrowed(&units[offset.unwrap_or(0)..][..bytes.len()])
        }
    })
}
