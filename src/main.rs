//! The `perigord` command.

fn main() {
    perigord::cli::main(|engine| engine)
}
