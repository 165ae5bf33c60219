//! Random record layouts with their values, for a property here and for the one with GnuCOBOL.

use proptest::prelude::*;
use proptest::sample::select;

#[derive(Clone, Debug)]
pub enum Item {
    Text(usize),
    Number { usage: &'static str, digits: usize, places: usize, is_signed: bool },
    Group { members: Vec<Item>, count: Option<usize>, varies: bool },
}

/// An elementary item in one occurrence.
pub struct Leaf<'i> {
    pub item: &'i Item,
    /// As COBOL and as ESQL write them.
    pub names: [String; 2],
    /// Without quotes.
    pub value: String,
}

impl Leaf<'_> {
    pub fn test(&self) -> String {
        let kind = if matches!(self.item, Item::Text(_)) { "" } else { "DECIMAL " };
        format!("{} = {kind}'{}'", self.names[1], self.value)
    }
}

const COUNTER: Item = Item::Number { usage: "COMP-3", digits: 1, places: 0, is_signed: false };

pub fn record() -> impl Strategy<Value = (Vec<Item>, u64)> {
    let usages = [
        "",
        "SIGN LEADING",
        "SIGN LEADING SEPARATE",
        "SIGN TRAILING SEPARATE",
        "COMP-3",
        "COMP",
        "COMP-5",
    ];
    let number = (select(usages.to_vec()), 1..=31_usize, 0..4_usize, any::<bool>()).prop_map(
        |(usage, digits, places, signed)| {
            let digits = match usage {
                "COMP" => digits % 18 + 1,
                // GnuCOBOL gives two digits of COMP-5 one byte, where IBM gives them two.
                "COMP-5" => digits % 16 + 3,
                _ => digits,
            };
            Item::Number {
                usage,
                digits,
                places: places.min(digits - 1),
                is_signed: signed || usage.starts_with("SIGN"),
            }
        },
    );
    let leaf = prop_oneof![1 => (1..9_usize).prop_map(Item::Text), 4 => number];
    let item = leaf.prop_recursive(2, 12, 3, |inner| {
        let group = (prop::collection::vec(inner, 1..4), prop::option::of(1..4_usize));
        group.prop_map(|(members, count)| Item::Group { members, count, varies: false })
    });
    // Not every compiler has a table that varies inside another.
    let outer = (item, any::<bool>()).prop_map(|(item, varies)| match item {
        Item::Group { members, count, .. } => {
            Item::Group { members, count, varies: varies && count.is_some() }
        }
        leaf => leaf,
    });
    (prop::collection::vec(outer, 1..6), any::<u64>())
}

pub fn copybook(root: &str, items: &[Item]) -> String {
    fn entries(items: &[Item], parent: &str, level: usize, out: &mut String) {
        for (item, name) in items.iter().zip((0..).map(|at| format!("{parent}-{at}"))) {
            let clauses = match item {
                Item::Text(length) => format!("PIC X({length})"),
                Item::Number { usage, digits, places, is_signed } => {
                    let sign = if *is_signed { "S" } else { "" };
                    format!(
                        "PIC {sign}9({}){} {usage}",
                        digits - places,
                        &"V999"[..places + places.min(&1)]
                    )
                }
                Item::Group { count: Some(count), varies: true, .. } => {
                    entries(&[COUNTER], &format!("N{name}"), level, out);
                    format!("OCCURS 0 TO {} DEPENDING ON N{name}-0", count + 2)
                }
                Item::Group { count, .. } => {
                    count.map_or(String::new(), |count| format!("OCCURS {count}"))
                }
            };
            *out += &format!("{level:02} {name} {clauses}.\n");
            if let Item::Group { members, .. } = item {
                entries(members, &name, level + 5, out);
            }
        }
    }
    let mut text = format!("01 {root}.\n");
    entries(items, root, 5, &mut text);
    text
}

/// In the order of the record.
pub fn leaves<'i>(root: &str, items: &'i [Item], mut seed: u64) -> Vec<Leaf<'i>> {
    fn visit<'i>(
        items: &'i [Item],
        [parent, path, places]: [&str; 3],
        draw: &mut dyn FnMut(&str) -> char,
        out: &mut Vec<Leaf<'i>>,
    ) {
        for (item, name) in items.iter().zip((0..).map(|at| format!("{parent}-{at}"))) {
            let subscripts = if places.is_empty() { String::new() } else { format!("({places})") };
            let names = |name: &str| {
                [format!("{name}{subscripts}"), format!("{path}.{}", name.replace('-', "_"))]
            };
            let mut drawn =
                |count: usize, symbols| (0..count).map(|_| draw(symbols)).collect::<String>();
            let value = match *item {
                Item::Text(length) => drawn(length, "ABz09 ["),
                Item::Number { digits, places, is_signed, .. } => {
                    let (sign, whole) =
                        (drawn(is_signed.into(), "+-"), drawn(digits - places, "00123456789"));
                    format!("{sign}{whole}{}{}", &"."[..places.min(1)], drawn(places, "0123456789"))
                }
                Item::Group { ref members, count, varies } => {
                    let value = count.unwrap_or(1).to_string();
                    out.extend(varies.then(|| Leaf {
                        item: &COUNTER,
                        names: names(&format!("N{name}-0")),
                        value,
                    }));
                    for at in 1..=count.unwrap_or(1) {
                        let places = count.map_or(places.to_owned(), |_| format!("{places} {at}"));
                        visit(
                            members,
                            [&name, &format!("{}[{at}]", names(&name)[1]), &places],
                            draw,
                            out,
                        );
                    }
                    continue;
                }
            };
            out.push(Leaf { item, names: names(&name), value });
        }
    }
    let mut draw = |symbols: &str| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(symbols.as_bytes()[(seed >> 33) as usize % symbols.len()])
    };
    let mut out = Vec::new();
    visit(items, [root, &format!("Body.{root}"), ""], &mut draw, &mut out);
    out
}
