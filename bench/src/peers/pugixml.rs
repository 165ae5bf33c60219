//! pugixml's XPath, for `xml`, through `pugixml.cpp`.

use std::ffi::{CString, c_char, c_void};

use anyhow::{Result, ensure};
use trommel_message::Message;

use super::rarest_first;
use crate::sections::Peer;
use crate::timing::{Clock, Side};
use crate::workload::filter::{Filter, Term, Test};
use crate::workload::spelling::{join, literal};

unsafe extern "C" {
    safe fn queries_new() -> *mut c_void;
    fn queries_free(queries: *mut c_void);
    fn queries_add(queries: *mut c_void, xpath: *const c_char) -> bool;
    fn queries_match(
        queries: *mut c_void,
        body: *const u8,
        length: usize,
        found: *mut u64,
    ) -> isize;
}

struct Queries {
    handle: *mut c_void,
    /// One place for each query.
    found: Vec<u64>,
}

impl Queries {
    fn add(&mut self, xpath: &CString) -> Result<()> {
        // SAFETY: the handle is live, and the text ends in a NUL.
        ensure!(unsafe { queries_add(self.handle, xpath.as_ptr()) }, "pugixml refuses {xpath:?}");
        self.found.push(0);
        Ok(())
    }

    fn matches(&mut self, body: &[u8]) -> &[u64] {
        // SAFETY: the handle is live, and `found` has room for every query.
        let count = unsafe {
            queries_match(self.handle, body.as_ptr(), body.len(), self.found.as_mut_ptr())
        };
        &self.found[..usize::try_from(count).expect("well-formed XML")]
    }
}

impl Drop for Queries {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { queries_free(self.handle) }
    }
}

fn spell(term: &Term) -> String {
    let name = term.path.replace('.', "/");
    match &term.test {
        Test::Compare(operator, value) => format!("{name} {operator} {}", literal(value)),
        Test::Between(low, high) => format!("{name}[. >= {low} and . <= {high}]"),
        Test::In(values) => {
            format!("{name}[{}]", join(values, " or ", |value| format!(". = {}", literal(value))))
        }
        Test::Any(value) => format!("{name} = {}", literal(value)),
        _ => unreachable!("not in the xml workload"),
    }
}

pub fn load<'a>(
    filters: impl Iterator<Item = Filter>,
    messages: &'a [Message<'a>],
) -> Result<Peer<'a>> {
    let texts = filters.map(|filter| CString::new(rarest_first(filter, spell)));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let mut queries = Queries { handle: queries_new(), found: Vec::new() };
    let (loaded, load_seconds) =
        Clock::Thread.time(|| texts.iter().try_for_each(|text| queries.add(text)));
    loaded?;
    let side = Side::new(messages.len(), move |at, found| {
        found.extend(queries.matches(messages[at].buffer()));
    });
    Ok(Peer { name: "pugixml XPath", side, load_seconds })
}
