//! Time values and the local time zone, which `Date` and `Intl` share.

pub(crate) mod calendar;
pub(crate) mod zone;
