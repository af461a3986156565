//! The `perigord` command.

// Replaces `malloc` for the whole process. glibc's slows down once the compiler's thread exists.
#[cfg(feature = "mimalloc")]
use libmimalloc_sys as _;

fn main() {
    perigord::cli::main(|engine| engine)
}
