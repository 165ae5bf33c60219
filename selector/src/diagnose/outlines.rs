//! What models say of their fields: as a list, and as warnings about paths that none of them has.

use trommel_message::internal::model::BodyModel;
use trommel_message::internal::{Outline, closest};

use super::lint::Linter;
use crate::expr::{Expr, ExprNode, Span, with_stack};
use crate::path::{Path, Start};
use crate::syntax::print::Identifier;

/// Each field of a model, as a filter would write its path. `[]` marks one that repeats.
pub fn model_paths(model: &BodyModel) -> Vec<(String, &Outline)> {
    let (mut paths, mut waiting) = (Vec::new(), vec![("Body".to_owned(), &model.outline)]);
    while let Some((path, outline)) = waiting.pop() {
        let below = outline.children.iter().rev().map(|child| {
            let repeats = if child.repeats { "[]" } else { "" };
            (format!("{path}.{}{repeats}", Identifier(&child.name)), child)
        });
        waiting.extend(below);
        paths.push((path, outline));
    }
    paths.split_off(1)
}

/// The fields that a path may have led to. With none, nothing is known.
type Places<'m> = Vec<&'m Outline>;

fn children<'p, 'm>(places: &'p [&'m Outline]) -> impl Iterator<Item = &'m Outline> + Clone + 'p {
    places.iter().flat_map(|place| &place.children)
}

fn named<'m>(places: &[&'m Outline], name: &str) -> Places<'m> {
    children(places)
        .filter(|child| child.name == name || child.alias.as_deref() == Some(name))
        .collect()
}

/// The fields that `name` may lead to. `None` if nothing is known of some of them.
fn step<'m>(places: &[&'m Outline], name: &str) -> Option<Places<'m>> {
    let mut found = named(places, name);
    for place in places.iter().filter(|place| place.others.is_some_and(|admits| admits(name))) {
        found.push(place.like_others.as_deref()?);
    }
    Some(found)
}

/// The steps from one of `places` to the field that `name` most likely means.
fn nearest(places: &[&Outline], name: &str) -> Option<String> {
    let names = children(places).map(|child| &child.name);
    // A hyphen ends a name, so COBOL's `CUST-ID` comes as `CUST`.
    let is_start =
        |known: &&String| known.strip_prefix(name).is_some_and(|rest| rest.starts_with('_'));
    let mut level: Vec<_> = places.iter().map(|&place| (String::new(), place)).collect();
    while !level.is_empty() {
        if let Some((steps, _)) =
            level.iter().find(|(steps, it)| !steps.is_empty() && it.name == name)
        {
            return Some(steps[1..].to_owned());
        }
        let below = level.iter().flat_map(|(steps, place)| {
            place
                .children
                .iter()
                .map(move |child| (format!("{steps}.{}", Identifier(&child.name)), child))
        });
        level = below.collect();
    }
    closest(name, names.clone())
        .or_else(|| names.clone().find(is_start))
        .map(|near| Identifier(near).to_string())
}

pub(super) struct ModelCheck<'m> {
    tops: Places<'m>,
    /// Whether the body is known to have one of these models, and so is neither XML nor JSON.
    is_certain: bool,
    aliases: Vec<Places<'m>>,
}

impl<'m> ModelCheck<'m> {
    pub fn new(models: &'m [BodyModel], is_certain: bool) -> ModelCheck<'m> {
        ModelCheck {
            tops: models.iter().map(|model| &model.outline).collect(),
            is_certain,
            aliases: Vec::new(),
        }
    }

    /// Gives where `node` leads, if it is a path.
    pub fn visit(&mut self, node: &ExprNode, linter: &mut Linter<'_>) -> Places<'m> {
        let sources = node.expr.sources().len();
        let outer = self.aliases.len();
        with_stack(node.is_deep(), || {
            node.expr.for_each_child(&mut |child| {
                let places = self.visit(child, linter);
                if self.aliases.len() < outer + sources {
                    self.aliases.push(places);
                }
            })
        });
        self.aliases.truncate(outer);
        match &node.expr {
            Expr::Path(path) => self.follow(path, node.span, linter).unwrap_or_default(),
            _ => Places::new(),
        }
    }

    fn follow(&self, path: &Path, span: Span, linter: &mut Linter<'_>) -> Option<Places<'m>> {
        let mut names = path.steps.iter().map(|step| step.name.fixed()).peekable();
        let mut places = match path.start {
            Start::Alias { depth, .. } => self.aliases.iter().nth_back(depth)?.clone(),
            Start::Body => self.start_of_body((*names.peek()?)?, span, linter)?,
            Start::Root => match names.next()?? {
                domain @ ("DFDL" | "MRM") if self.tops.is_empty() => {
                    let text = format!("no model is configured, so no message has `{domain}`");
                    linter.warn("not-in-model", span, &text, "add a `[[model]]`");
                    return None;
                }
                "DFDL" => self.tops.clone(),
                "MRM" if self.tops.iter().all(|top| top.others.is_none()) => {
                    children(&self.tops).collect()
                }
                _ => return None,
            },
        };
        linter.reads_model |= !places.is_empty();
        // Only a model's own root shows that a path from `Body` is meant for that model.
        let may_be_xml = path.start == Start::Body
            && !self.is_certain
            && names.peek().is_some_and(|first| named(&self.tops, first.unwrap_or("")).is_empty());
        for name in names {
            let name = name.filter(|_| !places.is_empty())?;
            match step(&places, name)? {
                found if found.is_empty() => {
                    let hint = nearest(&places, name).map(|near| format!("did you mean {near}?"));
                    let hint = hint
                        .unwrap_or_else(|| "`trommel paths --model` lists a model's fields".into());
                    let text = format!("no model has `{name}` there, so this is always NULL");
                    match may_be_xml {
                        true => linter.suspect("not-in-model", span, &text, &hint),
                        false => linter.warn("not-in-model", span, &text, &hint),
                    }
                    return None;
                }
                found => places = found,
            }
        }
        Some(places)
    }

    /// `None` if a path that starts with `name` may be meant for XML or JSON.
    fn start_of_body(&self, name: &str, span: Span, linter: &mut Linter<'_>) -> Option<Places<'m>> {
        let roots: Places<'m> = children(&self.tops).collect();
        if !named(&self.tops, name).is_empty() {
            return Some(self.tops.iter().copied().filter(|top| top.others.is_none()).collect());
        } else if let Some(root) = roots.iter().find(|root| !named(&[root], name).is_empty()) {
            let (root, name) = (Identifier(&root.name), Identifier(name));
            let text =
                format!("in a model, this finds `{name}` only if the message's mcd.Msd is `mrm`");
            linter.suspect(
                "not-in-model",
                span,
                &text,
                &format!("write Body.{root}.{name}, or Root.MRM.{name}"),
            );
            return Some(roots);
        }
        let is_slip = || closest(name, roots.iter().map(|root| &root.name)).is_some();
        (self.is_certain || (!matches!(name, "Data" | "BLOB") && is_slip()))
            .then(|| self.tops.clone())
    }
}
