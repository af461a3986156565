//! What an object of `Intl` holds: its service, and the arguments from which a snapshot makes that again.

use super::local_zone;
use crate::prelude::*;
use perigord_intl::{
    self as intl, Collator, DateTimeFormat, Defaults, Locale, NumberFormat, Options, PluralRules,
    Segmenter, Setting,
};
use std::any::Any;

/// Slot 0 of an object of any of the classes.
pub(super) struct Instance {
    pub service: Rc<dyn Any>,
    /// Its `format` or `compare`, once that has been read.
    pub bound: Slot,
    recipe: Recipe,
}

heap_type!(Instance, "locale service");
saved!(Instance, "locale service");

impl Instance {
    pub fn new<T: Any>(
        locales: &[Locale],
        options: &mut dyn Options,
        make: fn(&[Locale], &mut dyn Options) -> intl::Result<T>,
    ) -> intl::Result<Instance> {
        let mut recipe = Recipe::default();
        recipe.locales.extend(locales.iter().map(Locale::to_string));
        let service = Rc::new(make(locales, &mut Recording { options, recipe: &mut recipe })?);
        Ok(Instance { service, bound: Slot::default(), recipe })
    }

    /// About what the service holds: itself, and its patterns and names.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.service) + 2048
    }
}

impl Trace for Instance {
    fn trace(&self, tracer: &mut Tracer) {
        self.bound.trace(tracer);
        tracer.external(self.bytes());
    }
}

pub(super) fn date_format(
    locales: &[Locale],
    options: &mut dyn Options,
) -> intl::Result<DateTimeFormat> {
    DateTimeFormat::new(locales, options, Defaults::Constructor, local_zone())
}

impl Saved for Instance {
    fn write(&self, out: &mut Saver) -> Saving {
        let service = &*self.service;
        let (class, resolved) = None
            .or_else(|| Some(("Collator", service.downcast_ref::<Collator>()?.resolved())))
            .or_else(|| Some(("Numbers", service.downcast_ref::<NumberFormat>()?.resolved())))
            .or_else(|| Some(("Dates", service.downcast_ref::<DateTimeFormat>()?.resolved())))
            .or_else(|| Some(("Plurals", service.downcast_ref::<PluralRules>()?.resolved())))
            .or_else(|| Some(("Segmenter", service.downcast_ref::<Segmenter>()?.resolved())))
            .ok_or("it holds an object of `Intl`")?;
        let text = |name: &str| match resolved.iter().find(|it| it.0 == name) {
            Some((_, Setting::Text(text))) => Some(text.clone()),
            _ => None,
        };
        out.word(class);
        self.recipe.save(out)?;
        // Another machine may have other defaults.
        (text("locale"), text("timeZone")).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (class, mut recipe) = (input.word()?, input.take::<Recipe>()?);
        let (locale, zone): (Option<String>, Option<String>) = input.take()?;
        recipe.locales.extend(locale.filter(|it| !recipe.locales.contains(it)));
        let zone = zone.filter(|it| Some(it) != local_zone().name.as_ref());
        recipe.texts.extend(zone.map(|it| ("timeZone".into(), it)));
        let parse = |tag: &String| Locale::parse(tag).map_err(|_| Flaw::unknown(tag));
        let locales = recipe.locales.iter().map(parse).collect::<Loading<Vec<_>>>()?;
        let made = match class {
            "Collator" => Instance::new(&locales, &mut recipe, Collator::new),
            "Numbers" => Instance::new(&locales, &mut recipe, NumberFormat::new),
            "Dates" => Instance::new(&locales, &mut recipe, date_format),
            "Plurals" => Instance::new(&locales, &mut recipe, PluralRules::new),
            "Segmenter" => Instance::new(&locales, &mut recipe, Segmenter::new),
            other => return Err(Flaw::unknown(other)),
        };
        let instance = made.map_err(|_| Flaw::Misfit("an object of `Intl`".into()))?;
        input.cx.heap().note_external(instance.bytes());
        Ok(input.cx.alloc(instance).into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        self.bound.save(out)
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        input.take().map(|bound| self.bound.set(bound))
    }
}

/// A constructor's arguments, after their conversion.
#[derive(Default)]
struct Recipe {
    locales: Vec<String>,
    texts: Vec<(String, String)>,
    numbers: Vec<(String, f64)>,
    flags: Vec<(String, bool)>,
}

fields!(Recipe { locales, texts, numbers, flags });

fn find<T: Clone>(list: &[(String, T)], name: &str) -> Option<T> {
    list.iter().find(|it| it.0 == name).map(|it| it.1.clone())
}

impl Options for Recipe {
    fn text(&mut self, name: &'static str) -> intl::Result<Option<String>> {
        Ok(find(&self.texts, name))
    }

    fn number(&mut self, name: &'static str) -> intl::Result<Option<f64>> {
        Ok(find(&self.numbers, name))
    }

    fn flag(&mut self, name: &'static str) -> intl::Result<Option<bool>> {
        Ok(find(&self.flags, name))
    }

    fn flag_or_text(&mut self, name: &'static str) -> intl::Result<Option<Setting>> {
        let flag = find(&self.flags, name).map(Setting::Flag);
        Ok(flag.or_else(|| find(&self.texts, name).map(Setting::Text)))
    }
}

/// Notes what is read from `options`.
struct Recording<'a> {
    options: &'a mut dyn Options,
    recipe: &'a mut Recipe,
}

fn note<T: Clone>(list: &mut Vec<(String, T)>, name: &str, value: Option<T>) -> Option<T> {
    value.inspect(|it| list.push((name.into(), it.clone())))
}

impl Options for Recording<'_> {
    fn text(&mut self, name: &'static str) -> intl::Result<Option<String>> {
        Ok(note(&mut self.recipe.texts, name, self.options.text(name)?))
    }

    fn number(&mut self, name: &'static str) -> intl::Result<Option<f64>> {
        Ok(note(&mut self.recipe.numbers, name, self.options.number(name)?))
    }

    fn flag(&mut self, name: &'static str) -> intl::Result<Option<bool>> {
        Ok(note(&mut self.recipe.flags, name, self.options.flag(name)?))
    }

    fn flag_or_text(&mut self, name: &'static str) -> intl::Result<Option<Setting>> {
        let setting = self.options.flag_or_text(name)?;
        match &setting {
            Some(Setting::Flag(flag)) => self.recipe.flags.push((name.into(), *flag)),
            Some(Setting::Text(text)) => self.recipe.texts.push((name.into(), text.clone())),
            _ => {}
        }
        Ok(setting)
    }
}
