//! Twig, the language that `docs/writing-a-language.md` builds, behind the whole `perigord` command.
//!
//! `cargo run --release --example twig -- --trace-jit examples/twig/fib.twig`

mod twig;

fn main() {
    perigord::cli::main(|engine| engine.with_language(twig::Twig))
}
