//! The standard library's collections, formatting and trait objects.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hint::black_box;
use std::rc::Rc;

/// Moves every block, so that one which the standard library allocated by itself cannot be freed.
struct Shifted;

#[global_allocator]
static ALLOCATOR: Shifted = Shifted;

fn padded(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size() + 4096, layout.align()).unwrap()
}

unsafe impl GlobalAlloc for Shifted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc(padded(layout)).add(4096) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block.sub(4096), padded(layout)) }
    }
}

fn main() {
    let mut counts = HashMap::new();
    for number in 0..5000_u64 {
        *counts.entry((number * number % 101).to_string()).or_insert(0) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    println!("{:?}", sorted.iter().take(5).collect::<Vec<_>>());
    let heap: BinaryHeap<_> = "pâté à la Périgord".chars().collect();
    println!("{}", String::from_iter(heap.into_sorted_vec()).to_uppercase());
    let mut queue = VecDeque::from_iter((0..20).map(|it| f64::from(it).sqrt()));
    queue.rotate_left(7);
    let things: Vec<Rc<dyn Debug>> = vec![Rc::new(queue.pop_front()), Rc::new((1_u8, "two", [3.0_f32; 2]))];
    println!("{things:#?}");
    let big = black_box(u128::MAX / 12345);
    println!("{big} {:?} {} {}", big.checked_mul(20000), big.isqrt(), big as f32);
    println!("{} {} {}", black_box(-1e9_f64) as u8, black_box(f32::NAN) as i16, black_box(1e40_f64) as i128);
    println!("{:?} {}", black_box(200_u8).cmp(&7), black_box(-100_i8).saturating_sub(100));
    #[cfg(target_arch = "x86_64")]
    let has_vectors = is_x86_feature_detected!("sse2");
    #[cfg(target_arch = "aarch64")]
    let has_vectors = std::arch::is_aarch64_feature_detected!("neon");
    println!("{} {has_vectors}", std::env::args().count());
    std::process::exit(3);
}
