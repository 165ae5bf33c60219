//! Why a selector gives no answer. One value can fail thousands, so a text is made on request.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use trommel_message::internal::Escaped;
use trommel_message::{ContentError, Reason};

use crate::Selector;
use crate::error::Fault;
use crate::expr::Span;
use crate::index::failing_span;

/// A selector gives no answer for a message: the message cannot be read, or evaluation failed.
///
/// It can keep alive the selectors that failed together with it. To store it for long, take its
/// [`text`](MatchError::text).
#[derive(Clone, thiserror::Error)]
#[error("{}", self.text())]
pub struct MatchError(Cause);

#[derive(Clone)]
enum Cause {
    Content(ContentError),
    Evaluation(Evaluation),
}

#[derive(Clone)]
struct Evaluation {
    blame: Arc<Blame>,
    /// With [`Culprit::Among`], the selector and the number of its atom.
    position: u32,
    atom: u8,
    is_undecided: bool,
    told: OnceLock<Box<Told>>,
}

/// A failure, which several selectors may share.
pub(crate) struct Blame {
    pub text: Cow<'static, str>,
    pub culprit: Culprit,
}

pub(crate) enum Culprit {
    Nobody,
    One(Selector, Span),
    /// See [`failing_span`] for `node`.
    Among {
        selectors: Arc<[Selector]>,
        node: Option<usize>,
    },
}

#[derive(Clone)]
struct Told {
    /// With a NUL behind it.
    text: String,
    span: Option<Span>,
}

impl Evaluation {
    fn told(&self) -> &Told {
        const LONGEST_QUOTE: usize = 120;
        self.told.get_or_init(|| {
            let (source, span) = match &self.blame.culprit {
                Culprit::Nobody => ("", None),
                Culprit::One(selector, span) => (selector.text(), Some(*span)),
                Culprit::Among { selectors, node } => {
                    let selector = &selectors[self.position as usize];
                    (selector.text(), failing_span(selector, self.atom, *node))
                }
            };
            let cause = &self.blame.text;
            let text = match span.and_then(|span| source.get(span.range())) {
                Some(quote) => {
                    let (shown, left_out) =
                        quote.split_at(quote.floor_char_boundary(LONGEST_QUOTE));
                    let dots = if left_out.is_empty() { "" } else { "..." };
                    format!("{cause}, in `{}{dots}`\0", Escaped(shown))
                }
                None => format!("{cause}\0"),
            };
            Box::new(Told { text, span })
        })
    }
}

impl MatchError {
    pub(crate) fn evaluation(
        fault: Fault,
        selector: Option<&Selector>,
        is_undecided: bool,
    ) -> MatchError {
        let culprit = selector
            .cloned()
            .zip(fault.span)
            .map_or(Culprit::Nobody, |(selector, span)| Culprit::One(selector, span));
        let (blame, told) = (Arc::new(Blame { text: fault.text, culprit }), OnceLock::new());
        MatchError(Cause::Evaluation(Evaluation {
            blame,
            position: 0,
            atom: 0,
            is_undecided,
            told,
        }))
    }

    #[inline]
    pub(crate) fn shared(blame: Arc<Blame>, position: u32, atom: u8) -> MatchError {
        let told = OnceLock::new();
        MatchError(Cause::Evaluation(Evaluation {
            blame,
            position,
            atom,
            is_undecided: true,
            told,
        }))
    }

    /// `MQRC_CONTENT_ERROR` if the message cannot be parsed, `MQRC_MSG_TOO_BIG_FOR_Q_MGR` if it
    /// is over the size limit, and `MQRC_SELECTION_NOT_AVAILABLE` if evaluation failed.
    #[inline]
    pub fn reason(&self) -> Reason {
        match &self.0 {
            Cause::Content(error) => error.reason(),
            Cause::Evaluation(_) => Reason::SELECTION_NOT_AVAILABLE,
        }
    }

    /// The cause and the place.
    pub fn text(&self) -> &str {
        match &self.0 {
            Cause::Content(error) => error.text(),
            Cause::Evaluation(failure) => failure.told().text.trim_end_matches('\0'),
        }
    }

    /// The text without its quote of the selector. It costs nothing.
    #[doc(hidden)]
    pub fn bare_text(&self) -> &str {
        match &self.0 {
            Cause::Content(error) => error.text(),
            Cause::Evaluation(failure) => &failure.blame.text,
        }
    }

    /// Whether the message, or a part of it that the selector mentions, cannot be read.
    #[inline]
    pub fn is_content_error(&self) -> bool {
        matches!(self.0, Cause::Content(_))
    }

    /// Whether evaluation failed and the selector could have been true, had the failing tests
    /// come out otherwise. If not, a failed evaluation is simply no match.
    pub fn is_undecided(&self) -> bool {
        matches!(self.0, Cause::Evaluation(Evaluation { is_undecided: true, .. }))
    }

    /// The bytes of the selector whose evaluation failed.
    pub fn span(&self) -> Option<Range<usize>> {
        match &self.0 {
            Cause::Content(_) => None,
            Cause::Evaluation(failure) => failure.told().span.map(Span::range),
        }
    }
}

impl From<ContentError> for MatchError {
    fn from(error: ContentError) -> MatchError {
        MatchError(Cause::Content(error))
    }
}

impl PartialEq for MatchError {
    fn eq(&self, other: &MatchError) -> bool {
        match (&self.0, &other.0) {
            (Cause::Content(own), Cause::Content(other)) => own == other,
            _ => {
                (self.reason(), self.text(), self.span(), self.is_undecided())
                    == (other.reason(), other.text(), other.span(), other.is_undecided())
            }
        }
    }
}

impl Eq for MatchError {}

impl fmt::Debug for MatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_tuple("MatchError");
        out.field(&self.reason())
            .field(&self.text())
            .field(&self.span())
            .field(&self.is_undecided())
            .finish()
    }
}
