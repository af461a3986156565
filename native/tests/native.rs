//! Calls in both directions, against code that clang built.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::process::Command;
use std::rc::Rc;
use std::sync::LazyLock;

use perigord_native::abi::Kind::{F32, F64, I32, I64};
use perigord_native::abi::{Convention, Parameter, Part, Signature, VaList, classify};
use perigord_native::compiled::{self, Anchor, Pair};
use perigord_native::memory::{CodeBlock, Mapping};
use perigord_native::region::Region;
use perigord_native::stub::{self, Leave};
use perigord_native::{Caught, OwnException, call, stack};

const WORD: Part = Part::Scalar(I64);
const IS_X86: bool = cfg!(target_arch = "x86_64");

fn peer(name: &CStr) -> usize {
    static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/libpeer.so");
        let flags = ["-O1", "-shared", "-fPIC", "tests/peer.cpp", "-o", path];
        assert!(Command::new("clang++-19").args(flags).status().expect("clang++-19").success());
        unsafe { libc::dlopen(CString::new(path).unwrap().as_ptr(), libc::RTLD_NOW) as usize }
    });
    let address = unsafe { libc::dlsym(*LIBRARY as _, name.as_ptr()) } as usize;
    assert_ne!(address, 0, "{name:?}");
    address
}

fn try_call(target: usize, signature: &Signature, args: &[u64]) -> Result<Vec<u64>, Caught> {
    let mut results = vec![0; signature.results.len()];
    unsafe { call(target, signature, args, &mut results) }.map(|()| results)
}

fn stub(signature: &'static Signature, f: impl Fn(&[u64], &mut [u64]) -> Leave + 'static) -> u64 {
    type Closure = Box<dyn Fn(&[u64], &mut [u64]) -> Leave>;
    let region = Box::leak(Box::new(Region::reserve(0, 1, None).unwrap()));
    let payload = Box::into_raw(Box::new(Box::new(f) as Closure)) as usize;
    unsafe {
        stub::write(region.stub(0), payload, signature, |payload, args, results| {
            (*(payload as *const Closure))(args, results)
        });
    }
    region.stub(0) as u64
}

/// Has `caller` call a stub that passes its cells on to `callee`: both directions in one go.
fn through_stub(caller: &CStr, callee: &CStr, signature: &'static Signature, result: Part) -> u64 {
    let callee = peer(callee);
    let stub = stub(signature, move |args, results| {
        results.copy_from_slice(&try_call(callee, signature, args).unwrap());
        Leave::Return
    });
    let outer = classify(Convention::C, &[Parameter::Value(WORD)], &[result], false).unwrap();
    try_call(peer(caller), outer, &[stub]).unwrap()[0]
}

#[test]
fn scalars_fill_the_registers_and_then_the_stack() {
    let signature = Signature::c(&[I32, F64, I64, F32, I64, I64, I64, I64, I64, I32], Some(F64));
    let sum = through_stub(c"call_many", c"many", signature, Part::Scalar(F64));
    assert_eq!(f64::from_bits(sum), 186.0);
    assert_eq!(signature.plain().is_none(), IS_X86);
}

#[test]
fn large_structs_travel_in_memory() {
    // On aarch64 the caller makes the copy, and passes its address.
    let copy = Parameter::ByVal { size: 40, align: 8 };
    let params = [Parameter::StructReturn, if IS_X86 { copy } else { Parameter::Value(WORD) }];
    let signature = classify(Convention::C, &params, &[], false).unwrap();
    assert_eq!(through_stub(c"call_reverse", c"reverse", signature, WORD), 4);
    let fit = |count| classify(Convention::C, &[], &vec![WORD; count], false).is_some();
    assert_eq!((1..).find(|&count| !fit(count)), Some(if IS_X86 { 4 } else { 9 }));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn long_doubles_return_on_the_x87_stack() {
    let signature = classify(Convention::C, &[Parameter::Value(Part::X87)], &[Part::X87], false);
    // More calls than the x87 stack has registers, to show that none is left behind.
    for _ in 0..10 {
        let half = through_stub(c"call_halve", c"halve", signature.unwrap(), Part::Scalar(F64));
        assert_eq!(f64::from_bits(half), 3.5);
    }
}

#[test]
fn swift_passes_self_and_error_in_their_own_registers() {
    let params = [Parameter::Value(WORD), Parameter::SwiftSelf, Parameter::SwiftError];
    let signature = classify(Convention::Swift, &params, &[WORD; 4], false).unwrap();
    assert_eq!(through_stub(c"call_method", c"method", signature, WORD), 427);

    let this = &raw const *Box::leak(Box::new(5_u64)) as u64;
    let results = try_call(peer(c"method"), signature, &[-2_i64 as u64, this, 0]).unwrap();
    assert_eq!(results, [-2_i64 as u64, 5, 3, -10_i64 as u64, this]);

    let throwing = stub(signature, |args, results| {
        results.copy_from_slice(&[1, 0, 0, 2, args[1]]);
        Leave::Return
    });
    let outer = Signature::c(&[I64], Some(I64));
    assert_eq!(try_call(peer(c"call_method"), outer, &[throwing]), Ok(vec![1021]));
}

#[test]
fn a_variadic_stub_makes_a_va_list() {
    unsafe extern "C" {
        fn vsnprintf(to: *mut c_char, size: usize, format: u64, list: *mut VaList) -> c_int;
    }
    let signature = classify(Convention::C, &[Parameter::Value(WORD)], &[WORD], true).unwrap();
    let printed = Rc::new(Cell::new([0; 64]));
    let out = printed.clone();
    let printf = stub(signature, move |args, _| {
        let mut list = VaList::after_words(Convention::C, 1, args[1], args[2]);
        unsafe { vsnprintf(out.as_ptr().cast(), 64, args[0], &mut list) };
        Leave::Return
    });
    try_call(peer(c"call_variadic"), Signature::c(&[I64], None), &[printf]).unwrap();
    assert_eq!(CStr::from_bytes_until_nul(&printed.get()), Ok(c"1 2.5 three 4 5 6 7"));
}

#[test]
fn an_exception_is_caught_and_raised_again() {
    let nothing = Signature::c(&[], None);
    let relay = stub(nothing, move |_, _| {
        let caught = try_call(peer(c"thrower"), nothing, &[]).unwrap_err();
        assert_eq!(&unsafe { caught.class() }[4..7], b"C++");
        Leave::Raise(caught.0)
    });
    let result = try_call(peer(c"catcher"), Signature::c(&[I64], Some(I32)), &[relay]);
    assert_eq!(result, Ok(vec![b't'.into()]));
}

#[test]
fn our_exception_runs_native_destructors_and_keeps_its_payload() {
    let payload = Rc::new("payload");
    let thrown = payload.clone();
    let raise = stub(Signature::c(&[], None), move |_, _| {
        Leave::Raise(OwnException::wrap(Box::new(thrown.clone())))
    });
    let mut destroyed = 0;
    let args = [raise, &raw mut destroyed as u64];
    let caught = try_call(peer(c"cleans_up"), Signature::c(&[I64, I64], None), &args).unwrap_err();
    let back = unsafe { OwnException::unwrap(caught.0) }.unwrap();
    assert_eq!(**back.downcast::<Rc<&str>>().unwrap(), "payload");
    assert_eq!(destroyed, 1);

    let swallowed = try_call(peer(c"catcher"), Signature::c(&[I64], Some(I32)), &[raise]);
    assert_eq!(swallowed, Ok(vec![u32::MAX.into()]));
    assert_eq!(Rc::strong_count(&payload), 2);
}

#[test]
fn tail_calls_between_stubs_take_no_stack() {
    let signature =
        classify(Convention::SwiftTail, &[Parameter::Value(WORD); 9], &[WORD], false).unwrap();
    let (own, next) = (Rc::new(Cell::new(0)), Cell::new([0; 9]));
    let target = own.clone();
    own.set(stub(signature, move |args, results| {
        if args[8] == 0 {
            results[0] = args[7];
            return Leave::Return;
        }
        next.set([0, 0, 0, 0, 0, 0, 0, args[7] + 2, args[8] - 1]);
        Leave::TailCall { target: target.get() as usize, signature, args: next.as_ptr().cast() }
    }));
    let args = [0, 0, 0, 0, 0, 0, 0, 0, 1_000_000];
    assert_eq!(try_call(own.get() as usize, signature, &args), Ok(vec![2_000_000]));
    assert_eq!(unsafe { stub::recognise(own.get() as usize) }.unwrap().1, signature);
    assert!(unsafe { stub::recognise(peer(c"many")) }.is_none());
}

#[test]
fn trampolines_link_their_frames_and_catch_unwinds() {
    extern "C" fn add(anchor: &Anchor, a: u64, b: u64, c: u64) -> Pair {
        Pair { value: a + b + c, status: (!anchor.top.get().is_null()).into() }
    }
    let anchor = Anchor::default();
    let args = [add as *const () as u64, 1, 2, 3, 0, 0];
    let pair = unsafe { compiled::enter(&anchor, compiled::runtime_call_address(), args) };
    assert_eq!(pair, Pair { value: 6, status: 1 });

    anchor.callee.set(peer(c"thrower"));
    unsafe { compiled::enter(&anchor, compiled::plain_native_call_address(), [0; 6]) };
    assert_eq!(&unsafe { Caught(anchor.caught.get()).class() }[4..7], b"C++");
    assert!(anchor.top.get().is_null());
}

#[test]
fn code_runs_and_its_memory_is_reused() {
    let returning = |value: u8| match IS_X86 {
        true => CodeBlock::new(&[0xb8, value, 0, 0, 0, 0xc3]).unwrap(),
        false => {
            CodeBlock::new(&(0xd65f_03c0_5280_0000 | u64::from(value) << 5).to_le_bytes()).unwrap()
        }
    };
    let first = returning(7).start();
    for value in 0..=255 {
        let block = returning(value);
        assert_eq!(block.start(), first);
        assert_eq!(try_call(first, Signature::c(&[], Some(I32)), &[]), Ok(vec![value.into()]));
    }
}

#[test]
fn regions_and_mappings_refuse_what_cannot_work() {
    assert!(Region::reserve(1 << 31, 1, None).unwrap_err().to_string().contains("2 GB"));
    let taken = Mapping::reserve(4096).unwrap();
    assert!(Mapping::reserve_at(taken.start() as usize, 4096).is_err());
}

#[test]
fn a_fresh_stack_is_deep_and_passes_panics_on() {
    fn descend(until: usize) -> usize {
        let pad = std::hint::black_box([1_u8; 1024]);
        if stack::pointer() < until { 0 } else { descend(until) + usize::from(pad[9]) }
    }
    let outer = stack::bounds();
    assert!(stack::with_stack(32 << 20, || descend(stack::bounds().start + 8192)) > 10_000);
    assert!(std::panic::catch_unwind(|| stack::with_stack(1 << 20, || panic!("inside"))).is_err());
    assert_eq!(stack::bounds(), outer);
}

#[test]
fn an_idle_copy_ends_if_another_thread_held_its_lock() {
    use std::io::Read;
    use std::os::fd::AsFd;

    let (lock, (mut reader, writer)) = (std::sync::Mutex::new(()), std::io::pipe().unwrap());
    let _held = lock.lock().unwrap();
    let work = || {
        // SAFETY: the kept descriptor becomes the fourth.
        let say = |text: &str| unsafe { libc::write(3, text.as_ptr().cast(), text.len()) };
        std::thread::sleep(std::time::Duration::from_millis(500));
        say("slept");
        drop(lock.lock());
        say(", locked");
    };
    // SAFETY: it uses only the pipe and the lock.
    unsafe { perigord_native::exiting::when_idle(writer.as_fd(), work) };
    drop(writer);
    let mut said = String::new();
    reader.read_to_string(&mut said).unwrap();
    assert_eq!(said, "slept");
}
