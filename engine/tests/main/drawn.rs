//! Selectors, patterns and messages, drawn from any bytes. The fuzz target `parts` uses this too.

use trommel_engine::Message;
use trommel_message::QualityOfService;

/// Each byte is a choice. Past the last, they come round again, changed.
pub struct Dice<'b> {
    bytes: &'b [u8],
    thrown: usize,
}

/// `$` stands for a field, `#` for the rule's own number, and `~` for a constant.
const SQL92: &[&str] = &[
    "$ = #",
    "$ > # AND $ <> ~",
    "a * ~ BETWEEN # AND # + 2",
    "a * # > 1000 AND a * # < 1100",
    "a > b + # AND a < b + # + 2",
    "NOT (a - # <= b OR a / ~ >= b * 2 + #)",
    "a NOT BETWEEN b - # AND b + #",
    "NOT (-a + # NOT BETWEEN ~ AND b * 1.5)",
    "a + # = b",
    "a > b + # AND NOT (a - # > b)",
    "a + 1000000000 < b * ~ + 1000000000 + #",
    "a > b OR c = #",
    "a * b * # >= ~",
    "(a + #) / 3 = ~",
    "a > # AND a < # + 0.5",
];
const ESQL: &[&str] = &[
    "$ > #",
    "# < $ AND $ < #.5",
    "$ > # AND $ < ~ OR $ = ~",
    "$ < # OR $ > # + 5",
    "(1 = ~ AND $ > #) OR $ < #",
    "$ IN (#, ~) AND $ BETWEEN ~ AND #",
    "CAST($ AS DECIMAL) > # AND $ = '2'",
    "( CAST( $ AS INTEGER ) / $ ) >= #",
    "$ * # > 1000 AND $ * # < 1100",
    "Body.o.a * # BETWEEN ~ AND 5000",
    "Body.o.a > Body.o.b + # AND Body.o.a < Body.o.b + # + 2",
    "$ - $ + # > ~",
    "$ + # < $ * ~ + ~",
    "NOT ($ + # BETWEEN $ * 2 AND $ + ~)",
    "$ / # = ~",
    "$ > $",
    "FOR ANY Body.o.l[] AS L (L.q > #)",
    "FOR ANY Body.o.l[] AS L (L.q IS NULL OR L.q = #)",
    "FOR ANY Root.XMLNSC.o.l[] AS L, L.q[] AS Q (Q = # OR L.s[1] = #) OR Body.o.l[2].q = #",
    "FOR ANY Body.o.l[] AS L (L.q > # AND L.q < # + 2)",
    "FOR ANY Body.o.l[] AS L (L.q > #) AND FOR ANY Body.o.l[] AS L (L.q < # + 2)",
    "FOR ANY Body.o.l[] AS L (L.q <= # AND L.s >= #)",
    "FOR ANY Body.o.l[] AS L (L.q < # OR L.s = ~)",
    "FOR ANY Body.o.l[] AS L (L.q + 0 > $ + # AND L.q + 0 < $ + # + ~)",
    "NOT FOR ALL Body.o.l[] AS L (L.q * 2 < # OR L.q * 2 > # + 3)",
    "FOR ANY Body.o.l[] AS L (FOR ANY L.*[] AS M (M BETWEEN # AND # + 1))",
    "EXISTS(SELECT * FROM Body.o.l[] AS L WHERE L.s = '#')",
    "EXISTS(SELECT L.q FROM Body.o.l[] AS L WHERE L.q > ~ AND L.s = '#')",
    "EXISTS(SELECT ITEM 1 / L.q FROM Body.o.l[] AS L WHERE L.s = # AND L.q > $)",
    "NOT EXISTS(SELECT * FROM Body.o.l[] AS L WHERE L.q = #)",
    "EXISTS(SELECT * FROM Body.o.l[] AS L WHERE L.q * # = ~ OR 1 / ~ = L.s)",
    "EXISTS(SELECT * FROM Body.o.l[] AS L WHERE EXISTS(SELECT * FROM L.*[] AS M WHERE M = #))",
    "(SELECT COUNT(*) FROM Body.o.l[] AS L WHERE L.q = #) > ~",
    "THE(SELECT ITEM L.s FROM Body.o.l[] AS L WHERE L.q = #) <> ~",
    "# IN (SELECT ITEM L.q FROM Body.o.l[] AS L WHERE L.s <> ~)",
];
const FIELDS: &[&str] = &["a", "b", "Body.o.a", "Body.o.a", "Body.o.b"];
const CONSTANTS: &[&str] =
    &["0", "1", "2", "3", "-1", "0.1", "2.5", "1e300", "4611686018427387904"];
#[rustfmt::skip]
const ODD_VALUES: &[&str] = &[
    "12,5", "x", "", "NaN", "Infinity", "1e999", "1e-999", "0", "-3", "2", "0.30000000000000004",
    "9223372036854775807", "9007199254740993", "1700000000000000", "5.00000000000000000001",
    "0.1", "4.1", "3.000000001", "2.0000000000000004",
];
const GLOBS: &[&str] = &["q#.*", "*.q#", "q*#?", "*#*", "q#.x", "?#.*.y*", "*"];
pub const CONTEXTS: &[&str] = &["A", "AB", "B1"];

impl<'b> Dice<'b> {
    pub fn new(bytes: &'b [u8]) -> Dice<'b> {
        Dice { bytes, thrown: 0 }
    }

    pub fn below(&mut self, count: usize) -> usize {
        let mut byte = || {
            let (round, at) =
                (self.thrown / self.bytes.len().max(1), self.thrown % self.bytes.len().max(1));
            self.thrown += 1;
            (usize::from(self.bytes.get(at).copied().unwrap_or(0)) + round * (2 * at + 1)) % 256
        };
        (if count > 64 { byte() << 8 | byte() } else { byte() }) % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A selector's form, with only the rule's number left open.
    pub fn form(&mut self) -> String {
        let (is_esql, number) = (self.below(3) > 0, self.below(64));
        let (forms, fields) = if is_esql { (ESQL, FIELDS) } else { (SQL92, &FIELDS[..2]) };
        let fill = |c: char| match c {
            '$' => self.pick(fields).to_owned(),
            '~' => self.pick(CONSTANTS).to_owned(),
            _ => c.to_string(),
        };
        forms[number % forms.len()].chars().map(fill).collect()
    }

    pub fn glob(&mut self, numbers: usize) -> String {
        let form = if self.below(8) == 0 { self.pick(GLOBS) } else { self.pick(&GLOBS[..6]) };
        form.replace('#', &self.below(numbers).to_string())
    }

    fn value(&mut self, numbers: usize) -> String {
        match self.below(8) {
            0 | 1 => self.pick(ODD_VALUES).to_owned(),
            2 => format!("{}.25", self.below(numbers)),
            3 => self.below(4).to_string(),
            _ => self.below(numbers).to_string(),
        }
    }

    pub fn message(&mut self, numbers: usize) -> Message<'static> {
        let mut message = Message::new();
        for name in ["a", "b", "c"] {
            let text = self.value(numbers);
            let set = match (text.parse::<i64>(), text.parse::<f64>()) {
                _ if text.is_empty() => continue,
                (Ok(number), _) => message.set_property(name, number),
                (_, Ok(number)) => message.set_property(name, number),
                _ => message.set_property(name, &*text),
            };
            set.unwrap();
        }
        let lines = self.below(4);
        let mut element = |name: &str| match self.below(12) {
            0 => String::new(),
            _ => format!("<{name}>{}</{name}>", self.value(numbers)),
        };
        let mut body = format!("<o>{}{}", element("a"), element("b"));
        (0..lines).for_each(|_| body += &format!("<l>{}{}</l>", element("q"), element("s")));
        body += if self.below(30) == 29 { "" } else { "</o>" };
        let name = self.glob(12).replace('*', self.pick(&["", "x", "1.y"])).replace('?', "q")
            + self.pick(&["", "", "z"]);
        let name = if name.is_empty() { "q".into() } else { name };
        message.set_buffer(body.into_bytes()).set_queue(&name).set_topic(&format!("t/{name}"));
        message.md_mut().set_feedback(self.pick(&[0, 0, 0, 259]));
        let xi = message.xi_mut();
        (xi.sender.service, xi.sender.interface) =
            (format!("s{}", self.below(4)), format!("i{}", self.below(2)));
        if self.below(4) == 0 {
            (xi.qos, xi.context) =
                (QualityOfService::ExactlyOnceInOrder, self.pick(CONTEXTS).into());
        }
        message
    }
}
