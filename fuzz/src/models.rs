//! What the targets for message models share.

use std::io::BufReader;
use std::ops::ControlFlow;

use trommel_message::{Message, MessageReader};
use trommel_models::Model;
use trommel_selector::{CompileOptions, Dialect, Scratch, Selector, SelectorSet, Truth};

/// An input: a byte of switches, a schema, a NUL, and a body.
pub struct Input<'a> {
    switches: u8,
    pub schema: String,
    body: &'a [u8],
}

impl Input<'_> {
    pub fn of(bytes: &[u8]) -> Option<Input<'_>> {
        let (&switches, rest) = bytes.split_first()?;
        let mut parts = rest.splitn(2, |&byte| byte == 0);
        let schema = String::from_utf8_lossy(parts.next()?).into_owned();
        Some(Input { switches, schema, body: parts.next().unwrap_or_default() })
    }

    /// One of five. The other three bits choose the CCSID.
    pub fn switch(&self, bit: u8) -> Option<bool> {
        Some(self.switches >> (3 + bit) & 1 == 1)
    }

    /// If the model loads and reads the body, its last fields have the values that `paths` lists,
    /// for the evaluator and for an index.
    pub fn check(&self, model: Model) {
        let mut settings = crate::settings();
        settings.read.limits.nodes = 5_000;
        let Ok(models) = trommel_models::compile([&model]) else { return };
        settings.read.models = models;
        // However a file arrives, it is divided alike.
        let in_pieces = |size| {
            let (input, model) =
                (BufReader::with_capacity(size, self.body), &settings.read.models.all()[0]);
            let messages = MessageReader::of_model(input, model);
            messages.map(|it| it.ok().map(|it| it.buffer().to_vec())).collect::<Vec<_>>()
        };
        assert_eq!(in_pieces(5), in_pieces(1 << 16));

        let mut message = Message::new();
        let md = message.set_model(&model.name).set_buffer(self.body).md_mut();
        let choice = usize::from(self.switches & 7);
        md.set_coded_char_set_id([1208, 37, 819, 1208, 500, 939, 1200, 943][choice]);
        md.set_encoding([273, 785, 546, 0][choice % 4]);

        let mut tests = Vec::new();
        let listing = trommel_selector::paths(&message, &settings, |path, value| {
            let is_plain = |text: &str| text.len() < 500 && !text.contains(['\\', '\u{FFFD}']);
            if path.starts_with("Body")
                && is_plain(path)
                && is_plain(value)
                && !value.contains("/*")
            {
                tests.push(format!("{path} {} {value}", if value == "NULL" { "IS" } else { "=" }));
            }
            ControlFlow::Continue(())
        });
        if listing.is_err() {
            return;
        }
        let (options, mut scratch) = (CompileOptions::new().dialect(Dialect::Esql), Scratch::new());
        for test in tests.iter().rev().take(3) {
            let selector = Selector::compile_with(test, &options).expect(test);
            let truth = selector.evaluate_with(&message, &settings, &mut scratch);
            assert_eq!(truth, Ok(Truth::True), "{test}");
            let set = SelectorSet::with_settings(settings.clone());
            set.add_all((0..4).map(|number| (selector.clone(), number)));
            assert_eq!(set.matches(&message, &mut scratch).matched().len(), 4, "{test}");
        }
    }
}
