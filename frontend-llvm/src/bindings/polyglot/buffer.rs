//! Native bytes as a buffer of scripts.

use perigord_engine::interop::{Bytes, ElementType, Receiver, Traits};
use perigord_engine::{Gc, heap_type};

use crate::bindings::model::prelude::*;

pub(super) struct Buffer(Bytes);

heap_type!(Buffer, "native buffer", []);

impl Buffer {
    pub fn value(thread: &Thread, start: Address, len: usize, writable: bool) -> Value {
        interop::register::<Buffer>();
        let bytes = Bytes { address: start.0, len, writable, element: ElementType::Untyped };
        thread.heap().alloc(Buffer(bytes)).into()
    }

    fn byte(&self, thread: &Thread, index: u64) -> Outcome<Address> {
        let Bytes { address, len, .. } = self.0;
        match index < len as u64 {
            true => Ok(Address(address) + index as usize),
            false => Err(range_error(thread, format!("byte {index} is outside a buffer of {len}"))),
        }
    }
}

impl Receiver for Buffer {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::BUFFER | Traits::ELEMENTS
    }

    fn buffer(this: Gc<Self>, _: &Thread) -> Option<Bytes> {
        Some(this.0)
    }

    fn size(this: Gc<Self>, _: &Thread) -> Outcome<u64> {
        Ok(this.0.len as u64)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Outcome {
        this.byte(thread, index).map(|at| Value::int(at.read(1) as i32))
    }

    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Outcome<()> {
        match interop::as_u64(value) {
            _ if !this.0.writable => Err(type_error(thread, "the buffer is read-only")),
            Some(byte @ 0..=255) => this.byte(thread, index).map(|at| at.write(1, byte)),
            _ => Err(type_error(thread, "a buffer holds whole numbers from 0 to 255")),
        }
    }
}
