//! Errors in a source, shown with the lines that they are about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::interop::{FailureKind, fail};
use crate::{AsThread, Inside, Source, Unwind};

/// One thing that is wrong with a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    span: Range<usize>,
    message: String,
}

impl Diagnostic {
    /// An error about these bytes of [`Source::text`].
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span, message: message.into() }
    }

    /// The bytes that it is about.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    fn render(&self, source: &Source) -> String {
        let (number, line, bytes) = source.line_at(self.span.start);
        let text = String::from_utf8_lossy(bytes);
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(line.start));
        let span = within(self.span.start)..within(self.span.end.max(self.span.start));
        let snippet = Snippet::source(&*text).line_start(number).path(source.name());
        let snippet = snippet.annotation(AnnotationKind::Primary.span(span));
        Renderer::plain().render(&[Level::ERROR.primary_title(&self.message).element(snippet)])
    }
}

impl Source {
    /// Throws a syntax error that reports all the diagnostics.
    pub fn reject(
        &self,
        thread: &impl AsThread,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Unwind {
        let reports: Vec<_> = diagnostics.into_iter().map(|it| it.render(self)).collect();
        let thread = thread.as_thread(Inside(()));
        // Whoever shows the error gives it a heading of its own.
        fail(thread, FailureKind::Syntax, reports.join("\n\n").trim_start_matches("error: "))
    }
}
