//! Passes the runtime's messages on to a language's [`Receiver`], and its answers back.

use perigord_engine::{self as raw, interop};

use super::{Adapter, ExceptionInfo, Guard, Message, Receiver, Result, Traits, execute};
use crate::effects::Claim;
use crate::{Function, Gc, HeapType, Machine, Objects, Shaped, ShapedCell, Shell, Thread, Value};

/// Each line is a message: how its arguments are held, and how its answer is admitted.
macro_rules! answers {
    ($answerer:ty, $thread:ident, $answer:ident: $(
        $claim:ident $name:ident($($argument:ident: $type:ty = $held:expr),*) -> $result:ty = $admitted:expr;
    )*) => {$(
        fn $name(this: raw::Gc<Self>, thread: &raw::Thread $(, $argument: $type)*) -> $result {
            Thread::serve(thread, $claim, |$thread| {
                let $answer = <$answerer>::$name(Gc::hold($thread.handles(), this), $thread $(, $held)*);
                $admitted
            })
        }
    )*};
}

const ANY: Claim = Claim::ANYTHING;
const QUIET: Claim = Claim::quiet("a method of `Receiver` that cannot throw");

macro_rules! receiver {
    ($bound:ident, $cell:ty, $members:ty) => {
        impl<T: Receiver<Cell = $cell> + $bound> interop::Receiver for $cell {
            answers! { T, thread, it:
                QUIET type_name() -> String = it;
                QUIET identity() -> usize = it;
                QUIET exception() -> Option<ExceptionInfo> = it;
                ANY display() -> Result<String> = it;
                ANY remove_member(name: &str = name) -> Result<bool> = it;
                ANY execute(args: &[raw::Value] = &thread.hold_all(args)) -> Result<raw::Value> = Ok(thread.admit(&it?));
                ANY instantiate(args: &[raw::Value] = &thread.hold_all(args)) -> Result<raw::Value> = Ok(thread.admit(&it?));
                ANY size() -> Result<u64> = it;
                ANY read_element(index: u64 = index) -> Result<raw::Value> = Ok(thread.admit(&it?));
                ANY write_element(index: u64 = index, new: raw::Value = thread.hold(new)) -> Result<()> = it;
                ANY remove_element(index: u64 = index) -> Result<bool> = it;
                ANY dispose() -> Result<()> = it;
            }

            answers! { $members, thread, it:
                QUIET traits() -> Traits = it - Traits::BUFFER - Traits::POINTER - Traits::ITERABLE;
                QUIET adapter(message: &Message = message, args: &[raw::Value] = &thread.hold_all(args))
                    -> Option<interop::Adapter> = it.map(|adapter| adapter.admit(thread));
                ANY members() -> Result<Vec<String>> = it;
                ANY has_member(name: &str = name) -> Result<bool> = it;
                ANY read_member(name: &str = name) -> Result<raw::Value> = Ok(thread.admit(&it?));
                ANY write_member(name: &str = name, new: raw::Value = thread.hold(new)) -> Result<()> = it;
                ANY invoke_member(name: &str = name, args: &[raw::Value] = &thread.hold_all(args))
                    -> Result<raw::Value> = Ok(thread.admit(&it?));
            }
        }
    };
}

receiver!(HeapType, Shell<T>, T);
receiver!(Shaped, ShapedCell<T>, Properties<T>);

/// Answers for an object's properties, and leaves other names to its type.
struct Properties<T>(T);

impl<T: Receiver + Shaped> Properties<T> {
    fn traits(this: Gc<T>, thread: &Thread) -> Traits {
        let has_any = !this.names().is_empty();
        T::traits(this, thread) | if has_any { Traits::MEMBERS } else { Traits::empty() }
    }

    fn members(this: Gc<T>, thread: &Thread) -> Result<Vec<String>> {
        Ok([this.names(), T::members(this, thread)?].concat())
    }

    fn has_member(this: Gc<T>, thread: &Thread, name: &str) -> Result<bool> {
        Ok(this.slot_of(name).is_some() || T::has_member(this, thread, name)?)
    }

    fn read_member(this: Gc<T>, thread: &Thread, name: &str) -> Result<Value> {
        this.get(name).map_or_else(|| T::read_member(this, thread, name), Ok)
    }

    fn write_member(this: Gc<T>, thread: &Thread, name: &str, value: Value) -> Result<()> {
        let Some(slot) = this.slot_of(name) else {
            return T::write_member(this, thread, name, value);
        };
        this.set_slot(slot, value);
        Ok(())
    }

    fn invoke_member(this: Gc<T>, thread: &Thread, name: &str, args: &[Value]) -> Result<Value> {
        match this.get(name) {
            Some(function) => execute(thread, function, args),
            None => T::invoke_member(this, thread, name, args),
        }
    }

    fn adapter(this: Gc<T>, thread: &Thread, message: &Message, args: &[Value]) -> Option<Adapter> {
        let name = match (message, args.len()) {
            (Message::ReadMember(name), 0) | (Message::WriteMember(name), 1) => name,
            (Message::InvokeMember(name), _) => name,
            _ => return T::adapter(this, thread, message, args),
        };
        let shape = this.shape()?;
        let Some(slot) = shape.slot_of(name) else {
            // Only the shape shows that a property of this name has not been added since.
            return T::adapter(this, thread, message, args).filter(|it| it.guard == Guard::Header);
        };
        let function = Function::build(thread, &**name, 1 + args.len(), |b| {
            b.hide_from_traces();
            let mut operands = b.operands();
            let object = b.guard_shape(operands[0], &shape)?;
            if let Message::WriteMember(_) = message {
                b.store_slot(object, slot, operands[1]);
                return Ok(b.constant(Value::UNDEFINED));
            }
            operands[0] = b.load_slot(object, slot);
            let is_call = matches!(message, Message::InvokeMember(_));
            Ok(if is_call { b.site(Message::Execute, &operands) } else { operands[0] })
        });
        Some(Adapter::new(function, Guard::Header))
    }
}
