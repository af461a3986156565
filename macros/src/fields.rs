//! `#[derive(HostClass)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error};

use crate::options::Options;

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a `HostClass` cannot be generic"));
    }
    let fields = if let Data::Struct(data) = &input.data { Some(&data.fields) } else { None };
    let (mut names, mut reads, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    for (field, member) in
        fields.into_iter().flatten().filter_map(|it| Some((it, it.ident.as_ref()?)))
    {
        let Options { name, is_exposed, is_readonly, uses_serde } =
            Options::of(member, &field.vis, &field.attrs, true)?;
        if !is_exposed {
            continue;
        }
        let own = quote!(::perigord::support::borrow(this)?.#member);
        reads.push(match uses_serde {
            true => quote!(context.serialize(&#own)),
            false => quote!({ let copy = ::std::clone::Clone::clone(&#own); context.value(copy) }),
        });
        let converted = if uses_serde { quote!(value.deserialize()?) } else { quote!(value.to()?) };
        writes.extend((!is_readonly).then(|| {
            quote! {
                #name => {
                    let new = #converted;
                    ::perigord::support::borrow_mut(this)?.#member = new;
                    ::std::result::Result::Ok(())
                }
            }
        }));
        names.push(name);
    }
    let (class, cell) = (&input.ident, quote!(::std::cell::RefCell<Self>));
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_imports)]
        impl ::perigord::HostClass for #class {
            const FIELDS: &'static [&'static str] = &[#(#names),*];
            const METHODS: ::perigord::support::Methods<Self> = {
                use ::perigord::support::NoMethods as _;
                #class::PERIGORD_METHODS
            };

            fn get(this: &#cell, context: &::perigord::Context, field: &str) -> ::perigord::Result<::perigord::Value> {
                match field {
                    #(#names => #reads,)*
                    _ => ::std::result::Result::Err(::perigord::support::unlisted(field)),
                }
            }

            fn set(this: &#cell, field: &str, value: ::perigord::Value) -> ::perigord::Result<()> {
                match field {
                    #(#writes)*
                    _ => ::std::result::Result::Err(::perigord::Error::new(::std::format!("`{field}` is read-only"))),
                }
            }
        }

        #[automatically_derived]
        impl ::perigord::IntoValue for #class {
            fn into_value(self, context: &::perigord::Context) -> ::perigord::Result<::perigord::Value> {
                context.value(::std::rc::Rc::new(::std::cell::RefCell::new(self)))
            }
        }

        // The lifetime puts off the bound, so that a type which is not `Clone` only lacks this.
        #[automatically_derived]
        impl ::perigord::FromValue for #class where for<'any> #class: ::std::clone::Clone {
            fn from_value(value: &::perigord::Value) -> ::perigord::Result<Self> {
                let shared = value.to::<::std::rc::Rc<#cell>>()?;
                ::perigord::support::borrow(&shared).map(|it| ::std::clone::Clone::clone(&*it))
            }
        }
    })
}
