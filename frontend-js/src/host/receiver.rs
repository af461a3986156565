//! JavaScript's objects, as other languages see them.

use super::inspect::inspect;
use crate::builtins::binary::view_of;
use crate::builtins::collections::keyed_contents;
use crate::builtins::object::OBJECT_PROTOTYPE;
use crate::objects::proxy::Proxy;
use crate::objects::{code, errors};
use crate::ops::call::Call;
use crate::ops::element::{Has, ReadElement, WriteElement};
use crate::ops::read::{Purpose, Read};
use crate::ops::typed::BufferAddress;
use crate::ops::write::Write;
use crate::ops::{Memory, Site, Val};
use crate::prelude::*;
use perigord_engine::interop::{
    Adapter, Bytes, Contents, ExceptionInfo, Guard, Message, Receiver, Traits,
};
use perigord_engine::{Builder, Function};

impl Receiver for JsObject {
    fn traits(this: Obj, thread: &Thread) -> Traits {
        let mut all = Traits::MEMBERS;
        all.set(
            Traits::ELEMENTS,
            matches!(
                this.kind(),
                Kind::Array | Kind::TypedArray | Kind::Arguments | Kind::MappedArguments
            ),
        );
        all.set(Traits::EXECUTABLE, this.is_callable());
        all.set(Traits::INSTANTIABLE, this.has_trait(traits::CONSTRUCTOR));
        all.set(Traits::EXCEPTION, this.kind() == Kind::Error);
        all.set(
            Traits::BUFFER,
            matches!(this.kind(), Kind::TypedArray | Kind::Data)
                && Self::buffer(this, thread).is_some(),
        );
        all
    }

    fn type_name(this: Obj, thread: &Thread) -> String {
        errors::constructor_name(Cx::of(thread), this)
    }

    fn display(this: Obj, thread: &Thread) -> Res<String> {
        inspect(Cx::of(thread), this.into())
    }

    fn members(this: Obj, thread: &Thread) -> Res<Vec<String>> {
        let has_elements = Self::traits(this, thread).contains(Traits::ELEMENTS);
        let (cx, mut keys) = (Cx::of(thread), Keys::new(Cx::of(thread)));
        this.keys(cx)?
            .iter()
            .filter(|key| !has_elements || key.index().is_none())
            .for_each(|key| keys.push(key));
        Ok(keys.enumerable_in(cx, this, false)?.iter().map(|key| key.to_string()).collect())
    }

    fn read_members(this: Obj, thread: &Thread, pairs: &mut RootedVec) -> Res<()> {
        let cx = Cx::of(thread);
        let mut read = |key: Key, known: Option<Value>| {
            pairs.push(key.to_value(cx));
            known.map_or_else(|| this.get(cx, key), Ok).map(|value| pairs.push(value))
        };
        match this.listing(cx) {
            Some(listing) => (0..listing.keys.len()).try_for_each(|position| {
                let (key, value) = listing.entry(this, position);
                read(key, value)
            }),
            None => this.enumerable_keys(cx)?.iter().try_for_each(|key| read(key, None)),
        }
    }

    fn peek_members(this: Obj, thread: &Thread, most: usize, pairs: &mut RootedVec) -> bool {
        let cx = Cx::of(thread);
        if let Some((target, handler)) = this.data::<Proxy>().and_then(|proxy| proxy.0.get()) {
            pairs.extend_from_slice(&[
                cx.string("[[Target]]"),
                target.into(),
                cx.string("[[Handler]]"),
                handler.into(),
            ]);
        }
        let keys = this.ordinary_keys(cx);
        let shown = keys.iter().filter_map(|key| {
            Some((key, this.ordinary_get_own(cx, key).filter(|own| own.enumerable())?))
        });
        for (key, own) in shown.take(most) {
            pairs.push(cx.string(&key.to_string()));
            pairs.push(if own.accessor().is_some() { Value::EMPTY } else { own.value });
        }
        this.is_ordinary() || this.kind() == Kind::Proxy
    }

    fn has_member(this: Obj, thread: &Thread, name: &str) -> Res<bool> {
        let cx = Cx::of(thread);
        holder(cx, this, name).has(cx, name)
    }

    fn defines_member(this: Obj, thread: &Thread, name: &str) -> Res<bool> {
        let cx = Cx::of(thread);
        let root = OBJECT_PROTOTYPE.get(cx);
        let is_universal = root.has(cx, name)? && root.get(cx, name)? == this.get(cx, name)?;
        Ok(!is_universal && Self::has_member(this, thread, name)?)
    }

    fn read_member(this: Obj, thread: &Thread, name: &str) -> Res {
        let cx = Cx::of(thread);
        match holder(cx, this, name).get(cx, name)? {
            Value::EMPTY => cx.uninitialised(name),
            Value::UNDEFINED if !Self::has_member(this, thread, name)? => {
                Err(interop::unknown_member(thread, this.into(), name))
            }
            value => Ok(value),
        }
    }

    fn write_member(this: Obj, thread: &Thread, name: &str, value: Value) -> Res<()> {
        let cx = Cx::of(thread);
        holder(cx, this, name).set(cx, name, value)
    }

    fn remove_member(this: Obj, thread: &Thread, name: &str) -> Res<bool> {
        let cx = Cx::of(thread);
        Ok(this.has_own(cx, name)? && this.delete(cx, name)?)
    }

    fn invoke_member(this: Obj, thread: &Thread, name: &str, args: &[Value]) -> Res {
        Self::read_member(this, thread, name)?.call(Cx::of(thread), this.into(), args)
    }

    fn execute(this: Obj, thread: &Thread, args: &[Value]) -> Res {
        let (cx, nothing) = (Cx::of(thread), Value::UNDEFINED);
        let _opaque = cx.opaque();
        match this.data::<Code>() {
            Some(code) => code::call(
                cx,
                code,
                &Args { callee: this, this: nothing, new_target: nothing, values: args },
            ),
            None => this.value().call(cx, nothing, args),
        }
    }

    fn instantiate(this: Obj, thread: &Thread, args: &[Value]) -> Res {
        crate::objects::function::construct(Cx::of(thread), this.into(), args, this.into())
    }

    fn size(this: Obj, thread: &Thread) -> Res<u64> {
        if !Self::traits(this, thread).contains(Traits::ELEMENTS) {
            return Err(interop::unsupported(thread, this.into(), "be used as an array"));
        }
        this.length(Cx::of(thread))
    }

    fn read_element(this: Obj, thread: &Thread, index: u64) -> Res {
        if let Some(item) = this.element(index as usize).filter(|_| this.kind() == Kind::Array) {
            return Ok(item);
        }
        let (cx, size) = (Cx::of(thread), Self::size(this, thread)?);
        if index < size {
            this.get(cx, index)
        } else {
            cx.range_error(format!("index {index} is out of bounds for {size} elements"))
        }
    }

    fn write_element(this: Obj, thread: &Thread, index: u64, value: Value) -> Res<()> {
        if this.kind() != Kind::Array {
            Self::read_element(this, thread, index)?;
        }
        this.set(Cx::of(thread), index, value)
    }

    fn remove_element(this: Obj, thread: &Thread, index: u64) -> Res<bool> {
        let (cx, is_there) = (Cx::of(thread), index < Self::size(this, thread)?);
        if is_there {
            this.value().invoke(cx, "splice", &[index.into(), 1.into()])?;
        }
        Ok(is_there)
    }

    fn contents(this: Obj, thread: &Thread) -> Res<Contents> {
        let is_hidden = matches!(this.kind(), Kind::Data | Kind::Wrapper | Kind::String);
        let otherwise = if is_hidden { Contents::Hidden } else { Contents::Plain };
        Ok(keyed_contents(Cx::of(thread), this).unwrap_or(otherwise))
    }

    fn buffer(this: Obj, _: &Thread) -> Option<Bytes> {
        use interop::ElementType::*;
        let (bytes, range) = view_of(this.into())?;
        let element = this.element_type().map_or(Untyped, |it| {
            [I8, U8, U8, I16, U16, I32, U32, F32, F64, I64, U64, Untyped][it as usize]
        });
        Some(Bytes {
            address: bytes?.as_ptr() as usize + range.start,
            len: range.len(),
            writable: true,
            element,
        })
    }

    fn exception(this: Obj, thread: &Thread) -> Option<ExceptionInfo> {
        errors::exception_info(Cx::of(thread), this)
    }

    /// A tree of the ordinary operations, so that it gets the same inline caches as a script would.
    fn adapter(this: Obj, thread: &Thread, message: &Message, args: &[Value]) -> Option<Adapter> {
        let cx = Cx::of(thread);
        let is_indexed = matches!(this.kind(), Kind::Array | Kind::TypedArray);
        let suits = match message {
            Message::Execute => this.is_callable(),
            Message::Size | Message::ReadElement | Message::WriteElement => is_indexed,
            Message::BufferAddress(_) => this.kind() == Kind::TypedArray,
            Message::ReadMember(_)
            | Message::FindMember(_)
            | Message::WriteMember(_)
            | Message::InvokeMember(_) => this != cx.global(),
            _ => false,
        };
        let parameters = vec![perigord_engine::Type::Value; args.len() + 1];
        let function = suits
            .then(|| Function::new(thread, "JavaScript message", &parameters, &parameters[..1]))?;
        function.define(|b| adapt(cx, b, message, parameters.len())).ok()?;
        Some(Adapter::new(function, Guard::Header))
    }
}

/// The global object also has the global `let`, `const` and `class` declarations as members.
fn holder(cx: Cx, object: Obj, name: &str) -> Obj {
    let is_lexical =
        object == cx.global() && cx.lexicals().ordinary_get_own(cx, name.key(cx)).is_some();
    if is_lexical { cx.lexicals() } else { object }
}

fn adapt(cx: Cx, b: &mut Builder, message: &Message, count: usize) {
    use perigord_engine::{Effects, Machine, Reg};
    b.hide_from_traces();
    let operands: Vec<Val> = (0..count).map(|index| b.parameter(index).typed()).collect();
    let (object, undefined) = (operands[0], b.value(Value::UNDEFINED));
    let read =
        |b: &mut Builder, key: Key| b.site(Site(Read { key, purpose: Purpose::Any }), &[object]);
    let call = |b: &mut Builder, callee: Val, this: Val| {
        let call = Call { text: "the value".into(), ..Call::default() };
        b.site(Site(call), &[&[callee, this], &operands[1..]].concat())
    };
    // Whatever is out of the ordinary goes the long way, for the right error.
    let leave_if = |b: &mut Builder, condition: Reg<bool>| {
        let message = message.clone();
        b.if_then(condition, |b| {
            let send = move |thread: &Thread, operands: &[Value]| {
                interop::send(thread, &message, operands)
            };
            let result = b
                .builtin_variadic("send", Effects::ANY, &operands, send)
                .expect("a builder takes every step");
            b.ret(&[result.into()]);
        });
    };
    let result = match message {
        Message::Execute => call(b, object, undefined),
        Message::Size => read(b, names::LENGTH.key(cx)),
        Message::FindMember(name) => read(b, (**name).key(cx)),
        Message::BufferAddress(element) => b.site(Site(BufferAddress(*element)), &operands),
        Message::WriteMember(name) => {
            b.site(Site(Write { key: (**name).key(cx), strict: true }), &operands);
            undefined
        }
        Message::ReadMember(name) | Message::InvokeMember(name) => {
            let key = (**name).key(cx);
            let name = b.value(key.raw());
            let is_there = b.site(Site(Has), &[object, name]);
            let is_missing = b.ne(is_there, Value::TRUE);
            leave_if(b, is_missing);
            let member = read(b, key);
            if matches!(message, Message::ReadMember(_)) { member } else { call(b, member, object) }
        }
        _ => {
            let length = read(b, names::LENGTH.key(cx));
            let (is_int, is_short) = (b.is_int(operands[1]), b.is_int(length));
            let are_ints = b.and(is_int, is_short);
            let is_odd = b.not(are_ints);
            leave_if(b, is_odd);
            let [index, length] = [operands[1], length]
                .map(|int| b.guard_int(int).expect("a builder takes every step"));
            let is_outside = b.le_unsigned(length, index);
            leave_if(b, is_outside);
            if matches!(message, Message::ReadElement) {
                b.site(Site(ReadElement), &operands)
            } else {
                b.site(Site(WriteElement { strict: true }), &operands);
                undefined
            }
        }
    };
    b.ret(&[result.into()]);
}
