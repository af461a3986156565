//! Entering scopes, and reading and writing variables.
//!
//! A variable that nothing captures is a local of the tree. The others of a scope are in a buffer,
//! whose item 0 is the buffer of the nearest scope around it that has one.

use super::routines::names as dynamic;
use super::{Lower, Naming};
use crate::objects::hooks::Binding;
use crate::objects::intrinsic::private_member;
use crate::objects::saving::variable_name;
use crate::objects::unit::Goal;
use crate::ops::global::{ReadGlobal, WriteGlobal};
use crate::ops::memory::VARIABLES;
use crate::ops::{Machine, Memory, Objects, Val};
use crate::prelude::*;
use crate::syntax::scope::{self, Scope, ScopeKind, Variable, VariableKind};
use oxc_span::Span;
use perigord_engine::{Local, Region};

/// A name that has been looked for among the objects of `with` and `eval`.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub name: &'static str,
    pub span: Span,
    /// The object that has it, or undefined; absent if no such object is in the way.
    pub holder: Option<Val>,
}

/// A scope with more is copied from a template.
const MOST_INLINE_VARIABLES: usize = 32;

fn region(index: u32) -> Region {
    if index == 0 { Region::FIXED } else { VARIABLES }
}

impl Lower<'_> {
    pub(super) fn local_of(&mut self, scope: &Rc<Scope>, name: &'static str) -> Local {
        *self.locals.entry((Rc::as_ptr(scope), name)).or_insert_with(|| {
            let local = self.b.local(perigord_engine::Type::Value);
            if self.b.names_frames() && scope.depth == self.code.scope.depth {
                self.b.name_variable(local, variable_name(scope, name));
            }
            local
        })
    }

    fn is_own(&self, scope: &Scope) -> bool {
        scope.depth == self.code.scope.depth
    }

    /// The buffer of a scope that has one.
    pub(super) fn buffer_of(&mut self, scope: &Rc<Scope>) -> Val {
        if scope.kind == ScopeKind::Module {
            return self.value((self.cx.host().module_variables)(self.unit));
        } else if self.is_own(scope) {
            let local = self.local_of(scope, "");
            return self.get(local);
        }
        let (own, callee) = (self.code.scope.clone(), self.callee());
        let between = own
            .chain()
            .skip(1)
            .take_while(|outer| !Rc::ptr_eq(outer, scope))
            .filter(|outer| outer.slots.get() > 0);
        let innermost = self.b.internal_slot(callee, 1);
        let buffer =
            between.fold(innermost, |buffer, _| self.b.read_variable(Region::FIXED, buffer, 0));
        self.if_single(scope, buffer, |buffer| Some(buffer.into()))
    }

    /// What a closure that is made in `scope` holds.
    pub fn innermost_buffer(&mut self, scope: Option<&Rc<Scope>>) -> Val {
        match scope.and_then(|scope| scope.chain().find(|scope| scope.slots.get() > 0)) {
            Some(scope) => self.buffer_of(scope),
            None => self.undefined(),
        }
    }

    /// Makes the variables of the current scope anew.
    pub fn open_scope(&mut self) {
        let scope = self.scope.clone();
        let mut items = vec![Value::UNDEFINED; scope.slots.get() as usize + 1];
        let hole = self.value(Value::EMPTY);
        for (&name, variable) in
            scope.variables.borrow().iter().filter(|(_, variable)| variable.checked)
        {
            match variable.slot {
                Some(slot) => items[slot as usize] = Value::EMPTY,
                None => {
                    let local = self.local_of(&scope, name);
                    self.b.set(local, hole);
                }
            }
        }
        if items.len() > 1 && scope.kind != ScopeKind::Module {
            let parent = self.innermost_buffer(scope.parent.as_ref());
            if items.len() > MOST_INLINE_VARIABLES {
                let operands = [self.value(Buffer::from_slice(self.cx.heap(), &items)), parent];
                let buffer = self.run("make a scope", &operands, dynamic::make_scope);
                let local = self.local_of(&scope, "");
                self.b.set(local, buffer);
            } else {
                let mut items = Vec::from_iter(items.into_iter().map(|it| self.value(it)));
                items[0] = parent;
                self.set_buffer(&items);
            }
            self.note_instance(&scope);
        }
        if scope.kind != ScopeKind::With && scope.get(scope::OBJECT).is_some() {
            let object = self.run("variables", &[], |cx, _| Ok(dynamic::new_variables(cx)));
            self.initialise(scope::OBJECT, object);
        }
        self.show_scope();
    }

    /// Libraries wrap themselves in a function that runs once. For as long as that is so, the code
    /// inside it can take its buffer, and its variables that are set only once, for constants.
    fn note_instance(&mut self, scope: &Rc<Scope>) {
        if !scope.may_be_single() {
            return;
        }
        let is_single = self.b.holds(&self.unit.add_single(scope).holds);
        self.when(is_single, |this| {
            let operands = [this.value(this.code), this.buffer_of(scope)];
            this.run("note a scope", &operands, |_, it| {
                let code = it[0].cast::<Code>().expect("the operand is code");
                code.unit.note_instance(&code.scope, it[1]);
                Ok(it[1])
            });
        });
    }

    /// `value`, or what `known` finds in the one buffer that an outer scope has had so far.
    fn if_single(
        &mut self,
        scope: &Scope,
        value: Val,
        known: impl FnOnce(Gc<Buffer>) -> Option<Value>,
    ) -> Val {
        let single = self.unit.single(scope).filter(|it| it.holds.holds() && !self.is_own(scope));
        let Some((single, known)) =
            single.and_then(|it| it.buffer.get().and_then(known).map(|known| (it, known)))
        else {
            return value;
        };
        let holds = self.b.holds(&single.holds);
        self.b.select(holds, known, value)
    }

    fn set_buffer(&mut self, items: &[Val]) {
        let (buffer, local) =
            (self.b.new_buffer(items, region), self.local_of(&self.scope.clone(), ""));
        self.b.set(local, buffer);
    }

    /// Gives the next iteration of a loop its own copy of the captured variables.
    pub fn copy_scope(&mut self) {
        if self.scope.slots.get() > 0 {
            let buffer = self.buffer_of(&self.scope.clone());
            let slots = 0..=self.scope.slots.get();
            let items: Vec<Val> =
                slots.map(|slot| self.b.read_variable(region(slot), buffer, slot)).collect();
            self.set_buffer(&items);
        }
    }

    /// Runs `body` in the scope that starts there, if there is one.
    pub fn in_scope<R>(
        &mut self,
        start: u32,
        kind: ScopeKind,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let Some(scope) = self.unit.scope(start, kind) else { return body(self) };
        let outer = std::mem::replace(&mut self.scope, scope);
        let shown = self.b.begin_scope();
        self.open_scope();
        let result = body(self);
        self.b.end_scope(shown);
        self.scope = outer;
        result
    }

    /// Runs `body` as if it were written in an enclosing scope.
    pub fn seen_from<R>(&mut self, scope: &Rc<Scope>, body: impl FnOnce(&mut Self) -> R) -> R {
        let inner = std::mem::replace(&mut self.scope, scope.clone());
        let result = body(self);
        self.scope = inner;
        result
    }

    pub fn find(&self, name: &str) -> Option<(Rc<Scope>, &'static str, Variable)> {
        self.scope.chain().find_map(|scope| {
            scope
                .variables
                .borrow()
                .get_key_value(name)
                .map(|(&name, &variable)| (scope.clone(), name, variable))
        })
    }

    /// A debugger can assign to what the program never does.
    fn may_change(&self, variable: Variable) -> bool {
        variable.assigned || self.b.shows_variables()
    }

    fn load(&mut self, scope: &Rc<Scope>, name: &'static str, variable: Variable) -> Val {
        match variable.slot {
            Some(slot) => {
                let buffer = self.buffer_of(scope);
                let value = self.b.read_variable(VARIABLES, buffer, slot);
                let may_change = self.may_change(variable);
                let is_final =
                    |value: &Value| !may_change && !value.is_empty() && !value.is_undefined();
                self.if_single(scope, value, |buffer| {
                    Some(buffer[slot as usize].get()).filter(is_final)
                })
            }
            None => {
                let local = self.local_of(scope, name);
                self.get(local)
            }
        }
    }

    fn store(&mut self, scope: &Rc<Scope>, name: &'static str, variable: Variable, value: Val) {
        match variable.slot {
            Some(slot) => {
                let buffer = self.buffer_of(scope);
                self.b.write_variable(buffer, slot, value);
            }
            None => {
                let local = self.local_of(scope, name);
                self.b.set(local, value);
            }
        }
    }

    /// Reads a variable with no check. A name that is not declared gives undefined.
    pub fn hidden(&mut self, name: &str) -> Val {
        match self.find(name) {
            Some((scope, name, variable)) => self.load(&scope, name, variable),
            None => self.undefined(),
        }
    }

    /// Gives a declared variable its first value. A name that is not declared is left alone.
    pub fn initialise(&mut self, name: &str, value: Val) {
        match self.find(name) {
            Some((scope, name, variable)) => self.store(&scope, name, variable, value),
            None if self.scope.kind == ScopeKind::Script => {
                let name = self.text(name);
                self.run("initialise a global", &[name, value], dynamic::initialise_lexical);
            }
            None => {}
        }
    }

    fn check_initialised(&mut self, value: Val, name: &str) {
        let is_hole = self.is(value, Value::EMPTY);
        self.when(is_hole, |this| {
            let message = match name {
                scope::THIS => "Must call super constructor in derived class before accessing 'this' or returning from derived constructor".to_owned(),
                _ => format!("Cannot access '{name}' before initialization"),
            };
            this.throw_error(ErrorKind::Reference, &message);
        });
    }

    fn needs_check(&self, scope: &Scope, variable: Variable, span: Span) -> bool {
        variable.checked && (!self.is_own(scope) || span.start < variable.ready_at)
    }

    /// Looks for a name in the objects that could hide its declaration.
    pub fn name(&mut self, name: &'static str, span: Span) -> Named {
        let mut holder = None;
        for scope in self.scope.clone().chain() {
            let declared = scope.get(name).map(|variable| variable.kind);
            if let Some(object) = scope
                .get(scope::OBJECT)
                .filter(|_| declared.is_none_or(|kind| kind == VariableKind::OwnName))
            {
                let found = holder.unwrap_or_else(|| self.undefined());
                let operands = [found, self.load(scope, scope::OBJECT, object), self.text(name)];
                let found = self.run("find a name", &operands, dynamic::find);
                holder = Some(self.keep_at("@holder", span, found));
            }
            if declared.is_some() {
                break;
            }
        }
        Named { name, span, holder }
    }

    /// Takes one way if an object has the name, and the other if it is a variable.
    pub fn by_holder(
        &mut self,
        named: Named,
        dynamic: impl FnOnce(&mut Self, [Val; 3]) -> Val,
        declared: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        self.at(named.span);
        let Some(holder) = named.holder else { return declared(self) };
        let operands = [holder, self.text(named.name), self.value(self.strict())];
        let is_declared = self.is(holder, Value::UNDEFINED);
        self.either(is_declared, declared, |this| dynamic(this, operands))
    }

    /// With `lenient`, as under `typeof`, a name that is not defined gives undefined.
    pub fn read(&mut self, named: Named, lenient: bool) -> Val {
        self.by_holder(
            named,
            |this, operands| this.run("read a name", &operands, dynamic::read),
            |this| this.read_declared(named.name, named.span, lenient),
        )
    }

    pub fn read_declared(&mut self, name: &'static str, span: Span, lenient: bool) -> Val {
        let Some((scope, name, variable)) = self.find(name) else {
            return self.read_global(name, lenient);
        };
        let binding = match variable.slot {
            _ if variable.kind == VariableKind::Import => {
                (self.cx.host().imported)(self.cx, self.unit, name)
            }
            Some(slot) if scope.kind == ScopeKind::Module && !self.is_own(&scope) => {
                Binding::Variable {
                    buffer: (self.cx.host().module_variables)(self.unit),
                    slot,
                    variable,
                }
            }
            _ => {
                let value = self.load(&scope, name, variable);
                if self.needs_check(&scope, variable, span) {
                    self.check_initialised(value, name);
                }
                return value;
            }
        };
        match binding {
            Binding::Constant(value) => self.settled(value),
            Binding::Late(cell) => {
                let cell = self.value(cell);
                let value = self.b.read_variable(VARIABLES, cell, 0);
                self.check_initialised(value, name);
                value
            }
            Binding::Variable { buffer, slot, variable } => {
                // A module runs once, so what it has initialised and never assigns is a constant.
                let current = buffer[slot as usize].get();
                if !self.may_change(variable) && !current.is_empty() && !current.is_undefined() {
                    return self.settled(current);
                }
                let buffer = self.value(buffer);
                let value = self.b.read_variable(VARIABLES, buffer, slot);
                if current.is_empty() {
                    self.check_initialised(value, name);
                }
                value
            }
        }
    }

    fn read_global(&mut self, name: &str, lenient: bool) -> Val {
        match name {
            "undefined" => self.undefined(),
            "NaN" => self.value(f64::NAN),
            "Infinity" => self.value(f64::INFINITY),
            _ if name.starts_with('$') && matches!(self.unit.goal, Goal::BuiltIn) => {
                self.value(private_member(self.cx, name))
            }
            _ => self.site(ReadGlobal { key: name.key(self.cx), lenient }, &[]),
        }
    }

    pub fn write(&mut self, named: Named, value: Val) {
        let dynamic = |this: &mut Self, [holder, name, strict]: [Val; 3]| {
            this.run("write a name", &[holder, name, strict, value], dynamic::write)
        };
        self.by_holder(named, dynamic, |this| {
            let Some((scope, name, variable)) = this.find(named.name) else {
                return this.site(
                    WriteGlobal { key: named.name.key(this.cx), strict: this.strict() },
                    &[value],
                );
            };
            if this.needs_check(&scope, variable, named.span) {
                let current = this.load(&scope, name, variable);
                this.check_initialised(current, name);
            }
            match variable.kind {
                VariableKind::OwnName if !this.strict() => {}
                VariableKind::OwnName | VariableKind::Const | VariableKind::Import => {
                    this.throw_error(ErrorKind::Type, "Assignment to constant variable.");
                }
                _ => this.store(&scope, name, variable, value),
            }
            value
        });
    }

    pub fn naming(&self, name: &str) -> Naming {
        Naming::Known(self.intern(if name == scope::DEFAULT { "default" } else { name }))
    }

    pub fn this(&mut self, span: Span) -> Val {
        match self.scope.receiver().map(|scope| scope.kind) {
            None => self.value(self.cx.global()),
            Some(ScopeKind::Module) => self.undefined(),
            Some(_) => {
                self.at(span);
                self.read_declared(scope::THIS, span, false)
            }
        }
    }
}
