//! `#[methods]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, ImplItem, ItemImpl, ReturnType, Signature, Type};

use crate::options::Options;

pub(crate) fn expand(mut block: ItemImpl) -> syn::Result<TokenStream> {
    let (mut methods, mut functions) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        let options = Options::of(&function.sig.ident, &function.vis, &function.attrs, false)?;
        function.attrs.retain(|it| !it.path().is_ident("perigord"));
        if options.is_exposed {
            let (names, calls) =
                if function.sig.receiver().is_some() { &mut methods } else { &mut functions };
            names.push(options.name);
            calls.push(call(&function.sig)?);
        }
    }
    let [(methods, invoke), (functions, call)] = [methods, functions].map(|(names, calls)| {
        let unlisted = quote!(::std::result::Result::Err(::perigord::support::unlisted(name)));
        (quote!(&[#(#names),*]), quote!(match name { #(#names => #calls,)* _ => #unlisted }))
    });
    let class = &block.self_ty;
    Ok(quote! {
        #block

        impl #class {
            #[doc(hidden)]
            #[allow(unused_variables, clippy::unit_arg)]
            pub const PERIGORD_METHODS: ::perigord::support::Methods<Self> = ::perigord::support::Methods {
                methods: #methods,
                invoke: |this, context, name, arguments| #invoke,
                functions: #functions,
                call: |context, name, arguments| #call,
            };
        }
    })
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(it) if it.path.segments.last().is_some_and(|last| last.ident == name))
}

/// The arguments are converted before anything is borrowed, since that may run guest code.
fn call(signature: &Signature) -> syn::Result<TokenStream> {
    let refuse = |problem| Err(Error::new_spanned(signature, problem));
    if signature.asyncness.is_some() {
        return refuse(
            "a method cannot be `async`: take `&Context`, and give `context.promise(future)`",
        );
    }
    let (mut conversions, mut passed) = (Vec::new(), Vec::new());
    let borrow = |is_mutable: bool, cell: TokenStream| match is_mutable {
        true => quote!(&mut *::perigord::support::borrow_mut(#cell)?),
        false => quote!(&*::perigord::support::borrow(#cell)?),
    };
    for input in &signature.inputs {
        let ty = match input {
            FnArg::Typed(parameter) => &*parameter.ty,
            FnArg::Receiver(receiver) => {
                let syn::ReceiverKind::Reference(_, _, mutability) = &receiver.kind else {
                    return refuse(
                        "a method takes `&self` or `&mut self`, since guests keep the object",
                    );
                };
                passed.push(borrow(mutability.is_some(), quote!(this)));
                continue;
            }
        };
        let (index, name) = (conversions.len(), format_ident!("argument{}", conversions.len()));
        let (owned, argument) = match ty {
            Type::Reference(it) if is_named(&it.elem, "Context") => {
                passed.push(quote!(context));
                continue;
            }
            Type::Reference(it) if is_named(&it.elem, "str") => {
                (quote!(::std::string::String), quote!(&#name))
            }
            Type::Reference(it) => match &*it.elem {
                Type::Slice(syn::TypeSlice { elem, .. }) => {
                    (quote!(::std::vec::Vec<#elem>), quote!(&#name))
                }
                value if is_named(value, "Value") => (quote!(#value), quote!(&#name)),
                class => (
                    quote!(::std::rc::Rc<::std::cell::RefCell<#class>>),
                    borrow(it.mutability.is_some(), quote!(&#name)),
                ),
            },
            ty => (quote!(#ty), quote!(#name)),
        };
        conversions.push(
            quote!(let #name: #owned = ::perigord::support::argument(context, arguments, #index)?;),
        );
        passed.push(argument);
    }
    let can_fail = matches!(&signature.output, ReturnType::Type(_, ty) if is_named(ty, "Result"));
    let (name, wrap) =
        (&signature.ident, can_fail.then(|| quote!(.map_err(::perigord::Error::wrap))));
    Ok(quote!({
        #(#conversions)*
        ::perigord::IntoValue::into_value(Self::#name(#(#passed),*) #wrap, context)
    }))
}
