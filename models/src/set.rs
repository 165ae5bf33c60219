//! Compiling models, and choosing one for a message.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use ahash::AHashMap;
use trommel_message::internal::QueueNames;
use trommel_message::internal::model::{BodyModel, BodyStart, ModelLabel, ModelSet, Span};
use trommel_message::internal::{Outline, StableHasher};
use trommel_message::{Gzip, Models};
use trommel_selector::internal::{Key, Syntax, Trie, TrieBuilder, Walk, Wildcard, WildcardSet};

use crate::error::Loaded;
use crate::reader::{Compiled, Names, group};
use crate::schema::Schema;
use crate::{Kind, Mcd, Model, ModelError, copybook, delimited, dfdl, fix, host, swift};

/// Reads the models' files and compiles them, for `ReadOptions::models`. Where several fit a
/// message equally well, the first is chosen.
pub fn compile<'m>(models: impl IntoIterator<Item = &'m Model>) -> Result<Models, ModelError> {
    // Schemas nest, and the caller's thread may be small.
    const STACK: usize = 32 << 20;
    match models.into_iter().collect::<Vec<_>>() {
        models if models.is_empty() => Ok(Models::default()),
        models => stacker::grow(STACK, || CompiledModels::new(&models).map(Models::of)),
    }
}

fn compile_one(model: &Model, hasher: &mut StableHasher) -> Loaded<BodyModel> {
    model.check_keys()?;
    model.hash(hasher);
    let (schema, mut names) = (Schema::of(model, hasher)?, Names::default());
    let Compiled { root, reader } = match (model.kind, schema) {
        (Kind::Copybook, Some(schema)) => copybook::compile(model, &schema.text, &mut names)
            .map_err(|cause| cause.in_file(schema.file.as_deref()))?,
        (Kind::Dfdl, Some(schema)) => dfdl::compile(model, schema, &mut names, hasher)?,
        (Kind::Fix, schema) => fix::compile(model, schema.as_ref(), &mut names)?,
        (Kind::Delimited, _) => delimited::compile(model, &mut names)?,
        (Kind::SwiftMt, _) => swift::compile(&mut names),
        _ => host::compile(model),
    };
    if names.bytes.len() >= Span::MOST_NAMES {
        return Err(ModelError::new("its names take more than 256 MiB"));
    }
    // A binary record may start as gzip does.
    let is_binary = matches!(model.kind, Kind::Copybook | Kind::Dfdl | Kind::Host);
    let others = root.is_none().then_some((|_| true) as fn(&str) -> bool);
    Ok(BodyModel {
        name: model.name.clone(),
        names: names.bytes.into(),
        ccsid: model.ccsid,
        encoding: model.encoding,
        gzip: model.gzip.unwrap_or(if is_binary { Gzip::Never } else { Gzip::Auto }),
        starts_with: model.starts_with.clone().unwrap_or_default(),
        inflated_bytes: model.max_inflated_bytes,
        outline: Outline { others, ..group("DFDL", root.into_iter().collect()) },
        reader,
    })
}

/// Patterns, each with the position of its model.
struct Globs(WildcardSet, Vec<usize>);

impl Globs {
    fn new(models: &[&Model], patterns: fn(&Model) -> &[String]) -> Globs {
        let all = models.iter().enumerate().flat_map(|(position, model)| {
            patterns(model).iter().map(move |text| (Wildcard::glob(text.trim_end()), position))
        });
        let (wildcards, positions) = all.unzip();
        Globs(WildcardSet::new(wildcards), positions)
    }

    fn first(
        &self,
        text: &[u8],
        fits: impl Fn(&usize) -> bool,
        work: &mut Vec<u32>,
    ) -> Option<usize> {
        self.0.find(text, work).map(|pattern| self.1[pattern]).find(fits)
    }
}

struct CompiledModels {
    models: Vec<BodyModel>,
    fingerprint: u64,
    by_name: AHashMap<Vec<u8>, usize>,
    by_root: AHashMap<Vec<u8>, Vec<usize>>,
    labels: Vec<(Mcd, usize)>,
    topics: Trie,
    /// For each end of the trie, the models with that pattern.
    topic_models: Vec<Vec<usize>>,
    queues: Globs,
    formats: Globs,
    /// Those that nothing but `starts_with` chooses.
    by_start: Vec<usize>,
}

impl CompiledModels {
    fn new(definitions: &[&Model]) -> Loaded<CompiledModels> {
        let (mut models, mut hasher, mut labels) =
            (Vec::new(), StableHasher::default(), Vec::new());
        let (mut by_name, mut by_root) = (AHashMap::new(), AHashMap::<_, Vec<_>>::new());
        let (mut topics, mut topic_models) = (TrieBuilder::default(), Vec::new());
        for (position, definition) in definitions.iter().enumerate() {
            let model = match by_name.insert(definition.name.clone().into_bytes(), position) {
                Some(_) => Err(ModelError::new("an earlier model has this name")),
                None => compile_one(definition, &mut hasher),
            };
            let model = model.map_err(|cause| cause.of_model(position, &definition.name))?;
            let roots = model.outline.children.iter().map(|root| &root.name);
            for root in roots.chain(&definition.root) {
                by_root.entry(root.clone().into_bytes()).or_default().push(position);
            }
            labels.extend(definition.mcd.clone().map(|mcd| (mcd, position)));
            for pattern in &definition.topics {
                let end = topics.insert(Syntax::MQ.levels(pattern.as_bytes()));
                topic_models.resize(topics.end_count(), Vec::new());
                topic_models[end as usize].push(position);
            }
            models.push(model);
        }
        Ok(CompiledModels {
            models,
            fingerprint: hasher.finish(),
            by_name,
            by_root,
            labels,
            topics: topics.finish(),
            topic_models,
            queues: Globs::new(definitions, |model| &model.queues),
            formats: Globs::new(definitions, |model| &model.formats),
            by_start: (0..)
                .zip(definitions)
                .filter(|it| it.1.goes_by_start())
                .map(|it| it.0)
                .collect(),
        })
    }

    fn position_by_address(
        &self,
        (topic, queues, format): (Option<&[u8]>, QueueNames<'_>, &[u8]),
        body: BodyStart<'_>,
        (walk, work): &mut (Walk, Vec<u32>),
    ) -> Option<usize> {
        let fits = |&position: &usize| body.fits(&self.models[position]);
        let first = |positions: &[usize]| positions.iter().copied().find(fits);
        let by_topic = topic.and_then(|topic| {
            let mut key = Key::new(Syntax::MQ, topic, walk);
            let ends = self.topics.find(&mut key).iter();
            ends.filter_map(|&end| first(&self.topic_models[end as usize])).min()
        });
        by_topic
            .or_else(|| queues.iter().find_map(|it| self.queues.first(it.as_bytes(), fits, work)))
            .or_else(|| self.formats.first(format, fits, work))
            .or_else(|| first(&self.by_start))
    }
}

/// `Bal` of `{urn:bank}:Bal` or `{urn:bank}Bal`.
fn local_name(type_name: &[u8]) -> &[u8] {
    match type_name.iter().position(|&byte| byte == b'}').filter(|_| type_name[0] == b'{') {
        Some(end) => type_name[end + 1..].strip_prefix(b":").unwrap_or(&type_name[end + 1..]),
        None => type_name,
    }
}

impl ModelSet for CompiledModels {
    fn all(&self) -> &[BodyModel] {
        &self.models
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn named(&self, name: &str) -> Option<&BodyModel> {
        self.by_name.get(name.as_bytes()).map(|&position| &self.models[position])
    }

    fn by_label(&self, label: &ModelLabel<'_>, body: BodyStart<'_>) -> Option<&BodyModel> {
        let type_name = local_name(label.type_name);
        let fits = |(mcd, _): &&(Mcd, usize)| {
            mcd.set.iter().all(|set| set.as_bytes() == label.set)
                && mcd.type_name.iter().all(|name| local_name(name.as_bytes()) == type_name)
                && mcd.fmt.iter().all(|format| format.as_bytes() == label.format)
        };
        let positions = (self.labels.iter().filter(fits).map(|(_, position)| position))
            .chain(self.by_name.get(label.set))
            .chain(self.by_root.get(type_name).into_iter().flatten());
        positions.map(|&position| &self.models[position]).find(|model| body.fits(model))
    }

    fn goes_by_topic(&self) -> bool {
        !self.topic_models.is_empty()
    }

    fn by_address(
        &self,
        topic: Option<&[u8]>,
        queues: QueueNames<'_>,
        format: &[u8],
        body: BodyStart<'_>,
    ) -> Option<&BodyModel> {
        // A scratch cannot hold these, since `trommel-message` knows no trie.
        thread_local! {
            static WORK: RefCell<(Walk, Vec<u32>)> = RefCell::default();
        }
        let find = |work: &mut _| self.position_by_address((topic, queues, format), body, work);
        let found = WORK.try_with(|work| find(&mut work.borrow_mut()));
        found.unwrap_or_else(|_| find(&mut Default::default())).map(|at| &self.models[at])
    }
}
