//! What a later run needs to know of a valid source, to parse each function only when it first runs.
//!
//! It is a *stub* for each function's body: a few statements that use the variables around the function
//! as the body does. So the analysis of a text with stubs gives the scopes outside them as the whole text would.

use oxc_ast_visit::VisitMut;
use oxc_span::Span;

/// The functions' bodies, braces included, in the order of their starts.
#[derive(Default)]
pub(crate) struct Outline {
    bodies: Vec<(Span, Span)>,
    /// The second span of each is its statements here.
    stubs: String,
}

/// Part of a source, with stubs in place of the bodies that are directly in it.
pub(super) struct Skeleton {
    pub text: String,
    /// From each of these offsets on, the text is the source's from the second offset, up to the third.
    pieces: Vec<[u32; 3]>,
    last_used: usize,
}

impl Outline {
    pub(super) fn add(&mut self, body: Span, stub: &str) {
        self.bodies.push((body, Span::sized(self.stubs.len() as u32, stub.len() as u32)));
        self.stubs += stub;
    }

    pub fn encode(&self) -> Vec<u8> {
        let numbers = self
            .bodies
            .iter()
            .flat_map(|(body, stub)| [body.start, body.end, stub.start, stub.end]);
        let numbers = [self.bodies.len() as u32].into_iter().chain(numbers);
        numbers.flat_map(u32::to_le_bytes).chain(self.stubs.bytes()).collect()
    }

    pub fn decode(bytes: &[u8]) -> Option<Outline> {
        let (count, rest) = bytes.split_first_chunk()?;
        let (numbers, stubs) = rest.split_at_checked(16 * u32::from_le_bytes(*count) as usize)?;
        let spans = |numbers: &[[u8; 4]; 4]| {
            let [a, b, c, d] = numbers.map(u32::from_le_bytes);
            (Span::new(a, b), Span::new(c, d))
        };
        let bodies = numbers.as_chunks().0.as_chunks().0.iter().map(spans).collect();
        Some(Outline { bodies, stubs: String::from_utf8(stubs.into()).ok()? })
    }

    pub(super) fn has_stub_for(&self, body: Span) -> bool {
        self.bodies.binary_search_by_key(&body.start, |it| it.0.start).is_ok()
    }

    /// That of a part of the source, between two texts that it lacks.
    pub(super) fn skeleton(
        &self,
        source: &str,
        part: Span,
        (before, after): (&str, &str),
    ) -> Skeleton {
        let mut skeleton = Skeleton { text: String::new(), pieces: Vec::new(), last_used: 0 };
        skeleton.add(before, Span::empty(part.start));
        let (mut at, mut rest) = (part.start, &self.bodies[..]);
        loop {
            rest = &rest[rest.partition_point(|it| it.0.start <= at)..];
            let Some(&(body, stub)) = rest.first().filter(|it| it.0.start < part.end) else {
                break;
            };
            let (opening, inside) = (Span::new(at, body.start + 1), body.shrink(1));
            skeleton.add(opening.source_text(source), opening);
            skeleton.add(stub.source_text(&self.stubs), inside);
            at = inside.end;
        }
        skeleton.add(Span::new(at, part.end).source_text(source), Span::new(at, part.end));
        skeleton.add(after, Span::empty(part.end));
        skeleton
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.bodies[..]) + self.stubs.len()
    }
}

impl Skeleton {
    fn add(&mut self, text: &str, original: Span) {
        self.pieces.push([self.text.len() as u32, original.start, original.end]);
        self.text += text;
    }

    fn offset_in_source(&mut self, offset: u32) -> u32 {
        let (pieces, last) = (&self.pieces, self.last_used);
        if offset < pieces[last][0] || pieces.get(last + 1).is_some_and(|next| offset >= next[0]) {
            self.last_used = pieces.partition_point(|piece| piece[0] <= offset) - 1;
        }
        let [start, original, end] = pieces[self.last_used];
        (original + (offset - start)).min(end)
    }
}

/// Moves what has been parsed from it to its place in the source.
impl VisitMut<'_> for Skeleton {
    fn visit_span(&mut self, span: &mut Span) {
        *span = Span::new(self.offset_in_source(span.start), self.offset_in_source(span.end));
    }
}
