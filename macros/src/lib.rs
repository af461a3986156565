//! `#[derive(HostClass)]` and `#[methods]`, for `perigord`.

mod fields;
mod methods;
mod options;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

/// Lets guests read and set a struct's public fields, under their names in camel case. A field is
/// cloned when it is read.
///
/// | `#[perigord(...)]` on a field | Means |
/// |---|---|
/// | `rename = "name"` | Guests know it by that name |
/// | `readonly` | They cannot set it |
/// | `serde` | It is converted through `serde` |
/// | `skip` | They cannot see it |
#[proc_macro_derive(HostClass, attributes(perigord))]
pub fn host_class(input: TokenStream) -> TokenStream {
    fields::expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets guests call the public functions of one `impl` block of a `HostClass`, under their names in
/// camel case. `#[perigord(rename = "name")]` and `#[perigord(skip)]` apply as to fields.
///
/// A parameter is a `FromValue`, `&str`, a slice, `&Value`, a reference to a `HostClass`, or `&Context`,
/// for which guests pass nothing. The error of a `Result` is thrown, and comes back out as itself.
#[proc_macro_attribute]
pub fn methods(arguments: TokenStream, input: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    methods::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}
