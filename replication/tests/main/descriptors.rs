//! What each setting does to a copy's descriptor.

use libmqm_sys as mq;
use trommel_replication::Flag::*;
use trommel_replication::{Context, Flag, Mqmd, Rule};

use crate::{copy_of, plain};

const SIX: [Flag; 6] =
    [ClearRoException, ClearRoExpiration, ClearRoCoa, ClearRoCod, ClearRoPan, ClearRoNan];

fn report_after(report: u32, flags: &[Flag]) -> u32 {
    let mut md = Mqmd::new();
    md.set_report(report.cast_signed());
    copy_of(plain().flags(flags.to_vec()), &md).0.report().cast_unsigned()
}

#[test]
fn report_vectors() {
    for (report, flags, expected) in [
        (0x0000_0900, &[ClearRoCoa, ClearRoCod][..], 0),
        (0x0000_3F40, &[ClearRoCod], 0x0000_0740),
        (0x0FE0_7FC7, &[ClearRoCoa], 0x0FE0_78C7),
        (0x0FE0_7FC7, &SIX, 0x0800_40C4),
        (0x0FE0_7FC7, &[ClearRo], 0),
        (0x0FE0_7FC7, &[ClearRo, ClearRoPan], 0),
        (0x0FE0_7FC7, &[Streaming], 0x0800_40C3),
        (u32::MAX, &[], u32::MAX),
        (u32::MAX, &[ClearRoCoa], 0xFFFF_F8FF),
        (u32::MAX, &SIX, 0xF81F_C0FC),
        (u32::MAX, &[Streaming], 0xF81F_C0FB),
    ] {
        assert_eq!(report_after(report, flags), expected, "{report:#x} with {flags:?}");
    }
}

#[test]
fn each_flag_clears_what_ibm_s_constants_say() {
    let options = [
        mq::MQRO_EXCEPTION_WITH_FULL_DATA,
        mq::MQRO_EXPIRATION_WITH_FULL_DATA,
        mq::MQRO_COA_WITH_FULL_DATA,
        mq::MQRO_COD_WITH_FULL_DATA,
        mq::MQRO_PAN,
        mq::MQRO_NAN,
    ];
    for (flag, option) in SIX.into_iter().zip(options) {
        assert_eq!(report_after(u32::MAX, &[flag]), !option.cast_unsigned(), "{flag}");
    }
}

fn request() -> Mqmd {
    let mut md = Mqmd::new();
    md.set_msg_type(mq::MQMT_REQUEST);
    md.set_report(mq::MQRO_COA | mq::MQRO_PAN | mq::MQRO_ACTIVITY | mq::MQRO_PASS_CORREL_ID);
    md.set_expiry(600);
    md.set_msg_id("id").unwrap();
    md.set_correl_id("correl").unwrap();
    md.set_reply_to_q("REPLIES").unwrap();
    md.set_reply_to_q_mgr("QM1").unwrap();
    md.set_user_identifier("alice").unwrap();
    md.set_put_appl_name("shop").unwrap();
    md
}

#[test]
fn a_streaming_copy_does_not_expire_unless_told() {
    let rule = Rule::streaming("IN", "OUT");
    let (md, ..) = copy_of(rule.clone(), &request());
    assert_eq!((md.expiry(), md.msg_id()), (mq::MQEI_UNLIMITED, request().msg_id()));
    assert_eq!(copy_of(rule.expiry(50), &request()).0.expiry(), 50);
}

#[test]
fn a_copy_without_reply_to_q_asks_for_nothing_that_needs_one() {
    let (md, ..) = copy_of(plain().flags([ClearReplyToQ]), &request());
    assert_eq!((md.reply_to_q(), md.reply_to_q_mgr()), (&b""[..], &b""[..]));
    assert_eq!((md.msg_type(), md.report()), (mq::MQMT_DATAGRAM, mq::MQRO_PASS_CORREL_ID));
}

#[test]
fn context_decides_fields_and_options() {
    for (context, user, application, put, open) in [
        (Context::All, "alice", "shop", mq::MQPMO_SET_ALL_CONTEXT, mq::MQOO_SET_ALL_CONTEXT),
        (
            Context::Identity,
            "alice",
            "",
            mq::MQPMO_SET_IDENTITY_CONTEXT,
            mq::MQOO_SET_IDENTITY_CONTEXT,
        ),
        (Context::Default, "", "", mq::MQPMO_DEFAULT_CONTEXT, 0),
    ] {
        let (md, put_options, open_options) = copy_of(plain().context(context), &request());
        assert_eq!(md.user_identifier(), user.as_bytes());
        assert_eq!(md.put_appl_name(), application.as_bytes());
        assert_eq!((put_options, open_options), (put, open | mq::MQOO_OUTPUT));
    }
}

#[test]
fn a_new_id_keeps_the_correlation_id() {
    let (md, put_options, _) = copy_of(plain().flags([NewMsgId]), &request());
    assert_eq!((md.msg_id(), md.correl_id()), (&[0; 24][..], request().correl_id()));
    assert_eq!(put_options, mq::MQPMO_SET_ALL_CONTEXT | mq::MQPMO_NEW_MSG_ID);
}
