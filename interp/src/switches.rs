//! Finds the index of a switch's target. The default comes after the last key's.

/// Keys get a direct table if it has at most this many entries for each of them.
const SPARSEST: u64 = 32;

/// Where a switch can go.
pub(crate) struct Table {
    keys: Box<[u64]>,
    first: u64,
    /// The index for each value from `first` on. Empty if the keys are too far apart.
    direct: Box<[u32]>,
    /// The address of a counter for each target.
    pub counters: usize,
}

impl Table {
    /// There is at least one key, and they ascend.
    pub fn new(keys: &[u64], counters: usize) -> Table {
        let (first, last) = (keys[0], keys[keys.len() - 1]);
        let mut direct = Vec::new();
        if last - first < SPARSEST * keys.len() as u64 {
            direct.resize((last - first) as usize + 1, keys.len() as u32);
            (0..).zip(keys).for_each(|(index, key)| direct[(key - first) as usize] = index);
        }
        Table { keys: keys.into(), first, direct: direct.into(), counters }
    }

    #[inline(always)]
    pub fn index_of(&self, value: u64) -> usize {
        match self.direct.get(value.wrapping_sub(self.first) as usize) {
            Some(&index) => index as usize,
            None => search(&self.keys, value),
        }
    }
}

pub(crate) fn search(keys: &[u64], value: u64) -> usize {
    keys.binary_search(&value).unwrap_or(keys.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_find_their_key_or_the_default() {
        let top = u64::MAX;
        for keys in [&[7][..], &[0, 1, 2], &[3, 9, 40], &[5, 1 << 40], &[0, top], &[top - 4, top]] {
            let table = Table::new(keys, 0);
            for value in (0..50).chain([1 << 40, top - 5, top - 4, top - 1, top]) {
                let expected = keys.iter().position(|&key| key == value).unwrap_or(keys.len());
                assert_eq!(table.index_of(value), expected, "{value} in {keys:?}");
            }
        }
    }
}
