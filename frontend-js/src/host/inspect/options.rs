//! The options of `util.inspect`, their defaults, and its colours.

use crate::builtins::support::record;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compact {
    /// Any entries share a line if they fit, and the brackets hug those that do not.
    Always,
    /// How many innermost levels may share a line.
    Levels(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub show_hidden: bool,
    pub depth: i64,
    pub colors: bool,
    pub custom_inspect: bool,
    pub show_proxy: bool,
    pub max_array_length: usize,
    pub max_string_length: usize,
    pub break_length: usize,
    pub compact: Compact,
    /// A boolean, or a function that compares.
    pub sorted: Value,
    /// A boolean, `get` or `set`.
    pub getters: Value,
    pub numeric_separator: bool,
    /// What the script gave, which may have more for custom methods, and a `stylize` of its own.
    pub given: Option<Obj>,
    pub stylize: Value,
}

const STANDARD: Options = Options {
    show_hidden: false,
    depth: 2,
    colors: false,
    custom_inspect: true,
    show_proxy: false,
    max_array_length: 100,
    max_string_length: 10_000,
    break_length: 80,
    compact: Compact::Levels(3),
    sorted: Value::FALSE,
    getters: Value::FALSE,
    numeric_separator: false,
    given: None,
    stylize: Value::UNDEFINED,
};

/// `util.inspect.defaultOptions`.
pub(super) static DEFAULTS: Intrinsic = Intrinsic::custom(|cx| STANDARD.to_object(cx));

pub(super) fn set_defaults(cx: Cx, args: &Args) -> Res {
    let given = match args.at(0).unpack() {
        Type::Object(it) if !it.is_callable() && it.kind() != Kind::Array => it,
        Type::Foreign => args.at(0).to_object(cx)?,
        _ => {
            let message = format!(
                "The \"options\" argument must be of type object. Received {}",
                args.at(0).describe(cx)
            );
            return cx.throw_coded(ErrorKind::Type, "ERR_INVALID_ARG_TYPE", message);
        }
    };
    for key in given.enumerable_keys(cx)?.iter() {
        DEFAULTS.get(cx).set(cx, key, given.get(cx, key)?)?;
    }
    Ok(Value::UNDEFINED)
}

impl Options {
    pub fn defaults(cx: Cx) -> Res<Options> {
        let changed = DEFAULTS.peek(cx).map_or(Value::UNDEFINED, Value::from);
        Ok(Options { given: None, ..STANDARD.with(cx, changed)? })
    }

    /// These options, changed by those that a script has given.
    pub fn with(mut self, cx: Cx, given: Value) -> Res<Options> {
        let Some(given) = given.as_object() else { return Ok(self) };
        self.given = Some(given);
        for key in given.enumerable_keys(cx)?.iter() {
            self.set(cx, &key.to_string(), given.get(cx, key)?)?;
        }
        Ok(self)
    }

    pub fn set(&mut self, cx: Cx, name: &str, value: Value) -> Res<()> {
        let limit = || if value.is_nullish() { Ok(f64::INFINITY) } else { value.to_number(cx) };
        match name {
            "showHidden" => self.show_hidden = value.to_boolean(),
            "depth" => self.depth = limit()?.floor() as i64,
            "colors" => self.colors = value.to_boolean(),
            "customInspect" => self.custom_inspect = value.to_boolean(),
            "showProxy" => self.show_proxy = value.to_boolean(),
            "maxArrayLength" => self.max_array_length = limit()? as usize,
            "maxStringLength" => self.max_string_length = limit()? as usize,
            "breakLength" => self.break_length = value.to_number(cx)? as usize,
            "compact" if value == Value::TRUE => self.compact = Compact::Always,
            "compact" => self.compact = Compact::Levels((value.to_number(cx)? as u32) as usize),
            "sorted" => self.sorted = value,
            "getters" => self.getters = value,
            "numericSeparator" => self.numeric_separator = value.to_boolean(),
            "stylize" if value != PLAIN.get(cx).value() => self.stylize = value,
            _ => {}
        }
        Ok(())
    }

    fn to_object(self, cx: Cx) -> Obj {
        let limit =
            |it: usize| if it == usize::MAX { f64::INFINITY.into() } else { Value::from(it) };
        let compact = match self.compact {
            Compact::Always => Value::TRUE,
            Compact::Levels(0) => Value::FALSE,
            Compact::Levels(levels) => levels.into(),
        };
        let fields = [
            ("showHidden", self.show_hidden.into()),
            ("depth", if self.depth == i64::MAX { Value::NULL } else { self.depth.into() }),
            ("colors", self.colors.into()),
            ("customInspect", self.custom_inspect.into()),
            ("showProxy", self.show_proxy.into()),
            ("maxArrayLength", limit(self.max_array_length)),
            ("maxStringLength", limit(self.max_string_length)),
            ("breakLength", limit(self.break_length)),
            ("compact", compact),
            ("sorted", self.sorted),
            ("getters", self.getters),
            ("numericSeparator", self.numeric_separator.into()),
        ];
        record(cx, &fields)
    }

    /// As an object's own inspection method gets them.
    pub(super) fn for_custom_method(self, cx: Cx) -> Res<Obj> {
        let object = self.to_object(cx);
        if let Some(given) = self.given {
            for key in given.enumerable_keys(cx)?.iter() {
                object.create(cx, key, given.get(cx, key)?)?;
            }
        }
        let stylize = match self.stylize {
            _ if self.colors => COLOURED.get(cx).into(),
            stylize if stylize.is_callable() => stylize,
            _ => PLAIN.get(cx).into(),
        };
        object.create(cx, "stylize", stylize).map(|()| object)
    }

    /// Marks a text as one of the kinds in `util.inspect.styles`.
    pub(super) fn style(&self, cx: Cx, text: impl Into<String>, kind: &str) -> Res<String> {
        if self.colors {
            return colour(cx, text.into(), kind);
        } else if !self.stylize.is_callable() {
            return Ok(text.into());
        }
        let arguments = [cx.string(&text.into()), cx.string(kind)];
        Ok(self.stylize.call(cx, Value::UNDEFINED, &arguments)?.to_str(cx)?.to_string())
    }
}

static PLAIN: Intrinsic = Intrinsic::function("stylize", 2, |_, args| Ok(args.at(0)));

static COLOURED: Intrinsic = Intrinsic::function("stylize", 2, |cx, args| {
    let (text, kind) = (args.at(0).to_str(cx)?, args.at(1).to_str(cx)?);
    Ok(cx.string(&colour(cx, text.to_string(), &kind.to_string())?))
});

fn colour(cx: Cx, text: String, kind: &str) -> Res<String> {
    let inspect = super::INSPECT.get(cx);
    let name = inspect.get(cx, "styles")?.get(cx, kind)?;
    let Some(codes) = inspect.get(cx, "colors")?.get(cx, name.to_key(cx)?)?.as_object() else {
        return Ok(text);
    };
    let [on, off] = [0u32, 1].map(|index| codes.get(cx, index));
    Ok(format!("\x1B[{}m{text}\x1B[{}m", on?.to_str(cx)?, off?.to_str(cx)?))
}

macro_rules! styles {
    ($($kind:literal $colour:literal)*) => {
        &[$(Member::text($kind, $colour).flags(Flags::ALL)),*]
    };
}

pub(super) static STYLES: Intrinsic = Intrinsic::bare(styles! {
    "special" "cyan" "number" "yellow" "bigint" "yellow" "boolean" "yellow" "undefined" "grey"
    "null" "bold" "string" "green" "symbol" "green" "date" "magenta" "regexp" "red"
    "module" "underline"
});

/// The codes of ECMA-48 that turn each on and off.
pub(super) static COLORS: Intrinsic = Intrinsic::custom(|cx| {
    let colors = cx.object();
    let add = |name: &str, on: i32, off: i32| {
        colors.put(cx, name, cx.array(&[on.into(), off.into()]), Flags::ALL);
    };
    for (name, on, off) in [
        ("reset", 0, 0),
        ("bold", 1, 22),
        ("dim", 2, 22),
        ("italic", 3, 23),
        ("underline", 4, 24),
        ("blink", 5, 25),
        ("inverse", 7, 27),
        ("hidden", 8, 28),
        ("strikethrough", 9, 29),
        ("doubleunderline", 21, 24),
        ("framed", 51, 54),
        ("overlined", 53, 55),
        ("gray", 90, 39),
        ("grey", 90, 39),
        ("bgGray", 100, 49),
        ("bgGrey", 100, 49),
    ] {
        add(name, on, off);
    }
    let hues = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];
    for (hue, index) in hues.into_iter().zip(0..) {
        for (shade, code) in [("", 30 + index), ("Bright", 90 + index)] {
            add(&(hue.to_lowercase() + shade), code, 39);
            add(&format!("bg{hue}{shade}"), code + 10, 49);
        }
    }
    colors
});

root!("%inspectDefaults%", DEFAULTS);
root!("%stylizePlainly%", PLAIN);
root!("%stylizeInColour%", COLOURED);
