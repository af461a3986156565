//! `#[derive(Trace)]`, for `perigord-language`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Field, Fields, Member, parse_macro_input, parse_quote};

/// Reports every field to the collector, except those marked `#[trace(skip)]`.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expansion = expand(parse_macro_input!(input), &quote!(::perigord_language));
    expansion.unwrap_or_else(Error::into_compile_error).into()
}

// A derive cannot tell by which crate it was reached, so `perigord` exports this one as `Trace`.
/// Reports every field to the collector, except those marked `#[trace(skip)]`.
#[proc_macro_derive(TraceThroughPerigord, attributes(trace))]
pub fn trace_through_perigord(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expansion = expand(parse_macro_input!(input), &quote!(::perigord::language));
    expansion.unwrap_or_else(Error::into_compile_error).into()
}

fn expand(mut input: DeriveInput, api: &TokenStream) -> syn::Result<TokenStream> {
    let body = match &input.data {
        Data::Struct(data) => {
            let members = traced(&data.fields)?;
            quote!(#api::trace_fields!(@body #(#members)*);)
        }
        Data::Enum(data) => {
            let arms = data.variants.iter().map(|variant| {
                let (name, members) = (&variant.ident, traced(&variant.fields)?);
                let bound: Vec<_> = (0..members.len()).map(|n| format_ident!("field{n}")).collect();
                Ok(quote! {
                    Self::#name { #(#members: ref #bound,)* .. } => {
                        #(#api::Trace::trace(#bound, _tracer);)*
                    }
                })
            });
            let arms = arms.collect::<syn::Result<Vec<_>>>()?;
            quote!(fn trace(&self, _tracer: &mut #api::Tracer) { match *self { #(#arms)* } })
        }
        Data::Union(data) => {
            return Err(Error::new_spanned(data.union_token, "a union cannot be traced"));
        }
    };
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#api::Trace));
    }
    let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote!(unsafe impl #parameters #api::Trace for #name #arguments #bounds { #body }))
}

fn traced(fields: &Fields) -> syn::Result<Vec<Member>> {
    let mut members = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        if !is_skipped(field)? {
            members.push(member);
        }
    }
    Ok(members)
}

fn is_skipped(field: &Field) -> syn::Result<bool> {
    let Some(attribute) = field.attrs.iter().find(|it| it.path().is_ident("trace")) else {
        return Ok(false);
    };
    attribute.parse_nested_meta(|option| match option.path.is_ident("skip") {
        true => Ok(()),
        false => {
            Err(option.error(format!("there is no option `{}`", option.path.to_token_stream())))
        }
    })?;
    Ok(true)
}
