//! Which format or model reads a message's body.

use super::View;
use crate::body::model::{BodyModel, ModelLabel, ModelSet};
use crate::body::{BodyStart, FormatChoice};
use crate::{ContentError, Domain};

impl<'a> View<'a> {
    #[inline]
    pub(super) fn parser(&self) -> Result<FormatChoice<'a>, ContentError> {
        self.check_folders(|_| false).map_err(Clone::clone)?;
        let (message, models) = (self.message, &self.options.models);
        if let Some(name) = message.model() {
            return Ok(self.modelled(models.named(name).map_err(ContentError::broken_body)?));
        }
        let (choice, is_open) = match message.domain() {
            Some(Domain::Blob) if message.domain_is_fallback() => (FormatChoice::Undeclared, true),
            Some(domain) => (FormatChoice::of_domain(domain), message.domain_is_fallback()),
            None => {
                let choice = self.labelled_choice()?;
                (choice, !choice.is_xml_or_json())
            }
        };
        match models.set().filter(|_| is_open) {
            Some(set) => Ok(self.model_in(set)?.map_or(choice, |model| self.modelled(model))),
            None => Ok(choice),
        }
    }

    /// The one that reads the body.
    #[doc(hidden)]
    pub fn chosen_model(&self) -> Option<&'a BodyModel> {
        match self.parser() {
            Ok(FormatChoice::Model { model, .. }) => Some(model),
            _ => None,
        }
    }

    #[inline]
    fn labelled_choice(&self) -> Result<FormatChoice<'a>, ContentError> {
        if self.loose_dotted_property(b"mcd.Msd").is_none() {
            self.check_folders(|name| name == b"mcd").map_err(Clone::clone)?;
        }
        let default = self.default_domain.get();
        Ok(match self.mcd(b"mcd.Msd") {
            [] => FormatChoice::Default(default),
            msd => FormatChoice::of_msd(msd, default),
        })
    }

    /// A property of the folder `mcd`, as the caller set it or else as the last such folder has it.
    #[inline]
    fn mcd(&self, property: &[u8]) -> &[u8] {
        let in_buffer = || {
            let headers = self.good_headers()?;
            headers.tree.node(headers.folders.last_mcd?).child(&property[b"mcd.".len()..])?.text()
        };
        self.loose_dotted_property(property).or_else(in_buffer).unwrap_or_default().trim_ascii()
    }

    #[inline(never)]
    fn modelled(&self, model: &'a BodyModel) -> FormatChoice<'a> {
        FormatChoice::Model { model, is_mrm: self.mcd(b"mcd.Msd").eq_ignore_ascii_case(b"mrm") }
    }

    #[inline(never)]
    fn model_in(&self, set: &'a dyn ModelSet) -> Result<Option<&'a BodyModel>, ContentError> {
        let payload = &self.payload();
        let body = BodyStart { bytes: &self.message.buffer()[payload.start..], payload };
        if self.labelled_choice()?.wants_model() {
            let [label_set, type_name, format] =
                ["mcd.Set", "mcd.Type", "mcd.Fmt"].map(|name| self.mcd(name.as_bytes()));
            if let Some(model) =
                set.by_label(&ModelLabel { set: label_set, type_name, format }, body)
            {
                return Ok(Some(model));
            }
        }
        let topic = if set.goes_by_topic() { self.topic().map_err(Clone::clone)? } else { None };
        Ok(set.by_address(topic, self.queue_names(), self.payload_format(), body))
    }
}
