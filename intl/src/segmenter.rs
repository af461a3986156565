//! `Intl.Segmenter`, for graphemes. Words and sentences would need ICU's dictionaries and tailorings.

use crate::locale::{Choice, Service};
use crate::options::{Options, Reader};
use crate::{Locale, Resolved, Result, Setting, Units, not_implemented};
use icu_segmenter::GraphemeClusterSegmenter;

/// Finds what a reader takes for characters.
pub struct Segmenter(Resolved);

impl Segmenter {
    /// The constructor.
    pub fn new(requested: &[Locale], options: &mut dyn Options) -> Result<Segmenter> {
        let mut reader = Reader { options, owner: "Intl.Segmenter" };
        reader.locale_matcher()?;
        let granularity = reader.one_of("granularity", &["grapheme", "word", "sentence"])?;
        if granularity != "grapheme" {
            return Err(not_implemented(format!("the granularity {granularity}")));
        }
        let locale = Setting::Text(Choice::among(Service::Numbers, requested)?.tag());
        Ok(Segmenter(vec![("locale", locale), ("granularity", granularity.into())]))
    }

    /// Where each segment starts, and then where the text ends.
    pub fn boundaries(&self, text: Units) -> Vec<usize> {
        let segmenter = GraphemeClusterSegmenter::new();
        match text {
            Units::Latin1(units) => segmenter.segment_latin1(units).collect(),
            Units::Utf16(units) => segmenter.segment_utf16(units).collect(),
        }
    }

    /// `resolvedOptions`.
    pub fn resolved(&self) -> &Resolved {
        &self.0
    }
}
