//! The safe steps on objects, as a language's inline cache would use them.

use perigord_ast::{Function, Machine, Objects, Type};
use perigord_heap::{Buffer, Shape, Shaped, Value, shaped_type};

shaped_type!(struct Thing, "thing");

#[test]
fn slots_and_elements_agree_with_the_heap() {
    for (thread, _compilations) in super::tiers(2) {
        let heap = thread.heap();
        let root = Shape::root::<Thing>(heap, 0, Value::NULL, 0, 1);
        let (thing, small) =
            (Thing::with_shape(heap, root), root.with_property(heap, Value::int(0), 0).unwrap());
        (0..3).for_each(|n| thing.add(heap, Value::int(n), 0, Value::int(10 + n)));
        thing.set_elements(Buffer::from_slice(heap, &[Value::TRUE, Value::FALSE]));

        // Moves an element to slot 2, that to slot 0, and that to a new object.
        let function = Function::new(&thread, "rotate", &[Type::Value; 2], &[Type::Value]);
        function.pin(&thread);
        let defined = function.define(|b| {
            b.guard_type::<Thing>(b.parameter(0).typed()).unwrap();
            let object = b.guard_shape(b.parameter(0).typed(), thing.shape()).unwrap();
            let (index, elements) =
                (b.guard_int(b.parameter(1).typed()).unwrap(), b.elements_of(object));
            let (item, first, last) = (
                b.load_item(elements, index).unwrap(),
                b.load_slot(object, 0),
                b.load_slot(object, 2),
            );
            b.store_slot(object, 2, item);
            b.store_slot(object, 0, last);
            b.store_item(elements, index, first).unwrap();
            let made = b.new_shaped(small, &[first]);
            b.ret(&[made.into()]);
        });
        defined.unwrap();

        let ring = [Value::int(10), Value::int(12), Value::FALSE];
        for round in 0..9 {
            let made = thread
                .call(&function, &[thing.into(), Value::int(1)])
                .unwrap()
                .cast::<Thing>()
                .unwrap();
            assert_eq!((made.shape(), made.slot(0).get()), (small, ring[round % 3]));
        }
        assert_eq!(thing.slot(1).get(), Value::int(11));
        for wrong in
            [[thing.into(), Value::int(2)], [Thing::with_shape(heap, small).into(), Value::int(0)]]
        {
            assert!(thread.call(&function, &wrong).is_err() && thread.take_exception().is_some());
        }
    }
}
