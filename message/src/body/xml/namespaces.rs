//! The namespace bindings in scope. Every operation takes constant time.

use hashbrown::HashTable;

use crate::ContentError;
use crate::tape::{Shrink, Span, Writer};
use crate::text::{hash_bytes, same_bytes};

pub(super) const XML: &[u8] = b"http://www.w3.org/XML/1998/namespace";
pub(super) const XMLNS: &[u8] = b"http://www.w3.org/2000/xmlns/";
pub(super) const XSI: &[u8] = b"http://www.w3.org/2001/XMLSchema-instance";

/// Namespaces are numbered from 1, as on the tape, and equal URIs have equal numbers.
#[derive(Debug, Default)]
pub(super) struct Namespaces {
    pub default: u32,
    numbers: HashTable<u32>,
    prefix_slots: HashTable<u32>,
    /// Each prefix seen, with its namespace now; 0 while unbound.
    prefixes: Vec<(Span, u32)>,
    /// For each binding in force, its prefix's slot (`None`: the default) and the value it hides.
    hidden: Vec<(Option<u32>, u32)>,
}

impl Namespaces {
    pub fn clear(&mut self) {
        for table in [&mut self.numbers, &mut self.prefix_slots] {
            table.clear();
            table.shrink_to(64, |_| 0);
        }
        self.default = 0;
        self.prefixes.clear_and_shrink();
        self.hidden.clear_and_shrink();
    }

    pub fn number(&mut self, uri: Span, out: &mut Writer<'_>) -> u32 {
        if uri.length == 0 {
            return 0;
        }
        let uri_of = |number: &u32| out.resolve(out.tape.namespaces[*number as usize - 1]);
        let (text, next) = (out.resolve(uri), out.tape.namespaces.len() as u32 + 1);
        let entry = self.numbers.entry(
            hash_bytes(text),
            |known| uri_of(known) == text,
            |known| hash_bytes(uri_of(known)),
        );
        let number = *entry.or_insert(next).get();
        if number == next {
            out.tape.namespaces.push(uri);
        }
        number
    }

    pub fn well_known(&mut self, uri: &[u8], out: &mut Writer<'_>) -> Result<u32, ContentError> {
        let is_it = |number: &u32| out.resolve(out.tape.namespaces[*number as usize - 1]) == uri;
        if let Some(&number) = self.numbers.find(hash_bytes(uri), is_it) {
            return Ok(number);
        }
        let span = out.span(uri)?;
        Ok(self.number(span, out))
    }

    pub fn bind_default(&mut self, namespace: u32) {
        self.hidden.push((None, std::mem::replace(&mut self.default, namespace)));
    }

    pub fn bind(&mut self, prefix: Span, namespace: u32, out: &Writer<'_>) {
        let name_of = |slot: &u32| out.resolve(self.prefixes[*slot as usize].0);
        let (name, next) = (out.resolve(prefix), self.prefixes.len() as u32);
        let entry = self.prefix_slots.entry(
            hash_bytes(name),
            |slot| name_of(slot) == name,
            |slot| hash_bytes(name_of(slot)),
        );
        let slot = *entry.or_insert(next).get();
        if slot == next {
            self.prefixes.push((prefix, 0));
        }
        self.hidden
            .push((Some(slot), std::mem::replace(&mut self.prefixes[slot as usize].1, namespace)));
    }

    pub fn lookup(&self, prefix: &[u8], out: &Writer<'_>) -> Option<u32> {
        let is_it = |slot: &u32| same_bytes(out.resolve(self.prefixes[*slot as usize].0), prefix);
        let slot = match self.prefixes.len() as u32 {
            // Comparing with a few is quicker than hashing.
            few @ ..=8 => (0..few).find(is_it)?,
            _ => *self.prefix_slots.find(hash_bytes(prefix), is_it)?,
        };
        Some(self.prefixes[slot as usize].1).filter(|&namespace| namespace != 0)
    }

    #[inline]
    pub fn bindings(&self) -> u32 {
        self.hidden.len() as u32
    }

    #[inline]
    pub fn unbind_to(&mut self, count: u32) {
        while self.bindings() > count {
            match self.hidden.pop() {
                Some((Some(slot), namespace)) => self.prefixes[slot as usize].1 = namespace,
                Some((None, namespace)) => self.default = namespace,
                None => {}
            }
        }
    }
}
