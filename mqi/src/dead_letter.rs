//! The dead-letter header.

use std::time::SystemTime;

use libmqm_sys as mq;
use trommel_message::{Mqmd, Reason};

/// Why a message goes to a dead-letter queue, and where it was meant to go.
#[derive(Clone, Copy, Debug)]
pub struct DeadLetter<'a> {
    reason: Reason,
    queue: &'a str,
    queue_manager: &'a str,
}

impl<'a> DeadLetter<'a> {
    /// A dead-letter handler that retries the message puts it to `queue` on `queue_manager`.
    pub fn new(reason: Reason, queue: &'a str, queue_manager: &'a str) -> DeadLetter<'a> {
        DeadLetter { reason, queue, queue_manager }
    }

    /// Why the message is a dead letter.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The queue and the queue manager that it was meant for.
    pub fn destination(&self) -> (&'a str, &'a str) {
        (self.queue, self.queue_manager)
    }

    /// Undoes [`prepend`](Self::prepend), and also returns what follows the header. For a message
    /// that is no dead letter of `application`'s it returns `None`, and leaves `md` alone.
    pub fn strip(md: &mut Mqmd, whole: &'a [u8], application: &str) -> Option<(Self, &'a [u8])> {
        let (header, buffer) = whole.split_at_checked(mq::MQDLH_LENGTH_1)?;
        let is_big_endian = md.encoding() & mq::MQENC_INTEGER_MASK == mq::MQENC_INTEGER_NORMAL;
        let read = if is_big_endian { i32::from_be_bytes } else { i32::from_le_bytes };
        let number = |at: usize| header[at..].first_chunk().copied().map(read);
        let text = |at: usize, length: usize| {
            str::from_utf8(&header[at..][..length])
                .ok()
                .map(|text| text.trim_end_matches([' ', '\0']))
        };
        let is_header = md.format() == mq::MQFMT_DEAD_LETTER_HEADER.to_bytes().trim_ascii_end()
            && header.starts_with(mq::MQDLH_STRUC_ID.to_bytes());
        if !is_header || text(128, 28)? != application {
            return None;
        }
        let letter = DeadLetter::new(Reason::new(number(8)?), text(12, 48)?, text(60, 48)?);
        md.set_format(&header[116..124]).ok()?;
        md.set_encoding(number(108)?);
        md.set_coded_char_set_id(number(112)?);
        Some((letter, buffer))
    }

    /// Returns an MQDLH followed by `buffer`, and makes `md` describe the result. The header says
    /// that `application` put it at `time`. Names are cut to fit.
    pub fn prepend(
        &self,
        md: &mut Mqmd,
        buffer: &[u8],
        application: &str,
        time: SystemTime,
    ) -> Vec<u8> {
        let time = jiff::Timestamp::try_from(time).unwrap_or_default();
        let stamp = time.strftime("%Y%m%d%H%M%S%2f").to_string();
        let mut whole = Vec::with_capacity(mq::MQDLH_LENGTH_1 + buffer.len());
        for (field, length) in [
            (mq::MQDLH_STRUC_ID.to_bytes(), 4),
            (&mq::MQDLH_VERSION_1.to_ne_bytes(), 4),
            (&self.reason.code().to_ne_bytes(), 4),
            (self.queue.as_bytes(), 48),
            (self.queue_manager.as_bytes(), 48),
            (&md.encoding().to_ne_bytes(), 4),
            (&md.coded_char_set_id().to_ne_bytes(), 4),
            (md.format(), 8),
            (&mq::MQAT_DEFAULT.to_ne_bytes(), 4),
            (application.as_bytes(), 28),
            (stamp.as_bytes(), 16),
        ] {
            whole.extend(field.iter().chain(std::iter::repeat(&b' ')).take(length));
        }
        whole.extend_from_slice(buffer);
        md.set_encoding(Mqmd::NATIVE_ENCODING);
        md.set_coded_char_set_id(1208);
        md.set_format(mq::MQFMT_DEAD_LETTER_HEADER.to_bytes()).expect("a format fits its field");
        whole
    }
}
