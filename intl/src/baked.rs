//! Reads the data that is compiled into ICU4X.

use icu_provider::prelude::*;

/// The data of kind `M` under `attributes`, from the locale or the nearest one above it.
pub fn load<M: DataMarker>(
    provider: &impl DataProvider<M>,
    attributes: &str,
    locale: &DataLocale,
) -> Option<DataPayload<M>> {
    let attributes = DataMarkerAttributes::try_from_str(attributes).ok()?;
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, locale);
    Some(provider.load(DataRequest { id, ..DataRequest::default() }).ok()?.payload)
}
