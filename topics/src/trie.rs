//! The level trie: which of many patterns match a key that is split into levels.
//!
//! Words are interned, so that a level of the key costs one look-up and each step one probe of
//! a table of integers. The walk keeps the set of nodes reached so far, each at most once, so it
//! takes at most levels times nodes steps however many wildcards the patterns have.

use std::ops::Range;

use ahash::AHashSet;
use hashbrown::HashTable;
use trommel_message::internal::{Shrink, hash_bytes, same_bytes};

/// How keys and patterns are written.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Syntax {
    pub separator: u8,
    /// The word that takes one level.
    pub one: &'static [u8],
    /// The word that takes any number of levels.
    pub many: &'static [u8],
}

impl Syntax {
    pub const MQ: Syntax = Syntax { separator: b'/', one: b"+", many: b"#" };
    pub const AMQP: Syntax = Syntax { separator: b'.', one: b"*", many: b"#" };

    /// The empty pattern has no levels; otherwise empty levels count.
    pub fn levels(self, pattern: &[u8]) -> impl Iterator<Item = Level<'_>> {
        let words = pattern.split(move |&byte| byte == self.separator);
        words.skip(usize::from(pattern.is_empty())).map(move |word| match word {
            _ if word == self.one => Level::One,
            _ if word == self.many => Level::Many,
            _ => Level::Word(word),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Level<'a> {
    Word(&'a [u8]),
    One,
    Many,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    one: u32,
    many: u32,
    end: u32,
    has_words: bool,
    /// Reached by a `Many`, so it takes every further level too.
    repeats: bool,
    /// At or below a `Many`, so that a walk can arrive here more than once.
    is_revisited: bool,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    parent: u32,
    word: u32,
    child: u32,
}

#[derive(Debug)]
struct Word {
    start: usize,
    length: u32,
    id: u32,
}

impl Word {
    #[inline]
    fn of<'a>(&self, letters: &'a [u8]) -> &'a [u8] {
        &letters[self.start..][..self.length as usize]
    }
}

/// Both numbers are handed out in sequence, so a sender cannot choose them.
#[inline]
fn edge_hash(parent: u32, word: u32) -> u64 {
    let product = u128::from(u64::from(parent) << 32 | u64::from(word)) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}

/// Patterns can be added but not removed: build another to drop some.
#[derive(Debug)]
#[doc(hidden)]
pub struct Trie {
    nodes: Vec<Node>,
    edges: HashTable<Edge>,
    words: HashTable<Word>,
    letters: Vec<u8>,
    end_count: u32,
}

impl Default for Trie {
    fn default() -> Trie {
        let (edges, words) = (HashTable::new(), HashTable::new());
        let mut trie = Trie { nodes: Vec::new(), edges, words, letters: Vec::new(), end_count: 0 };
        trie.add_node(false, false);
        trie
    }
}

impl Trie {
    /// Returns the pattern's *end*. Ends count up from 0, and equal patterns share one.
    pub fn insert<'a>(&mut self, pattern: impl IntoIterator<Item = Level<'a>>) -> u32 {
        let at = pattern.into_iter().fold(0, |at, level| self.child(at, level));
        let end = &mut self.nodes[at as usize].end;
        if *end == NONE {
            *end = self.end_count;
            self.end_count += 1;
        }
        *end
    }

    pub fn end_count(&self) -> usize {
        self.end_count as usize
    }

    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.letters.shrink_to_fit();
    }

    fn add_node(&mut self, repeats: bool, is_revisited: bool) -> u32 {
        let (one, many, end) = (NONE, NONE, NONE);
        self.nodes.push(Node { one, many, end, has_words: false, repeats, is_revisited });
        self.nodes.len() as u32 - 1
    }

    fn child(&mut self, parent: u32, level: Level<'_>) -> u32 {
        let mut node = self.nodes[parent as usize];
        let child = match level {
            Level::Many if node.repeats => parent,
            Level::Many => {
                if node.many == NONE {
                    node.many = self.add_node(true, true);
                }
                node.many
            }
            Level::One => {
                if node.one == NONE {
                    node.one = self.add_node(false, node.is_revisited);
                }
                node.one
            }
            Level::Word(text) => {
                let word = self.intern(text);
                node.has_words = true;
                self.edge(parent, word).unwrap_or_else(|| {
                    let child = self.add_node(false, node.is_revisited);
                    let rehash = |edge: &Edge| edge_hash(edge.parent, edge.word);
                    let edge = Edge { parent, word, child };
                    self.edges.insert_unique(rehash(&edge), edge, rehash);
                    child
                })
            }
        };
        self.nodes[parent as usize] = node;
        child
    }

    fn intern(&mut self, text: &[u8]) -> u32 {
        let hash = hash_bytes(text);
        self.word(text, hash).unwrap_or_else(|| {
            let id = self.words.len() as u32;
            let word = Word { start: self.letters.len(), length: text.len() as u32, id };
            self.letters.extend_from_slice(text);
            self.words.insert_unique(hash, word, |word| hash_bytes(word.of(&self.letters)));
            id
        })
    }

    #[inline]
    fn word(&self, text: &[u8], hash: u64) -> Option<u32> {
        self.words.find(hash, |word| same_bytes(word.of(&self.letters), text)).map(|word| word.id)
    }

    #[inline]
    fn edge(&self, parent: u32, word: u32) -> Option<u32> {
        let is_it = |edge: &Edge| edge.parent == parent && edge.word == word;
        self.edges.find(edge_hash(parent, word), is_it).map(|edge| edge.child)
    }

    /// The ends of the patterns that match, each once, in no particular order.
    pub fn find<'k>(&self, key: &'k mut Key<'_>) -> &'k [u32] {
        let Walk { levels, active, next, entered, ends } = &mut *key.walk;
        let (mut active, mut next) = (active, next);
        active.clear();
        ends.clear();
        if !entered.is_empty() {
            entered.clear();
        }
        self.enter(0, active, entered, ends);
        let mut depth = 0;
        while !active.is_empty() {
            let Some((range, hash)) = level(levels, depth, key.text, key.separator) else {
                let last = active.iter().map(|&at| self.nodes[at as usize].end);
                ends.extend(last.filter(|&end| end != NONE));
                break;
            };
            let word = self.word(&key.text[range], hash);
            next.clear();
            for &at in active.iter() {
                let node = &self.nodes[at as usize];
                if node.repeats {
                    next.push(at);
                }
                if node.one != NONE {
                    self.enter(node.one, next, entered, ends);
                }
                if node.has_words
                    && let Some(child) = word.and_then(|word| self.edge(at, word))
                {
                    self.enter(child, next, entered, ends);
                }
            }
            (active, next) = (next, active);
            depth += 1;
        }
        ends
    }

    /// Arrives at a node, and at its `Many` child, which may take no level at all.
    #[inline(always)]
    fn enter(
        &self,
        at: u32,
        active: &mut Vec<u32>,
        entered: &mut AHashSet<u32>,
        ends: &mut Vec<u32>,
    ) {
        active.push(at);
        let node = &self.nodes[at as usize];
        // A repeating node never leaves the walk, so it must not join twice.
        if node.many == NONE || (node.is_revisited && !entered.insert(node.many)) {
            return;
        }
        let many = &self.nodes[node.many as usize];
        match many.has_words || many.one != NONE {
            true => active.push(node.many),
            false => ends.push(many.end),
        }
    }
}

/// The level at `depth`, split off and hashed when first asked for.
#[inline]
fn level(
    levels: &mut Vec<(Range<usize>, u64)>,
    depth: usize,
    text: &[u8],
    separator: u8,
) -> Option<(Range<usize>, u64)> {
    if let Some(known) = levels.get(depth) {
        return Some(known.clone());
    }
    let start = levels.last().map_or(0, |(range, _)| range.end + 1);
    let rest = text.get(start..).filter(|_| !text.is_empty())?;
    let length = rest.iter().position(|&byte| byte == separator).unwrap_or(rest.len());
    let found = (start..start + length, hash_bytes(&rest[..length]));
    levels.push(found.clone());
    Some(found)
}

/// Reusable storage for [`Trie::find`].
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Walk {
    levels: Vec<(Range<usize>, u64)>,
    active: Vec<u32>,
    next: Vec<u32>,
    entered: AHashSet<u32>,
    ends: Vec<u32>,
}

/// A key to look up in any number of tries. Every word is literal; the empty key has none.
#[doc(hidden)]
pub struct Key<'a> {
    text: &'a [u8],
    separator: u8,
    walk: &'a mut Walk,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(syntax: Syntax, text: &'a [u8], walk: &'a mut Walk) -> Key<'a> {
        walk.levels.clear_and_shrink();
        Key { text, separator: syntax.separator, walk }
    }

    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }
}
