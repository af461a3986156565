//! The members whose calls swiftc writes: what is generic, is `async`, has default arguments or comes from a
//! protocol; operators; and subscripts.

use std::collections::BTreeSet;

use super::declarations::Declarations;
use super::forms::{self, Given, Way};
use super::members::statics;
use super::signatures::{self, Signature};
use super::thunks::{self, Compiled};
use super::types::{Form, Type};
use crate::basics::demangle::{Kind as Node, Tree};
use crate::bindings::model::on_demand::is_mere_name;
use crate::bindings::model::prelude::*;

/// What a member belongs to.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Library(&'static Declarations),
    Instance(&'static Type),
    Type(&'static Type),
    /// A generic type whose arguments Swift is to infer.
    Generic(&'static Declarations, &'static Tree),
    /// Another library's type or a protocol, as this library extends it. The first argument is the receiver.
    Extension(&'static Declarations, &'static Tree),
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Call,
    Read,
    Write,
}

struct Generic {
    owner: Owner,
    name: String,
    action: Action,
    signatures: Lazy<Vec<Signature>>,
    /// For each of the library's own generic overloads, how many of its first parameters have no label.
    unlabelled: Lazy<Vec<usize>>,
}

fn is_operator(name: &str) -> bool {
    !name.is_empty()
        && name.len() < 8
        && name.chars().all(|it| {
            "+-*/%<>=!&|^~?.".contains(it)
                || !it.is_ascii()
                    && !it.is_alphanumeric()
                    && !it.is_whitespace()
                    && !it.is_control()
        })
        && !["//", "/*", "*/"].iter().any(|it| name.contains(it))
}

/// A declared type's name in source code. A module that has a type of its own name cannot be named.
fn spelled(node: &Tree) -> String {
    match &node.children[..] {
        [context, name] if context.kind == Node::Module => name.text.clone(),
        [context, name] => format!("{}.{}", spelled(context), name.text),
        [extended] => spelled(extended),
        _ => node.text.clone(),
    }
}

impl Owner {
    fn home(self) -> Option<&'static Declarations> {
        match self {
            Owner::Library(within) | Owner::Generic(within, _) | Owner::Extension(within, _) => {
                Some(within)
            }
            Owner::Instance(ty) | Owner::Type(ty) => ty.home().map(|it| it.0),
        }
    }

    /// Whether a thunk could be compiled now.
    fn has_compiler(self) -> bool {
        self.home().map_or_else(
            || locked(Declarations::loaded()).iter().any(|it| it.modules.is_some()),
            |it| it.modules.is_some(),
        )
    }

    fn signatures(self, name: &str) -> Vec<Signature> {
        let mut all = match self {
            Owner::Library(within) => {
                signatures::declared(within, name, |it| it.is_none() || is_operator(name))
            }
            Owner::Instance(ty) | Owner::Type(ty) => signatures::members(ty, name),
            Owner::Generic(within, tree) | Owner::Extension(within, tree) => {
                signatures::declared(within, name, |it| it == Some(tree))
            }
        };
        let is_on_type = |it: &Signature| it.is_static || it.entity.kind == Node::Allocator;
        match self {
            _ if is_operator(name) => all.clear(),
            Owner::Instance(_) | Owner::Extension(..) => all.retain(|it| !is_on_type(it)),
            Owner::Type(_) | Owner::Generic(..) => all.retain(is_on_type),
            Owner::Library(_) => {}
        }
        all
    }

    fn generic(self, name: &str, action: Action) -> Arc<Generic> {
        let (own, other) = (name.to_owned(), name.to_owned());
        let unlabelled = lazy(move || {
            let tree = if let Owner::Instance(ty) | Owner::Type(ty) = self {
                ty.home().map(|it| it.1)
            } else {
                None
            };
            let all = self
                .home()
                .map(|it| signatures::declared(it, &other, |owner| owner == tree.as_ref()))
                .unwrap_or_default();
            all.iter()
                .filter(|it| it.is_generic())
                .map(|it| it.labels().iter().take_while(|it| it.is_empty()).count())
                .collect()
        });
        Arc::new(Generic {
            owner: self,
            name: name.into(),
            action,
            signatures: lazy(move || self.signatures(&own)),
            unlabelled,
        })
    }

    /// What writes the calls of a function that its candidates do not cover.
    pub fn calls(self, name: &str) -> Arc<dyn OnDemand> {
        self.generic(name, Action::Call)
    }

    /// The member that a name has, which is not listed or has no code that scripts can call.
    pub fn member(self, name: &str, is_called: bool) -> Option<Member> {
        let is_method = matches!(self, Owner::Instance(_));
        let function = |name: &str, action| {
            let all = Overloads::compiled_by(self.generic(name, action));
            Some(if is_method { Member::Methods(all) } else { Member::Functions(all) })
        };
        let name = name.strip_prefix("operator").filter(|it| is_operator(it)).unwrap_or(name);
        match name {
            _ if !self.has_compiler() => None,
            _ if is_operator(name) => function(name, Action::Call),
            "subscript" => function(name, Action::Read),
            "subscript=" => function("subscript", Action::Write),
            _ if !is_mere_name(name) => None,
            _ if name.contains('<') => self.bound_type(name),
            _ => match &self.signatures(name)[..] {
                [] if !is_called || matches!(self, Owner::Library(_)) => None,
                all if all.iter().any(|it| it.entity.kind == Node::Variable)
                    && !(is_called && all.iter().any(|it| it.entity.kind == Node::Function)) =>
                {
                    match self {
                        Owner::Extension(..) => function(name, Action::Read),
                        _ => Some(self.property(name, all.iter().any(|it| it.role == "setter"))),
                    }
                }
                _ => function(name, Action::Call),
            },
        }
    }

    fn property(self, name: &str, is_writable: bool) -> Member {
        let (get, set) = (
            self.generic(name, Action::Read),
            is_writable.then(|| self.generic(name, Action::Write)),
        );
        if self.home().is_some() {
            let candidate = |generic: Arc<Generic>| {
                let make = move |_| {
                    let compiled = errors::describing(|thread| generic.accessor(thread))??;
                    Ok(Routine::clone(&compiled.routine))
                };
                Arc::new(Candidate::new(name.into(), name.into(), make))
            };
            return Member::Property { get: candidate(get), set: set.map(candidate), stored: None };
        }
        // The standard library's types belong to no context, and thunks do.
        let run = |generic: Arc<Generic>| {
            move |thread: &Thread, receiver, arguments: &[Value]| match generic.accessor(thread)? {
                Ok(it) => {
                    it.routine.call(Call { thread, this: Value::UNDEFINED, receiver, arguments })
                }
                Err(reason) => refuse!(thread, "`{}` cannot be used. {reason}", generic.name),
            }
        };
        let (get, set) = (run(get), set.map(run));
        let set = set.map(|set| {
            Box::new(move |thread: &Thread, at, value| set(thread, at, &[value]).map(drop)) as _
        });
        Member::Computed { get: Box::new(move |thread, at| get(thread, at, &[])), set }
    }

    /// Such as `Stack<Int>`.
    fn bound_type(self, name: &str) -> Option<Member> {
        let (Owner::Library(within), name) = (self, name.to_owned()) else { return None };
        let ty = lazy(move || {
            thunks::compile(
                Some(within),
                &name,
                &[(&Way::default(), format!("anything() as {name}"))],
            )
            .map_err(|it| format!("{name} is no type. {it}"))
        });
        Some(Member::constant(move |thread| match &*ty {
            Ok(compiled) => {
                let ty = compiled[0].as_ref().expect("one has compiled").result;
                Ok(Native::borrowed(
                    thread,
                    statics(ty),
                    ty.metadata.map_or(Address::NULL, |it| it.0),
                ))
            }
            Err(reason) => refuse!(thread, "{reason}"),
        }))
    }

    /// The table of a generic type, or of an extension.
    pub fn table(self) -> Table {
        let (Owner::Generic(within, tree) | Owner::Extension(within, tree)) = self else {
            return Table::default();
        };
        let names = BTreeSet::from_iter(
            within.members(Some(tree)).iter().map(|it| it.name()).filter(|it| *it != "init"),
        );
        let mut table = Table {
            more: Some(Box::new(move |name, is_called| self.member(name, is_called))),
            ..Table::default()
        };
        for name in names {
            let is_constant = matches!(self, Owner::Generic(..))
                && self.signatures(name).iter().all(|it| it.entity.kind == Node::Variable);
            table.members.extend(
                self.member(name, false).filter(|_| !is_constant).map(|it| (name.into(), it)),
            );
        }
        if let Owner::Generic(..) = self {
            table.constructors.on_demand = Some(self.calls("init"));
        }
        table
    }

    /// What `value[key]` means.
    pub fn subscript(ty: &'static Type) -> Subscript {
        let [get, set] =
            [Action::Read, Action::Write].map(|it| Owner::Instance(ty).generic("subscript", it));
        let (probe, is_own) = (get.clone(), ty.home().is_some());
        let takes_names = lazy(move || {
            let takes = |thread: &Thread| {
                Ok(probe
                    .choose(thread, &[values::text(thread, "")], false)?
                    .is_ok_and(|it| it.0.order[0].0.is_empty()))
            };
            is_own && errors::describing(takes).unwrap_or(false)
        });
        Subscript {
            get: Overloads::compiled_by(get),
            set: Overloads::compiled_by(set),
            size: None,
            takes_names,
        }
    }
}

impl Generic {
    fn title(&self) -> String {
        match self.owner {
            Owner::Library(_) => self.name.clone(),
            Owner::Instance(ty) | Owner::Type(ty) => format!("{}.{}", ty.name, self.name),
            Owner::Generic(_, tree) | Owner::Extension(_, tree) => {
                format!("{}.{}", spelled(tree), self.name)
            }
        }
    }

    /// A tab follows a receiver that is at an address.
    fn expression(&self, thread: &Thread, way: &Way, is_const: bool) -> Outcome<String> {
        let argument = |index: usize| way.arguments[index].usage.replace('$', &format!("v{index}"));
        let labelled = |(label, index): &(String, usize)| {
            if label.is_empty() {
                argument(*index)
            } else {
                format!("{label}: {}", argument(*index))
            }
        };
        let (list, name) = (Vec::from_iter(way.order.iter().map(labelled)), &self.name);
        let receiver = match self.owner {
            Owner::Library(_) => String::new(),
            Owner::Instance(ty) if matches!(*ty.form, Form::Class) => {
                format!("unsafeBitCast(this, to: {}.self)\t", ty.spelled(thread)?)
            }
            Owner::Instance(ty) if is_const => format!(
                "UnsafeRawPointer(this.unsafelyUnwrapped).assumingMemoryBound(to: {}.self).pointee\t",
                ty.spelled(thread)?
            ),
            Owner::Instance(ty) => format!(
                "this.unsafelyUnwrapped.assumingMemoryBound(to: {}.self).pointee\t",
                ty.spelled(thread)?
            ),
            Owner::Type(ty) => ty.spelled(thread)?,
            Owner::Generic(_, tree) => spelled(tree),
            Owner::Extension(..) => argument(0),
        };
        let dot = if receiver.is_empty() { "" } else { "." };
        let place = match (&**name, self.action) {
            _ if is_operator(name) => {
                let is_operand = matches!(self.owner, Owner::Instance(_));
                return Ok(
                    match &Vec::from_iter(is_operand.then_some(receiver).into_iter().chain(list))[..]
                    {
                        [only] => format!("{name}({only})"),
                        operands => format!("({})", operands.join(&format!(" {name} "))),
                    },
                );
            }
            ("init", _) => format!("{receiver}({})", list.join(", ")),
            ("subscript", _) => format!("{receiver}[{}]", list.join(", ")),
            (_, Action::Call) => format!("{receiver}{dot}`{name}`({})", list.join(", ")),
            _ => format!("{receiver}{dot}`{name}`"),
        };
        Ok(if self.action == Action::Write {
            format!("{place} = {}", argument(way.arguments.len() - 1))
        } else {
            place
        })
    }

    fn compile(
        &self,
        thread: &Thread,
        ways: &[Way],
        is_const: bool,
    ) -> Outcome<Result<Arc<[Option<Compiled>]>, String>> {
        let written: Vec<_> = ways
            .iter()
            .map(|way| Ok((way, self.expression(thread, way, is_const)?)))
            .collect::<Outcome<_>>()?;
        Ok(thunks::compile(self.owner.home(), &self.title(), &written))
    }

    /// A property's getter or setter.
    fn accessor(&self, thread: &Thread) -> Outcome<Result<Compiled, String>> {
        let value = forms::Passed { example: "anything()".into(), usage: "$".into(), script: None };
        let arguments = Vec::from_iter((self.action == Action::Write).then_some(value));
        let way = Way { arguments, ..Way::default() };
        Ok(self.compile(thread, &[way], false)?.map(|it| it[0].clone().expect("one has compiled")))
    }

    /// The best way that compiles and that the arguments fit, with those.
    fn choose(
        &self,
        thread: &Thread,
        arguments: &[Value],
        is_const: bool,
    ) -> Outcome<Result<(Way, Compiled, Given), String>> {
        let is_wanted = |it: &&Signature| {
            (it.entity.kind == Node::Variable)
                == (self.action != Action::Call && self.name != "subscript")
        };
        let signatures = Vec::from_iter(self.signatures.iter().filter(is_wanted).cloned());
        let given = Given::of(thread, arguments, &signatures)?;
        let outside = (
            matches!(self.owner, Owner::Extension(..)).into(),
            (self.action == Action::Write).into(),
        );
        let mut ways = forms::ways(thread, &signatures, &given, outside)?;
        if ways.is_empty() {
            return Ok(Err("No declaration of it has room for them.".into()));
        }
        let (mut is_retry, mut misfit) = (false, None);
        loop {
            let compiled = match (self.compile(thread, &ways, is_const)?, misfit.take()) {
                (Ok(compiled), _) => compiled,
                // Converting the arguments says best what is wrong with them.
                (Err(_), Some((way, compiled))) => return Ok(Ok((way, compiled, given))),
                (Err(reason), None) => return Ok(Err(reason)),
            };
            let survivors = Vec::from_iter(
                ways.iter().zip(compiled.iter()).filter_map(|(way, it)| Some((way, it.as_ref()?))),
            );
            let costs = survivors.iter().filter_map(|&(way, it)| {
                Some((
                    (way.rank, it.routine.cost(thread, &given.values(way.is_labelled))?),
                    way,
                    it,
                ))
            });
            let mut fitting = Vec::from_iter(costs);
            fitting.sort_by_key(|it| it.0);
            let labels = |way: &Way| {
                Vec::from_iter(
                    way.order
                        .iter()
                        .map(|it| format!("{}:", if it.0.is_empty() { "_" } else { &it.0 })),
                )
                .concat()
            };
            match &fitting[..] {
                [first, rest @ ..]
                    if let Some(other) = rest
                        .iter()
                        .find(|it| it.0 == first.0 && labels(it.1) != labels(first.1)) =>
                {
                    return Ok(Err(format!(
                        "It may mean ({}) or ({}). Give the labels, as in f({{to: 1}}).",
                        labels(first.1),
                        labels(other.1)
                    )));
                }
                [(_, way, compiled), ..] => {
                    return Ok(Ok(((*way).clone(), (*compiled).clone(), given)));
                }
                [] if is_retry => {
                    return Ok(Ok((survivors[0].0.clone(), survivors[0].1.clone(), given)));
                }
                [] => {}
            }
            let (mut way, first) = (survivors[0].0.clone(), survivors[0].1.clone());
            misfit = Some((way.clone(), first.clone()));
            for ((passed, &ty), value) in
                way.arguments.iter_mut().zip(&first.arguments).zip(given.values(way.is_labelled))
            {
                if passed.script.is_none() && ty.shared().cost(thread, value).is_none() {
                    forms::through_initialiser(thread, passed, ty, value)?;
                }
            }
            (ways, is_retry) = (vec![way], true);
        }
    }
}

impl OnDemand for Generic {
    /// A candidate whose labels the script has left out is no better than a generic function that has none.
    fn may_overrule(&self, choice: &Choice) -> bool {
        let is_exact =
            choice.cost == Some(0) && choice.candidate.labels.iter().all(String::is_empty);
        let count = choice.routine.plan.arguments.len();
        !is_exact && self.unlabelled.iter().any(|&it| it >= count)
    }

    fn covers_defaults(&self) -> bool {
        false
    }

    fn is_generic(&self) -> bool {
        !self.unlabelled.is_empty()
    }

    fn is_async(&self) -> bool {
        !self.signatures.is_empty() && self.signatures.iter().all(Signature::is_async)
    }

    fn replaces_failures(&self) -> bool {
        true
    }

    fn prepare(
        &self,
        _: &Overloads,
        call: Call,
        is_const: bool,
    ) -> Outcome<Result<Prepared, String>> {
        let mut chosen = self.choose(call.thread, call.arguments, is_const)?;
        if let Err(reason) = &mut chosen
            && self.signatures.is_empty()
            && is_mere_name(&self.name)
            && call.this.is::<Native>()
        {
            *reason = format!(
                "{}.\n{reason}",
                interop::missing_member(call.thread, call.this, &self.name)?.0
            );
        }
        Ok(chosen.map(|(way, compiled, given)| Prepared {
            routine: compiled.routine,
            arguments: given.labelled.filter(|_| way.is_labelled).map(|it| it.1),
            is_general: way.arguments.iter().all(|it| it.usage == "$"),
        }))
    }
}
