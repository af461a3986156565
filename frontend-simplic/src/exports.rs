//! A loaded program and its top-level functions, as other languages see them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use perigord_language::interop::{self, Adapter, FailureKind, Guard, Message, Receiver, Traits};
use perigord_language::{
    Builder, Effects, Function, Gc, Machine, Operand, Reg, Source, Step, Thread, Trace, Unwind,
    Value, heap_type,
};

use crate::program::{Program, TOP_LEVEL};
use crate::syntax::Type;

#[derive(Trace)]
pub struct Library {
    name: String,
    functions: BTreeMap<String, Gc<Exported>>,
}

heap_type!(Library, "SimpliC program");

impl Library {
    pub fn of(
        thread: &Thread,
        source: &Source,
        program: &Program,
        functions: &[Function],
    ) -> Gc<Library> {
        interop::register::<Library>();
        interop::register::<Exported>();
        let all = program.functions.iter().zip(functions).skip(TOP_LEVEL + 1);
        let exported = all.filter(|(it, _)| it.parent == TOP_LEVEL).map(|(it, function)| {
            let exported = Exported {
                function: function.clone(),
                parameters: it.parameters.iter().map(|&id| program.variables[id].ty).collect(),
                result: it.result,
                adapter: OnceCell::new(),
            };
            (it.name.clone(), thread.heap().alloc(exported))
        });
        thread.heap().alloc(Library { name: source.name().into(), functions: exported.collect() })
    }
}

impl Receiver for Library {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        this.name.clone()
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.functions.keys().cloned().collect())
    }

    fn has_member(this: Gc<Self>, _: &Thread, name: &str) -> Result<bool, Unwind> {
        Ok(this.functions.contains_key(name))
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value, Unwind> {
        let found = this.functions.get(name).map(|function| function.clone().into());
        found.ok_or_else(|| interop::unknown_member(thread, this.into(), name))
    }

    fn adapter(
        this: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[Value],
    ) -> Option<Adapter> {
        let Message::InvokeMember(name) = message else { return None };
        Exported::adapter(this.functions.get(&**name)?.clone(), thread, &Message::Execute, args)
    }
}

#[derive(Trace)]
struct Exported {
    function: Function,
    #[trace(skip)]
    parameters: Vec<Type>,
    #[trace(skip)]
    result: Type,
    adapter: OnceCell<Function>,
}

heap_type!(Exported, "SimpliC function");

impl Receiver for Exported {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn display(this: Gc<Self>, _: &Thread) -> Result<String, Unwind> {
        Ok(this.signature())
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value, Unwind> {
        if args.len() != this.parameters.len() {
            let message = format!("`{}` cannot take {} arguments", this.signature(), args.len());
            return Err(interop::fail(thread, FailureKind::Type, message));
        }
        interop::call_adapter(thread, this.tree(thread), this.clone(), args)
    }

    fn adapter(
        this: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[Value],
    ) -> Option<Adapter> {
        (*message == Message::Execute && args.len() == this.parameters.len())
            .then(|| Adapter::new(this.tree(thread).clone(), Guard::Identity))
    }
}

impl Exported {
    fn signature(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(Type::to_string).collect();
        format!("{} {}({})", self.result, self.function.name(), parameters.join(", "))
    }

    /// Converts the arguments, calls the function, and converts its result.
    fn tree(&self, thread: &Thread) -> &Function {
        self.adapter.get_or_init(|| {
            let values = vec![perigord_language::Type::Value; 1 + self.parameters.len()];
            let name = format!("adapter of {}", self.function.name());
            let adapter = Function::new(thread, name, &values, &values[..1]);
            adapter.define(|b| _ = self.build(b)).expect("an adapter is well typed");
            adapter
        })
    }

    fn build(&self, b: &mut Builder) -> Step<()> {
        b.hide_from_traces();
        let arguments = (0..self.parameters.len()).map(|index| self.argument(b, index));
        let arguments = arguments.collect::<Step<Vec<_>>>()?;
        let result = b.call(&self.function, &arguments)?;
        let result = match self.result {
            Type::Int => b.box_int(result.typed()),
            Type::Bool => b.box_bool(result.typed()),
            Type::Void => b.constant(Value::UNDEFINED),
        };
        b.ret(&[result.into()]);
        Ok(())
    }

    fn argument(&self, b: &mut Builder, index: usize) -> Step<Operand> {
        let (ty, value): (_, Reg<Value>) = (self.parameters[index], b.operand(1 + index));
        let place = format!("argument {} of `{}`", index + 1, self.signature());
        let convert = move |thread: &Thread, (value,): (Value,)| {
            let int = interop::as_i64(value.clone()).and_then(|int| i32::try_from(int).ok());
            int.filter(|_| ty == Type::Int).ok_or_else(|| {
                match interop::display(thread, value.clone()) {
                    Ok(text) => {
                        let found = interop::type_name(thread, value);
                        let message = format!("{place} must fit {ty}, but is the {found} {text}");
                        interop::fail(thread, FailureKind::Type, message)
                    }
                    Err(unwind) => unwind,
                }
            })
        };
        let is_plain = if ty == Type::Int { b.is_int(value) } else { b.is_bool(value) };
        let converted = b.if_else(
            is_plain,
            |b| {
                if ty == Type::Int { b.guard_int(value) } else { Ok(b.guard_bool(value)?.as_i32()) }
            },
            |b| b.builtin("convert", Effects::ANY, (value,), convert),
        );
        converted.map(Reg::untyped)
    }
}
