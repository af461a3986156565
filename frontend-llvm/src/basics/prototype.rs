//! How the parameters and result of an LLVM function or call become the cells of a native signature.
//!
//! Guest functions take and give exactly those cells, so that one body serves guest and native callers.

use perigord_bitcode::{
    Attribute, AttributeList, CallingConvention, GlobalId, Module, Type, TypeId,
};
use perigord_engine::raw::abi::{self, Convention, Kind, Member, Parameter, Part, Signature};

use super::shape::{self, Leaf, Scalar};
use crate::native::swift_closures;

/// A part is at most two cells, and a tree's call has at most 4,096.
const MAX_PARTS: usize = 2040;

/// How one LLVM parameter travels.
#[derive(Clone, Debug)]
pub(crate) enum Passing {
    Direct {
        leaves: shape::Leaves,
        sign_extend: bool,
        zero_extend: bool,
    },
    /// A pointer to what the callee must copy.
    ByVal {
        size: u64,
        align: u64,
    },
    /// The error in place of its address; the callee gives it back as a last result.
    SwiftError,
}

#[derive(Clone, Debug)]
pub(crate) struct Prototype {
    pub signature: &'static Signature,
    pub convention: Convention,
    pub params: Vec<Passing>,
    pub result: shape::Leaves,
    pub sign_extend_result: bool,
    /// The size and alignment of a result that is written through a hidden first parameter.
    pub result_in_memory: Option<(u64, u64)>,
}

impl Prototype {
    pub fn new(
        module: &Module,
        convention: CallingConvention,
        attributes: &AttributeList,
        params: impl Iterator<Item = TypeId>,
        result_type: TypeId,
        is_variadic_definition: bool,
    ) -> Result<Prototype, String> {
        let types = module.types();
        let convention = match convention {
            CallingConvention::Swift => Convention::Swift,
            CallingConvention::SwiftTail | CallingConvention::Tail => Convention::SwiftTail,
            // Guests agree among themselves on any convention, unless they read its registers.
            CallingConvention::Other(number) if is_variadic_definition => {
                return Err(format!("variable arguments in calling convention {number}"));
            }
            _ if module.is_portable() => Convention::Portable,
            _ => Convention::C,
        };
        let (mut passing, mut placed) = (Vec::new(), Vec::new());
        for (index, ty) in params.enumerate() {
            let set = attributes.parameter(index);
            if set.has(Attribute::ByVal) {
                let pointee = set.pointee().ok_or("`byval` without a type")?;
                let (size, align) =
                    (types.size(pointee), set.align().unwrap_or(types.align(pointee)));
                if size.max(align) > 1 << 24 {
                    return Err("an argument of more than 16 MB".into());
                }
                passing.push(Passing::ByVal { size, align });
                placed.push(Parameter::ByVal { size: size as u32, align: align as u32 });
                continue;
            }
            let leaves = shape::leaves(types, ty)?;
            let special = [
                (Attribute::StructRet, Parameter::StructReturn),
                (Attribute::SwiftSelf, Parameter::SwiftSelf),
                (Attribute::SwiftAsync, Parameter::SwiftAsync),
                (Attribute::SwiftError, Parameter::SwiftError),
            ];
            let is_word = leaves[..] == [Leaf::scalar(Scalar::POINTER)];
            match special.iter().find(|it| is_word && set.has(it.0)) {
                Some(&(_, parameter)) => placed.push(parameter),
                None if convention.keeps_arrays_whole()
                    && matches!(types[ty], Type::Array { .. }) =>
                {
                    placed.extend(members(&leaves, set.is_overaligned_on_stack()))
                }
                None => placed.extend(leaves.iter().flat_map(parts).map(Parameter::Value)),
            }
            passing.push(if is_word && set.has(Attribute::SwiftError) {
                Passing::SwiftError
            } else {
                let (sign_extend, zero_extend) =
                    (set.has(Attribute::SignExt), set.has(Attribute::ZeroExt));
                Passing::Direct { leaves, sign_extend, zero_extend }
            });
        }
        if placed.len() > MAX_PARTS
            || passing.iter().filter(|it| matches!(it, Passing::SwiftError)).count() > 1
        {
            return Err("more parameters than a call can have".into());
        }
        let result = shape::leaves(types, result_type)?;
        let results: Vec<_> = result.iter().flat_map(parts).collect();
        let in_registers = abi::classify(convention, &placed, &results, is_variadic_definition);
        let signature = in_registers.unwrap_or_else(|| {
            placed.insert(0, Parameter::StructReturn);
            abi::classify(convention, &placed, &[], is_variadic_definition).expect("no results fit")
        });
        let layout = (types.size(result_type), types.align(result_type));
        Ok(Prototype {
            signature,
            convention,
            params: passing,
            result,
            sign_extend_result: attributes.result().has(Attribute::SignExt),
            result_in_memory: in_registers.is_none().then_some(layout),
        })
    }
}

/// The parts that a leaf travels in. A vector of several lanes goes as its bits.
pub(crate) fn parts(leaf: &Leaf) -> impl Iterator<Item = Part> + use<> {
    let bits = leaf.bits();
    let (part, count) = match leaf.scalar {
        _ if leaf.lanes > 1 && bits <= 64 => (Part::Scalar(Kind::F64), 1),
        _ if leaf.lanes > 1 => (Part::V128, bits.div_ceil(128)),
        Scalar::Half | Scalar::BFloat => (Part::Scalar(Kind::F32), 1),
        Scalar::X87 => (Part::X87, 1),
        Scalar::Quad => (Part::V128, 1),
        Scalar::Int(65..=128) => (Part::I128, 1),
        scalar => (Part::Scalar(scalar.kind()), bits.div_ceil(64)),
    };
    std::iter::repeat_n(part, count as usize)
}

/// The parts of an array, which stay together if they are all alike.
fn members(leaves: &[Leaf], is_overaligned: bool) -> impl Iterator<Item = Parameter> {
    let shape = |leaf: &Leaf| (leaf.scalar, leaf.lanes);
    let are_alike =
        leaves.iter().all(|it| shape(it) == shape(&leaves[0]) && parts(it).count() == 1);
    let count = leaves.len() as u16;
    (0..).zip(leaves).flat_map(move |(index, leaf)| {
        let bytes = leaf.bits().div_ceil(8).next_power_of_two() as u8;
        parts(leaf).map(move |part| match are_alike {
            true => Parameter::Member(Member { part, index, count, bytes, is_overaligned }),
            false => Parameter::Value(part),
        })
    })
}

/// The signature of a C function without attributes, if its result fits in registers.
pub(crate) fn plain_signature<'a>(
    params: impl Iterator<Item = &'a Leaf>,
    result: &[Leaf],
) -> Option<&'static Signature> {
    let params: Vec<_> = params.flat_map(parts).map(Parameter::Value).collect();
    abi::classify(Convention::C, &params, &Vec::from_iter(result.iter().flat_map(parts)), false)
}

/// That of a function's definition or declaration.
pub(crate) fn of_function(module: &Module, id: GlobalId) -> Result<Prototype, String> {
    let (global, types) = (module.global(id), module.types());
    let ty = types.function(global.ty).ok_or("a type that is not a function's")?;
    let (convention, attributes) = match global.function() {
        Some(function) => (function.convention, function.attributes.clone()),
        None => (CallingConvention::C, Default::default()),
    };
    let parameters = ty.parameters.iter().copied();
    let mut prototype =
        Prototype::new(module, convention, &attributes, parameters, ty.result, ty.variadic)?;
    if convention == CallingConvention::Swift && !global.is_declaration() {
        prototype.signature =
            swift_closures::signature_as_called(&global.name, prototype.signature);
    }
    Ok(prototype)
}
