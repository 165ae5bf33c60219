//! How a copy's descriptor differs from the original's.

use trommel_message::{FieldError, Mqmd};

use crate::{Context, Flag, Rule};

const MQMT_REQUEST: i32 = 1;
const MQMT_DATAGRAM: i32 = 8;
const MQEI_UNLIMITED: i32 = -1;
#[doc(hidden)]
pub const MQOO_OUTPUT: i32 = 0x10;
const MQPMO_DEFAULT_CONTEXT: i32 = 0x20;
#[doc(hidden)]
pub const MQPMO_NEW_MSG_ID: i32 = 0x40;
/// `MQOO_` and `MQPMO_` have the same values for these two.
const SET_IDENTITY_CONTEXT: i32 = 0x400;
#[doc(hidden)]
pub const SET_ALL_CONTEXT: i32 = 0x800;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Changes {
    report_mask: u32,
    expiry: Option<i32>,
    is_persistent: Option<bool>,
    context: Context,
    has_new_id: bool,
    loses_reply_to: bool,
}

impl Changes {
    pub fn of(rule: &Rule) -> Changes {
        Changes {
            report_mask: rule.flags.report_mask(),
            expiry: rule.expiry.or(rule.flags.has(Flag::Streaming).then_some(MQEI_UNLIMITED)),
            is_persistent: rule.is_persistent,
            context: rule.context,
            has_new_id: rule.flags.has(Flag::NewMsgId),
            loses_reply_to: rule.flags.has(Flag::ClearReplyToQ),
        }
    }

    pub fn apply(&self, md: &mut Mqmd) {
        md.set_report(md.report() & self.report_mask.cast_signed());
        md.set_expiry(self.expiry.unwrap_or(md.expiry()));
        md.set_persistence(self.is_persistent.map_or(md.persistence(), i32::from));
        if self.loses_reply_to && md.msg_type() == MQMT_REQUEST {
            md.set_msg_type(MQMT_DATAGRAM);
        }
        self.blank_fields(md).expect("an empty value fits every field");
    }

    fn blank_fields(&self, md: &mut Mqmd) -> Result<(), FieldError> {
        if self.has_new_id {
            md.set_msg_id("")?;
        }
        if self.loses_reply_to {
            md.set_reply_to_q("")?;
            md.set_reply_to_q_mgr("")?;
        }
        if self.context != Context::All {
            md.set_put_appl_type(0);
            md.set_put_appl_name("")?;
            md.set_put_date("")?;
            md.set_put_time("")?;
            md.set_appl_origin_data("")?;
        }
        if self.context == Context::Default {
            md.set_user_identifier("")?;
            md.set_accounting_token("")?;
            md.set_appl_identity_data("")?;
        }
        Ok(())
    }

    fn context_to_set(&self) -> Option<i32> {
        match self.context {
            Context::All => Some(SET_ALL_CONTEXT),
            Context::Identity => Some(SET_IDENTITY_CONTEXT),
            Context::Default => None,
        }
    }

    pub fn put_options(&self) -> i32 {
        let id = if self.has_new_id { MQPMO_NEW_MSG_ID } else { 0 };
        self.context_to_set().unwrap_or(MQPMO_DEFAULT_CONTEXT) | id
    }

    pub fn open_options(&self) -> i32 {
        self.context_to_set().unwrap_or(0) | MQOO_OUTPUT
    }
}
