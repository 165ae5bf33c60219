//! DFDL schemas as large as those of EDIFACT and HL7, and messages by them.

use fastrand::Rng;
use trommel_engine::models::{Kind, Model};

use super::spelling::join;
use super::vocabulary::hex;

const FIELDS: usize = 19;
const COMPONENTS: usize = 8;
/// With its references written out.
pub const TERMS_A_SEGMENT: usize = 2 + FIELDS * (2 + COMPONENTS);

pub struct Segmented {
    pub name: &'static str,
    /// A small schema, to which segments are added.
    schema: &'static str,
    occurs: &'static str,
    pub kinds: usize,
    head: &'static str,
    /// Between fields, between components, and after a segment.
    delimiters: [&'static str; 3],
    pub selector: &'static str,
}

/// Each kind of segment has its place in a sequence.
pub const EDIFACT: Segmented = Segmented {
    name: "EDIFACT-like",
    schema: include_str!("../../../cases/schemas/interchange.xsd"),
    occurs: "minOccurs='0' maxOccurs='unbounded'",
    kinds: 30_000_usize.div_ceil(TERMS_A_SEGMENT),
    head: "UNA:+.?*'BGM+A?+1'MOA+66:49.15:GBP'",
    delimiters: ["+", ":", "'\n"],
    selector: "Body.Interchange.Message.MOA.Amount.Value > 10",
};

/// Each segment is one of a choice.
pub const HL7: Segmented = Segmented {
    name: "HL7-like",
    schema: include_str!("../../../cases/schemas/clinical.xsd"),
    occurs: "",
    kinds: 59_000_usize.div_ceil(TERMS_A_SEGMENT),
    head: "MSH|^~|LAB\rPID|7~8^MR||F\r",
    delimiters: ["|", "^", "\r"],
    selector: "Body.Message.Segment.PID.Sex = 'F'",
};

fn segment_name(number: usize) -> String {
    format!("{}{:02}", char::from(b'C' + (number % 10) as u8), number / 10)
}

impl Segmented {
    pub fn model(&self) -> Model {
        let segments = join(0..self.kinds, "\n", |number| {
            let (name, occurs) = (segment_name(number), self.occurs);
            format!("<element name='{name}' type='t:Segment' dfdl:initiator='{name}' {occurs}/>")
        });
        let sequence = |name: &str, format: &str, count: usize, member: &str| {
            let members = join(0..count, "", |at| {
                format!("<element name='E{at}' type='{member}' minOccurs='0'/>")
            });
            format!(
                "<complexType name='{name}'><sequence dfdl:ref='t:{format}'>{members}</sequence></complexType>"
            )
        };
        let types = sequence("Segment", "fields", FIELDS, "t:Field")
            + &sequence("Field", "components", COMPONENTS, "string");
        let text = self.schema.replace("<!-- further segments -->", &segments);
        let mut model = Model::new(self.name, Kind::Dfdl);
        model.text = Some(text.replace("</schema>", &(types + "</schema>")));
        model
    }

    pub fn body(&self, segments: usize, rng: &mut Rng) -> String {
        let [field, component, end] = self.delimiters;
        let mut kinds: Vec<_> = (0..segments).map(|_| rng.usize(..self.kinds)).collect();
        kinds.sort_unstable();
        let segment = |kind| {
            let fields = join(0..rng.usize(2..8), field, |_| {
                join(0..rng.usize(0..4), component, |_| hex(rng, 6))
            });
            format!("{}{field}{fields}{end}", segment_name(kind))
        };
        self.head.to_owned() + &join(kinds, "", segment)
    }
}
