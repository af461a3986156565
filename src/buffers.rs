//! Typed arrays, which cross without a copy.

use std::any::{Any, TypeId};

use perigord_engine::interop::{self, ElementType, Receiver, Traits};
use perigord_engine::{Gc, Thread, Trace, Tracer, heap_type};

use crate::convert::mismatch;
use crate::{Context, Error, FromValue, IntoValue, Result, Value};

/// A number that a typed array can hold.
pub trait Element: sealed::Element {}

mod sealed {
    /// Any bits are a value of it.
    pub trait Element: Copy + Send + 'static {
        const TYPE: super::ElementType;
    }
}

macro_rules! elements {
    ($($type:ident $name:ident)*) => {
        $(
            impl Element for $type {}

            impl sealed::Element for $type {
                const TYPE: ElementType = ElementType::$name;
            }
        )*

        /// The elements of a typed array, if they are `T`s.
        pub(crate) fn copy_of<T: 'static>(buffer: &Value) -> Option<Vec<T>> {
            $(if TypeId::of::<T>() == TypeId::of::<$type>() {
                let context = buffer.context().ok()?;
                interop::buffer(context.thread(), buffer.raw()).filter(|it| it.element == ElementType::$name)?;
                let copy: &mut dyn Any = &mut buffer.with_slice(<[$type]>::to_vec).ok()?;
                return copy.downcast_mut().map(std::mem::take);
            })*
            None
        }
    };
}

elements!(i8 I8 u8 U8 i16 I16 u16 U16 i32 I32 u32 U32 i64 I64 u64 U64 f32 F32 f64 F64);

/// A vector that becomes a typed array, such as a `Uint8Array`, without a copy. On the way out it is
/// copied; [`Value::with_slice`] reads one in place.
///
/// ```
/// use perigord::TypedArray;
///
/// let context = perigord::Engine::new().context();
/// let invert = context.eval("js", "(pixels) => pixels.map((it) => 255 - it)")?;
/// let inverted = invert.call((TypedArray(vec![0u8, 55]),))?;
/// assert_eq!(inverted.with_slice(|pixels: &[u8]| pixels[1])?, 200);
/// # Ok::<(), perigord::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypedArray<T>(pub Vec<T>);

/// The host's memory behind a typed array.
struct Lent {
    _vector: Box<dyn Any + Send>,
    bytes: interop::Bytes,
    capacity: usize,
}

heap_type!(Lent, "host buffer");

impl Trace for Lent {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external(self.capacity);
    }
}

impl Receiver for Lent {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::BUFFER
    }

    fn buffer(this: Gc<Self>, _: &Thread) -> Option<interop::Bytes> {
        Some(this.bytes)
    }
}

impl<T: Element> IntoValue for TypedArray<T> {
    fn into_value(mut self, context: &Context) -> Result<Value> {
        interop::register::<Lent>();
        let (address, len) = (self.0.as_mut_ptr() as usize, size_of_val(&self.0[..]));
        let (bytes, capacity) = (
            interop::Bytes { address, len, writable: true, element: T::TYPE },
            self.0.capacity() * size_of::<T>(),
        );
        context.0.make_room(capacity)?;
        let (thread, maker) = (context.thread(), context.maker());
        thread.recycle(capacity);
        thread.heap().note_external(capacity);
        let lent = thread.heap().alloc(Lent { _vector: Box::new(self.0), bytes, capacity }).into();
        let array = maker.map_or(Ok(lent), |maker| (maker.view)(thread, lent));
        array.map(|array| context.hold(array)).map_err(|_| Error::take(thread))
    }
}

impl<T: Element> FromValue for TypedArray<T> {
    fn from_value(value: &Value) -> Result<Self> {
        value.with_slice(|items| TypedArray(items.to_vec()))
    }
}

impl Value {
    /// Reads the elements of a typed array in place. As `u8`s, any buffer or view can be read. The
    /// context can run no guest meanwhile.
    pub fn with_slice<T: Element, R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        // SAFETY: `borrow` has checked the memory, and bars all else that could change it.
        #[allow(unsafe_code)]
        self.borrow(false, |items| read(unsafe { &*items }))
    }

    /// The same, to change them.
    pub fn with_slice_mut<T: Element, R>(&self, change: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        // SAFETY: as above, and a second borrow is barred too.
        #[allow(unsafe_code)]
        self.borrow(true, |items| change(unsafe { &mut *items }))
    }

    fn borrow<T: Element, R>(&self, writes: bool, body: impl FnOnce(*mut [T]) -> R) -> Result<R> {
        let context = self.context()?;
        context.thread().check_guests_may_run().map_err(Error::new)?;
        let suits = |it: &interop::Bytes| {
            (it.element == T::TYPE || T::TYPE == ElementType::U8)
                && (it.writable || !writes)
                && it.address.is_multiple_of(align_of::<T>())
        };
        let Some(bytes) = interop::buffer(context.thread(), self.raw()).filter(suits) else {
            return Err(mismatch(
                self,
                &format!("a typed array of {}", std::any::type_name::<T>()),
            ));
        };
        let first = if bytes.len == 0 { std::ptr::dangling_mut() } else { bytes.address as *mut T };
        let items = std::ptr::slice_from_raw_parts_mut(first, bytes.len / size_of::<T>());
        Ok(context
            .thread()
            .barring_guests("a closure that has a slice of a guest's", || body(items)))
    }
}

#[cfg(feature = "js")]
mod shared {
    use perigord_frontend_js::SharedMemory;

    use crate::convert::mismatch;
    use crate::{Context, FromValue, Result, Value};

    impl FromValue for SharedMemory {
        fn from_value(value: &Value) -> Result<SharedMemory> {
            let _heap_lives = value.context()?;
            SharedMemory::of(value.raw()).ok_or_else(|| mismatch(value, "a SharedArrayBuffer"))
        }
    }

    impl Context {
        /// A `SharedArrayBuffer` of the memory of one that another context has made.
        ///
        /// # Safety
        /// If the contexts run on different threads, no two use the same bytes at once, other than through
        /// `Atomics`. That holds for slices that the host has of them too.
        #[allow(unsafe_code)]
        pub unsafe fn shared_buffer(&self, memory: &SharedMemory) -> Value {
            self.maker();
            // SAFETY: the caller's promise.
            self.hold(unsafe { memory.to_buffer(self.thread()) })
        }
    }
}
