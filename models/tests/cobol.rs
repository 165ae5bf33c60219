//! Records that GnuCOBOL writes are read back with the same values. Run by `make test-cobol`.

#[path = "main/records.rs"]
mod records;
#[allow(dead_code)]
#[path = "main/support.rs"]
mod support;

use std::process::Command;

use proptest::prelude::*;
use serde_json::json;

use self::records::{Item, Leaf};
use self::support::*;

/// What the random records lack: a copybook, its statements, and what must then hold.
const FIXED: [&str; 3] = [
    "01 F.\n05 A PIC X.\n05 G OCCURS 2.\n10 B PIC X.\n10 H PIC S9(4) COMP SYNC.\n10 C PIC X.\n\
     05 W PIC S9(9) COMP SYNC.\n05 S COMP-1.\n05 D COMP-2.\n05 K PIC 9(3)PP.\n05 T PIC SVPP99.\n\
     05 E PIC -ZZ9.99.\n05 J PIC X(4) JUST.\n05 V REDEFINES J.\n10 V1 PIC XX.\n10 V2 PIC 99.\n88 LOW VALUE 1 THRU 20.\n",
    "MOVE -7 TO H(2) MOVE 123456789 TO W MOVE -2.5 TO S MOVE 0.15625 TO D\n\
     MOVE 12300 TO K MOVE -0.0012 TO T MOVE -4.5 TO E MOVE '17' TO J\n",
    "Body.F.G[2].H = -7 AND Body.F.W = 123456789 AND Body.F.S = -2.5 AND Body.F.D = 0.15625 AND Body.F.K = 12300 \
     AND Body.F.T = -0.0012 AND Body.F.E = '-  4.50' AND Body.F.J = '17' AND Body.F.V.V2.LOW",
];

/// Each record is written to standard output, after its length.
fn written(data: &str, statements: &str, options: &[&str]) -> Vec<Vec<u8>> {
    let (folder, head) = (
        tempfile::tempdir().unwrap(),
        "IDENTIFICATION DIVISION.\nPROGRAM-ID. WRITER.\nDATA DIVISION.",
    );
    let source = format!(
        "{head}\nWORKING-STORAGE SECTION.\n01 L PIC 9(6).\n{data}PROCEDURE DIVISION.\n{statements}STOP RUN.\n"
    );
    std::fs::write(folder.path().join("w.cob"), source).unwrap();
    let mut cobc = Command::new("cobc");
    cobc.current_dir(&folder)
        .args(["-x", "-j", "-free", "-std=ibm", "-fodoslide", "w.cob"])
        .args(options);
    let output = cobc.output().expect("this needs GnuCOBOL's `cobc`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut rest, mut records) = (&output.stdout[..], Vec::new());
    while let Some(length) = rest.split_off(..6) {
        records.push(
            rest.split_off(..str::from_utf8(length).unwrap().parse().unwrap()).unwrap().to_vec(),
        );
    }
    records
}

fn display(root: &str) -> String {
    format!("MOVE FUNCTION LENGTH({root}) TO L\nDISPLAY L {root} WITH NO ADVANCING\n")
}

fn read_back(text: &str, record: &[u8], selector: &str) -> String {
    let encoding = trommel_message::Mqmd::NATIVE_ENCODING;
    outcome(
        selector,
        &load("copybook", json!({"text": text, "comp_big_endian": true})),
        &body_in(819, encoding, record),
    )
}

#[test]
fn alignment_floats_scaling_and_editing() {
    let records = written(FIXED[0], &(FIXED[1].to_owned() + &display("F")), &[]);
    assert_eq!(read_back(FIXED[0], &records[0], FIXED[2]), "true");
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 30, ..seeded(6) })]

    #[test]
    fn random_records(drawn in prop::collection::vec(records::record(), 50), has_ebcdic_signs in any::<bool>()) {
        let roots: Vec<_> = (0..drawn.len()).map(|number| format!("R{number}")).collect();
        let each = || roots.iter().zip(&drawn);
        let copybooks: Vec<_> = each().map(|(root, (items, _))| records::copybook(root, items)).collect();
        let leaves: Vec<_> = each().map(|(root, (items, seed))| records::leaves(root, items, *seed)).collect();
        let moved = |Leaf { item, names: [name, _], value }: &Leaf<'_>| match item {
            Item::Text(_) => format!("MOVE '{value}' TO {name}\n"),
            _ => format!("MOVE {value} TO {name}\n"),
        };
        let statements = roots.iter().zip(&leaves).map(|(root, leaves)| leaves.iter().map(moved).collect::<String>() + &display(root));
        let sign = if has_ebcdic_signs { "-fsign=EBCDIC" } else { "-fsign=ASCII" };
        let records = written(&copybooks.concat(), &statements.collect::<String>(), &[sign]);
        prop_assert_eq!(records.len(), drawn.len());
        for ((text, record), leaves) in copybooks.iter().zip(&records).zip(&leaves) {
            for leaf in leaves {
                prop_assert_eq!(read_back(text, record, &leaf.test()), "true", "{}{}", text, leaf.test());
            }
        }
    }
}
