/*
 * trommel: in-process selection and routing of IBM MQ-style messages.
 * Licence: MIT OR Apache-2.0. Generated from the sources of the ffi crate by `make bless`.
 *
 * Three levels, each usable alone:
 *   trommel_selector   does this message match this selector?
 *   trommel_set        which of these selectors does it match?
 *   trommel_engine     where does it go?
 *
 * Status     A call that can fail returns a trommel_status, which is TROMMEL_OK (0) on success.
 *            "No match" is a result, not a failure. Expect new status codes.
 * Errors     The last parameter, `error`, may be NULL. Otherwise it is set to NULL on entry and, on
 *            failure, to an object that the caller frees with trommel_error_free.
 * NULL       Every pointer is checked, and NULL is TROMMEL_INVALID_ARGUMENT unless the comment
 *            allows it. An accessor given NULL, or an index out of range, returns 0, "" or NULL.
 *            Every _free accepts NULL, and so does every `length` that receives a length.
 * Ownership  Inputs are borrowed for the call only, except a message's buffer. An output handle is
 *            set to NULL on entry. Handles can be freed in any order.
 * Text       An input is a trommel_text in UTF-8: trommel_str("...") or trommel_strn(p, n).
 *            Returned text is NUL-terminated; an optional `length` parameter receives its length.
 * Structs    One that starts with `size` is initialised with TROMMEL_INIT(type). Zero means the
 *            default in every other field. Later releases only append fields.
 * Threads    A handle passed as const may be used by many threads at once. Each thread needs its
 *            own trommel_scratch, which holds its results. No thread is started unless asked for.
 */

#ifndef TROMMEL_H
#define TROMMEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
