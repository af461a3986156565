//! Saves objects. Those of one shape share a *layout*, which has their prototype and their keys.

use super::descriptor::Accessor;
use super::errors::Origin;
use super::object::Backing;
use super::saved_builtins;
use super::saved_scopes::Instance;
use crate::prelude::*;

variants!(Kind {
    Ordinary,
    Array,
    Function,
    Data,
    Error,
    Wrapper,
    String,
    Arguments,
    MappedArguments,
    Proxy,
    TypedArray,
    Namespace,
    Foreign
});
variants!(ElementType {
    Int8,
    Uint8,
    Uint8Clamped,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Float32,
    Float64,
    BigInt64,
    BigUint64,
    Float16
});

/// The format has a bit for each, from the lowest.
const TRAITS: [u32; 11] = {
    use traits::*;
    [
        CALLABLE,
        CONSTRUCTOR,
        NOT_EXTENSIBLE,
        SPARSE,
        LAZY,
        FIXED_LENGTH,
        SCRIPTED,
        BOUND,
        EXTERNAL,
        RESIZABLE,
        FROZEN,
    ]
};

/// The traits of a shape's kind that snapshots keep.
#[derive(Clone, Copy)]
pub(super) struct Traits(pub u32);

impl Field for Traits {
    fn save(&self, out: &mut Saver) -> Saving {
        (0..).zip(TRAITS).map(|(bit, it)| u32::from(self.0 & it != 0) << bit).sum::<u32>().save(out)
    }

    fn load(input: &mut Loader) -> Loading<Traits> {
        let bits: u32 = input.take()?;
        Ok(Traits((0..).zip(TRAITS).map(|(bit, it)| (bits >> bit & 1) * it).sum()))
    }
}

impl Traits {
    fn suit(self, kind: Kind) -> bool {
        use traits::*;
        let own = match kind {
            Kind::Array => FIXED_LENGTH | FROZEN,
            Kind::Function => CALLABLE | CONSTRUCTOR | LAZY | SCRIPTED | BOUND,
            Kind::Proxy => CALLABLE | CONSTRUCTOR,
            Kind::TypedArray => EXTERNAL | RESIZABLE,
            _ => 0,
        };
        self.0 & !(own | NOT_EXTENSIBLE | SPARSE) == 0
    }
}

/// Stands for a shape. Once it is loaded, it has the keys for which no shared shape could be had.
struct Layout(Gc<Shape>, Vec<(Key, Flags)>);

heap_type!(Layout, "layout", [0]);
saved!(Layout, "layout");

/// An object with a shape of its own has its keys beside its values instead.
fn shared_properties(shape: Gc<Shape>) -> Vec<perigord_engine::Property> {
    if shape.is_unique() { Vec::new() } else { shape.properties() }
}

impl Saved for Layout {
    fn write(&self, out: &mut Saver) -> Saving {
        let (shape, kind) = (self.0, Kind::of(self.0.kind()));
        (shape.prototype().as_object(), kind, Traits(shape.kind())).save(out)?;
        if kind == Kind::TypedArray {
            ElementType::ALL[(shape.kind() >> traits::ELEMENT_SHIFT & 15) as usize].save(out)?;
        }
        (shape.inline_capacity() - kind.reserved_slots()).save(out)?;
        out.each(shared_properties(shape), |out, it| (it.key, it.flags).save(out))
    }

    fn make(input: &mut Loader) -> Loading {
        let (cx, (prototype, kind, bits)) = (input.cx, input.take::<(_, Kind, Traits)>()?);
        Flaw::unless(bits.suit(kind) && kind != Kind::Foreign)?;
        let element =
            (kind == Kind::TypedArray).then(|| input.take::<ElementType>()).transpose()?;
        let bits =
            kind as u32 | bits.0 | element.map_or(0, |it| (it as u32) << traits::ELEMENT_SHIFT);
        let room = input.take::<u32>()?.min(Shape::MAX_INLINE);
        let mut layout = Layout(cx.initial_shape(prototype, bits, room), Vec::new());
        for (key, flags) in input.take::<Vec<(Key, Flags)>>()? {
            Flaw::unless(layout.0.lookup(key.raw()).is_none())?;
            let extended = || layout.0.with_property(cx.heap(), key.raw(), flags.0);
            match layout.1.is_empty().then(extended).flatten() {
                Some(shape) => layout.0 = shape,
                None => layout.1.push((key, flags)),
            }
        }
        Ok(cx.alloc(layout).into())
    }
}

/// Writes an object's prototypes, the farthest first, so that nothing recurses.
fn write_prototypes(object: &JsObject, out: &mut Saver) -> Saving {
    let is_new = |it: &Obj| !out.has_written(*it) && !out.builtins.has(it);
    let chain = Vec::from_iter(object.chain().skip(1).take_while(is_new));
    chain.into_iter().rev().try_for_each(|it| out.number_of(it.into()).map(drop))
}

saved!(JsObject, "object");

impl Saved for JsObject {
    fn write(&self, out: &mut Saver) -> Saving {
        self.settle(out.cx);
        if out.builtins.has(self) {
            return false.save(out).and_then(|()| saved_builtins::write_name(self, out));
        }
        write_prototypes(self, out)?;
        let shape = self.shape();
        (true, out.stand_in(shape.address(), || Layout(shape, Vec::new()))).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        if !input.take::<bool>()? {
            return saved_builtins::find(input).map(Value::from);
        }
        let (layout, heap) = (input.take::<Gc<Layout>>()?, input.cx.heap());
        let object = JsObject::with_shape(heap, layout.0);
        for &(key, flags) in &layout.1 {
            add(heap, &object, key, Own::new(Value::UNDEFINED, flags))?;
        }
        Ok(object.into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        let is_built_in = out.builtins.has(self);
        is_built_in.save(out)?;
        if is_built_in {
            return saved_builtins::write_changes(self, out);
        }
        write_internals(self, out)?;
        write_elements(self, out)?;
        let (shape, value) = (self.shape(), |slot| self.slot(slot).get());
        shape.is_unique().save(out)?;
        match shape.is_unique() {
            true => {
                out.each(shape.properties(), |out, it| (it.key, it.flags, value(it.slot)).save(out))
            }
            false => shape.properties().iter().try_for_each(|it| value(it.slot).save(out)),
        }
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        let (cx, is_built_in) = (input.cx, input.take()?);
        if is_built_in {
            return saved_builtins::apply_changes(self, input);
        }
        read_internals(self, input)?;
        read_elements(self, input)?;
        if input.take()? {
            Flaw::unless(self.make_unique(cx.heap()).properties().is_empty())?;
            for _ in 0..input.count()? {
                let (key, flags, value) = input.take()?;
                add(cx.heap(), self, key, checked(Own::new(value, flags))?)?;
            }
        } else if self.shape().slot_count() > self.kind().reserved_slots() {
            for property in self.shape().properties() {
                let own = checked(Own::new(input.take()?, Flags(property.flags)))?;
                self.slot(property.slot).set(own.value);
            }
        }
        Ok(())
    }
}

fn add(heap: &Heap, object: &JsObject, key: Key, own: Own) -> Loading<()> {
    Flaw::unless(object.shape().lookup(key.raw()).is_none())?;
    object.add(heap, key.raw(), own.flags.0, own.value);
    Ok(())
}

/// Fails unless the value is what the flags say.
pub(super) fn checked(own: Own) -> Loading<Own> {
    let is_accessor = own.flags.has(Flags::ACCESSOR) == own.value.is::<Accessor>();
    Flaw::unless(is_accessor && (!own.flags.has(Flags::LAZY) || own.value.is::<Origin>()))
        .and(Ok(own))
}

/// The number of elements that there is room for, and those up to the last that is no hole.
pub(super) fn write_elements(object: &JsObject, out: &mut Saver) -> Saving {
    let elements = object.elements();
    let used = elements.iter().rposition(|it| !it.get().is_empty()).map_or(0, |last| last + 1);
    let is_array = object.kind() == Kind::Array;
    if is_array {
        (object.array_length(), elements.len() >= object.array_length() as usize).save(out)?;
    }
    out.each(&elements[..used], |out, it| it.save(out))
}

pub(super) fn read_elements(object: &JsObject, input: &mut Loader) -> Loading<()> {
    let (cx, is_array) = (input.cx, object.kind() == Kind::Array);
    let (length, is_dense) = if is_array { input.take()? } else { (u32::MAX, false) };
    let used = input.count()?;
    let room = if is_dense { length as usize } else { used };
    Flaw::unless(used <= length as usize && room <= super::array::MAX_DENSE)?;
    if is_array {
        object.slot(0).set(length.into());
    }
    if room > 0 {
        Flaw::unless(!object.has_trait(traits::SPARSE))?;
        let elements = Buffer::new(cx.heap(), room, Value::EMPTY);
        object.set_elements(elements);
        elements[..used].iter().try_for_each(|slot| input.take().map(|value| slot.set(value)))?;
    }
    let is_long_string = object.data::<Str>().is_some_and(|text| !text.is_empty());
    if object.has_trait(traits::PROTOTYPE)
        && (room > 0 || object.has_trait(traits::SPARSE) || is_long_string)
    {
        object.may_pass_on_elements(cx, true);
    }
    Ok(())
}

fn write_internals(object: &JsObject, out: &mut Saver) -> Saving {
    match object.kind() {
        Kind::Ordinary | Kind::Arguments | Kind::Array => Ok(()),
        Kind::Function => {
            object.internal().save(out)?;
            match object.data::<Code>() {
                Some(code) => {
                    Instance::around(out, code.unit, &code.scope, object.slot(1).get()).save(out)
                }
                None => object.slot(1).get().cast::<Buffer>().save(out),
            }
        }
        Kind::TypedArray => {
            let [start, length] =
                [2, 3].map(|slot| object.slot(slot).get().as_int().map(|it| it as u32));
            (object.data::<Backing>().map(|it| it.buffer), start, length).save(out)
        }
        _ => object.internal().save(out),
    }
}

fn read_internals(object: &JsObject, input: &mut Loader) -> Loading<()> {
    match object.kind() {
        Kind::Ordinary | Kind::Arguments | Kind::Array => Ok(()),
        Kind::Function => read_function(object, input),
        Kind::TypedArray => {
            let (Some(buffer), Some(start), length) =
                input.take::<(_, Option<u32>, Option<u32>)>()?
            else {
                return Err(Flaw::Damaged);
            };
            let (view, range) = (object.handle(), (start as usize, length.map(|it| it as usize)));
            input.later(move |cx| {
                (cx.library().attach_view)(cx, view, buffer, range).ok_or(Flaw::Damaged)
            });
            Ok(())
        }
        kind => {
            let data: Value = input.take()?;
            object.slot(0).set(data);
            let is_function = data.is::<Code>() || data.is::<Native>() || data.is::<JsObject>();
            Flaw::unless(match kind {
                Kind::String => data.is::<Str>(),
                Kind::Error => data.is::<Origin>(),
                Kind::Proxy => data.is::<super::proxy::Proxy>(),
                _ => !is_function && !data.is_empty(),
            })
        }
    }
}

fn read_function(function: &JsObject, input: &mut Loader) -> Loading<()> {
    function.slot(0).set(input.take()?);
    let has = |bits| function.has_trait(bits);
    if let Some(code) = function.data::<Code>() {
        function.slot(1).set(Instance::buffer_around(input.take()?, &code.scope)?);
        let constructs = has(traits::CONSTRUCTOR) == code.is_constructor();
        return Flaw::unless(
            has(traits::CALLABLE) && has(traits::SCRIPTED) && !has(traits::BOUND) && constructs,
        );
    }
    let native = function.data::<Native>().ok_or(Flaw::Damaged)?;
    let captures: Option<Gc<Buffer>> = input.take()?;
    function.slot(1).set(captures.map_or(Value::UNDEFINED, Value::from));
    let is_bound = matches!(native.body, Body::Bound) && function.captures().len() >= 2;
    Flaw::unless(has(traits::CALLABLE) && !has(traits::SCRIPTED) && has(traits::BOUND) == is_bound)
}
