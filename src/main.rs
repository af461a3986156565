//! The `perigord` command.

#[allow(unsafe_code)]
mod threads {
    perigord_native::watch_threads!();
}

fn main() {
    threads::watch_threads();
    #[cfg(feature = "mimalloc")]
    set_up_mimalloc();
    perigord::cli::main(|engine| engine)
}

/// It replaces `malloc` for the whole process, since glibc's slows down once the compiler's thread
/// exists. Only the command may name it, or embedding programs would get it too.
#[cfg(feature = "mimalloc")]
#[allow(unsafe_code)]
fn set_up_mimalloc() {
    use libmimalloc_sys::{mi_any_heap_contains, mi_option_purge_delay, mi_option_set};
    perigord_native::interposing::OWNS_BLOCK.get_or_init(|| mi_any_heap_contains);
    // It keeps what is freed for a second, in which a guest can take its limit many times over.
    if std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"--max-heap")) {
        // SAFETY: this only stores the option's value, and any value is valid.
        unsafe { mi_option_set(mi_option_purge_delay, 0) };
    }
}
