//! `perigord repl`. The loop is a script, so that promises and timers run between entries.

use std::cell::RefCell;
use std::io::IsTerminal;

use perigord_native::{fault, stack, stdio};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{Config, Editor, Helper, highlight, hint, validate};

use super::run::{STACK, fail, status_of};
use crate::{Engine, Error, Result, Source, Value};

pub(super) fn run(extend: impl FnOnce(Engine) -> Engine) -> ! {
    let engine = extend(Engine::new());
    let config = Config::builder().auto_add_history(true).build();
    fault::report_with(super::faults::report);
    stack::with_stack(STACK, || {
        let editor = Editor::with_history(config, MemHistory::new());
        let editor = RefCell::new(editor.unwrap_or_else(|error| fail(&error.to_string())));
        let context = engine.context_builder().allow_all().build();
        let read = context.function(move |prompt: String, complete: Value| {
            read_line(&mut editor.borrow_mut(), &prompt, complete)
        });
        let source = Source::new("<repl>", include_str!("repl.js"));
        let result =
            context.export("readEditedLine", read).and_then(|()| context.run("js", &source));
        std::process::exit(status_of(result))
    })
}

/// A line with its ending, or an empty text after Ctrl-C, or `None` at the end of the input.
fn read_line(
    editor: &mut Editor<Names, MemHistory>,
    prompt: &str,
    complete: Value,
) -> Result<Option<String>> {
    stdio::flush().map_err(Error::new)?;
    editor.set_helper(Some(Names(complete)));
    match editor.readline(if std::io::stdin().is_terminal() { prompt } else { "" }) {
        Ok(line) => Ok(Some(line + "\n")),
        Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
        Err(ReadlineError::Eof) => Ok(None),
        Err(error) => Err(Error::new(format!("cannot read the input: {error}"))),
    }
}

/// The script's function from a path such as `Math.fl` to the names that could end it.
struct Names(Value);

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let is_in_name = |c: char| c.is_alphanumeric() || "_$".contains(c);
        let before = &line[..cursor];
        let path = &before[before.trim_end_matches(|c| is_in_name(c) || c == '.').len()..];
        let names = self.0.call((path,)).and_then(|names| names.to()).unwrap_or_default();
        Ok((before.trim_end_matches(is_in_name).len(), names))
    }
}

impl hint::Hinter for Names {
    type Hint = String;
}

impl highlight::Highlighter for Names {}
impl validate::Validator for Names {}
impl Helper for Names {}
