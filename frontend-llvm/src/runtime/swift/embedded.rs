//! The stand-in for Swift's runtime where none is installed: objects, reference counts, lazy
//! globals and the check for exclusive access.
//!
//! An object starts with its metadata and a count of the references beyond the first. A negative
//! count marks an object that is never freed, as it does in the objects that swiftc lays out.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use perigord_engine::raw::abi::Signature;

use super::traps;
use crate::native::address::Address;
use crate::native::{exceptions, signatures};

#[repr(C)]
struct Object {
    metadata: *const usize,
    extra_references: AtomicIsize,
}

const IMMORTAL: isize = isize::MIN / 2;

/// The value witnesses of a class reference. Only the layout at its end is ever read, since
/// calling a witness takes generic code, and that takes the real runtime.
static REFERENCE_WITNESSES: [usize; 11] = [0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 0x1000_0001_0007];

pub(super) fn symbol(name: &str) -> Option<usize> {
    let address = match name {
        "$sBoWV" => REFERENCE_WITNESSES.as_ptr().cast(),
        "swift_allocObject" => allocate_object as *const (),
        "swift_initStackObject" => initialise_on_stack as *const (),
        "swift_initStaticObject" => initialise_static as *const (),
        "swift_deallocObject" | "swift_deallocClassInstance" => libc::free as *const (),
        "swift_deallocUninitializedObject" | "swift_slowDealloc" => libc::free as *const (),
        "swift_slowAlloc" => allocate as *const (),
        "swift_retain" | "swift_nonatomic_retain" => retain as *const (),
        "swift_retainCount" => retain_count as *const (),
        "swift_tryRetain" => try_retain as *const (),
        "swift_retain_n" | "swift_nonatomic_retain_n" => retain_many as *const (),
        "swift_release" | "swift_nonatomic_release" => release as *const (),
        "swift_release_n" | "swift_nonatomic_release_n" => release_many as *const (),
        "swift_setDeallocating" => set_deallocating as *const (),
        "swift_isUniquelyReferenced_native" | "swift_isUniquelyReferenced_nonNull_native" => {
            is_unique as *const ()
        }
        "$ss17_assertionFailure__4file4line5flagss5NeverOs12StaticStringV_A2HSus6UInt32VtF"
        | "$ss18_fatalErrorMessage__4file4line5flagss5NeverOs12StaticStringV_A2HSus6UInt32VtF" => {
            fail as *const ()
        }
        "swift_once" => once as *const (),
        "swift_beginAccess" => begin_access as *const (),
        "swift_endAccess" => end_access as *const (),
        _ => return None,
    };
    Some(address as usize)
}

extern "C" fn allocate(size: usize, alignment_mask: usize) -> *mut u8 {
    // All ones asks for the default alignment.
    let alignment = alignment_mask.wrapping_add(1).max(16);
    // SAFETY: `memalign` checks its arguments.
    let memory = unsafe { libc::memalign(alignment, size.max(1)) };
    if memory.is_null() {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<Object>());
    }
    memory.cast()
}

unsafe extern "C" fn allocate_object(class: *const usize, size: usize, mask: usize) -> *mut Object {
    // SAFETY: swiftc counts the header in the size.
    unsafe { initialise_on_stack(class, allocate(size, mask).cast()) }
}

unsafe extern "C" fn initialise_on_stack(class: *const usize, object: *mut Object) -> *mut Object {
    // SAFETY: the caller gives room for an object.
    unsafe { object.write(Object { metadata: class, extra_references: AtomicIsize::new(0) }) };
    object
}

unsafe extern "C" fn initialise_static(class: *const usize, object: *mut Object) -> *mut Object {
    let header = Object { metadata: class, extra_references: AtomicIsize::new(IMMORTAL) };
    // SAFETY: the caller gives room for an object; threads that race write the same header.
    unsafe { object.write(header) };
    object
}

extern "C" fn retain(object: Option<&Object>) -> Option<&Object> {
    retain_many(object, 1)
}

extern "C" fn retain_many(object: Option<&Object>, count: u32) -> Option<&Object> {
    if let Some(references) = object.and_then(counted) {
        references.fetch_add(count as isize, Ordering::Relaxed);
    }
    object
}

extern "C" fn try_retain(object: &Object) -> Option<&Object> {
    let more = |count: isize| (count >= 0).then_some(count + 1);
    let references = &object.extra_references;
    references.fetch_update(Ordering::Relaxed, Ordering::Relaxed, more).ok().map(|_| object)
}

extern "C" fn retain_count(object: &Object) -> usize {
    (object.extra_references.load(Ordering::Relaxed) + 1) as usize
}

fn counted(object: &Object) -> Option<&AtomicIsize> {
    Some(&object.extra_references).filter(|count| count.load(Ordering::Relaxed) >= 0)
}

unsafe extern "C-unwind" fn release(object: *const Object) {
    // SAFETY: the caller's promise is the same.
    unsafe { release_many(object, 1) }
}

unsafe extern "C-unwind" fn release_many(object: *const Object, count: u32) {
    // SAFETY: the caller owns `count` references. Once they are the last, the count stays negative
    // while the destructor, which is two words before the metadata, runs.
    unsafe {
        if let Some(references) = object.as_ref().and_then(counted)
            && references.fetch_sub(count as isize, Ordering::AcqRel) < count as isize
        {
            exceptions::call_unwinding(
                *(*object).metadata.sub(2),
                destructor_signature(),
                object as u64,
            );
        }
    }
}

fn destructor_signature() -> &'static Signature {
    static SIGNATURE: std::sync::OnceLock<&Signature> = std::sync::OnceLock::new();
    SIGNATURE.get_or_init(signatures::of_swift_destructor)
}

extern "C" fn set_deallocating(object: &Object) {
    object.extra_references.store(IMMORTAL, Ordering::Relaxed);
}

extern "C" fn is_unique(object: Option<&Object>) -> bool {
    object.is_some_and(|object| object.extra_references.load(Ordering::Acquire) == 0)
}

/// How unoptimised code traps. A static string is an address, a length and flags.
extern "C-unwind" fn fail(
    kind: Address,
    kind_length: usize,
    _: u8,
    reason: Address,
    length: usize,
) -> ! {
    let text = |at: Address, length| String::from_utf8_lossy(at.bytes(length));
    traps::raise_trap(format!("{}: {}", text(kind, kind_length), text(reason, length)))
}

/// Compiled code itself tests the token for all ones, which means done.
unsafe extern "C-unwind" fn once(token: &AtomicUsize, initialiser: usize, context: u64) {
    const DONE: usize = usize::MAX;
    // SAFETY: it has no precondition.
    let this_thread = unsafe { libc::pthread_self() } as usize;
    loop {
        match token.compare_exchange(0, this_thread, Ordering::Acquire, Ordering::Acquire) {
            Ok(_) => break,
            Err(DONE) => return,
            Err(owner) if owner == this_thread => {
                traps::raise_trap("a global is used before its initialiser has finished".into())
            }
            Err(_) => std::thread::yield_now(),
        }
    }
    // SAFETY: swiftc passes a C function that takes the context.
    unsafe { exceptions::call_unwinding(initialiser, signatures::of_words(1), context) };
    token.store(DONE, Ordering::Release);
}

/// One link of the thread's list of accesses under way, laid out as the real runtime has it.
#[repr(C)]
struct Access {
    variable: usize,
    code: usize,
    /// The next link, plus [`MODIFIES`].
    next: usize,
}

const MODIFIES: usize = 1;

thread_local! {
    static ACCESSES: Cell<usize> = const { Cell::new(0) };
}

/// The word that holds the head of this thread's list of accesses.
pub(super) fn access_list() -> *mut usize {
    ACCESSES.with(Cell::as_ptr)
}

unsafe extern "C-unwind" fn begin_access(variable: usize, access: *mut Access, flags: usize) {
    const TRACKED: usize = 0x20;
    // SAFETY: an access stays in place from its beginning to its end, and only then is it listed.
    unsafe {
        let mut earlier = ACCESSES.get();
        while let Some(other) = ((earlier & !MODIFIES) as *const Access).as_ref() {
            if other.variable == variable && (flags | other.next) & MODIFIES != 0 {
                traps::raise_trap(format!(
                    "Simultaneous accesses to {variable:#x}, but modification requires exclusive access"
                ));
            }
            earlier = other.next;
        }
        if flags & TRACKED != 0 {
            let next = ACCESSES.replace(access as usize) | flags & MODIFIES;
            access.write(Access { variable, code: 0, next });
        }
    }
}

unsafe extern "C" fn end_access(access: *mut Access) {
    let mut link = access_list();
    // SAFETY: every listed access is still in place.
    unsafe {
        while let Some(listed) = ((*link & !MODIFIES) as *mut Access).as_mut() {
            if ptr::eq(listed, access) {
                *link = listed.next & !MODIFIES | *link & MODIFIES;
                return;
            }
            link = &raw mut listed.next;
        }
    }
}
