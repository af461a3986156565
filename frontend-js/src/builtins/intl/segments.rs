//! What `Intl.Segmenter.prototype.segment` gives, and its iterator.

use super::intl_units;
use crate::builtins::iterator::ITERATOR_PROTOTYPE;
use crate::builtins::support::{record, this_data};
use crate::objects::text::substring;
use crate::prelude::*;
use perigord_intl::Segmenter;

struct Segments {
    text: Gc<Str>,
    boundaries: Vec<usize>,
}

heap_type!(Segments, "segments");
saved!(Segments, "segments", { text, boundaries });
root!("%SegmentsPrototype%", SEGMENTS_PROTOTYPE);

impl Trace for Segments {
    fn trace(&self, tracer: &mut Tracer) {
        self.text.trace(tracer);
        tracer.external(size_of_val(&*self.boundaries));
    }
}

impl Segments {
    fn nth(&self, cx: Cx, position: usize) -> Option<Value> {
        let &[start, end] = self.boundaries.get(position..)?.first_chunk()?;
        let segment = substring(cx, self.text, start..end);
        Some(
            record(
                cx,
                &[("segment", segment), ("index", start.into()), ("input", self.text.into())],
            )
            .into(),
        )
    }
}

struct Cursor {
    segments: Gc<Segments>,
    position: Cell<usize>,
}

heap_type!(Cursor, "segment iterator", [segments]);
saved!(Cursor, "segment iterator", { segments, position });
root!("%SegmentIteratorPrototype%", CURSOR_PROTOTYPE);

pub(super) fn segments(cx: Cx, segmenter: &Segmenter, text: Gc<Str>) -> Value {
    checkpoint_for(text.len() * size_of::<usize>());
    let boundaries = segmenter.boundaries(intl_units(text.units()));
    cx.heap().note_external(size_of_val(&*boundaries));
    cx.data_object(SEGMENTS_PROTOTYPE.get(cx), Segments { text, boundaries }).into()
}

static SEGMENTS_PROTOTYPE: Intrinsic = Intrinsic::plain(&[
    Member::method("containing", 1, |cx, args| {
        let (segments, index) = (this_data::<Segments>(cx, args)?, args.at(0).to_integer(cx)?);
        let before = segments.boundaries.partition_point(|&start| start as f64 <= index);
        Ok(before.checked_sub(1).and_then(|it| segments.nth(cx, it)).unwrap_or_default())
    }),
    Member::method("[Symbol.iterator]", 0, |cx, args| {
        let cursor = Cursor { segments: this_data(cx, args)?, position: Cell::new(0) };
        Ok(cx.data_object(CURSOR_PROTOTYPE.get(cx), cursor).into())
    })
    .under(&symbols::ITERATOR),
]);

static CURSOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE).with(&[
    Member::method("next", 0, |cx, args| {
        let cursor = this_data::<Cursor>(cx, args)?;
        let segment = cursor.segments.nth(cx, cursor.position.get());
        cursor.position.update(|it| it + usize::from(segment.is_some()));
        Ok(cx.iterator_result(segment.unwrap_or_default(), segment.is_none()))
    }),
    Member::tag("Segmenter String Iterator"),
]);
