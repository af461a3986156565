//! The root locale orders ideographs by radical and strokes. ICU4X's data has them by code point.

use icu_collator::CollatorBorrowed;
use std::cmp::Ordering;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

/// Runs of code points that are neighbours in that order too: the first, the last, and the run's place.
static RUNS: LazyLock<Vec<(char, char, usize)>> = LazyLock::new(|| {
    let ends: Vec<char> = include_str!("../data/ideographs.txt").trim().chars().collect();
    let mut runs: Vec<_> =
        ends.chunks(2).zip(0..).map(|(run, place)| (run[0], run[1], place)).collect();
    runs.sort_unstable();
    runs
});

/// Each ideograph: its offset, the character that it is or is part of, and its rank.
fn ideographs(text: &str) -> impl Iterator<Item = (usize, char, (usize, char))> {
    text.char_indices().flat_map(|(at, whole)| {
        whole.nfkd().filter_map(move |part| {
            let &(first, _, place) = RUNS.get(RUNS.partition_point(|run| run.1 < part))?;
            (first <= part).then_some((at, whole, (place, part)))
        })
    })
}

/// Corrects the order of the ideographs that a locale has no order of its own for.
pub struct IdeographOrder {
    /// The locale's order, without accents and case.
    letters: CollatorBorrowed<'static>,
    /// A character at the edge of those that it has placed, and how the others at least compare to it.
    edge: (char, Ordering),
}

impl IdeographOrder {
    pub fn new(letters: CollatorBorrowed<'static>, is_chinese: bool) -> IdeographOrder {
        let mut this = IdeographOrder { letters, edge: ('🈩', Ordering::Equal) };
        if is_chinese {
            // The last in the orders by pinyin, by strokes and by zhuyin.
            let last = ['咗', '龘', '砽'].into_iter().max_by(|&a, &b| this.order(a, b));
            this.edge = (last.unwrap_or_default(), Ordering::Greater);
        }
        this
    }

    fn order(&self, a: char, b: char) -> Ordering {
        self.letters.compare(a.encode_utf8(&mut [0; 4]), b.encode_utf8(&mut [0; 4]))
    }

    /// The order of two texts, if a pair of such ideographs is the first difference in their letters.
    pub fn compare(&self, left: &[u16], right: &[u16]) -> Option<Ordering> {
        let may_have_one =
            |text: &[u16]| text.iter().any(|it| matches!(it, 0x2E80..0xA000 | 0xD800..0xFB00));
        if !may_have_one(left) || !may_have_one(right) {
            return None;
        }
        let [left, right] = [left, right].map(String::from_utf16_lossy);
        let mut pairs = ideographs(&left).zip(ideographs(&right));
        let (a, b) = pairs.find(|(a, b)| a.2 != b.2 && self.order(a.1, b.1).is_ne())?;
        let decides = [a.1, b.1].into_iter().all(|it| self.order(it, self.edge.0) >= self.edge.1)
            && self.letters.compare(&left[..a.0], &right[..b.0]).is_eq();
        decides.then(|| a.2.cmp(&b.2))
    }
}
