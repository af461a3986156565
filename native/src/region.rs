//! The memory of a loaded module.

use std::io;

use crate::memory::{Mapping, page_size};
use crate::stub;

/// Zeroed data and room for entry stubs, all within reach of 32-bit relative pointers.
///
/// Both are committed as they are touched. Keep the region while native code may hold its addresses.
#[derive(Debug)]
pub struct Region {
    mapping: Mapping,
    data_bytes: usize,
    stubs: usize,
}

impl Region {
    /// Reserves a region anywhere, or at the page `address`. Fails if it would span 2 GB or more.
    pub fn reserve(data_bytes: usize, stubs: usize, address: Option<usize>) -> io::Result<Region> {
        const LIMIT: usize = 1 << 31;
        let data_bytes = data_bytes.min(LIMIT).next_multiple_of(page_size());
        let bytes = data_bytes + stubs.min(LIMIT) * stub::SIZE;
        if bytes >= LIMIT {
            return Err(io::Error::other(
                "a module's globals and functions must take less than 2 GB",
            ));
        }
        let mapping = match address {
            Some(address) => Mapping::reserve_at(address, bytes)?,
            None => Mapping::reserve(bytes)?,
        };
        mapping.make_executable(data_bytes..bytes)?;
        Ok(Region { mapping, data_bytes, stubs })
    }

    /// The start of the data, on a page.
    pub fn data(&self) -> *mut u8 {
        self.mapping.start()
    }

    /// The place for a stub, to give to [`stub::write`].
    ///
    /// # Panics
    /// If the region has no such stub.
    pub fn stub(&self, index: usize) -> *mut u8 {
        assert!(index < self.stubs, "stub {index} of {}", self.stubs);
        self.mapping.start().wrapping_add(self.data_bytes + index * stub::SIZE)
    }

    /// The addresses of the whole region.
    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.data() as usize..self.data() as usize + self.mapping.len()
    }
}
