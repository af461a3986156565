//! The constructors of `Intl`, and their prototypes.

use super::instance::{Instance, date_format};
use super::request::{Reading, locale_list, options_object, thrown};
use super::segments::segments;
use super::{compare, exact_number, string_array};
use crate::builtins::support::{callee_name, incompatible, object_argument, record, require_new};
use crate::builtins::time::calendar::now;
use crate::prelude::*;
use perigord_intl::{
    self as intl, Collator, DateTimeFormat, Locale, NumberFormat, Options, Parts, PluralRules,
    Resolved, Segmenter, Service, Setting,
};
use std::any::Any;

pub(super) static COLLATOR: Intrinsic =
    Intrinsic::class("Collator", 0, &COLLATOR_PROTOTYPE, |cx, args| {
        construct(cx, args, &COLLATOR_PROTOTYPE, Collator::new)
    })
    .with(&[supported_locales_of(|cx, args| supported(cx, args, Service::Collator))]);

static COLLATOR_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&COLLATOR).with(&[
    Member::method("resolvedOptions", 0, |cx, args| resolved(cx, args, Collator::resolved)),
    Member::getter("compare", |cx, args| {
        let body = named!("bound Collator.compare", |cx, args| {
            let (left, right) = (args.at(0).to_str(cx)?, args.at(1).to_str(cx)?);
            Ok(compare(&owner(args), left, right))
        });
        bound::<Collator>(cx, args, 2, body)
    }),
    Member::tag("Intl.Collator"),
]);

pub(super) static NUMBER_FORMAT: Intrinsic =
    Intrinsic::class("NumberFormat", 0, &NUMBER_FORMAT_PROTOTYPE, |cx, args| {
        construct(cx, args, &NUMBER_FORMAT_PROTOTYPE, NumberFormat::new)
    })
    .with(&[supported_locales_of(|cx, args| supported(cx, args, Service::Numbers))]);

static NUMBER_FORMAT_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&NUMBER_FORMAT).with(&[
    Member::method("resolvedOptions", 0, |cx, args| resolved(cx, args, NumberFormat::resolved)),
    Member::method("formatToParts", 1, |cx, args| {
        let format = this::<NumberFormat>(cx, args)?;
        Ok(part_array(cx, &thrown(cx, format.format(exact_number(cx, args.at(0))?))?))
    }),
    Member::getter("format", |cx, args| {
        let body = named!("bound NumberFormat.format", |cx, args| {
            let parts = owner::<NumberFormat>(args).format(exact_number(cx, args.at(0))?);
            Ok(cx.string(thrown(cx, parts)?.text()))
        });
        bound::<NumberFormat>(cx, args, 1, body)
    }),
    Member::method("formatRange", 2, refuse::<NumberFormat>),
    Member::method("formatRangeToParts", 2, refuse::<NumberFormat>),
    Member::tag("Intl.NumberFormat"),
]);

pub(super) static DATE_TIME_FORMAT: Intrinsic =
    Intrinsic::class("DateTimeFormat", 0, &DATE_TIME_FORMAT_PROTOTYPE, |cx, args| {
        construct(cx, args, &DATE_TIME_FORMAT_PROTOTYPE, date_format)
    })
    .with(&[supported_locales_of(|cx, args| supported(cx, args, Service::Dates))]);

static DATE_TIME_FORMAT_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&DATE_TIME_FORMAT).with(&[
    Member::method("resolvedOptions", 0, |cx, args| resolved(cx, args, DateTimeFormat::resolved)),
    Member::method("formatToParts", 1, |cx, args| {
        let format = this::<DateTimeFormat>(cx, args)?;
        Ok(part_array(cx, &thrown(cx, format.format_to_parts(time(cx, args)?))?))
    }),
    Member::getter("format", |cx, args| {
        let body = named!("bound DateTimeFormat.format", |cx, args| {
            Ok(cx.string(&thrown(cx, owner::<DateTimeFormat>(args).format(time(cx, args)?))?))
        });
        bound::<DateTimeFormat>(cx, args, 1, body)
    }),
    Member::method("formatRange", 2, refuse::<DateTimeFormat>),
    Member::method("formatRangeToParts", 2, refuse::<DateTimeFormat>),
    Member::tag("Intl.DateTimeFormat"),
]);

pub(super) static PLURAL_RULES: Intrinsic =
    Intrinsic::class("PluralRules", 0, &PLURAL_RULES_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        construct(cx, args, &PLURAL_RULES_PROTOTYPE, PluralRules::new)
    })
    .with(&[supported_locales_of(|cx, args| supported(cx, args, Service::Plurals))]);

static PLURAL_RULES_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&PLURAL_RULES).with(&[
    Member::method("resolvedOptions", 0, |cx, args| resolved(cx, args, PluralRules::resolved)),
    Member::method("select", 1, |cx, args| {
        Ok(cx.string(this::<PluralRules>(cx, args)?.select(args.at(0).to_number(cx)?)))
    }),
    Member::method("selectRange", 2, |cx, args| {
        let rules = this::<PluralRules>(cx, args)?;
        if args.at(0).is_undefined() || args.at(1).is_undefined() {
            return cx.type_error("selectRange needs both ends of the range");
        }
        let (start, end) = (args.at(0).to_number(cx)?, args.at(1).to_number(cx)?);
        Ok(cx.string(thrown(cx, rules.select_range(start, end))?))
    }),
    Member::tag("Intl.PluralRules"),
]);

pub(super) static SEGMENTER: Intrinsic =
    Intrinsic::class("Segmenter", 0, &SEGMENTER_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        if !args.at(1).is_undefined() {
            object_argument(cx, args, 1)?;
        }
        construct(cx, args, &SEGMENTER_PROTOTYPE, Segmenter::new)
    })
    .with(&[supported_locales_of(|cx, args| supported(cx, args, Service::Numbers))]);

static SEGMENTER_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&SEGMENTER).with(&[
    Member::method("resolvedOptions", 0, |cx, args| resolved(cx, args, Segmenter::resolved)),
    Member::method("segment", 1, |cx, args| {
        Ok(segments(cx, &*this(cx, args)?, args.at(0).to_str(cx)?))
    }),
    Member::tag("Intl.Segmenter"),
]);

fn construct<T: Any>(
    cx: Cx,
    args: &Args,
    prototype: &'static Intrinsic,
    make: fn(&[Locale], &mut dyn Options) -> intl::Result<T>,
) -> Res {
    let target = if args.new_target.is_undefined() { args.callee.into() } else { args.new_target };
    let prototype = cx.prototype_for(target, prototype)?;
    let locales = locale_list(cx, args.at(0))?;
    let mut reading = Reading::new(cx, options_object(cx, args.at(1))?);
    let instance = reading.run(|options| Instance::new(&locales, options, make))?;
    cx.heap().note_external(instance.bytes());
    Ok(cx.data_object(prototype, instance).into())
}

const fn supported_locales_of(body: NativeFn) -> Member {
    Member::method("supportedLocalesOf", 1, body)
}

fn supported(cx: Cx, args: &Args, service: Service) -> Res {
    let locales = locale_list(cx, args.at(0))?;
    let mut reading = Reading::new(cx, options_object(cx, args.at(1))?);
    let tags = reading.run(|options| intl::supported_locales(service, &locales, options))?;
    Ok(string_array(cx, tags))
}

fn service_of<T: Any>(object: Value) -> Option<Rc<T>> {
    object.data::<Instance>()?.service.clone().downcast().ok()
}

fn this<T: Any>(cx: Cx, args: &Args) -> Res<Rc<T>> {
    service_of(args.this).map_or_else(|| incompatible(cx, args), Ok)
}

/// The getter of a function that is bound to `this`, which `body` finds with [`owner`].
fn bound<T: Any>(cx: Cx, args: &Args, length: u32, body: NativeFn) -> Res {
    let instance = args.this.data::<Instance>().filter(|it| it.service.is::<T>());
    let Some(instance) = instance else { return incompatible(cx, args) };
    if !instance.bound.get().is_object() {
        instance.bound.set(cx.closure("", length, &[args.this], body).into());
    }
    Ok(instance.bound.get())
}

fn owner<T: Any>(args: &Args) -> Rc<T> {
    service_of(args.captures()[0].get()).expect("the getter checked it")
}

fn refuse<T: Any>(cx: Cx, args: &Args) -> Res {
    this::<T>(cx, args)?;
    cx.range_error(format!("Intl: {} is not implemented", callee_name(args)))
}

fn time(cx: Cx, args: &Args) -> Res<f64> {
    if args.at(0).is_undefined() { Ok(now()) } else { args.at(0).to_number(cx) }
}

fn resolved<T: Any>(cx: Cx, args: &Args, options: fn(&T) -> &Resolved) -> Res {
    let object = cx.object();
    for (name, setting) in options(&*this::<T>(cx, args)?) {
        let value = match setting {
            Setting::Text(text) => cx.string(text),
            Setting::Count(count) => Value::int((*count).into()),
            Setting::Flag(flag) => (*flag).into(),
            Setting::List(names) => string_array(cx, names),
        };
        object.put(cx, *name, value, Flags::ALL);
    }
    Ok(object.into())
}

fn part_array(cx: Cx, parts: &Parts) -> Value {
    let part = |(kind, text)| record(cx, &[("type", cx.string(kind)), ("value", cx.string(text))]);
    cx.array_of(parts.iter().map(part)).into()
}
