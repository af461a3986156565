//! Compiles code against a library's source, and links it.

use std::sync::Mutex;

use perigord_bitcode::debug::Node;

use super::catalogue::Catalogue;
use super::functions::routine;
use super::info::{Info, description};
use super::lowering::Prototype;
use super::types::{Form, Type};
use crate::bindings::model::on_demand::Memo;
use crate::bindings::model::prelude::*;
use crate::image::Image;
use crate::load::program;
use crate::toolchain::clang::GENERATED;

pub(super) const NO_SOURCE: &str =
    "load the library by its header or its source, so that this can be compiled";

#[derive(Default)]
pub(super) struct Thunks {
    images: Mutex<Vec<&'static Image>>,
    /// By their code.
    loaded: Memo<Thunk>,
}

#[derive(Clone, Copy)]
pub(super) struct Thunk(&'static Image);

/// The start of the definition of a thunk's function.
pub(super) fn head(result: &str, name: &str, parameters: &[String]) -> String {
    let named = parameters.iter().enumerate().map(|(index, ty)| format!("{ty} a{index}"));
    format!("{result} {GENERATED}{name}({})", Vec::from_iter(named).join(", "))
}

impl Thunk {
    /// The address and the type of the function that [`head`] has named.
    pub fn function(self, name: &str) -> Option<(Address, Option<Info>)> {
        let (unit, id) = self.0.find(&format!("{GENERATED}{name}"))?;
        let info = description(unit, id).1?;
        Some((Address(unit.address(id)), info.follow(info.subprogram()?.ty)))
    }

    pub fn code(self, name: &str) -> Address {
        self.function(name).map_or(Address::NULL, |it| it.0)
    }

    pub fn routine(
        self,
        catalogue: &Arc<Catalogue>,
        name: &str,
        title: String,
    ) -> Result<Routine, String> {
        let (code, ty) = self.function(name).ok_or("its thunk has no debug info")?;
        let prototype = Prototype::of(catalogue, ty);
        if let Some((record, (destroyer, _))) =
            prototype.result.record().zip(self.function("destroy")).filter(|_| name != "item")
        {
            _ = record.destroyer.set(destroyer);
        }
        routine(title, &prototype, Target::Fixed(code))
    }

    /// The function pointers that are to call scripts' functions.
    pub fn hooks(self, catalogue: &Arc<Catalogue>) -> Vec<(Ty, Address)> {
        let unit = &self.0.units[0];
        let hooks =
            unit.module.each_global().filter(|it| it.1.name.contains(&format!("{GENERATED}hookI")));
        let typed = |(id, _)| match description(unit, id).1.map(|info| (info, info.node()))? {
            (info, Node::GlobalVariable(variable)) => Some((
                Type::of(catalogue, info.follow(variable.ty)).shared(),
                Address(unit.address(id)),
            )),
            _ => None,
        };
        hooks.filter_map(typed).collect()
    }
}

impl Catalogue {
    /// In C++, the code's functions are given C's linkage, after what `templates` defines.
    pub(super) fn thunk(&self, templates: &str, functions: &str) -> Result<Thunk, String> {
        let prelude = self.prelude().ok_or(NO_SOURCE)?;
        let code = if prelude.is_cxx() {
            format!("{templates}\nextern \"C\" {{\n{functions}\n}}")
        } else {
            functions.into()
        };
        self.thunks.loaded.get(&code, || {
            let bitcode = prelude.compile(&code)?;
            let library = [&[self.image][..], &locked(&self.thunks.images)].concat();
            let image =
                errors::describing(|thread| program::load_thunk(thread, bitcode, &library))?;
            locked(&self.thunks.images).push(image);
            let unit = &image.units[0];
            for (id, _) in unit.module.each_global().filter(|it| it.1.name.starts_with(GENERATED)) {
                self.add_records(description(unit, id).0);
            }
            Ok(Thunk(image))
        })
    }

    /// The code of a function whose parameters are `a0`, `a1` and so on.
    pub(super) fn compile(
        &self,
        result: &str,
        parameters: &[String],
        body: &str,
    ) -> Result<Address, String> {
        self.thunk("", &format!("{} {{ {body} }}", head(result, "call", parameters)))
            .map(|it| it.code("call"))
    }

    /// The same, for code that takes only pointers and is called at once.
    pub(super) fn run(
        &self,
        thread: &Thread,
        types: &[String],
        body: &str,
        words: &[Address],
    ) -> Outcome<Result<(), String>> {
        let parameters = Vec::from_iter(types.iter().map(|it| format!("{it} *")));
        match self.compile("void", &parameters, body) {
            Ok(code) => calls::call_c(thread, code, words).map(|_| Ok(())),
            Err(reason) => Ok(Err(reason)),
        }
    }

    /// The type that source code names. If it is a template's instance, that is made.
    pub(super) fn type_named(&self, spelled: &str) -> Result<Option<Info>, String> {
        let (spelled, size) = match self.compiles_cxx() {
            true => (&*format!("std::remove_reference_t<{spelled}>"), "__perigord::complete(a0);"),
            false => (spelled, ""),
        };
        let thunk = self.thunk(
            "",
            &format!("{} {{ {size} }}", head("void", "call", &[format!("{spelled} *")])),
        )?;
        let parameter = |(_, ty): (_, Option<Info>)| match ty?.node() {
            Node::SubroutineType { types } => ty?.list(types).get(1).copied().flatten()?.pointee(),
            _ => None,
        };
        Ok(thunk.function("call").and_then(parameter))
    }

    /// The whole of an instance of a template that the debug info only declares.
    pub(super) fn completed(self: &Arc<Self>, ty: &Type) -> Option<Arc<Type>> {
        (ty.is_incomplete() && ty.name.contains('<') && self.compiles_cxx()).then_some(())?;
        Some(Type::of(self, self.type_named(&ty.spelled()).ok()?))
            .filter(|it| !matches!(it.form, Form::Opaque))
    }
}
