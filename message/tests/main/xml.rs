//! XML: the tree, and the checks that quick-xml leaves to its caller.

use trommel_message::internal::Storage;
use trommel_message::{Domain, ReadOptions, Reason};

use crate::support::*;

pub const TREES: &[(&str, &str)] = &[
    ("", ""),
    ("<a> x </a>\n", "a=' x '"),
    ("<a><b/><b></b ></a>", "a(b='' b='')"),
    ("<a k='v'/>", "a(@k='v')"),
    ("<a k = \"v>\">t</a>", "a='t'(@k='v>')"),
    ("<a>x<b/>y</a>", "a(b='')"),
    ("<a>A &amp; B&#x21;&#33;<![CDATA[<&>]]>]]&gt;</a>", "a='A & B!!<&>]]>'"),
    ("<!--c--><?p d?><a>x<!--c-->y<?p?>z</a><!--c--> ", "a='xyz'"),
    ("<a>1\r\n2\r3&#13;<![CDATA[\r\n]]></a>", "a='1\n2\n3\r\n'"),
    ("<a k='1\r\n2\t3&#10;&lt;'/>", "a(@k='1 2 3\n<')"),
    ("<größe é·-1='ü'/>", "größe(@é·-1='ü')"),
    (
        "<?xml version='1.0' standalone='no'?><a/>",
        "XmlDeclaration(@Version='1.0' @Standalone='no') a=''",
    ),
    ("<?xml-stylesheet href='s'?><a/>", "a=''"),
    ("<a xmlns='u' k='v'><b xmlns=''/><c/></a>", "{u}a(xmlns='u' @k='v' b=''(xmlns='') {u}c='')"),
    ("<p:a p:k='v' k='w' xmlns:p='u'/>", "{u}a(@{u}k='v' @k='w' p='u')"),
    ("<a xmlns:p='u'><p:b xmlns:p='w'/><p:b/></a>", "a(p='u' {w}b=''(p='w') {u}b='')"),
    ("<a xml:lang='de'/>", "a(@{http://www.w3.org/XML/1998/namespace}lang='de')"),
    (
        "<a xmlns:i='http://www.w3.org/2001/XMLSchema-instance' i:nil='true'>x</a>",
        "a(i='http://www.w3.org/2001/XMLSchema-instance' @{http://www.w3.org/2001/XMLSchema-instance}nil='true')",
    ),
    (
        "<!DOCTYPE a [<!ELEMENT a ((b | c)+, d?)*><!ELEMENT b (#PCDATA|c)*><!ELEMENT c ( #PCDATA )>]><a/>",
        "a=''",
    ),
    ("<!DOCTYPE a SYSTEM 'absent.dtd'><a/>", "a=''"),
    (
        "<!DOCTYPE a [<!ENTITY e 'x&f;'><!ENTITY f '>y'><!ENTITY f 'z'>]><a k='&e;'>&e;</a>",
        "a='x>y'(@k='x>y')",
    ),
    ("<!DOCTYPE a [<!-- ]> ' --><!ENTITY e '<b>1</b>'>]><a>&e;&e;</a>", "a(b='1' b='1')"),
    ("<!DOCTYPE a [<!ENTITY e '&#xFEFF;x'>]><a>&e;</a>", "a='\u{FEFF}x'"),
    (
        "<!DOCTYPE a [<!ELEMENT a ANY><!ATTLIST a k CDATA ' d ' t (x|y) #FIXED ' x ' w CDATA 'd' n ID #IMPLIED>]><a w='v'/>",
        "a(@w='v' @k=' d ' @t='x')",
    ),
    ("<!DOCTYPE a [<!ATTLIST a xmlns CDATA 'u'>]><a/>", "{u}a=''(xmlns='u')"),
];

#[rustfmt::skip]
pub const MALFORMED: &[&str] = &[
    " ", "secret", "{\"secret\":1}", "<!--secret-->", "<a>", "<a><secret>", "<a", "<a></a", "</secret>",
    "<a/><secret/>", "secret<a/>", "<a/>secret", "<a/>&amp;", "<![CDATA[]]><a/>", "\u{FEFF}\u{FEFF}<a/>",
    "<1a/>", "<></>", "< a/>", "<a/ >", "<a></ a>", "<a></a b>", "<a$/>", "<·a/>", "<a></secret>",
    "<a><b></a></b>", "<a>\0</a>", "<a>\u{1}</a>", "<a>\u{FFFE}</a>", "<a k='\u{B}'/>",
    "<a>&#1;</a>", "<a>&#0;</a>", "<a>&#xD800;</a>", "<a>&#x110000;</a>", "<a>&#99999999999;</a>",
    "<a>&#;</a>", "<a>&#X41;</a>", "<a>&#+65;</a>", "<a>&;</a>", "<a>&secret;</a>", "<a>R&secret</a>",
    "<a>]]></a>", "<a><b/>]]></a>", "<a><![CDATA[x</a>", "<a><![cdata[x]]></a>",
    "<a k='<'/>", "<a k='&'/>", "<a k='&secret;'/>", "<a k='&#1;'/>", "<a k='1'l='2'/>", "<a k=secret/>",
    "<a k/>", "<a ='1'/>", "<a k='1/>", "<a k='1' k='2'/>",
    "<a a='' b='' c='' d='' e='' f='' g='' h='' i='' j='' k='' l='' m='' a=''/>",
    "<a xmlns:p='u' xmlns:q='u' p:k='1' q:k='2'/>", "<a xmlns='u' xmlns='w'/>",
    "<a xmlns:p='u' xmlns:p='u'/>", "<p:a/>", "<a p:k='1'/>", "<a><b xmlns:p='u'/><p:c/></a>",
    "<:a/>", "<a:/>", "<p:a:b xmlns:p='u'/>", "<a xmlns:p=''/>", "<a xmlns:xml='u'/>",
    "<a xmlns:xmlns='u'/>", "<xmlns:a/>",
    " <?xml version='1.0'?><a/>", "<a><?xml version='1.0'?></a>", "<?xml?><a/>", "<?XML version='1.0'?><a/>",
    "<?xml version='2.0'?><a/>", "<?xml encoding='UTF-8' version='1.0'?><a/>", "<?><a/>", "<??><a/>", "<?1?><a/>",
    "<a><!-- secret -- --></a>", "<a><!-- x ---></a>", "<a><!--></a>", "<a><!---></a>", "<a><!secret></a>",
    "<a/><!DOCTYPE a>", "<!DOCTYPE a><!DOCTYPE a><a/>", "<!doctype a><a/>", "<!DOCTYPE><a/>",
    "<!DOCTYPE a [<!ELEMENT a (b|)>]><a/>", "<!DOCTYPE a [<!ELEMENT a ((b)>]><a/>", "<!DOCTYPE a [<!ELEMENTa ANY>]><a/>",
    "<!DOCTYPE a [<!ATTLIST a k TEXT #IMPLIED>]><a/>", "<!DOCTYPE a [<!ATTLIST a k (x y) 'x'>]><a/>",
    "<!DOCTYPE a [secret]><a/>", "<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>",
    "<!DOCTYPE a [<!ENTITY e '&e;'>]><a k='&e;'/>", "<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>",
    "<!DOCTYPE a [<!ENTITY e '</a><a>'>]><a>&e;</a>", "<!DOCTYPE a [<!ENTITY e '<'>]><a k='&e;'/>",
    "<!DOCTYPE a [<!ENTITY e ']]&#62;'>]><a>&e;</a>",
    "<!DOCTYPE a [<!ENTITY e SYSTEM 'secret.txt'>]><a>&e;</a>",
    "<!DOCTYPE a [<!ELEMENT a (b|c,d)>]><a/>", "<!DOCTYPE a [<!ELEMENT a (#PCDATA|b)>]><a/>",
    "<!DOCTYPE a PUBLIC '{' 'a.dtd'><a/>", "<!DOCTYPE a [<!ENTITY % e SYSTEM 'x' NDATA n>]><a/>",
    "<!DOCTYPE a [<!ENTITY e '%p;'>]><a/>", "<!DOCTYPE a [<?xml version='1.0'?>]><a/>",
    "<!DOCTYPE a [<!ATTLIST a k CDATA '&secret;'>]><a/>", "<!DOCTYPE a [<!ENTITY p:e 'x'>]><a/>",
];

#[test]
fn documents_give_their_trees() {
    let mut storage = Storage::default();
    for (text, tree) in TREES {
        let found = read_with(&body(Domain::Xml, text), &ReadOptions::DEFAULT, &mut storage);
        assert_eq!(found.as_deref(), Ok(*tree), "{text}");
    }
}

#[test]
fn malformed_documents_are_refused_without_being_quoted() {
    let mut storage = Storage::default();
    let mut read = |text| read_with(&body(Domain::Xml, text), &ReadOptions::DEFAULT, &mut storage);
    for text in MALFORMED {
        let error = read(text).expect_err(text);
        assert_eq!(error.reason(), Reason::CONTENT_ERROR);
        assert!(!error.text().contains("secret"), "{error}");
        assert_eq!(read(&"<a>1</a>").unwrap(), "a='1'", "after {text}");
    }
}

#[test]
fn invalid_utf8_is_found_in_every_kind_of_token() {
    for text in [
        "<a>%</a>",
        "<a% />",
        "<a k='%'/>",
        "<a><!--%--></a>",
        "<a><?p %?></a>",
        "<a><![CDATA[%]]></a>",
        "<a><b/>%</a>",
    ] {
        let bytes: Vec<u8> =
            text.bytes().map(|byte| if byte == b'%' { 0xF6 } else { byte }).collect();
        assert!(
            read(&body(Domain::Xml, bytes)).unwrap_err().text().contains("not UTF-8"),
            "{text}"
        );
    }
}

#[test]
fn an_error_names_line_and_column() {
    let error = read(&body(Domain::Xml, "<a>\n  <b>ö</c>\n</a>")).unwrap_err();
    assert!(error.text().contains("line 2, column 7: this end tag does not match"), "{error}");
}

#[test]
fn bindings_beyond_the_limit_of_quick_xml_work() {
    let declarations: String = (0..1000).map(|n| format!(" xmlns:p{n}='u{n}'")).collect();
    let tree = read(&body(Domain::Xml, format!("<a{declarations}><p999:b/></a>"))).unwrap();
    assert!(tree.ends_with("{u999}b='')"));
}
