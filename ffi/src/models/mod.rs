//! Message models outside an engine, and the host's own parsers.

pub(crate) mod builder;

use std::ffi::c_void;

use ::trommel_engine::models::{Models, ParseError, Parser};

use self::builder::{lend_builder, trommel_builder};
use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{TROMMEL_OK, trommel_status};
use crate::boundary::text::trommel_text;
use crate::boundary::{call, callback, free, new_handle, output, required};
use crate::engine::options::{read_config, trommel_engine_options};

/// Turns a body into a tree with the trommel_builder_ calls, and returns TROMMEL_OK. Anything else
/// makes the body a content error. The body comes after any headers, and is never empty; `ccsid` and
/// `encoding` describe it.
///
/// It runs at most once for each message, only if a selector mentions the body, and on any thread
/// that matches messages. It must not change or free the message, nor throw or jump out.
pub type trommel_parser_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        body: *const u8,
        length: usize,
        ccsid: i32,
        encoding: i32,
        builder: *mut trommel_builder,
    ) -> trommel_status,
>;

/// A parser of the host's, for a model of the kind `host`.
#[repr(C)]
pub struct trommel_parser {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The model's name. If the configuration has no such model, this defines it.
    model: trommel_text,
    /// The parser.
    callback: trommel_parser_callback,
    /// Passed to the callback. It must last as long as whatever uses the model.
    context: *mut c_void,
}

// SAFETY: it starts with `size`, and holds only integers and pointers that may be NULL.
unsafe impl SizePrefixed for trommel_parser {}

impl trommel_parser {
    pub(crate) fn parser(&self) -> Result<(&str, Parser), Failure> {
        // As a number, since it is the host that shares it between threads.
        let (host, context) =
            (required(self.callback, "callback")?, self.context.expose_provenance());
        let parser = Parser::new(move |body, tree| {
            let (bytes, context) = (body.bytes(), std::ptr::with_exposed_provenance_mut(context));
            let status = lend_builder(tree, |builder| {
                // SAFETY: the host gave this function for this context, and the body outlasts the call.
                callback::enter(|| unsafe {
                    host(
                        context,
                        bytes.as_ptr(),
                        bytes.len(),
                        body.ccsid(),
                        body.encoding(),
                        builder,
                    )
                })
            });
            match status {
                TROMMEL_OK => Ok(()),
                _ => Err(ParseError::new(0, &format!("the host's parser returns {status}"))),
            }
        });
        Ok((self.model.str("model")?, parser))
    }
}

/// Compiled models, for the settings of a selector or a set. An engine has its own.
pub struct trommel_models(pub(crate) Models);

/// Compiles the `[[model]]` tables and the parsers of a configuration. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_models_new(
    options: *const trommel_engine_options,
    models: Option<&mut *mut trommel_models>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let models = output(models, "models")?;
        // SAFETY: C passes options as the header describes them.
        let options =
            unsafe { read_config(options, false) }?.options().map_err(trommel_error::of_file)?;
        *models = new_handle(trommel_models(options.settings.read.models));
        Ok(())
    })
}

/// Frees the handle. A selector or a set that was given the models keeps them.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_models_free(models: Option<Box<trommel_models>>) {
    free(models);
}
