//! Crossbeam's and parking_lot's structures under contention. Each total is known beforehand.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{scope, yield_now};

use crossbeam::atomic::AtomicCell;
use crossbeam::deque::Worker;
use crossbeam::queue::{ArrayQueue, SegQueue};
use parking_lot::{Condvar, Mutex, RwLock};

const ITEMS: u64 = 10_000;

/// Gives the sum of what two threads give.
fn on_two_threads(work: impl Fn(u64) -> u64 + Sync) -> u64 {
    scope(|threads| {
        let other = threads.spawn(|| work(1));
        work(0) + other.join().unwrap()
    })
}

/// A value this wide is kept under a seqlock. Gives how many reads were torn.
#[inline(never)]
fn hot_cell(cell: &AtomicCell<[u64; 4]>, is_done: &AtomicBool, side: u64) -> u64 {
    if side == 1 {
        (0..).take_while(|_| !is_done.load(Relaxed)).for_each(|n| cell.store([n; 4]));
        return 0;
    }
    let torn = (0..10 * ITEMS).map(|_| cell.load()).filter(|it| *it != [it[0]; 4]).count();
    is_done.store(true, Relaxed);
    torn as u64
}

#[inline(never)]
fn hot_queues(bounded: &ArrayQueue<u64>, growing: &SegQueue<u64>, n: u64) -> u64 {
    bounded.push(n).unwrap();
    growing.push(bounded.pop().unwrap());
    growing.pop().unwrap()
}

/// Gives the sum of what is stolen and what is left.
#[inline(never)]
fn hot_deque() -> u64 {
    let (worker, is_done) = (Worker::new_lifo(), AtomicBool::new(false));
    let (stealer, stolen) = (worker.stealer(), AtomicU64::new(0));
    let mut own = 0;
    scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Relaxed) {
                let item = stealer.steal().success();
                item.map_or_else(yield_now, |item| _ = stolen.fetch_add(item, Relaxed));
            }
        });
        for n in 0..ITEMS {
            worker.push(n);
            own += if n % 3 == 0 { worker.pop().unwrap_or(0) } else { 0 };
        }
        own += std::iter::from_fn(|| worker.pop()).sum::<u64>();
        is_done.store(true, Relaxed);
    });
    own + stolen.into_inner()
}

#[inline(never)]
fn hot_locks(count: &Mutex<u64>, pair: &RwLock<(u64, u64)>, n: u64) -> u64 {
    *count.lock() += 1;
    if n % 8 == 0 {
        *pair.write() = (n, n);
    }
    let pair = pair.read();
    u64::from(pair.0 != pair.1)
}

#[inline(never)]
fn hot_turn(turn: &Mutex<u64>, changed: &Condvar, side: u64) -> u64 {
    let mut turn = turn.lock();
    changed.wait_while(&mut turn, |turn| *turn % 2 != side);
    *turn += 1;
    changed.notify_one();
    *turn
}

fn main() {
    let (cell, is_done) = (AtomicCell::new([0; 4]), AtomicBool::new(false));
    println!("torn: {}", on_two_threads(|side| hot_cell(&cell, &is_done, side)));

    let (bounded, growing) = (ArrayQueue::new(4), SegQueue::new());
    let passed = on_two_threads(|_| (0..ITEMS).map(|n| hot_queues(&bounded, &growing, n)).sum());
    println!("queues: {passed}\ndeque: {}", hot_deque());

    let (sender, receiver) = crossbeam::channel::bounded(256);
    let in_order = on_two_threads(|side| match side {
        0 => (0..ITEMS).filter(|&n| receiver.recv() == Ok(n)).count() as u64,
        _ => (0..ITEMS).filter(|&n| sender.send(n).is_err()).count() as u64,
    });
    println!("channel: {in_order}");

    let (count, pair) = (Mutex::new(0), RwLock::new((0, 0)));
    let torn = on_two_threads(|_| (0..ITEMS).map(|n| hot_locks(&count, &pair, n)).sum());
    println!("locks: {} {torn}", count.into_inner());

    let (turn, changed) = (Mutex::new(0), Condvar::new());
    let turns = on_two_threads(|side| (0..200).map(|_| hot_turn(&turn, &changed, side)).sum());
    println!("turns: {turns}");
}
