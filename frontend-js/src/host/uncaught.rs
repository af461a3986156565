//! Shows an exception that nothing has caught.

use super::inspect::inspect;
use crate::objects::errors::{Origin, last_throw};
use crate::prelude::*;
use perigord_engine::StackTrace;

/// The place and the text of the first frame that is in a file.
fn excerpt(trace: &StackTrace) -> Option<String> {
    trace.frames().into_iter().filter_map(|frame| frame.location).find_map(|place| {
        let text = std::fs::read_to_string(&*place.file).ok()?;
        let line = text
            .trim_start_matches('\u{FEFF}')
            .lines()
            .nth((place.line as usize).checked_sub(1)?)?;
        // A minified line is shown only around the place.
        let skipped = (place.column as usize).saturating_sub(100);
        let shown: String = line.chars().skip(skipped).take(200).collect();
        let before = shown.chars().take((place.column as usize).saturating_sub(skipped + 1));
        let indent: String = before.map(|c| if c == '\t' { c } else { ' ' }).collect();
        Some(format!("{}:{}\n{shown}\n{indent}^\n\n", place.file, place.line))
    })
}

/// Prints an exception that has ended the program: its source line, then itself with its stack.
pub(crate) fn report_uncaught(cx: Cx, thrown: Value) -> Res<()> {
    let last = last_throw(cx, thrown);
    let trace = interop::exception(cx.thread, thrown)
        .map(|info| info.trace)
        .or(last.map(|last| last.trace.clone()));
    let is_error = thrown.data::<Origin>().is_some();
    let text =
        inspect(cx, thrown).or_else(|unwind| cx.catch(unwind).map(|_| thrown.describe(cx)))?;
    // An error from before anything ran, such as a syntax error, shows its own place.
    let text = if is_error && trace.as_ref().is_some_and(|trace| trace.frames().is_empty()) {
        thrown.describe(cx)
    } else {
        text
    };
    let (excerpt, stack) = trace
        .map(|trace| (excerpt(&trace).unwrap_or_default(), trace.to_string()))
        .unwrap_or_default();
    let report = if is_error {
        format!("{excerpt}{text}\n")
    } else {
        format!("{excerpt}Uncaught {text}{stack}\n")
    };
    Env::of(cx.thread).write_err(report.as_bytes());
    Ok(())
}
