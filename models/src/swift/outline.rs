//! What a message's tree may have.

use trommel_message::internal::Outline;

use super::lines::tag_of;
use super::tags::FieldTags;
use super::{BASIC, Layout, NAMES, Name, OUTPUT, Tag};
use crate::reader::{field, group, repeating};

/// The fields that a listing shows: those with a layout, and the usual others.
const LISTED: &str = "19 19A 19B 20 21 23B 25 28C 32A 32B 32C 32D 33A 33B 33C 33D 34B 34F 50A 50F 50K \
    52A 57A 58A 59 59A 59F 60F 60M 61 62F 62M 64 65 70 71A 71F 71G 72 86 90B 90C 90D 98A";

fn child(name: Name, tag: Tag) -> Outline {
    let type_name = match tag {
        Tag::Date => "DATE",
        Tag::Amount => "DECIMAL",
        Tag::Count => "INTEGER",
        _ => "CHARACTER",
    };
    field(NAMES[name as usize], type_name)
}

fn text(name: Name) -> Outline {
    child(name, Tag::Text)
}

/// A field of block 4, with these children beside those that each may have.
fn text_field(name: &str, more: impl IntoIterator<Item = Outline>) -> Outline {
    Outline {
        children: [text(Name::Option), repeating(text(Name::Line))]
            .into_iter()
            .chain(more)
            .collect(),
        others: Some(|name| matches!(name, "Qualifier" | "Data")),
        ..field(name, "CHARACTER")
    }
}

fn block_of_fields(tags: &FieldTags) -> Outline {
    let party = || [Name::Mark, Name::Account, Name::BIC].map(text);
    let listed = LISTED.split(' ').filter_map(|written| {
        let tag = tags.get(written.as_bytes())?;
        let parts = tags.layout(tag).iter().filter_map(|part| part.child());
        let [mark, account, bic] = party();
        let of_party = [
            (51..=58).contains(&tag.number).then_some(mark),
            (50..=59).contains(&tag.number).then_some(account),
            ((50..=59).contains(&tag.number) && tag.option == Some(b'A')).then_some(bic),
        ];
        let more = parts.map(|(name, tag)| child(name, tag)).chain(of_party.into_iter().flatten());
        let outline = text_field(&format!("F{written}"), more);
        Some(Outline {
            alias: Some(format!("F{}", tag.number)),
            repeats: tag.number == 61,
            ..outline
        })
    });
    Outline {
        others: Some(|name| {
            let line = format!(":{}:", name.strip_prefix('F').unwrap_or(name));
            tag_of(line.as_bytes()).is_some() && (name.starts_with('F') != (name == "NS"))
        }),
        like_others: Some(Box::new(text_field("", party()))),
        note: "and a field for each other tag; the number alone reaches every option".into(),
        ..group(NAMES[Name::Block4 as usize], listed.collect())
    }
}

pub(super) fn message(tags: &FieldTags) -> Outline {
    let block = |name: Name, layout: Layout| {
        group(NAMES[name as usize], layout.iter().map(|part| text(part.0)).collect())
    };
    let tagged = |name: Name, usual: [Outline; 2]| Outline {
        others: Some(|_| true),
        note: "and a field for each other tag".into(),
        ..group(NAMES[name as usize], usual.into())
    };
    let texts = |names: [&str; 2]| names.map(|name| field(name, "CHARACTER"));
    let parts = vec![
        tagged(
            Name::Ack,
            [field(NAMES[Name::Rejected as usize], "BOOLEAN"), text(Name::ErrorCode)],
        ),
        block(Name::Block1, BASIC),
        block(Name::Block2, OUTPUT),
        text(Name::Sender),
        text(Name::Receiver),
        tagged(Name::Block3, texts(["F108", "F121"])),
        block_of_fields(tags),
        tagged(Name::Block5, texts(["CHK", "MAC"])),
    ];
    repeating(group("MT", parts))
}
