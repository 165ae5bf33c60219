//! Field references into the message's tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trommel_message::internal::{self as message, FieldType};

use crate::expr::ExprNode;
use crate::known::SharedPath;

#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
    /// Set if it is written out, and so is the list of its alias.
    pub shared: Option<Arc<SharedPath>>,
}

impl PartialEq for Path {
    fn eq(&self, other: &Path) -> bool {
        self.start == other.start && self.steps == other.steps
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Start {
    Root,
    Body,
    /// `depth` counts the aliases declared since this one.
    Alias {
        name: Box<str>,
        depth: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub field_type: Option<&'static TypeName>,
    pub space: Space,
    pub name: Name,
    pub index: Index,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Space {
    /// No namespace before a name, and any before `*`.
    Unstated,
    Stated(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Name {
    Any,
    Fixed(Box<str>),
    Computed(Box<ExprNode>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Index {
    Unstated,
    Nth { from_end: bool, position: Box<ExprNode> },
    All,
}

/// A field type by which a step can choose.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TypeName {
    pub name: &'static str,
    /// Its value as an INTEGER constant.
    pub code: Option<i64>,
    matches: &'static [FieldType],
}

impl TypeName {
    #[inline]
    pub fn includes(&self, field_type: FieldType) -> bool {
        self.matches.contains(&field_type)
    }
}

impl Hash for TypeName {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

pub(crate) static TYPE_NAMES: &[TypeName] = {
    use FieldType::{
        Array, Attribute, CData, Name, NameValue, NamespaceDecl, SingleAttribute,
        SingleNamespaceDecl, XmlDeclaration,
    };
    const fn constant(name: &'static str, code: i64, matches: &'static [FieldType]) -> TypeName {
        TypeName { name, code: Some(code), matches }
    }
    const fn qualifier(name: &'static str, matches: &'static [FieldType]) -> TypeName {
        TypeName { name, code: None, matches }
    }
    &[
        constant("XMLNSC.Folder", 0x0100_0000, &[Name]),
        constant("XMLNSC.Field", 0x0300_0000, &[NameValue, CData]),
        constant("XMLNSC.PCDataField", 0x0300_0000, &[NameValue]),
        constant("XMLNSC.CDataField", 0x0300_0001, &[CData]),
        constant("XMLNSC.Attribute", 0x0300_0100, &[Attribute, SingleAttribute]),
        constant("XMLNSC.SingleAttribute", 0x0300_0101, &[SingleAttribute]),
        constant("XMLNSC.DoubleAttribute", 0x0300_0100, &[Attribute]),
        constant("XMLNSC.NamespaceDecl", 0x0300_0103, &[NamespaceDecl, SingleNamespaceDecl]),
        constant("XMLNSC.SingleNamespaceDecl", 0x0300_0102, &[SingleNamespaceDecl]),
        constant("XMLNSC.DoubleNamespaceDecl", 0x0300_0103, &[NamespaceDecl]),
        constant("XMLNSC.XmlDeclaration", 0x0100_0400, &[XmlDeclaration]),
        constant("JSON.Object", 0x0100_0000, &[Name]),
        constant("JSON.Array", 0x0100_1000, &[Array]),
        qualifier("XML.Attribute", &[Attribute, SingleAttribute]),
        qualifier("XML.Element", &[Name, NameValue, CData]),
        qualifier("MQRFH2.Field", &[NameValue]),
        qualifier("Name", &[Name, Array, XmlDeclaration]),
        qualifier(
            "NameValue",
            &[NameValue, CData, Attribute, SingleAttribute, NamespaceDecl, SingleNamespaceDecl],
        ),
        qualifier("Value", &[]),
    ]
};

impl Path {
    #[inline]
    pub fn is_list(&self) -> bool {
        self.steps.last().is_some_and(|step| matches!(step.index, Index::All))
    }

    #[inline]
    pub fn shared_list(&self) -> Option<&Arc<SharedPath>> {
        self.shared.as_ref().filter(|_| self.is_list())
    }

    #[inline]
    pub fn alias_depth(&self) -> Option<usize> {
        if let Start::Alias { depth, .. } = self.start { Some(depth) } else { None }
    }

    /// The name of the field it leads to, if that is written out.
    pub fn last_name(&self) -> Option<&str> {
        match (self.steps.last(), &self.start) {
            (Some(step), _) => step.name.fixed(),
            (None, Start::Alias { name, .. }) => Some(name),
            (None, Start::Root) => Some("Root"),
            (None, Start::Body) => Some("Body"),
        }
    }
}

impl Name {
    #[inline]
    pub fn fixed(&self) -> Option<&str> {
        if let Name::Fixed(name) = self { Some(name) } else { None }
    }
}

impl Step {
    pub fn named(name: &str) -> Step {
        Step {
            field_type: None,
            space: Space::Unstated,
            name: Name::Fixed(name.into()),
            index: Index::Unstated,
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &ExprNode> {
        fn computed(name: &Name) -> Option<&ExprNode> {
            if let Name::Computed(node) = name { Some(node) } else { None }
        }
        let space = if let Space::Stated(space) = &self.space { computed(space) } else { None };
        let position =
            if let Index::Nth { position, .. } = &self.index { Some(&**position) } else { None };
        [space, computed(&self.name), position].into_iter().flatten()
    }

    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut ExprNode> {
        fn computed(name: &mut Name) -> Option<&mut ExprNode> {
            if let Name::Computed(node) = name { Some(node) } else { None }
        }
        let Step { space, name, index, .. } = self;
        let space = if let Space::Stated(space) = space { computed(space) } else { None };
        let position =
            if let Index::Nth { position, .. } = index { Some(&mut **position) } else { None };
        [space, computed(name), position].into_iter().flatten()
    }
}

/// Which children a step selects, its expressions evaluated. `None` means any.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) struct Filter<'f> {
    pub field_type: Option<&'static TypeName>,
    pub space: Option<&'f [u8]>,
    pub name: Option<&'f [u8]>,
}

impl Filter<'_> {
    #[inline]
    pub fn selects(&self, node: message::Node<'_>) -> bool {
        self.name.is_none_or(|name| node.answers_to(name)) && self.selects_whatever_its_name(node)
    }

    #[inline]
    pub fn selects_whatever_its_name(&self, node: message::Node<'_>) -> bool {
        self.space.is_none_or(|space| {
            if space.is_empty() { !node.has_namespace() } else { node.namespace() == space }
        }) && self.field_type.is_none_or(|wanted| wanted.includes(node.field_type()))
    }
}
