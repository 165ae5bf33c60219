//! The bindings' structures and trommel's own MQMD are those of IBM's headers.

use std::fmt::Write;
use std::mem::offset_of;
use std::process::Command;

use libmqm_sys as mq;
use trommel_message::internal::FIELDS;

fn compiles(assertions: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("layouts.c");
    let includes = ["stddef.h", "cmqc.h", "cmqxc.h", "trommel.h"];
    let includes = includes.map(|name| format!("#include <{name}>\n")).concat();
    std::fs::write(&source, includes + assertions).unwrap();
    let output = Command::new("cc")
        .args(["-fsyntax-only", concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../include")])
        .args(std::env::var("MQ_CFLAGS").expect("`make test-mq` sets it").split_whitespace())
        .arg(source)
        .output()
        .unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn every_field_that_trommel_uses_is_where_ibm_has_it() {
    let mut source = String::new();
    let mut equal = |c: &str, rust: usize| {
        writeln!(source, "_Static_assert({c} == {rust}, \"{c}\");").unwrap();
    };
    macro_rules! structures {
        ($($structure:ident $length:ident: $($field:ident)*;)*) => {$(
            equal(stringify!($length), mq::$length);
            assert!(mq::$length <= size_of::<mq::$structure>());
            $(equal(
                stringify!(offsetof($structure, $field)),
                offset_of!(mq::$structure, $field),
            );)*
        )*};
    }
    structures! {
        MQCNO MQCNO_LENGTH_7: Version Options ClientConnPtr SSLConfigPtr SecurityParmsPtr
            CCDTUrlPtr CCDTUrlLength ApplName;
        MQCD MQCD_LENGTH_11: ChannelName Version MaxMsgLength ConnectionName StrucLength
            SSLCipherSpec SSLPeerNamePtr SSLPeerNameLength CertificateLabel;
        MQSCO MQSCO_LENGTH_6: KeyRepository CertificateLabel KeyRepoPasswordPtr
            KeyRepoPasswordLength;
        MQCSP MQCSP_LENGTH_1: AuthenticationType CSPUserIdPtr CSPUserIdLength CSPPasswordPtr
            CSPPasswordLength;
        MQOD MQOD_LENGTH_3: ObjectType ObjectName ObjectQMgrName ResolvedQName ResolvedQMgrName;
        MQGMO MQGMO_LENGTH_2: Options WaitInterval MatchOptions;
        MQPMO MQPMO_LENGTH_1: Options Context;
        MQSD MQSD_LENGTH_1: Options ObjectString SubName SubCorrelId ResObjectString;
        MQDLH MQDLH_LENGTH_1: Reason DestQName DestQMgrName Encoding CodedCharSetId Format
            PutApplType PutApplName PutDate PutTime;
    }
    for structure in ["MQMD", "trommel_mqmd"] {
        equal(&format!("sizeof({structure})"), trommel_mqi::Mqmd::LENGTH_2);
        for field in &FIELDS {
            equal(&format!("offsetof({structure}, {})", field.name), field.offset);
        }
    }
    assert_eq!(compiles(&source), Ok(()));
    assert!(compiles("_Static_assert(sizeof(MQDLH) == 171, \"\");").is_err());
}
