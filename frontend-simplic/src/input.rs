//! `read()`: decimal numbers from standard input, separated by any white space.

use std::cell::RefCell;
use std::collections::VecDeque;

use perigord_language::interop::{FailureKind, fail};
use perigord_language::{Env, Thread, Unwind};

/// The words of the last line that are still to be read.
#[derive(Default)]
struct Words(RefCell<VecDeque<String>>);

pub fn read(thread: &Thread) -> Result<i32, Unwind> {
    let words = &thread.state::<Words>().0;
    let word = loop {
        if let Some(word) = words.borrow_mut().pop_front() {
            break word;
        }
        let Some(line) = Env::of(thread).read_line() else {
            return Err(fail(
                thread,
                FailureKind::Other,
                "read() has reached the end of the input",
            ));
        };
        let line = line.trim_start_matches('\u{feff}');
        words.borrow_mut().extend(line.split_whitespace().map(str::to_owned));
    };
    word.parse().map_err(|_| {
        let message = format!("read() needs a decimal int, but the input has `{word}`");
        fail(thread, FailureKind::Range, message)
    })
}

pub fn unread_words(thread: &Thread) -> VecDeque<String> {
    thread.state::<Words>().0.borrow().clone()
}

pub fn put_back(thread: &Thread, words: VecDeque<String>) {
    thread.state::<Words>().0.replace(words);
}
