//! A guest function that is used as a value can be called from any language.

use perigord_ast::{FunctionObject, Thread};
use perigord_heap::{Gc, Value};

use crate::{Adapter, FailureKind, Message, Receiver, Result, Traits, fail};

impl Receiver for FunctionObject {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value> {
        let function = this.function().clone();
        if this.arity() != Some(args.len()) {
            let message = format!("`{}` cannot take {} arguments", function.name(), args.len());
            return Err(fail(thread, FailureKind::Type, message));
        }
        thread.call(&function, args)
    }

    fn adapter(this: Gc<Self>, _: &Thread, message: &Message, args: &[Value]) -> Option<Adapter> {
        this.arity().filter(|&arity| arity == args.len() && *message == Message::Execute)?;
        Some(Adapter::of_function(this.function().clone()))
    }
}
