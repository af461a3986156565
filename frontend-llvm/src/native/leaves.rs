//! The library functions that never unwind or call back, and so need no trampoline.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use foldhash::HashSet;

use super::libraries::system_symbol;

const EXACT: &str = "malloc calloc realloc free aligned_alloc posix_memalign malloc_usable_size \
    memcmp bcmp memchr memrchr memcpy memmove memset strlen strnlen strcmp strncmp strchr strrchr \
    strcpy strncpy stpcpy strcat strspn strcspn strpbrk strstr strcasecmp strncasecmp tolower toupper \
    __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc rand random drand48 \
    strncat strtok strtok_r memmem wcslen strtol strtoul strtoll strtoull strtod strtof atoi atol lrand48 \
    pthread_self pthread_getspecific pthread_mutex_unlock _ZSt11_Hash_bytesPKvmm \
    _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base \
    _ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base \
    _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_ \
    _ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_ \
    _ZNSt8__detail15_List_node_base7_M_hookEPS0_ _ZNSt8__detail15_List_node_base9_M_unhookEv \
    _ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_ \
    _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm \
    _ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEPKc \
    _ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4findEcm \
    _ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4findEPKcmm \
    swift_retain swift_retain_n swift_bridgeObjectRetain swift_bridgeObjectRetain_n \
    swift_allocObject swift_initStackObject swift_setDeallocating swift_deallocClassInstance swift_deallocObject \
    swift_isUniquelyReferenced_native swift_isUniquelyReferenced_nonNull_native";
/// Each of these has a twin for `float`.
const MATHEMATICAL: &str = "sin cos tan asin acos atan atan2 sincos sinh cosh tanh exp exp2 expm1 \
    log log2 log10 log1p pow sqrt cbrt hypot fmod modf frexp ldexp round lround lrint fma \
    asinh acosh atanh erf erfc tgamma lgamma exp10 remainder scalbn";

/// Tells the compiler if the function of this name, at this address, is one of them.
pub(crate) fn note(name: &str, address: usize) {
    static NAMES: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let twins =
            MATHEMATICAL.split_whitespace().flat_map(|it| [it.to_owned(), format!("{it}f")]);
        EXACT.split_whitespace().map(str::to_owned).chain(twins).collect()
    });
    if NAMES.contains(name)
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
