//! Hashes and random bytes.

use super::text;
use crate::host::globals::buffer::{self, View};
use crate::prelude::*;
use hmac::{KeyInit, SimpleHmac};
use sha2::digest::{FixedOutput, Update};

/// Long data is taken in pieces of this size, between which limits are noticed.
const PIECE: usize = 64 << 10;

trait Hasher {
    fn add(&mut self, bytes: &[u8]);
    fn result(&self) -> Vec<u8>;
    fn copy(&self) -> Box<dyn Hasher>;
}

impl<T: Update + FixedOutput + Clone + 'static> Hasher for T {
    fn add(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }

    fn result(&self) -> Vec<u8> {
        self.clone().finalize_fixed().to_vec()
    }

    fn copy(&self) -> Box<dyn Hasher> {
        Box::new(self.clone())
    }
}

type Start = fn(Option<&[u8]>) -> Box<dyn Hasher>;

macro_rules! algorithms {
    ($($name:literal $type:ty,)*) => {
        &[$(($name, |key| match key {
            Some(key) => Box::new(SimpleHmac::<$type>::new_from_slice(key).expect("any key will do")),
            None => Box::new(<$type>::default()),
        })),*]
    };
}

const ALGORITHMS: &[(&str, Start)] = algorithms! {
    "md5" md5::Md5, "sha1" sha1::Sha1, "sha224" sha2::Sha224, "sha256" sha2::Sha256,
    "sha384" sha2::Sha384, "sha512" sha2::Sha512, "sha512-256" sha2::Sha512_256,
};

struct State(RefCell<Box<dyn Hasher>>);

heap_type!(State, "hash");
unsaved!(State, "a `Hash` or an `Hmac` of `crypto`");
root!("%crypto%", CRYPTO);

impl State {
    /// The largest is an HMAC's.
    const BYTES: usize = size_of::<SimpleHmac<sha2::Sha512>>();
}

impl Trace for State {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external(State::BYTES);
    }
}

pub(super) static CRYPTO: Intrinsic = Intrinsic::bare(&[
    Member::method("names", 0, |cx, _| {
        Ok(cx.array_of(ALGORITHMS.iter().map(|it| cx.string(it.0))).into())
    }),
    Member::method("start", 2, |cx, args| {
        let (name, key) = (text(cx, args, 0)?, View::of(args.at(1)).map(|key| buffer::load(&key)));
        let start = ALGORITHMS.iter().find(|it| it.0 == name);
        Ok(start.map_or(Value::UNDEFINED, |(_, start)| wrap(cx, start(key.as_deref()))))
    }),
    Member::method("copy", 1, |cx, args| Ok(wrap(cx, state(cx, args)?.0.borrow().copy()))),
    Member::method("update", 2, |cx, args| {
        let state = state(cx, args)?;
        in_pieces(cx, args.at(1), |slots, piece| {
            piece.iter_mut().zip(slots).for_each(|(byte, slot)| *byte = slot.get());
            state.0.borrow_mut().add(piece);
            Ok(())
        })
    }),
    Member::method("finish", 1, |cx, args| buffer::new(cx, &state(cx, args)?.0.borrow().result())),
    Member::method("fill", 1, |cx, args| {
        in_pieces(cx, args.at(0), |slots, piece| match getrandom::fill(piece) {
            Ok(()) => {
                buffer::store(slots, piece);
                Ok(())
            }
            Err(error) => cx.throw_error(
                ErrorKind::Error,
                format!("The system gives no random bytes: {error}"),
            ),
        })
    }),
    Member::method("areEqual", 2, |cx, args| {
        let (first, second) = (view(cx, args.at(0))?, view(cx, args.at(1))?);
        Ok(constant_time_eq::constant_time_eq(&buffer::load(&first), &buffer::load(&second)).into())
    }),
]);

fn wrap(cx: Cx, hasher: Box<dyn Hasher>) -> Value {
    cx.heap().note_external(State::BYTES);
    cx.object_of_kind(Kind::Data, None, cx.alloc(State(hasher.into())).into()).into()
}

fn state(cx: Cx, args: &Args) -> Res<Gc<State>> {
    args.at(0).data().map_or_else(|| cx.type_error("The receiver is not a hash"), Ok)
}

fn view(cx: Cx, value: Value) -> Res<View> {
    View::of(value).map_or_else(|| cx.type_error("The data is not a typed array or a DataView"), Ok)
}

/// Gives `work` each piece of a view, with as many bytes to use. The result is the view.
fn in_pieces(cx: Cx, value: Value, mut work: impl FnMut(&[Slot<u8>], &mut [u8]) -> Res<()>) -> Res {
    let view = view(cx, value)?;
    let mut piece = vec![0; view.len().min(PIECE)];
    for slots in view.chunks(PIECE) {
        work(slots, &mut piece[..slots.len()]).and_then(|()| cx.safepoint())?;
    }
    Ok(std::hint::black_box(value))
}
