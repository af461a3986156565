//! CLDR's date patterns, such as `EEEE, d 'de' MMMM`.

use crate::cldr::unquote;

/// A run of one letter, such as `MMM`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Field {
    pub letter: char,
    pub length: usize,
}

#[derive(Clone, PartialEq)]
pub(super) enum Item {
    Field(Field),
    Text(char),
    /// `{0}` or `{1}`, in a pattern that joins two others.
    Place(usize),
}

#[derive(Clone, Default)]
pub(super) struct Pattern(pub Vec<Item>);

impl Pattern {
    pub fn parse(pattern: &str) -> Pattern {
        let (mut items, mut characters) = (Vec::new(), unquote(pattern));
        while let Some((character, is_quoted)) = characters.next() {
            match items.last_mut() {
                _ if is_quoted => items.push(Item::Text(character)),
                Some(Item::Field(field)) if field.letter == character => field.length += 1,
                _ if character.is_ascii_alphabetic() => {
                    items.push(Item::Field(Field { letter: character, length: 1 }))
                }
                _ if character == '{' => {
                    items.push(Item::Place(usize::from(characters.next() == Some(('1', false)))));
                    characters.next();
                }
                _ => items.push(Item::Text(character)),
            }
        }
        Pattern(items)
    }

    /// `glue`, with these patterns in its places.
    pub fn join(glue: &str, patterns: [Pattern; 2]) -> Pattern {
        let items = Pattern::parse(glue).0.into_iter().flat_map(|item| match item {
            Item::Place(place) => patterns[place].0.clone(),
            item => vec![item],
        });
        Pattern(items.collect())
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().filter_map(|item| if let Item::Field(it) = item { Some(*it) } else { None })
    }

    pub fn fields_mut(&mut self) -> impl Iterator<Item = &mut Field> {
        self.0
            .iter_mut()
            .filter_map(|item| if let Item::Field(it) = item { Some(it) } else { None })
    }

    pub fn field(&self, kind: Kind) -> Option<Field> {
        self.fields().find(|field| field.kind() == Some(kind))
    }
}

/// What a field shows, from the greatest to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Kind {
    Era,
    Year,
    Month,
    Weekday,
    Day,
    DayPeriod,
    Hour,
    Minute,
    Second,
    Fraction,
    Zone,
}

impl Field {
    pub fn kind(self) -> Option<Kind> {
        Some(match self.letter {
            'G' => Kind::Era,
            'y' | 'Y' => Kind::Year,
            'M' | 'L' => Kind::Month,
            'E' | 'e' | 'c' => Kind::Weekday,
            'd' => Kind::Day,
            'a' | 'b' | 'B' => Kind::DayPeriod,
            'h' | 'K' | 'H' | 'k' => Kind::Hour,
            'm' => Kind::Minute,
            's' => Kind::Second,
            'S' => Kind::Fraction,
            'z' | 'Z' | 'O' | 'v' => Kind::Zone,
            _ => return None,
        })
    }

    pub fn is_numeric(self) -> bool {
        match self.letter {
            'M' | 'L' | 'e' | 'c' => self.length < 3,
            letter => "yYdhKHkmsS".contains(letter),
        }
    }
}
