//! The library functions that never unwind or call back, and so need no trampoline.
#![allow(unsafe_code)]

use super::libraries::system_symbol;

const EXACT: &str = "malloc calloc realloc free aligned_alloc posix_memalign malloc_usable_size \
    memcmp bcmp memchr memrchr memcpy memmove memset strlen strnlen strcmp strncmp strchr strrchr \
    strcpy strncpy stpcpy strcat strspn strcspn strpbrk strstr strcasecmp strncasecmp tolower toupper \
    __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc rand random drand48 \
    swift_retain swift_retain_n swift_bridgeObjectRetain swift_bridgeObjectRetain_n \
    swift_allocObject swift_initStackObject swift_setDeallocating \
    swift_isUniquelyReferenced_native swift_isUniquelyReferenced_nonNull_native";
/// Each of these has a twin for `float`.
const MATHEMATICAL: &str = "sin cos tan asin acos atan atan2 sincos sinh cosh tanh exp exp2 expm1 \
    log log2 log10 log1p pow sqrt cbrt hypot fmod modf frexp ldexp round lround lrint fma";

/// Tells the compiler if the function of this name, at this address, is one of them.
pub(crate) fn note(name: &str, address: usize) {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    let is_listed = is_in(EXACT, name)
        || is_in(MATHEMATICAL, name)
        || name.strip_suffix('f').is_some_and(|stem| is_in(MATHEMATICAL, stem));
    if is_listed
        && !perigord_native::leaf::is_declared(address)
        && system_symbol(name) == Some(address)
    {
        // SAFETY: it is the system's function, and libraries are never closed.
        unsafe { perigord_native::leaf::declare(address) };
    }
}

/// Tells the compiler of a function of the runtime's own.
///
/// # Safety
/// It is not variadic, never unwinds and never calls a guest.
pub(crate) unsafe fn declare(address: usize) {
    // SAFETY: the caller's promise.
    unsafe { perigord_native::leaf::declare(address) }
}

/// Whether compiled code calls the function at this address directly.
pub(crate) fn is_leaf(address: usize) -> bool {
    perigord_native::leaf::is_declared(address)
}
