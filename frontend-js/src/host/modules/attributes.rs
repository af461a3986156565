//! Import attributes, of which there is one: `type: "json"`.

use crate::prelude::*;

pub(super) type Attributes = Vec<(String, String)>;

/// The attributes in the second argument of `import()`.
pub(super) fn from_options(cx: Cx, options: Value) -> Res<Attributes> {
    if options.is_undefined() {
        return Ok(Vec::new());
    } else if !options.is_object() {
        return cx.type_error("The second argument to import() must be an object");
    }
    let attributes = match options.get(cx, "with")? {
        Value::UNDEFINED => options.get(cx, "assert")?,
        attributes => attributes,
    };
    let attributes = match attributes.unpack() {
        Type::Undefined => return Ok(Vec::new()),
        Type::Object(attributes) => attributes,
        _ => return cx.type_error("The attributes of import() must be an object"),
    };
    let entry = |key: Key| match attributes.get(cx, key)?.as_string() {
        Some(value) => Ok((key.to_string(), value.to_string())),
        None => cx.type_error(format!("The import attribute \"{key}\" must be a string")),
    };
    attributes.enumerable_keys(cx)?.iter().map(entry).collect()
}

/// Whether they ask for JSON. Any other is refused, an unknown key with this kind of error.
pub(super) fn want_json(cx: Cx, attributes: &Attributes, kind: ErrorKind) -> Res<bool> {
    for (key, value) in attributes {
        let code = match (key.as_str(), value.as_str()) {
            ("type", "json") => continue,
            ("type", _) => "ERR_IMPORT_ASSERTION_TYPE_UNSUPPORTED",
            _ => "ERR_IMPORT_ATTRIBUTE_UNSUPPORTED",
        };
        let message = format!("Import attribute \"{key}\" with value \"{value}\" is not supported");
        return cx.throw_coded(if key == "type" { ErrorKind::Type } else { kind }, code, message);
    }
    Ok(!attributes.is_empty())
}
