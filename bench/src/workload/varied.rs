//! Traffic made from other people's XML: its values vary, and some of its elements come and go.

use anyhow::{Context, Result};
use fastrand::Rng;
use quick_xml::Reader;
use quick_xml::events::Event;

/// How often an optional element is there.
const PRESENCE: f64 = 0.75;
/// What ends a line, and what indents it.
const STYLES: [(&str, &str); 3] = [("\n", "  "), ("", ""), ("\r\n", "\t")];

#[derive(Default)]
struct Element {
    /// Between the brackets of its start tag.
    head: String,
    text: String,
    children: Vec<Element>,
    is_optional: bool,
}

impl Element {
    fn read(document: &str, optional: f64, rng: &mut Rng) -> Result<Element> {
        let (mut reader, mut open) = (Reader::from_str(document), vec![Element::default()]);
        reader.config_mut().expand_empty_elements = true;
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event()?;
            let raw = &document[start..reader.buffer_position() as usize];
            match event {
                Event::Start(_) => open.push(Element {
                    head: raw.trim_matches(['<', '/', '>']).to_owned(),
                    is_optional: rng.f64() < optional,
                    ..Element::default()
                }),
                Event::Text(_) => open.last_mut().context("no element")?.text += raw.trim(),
                Event::End(_) => {
                    let closed = open.pop().context("no element")?;
                    open.last_mut().context("no element")?.children.push(closed);
                }
                Event::Eof => return open.swap_remove(0).children.pop().context("no element"),
                _ => {}
            }
        }
    }

    fn write(&self, depth: usize, style: (&str, &str), rng: &mut Rng, out: &mut String) {
        let new_line = |depth, out: &mut String| out.extend([style.0, &style.1.repeat(depth)]);
        out.extend(["<", &self.head, ">"]);
        for child in &self.children {
            if !child.is_optional || rng.f64() < PRESENCE {
                new_line(depth + 1, out);
                child.write(depth + 1, style, rng, out);
            }
        }
        if self.children.is_empty() {
            let varied = |it: char| if it.is_ascii_digit() { rng.digit(10) } else { it };
            out.extend(self.text.chars().map(varied));
            (0..rng.u8(..4)).for_each(|_| out.push(rng.alphanumeric()));
        } else {
            new_line(depth, out);
        }
        out.extend(["</", self.head.split_whitespace().next().unwrap_or_default(), ">"]);
    }
}

/// `optional` is the share of the elements that come and go, and `styles` counts ways to indent.
pub fn traffic(
    samples: &[String],
    (optional, styles): (f64, usize),
    count: usize,
    rng: &mut Rng,
) -> Result<Vec<Vec<u8>>> {
    let roots =
        samples.iter().map(|it| Element::read(it.trim_start_matches('\u{feff}'), optional, rng));
    let roots = roots.collect::<Result<Vec<_>>>()?;
    let draw = |_| {
        let (root, mut text) = (rng.choice(&roots)?, String::new());
        root.write(0, STYLES[rng.usize(..styles)], rng, &mut text);
        Some(text.into_bytes())
    };
    Ok((0..count).filter_map(draw).collect())
}
