//! A thread's working memory, and the guard against using it twice at once.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use trommel_message::Reason;
use trommel_selector::internal::Pool;
use trommel_selector::{Batch, Scratch, SettingError};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::{TROMMEL_IN_USE, trommel_status};
use crate::boundary::{call, free, new_handle, output, required};

/// One thread's working memory. It serves any selector, set or engine, grows by itself, and holds a
/// call's results until its next use. A call that finds it busy returns TROMMEL_IN_USE.
#[derive(Default)]
pub struct trommel_scratch {
    is_busy: AtomicBool,
    parts: UnsafeCell<Parts>,
}

/// What each kind of call needs. A part allocates nothing until it is used.
#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) selector: Scratch,
    pub(crate) selector_pool: Threaded<Pool>,
    pub(crate) selector_workers: Vec<Scratch>,
    pub(crate) set_batch: Threaded<Batch>,
    pub(crate) reading: crate::message::values::Reading,
    pub(crate) engine: trommel_engine::Scratch,
    pub(crate) engine_batch: trommel_engine::Batch,
}

/// Something that owns threads, kept for as long as calls ask for the same number.
pub(crate) struct Threaded<T>(Option<(usize, T)>);

impl<T> Default for Threaded<T> {
    fn default() -> Self {
        Threaded(None)
    }
}

impl<T> Threaded<T> {
    pub(crate) fn get(
        &mut self,
        threads: u32,
        start: fn(usize) -> Result<T, SettingError>,
    ) -> Result<&mut T, Failure> {
        let threads = threads.max(1) as usize;
        let kept = match self.0.take_if(|(running, _)| *running == threads) {
            Some(kept) => kept,
            None => (threads, start(threads)?),
        };
        Ok(&mut self.0.insert(kept).1)
    }
}

/// The sole use of a scratch, for one call.
pub(crate) struct Lease<'a>(&'a trommel_scratch);

impl Lease<'_> {
    /// # Safety
    /// `scratch` is NULL or a scratch that outlives the lease.
    #[inline]
    pub(crate) unsafe fn take(scratch: *mut trommel_scratch) -> Result<Self, Failure> {
        // SAFETY: the caller vouches for it. The reference is a shared one, as other calls' are.
        let scratch = required(unsafe { scratch.as_ref() }, "scratch")?;
        if scratch.is_busy.swap(true, Ordering::Acquire) {
            let text = "another call is using this scratch; each thread and callback needs its own";
            return Err(trommel_error::new(TROMMEL_IN_USE, Reason::CALL_IN_PROGRESS, text));
        }
        Ok(Lease(scratch))
    }
}

impl Deref for Lease<'_> {
    type Target = Parts;

    #[inline]
    fn deref(&self) -> &Parts {
        // SAFETY: this lease set `is_busy`, so there is no other.
        unsafe { &*self.0.parts.get() }
    }
}

impl DerefMut for Lease<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Parts {
        // SAFETY: this lease set `is_busy`, so there is no other.
        unsafe { &mut *self.0.parts.get() }
    }
}

impl Drop for Lease<'_> {
    #[inline]
    fn drop(&mut self) {
        if thread::panicking() {
            discard(self);
        }
        self.0.is_busy.store(false, Ordering::Release);
    }
}

/// What a panic left half done must not reach the next message.
#[cold]
fn discard(parts: &mut Parts) {
    *parts = Parts::default();
}

/// Makes a scratch.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_scratch_new(
    scratch: Option<&mut *mut trommel_scratch>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let scratch = output(scratch, "scratch")?;
        *scratch = new_handle(trommel_scratch::default());
        Ok(())
    })
}

/// Frees a scratch and the results in it, and joins its threads. It does nothing to a scratch that
/// a call is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_scratch_free(scratch: *mut trommel_scratch) {
    // SAFETY: C passes NULL or a scratch.
    let is_idle = unsafe { Lease::take(scratch) }.is_ok();
    // SAFETY: it came from `trommel_scratch_new`, and no call is using it.
    free(is_idle.then(|| unsafe { Box::from_raw(scratch) }));
}

#[test]
fn a_scratch_is_lent_once_and_is_emptied_by_a_panic() {
    let scratch = trommel_scratch::default();
    // SAFETY: `scratch` outlives every lease.
    let take = || unsafe { Lease::take((&raw const scratch).cast_mut()) };
    let mut second = None;
    let status = call(None, || {
        let mut lease = take()?;
        lease.selector_workers.push(Scratch::new());
        second = take().err().map(|failure| failure.status);
        std::panic::resume_unwind(Box::new("interrupted"))
    });
    assert_eq!(
        (second, status),
        (Some(TROMMEL_IN_USE), crate::boundary::status::TROMMEL_INTERNAL_ERROR)
    );
    assert_eq!(take().ok().map(|lease| lease.selector_workers.len()), Some(0));
}
