//! Panics that are caught, cross threads and end the program, running destructors on the way.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, mpsc};
use std::{panic, thread};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {} {}", self.0, thread::panicking());
    }
}

thread_local!(static OWN: RefCell<Vec<Noisy>> = const { RefCell::new(Vec::new()) });

fn descend(depth: usize) -> usize {
    let _noisy = Noisy("level");
    if depth == 0 { [1, 2][std::hint::black_box(2)] } else { descend(depth - 1) + 1 }
}

fn main() {
    panic::set_hook(Box::new(|information| println!("hook: {:?}", information.payload_as_str())));
    for _ in 0..3 {
        println!("{}", panic::catch_unwind(|| descend(2)).is_err());
    }
    let (shared, (sender, receiver)) = (Arc::new(Mutex::new(0)), mpsc::channel());
    let held = shared.clone();
    let worker = thread::spawn(move || {
        OWN.with_borrow_mut(|own| own.push(Noisy("thread-local")));
        (0..1000).for_each(|number| sender.send(number).unwrap());
        let _guard = held.lock();
        panic::panic_any(42_i32)
    });
    let sum: i32 = receiver.iter().sum();
    println!("{sum} {:?} {}", worker.join().unwrap_err().downcast_ref::<i32>(), shared.is_poisoned());
    let _noisy = Noisy("main");
    descend(1);
}
