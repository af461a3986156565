//! The attribute `#[perigord(...)]`.

use heck::ToLowerCamelCase;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, LitStr, Visibility};

pub(crate) struct Options {
    /// What guests call the member.
    pub name: String,
    pub is_exposed: bool,
    pub is_readonly: bool,
    pub uses_serde: bool,
}

impl Options {
    pub fn of(
        name: &Ident,
        visibility: &Visibility,
        attributes: &[Attribute],
        is_field: bool,
    ) -> syn::Result<Options> {
        let mut options = Options {
            name: name.unraw().to_string().to_lower_camel_case(),
            is_exposed: matches!(visibility, Visibility::Public(_)),
            is_readonly: false,
            uses_serde: false,
        };
        for attribute in attributes.iter().filter(|it| it.path().is_ident("perigord")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "rename" => options.name = option.value()?.parse::<LitStr>()?.value(),
                    "skip" => options.is_exposed = false,
                    "readonly" if is_field => options.is_readonly = true,
                    "serde" if is_field => options.uses_serde = true,
                    other => return Err(option.error(format!("`{other}` is no option here"))),
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}
