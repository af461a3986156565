//! Renders a Markdown document as HTML.
use library_drivers::{Checksum, Random};
use pulldown_cmark::{Options, Parser, html};

const ROUNDS: usize = 260;

fn main() {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let block = |_| {
        let (a, b, c) = (random.words(3), random.words(12), random.word());
        match random.below(8) {
            0 => format!("## {a}\n\n"),
            1 => format!("- {a}\n  1. {b}\n  2. ~~{c}~~\n- [x] {c}\n\n"),
            2 => format!("```{c}\nif a < b && c {{ {a} }}\n{b}\n```\n\n"),
            3 => format!("| {c} | n |\n|---|--:|\n| {a} | `{c}` |\n| {b} | 2 |\n\n"),
            4 => format!("> {b}\n> <b>{c}</b> &amp; \"{a}\"\n\n"),
            _ => format!("{b} *{a}* and **{c}**,\n{b} [{a}](/{c} \"{c}\") `{c}`.\n\n"),
        }
    };
    let text: String = (0..3000).map(block).collect();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for _ in 0..ROUNDS {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, options));
        checksum.fold_bytes(page.as_bytes());
    }
    checksum.print();
}
