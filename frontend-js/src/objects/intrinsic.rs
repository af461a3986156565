//! Built-in objects, described by static tables and made when a realm first needs them.

use super::descriptor::Accessor;
use super::function::StepFn;
use crate::prelude::*;

/// As a `static`, one built-in object of each realm.
pub(crate) struct Intrinsic {
    id: CacheId,
    origin: Origin,
    /// What it inherits from, in place of `Object.prototype` or `Function.prototype`.
    parent: Option<&'static Intrinsic>,
    members: &'static [Member],
}

enum Origin {
    Plain,
    Bare,
    Prototype(&'static Intrinsic),
    Function(&'static str, u8, NativeFn),
    Class(&'static str, u8, NativeFn, &'static Intrinsic),
    Custom(fn(Cx) -> Obj),
}

impl Intrinsic {
    const fn new(origin: Origin) -> Intrinsic {
        Intrinsic { id: CacheId::new(), origin, parent: None, members: &[] }
    }

    /// An ordinary object that inherits from `Object.prototype`.
    pub const fn plain(members: &'static [Member]) -> Intrinsic {
        Intrinsic::new(Origin::Plain).with(members)
    }

    /// An ordinary object with no prototype.
    pub const fn bare(members: &'static [Member]) -> Intrinsic {
        Intrinsic::new(Origin::Bare).with(members)
    }

    /// The prototype of a class, which starts with its `constructor`.
    pub const fn prototype_of(class: &'static Intrinsic) -> Intrinsic {
        Intrinsic::new(Origin::Prototype(class))
    }

    pub const fn inheriting(parent: &'static Intrinsic) -> Intrinsic {
        Intrinsic::new(Origin::Plain).extending(parent)
    }

    pub const fn function(name: &'static str, length: u8, body: NativeFn) -> Intrinsic {
        Intrinsic::new(Origin::Function(name, length, body))
    }

    pub const fn class(
        name: &'static str,
        length: u8,
        prototype: &'static Intrinsic,
        body: NativeFn,
    ) -> Intrinsic {
        Intrinsic::new(Origin::Class(name, length, body, prototype))
    }

    /// Whatever `make` returns. It may run twice if it needs an intrinsic that needs this one.
    pub const fn custom(make: fn(Cx) -> Obj) -> Intrinsic {
        Intrinsic::new(Origin::Custom(make))
    }

    pub const fn extending(self, parent: &'static Intrinsic) -> Intrinsic {
        Intrinsic { parent: Some(parent), ..self }
    }

    pub const fn with(self, members: &'static [Member]) -> Intrinsic {
        Intrinsic { members, ..self }
    }

    #[inline]
    pub fn get(&self, cx: Cx) -> Obj {
        self.peek(cx).unwrap_or_else(|| self.create(cx))
    }

    /// The object, if this realm has made it.
    #[inline]
    pub fn peek(&self, cx: Cx) -> Option<Obj> {
        cx.peek_cached(&self.id)?.as_object()
    }

    /// The intrinsics that its table names, each with the step of a path that leads there.
    pub(super) fn neighbours(&self) -> impl Iterator<Item = (&'static str, &'static Intrinsic)> {
        let partner = match self.origin {
            Origin::Class(.., prototype) => Some(("prototype", prototype)),
            Origin::Prototype(class) => Some(("constructor", class)),
            _ => None,
        };
        let members = self.members.iter().filter_map(Member::as_intrinsic);
        partner.into_iter().chain(members).chain(self.parent.map(|parent| ("__proto__", parent)))
    }

    #[cold]
    fn create(&self, cx: Cx) -> Obj {
        let parent = |default| self.parent.unwrap_or(default).get(cx);
        let object = match self.origin {
            Origin::Plain | Origin::Prototype(_) => {
                cx.object_with(Some(parent(cx.library().object_prototype)))
            }
            Origin::Bare => cx.object_with(None),
            Origin::Function(name, length, body) => cx.function(name, length.into(), body),
            Origin::Class(name, length, body, _) => {
                let parent = parent(cx.library().function_prototype);
                cx.native(parent, true, cx.string(name), length.into(), Body::Rust(body), &[])
            }
            Origin::Custom(make) => make(cx),
        };
        if let Some(made_meanwhile) = self.peek(cx) {
            return made_meanwhile;
        }
        // Registered before its members are made, since they may refer back to it.
        cx.set_cached(&self.id, object.into());
        object.make_unique(cx.heap());
        if let Origin::Class(.., prototype) = self.origin {
            object.put(cx, &names::PROTOTYPE, prototype.get(cx), Flags::NONE);
        } else if let Origin::Prototype(class) = self.origin {
            object.put(cx, &names::CONSTRUCTOR, class.get(cx), Flags::HIDDEN);
        }
        self.members.iter().for_each(|member| member.install(cx, object));
        object
    }
}

/// A row in the table of an [`Intrinsic`], or of the globals.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    name: &'static str,
    symbol: Option<&'static Name>,
    content: Content,
    flags: Flags,
}

#[derive(Clone, Copy)]
enum Content {
    Function(u8, Body),
    Accessor(NativeFn, Option<NativeFn>),
    Value(fn(Cx) -> Value),
    Number(f64),
    Text(&'static str),
    Intrinsic(&'static Intrinsic),
    Alias(&'static str),
}

impl Member {
    const fn new(name: &'static str, content: Content, flags: Flags) -> Member {
        Member { name, symbol: None, content, flags }
    }

    pub const fn method(name: &'static str, length: u8, body: NativeFn) -> Member {
        Member::new(name, Content::Function(length, Body::Rust(body)), Flags::HIDDEN)
    }

    /// A method written as a JavaScript function expression, so that the compiler can inline it
    /// together with a callback. It is strict, and parsed when first called. Its free names that
    /// start with `$` are the members of `Library::private`; `$call(f, this, ...)` calls `f`.
    pub const fn script(name: &'static str, length: u8, source: &'static str) -> Member {
        Member::new(name, Content::Function(length, Body::Script(source)), Flags::HIDDEN)
    }

    /// The `next` of an iterator. Loops call `step` directly, and make no result objects.
    pub const fn next(step: StepFn) -> Member {
        Member::new("next", Content::Function(0, Body::Step(step)), Flags::HIDDEN)
    }

    /// The `next` of a generator, which loops step in the same way.
    pub const fn resume(next: NativeFn, step: StepFn) -> Member {
        Member::new("next", Content::Function(1, Body::Resume(next, step)), Flags::HIDDEN)
    }

    pub const fn getter(name: &'static str, get: NativeFn) -> Member {
        Member::new(name, Content::Accessor(get, None), Flags::CONFIGURABLE)
    }

    pub const fn accessor(name: &'static str, get: NativeFn, set: NativeFn) -> Member {
        Member::new(name, Content::Accessor(get, Some(set)), Flags::CONFIGURABLE)
    }

    pub const fn value(name: &'static str, make: fn(Cx) -> Value) -> Member {
        Member::new(name, Content::Value(make), Flags::HIDDEN)
    }

    /// A number that cannot be changed.
    pub const fn constant(name: &'static str, number: f64) -> Member {
        Member::new(name, Content::Number(number), Flags::NONE)
    }

    pub const fn text(name: &'static str, text: &'static str) -> Member {
        Member::new(name, Content::Text(text), Flags::HIDDEN)
    }

    pub const fn intrinsic(name: &'static str, intrinsic: &'static Intrinsic) -> Member {
        Member::new(name, Content::Intrinsic(intrinsic), Flags::HIDDEN)
    }

    /// The same value as an earlier member of the table.
    pub const fn alias(name: &'static str, original: &'static str) -> Member {
        Member::new(name, Content::Alias(original), Flags::HIDDEN)
    }

    /// The `Symbol.toStringTag` property.
    pub const fn tag(text: &'static str) -> Member {
        Member::text("", text).under(&symbols::TO_STRING_TAG).flags(Flags::CONFIGURABLE)
    }

    /// The same member, with a symbol as its key in place of its name.
    pub const fn under(self, symbol: &'static Name) -> Member {
        Member { symbol: Some(symbol), ..self }
    }

    pub const fn flags(self, flags: Flags) -> Member {
        Member { flags, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn as_intrinsic(&self) -> Option<(&'static str, &'static Intrinsic)> {
        match (self.content, self.symbol) {
            (Content::Intrinsic(intrinsic), None) => Some((self.name, intrinsic)),
            _ => None,
        }
    }

    fn key(&self, cx: Cx) -> Key {
        self.symbol.map_or_else(|| self.name.key(cx), |symbol| symbol.key(cx))
    }

    pub fn install(&self, cx: Cx, holder: Obj) {
        let key = self.key(cx);
        let own = self.make(cx, holder, key);
        holder.put(cx, key, own.value, own.flags);
    }

    pub fn make(&self, cx: Cx, holder: Obj, key: Key) -> Own {
        let function = |prefix: &str, length: u8, body: Body| {
            let parent = cx.library().function_prototype.get(cx);
            let function =
                cx.native(parent, false, key.function_name(cx, prefix), length.into(), body, &[]);
            function
                .data::<Native>()
                .inspect(|native| native.member.set(Some((holder, self.name))));
            function.value()
        };
        let value = match self.content {
            Content::Function(length, body) => function("", length, body),
            Content::Accessor(get, set) => {
                let set = set.map_or(Value::UNDEFINED, |set| function("set ", 1, Body::Rust(set)));
                return Own::accessor_pair(
                    cx,
                    function("get ", 0, Body::Rust(get)),
                    set,
                    self.flags,
                );
            }
            Content::Value(make) => make(cx),
            Content::Number(number) => number.into(),
            Content::Text(text) => cx.string(text),
            Content::Intrinsic(intrinsic) => intrinsic.get(cx).into(),
            Content::Alias(original) => {
                holder.ordinary_get_own(cx, original.key(cx)).expect("an earlier member").value
            }
        };
        Own::new(value, self.flags)
    }
}

/// The rows of the global object.
pub(crate) fn globals(cx: Cx) -> impl Iterator<Item = &'static Member> + use<> {
    cx.library().globals.iter().chain(cx.host().globals)
}

pub(super) static GLOBAL: Intrinsic = Intrinsic::custom(new_global);
/// The members of `Library::private` that have been asked for.
static PRIVATE: Intrinsic = Intrinsic::bare(&[]);

root!("globalThis", GLOBAL);
root!("%private%", PRIVATE);

/// A global object whose data properties hold only their row numbers until they are used.
fn new_global(cx: Cx) -> Obj {
    let (global, offers) = (cx.object(), (cx.host().offers_global)(cx));
    global.make_unique(cx.heap());
    for (row, member) in globals(cx).enumerate().filter(|(row, it)| offers(*row, it.name)) {
        match member.content {
            Content::Accessor(..) => member.install(cx, global),
            _ => global.put(cx, member.key(cx), row, member.flags | Flags::LAZY),
        }
    }
    global
}

pub(crate) fn lazy_global(cx: Cx, row: Value) -> Value {
    let member = row
        .as_int()
        .and_then(|row| globals(cx).nth(row as usize))
        .expect("a lazy global holds its row");
    member.make(cx, cx.global(), member.key(cx)).value
}

/// What a name that starts with `$` means in a built-in that is written in JavaScript.
pub(crate) fn private_member(cx: Cx, name: &str) -> Value {
    let (made, key) = (PRIVATE.get(cx), name.key(cx));
    if made.ordinary_get_own(cx, key).is_none() {
        cx.library()
            .private
            .iter()
            .filter(|member| member.name == name)
            .for_each(|member| member.install(cx, made));
    }
    made.ordinary_get_own(cx, key).unwrap_or_else(|| panic!("no built-in is called {name}")).value
}

/// The function with this `name` that an intrinsic, which no script has changed, was made with.
pub(super) fn original_member(cx: Cx, holder: Obj, name: Gc<Str>) -> Option<Obj> {
    let among = |value: Value| {
        let pair = value.cast::<Accessor>().map_or([value; 2], |it| [it.get, it.set]);
        pair.into_iter().filter_map(Value::as_object).find(|function| {
            function.data::<Native>().is_some_and(|native| {
                native.member.get().is_some_and(|member| member.0 == holder)
                    && native.name.strict_equals(name.into())
            })
        })
    };
    let text = name.to_string();
    if Some(holder) == PRIVATE.peek(cx) {
        cx.library().private.iter().find(|member| member.name == text)?;
        return among(private_member(cx, &text));
    } else if Some(holder) == GLOBAL.peek(cx) {
        let bare = text.trim_start_matches("get ").trim_start_matches("set ");
        let member = globals(cx).find(|member| member.name == bare)?;
        let own = holder.ordinary_get_own(cx, member.key(cx));
        return among(own.unwrap_or_else(|| member.make(cx, holder, member.key(cx))).value);
    }
    holder.shape().properties().iter().find_map(|it| among(holder.slot(it.slot).get()))
}
