//! Rules as people write them, drawn from any bytes: the index against the evaluator, and the
//! evaluator against itself without its table. The fuzz target `forms` uses this too.

use trommel_engine::models::{self, Column, ColumnType, Kind, Model};
use trommel_message::{Domain, Message};
use trommel_selector::{
    CompileOptions, Dialect, MatchError, Scratch, Selector, SelectorSet, Settings, Truth,
};

use crate::drawn::Dice;

/// Each body has three levels: itself, its parcels, and their items. Each level has a number and a
/// text. `¦` stands before every name of a step.
struct Format {
    tops: &'static [&'static str],
    lists: [&'static [&'static str]; 2],
    numbers: [&'static [&'static str]; 3],
    texts: [&'static [&'static str]; 3],
    write: fn(&Level, &mut Message<'static>),
}

const FORMATS: &[Format] = &[
    Format {
        tops: &["Body¦o", "Body¦o", "Root¦XMLNSC¦o", "Body.*"],
        lists: [&["¦p[]"], &["¦l[]", "¦l[]", ".*[]"]],
        numbers: [&["¦n", "¦n", "¦p[2]¦n", "¦p[<]¦n"], &["¦n", "¦n", "¦l¦n", "¦l[<]¦n"], &["¦n"]],
        texts: [&["¦t"], &["¦t", ".(XMLNSC.Attribute)t"], &["¦t", ".*:t"]],
        write: |top, message| {
            _ = message.set_domain(Domain::Xml).set_buffer(top.xml(0).into_bytes())
        },
    },
    Format {
        tops: &["Body¦Data", "Root¦JSON¦Data"],
        lists: [&["¦p¦Item[]", "¦p.*[]"], &["¦l¦Item[]"]],
        numbers: [&["¦n"], &["¦n"], &["¦n"]],
        texts: [&["¦t"], &["¦t"], &["¦t"]],
        write: |top, message| {
            _ = message.set_domain(Domain::Json).set_buffer(top.json(0).into_bytes())
        },
    },
    Format {
        tops: &["Body¦FIX", "Root¦DFDL¦FIX", "Root¦MRM"],
        lists: [&["¦NoPartyIDs[]", "¦T453[]"], &["¦NoPartySubIDs[]"]],
        numbers: [&["¦Price", "¦T44"], &["¦PartyRole", "¦T452"], &["¦T803"]],
        texts: [&["¦Symbol", "¦T55"], &["¦PartyID"], &["¦PartySubID", "¦T523"]],
        write: |top, message| {
            message.set_model("fix").set_buffer(format!("8=F|{}10=0|", top.fix(0)).into_bytes());
        },
    },
    Format {
        tops: &["Body¦csv", "Root¦MRM"],
        lists: [&["¦record[]"], &[".*[]"]],
        numbers: [&["¦record¦n"], &["¦n"], &[""]],
        texts: [&["¦record[2]¦t"], &["¦t"], &[""]],
        write: |top, message| {
            let record =
                |it: &Level| format!("{},{}\n", it.number.unwrap_or(""), it.text.unwrap_or(""));
            message
                .set_model("csv")
                .set_buffer(String::from_iter(top.below.iter().map(record)).into_bytes());
        },
    },
];

const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "20", "2.5"];
const TEXTS: &[&str] = &["a", "b", "c", "abc", "abcdef", "Def abc", "xyabz", "é-abc", "7", "a "];
const DIRTY: &[&str] = &["x", "1,5", "1e999", "0.10000000000000000001"];

/// `N` and `T` are a number and a text of the message, `#` and `~` constants of those kinds, `?` is
/// a comparison and `!` perhaps NOT.
const TESTS: &[&str] = &[
    "§N ? #",
    "§N ? #",
    "§T = ~",
    "§T = ~",
    "§T ? ~",
    "§N !BETWEEN # AND #",
    "§T !IN (~, ~)",
    "§T !IN (~, ~, ~, 'q', 'r', 's', «~»)",
    "§N !IN (#, #, 30, 31, 32.5, 33, «#»)",
    "§N !IN ('1', '2.50', '30', '31', ~, '32', «'3'»)",
    "§T !IN (~, 'q', 'r', 's', #, NULL, «~»)",
    "§N IS !NULL",
    "§T IS !NULL",
    "§T !LIKE 'ab%'",
    "§T !LIKE '__ab%'",
    "§T !LIKE '%abc%def%'",
    "UPPER(§T) !LIKE 'D%ABC'",
    "§T LIKE 'a_c%'",
    "CONTAINS(LOWER(§T), ~)",
    "§T || §T = 'aa'",
    "LEFT(§T, 1) ? §T",
    "§N ? §N",
    "§N * # + 1 ? #",
    "§N ? §N + #",
    "§N ? §N * #",
    "§N - 5 ? (§N - 5) * # + #",
    "-# * (4 - §N) - # ? §N",
    "§N !BETWEEN §N - # AND #",
    "§N > DECIMAL '0.10000000000000000001'",
    "COALESCE(§N, §N, 0) ? #",
    "MOD(CAST(§N AS INTEGER), #) = 1",
    "§N ? CASE §T WHEN ~ THEN # WHEN ~ THEN # END",
    "CASE §T WHEN ~ THEN # WHEN ~ THEN NULL ELSE # END ? §N",
    "CASE WHEN §N > # THEN 'x' WHEN §T = ~ AND §N < # THEN 'y' ELSE 'z' END !IN ('x', 'z')",
    "CASE §N WHEN # THEN 1 WHEN # THEN 2 END ? #",
    "CASE WHEN §T = ~ THEN §N > # WHEN §N IS NULL THEN TRUE ELSE §N < # END",
    "1 ? 1",
];

/// Tests in which the form of a literal says how a field of the MQMD is read.
const ON_DESCRIPTOR: &[&str] = &[
    "JMSCorrelationID = 'ID:0#'",
    "JMSCorrelationID = 'ID:0#0000000000000000000000000000000000000000000000'",
    "JMSCorrelationID <> 'ID:61'",
    "JMSCorrelationID = ~",
    "JMSCorrelationID !IN ('ID:61', ~, 'ID:0#')",
    "JMSCorrelationID LIKE 'ID:0%'",
    "COALESCE(JMSCorrelationID, 'none') = 'ID:61'",
    "UPPER(COALESCE(JMSCorrelationID, 'none')) = 'A'",
    "CASE JMSMessageID WHEN 'ID:0#' THEN 1 ELSE 2 END = 1",
    "Root.MQMD.PutDate ? '2026010#'",
    "Root.MQMD.PutDate ? 2026010#",
    "Root.MQMD.PutDate ? DATE '2026-01-03'",
    "Root.MQMD.PutDate !IN ('20260101', '2026010#')",
    "Root.MQMD.PutDate LIKE '202601_#'",
    "RIGHT(Root.MQMD.PutDate, 1) = '#'",
    "EXTRACT(DAY FROM Root.MQMD.PutDate) ? #",
    "Root.MQMD.PutTime ? '1#'",
];

/// `S` is one source or two, `P` a predicate on their members, and `L` a list.
const LOOPS: &[&str] = &[
    "FOR ANY §S (§P)",
    "FOR ANY §S (§P)",
    "FOR ANY §S (§P)",
    "FOR ALL §S (§P)",
    "EXISTS(SELECT * FROM §S WHERE §P)",
    "SINGULAR(SELECT ITEM 1 FROM §S WHERE §P)",
    "(SELECT COUNT(*) FROM §S WHERE §P) ? #",
    "(SELECT COUNT(*) FROM §S WHERE §P) !BETWEEN 1 AND #",
    "# ? CARDINALITY(SELECT ITEM 1 FROM §S WHERE §P)",
    "(SELECT MAX(1) FROM §S WHERE §P) = 1",
    "CARDINALITY(§L) ? #",
    "~ IN (§L)",
];

/// Draws a form: a selector whose constants are still open.
struct Drawing<'d, 'b> {
    dice: &'d mut Dice<'b>,
    format: &'static Format,
    /// The level of each alias in scope. Its position is its name.
    aliases: Vec<usize>,
}

impl Drawing<'_, '_> {
    /// Mostly the innermost alias, and at most at the level `deepest`.
    fn start(&mut self, deepest: usize) -> (String, usize) {
        let back = self.dice.pick(&[0, 0, 0, 0, 1, 2]);
        match self.aliases.iter().enumerate().rev().filter(|it| *it.1 <= deepest).nth(back) {
            Some((name, &level)) => (format!("A{name}"), level),
            None => (self.dice.pick(self.format.tops).to_owned(), 0),
        }
    }

    fn list(&mut self) -> (String, usize) {
        let (start, level) = self.start(1);
        (start + self.dice.pick(self.format.lists[level]), level + 1)
    }

    fn source(&mut self) -> String {
        let (list, level) = self.list();
        self.aliases.push(level);
        format!("{list} AS A{}", self.aliases.len() - 1)
    }

    fn predicate(&mut self, depth: usize) -> String {
        let outer = self.aliases.len();
        let template = match self.dice.below(if depth == 0 { 4 } else { 12 }) {
            0 if self.dice.below(3) == 0 => self.dice.pick(ON_DESCRIPTOR),
            0..4 => self.dice.pick(TESTS),
            4..7 => self.dice.pick(&["(§P AND §P)", "(§P AND §P)", "(§P OR §P)", "NOT (§P)"]),
            _ if outer < 2 => self.dice.pick(LOOPS),
            _ => "(§P AND §P)",
        };
        let mut parts = template.split('§');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            text += &match &part[..1] {
                "P" => self.predicate(depth - 1),
                "L" => self.list().0,
                "S" if self.dice.below(3) == 0 => format!("{}, {}", self.source(), self.source()),
                "S" => self.source(),
                kind => {
                    let (start, level) = self.start(2);
                    let fields = if kind == "N" { self.format.numbers } else { self.format.texts };
                    start + self.dice.pick(fields[level])
                }
            };
            text += &part[1..];
        }
        self.aliases.truncate(outer);
        let choose = |c| match c {
            '?' => self.dice.pick(&["=", "<>", "<", "<=", ">", ">", ">="]).to_owned(),
            '!' => self.dice.pick(&["", "", "NOT "]).to_owned(),
            c => String::from(c),
        };
        text.chars().map(choose).collect()
    }
}

/// Gives a form its constants. The twin means the same, but computes every name and a member of
/// each long list, so that nothing of it is looked up.
fn selector_and_twin(form: &str, dice: &mut Dice<'_>) -> [String; 2] {
    let choose = |c| match c {
        '#' => dice.below(10).to_string(),
        '~' => format!("'{}'", dice.pick(TEXTS)),
        c => String::from(c),
    };
    let text: String = form.chars().map(choose).collect();
    let mut parts = text.split('¦');
    let first = parts.next().unwrap().to_owned();
    let twin = parts.fold(first, |twin, part| {
        let (name, rest) =
            part.split_at(part.find(|c: char| !c.is_alphanumeric()).unwrap_or(part.len()));
        format!("{twin}.{{'' || '{name}'}}{rest}")
    });
    [
        text.replace('¦', ".").replace(['«', '»'], ""),
        twin.replace('«', "COALESCE(NULL, ").replace('»', ")"),
    ]
}

struct Level {
    number: Option<&'static str>,
    text: Option<&'static str>,
    below: Vec<Level>,
}

impl Level {
    /// In a long list most members are alike, so that few of them pass a test.
    fn draw(dice: &mut Dice<'_>, counts: &[usize], is_dull: bool, dirt: usize) -> Level {
        let count = counts.first().map_or(0, |&most| most - dice.below(most.min(3) + 1));
        let member = |_| {
            let is_dull = count > 12 && dice.below(8) > 0;
            Level::draw(dice, &counts[1..], is_dull, dirt)
        };
        let below = (0..count).map(member).collect();
        let number = match dice.below(40) {
            _ if is_dull => Some("50"),
            chance if chance < dirt => Some(dice.pick(DIRTY)),
            chance => (chance < 36).then(|| dice.pick(NUMBERS)),
        };
        let text =
            if is_dull { Some("dull") } else { (dice.below(10) > 0).then(|| dice.pick(TEXTS)) };
        Level { number, text, below }
    }

    fn xml(&self, level: usize) -> String {
        let name = ["o", "p", "l"][level];
        let text = self.text.map(|it| format!(" t='{it}'")).unwrap_or_default();
        let number = self.number.map(|it| format!("<n>{it}</n>")).unwrap_or_default();
        let below: String = self.below.iter().map(|it| it.xml(level + 1)).collect();
        format!("<{name}{text}>{below}{number}</{name}>")
    }

    fn json(&self, level: usize) -> String {
        let below: Vec<_> = self.below.iter().map(|it| it.json(level + 1)).collect();
        let number = self.number.map(|it| match it.parse::<f64>() {
            Ok(_) => format!(r#","n":{it}"#),
            Err(_) => format!(r#","n":"{it}""#),
        });
        let text = self.text.map_or("null".into(), |it| format!("{it:?}"));
        let list = ["p", "l", "none"][level];
        format!(r#"{{"t":{text},"{list}":[{}]{}}}"#, below.join(","), number.unwrap_or_default())
    }

    fn fix(&self, level: usize) -> String {
        let [text, number, count] = [[55, 44, 453], [448, 452, 802], [523, 803, 0]][level];
        let mut fields = format!("{text}={}|", self.text.unwrap_or("none"));
        fields.extend(self.number.map(|it| format!("{number}={it}|")));
        fields.extend((!self.below.is_empty()).then(|| format!("{count}={}|", self.below.len())));
        fields.extend(self.below.iter().map(|it| it.fix(level + 1)));
        fields
    }
}

fn message(dice: &mut Dice<'_>, format: &Format) -> Message<'static> {
    let counts = dice.pick(&[[3, 3], [3, 3], [4, 2], [50, 1], [2, 45], [70, 0]]);
    let (dirt, mut message) = (dice.pick(&[0, 0, 0, 0, 3]), Message::new());
    (format.write)(&Level::draw(dice, &counts, false, dirt), &mut message);
    let md = message.md_mut();
    md.set_correl_id([dice.pick(&[0, 1, 2, b'a'])]).unwrap();
    md.set_msg_id([dice.below(4) as u8]).unwrap();
    md.set_put_date(dice.pick(&["20260101", "20260103", "20260107", "", "2026013x"])).unwrap();
    md.set_put_time(dice.pick(&["10150000", "17000000", ""])).unwrap();
    if dice.below(4) == 0 {
        message.set_property("JMSCorrelationID", dice.pick(&["a", "ID:61", "ID:01"])).unwrap();
    }
    message
}

fn settings() -> Settings {
    let mut csv = Model::new("csv", Kind::Delimited);
    csv.columns =
        vec![Column::new("n", ColumnType::Decimal), Column::new("t", ColumnType::Character)];
    let mut settings = Settings::default();
    settings.read.models = models::compile([&Model::new("fix", Kind::Fix), &csv]).unwrap();
    // Three loops over long lists are slow, and running out is where the index may differ.
    (settings.steps, settings.message_steps_factor) = (30_000, u64::MAX);
    settings
}

/// Returns how many selectors matched, how many did not, and how many were undecided.
pub fn compare(bytes: &[u8], most_rules: usize) -> [usize; 3] {
    let dice = &mut Dice::new(bytes);
    let (format, settings) = (&FORMATS[dice.below(FORMATS.len())], settings());
    let mut forms = Vec::new();
    for _ in 0..dice.pick(&[1, 3, 8, 40]) {
        forms.push(Drawing { dice, format, aliases: Vec::new() }.predicate(3));
    }
    let options = CompileOptions::new().dialect(Dialect::Esql);
    let compile = |text: &String| Selector::compile_with(text, &options).expect(text);
    let (set, mut live, mut tally) =
        (SelectorSet::with_settings(settings.clone()), Vec::new(), [0; 3]);
    let mut scratch = Scratch::new();
    for count in [most_rules, most_rules / 10] {
        let draw = |at: usize| selector_and_twin(&forms[at % forms.len()], dice);
        let texts: Vec<_> = (0..count).map(draw).collect();
        let ids = set.add_all(texts.iter().map(|[text, _]| (compile(text), 0)));
        live.extend(ids.into_iter().zip(texts.iter().map(|both| both.each_ref().map(compile))));
        let one_in = dice.pick(&[3, 10, 1000]);
        live.extract_if(.., |(id, _)| id.get() % one_in == 1)
            .for_each(|it| set.remove(it.0).unwrap());
        for _ in 0..3 {
            let message = message(dice, format);
            let found = set.matches(&message, &mut scratch).clone();
            assert_eq!(found.error(), None);
            for (id, [selector, twin]) in &live {
                let plain = selector.evaluate_with(&message, &settings, &mut scratch);
                let mut computed = twin.evaluate_with(&message, &settings, &mut Scratch::new());
                // Where the search for a way to be true runs out of steps, it says yes.
                if is_undecided(&computed) && !is_undecided(&plain) {
                    let mut patient = settings.clone();
                    patient.steps *= 100;
                    computed = twin.evaluate_with(&message, &patient, &mut Scratch::new());
                }
                if [&plain, &computed].iter().any(|it| it.as_ref().is_err_and(has_run_out)) {
                    continue;
                }
                let on = || format!("{selector:?} on {}", message.buffer().escape_ascii());
                let cause =
                    |error: &MatchError| (error.bare_text().to_owned(), error.is_undecided());
                assert_eq!(
                    plain.as_ref().map_err(cause),
                    computed.as_ref().map_err(cause),
                    "{}",
                    on()
                );
                let is_true = found.matched().iter().any(|it| it.id() == *id);
                let failure = found.failed().iter().find(|it| it.0.id() == *id).map(|it| &it.1);
                let undecided = plain.as_ref().err().filter(|error| error.is_undecided());
                assert_eq!((is_true, failure), (plain == Ok(Truth::True), undecided), "{}", on());
                tally[if failure.is_some() { 2 } else { usize::from(!is_true) }] += 1;
            }
        }
    }
    tally
}

/// A scratch that has learnt from earlier messages against a new one. Some bodies are damaged.
/// Returns how many selectors matched, how many failed, and how many bodies were broken.
pub fn compare_scratches(bytes: &[u8]) -> [usize; 3] {
    let dice = &mut Dice::new(bytes);
    let (format, mut tally) = (&FORMATS[dice.below(2)], [0; 3]);
    let (set, options) =
        (SelectorSet::with_settings(settings()), CompileOptions::new().dialect(Dialect::Esql));
    for _ in 0..dice.pick(&[1, 4, 12]) {
        let form = Drawing { dice, format, aliases: Vec::new() }.predicate(2);
        let texts = Vec::from_iter((0..5).map(|_| selector_and_twin(&form, dice)));
        set.add_all(texts.iter().map(|[it, _]| (Selector::compile_with(it, &options).unwrap(), 0)));
    }
    let (mut warm, kinds) = (Scratch::new(), [(); 3].map(|()| message(dice, format)));
    for _ in 0..16 {
        let mut message = kinds[dice.below(kinds.len())].clone();
        let mut body = message.buffer().to_vec();
        for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
            let at = (dice.below(250) * 251 + dice.below(250)) % body.len();
            body[at] = dice.pick(b"0123456789ax,.<&\"\\ \xFF");
        }
        message.set_buffer(body);
        let [learnt, fresh] = [&mut warm, &mut Scratch::new()].map(|scratch| {
            let found = set.matches(&message, scratch);
            let failed = found.failed().iter().map(|(it, error)| (it.id(), error.clone()));
            (Vec::from_iter(found.matched().iter().map(|it| it.id())), Vec::from_iter(failed))
        });
        assert_eq!(learnt, fresh, "{}", message.buffer().escape_ascii());
        let is_broken = fresh.1.iter().any(|(_, error)| !error.is_undecided());
        let seen = [fresh.0.len(), if is_broken { 0 } else { fresh.1.len() }, is_broken.into()];
        tally = std::array::from_fn(|kind| tally[kind] + seen[kind]);
    }
    tally
}

fn is_undecided(result: &Result<Truth, MatchError>) -> bool {
    result.as_ref().is_err_and(MatchError::is_undecided)
}

fn has_run_out(error: &MatchError) -> bool {
    error.text().contains("limit `steps`")
}
