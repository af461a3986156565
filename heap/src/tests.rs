use crate::*;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

struct Node {
    next: Slot,
    drops: Rc<Cell<usize>>,
}

heap_type!(Node, "node", [next]);
shaped_type!(struct Thing, "thing");

impl Drop for Node {
    fn drop(&mut self) {
        self.drops.set(self.drops.get() + 1);
    }
}

fn node(heap: &Heap, next: Value, drops: &Rc<Cell<usize>>) -> Gc<Node> {
    heap.alloc(Node { next: Slot::new(next), drops: drops.clone() })
}

fn collect(heap: &Heap, roots: &[Value]) {
    // SAFETY: each test passes all that it goes on to use.
    unsafe { heap.collect(|tracer| roots.trace(tracer)) }
}

/// The list of cells that have destructors counts as live. It starts with room for four.
const DROP_LIST: usize = 4 * 8;

fn new_heap() -> Heap {
    // SAFETY: each test gives its collections the values that it goes on to use.
    unsafe { Heap::new() }
}

#[test]
fn numbers_survive_boxing() {
    for x in
        [0.0, -0.0, 1.5, -1.0, 2147483648.0, f64::INFINITY, f64::NEG_INFINITY, f64::MIN_POSITIVE]
    {
        assert_eq!(Value::number(x).as_number().map(f64::to_bits), Some(x.to_bits()));
        assert!(!Value::double(x).is_cell());
    }
    assert_eq!(Value::number(-7.0).as_int(), Some(-7));
    assert!(Value::double(f64::from_bits(u64::MAX)).as_double().unwrap().is_nan());
}

#[test]
fn cycles_are_freed_and_roots_are_kept() {
    let (heap, drops) = (new_heap(), Rc::default());
    let first = node(&heap, Value::NULL, &drops);
    first.next.set(node(&heap, first.into(), &drops).into());
    let root = Root::new(&heap, first);
    collect(&heap, &[]);
    assert_eq!(drops.get(), 0);
    drop(root);
    collect(&heap, &[]);
    assert_eq!((drops.get(), heap.live_bytes()), (2, DROP_LIST));
    node(&heap, Value::NULL, &drops);
    drop(heap);
    assert_eq!(drops.get(), 3);
}

#[test]
fn interior_pointers_keep_cells_but_stale_ones_do_not() {
    let (heap, drops) = (new_heap(), Rc::default());
    let (kept, dead) = (node(&heap, Value::NULL, &drops), node(&heap, Value::NULL, &drops));
    let large = Buffer::new(&heap, 10_000, node(&heap, Value::NULL, &drops).into());
    let large: Gc<Buffer> = large;
    let mut words = vec![kept.address() + 12, large.address() + 50_000, 0, usize::MAX];
    for _ in 0..2 {
        // SAFETY: no cell is used afterwards.
        unsafe { heap.collect(|tracer| words.iter().for_each(|&word| tracer.word(word))) };
        assert_eq!(drops.get(), 1);
        words.extend([dead.address(), dead.address() + 3200]);
    }
    assert_eq!(
        heap.live_bytes(),
        2 * 32 + 80_024usize.next_multiple_of(cards::CARD_BYTES) + DROP_LIST
    );
}

#[test]
fn a_header_does_not_keep_the_buffer_before_it() {
    let (heap, drops) = (new_heap(), Rc::default());
    let first: Gc<Buffer> = Buffer::new(&heap, 1, node(&heap, Value::NULL, &drops).into());
    let second: Gc<Buffer> = Buffer::new(&heap, 1, Value::NULL);
    assert!(second.address() - first.address() <= 64);
    // SAFETY: no cell is used afterwards.
    unsafe { heap.collect(|tracer| tracer.word(second.address())) };
    assert_eq!(drops.get(), 0);
    // SAFETY: as above.
    unsafe { heap.collect(|tracer| tracer.header(second.address())) };
    assert_eq!(drops.get(), 1);
}

#[test]
fn survivors_of_every_size_keep_their_contents() {
    let heap = new_heap();
    let mut kept: Vec<Value> = Vec::new();
    for round in 0..20_000usize {
        let length = round * 7919 % 400;
        let buffer = Buffer::new(&heap, length, length as u64);
        if round % 13 == 0 {
            kept.push(buffer.into());
        }
        if round % 1500 == 0 {
            kept.drain(..kept.len() / 3);
            collect(&heap, &kept);
        }
    }
    for buffer in kept.iter().map(|value| value.cast::<Buffer<u64>>().unwrap()) {
        assert!(buffer.iter().all(|item| item.get() == buffer.len() as u64));
    }
}

#[test]
fn allocation_asks_for_a_collection() {
    let (word, heap) = (AtomicUsize::new(0), new_heap());
    // SAFETY: the word outlives the heap.
    unsafe { heap.set_poll_word(&word) };
    Buffer::new(&heap, 100, 0u8);
    assert_eq!(word.load(Ordering::Relaxed), 0);
    Buffer::new(&heap, 10 << 20, 0u8);
    assert_eq!(word.load(Ordering::Relaxed), usize::MAX);
    collect(&heap, &[]);
    assert!(!heap.wants_collection());
}

#[test]
fn live_code_hardly_puts_off_a_collection() {
    const MEGABYTE: usize = 1 << 20;
    for (report, is_due) in
        [(Tracer::external as fn(&mut Tracer, usize), false), (Tracer::external_code, true)]
    {
        let heap = new_heap();
        // SAFETY: the heap has no cells.
        unsafe { heap.collect(|tracer| report(tracer, 16 * MEGABYTE)) };
        heap.note_external(8 * MEGABYTE);
        assert_eq!((heap.live_bytes(), heap.wants_collection()), (16 * MEGABYTE, is_due));
    }
}

#[test]
fn ropes_slices_and_interning_agree_with_plain_text() {
    let heap = new_heap();
    heap.set_stress(true);
    let (mut string, mut text) = (Str::new(&heap, ""), String::new());
    for round in 0..200 {
        let piece = ["abc", "é", "a long piece of plain text", "π😀"]
            [round % if round < 100 { 3 } else { 4 }];
        let part = Str::new(&heap, piece);
        let (left, right) = if round % 5 == 0 { (part, string) } else { (string, part) };
        text.insert_str(if round % 5 == 0 { 0 } else { text.len() }, piece);
        string = Str::concat(&heap, left, right).unwrap();
        collect(&heap, &[string.into()]);
    }
    assert_eq!(string.to_string(), text);
    let slice = string.substring(&heap, 30..90);
    collect(&heap, &[slice.into()]);
    let expected: Vec<u16> = text.encode_utf16().skip(30).take(60).collect();
    assert_eq!(slice.interned(&heap), Str::intern_units(&heap, Units::Utf16(&expected)));
    collect(&heap, &[slice.into()]);
    assert_eq!(slice.units(), Units::Utf16(&expected));
}

#[test]
fn objects_built_alike_share_a_shape() {
    let heap = new_heap();
    let root = Shape::root::<Thing>(&heap, 0, Value::NULL, 1, 3);
    let build = |count: i32| {
        let thing = Thing::with_shape(&heap, root);
        (0..count).for_each(|n| {
            thing.add(&heap, Value::int(n), 0, Str::new(&heap, &format!("v{n}")).into())
        });
        thing
    };
    let (a, b, big) = (build(20), build(20), build(300));
    assert_eq!(a.shape(), b.shape());
    assert!(big.shape().is_unique() && !a.shape().is_unique());
    assert!((0..300).filter(|n| n % 3 != 0).all(|n| big.remove(&heap, Value::int(n))));
    heap.set_stress(true);
    collect(&heap, &[a.into(), big.into()]);
    for (thing, step, count) in [(a, 1, 20), (big, 3, 100)] {
        assert_eq!(thing.shape().properties().len(), count);
        for (property, n) in thing.shape().properties().into_iter().zip((0..).step_by(step)) {
            assert_eq!(thing.shape().lookup(Value::int(n)), Some(property));
            assert!(thing.slot(property.slot).get().cast::<Str>().unwrap().is(&format!("v{n}")));
        }
    }
}

#[test]
fn weak_entries_last_as_long_as_their_keys() {
    let (heap, drops) = (new_heap(), Rc::default());
    let [a, b, c] = [(); 3].map(|()| Value::from(node(&heap, Value::NULL, &drops)));
    let (table, weak) = (Ephemerons::new(&heap), WeakRef::new(&heap, c));
    table.insert(b, c);
    table.insert(a, b);
    collect(&heap, &[table.into(), weak.into(), a]);
    assert_eq!((drops.get(), weak.get()), (0, Some(c)));
    collect(&heap, &[table.into(), weak.into()]);
    assert_eq!((drops.get(), weak.get(), table.get(a)), (3, None, None));
}

/// A heap that is large enough for minor collections, and the buffer that makes it so.
fn heap_with_old_cells() -> (Heap, Gc<Buffer>) {
    let heap = new_heap();
    let old = Buffer::new(&heap, 1 << 18, Value::NULL);
    (heap, old)
}

fn collect_young(heap: &Heap, roots: &[Value]) {
    assert!(heap.nursery().is_some());
    // SAFETY: each test passes all that it goes on to use.
    unsafe { heap.collect_as_due(|tracer| roots.trace(tracer)) }
}

#[test]
fn a_minor_collection_keeps_what_old_cells_point_to() {
    let ((heap, large), drops) = (heap_with_old_cells(), Rc::default());
    let small: Gc<Buffer> = Buffer::new(&heap, 3, Value::NULL);
    let unbarriered = node(&heap, Value::NULL, &drops);
    let roots = [large.into(), small.into(), unbarriered.into()];
    collect(&heap, &roots);
    for slot in [&large[0], &large[200_000], &small[2], &unbarriered.next] {
        slot.set(node(&heap, node(&heap, Value::NULL, &drops).into(), &drops).into());
    }
    node(&heap, Value::NULL, &drops);
    collect_young(&heap, &roots);
    assert_eq!(drops.get(), 1);
}

#[test]
fn old_garbage_waits_for_a_major_collection() {
    let ((heap, large), drops) = (heap_with_old_cells(), Rc::default());
    collect(&heap, &[large.into()]);
    collect_young(&heap, &[large.into(), node(&heap, Value::NULL, &drops).into()]);
    collect_young(&heap, &[large.into()]);
    assert_eq!(drops.get(), 0);
    collect(&heap, &[large.into()]);
    assert_eq!(drops.get(), 1);
}
