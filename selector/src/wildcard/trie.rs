//! The level trie: which of many patterns match a key that is split into levels.
//!
//! Words are interned, so that a level of the key costs one look-up and each step one probe of
//! a table of integers. The walk keeps the set of nodes reached so far, each at most once, so it
//! takes at most levels times nodes steps however many wildcards the patterns have.

use std::ops::Range;

use ahash::{AHashMap, AHashSet};
use hashbrown::HashTable;
use trommel_message::internal::{Shrink, hash_bytes, prefetch, same_bytes};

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
struct TrieNode {
    id: u32,
    one: u32,
    many: u32,
    end: u32,
    /// The end of a pattern that has only a `Many` after this node. Set when the trie is finished.
    end_of_rest: u32,
    /// A bit for each word that leads on from here, modulo 16.
    words: u16,
    /// Reached by a `Many`, so it takes every further level too.
    repeats: bool,
    /// At or below a `Many`, so that a walk can arrive here more than once.
    is_revisited: bool,
}

/// It holds its child, since in a large trie each further look into memory is a wait.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
struct Edge {
    parent: u32,
    word: u32,
    child: TrieNode,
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

/// Numbers the distinct words.
#[derive(Debug, Default)]
struct Words {
    table: HashTable<Word>,
    letters: Vec<u8>,
}

impl Words {
    fn intern(&mut self, text: &[u8]) -> u32 {
        let hash = hash_bytes(text);
        self.find(text, hash).unwrap_or_else(|| {
            let id = self.table.len() as u32;
            let word = Word { start: self.letters.len(), length: text.len() as u32, id };
            self.letters.extend_from_slice(text);
            self.table.insert_unique(hash, word, |word| hash_bytes(word.of(&self.letters)));
            id
        })
    }

    #[inline]
    fn find(&self, text: &[u8], hash: u64) -> Option<u32> {
        self.table.find(hash, |word| same_bytes(word.of(&self.letters), text)).map(|word| word.id)
    }
}

/// A [`Trie`] to which patterns are still being added.
#[derive(Debug)]
#[doc(hidden)]
pub struct TrieBuilder {
    nodes: Vec<TrieNode>,
    /// From parent and word to child.
    edges: AHashMap<(u32, u32), u32>,
    words: Words,
    end_count: u32,
}

impl Default for TrieBuilder {
    fn default() -> TrieBuilder {
        let (nodes, edges, words, end_count) = Default::default();
        let mut builder = TrieBuilder { nodes, edges, words, end_count };
        builder.add_node(false, false);
        builder
    }
}

impl TrieBuilder {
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

    fn add_node(&mut self, repeats: bool, is_revisited: bool) -> u32 {
        let (id, [one, many, end, end_of_rest]) = (self.nodes.len() as u32, [NONE; 4]);
        self.nodes.push(TrieNode {
            id,
            one,
            many,
            end,
            end_of_rest,
            words: 0,
            repeats,
            is_revisited,
        });
        id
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
                let (word, next) = (self.words.intern(text), self.nodes.len() as u32);
                node.words |= 1 << (word % u16::BITS);
                match *self.edges.entry((parent, word)).or_insert(next) {
                    child if child == next => self.add_node(false, node.is_revisited),
                    child => child,
                }
            }
        };
        self.nodes[parent as usize] = node;
        child
    }

    pub fn finish(self) -> Trie {
        let TrieBuilder { mut nodes, edges: links, mut words, .. } = self;
        let mut wild = Vec::new();
        // Children come after their parents, so each is in its final form before it is moved.
        for at in (0..nodes.len()).rev() {
            let mut node = nodes[at];
            let is_last = |many: &&TrieNode| many.words == 0 && many.one == NONE;
            if let Some(many) = nodes.get(node.many as usize).filter(is_last) {
                (node.end_of_rest, node.many) = (many.end, NONE);
            }
            for child in [&mut node.one, &mut node.many].into_iter().filter(|child| **child != NONE)
            {
                wild.push(nodes[*child as usize]);
                *child = wild.len() as u32 - 1;
            }
            nodes[at] = node;
        }
        let mut edges = HashTable::with_capacity(links.len());
        let hash = |edge: &Edge| edge_hash(edge.parent, edge.word);
        for ((parent, word), child) in links {
            let edge = Edge { parent, word, child: nodes[child as usize] };
            edges.insert_unique(hash(&edge), edge, hash);
        }
        words.letters.shrink_to_fit();
        Trie { root: nodes[0], wild: wild.into(), edges, words }
    }
}

/// Patterns cannot be removed: build another to drop some.
#[derive(Debug)]
#[doc(hidden)]
pub struct Trie {
    root: TrieNode,
    /// The nodes that a wildcard leads to. A node's `one` and `many` are places in here.
    wild: Box<[TrieNode]>,
    edges: HashTable<Edge>,
    words: Words,
}

impl Trie {
    /// The ends of the patterns that match, each once, in no particular order.
    #[inline]
    pub fn find<'k>(&self, key: &'k mut Key<'_>) -> &'k [u32] {
        self.find_with_storage(key).0
    }

    /// Also lends the caller a list to work in.
    #[inline]
    pub fn find_with_storage<'k>(&self, key: &'k mut Key<'_>) -> (&'k [u32], &'k mut Vec<u32>) {
        let Walk { levels, active, next, entered, ends, spare } = &mut *key.walk;
        let (mut active, mut next) = (active, next);
        active.clear();
        ends.clear();
        if !entered.is_empty() {
            entered.clear();
        }
        self.enter(&self.root, active, entered, ends);
        let mut depth = 0;
        while !active.is_empty() {
            let Some((range, hash)) = level(levels, depth, key.text, key.separator) else {
                ends.extend(active.iter().map(|node| node.end).filter(|&end| end != NONE));
                break;
            };
            let word = self.words.find(&key.text[range], hash);
            let (word, bit) = word.map_or((NONE, 0), |word| (word, 1 << (word % u16::BITS)));
            next.clear();
            for node in active.iter() {
                if node.repeats {
                    next.push(*node);
                }
                if let Some(child) = self.wild.get(node.one as usize) {
                    self.enter(child, next, entered, ends);
                }
                let is_it = |edge: &Edge| edge.parent == node.id && edge.word == word;
                if node.words & bit != 0
                    && let Some(edge) = self.edges.find(edge_hash(node.id, word), is_it)
                {
                    self.enter(&edge.child, next, entered, ends);
                }
            }
            (active, next) = (next, active);
            depth += 1;
        }
        (ends, spare)
    }

    /// Arrives at a node, and at its `Many` child, which may take no level at all.
    #[inline(always)]
    fn enter(
        &self,
        node: &TrieNode,
        active: &mut Vec<TrieNode>,
        entered: &mut AHashSet<u32>,
        ends: &mut Vec<u32>,
    ) {
        active.push(*node);
        self.wild.get(node.one as usize).into_iter().for_each(prefetch);
        // A repeating node never leaves the walk, so it must not join twice.
        if node.many & node.end_of_rest == NONE || (node.is_revisited && !entered.insert(node.id)) {
            return;
        }
        match self.wild.get(node.many as usize) {
            Some(many) => active.push(*many),
            None => ends.push(node.end_of_rest),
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
    active: Vec<TrieNode>,
    next: Vec<TrieNode>,
    entered: AHashSet<u32>,
    ends: Vec<u32>,
    spare: Vec<u32>,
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
