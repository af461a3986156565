//! The members that scripts find in a crate, in its modules, on its types and on their values.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use self::abi::{Convention, Kind as Cell, Signature};
use super::wires::{SHOW, STEP, wire};
use crate::bindings::model::prelude::*;
use crate::image::Image;
use crate::toolchain::Interface;
use crate::toolchain::rust::{Api, Declared, Function, Role, Target as Named, Type, symbol};

/// Makes a value of a struct or an enum from a script's.
type Maker = Box<dyn Fn(&Thread, Value) -> Outcome>;

pub(super) struct Crate {
    image: &'static Image,
    api: &'static Api,
    this: OnceLock<Link<Crate>>,
    /// By the keys of their types.
    instances: Mutex<HashMap<String, Link<Kind>>>,
    candidates: Mutex<HashMap<usize, Link<Candidate>>>,
}

/// What a shim calls to throw.
static THROW: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry(
        "throw",
        Signature::c(&[Cell::I64, Cell::I64], None),
        |thread, cells, _| {
            let text = Address(cells[0] as usize);
            let message = String::from_utf8_lossy(text.bytes(cells[1] as usize)).into_owned();
            text.free();
            Err(errors::guest_error(thread, message))
        },
    )
});

/// Adds a crate's public items to the table of its library.
pub(crate) fn add_top_level(image: &'static Image, table: &mut Table) {
    let Some(Interface::Rust(api)) = &image.interface else { return };
    let (this, instances, candidates) = Default::default();
    let within = Arc::new(Crate { image, api, this, instances, candidates });
    _ = within.this.set(Link::to(within.clone()));
    within.add_module(table, "");
}

/// Gives a crate's shim what it needs before any of its functions is called.
pub(crate) fn prepare(image: &'static Image) {
    let hook = image
        .find("__perigord_throw")
        .filter(|_| matches!(image.interface, Some(Interface::Rust(_))));
    hook.into_iter().for_each(|(unit, id)| Address(unit.address(id)).set_pointer(*THROW));
}

impl Crate {
    pub fn link(&self) -> Link<Crate> {
        self.this.get().expect("it is set when the crate is made").clone()
    }

    fn add_module(self: &Arc<Self>, table: &mut Table, module: &str) {
        for member in self.api.members.iter().filter(|it| it.module == module) {
            let (within, name) = (self.link(), &member.name);
            let kind = match &member.target {
                &Named::Function(index) => {
                    self.add_function(table, name, index);
                    continue;
                }
                Named::Unavailable(reason) => {
                    table
                        .members
                        .entry(name.clone())
                        .or_insert(Member::Unavailable(reason.clone().into()));
                    continue;
                }
                Named::Module(path) => Kind::new(format!("namespace {path}"), move || {
                    let mut table = Table::default();
                    within.get().add_module(&mut table, path);
                    table
                }),
                Named::Type(key) if let Some(declared) = self.declared(key) => {
                    Kind::new(format!("type {}", declared.name), move || {
                        within.get().static_table(declared)
                    })
                }
                Named::Type(_) => continue,
            };
            // A function keeps a name that it shares with a module or a macro.
            if table.members.get(name).is_none_or(|it| matches!(it, Member::Unavailable(_))) {
                table.members.insert(
                    name.clone(),
                    Member::constant(move |thread| {
                        Ok(Native::borrowed(thread, kind.clone(), Address::NULL))
                    }),
                );
            }
        }
    }

    fn declared(&self, key: &str) -> Option<&'static Declared> {
        self.api.types.iter().find(|it| it.key == key)
    }

    fn functions(
        &self,
        declared: &'static Declared,
    ) -> impl Iterator<Item = (usize, &'static Function)> + use<> {
        let api = self.api;
        declared.functions.iter().map(move |&index| (index, &api.functions[index]))
    }

    fn add_function(self: &Arc<Self>, table: &mut Table, name: &str, index: usize) {
        let (function, candidate) = (&self.api.functions[index], self.candidate(index));
        if function.role == Role::Constant
            || function.role == Role::Literal && function.parameters.is_empty()
        {
            table
                .members
                .insert(name.into(), Member::Property { get: candidate, set: None, stored: None });
            return;
        }
        if table
            .members
            .get(name)
            .is_some_and(|it| !matches!(it, Member::Functions(_) | Member::Methods(_)))
        {
            table.members.remove(name);
        }
        table.add_function(name, &candidate, function.role == Role::Method);
    }

    fn candidate(self: &Arc<Self>, index: usize) -> Arc<Candidate> {
        if let Some(known) = locked(&self.candidates).get(&index) {
            return known.get();
        }
        let (function, within) = (&self.api.functions[index], self.link());
        let parameters = function.parameters.iter().skip(has_receiver(function).into());
        let names = Vec::from_iter(parameters.clone().map(|it| it.0.clone()));
        let types =
            Vec::from_iter(parameters.map(|it| wire(self, &it.1, true, &[]).name().to_owned()))
                .join(", ");
        let list = if matches!(function.role, Role::Getter | Role::Constant) {
            String::new()
        } else {
            format!("({types})")
        };
        let make = move |title| within.get().routine(index, title);
        let candidate = Candidate::new(
            format!("{}{list}", function.title),
            format!("{}({types})", function.name),
            make,
        );
        let is_labelled =
            function.role == Role::Literal && names.iter().all(|it| it.parse::<u32>().is_err());
        // A script cannot tell `&str` from `String`, nor a reference from a value.
        let rank = function
            .parameters
            .iter()
            .map(|it| u8::from(!matches!(it.1, Type::Reference { .. })))
            .sum();
        let candidate = Arc::new(Candidate {
            labels: if is_labelled { names.clone() } else { Vec::new() },
            parameters: names,
            rank,
            ..candidate
        });
        locked(&self.candidates).insert(index, Link::to(candidate.clone()));
        candidate
    }

    fn routine(self: &Arc<Self>, index: usize, title: String) -> Result<Routine, String> {
        let function = &self.api.functions[index];
        function.problem.clone().map_or(Ok(()), Err)?;
        let (unit, id) = self.image.find(&symbol(index)).ok_or("the shim lacks it")?;
        let labels = Vec::from_iter(
            function.name.split(' ').filter(|_| matches!(function.role, Role::Payload(_))),
        );
        let mut plan = Plan::new(Convention::C, wire(self, &function.result, false, &labels));
        let piece = |ty: &Ty| {
            ty.scalar().map_or(Piece::integer(0, ty.size()), |it| Piece {
                is_signed: it.is_signed(),
                ..Piece::of(it, 0)
            })
        };
        match function.result.is_direct() {
            true => plan.result_pieces = vec![piece(&plan.result)],
            false if plan.result.size() > 0 || *function.result.referent() != Type::Unit => {
                plan.push(Source::Result)
            }
            false => {}
        }
        for (_, declared) in &function.parameters {
            let ty = wire(self, declared, true, &[]);
            let pieces = declared.is_direct().then(|| [piece(&ty)]);
            plan.push_argument(
                Argument { ty, is_consumed: false },
                pieces.as_ref().map(|it| &it[..]),
            );
        }
        let mut routine = Routine::new(title, plan, Target::Fixed(Address(unit.address(id))));
        let types = function.parameters.iter().map(|it| &it.1).chain([&function.result]);
        routine.is_bound_to_thread = types
            .flat_map(Type::parts)
            .any(|it| matches!(it, Type::Object { .. } | Type::Iterator(_)));
        routine.only_reads_arguments = true;
        Ok(if has_receiver(function) { routine.with_receiver_first() } else { routine })
    }

    fn static_table(self: &Arc<Self>, declared: &'static Declared) -> Table {
        let pointers = declared.functions.iter().any(|&it| has_receiver(&self.api.functions[it]));
        let mut table = Table {
            pointers: pointers.then(|| self.instances(&declared.key, &declared.name)),
            ..Table::default()
        };
        for (index, function) in self.functions(declared).filter(|it| !has_receiver(it.1)) {
            if function.name == "new" || function.name.is_empty() {
                let candidate = self.candidate(index);
                let is_second = function.name.is_empty()
                    && self.functions(declared).any(|it| it.1.name == "new");
                table.constructors.candidates.push(if is_second {
                    self.only_labelled(index, &candidate)
                } else {
                    candidate
                });
            }
            if !function.name.is_empty() {
                self.add_function(&mut table, &function.name, index);
            }
        }
        table
    }

    /// Where a struct has `new`, that wins over its literal.
    fn only_labelled(&self, index: usize, literal: &Candidate) -> Arc<Candidate> {
        let within = self.link();
        let candidate =
            Candidate::new(literal.title.clone(), literal.full_name.clone(), move |title| {
                within.get().routine(index, title)
            });
        Arc::new(Candidate { labels: literal.labels.clone(), rank: u8::MAX, ..candidate })
    }

    pub fn instances(&self, key: &str, name: &str) -> Arc<Kind> {
        let (within, declared) = (self.link(), self.declared(key));
        let (name, shown) = (declared.map_or(name, |it| &it.name).to_owned(), name.to_owned());
        let table = move || {
            let mut table = declared.map(|it| within.get().instance_table(it)).unwrap_or_default();
            table.describe = Some(Box::new(move |thread, handle| {
                show(thread, handle).map(|it| it.unwrap_or(shown.clone()))
            }));
            table
        };
        locked(&self.instances)
            .entry(key.into())
            .or_insert_with(|| Link::to(Kind::new(name, table)))
            .get()
    }

    fn instance_table(self: &Arc<Self>, declared: &'static Declared) -> Table {
        let mut table = Table::default();
        let find = |role, name: Option<&str>| {
            let is_it = |it: &(usize, &Function)| {
                it.1.role == role
                    && name.is_none_or(|name| it.1.name == name)
                    && it.1.problem.is_none()
            };
            self.functions(declared).find(is_it).map(|it| self.candidate(it.0))
        };
        for (index, function) in
            self.functions(declared).filter(|it| matches!(it.1.role, Role::Method | Role::Next))
        {
            table.add_function(&function.name, &self.candidate(index), true);
        }
        for (index, function) in self.functions(declared).filter(|it| it.1.role == Role::Getter) {
            // Scripts cannot reach a member by a number.
            let name = if function.name.parse::<u32>().is_ok() {
                format!("_{}", function.name)
            } else {
                function.name.clone()
            };
            let property = Member::Property {
                get: self.candidate(index),
                set: find(Role::Setter, Some(&function.name)),
                stored: None,
            };
            table.leading.push(name.clone());
            table.members.entry(name).or_insert(property);
        }
        let result =
            self.functions(declared).find(|it| it.1.role == Role::Next).map(|it| &it.1.result);
        if let (Some(next), Some(Type::Option(item))) = (find(Role::Next, None), result) {
            let item = wire(self, item, false, &[]);
            table.iterate = Some(Box::new(|call| Ok(call.this)));
            table.next = Some(Box::new(move |call| next_of(&next, &item, call)));
        } else if let Some(iterator) = find(Role::Method, Some("iter")) {
            table.iterate =
                Some(Box::new(move |call| interop::iterator(call.thread, iterator.call(call)?)));
        }
        if let Some(tag) = find(Role::Tag, None) {
            let payloads = Vec::from_iter((0..declared.variants.len()).map(|index| {
                self.functions(declared)
                    .find(|it| it.1.role == Role::Payload(index))
                    .map(|it| self.candidate(it.0))
            }));
            add_variants(&mut table, declared, tag, payloads);
        }
        table
    }

    fn literals(self: &Arc<Self>, kind: &Kind) -> Vec<(&'static Function, Arc<Candidate>)> {
        let declared = self.api.types.iter().find(|it| it.name == kind.name);
        let literals = declared
            .into_iter()
            .flat_map(|it| self.functions(it))
            .filter(|it| it.1.role == Role::Literal && it.1.problem.is_none());
        literals.map(|(index, function)| (function, self.candidate(index))).collect()
    }

    /// A variant without fields may be given by its name, and a struct as an object with its fields.
    pub fn maker(self: &Arc<Self>, thread: &Thread, kind: &Kind, value: Value) -> Option<Maker> {
        let (name, is_object) =
            (values::rough_text(value), values::is_script_object(thread, value));
        (name.is_some() || is_object).then_some(())?;
        let (_, literal) =
            self.literals(kind).into_iter().find(|(function, literal)| match &name {
                Some(name) => {
                    function.name == *name && !name.is_empty() && function.parameters.is_empty()
                }
                None => {
                    function.name.is_empty()
                        && !literal.labels.is_empty()
                        && literal.labels.iter().all(|it| values::has_member(thread, value, it))
                }
            })?;
        Some(Box::new(move |thread, value| {
            let fields = ListHandle::new(thread, &[], &[]);
            literal.labels.iter().try_for_each(|label| {
                interop::read_member(thread, value, label).map(|it| fields.push(it))
            })?;
            literal.call(Call {
                thread,
                this: Value::UNDEFINED,
                receiver: Address::NULL,
                arguments: &fields.items(),
            })
        }))
    }

    /// What [`maker`](Self::maker) takes.
    pub fn makers(self: &Arc<Self>, kind: &Kind) -> Vec<Scripted> {
        let scripted =
            |(function, _): (&Function, _)| match (&*function.name, &function.parameters[..]) {
                ("", fields @ [_, ..]) => Some(Scripted::Object(
                    fields
                        .iter()
                        .map(|it| (it.0.clone(), Scripted::of(&wire(self, &it.1, true, &[]), true)))
                        .collect(),
                )),
                (name, []) if !name.is_empty() => Some(Scripted::Literal(name.into())),
                _ => None,
            };
        self.literals(kind).into_iter().filter_map(scripted).collect()
    }
}

fn has_receiver(function: &Function) -> bool {
    !matches!(function.role, Role::Function | Role::Constant | Role::Literal)
}

/// An item may itself be null, so this reads the flag of the `Option` that `next` gives.
fn next_of(
    next: &Candidate,
    item: &Ty,
    Call { thread, receiver, .. }: Call,
) -> Outcome<Option<Value>> {
    let Ok(routine) = &*next.routine else { unreachable!("it has no problem") };
    let Target::Fixed(code) = routine.target else { unreachable!("a shim's function is") };
    Scope::run(thread, |scope| {
        let at = scope.temporary(routine.plan.result.size(), 8);
        calls::call_void(thread, code, &[at, receiver])?;
        ((at + item.size()).read(1) != 0).then(|| item.consume(thread, at)).transpose()
    })
}

fn add_variants(
    table: &mut Table,
    declared: &'static Declared,
    tag: Arc<Candidate>,
    payloads: Vec<Option<Arc<Candidate>>>,
) {
    fn ask(candidate: &Candidate, thread: &Thread, receiver: Address) -> Outcome {
        candidate.call(Call { thread, this: Value::UNDEFINED, receiver, arguments: &[] })
    }
    let index = move |thread: &Thread, handle| {
        Ok(interop::as_u64(ask(&tag, thread, handle)?).map(|it| it as usize))
    };
    let (named, identified) = (index.clone(), index.clone());
    let name = move |thread: &Thread, handle| {
        Ok(named(thread, handle)?
            .map_or(Value::UNDEFINED, |it| values::text(thread, &declared.variants[it].0)))
    };
    let payload = move |thread: &Thread, handle| match index(thread, handle)?
        .and_then(|it| payloads[it].as_ref())
    {
        Some(payload) => ask(payload, thread, handle),
        None => Ok(Value::UNDEFINED),
    };
    table.members.entry("case".into()).or_insert(Member::computed(name));
    table.members.entry("value".into()).or_insert(Member::computed(payload));
    table.identify = Some(Box::new(move |thread, handle| {
        quietly(thread, identified(thread, handle))?.filter(|&it| declared.variants[it].1)
    }));
}

/// By `Display`, or else by `Debug`.
fn show(thread: &Thread, handle: Address) -> Outcome<Option<String>> {
    Scope::run(thread, |scope| {
        let text = scope.temporary(16, 8);
        let is_shown = calls::call_predicate(thread, (handle + SHOW).pointer(), &[handle, text])?;
        let shown = String::from_utf8_lossy(text.pointer().bytes((text + 8).word())).into_owned();
        text.pointer().free();
        Ok(is_shown.then_some(shown))
    })
}

/// The kind of an `impl Iterator`.
pub(super) fn iterators(item: Ty) -> Arc<Kind> {
    let next = move |Call { thread, receiver, .. }: Call| {
        Scope::run(thread, |scope| {
            let at = scope.temporary(item.size(), item.align());
            calls::call_predicate(thread, (receiver + STEP).pointer(), &[receiver, at])?
                .then(|| item.consume(thread, at))
                .transpose()
        })
    };
    Kind::new("iterator".into(), || Table {
        iterate: Some(Box::new(|call| Ok(call.this))),
        next: Some(Box::new(next)),
        ..Table::default()
    })
}
