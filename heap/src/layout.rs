//! Bit patterns and byte offsets that compiled code relies on. Offsets count from a cell's address.

/// A value is a cell exactly when none of these bits is set.
pub const NOT_CELL_MASK: u64 = 0xFFFE_0000_0000_0002;
/// All of these bits are set in an integer, and some in any number.
pub const INT_TAG: u64 = 0xFFFE << 48;
/// Added to the bits of a double to box it.
pub const DOUBLE_OFFSET: u64 = 1 << 49;

/// Where a cell's Rust value starts, after the header word.
pub const PAYLOAD: usize = 8;
/// Where the class pointer is, in whatever a header word points to.
pub const CLASS_IN_HEADER: usize = 8;

/// A buffer's `u32` length.
pub const BUFFER_LENGTH: usize = 8;
/// A buffer's first item.
pub const BUFFER_ITEMS: usize = 16;

/// A shape's `u32` kind.
pub const SHAPE_KIND: usize = 16;
/// A shape's prototype value.
pub const SHAPE_PROTOTYPE: usize = 24;
/// A shape's `u64` [ancestry](crate::Shape::ancestry).
pub const SHAPE_ANCESTRY: usize = 32;

/// An object's buffer of the slots that do not fit inline.
pub const OBJECT_OVERFLOW: usize = 8;
/// An object's buffer of indexed elements.
pub const OBJECT_ELEMENTS: usize = 16;
/// An object's first inline slot.
pub const OBJECT_INLINE: usize = 24;

/// An object's inline slot with this index.
#[inline(always)]
pub const fn slot(index: u32) -> usize {
    OBJECT_INLINE + 8 * index as usize
}

/// The item with this index in a buffer of values.
#[inline(always)]
pub const fn item(index: u32) -> usize {
    BUFFER_ITEMS + 8 * index as usize
}

/// A string's `u32` length in code units.
pub const STRING_LENGTH: usize = 8;
/// A string's `u32` flags.
pub const STRING_FLAGS: usize = 12;
/// The address of a string's first code unit, unless it is a rope.
pub const STRING_UNITS: usize = 16;
/// String flag: code units take two bytes each.
pub const STRING_WIDE: u32 = 1;
/// String flag: an unflattened concatenation.
pub const STRING_ROPE: u32 = 2;
/// String flag: the heap's one interned string with this text.
pub const STRING_INTERNED: u32 = 4;

/// The largest cell that is allocated from a [`Cursor`](crate::Cursor).
pub const MAX_SMALL_CELL: usize = 2672;

/// The bytes that a cell takes when it needs `bytes`, header included.
#[inline]
pub const fn cell_size(bytes: usize) -> usize {
    if bytes > MAX_SMALL_CELL {
        bytes.next_multiple_of(16)
    } else {
        CELL_SIZES[size_class(bytes)] as usize
    }
}

pub(crate) const CELL_SIZES: [u16; 22] = [
    16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 272, 336, 416, 528, 672, 832, 1056, 1328,
    1600, 2000, 2672,
];

#[inline]
pub(crate) const fn size_class(bytes: usize) -> usize {
    const CLASSES: [u8; MAX_SMALL_CELL / 16 + 1] = {
        let mut classes = [0; MAX_SMALL_CELL / 16 + 1];
        let (mut granules, mut class) = (0, 0);
        while granules < classes.len() {
            if granules * 16 > CELL_SIZES[class] as usize {
                class += 1;
            }
            classes[granules] = class as u8;
            granules += 1;
        }
        classes
    };
    CLASSES[bytes.div_ceil(16)] as usize
}
