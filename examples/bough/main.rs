//! Bough, the second language of `docs/writing-a-language.md`, behind the whole `perigord` command.
//!
//! `cargo run --release --example bough -- examples/bough/tour.bough`

mod bough;
#[path = "../twig/twig/mod.rs"]
mod twig;

fn main() {
    perigord::cli::main(|engine| engine.with_language(twig::Twig).with_language(bough::Bough))
}
