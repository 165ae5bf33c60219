//! The tags of two digits and an option letter: their names, and their layouts.

use trommel_message::internal::model::Span;

use super::Tag;
use super::parts::{LAYOUTS, Part};
use crate::reader::Names;

#[derive(Clone, Copy)]
pub(super) struct FieldTag {
    pub number: u8,
    pub option: Option<u8>,
}

impl FieldTag {
    /// Its place among all of them.
    #[inline]
    fn index(self) -> usize {
        usize::from(self.number) * 27 + self.option.map_or(0, |letter| usize::from(letter - b'@'))
    }

    /// By which a node finds its second name.
    #[inline]
    pub fn node_tag(self) -> u32 {
        Tag::FirstField as u32 + u32::from(self.number)
    }
}

/// The room for one name, as in `F32A`.
const WIDTH: usize = 4;

pub(super) struct FieldTags {
    /// All names, by their tags' places, and where the model has them.
    names: String,
    span: Span,
    layouts: Vec<&'static [Part]>,
}

impl FieldTags {
    pub fn new(model_names: &mut Names) -> FieldTags {
        let options = || [' '].into_iter().chain('A'..='Z');
        let all = (0..100).flat_map(|number| options().map(move |it| format!("F{number:02}{it}")));
        let names: String = all.collect();
        let layouts = vec![&[][..]; names.len() / WIDTH];
        let mut tags = FieldTags { span: model_names.add(&names), names, layouts };
        for (list, layout) in LAYOUTS {
            for tag in list.split(' ') {
                let tag = tags.get(tag.as_bytes()).expect("layouts have ordinary tags");
                tags.layouts[tag.index()] = layout;
            }
        }
        tags
    }

    /// `None` for a tag of another form.
    #[inline]
    pub fn get(&self, tag: &[u8]) -> Option<FieldTag> {
        let (tens, ones, option) = match *tag {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => (tens, ones, None),
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9', letter @ b'A'..=b'Z'] => {
                (tens, ones, Some(letter))
            }
            _ => return None,
        };
        Some(FieldTag { number: (tens - b'0') * 10 + (ones - b'0'), option })
    }

    #[inline]
    pub fn layout(&self, tag: FieldTag) -> &'static [Part] {
        self.layouts[tag.index()]
    }

    #[inline]
    pub fn name(&self, tag: FieldTag) -> Span {
        let start = self.span.start + (tag.index() * WIDTH) as u32;
        Span { start, length: 3 + u32::from(tag.option.is_some()) }
    }

    /// Its letter. Empty for none.
    #[inline]
    pub fn option(&self, tag: FieldTag) -> Span {
        let name = self.name(tag);
        Span { start: name.start + 3, length: name.length - 3 }
    }

    /// The name without the letter, for a node with this tag.
    #[inline]
    pub fn alias(&self, node_tag: u32) -> &[u8] {
        let Some(number) = node_tag.checked_sub(Tag::FirstField as u32) else { return &[] };
        let tag = FieldTag { number: number as u8, option: None };
        &self.names.as_bytes()[tag.index() * WIDTH..][..3]
    }
}
