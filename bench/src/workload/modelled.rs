//! Bodies that need a message model.

use std::fmt::Write;

use fastrand::Rng;
use trommel_engine::Message;
use trommel_engine::models::{Column, ColumnType, Kind, Model};
use trommel_message::internal::Charset;

use super::Workload;
use super::filter::{Fields, Mix, Record, Term, field, pick};
use super::properties::{props_fields, props_filter};
use super::spelling::{Spelling, join};
use super::values::{Value, codes, decimal, words};
use super::vocabulary::{CURRENCIES, hex, prose, timestamp};

/// Fields that no filter names, after each that some do. They bring a record to 1 KB.
const UNREAD: &str = "10 NOTE PIC X(22). 10 COST PIC S9(9)V99 COMP-3. 10 SERIAL PIC 9(9).";

pub fn with_model(name: &str, body: Vec<u8>) -> Message<'static> {
    let mut message = Message::new();
    message.set_model(name).set_buffer(body);
    message
}

fn packed(number: i64) -> Vec<u8> {
    u64::from_str_radix(&format!("{number}C"), 16).expect("digits").to_be_bytes()[2..].to_vec()
}

fn ebcdic(text: &str) -> Vec<u8> {
    Charset::of(37, 0).and_then(|charset| charset.encode(text)).expect("Latin text")
}

/// With the filters and the values of `props`, and so with its matches.
pub fn records() -> (Model, Workload) {
    let (fields, traffic) = (props_fields(), props_fields());
    let entry = |(name, value): (&str, Value)| {
        let picture = match value {
            Value::Text(_) => "X(18).",
            Value::Integer(_) => "S9(9) COMP.",
            Value::Hundredths(_) => "S9(9)V99 COMP-3.",
            Value::Flag(_) => "X. 88 IS-SET VALUE 'Y'.",
        };
        format!("05 {name} PIC {picture}\n05 {name}-REST. {UNREAD}\n")
    };
    let mut model = Model::new("record", Kind::Copybook);
    model.text = Some(format!("01 R.\n{}", join(fields.draw(&mut Rng::with_seed(0)), "", entry)));
    let filter = move |rng: &mut Rng| {
        let terms = props_filter(&fields, rng);
        let text = Spelling::esql("Body.R.").selector(&terms);
        let text = text.replace(".vip", ".vip.IS_SET").replace(".billable", ".billable.IS_SET");
        vec![Term::verbatim(text, terms.iter().map(|term| term.chance).product())]
    };
    let message = move |rng: &mut Rng| {
        let mut body = Vec::new();
        for (_, value) in traffic.draw(rng) {
            body.extend(match value {
                Value::Text(text) => ebcdic(&format!("{text:18}")),
                Value::Integer(number) => (number as i32).to_be_bytes().to_vec(),
                Value::Hundredths(number) => packed(number),
                Value::Flag(flag) => ebcdic(if flag { "Y" } else { "N" }),
            });
            body.extend(ebcdic(&format!("{:22.22}", prose(rng, 3))));
            body.extend(packed(rng.i64(0..1_000_000)));
            body.extend(ebcdic(&format!("{:09}", rng.u32(..1_000_000))));
        }
        let mut message = with_model("record", body);
        message.md_mut().set_coded_char_set_id(37);
        message.md_mut().set_encoding(785);
        message
    };
    (model, Workload::new(Spelling::esql(""), filter, message))
}

/// Filters as those of `json` are: two to four fields, by equality, list or range.
fn on_text(
    (model, root): (Model, &'static str),
    fields: Fields,
    body: fn(&Record, &mut Rng) -> String,
) -> (Model, Workload) {
    let (name, traffic) = (model.name.clone(), fields.clone());
    let filter = move |rng: &mut Rng| {
        let (count, mix) = (pick(rng, &[2, 2, 3, 3, 4]), Mix { lists: 0.25, negations: 0.0 });
        let named = fields.distinct(rng, count);
        named.into_iter().map(|field| field.predicate(rng, mix)).collect::<Vec<_>>()
    };
    let message = move |rng: &mut Rng| with_model(&name, body(&traffic.draw(rng), rng).into());
    (model, Workload::new(Spelling::esql(root), filter, message))
}

fn values<const N: usize>(record: &Record) -> [String; N] {
    std::array::from_fn(|at| record[at].1.to_string())
}

/// Execution reports with a group of parties.
pub fn fix() -> (Model, Workload) {
    let fields = Fields::new([
        field("Symbol", codes("S", 5, 5_000, 0.9)),
        field("Account", codes("AC", 6, 20_000, 0.8)),
        field("SenderCompID", codes("BROKER", 4, 150, 1.0)),
        field("Price", decimal(80.0, 1.2)),
        field("Currency", words(CURRENCIES)),
        field("OrdStatus", words("0 1 2 4 8 A C")),
    ]);
    on_text((Model::new("fix", Kind::Fix), "Body.FIX."), fields, |record, rng| {
        let [symbol, account, sender, price, currency, status] = values(record);
        let [order, client, execution] = [(); 3].map(|()| hex(rng, 16));
        let time = timestamp(rng).replace(['-', 'Z'], "").replace('T', "-");
        let (number, quantity, text) = (rng.u32(..900_000), rng.u16(1..9_000), prose(rng, 4));
        let parties = join(1..=3, "", |role| format!("448={}|447=D|452={role}|", hex(rng, 8)));
        let body = format!(
            "35=8|34={number}|49={sender}|52={time}.120|56=EXCHANGE|1={account}|6={price}|11={client}|\
             14={quantity}|15={currency}|17={execution}|31={price}|32={quantity}|37={order}|\
             38={quantity}|39={status}|40=2|44={price}|54=1|55={symbol}|58={text}|59=0|60={time}.118|\
             150=F|151=0|453=3|{parties}"
        );
        let head = format!("8=FIX.4.4|9={}|{body}", body.len()).replace('|', "\x01");
        format!("{head}10={:03}\x01", head.bytes().fold(0, u8::wrapping_add))
    })
}

/// Customer transfers, MT103.
pub fn swift() -> (Model, Workload) {
    let fields = Fields::new([
        field("Block4.F50K.Account", codes("DE893704004405320", 6, 20_000, 0.8)),
        field("Block4.F59.Account", codes("FR142004101005050", 6, 20_000, 0.8)),
        field("Sender", codes("BANKDEFF", 4, 150, 1.0)),
        field("Block4.F32A.Amount", decimal(800.0, 1.2)),
        field("Block4.F32A.Currency", words(CURRENCIES)),
        field("Block4.F23B", words("CRED SPAY SPRI SSTD")),
    ]);
    on_text((Model::new("mt", Kind::SwiftMt), "Body.MT."), fields, |record, rng| {
        let [debtor, creditor, sender, amount, currency, operation] = values(record);
        let [reference, tracking, check] = [16, 32, 12].map(|digits| hex(rng, digits));
        let mut lines = || join(0..3, "\r\n", |_| prose(rng, 3));
        let (amount, [from, to, remittance]) =
            (amount.replace('.', ","), [(); 3].map(|()| lines()));
        format!(
            "{{1:F01{sender}0042001234}}{{2:I103BANKFRPPXXXXN}}{{3:{{108:{reference}}}{{121:{tracking}}}}}\
             {{4:\r\n:20:{reference}\r\n:23B:{operation}\r\n:32A:240315{currency}{amount}\r\n\
             :33B:{currency}{amount}\r\n:50K:/{debtor}\r\n{from}\r\n:52A:BANKDEFFXXX\r\n\
             :57A:BANKFRPPXXX\r\n:59:/{creditor}\r\n{to}\r\n:70:{remittance}\r\n:71A:SHA\r\n\
             -}}{{5:{{CHK:{check}}}}}"
        )
    })
}

/// A header and six rows, of which the filters read the first.
pub fn delimited() -> (Model, Workload) {
    let mut model = Model::new("rows", Kind::Delimited);
    model.header = Some(true);
    model.columns = vec![Column::new("price", ColumnType::Decimal)];
    let fields = Fields::new([
        field("product", codes("P-", 5, 5_000, 0.9)),
        field("account", codes("AC", 6, 20_000, 0.8)),
        field("warehouse", codes("WH", 4, 300, 1.0)),
        field("price", decimal(80.0, 1.2)),
        field("currency", words(CURRENCIES)),
    ]);
    on_text((model, "Body.rows.record."), fields, |record, rng| {
        let mut body =
            format!("id,time,{},note\r\n", join(record, ",", |(name, _)| name.to_string()));
        for _ in 0..6 {
            let (id, time, named) = (hex(rng, 24), timestamp(rng), values::<5>(record).join(","));
            let [first, second] = [(); 2].map(|()| prose(rng, 4));
            write!(body, "{id},{time},{named},\"{first}, {second}\"\r\n").expect("a String");
        }
        body
    })
}
