//! The files of a schema, and what they define by name.

use std::hash::Hasher;

use ahash::AHashMap;
use roxmltree::{Document, Node};
use trommel_message::internal::{Quoted, did_you_mean};

use crate::ModelError;
use crate::error::Loaded;
use crate::schema::Schema;

pub(super) const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub(super) const DFDL: &str = "http://www.ogf.org/dfdl/dfdl-1.0/";
/// Daffodil's own properties, which change what is read as DFDL's do.
pub(super) const EXTENSIONS: &str = "http://www.ogf.org/dfdl/dfdl-1.0/extensions";

/// Each body starts by setting them all.
const MOST_VARIABLES: usize = 256;

pub(super) struct File {
    pub schema: Schema,
    /// Its own or, if it has none, that of the file that includes it.
    namespace: String,
}

/// `first`, and all that it includes and imports.
pub(super) fn gather(first: Schema, hasher: &mut impl Hasher) -> Loaded<Vec<File>> {
    const MOST_FILES: usize = 1000;
    let identity = |schema: &Schema| schema.file.as_ref().and_then(|file| file.canonicalize().ok());
    let (mut waiting, mut files) = (vec![(first, String::new())], Vec::<File>::new());
    while let Some((schema, outer_namespace)) = waiting.pop() {
        let document = schema.xml()?;
        let root = document.root_element();
        if !root.has_tag_name((XSD, "schema")) {
            return Err(schema.error_at(root, "a DFDL schema starts with XML Schema's `schema`"));
        }
        let namespace = root.attribute("targetNamespace").unwrap_or(&outer_namespace).to_owned();
        if files
            .iter()
            .any(|file| file.namespace == namespace && identity(&file.schema) == identity(&schema))
        {
            continue;
        }
        for node in root.children().filter(|node| node.tag_name().namespace() == Some(XSD)) {
            let (kind, location) = (node.tag_name().name(), node.attribute("schemaLocation"));
            let refuse = |cause: &str| schema.error_at(node, format!("`{kind}` {cause}"));
            match (kind, location) {
                ("redefine" | "override", _) => return Err(refuse("is not supported")),
                (_, Some(location)) if location.contains("DFDLGeneralFormat") => {}
                (_, Some(location)) if location.contains("://") => {
                    return Err(refuse("must name a local file"));
                }
                _ if files.len() + waiting.len() > MOST_FILES => {
                    return Err(refuse("makes over 1,000 files"));
                }
                ("include" | "import", Some(location)) => {
                    let read =
                        Schema::read(&schema.folder.join(location), hasher).map_err(|cause| {
                            if cause.line().is_some() {
                                cause
                            } else {
                                refuse(&format!("fails: {cause}"))
                            }
                        })?;
                    waiting.push((
                        read,
                        if kind == "include" { namespace.clone() } else { String::new() },
                    ));
                }
                _ => {}
            }
        }
        files.push(File { schema, namespace });
    }
    Ok(files)
}

/// A node of one of the files.
#[derive(Clone, Copy)]
pub(super) struct Part<'d> {
    pub node: Node<'d, 'd>,
    file: &'d File,
}

impl<'d> Part<'d> {
    pub fn kind(self) -> &'d str {
        self.node.tag_name().name()
    }

    /// Tells it from every other part.
    pub fn identity(self) -> (usize, usize) {
        (std::ptr::from_ref(self.file).addr(), self.node.id().get_usize())
    }

    /// In no namespace: roxmltree's own would take `dfdl:ref` for `ref`.
    pub fn attribute(self, name: &str) -> Option<&'d str> {
        let mut attributes = self.node.attributes();
        attributes.find(|it| it.name() == name && it.namespace().is_none()).map(|it| it.value())
    }

    pub fn error(self, text: impl Into<String>) -> ModelError {
        self.file.schema.error_at(self.node, text)
    }

    /// For a place in the same file.
    pub fn error_at(self, offset: usize, text: impl Into<String>) -> ModelError {
        self.file.schema.error(self.file.schema.line_of(offset), text)
    }

    pub fn unsupported(self) -> ModelError {
        self.error(format!("{} is not supported here", Quoted(self.kind())))
    }

    pub fn all_children(self) -> impl Iterator<Item = Part<'d>> {
        self.node.children().filter(Node::is_element).map(move |node| Part { node, ..self })
    }

    /// Without annotations.
    pub fn children(self) -> impl Iterator<Item = Part<'d>> {
        self.all_children().filter(|child| child.kind() != "annotation")
    }

    /// Its DFDL annotations, such as `dfdl:element`.
    pub fn annotations(self) -> impl Iterator<Item = Part<'d>> {
        let named = |name| move |part: &Part<'d>| part.node.has_tag_name((XSD, name));
        let infos = self.all_children().filter(named("annotation")).flat_map(Part::all_children);
        let inside = infos.filter(named("appinfo")).flat_map(Part::all_children);
        inside.filter(|part| matches!(part.node.tag_name().namespace(), Some(DFDL | EXTENSIONS)))
    }

    /// The `schema` element of its file.
    pub fn schema(self) -> Part<'d> {
        Part { node: self.node.document().root_element(), ..self }
    }

    pub fn target_namespace(self) -> &'d str {
        &self.file.namespace
    }

    /// The namespace and the local name that a prefixed name stands for here.
    pub fn resolve(self, name: &'d str) -> Loaded<(&'d str, &'d str)> {
        match name.trim().split_once(':') {
            Some((prefix, local)) => match self.node.lookup_namespace_uri(Some(prefix)) {
                Some(namespace) => Ok((namespace, local)),
                None => Err(self.error(format!("the prefix of {} is not declared", Quoted(name)))),
            },
            None => Ok((self.node.lookup_namespace_uri(None).unwrap_or(""), name.trim())),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Global {
    Element,
    Type,
    Group,
    Format,
    EscapeScheme,
    Variable,
}

impl Global {
    fn noun(self) -> &'static str {
        ["element", "type", "group", "format", "escape scheme", "variable"][self as usize]
    }
}

pub(super) struct Documents<'d> {
    first: Part<'d>,
    /// In the order of the files.
    elements: Vec<Part<'d>>,
    pub variables: Vec<Part<'d>>,
    globals: AHashMap<(Global, &'d str), Vec<Part<'d>>>,
}

impl<'d> Documents<'d> {
    pub fn new(files: &'d [File], trees: &'d [Document<'d>]) -> Loaded<Documents<'d>> {
        let schemas: Vec<_> = files
            .iter()
            .zip(trees)
            .map(|(file, tree)| Part { node: tree.root_element(), file })
            .collect();
        let mut documents = Documents {
            first: schemas[0],
            elements: Vec::new(),
            variables: Vec::new(),
            globals: AHashMap::new(),
        };
        for part in
            schemas.into_iter().flat_map(|schema| schema.children().chain(schema.annotations()))
        {
            let kind = match part.kind() {
                "element" if part.node.has_tag_name((XSD, "element")) => Global::Element,
                "simpleType" | "complexType" => Global::Type,
                "group" => Global::Group,
                "defineFormat" => Global::Format,
                "defineEscapeScheme" => Global::EscapeScheme,
                "defineVariable" => Global::Variable,
                _ => continue,
            };
            let name = part
                .attribute("name")
                .ok_or_else(|| part.error(format!("the {} has no name", kind.noun())))?;
            let namesakes = documents.globals.entry((kind, name)).or_default();
            if namesakes.iter().any(|known| known.target_namespace() == part.target_namespace()) {
                return Err(part.error(format!(
                    "the {} {} is defined twice",
                    kind.noun(),
                    Quoted(name)
                )));
            }
            if kind == Global::Variable && documents.variables.len() == MOST_VARIABLES {
                return Err(part.error(format!("a schema has at most {MOST_VARIABLES} variables")));
            }
            namesakes.push(part);
            documents.elements.extend((kind == Global::Element).then_some(part));
            documents.variables.extend((kind == Global::Variable).then_some(part));
        }
        Ok(documents)
    }

    pub fn root(&self, name: Option<&str>) -> Loaded<Part<'d>> {
        let is_it = |part: &&Part<'d>| name.is_none_or(|name| part.attribute("name") == Some(name));
        self.elements.iter().find(is_it).copied().ok_or_else(|| match name {
            Some(name) => {
                let near = did_you_mean(
                    name,
                    self.elements.iter().filter_map(|part| part.attribute("name")),
                );
                ModelError::new(format!("the schema has no global element {}{near}", Quoted(name)))
            }
            None => self.first.error("the schema has no global element"),
        })
    }

    /// What `name`, written at `user`, refers to.
    pub fn find(&self, kind: Global, name: &'d str, user: Part<'d>) -> Loaded<Option<Part<'d>>> {
        let (namespace, local) = user.resolve(name)?;
        let namesakes = self.globals.get(&(kind, local)).map_or(&[][..], Vec::as_slice);
        let within = |namespace| namesakes.iter().find(|part| part.target_namespace() == namespace);
        // An included file without a namespace has taken that of the one that includes it.
        let unprefixed = || within(user.target_namespace()).filter(|_| !name.contains(':'));
        Ok(within(namespace).or_else(unprefixed).copied())
    }

    /// IBM's schemas use prefixes that only the including file declares, so a lone name is enough.
    /// Gives its place in `variables`.
    pub fn variable(&self, name: &str, user: Part<'d>) -> Option<usize> {
        let (prefix, local) = name.split_once(':').map_or((None, name), |it| (Some(it.0), it.1));
        let mut namesakes =
            (0..).zip(&self.variables).filter(|it| it.1.attribute("name") == Some(local));
        let found = match prefix.and_then(|prefix| user.node.lookup_namespace_uri(Some(prefix))) {
            Some(namespace) => namesakes.find(|it| it.1.target_namespace() == namespace),
            None => namesakes.next().filter(|_| namesakes.next().is_none()),
        };
        Some(found?.0)
    }

    pub fn get(&self, kind: Global, name: &'d str, user: Part<'d>) -> Loaded<Part<'d>> {
        self.find(kind, name, user)?.ok_or_else(|| {
            user.error(format!("the {} {} is not defined", kind.noun(), Quoted(name)))
        })
    }
}
