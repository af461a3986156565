//! Constants, layouts, attributes and debug info, against what the sample's source and the ABI say.

use crate::{compile, load};
use perigord_bitcode::debug::Node;
use perigord_bitcode::{Attribute, ConstantKind, GlobalKind, Linkage, Module, Value};

fn each_clang(name: &str, arguments: &str, check: impl Fn(&Module)) {
    for version in [14, 19, 22] {
        let module = load(&compile(name, &format!("clang-{version} -c -emit-llvm {arguments}")));
        assert!(module.producer().starts_with(&format!("LLVM{version}.")));
        check(&module);
    }
}

fn initializer<'m>(module: &'m Module, name: &str) -> &'m ConstantKind {
    let GlobalKind::Variable { initializer: Some(id), .. } =
        module.global(module.find(name).unwrap()).kind
    else {
        panic!()
    };
    let Value::Constant(constant) = module.value(id) else { panic!() };
    &constant.kind
}

#[test]
fn modules_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<Module>();
}

#[test]
fn constants_and_globals() {
    each_clang("constants.bc", "wide.c", |module| {
        let global = |name| module.global(module.find(name).unwrap());
        assert!(
            matches!(initializer(module, "big"), ConstantKind::WideInteger(words) if **words == [7, 1 << 36])
        );
        assert!(matches!(
            initializer(module, "extended"),
            ConstantKind::Float(0x3fff_c000_0000_0000_0000)
        ));
        assert!(
            matches!(initializer(module, "quadruple"), ConstantKind::Float(bits) if *bits == 0x3fff8 << 108)
        );
        assert!(
            matches!(initializer(module, "table"), ConstantKind::Data(bytes) if **bytes == [1, 0, 254, 255, 3, 0])
        );
        assert!(matches!(initializer(module, "middle"), ConstantKind::Expression(_)));
        assert_eq!((global("chain").section.as_deref(), global("chain").align), (Some("mine"), 64));
        assert_eq!(module.types().size(global("chain").ty), 64);
        assert!(global("own").thread_local && !global("big").thread_local);
        assert!(
            matches!(global("other_name").kind, GlobalKind::Alias(to) if to == module.find("table").unwrap().into())
        );
        assert_eq!(global("replaceable").linkage, Linkage::Weak);
        assert!(global("puts").is_declaration() && !global("sum").is_declaration());

        let attributes = &global("by_value").function().unwrap().attributes;
        assert!(
            attributes.parameter(0).has(Attribute::StructRet)
                && attributes.parameter(1).has(Attribute::ByVal)
        );
        assert!(
            attributes.parameter(2).has(Attribute::SignExt)
                && !attributes.parameter(3).has(Attribute::SignExt)
        );
        assert_eq!(
            module.types().field_offsets(attributes.parameter(1).pointee().unwrap())[..2],
            [0, 48]
        );
    });
}

#[test]
fn inlined_frames_and_memory_effects() {
    each_clang("inlined.bc", "-O2 -g wide.c", |module| {
        let effects = |name| {
            module
                .global(module.find(name).unwrap())
                .function()
                .unwrap()
                .attributes
                .function()
                .memory()
        };
        assert!(!effects("shuffle").reads && !effects("shuffle").writes && effects("sum").writes);
        let body = module.body(module.find("sum").unwrap()).unwrap().unwrap();
        let printf = module.find("printf").unwrap().into();
        let call = body
            .instructions()
            .iter()
            .find(|i| i.op.call().is_some_and(|call| call.callee == printf))
            .unwrap();
        let frames = body.metadata().frames(call.location.unwrap()).unwrap();
        let frames: Vec<_> = frames
            .iter()
            .map(|frame| format!("{} {}:{}", frame.function, frame.file, frame.line))
            .collect();
        assert_eq!(frames, ["twice wide.c:19", "sum wide.c:27"]);
        let named = |id| matches!(body.metadata().node(id).unwrap(), Node::LocalVariable(v) if v.name == "count" && v.argument == 1);
        assert!(body.debug_records().iter().any(|record| named(record.variable)));
        assert!(
            matches!(body.metadata().node(body.subprogram().unwrap()).unwrap(), Node::Subprogram(f) if f.line == 21)
        );
        assert!(module.metadata().description(module.find("big").unwrap()).unwrap().is_some());
    });
}

#[test]
fn class_members() {
    each_clang("classes.bc", "-g -fstandalone-debug classes.cpp", |module| {
        let metadata = module.metadata();
        let shape = metadata.all().unwrap().find_map(|id| match metadata.node(id).unwrap() {
            Node::CompositeType(class) if class.name == "Shape" => Some(class),
            _ => None,
        });
        let shape = shape.unwrap();
        assert_eq!(shape.size_bits, 192);
        let members = metadata.tuple(shape.elements).unwrap().into_iter().map(|id| match metadata
            .node(id.unwrap())
            .unwrap()
        {
            Node::DerivedType(field) => format!("{} at {}", field.name, field.offset_bits),
            Node::Subprogram(method) => {
                format!("{} in {}", method.name, method.virtual_index.unwrap())
            }
            other => panic!("{other:?}"),
        });
        assert_eq!(
            members.collect::<Vec<_>>(),
            ["_vptr$Shape at 0", "tag at 64", "id at 128", "~Shape in 0", "area in 2"]
        );
    });
}
