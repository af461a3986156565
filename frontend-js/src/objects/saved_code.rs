//! Saves sources as their text, and functions as places in those.

use super::code::Node;
use super::saved_scopes::Place;
use super::unit::{Goal, Translated, Unit};
use crate::prelude::*;
use crate::syntax::scope::{ScopeKind, Syntax};
use crate::syntax::{self, StandIns, Translation};
use oxc_span::Span;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

impl Field for Source {
    fn save(&self, out: &mut Saver) -> Saving {
        let options = self.option_names().map(|name| (name, Vec::from_iter(self.option(name))));
        out.data(&(
            self.name(),
            self.path().map(|it| it.as_os_str().as_bytes()),
            Vec::from_iter(options),
        ));
        out.bytes(self.bytes().iter().copied());
        Ok(())
    }

    fn load(input: &mut Loader) -> Loading<Source> {
        let (name, path): (&str, Option<&[u8]>) = input.data()?;
        let options: Vec<(&str, Vec<&str>)> = input.data()?;
        let bytes = input.data::<&[u8]>()?.to_vec();
        let source = match path {
            Some(path) => Source::of_file(Path::new(OsStr::from_bytes(path)), bytes),
            None => Source::new(name, bytes),
        };
        Ok(options
            .into_iter()
            .fold(source, |source, (name, values)| source.with_option(name, values)))
    }
}

// What a later release would make of TypeScript might have other offsets.
fields!(Translation { text, origins });

#[derive(Clone, Copy)]
enum Use {
    Script,
    Module,
    Eval,
    BuiltIn,
    Function,
}

variants!(Use { Script, Module, Eval, BuiltIn, Function });
saved!(Unit, "source");

impl Saved for Unit {
    fn write(&self, out: &mut Saver) -> Saving {
        let (purpose, caller) = match &self.goal {
            Goal::Script if self.was_string => (Use::Function, None),
            Goal::Script => (Use::Script, None),
            Goal::Module => (Use::Module, None),
            Goal::BuiltIn => (Use::BuiltIn, None),
            Goal::Eval(caller) => {
                (Use::Eval, caller.as_ref().map(|it| Place::of(out, it.1, &it.0)))
            }
        };
        (self.realm, purpose, caller, self.stand_ins.0).save(out)?;
        self.source.save(out)?;
        out.each(&self.translation, |out, it| it.1.save(out))?;
        let bytes = self.source.bytes();
        let own = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).len();
        let (prefix, rest) = self.parsed.text.split_at(self.prefix as usize);
        out.data(&(prefix, &rest[self.translation.map_or(own, |it| it.1.text.len())..]));
        let kind = match purpose {
            // A hint may take a second tree to make.
            _ if out.cx.heap().is_limited() => None,
            Use::Script => Some(ScopeKind::Script),
            Use::Module => Some(ScopeKind::Module),
            _ => None,
        };
        let hint = kind.and_then(|kind| self.parsed.hint(kind));
        out.data(&hint.map(|it| (it.seal, it.outline)));
        Ok(())
    }

    fn make(input: &mut Loader) -> Loading {
        let cx = input.cx;
        let (_, purpose, caller, first): (
            super::realm::RealmRef,
            _,
            Option<Gc<Place>>,
            Option<u32>,
        ) = input.take()?;
        let (source, translation): (Source, Option<Translation>) = input.take()?;
        let (wrapper, stand_ins) = (input.data()?, StandIns(first));
        let hint = input.data::<Option<(u128, &[u8])>>()?;
        let hint = hint.map(|(seal, bytes)| syntax::Hint { seal, outline: bytes.into() });
        let translation = translation.map(|it| cx.alloc(Translated(source.clone(), it)));
        let parse =
            |goal| Unit::parse_translated(cx, (&source, translation), wrapper, goal, hint.as_ref());
        let parsed = match purpose {
            Use::Script => parse(Goal::Script),
            Use::Module => parse(Goal::Module),
            Use::BuiltIn => parse(Goal::BuiltIn),
            Use::Function => Unit::parse_with(cx, &source, wrapper, Goal::Script, stand_ins),
            Use::Eval => {
                let caller =
                    caller.inspect(|it| it.complete()).map(|it| (it.scope.clone(), it.unit));
                Unit::parse_with(cx, &source, wrapper, Goal::Eval(caller), stand_ins)
            }
        };
        let unit = parsed?
            .map_err(|_| Flaw::Misfit(format!("the text of {}", source.name().escape_debug())))?;
        if let Use::Function = purpose {
            Code::of_dynamic_function(cx, unit).ok_or(Flaw::Damaged)?;
        }
        Ok(unit.into())
    }

    /// Its module, and by their offsets its template objects and `import.meta`.
    fn write_rest(&self, out: &mut Saver) -> Saving {
        let constants = self.constants.borrow();
        let objects =
            constants.iter().filter(|(key, _)| key.1.is_none()).map(|(key, &it)| (key.0, it));
        (self.module.get(), Vec::from_iter(objects)).save(out)
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        let (module, objects): (_, Vec<(u32, Obj)>) = input.take()?;
        self.module.set(module);
        objects.into_iter().for_each(|(start, it)| _ = self.constant((start, None), || it.into()));
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Form {
    Plain,
    Method,
    Constructor,
}

variants!(Form { Plain, Method, Constructor });
saved!(Code, "code");

impl Saved for Code {
    fn write(&self, out: &mut Saver) -> Saving {
        let form = match self.node {
            Node::Method(_) => Form::Method,
            Node::Constructor(_) => Form::Constructor,
            _ => Form::Plain,
        };
        let label = Str::intern(out.cx.heap(), self.function.name());
        let place = Place::of(out, self.unit, &self.scope);
        (place, form, [self.name, label], self.span.start, self.span.end).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (place, form, names, start, end): (Gc<Place>, _, _, u32, u32) = input.take()?;
        let (cx, unit, scope) = (input.cx, place.unit, &place.scope);
        let node = match (form, scope.syntax, scope.kind) {
            (Form::Plain, None, ScopeKind::Script | ScopeKind::Module | ScopeKind::Eval) => {
                Node::Program
            }
            (Form::Plain, Some(Syntax::Function(function)), _) => Node::Function(function),
            (Form::Plain, Some(Syntax::Arrow(arrow)), _) => Node::Arrow(arrow),
            (Form::Plain, Some(Syntax::Fields(class)), kind) => {
                Node::Fields(class, kind == ScopeKind::Statics)
            }
            (Form::Method, Some(Syntax::Function(function)), _) => Node::Method(function),
            (Form::Constructor, Some(Syntax::Function(function)), _) => {
                Node::Constructor(Some(function))
            }
            (Form::Constructor, None, ScopeKind::Function) => Node::Constructor(None),
            _ => return Err(Flaw::Damaged),
        };
        Flaw::unless(unit.parsed.text.get(start as usize..end as usize).is_some())?;
        let make =
            || Code::labelled(cx, unit, node, scope.clone(), names, Span::new(start, end)).into();
        Ok(unit.constant((scope.start.get(), Some(scope.kind)), make))
    }
}
