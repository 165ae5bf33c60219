//! A fast path may decline, and never differs.

use allocation_counter::measure;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use trommel_message::internal::{Storage, View};
use trommel_message::{Domain, Message, ReadOptions};

use crate::rivals::Rivals;
use crate::support::*;
use crate::{json, xml, xml_model};

/// In these, `%` stands for a value.
const XML: &[&str] = &[
    "<?xml version='1.0' encoding='UTF-8'?>\n<o id=\"%\" k='%'>\n <l><q>%</q><s/></l>\n <l><q>%</q></l>\n</o>\n",
    "<!--%--><p:o xmlns:p='u' xmlns='w'><!--%--><l p:k='%'>%</l><!--%--><p:l xmlns:p='x' k='%'/></p:o>",
    "<o xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><l i:nil='true'></l><l i:nil='0'>%</l><l><![CDATA[%]]></l></o>",
    "<a-name-that-is-longer-than-one-block-of-bytes p:k='%' xmlns:p='u'>%</a-name-that-is-longer-than-one-block-of-bytes>",
];
const JSON: &[&str] = &[
    r#"{"id":"%","n":%,"l":[{"q":%},{"q":"%","s":[]},[%,%]],"e":{}}"#,
    "[\n  %,\n  {\"a key that is longer than one block of bytes\" : \"%\"}\n]\n",
];
const FOLDERS: &[&str] = &[
    "<usr><a>%</a><b dt='i4'>%</b><c dt=\"r8\">%</c><a dt='boolean'>%</a></usr>  ",
    "<usr> <d dt='bin.hex'>%</d>\n<e dt='i1'>%</e><f dt='string'>%</f></usr>",
];
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "1", "10", "1", "10", "1", "10", "1", "10", "1", "10", "0", "", " ", "-0.5", "01", "1.", "1e3", "300", "true",
    "null", "é€", "&amp;", "&#13;", "&#1;", "&e;", "&", "\r\n", "\t", "]]>", "]", "-", "--", "<", "<b/>", "'",
    "\"", "\\n", "\\uD83D", "\\", "\u{FFFE}", "\u{FFFD}", "\0", "{}", "1234567890123456789012345678901",
    "12345678901234567890123456789012", "1234567890123456789012345678901.5",
];

fn filled<'v>(form: &'v str, values: impl IntoIterator<Item = &'v str>) -> String {
    let values = std::iter::once("").chain(values).chain(std::iter::repeat("1"));
    values.zip(form.split('%')).flat_map(<[&str; 2]>::from).collect()
}

fn forms() -> Vec<(Option<Domain>, &'static str)> {
    let kinds = [(Some(Domain::Xml), XML), (Some(Domain::Json), JSON), (None, FOLDERS)];
    kinds.iter().flat_map(|&(kind, forms)| forms.iter().map(move |&form| (kind, form))).collect()
}

/// Without a domain, the text is a folder.
fn message_of(domain: Option<Domain>, text: impl AsRef<[u8]>) -> Message<'static> {
    domain.map_or_else(|| with_folders(&[&text]), |domain| body(domain, &text))
}

/// Cuts the text at two places where markup starts, and leaves out or doubles what lies between.
fn spliced(text: &str, places: [Index; 2]) -> String {
    let starts: Vec<_> = text.match_indices(['<', ' ', ',', '[', '{', ']', '}']).collect();
    let [end, start] = places.map(|place| place.get(&starts).0);
    [&text[..end], &text[start..]].concat()
}

#[test]
fn a_second_message_of_a_form_is_read_by_its_layout() {
    let mut rivals = Rivals::new();
    for round in ["0", "1"] {
        for (domain, form) in forms() {
            let value = if form.contains("hex") { round.repeat(2) } else { round.to_owned() };
            let message = message_of(domain, filled(form, std::iter::repeat(&*value)));
            assert!(read(&message).is_ok(), "{form}");
            let replayed = rivals.agree(&message, &ReadOptions::DEFAULT);
            let parts = if domain.is_none() { 2 } else { 1 };
            assert_eq!(replayed == parts, round == "1", "{form}");
        }
    }
}

#[test]
fn the_documents_of_the_other_tests_read_alike() {
    let (mut rivals, sound) = (Rivals::new(), xml::TREES.iter().map(|(text, _)| text));
    for text in sound.clone().chain(sound).chain(xml::MALFORMED) {
        rivals.agree(&body(Domain::Xml, text), &ReadOptions::DEFAULT);
    }
}

#[test]
fn the_messages_of_every_case_file_read_alike() {
    let (mut rivals, mut replayed) = (Rivals::new(), 0);
    let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases");
    for file in cases.read_dir().unwrap().flatten().filter(|it| it.path().is_file()) {
        for line in std::fs::read_to_string(file.path()).unwrap().lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let Some(envelope) = case.get("message") else { continue };
            let message = Message::from_envelope(&envelope.to_string()).unwrap();
            let mut own = Rivals::new();
            rivals.agree(&message, &ReadOptions::DEFAULT);
            own.agree(&message, &ReadOptions::DEFAULT);
            replayed += own.agree(&message, &ReadOptions::DEFAULT);
        }
    }
    assert!(replayed > 300, "{replayed}");
}

#[test]
#[cfg(unix)]
#[allow(unsafe_code)]
fn nothing_is_read_outside_the_buffer() {
    const PART: usize = 1 << 16;
    // SAFETY: it opens the middle of a new private mapping, which is never unmapped.
    let pages = unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        let start = libc::mmap(std::ptr::null_mut(), 3 * PART, libc::PROT_NONE, flags, -1, 0);
        assert_eq!(libc::mprotect(start.add(PART), PART, libc::PROT_READ | libc::PROT_WRITE), 0);
        std::slice::from_raw_parts_mut(start.cast::<u8>().add(PART), PART)
    };
    let (mut rivals, mut replayed) = (Rivals::new(), 0);
    for (domain, form) in forms() {
        let whole = filled(form, []);
        for length in (0..=whole.len()).rev().chain([whole.len()]) {
            let text = &whole.as_bytes()[..length];
            let model = domain.map_or_else(
                || RFH2.message(&[&RFH2.rfh2(TEXT, &[text])]),
                |domain| body(domain, text),
            );
            for start in [0, PART - model.buffer().len()] {
                let place = &mut pages[start..][..model.buffer().len()];
                place.copy_from_slice(model.buffer());
                let mut message = Message::from_mq(model.md().clone(), &*place);
                replayed += rivals.agree(message.set_domain(domain), &ReadOptions::DEFAULT);
            }
        }
    }
    assert!(replayed > 20, "{replayed}");
}

fn parse(message: &Message<'_>, storage: &mut Storage) {
    assert!(View::new(message, &ReadOptions::DEFAULT, storage).check(&everything()).is_ok());
}

/// Were any value part of a layout, a message with another value would not fit it.
#[test]
fn values_are_not_learnt() {
    for (domain, form) in forms().into_iter().filter(|(_, form)| !form.contains("boolean")) {
        let with =
            |value: usize| message_of(domain, filled(form, std::iter::repeat(&*value.to_string())));
        let (messages, mut storage): (Vec<_>, _) =
            ((10..100).map(with).collect(), Storage::default());
        messages[..2].iter().for_each(|message| parse(message, &mut storage));
        let before = storage.replayed();
        let used =
            measure(|| messages[2..].iter().for_each(|message| parse(message, &mut storage)));
        let parts = if domain.is_none() { 2 } else { 1 };
        assert_eq!((used.count_total, storage.replayed() - before), (0, 88 * parts), "{form}");
    }
}

#[test]
fn markup_that_never_repeats_takes_bounded_memory_and_is_forgotten() {
    let mut storage = Storage::default();
    let used = measure(|| {
        for number in 0..12_000 {
            let name = |at| format!("n{:0>60}", number * 20 + at);
            let fields: String = (0..20).map(|at| format!("<{0}>1</{0}>", name(at))).collect();
            let text = format!("<r{0} xmlns='u{number}'>{fields}</r{0}>", number % 50);
            parse(&body(Domain::Xml, text), &mut storage);
        }
    });
    assert!((100_000..1_500_000).contains(&used.bytes_max), "{used:?}");
    let (regular, before) = (body(Domain::Xml, filled(XML[0], [])), storage.replayed());
    (0..1000).for_each(|_| parse(&regular, &mut storage));
    assert!(storage.replayed() > before + 500);
}

#[test]
fn texts_that_fill_the_layouts_do_not_take_them_from_the_others() {
    let (regular, mut storage) = (body(Domain::Xml, filled(XML[0], [])), Storage::default());
    for number in 0..2000 {
        let fields: String =
            (0..200).map(|at| format!("<n{number}-{at}>1</n{number}-{at}>")).collect();
        parse(&regular, &mut storage);
        parse(&body(Domain::Xml, format!("<r{number}>{fields}</r{number}>")), &mut storage);
    }
    assert_eq!(storage.replayed(), 1999);
}

type Change = (Vec<Edit>, [Index; 2]);

fn changes(tokens: &'static [&'static str]) -> impl Strategy<Value = Vec<Change>> {
    prop::collection::vec((edits(tokens), any::<[Index; 2]>()), 6)
}

fn assert_variants_agree(
    rivals: &mut Rivals,
    domain: Option<Domain>,
    text: &str,
    changes: &[Change],
) {
    let mut agree = |text: &[u8]| rivals.agree(&message_of(domain, text), &ReadOptions::DEFAULT);
    agree(text.as_bytes());
    for (edits, places) in changes {
        agree(&edited(text.as_bytes(), &edits[..1]));
        agree(spliced(text, *places).as_bytes());
    }
    agree(text.as_bytes());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn one_layout_with_any_values_and_limits_reads_alike(
        texts in prop::collection::vec((select(forms()), prop::collection::vec(select(VALUES), 0..7), changes(xml_model::TOKENS)), 4),
        limits in (1..7_usize, 1..16_usize),
    ) {
        let (mut rivals, mut limited) = (Rivals::new(), ReadOptions::default());
        (limited.limits.depth, limited.limits.nodes) = limits;
        for ((domain, form), values, changes) in texts {
            assert_variants_agree(&mut rivals, domain, &filled(form, []), &changes);
            let message = message_of(domain, filled(form, values));
            rivals.agree(&message, &ReadOptions::DEFAULT);
            rivals.agree(&message, &limited);
        }
    }

    #[test]
    fn similar_xml_reads_alike(roots in prop::collection::vec(xml_model::document(), 2), changes in changes(xml_model::TOKENS)) {
        let mut rivals = Rivals::new();
        roots.iter().for_each(|root| assert_variants_agree(&mut rivals, Some(Domain::Xml), &root.write(), &changes));
    }

    #[test]
    fn similar_json_reads_alike(texts in prop::collection::vec(json::document(), 2), changes in changes(json::TOKENS)) {
        let mut rivals = Rivals::new();
        texts.iter().for_each(|text| assert_variants_agree(&mut rivals, Some(Domain::Json), text, &changes));
    }
}
