//! The MQMD, for programs without IBM's header.

use std::ffi::{c_char, c_void};
use std::slice;

use trommel_message::Mqmd;

use crate::boundary::error::Failure;
use crate::boundary::{get, required};

/// A version 2 MQMD with IBM's layout and names, for programs that do not include `cmqc.h`. Every
/// `md` parameter takes this or IBM's own MQMD, of version 1 or 2. Character fields are padded
/// with blanks and have no terminator.
#[repr(C)]
pub struct trommel_mqmd {
    StrucId: [c_char; 4],
    Version: i32,
    Report: i32,
    MsgType: i32,
    Expiry: i32,
    Feedback: i32,
    Encoding: i32,
    CodedCharSetId: i32,
    Format: [c_char; 8],
    Priority: i32,
    Persistence: i32,
    MsgId: [u8; 24],
    CorrelId: [u8; 24],
    BackoutCount: i32,
    ReplyToQ: [c_char; 48],
    ReplyToQMgr: [c_char; 48],
    UserIdentifier: [c_char; 12],
    AccountingToken: [u8; 32],
    ApplIdentityData: [c_char; 32],
    PutApplType: i32,
    PutApplName: [c_char; 28],
    PutDate: [c_char; 8],
    PutTime: [c_char; 8],
    ApplOriginData: [c_char; 4],
    GroupId: [u8; 24],
    MsgSeqNumber: i32,
    Offset: i32,
    MsgFlags: i32,
    OriginalLength: i32,
}

const _: () = assert!(size_of::<trommel_mqmd>() == Mqmd::LENGTH_2);

/// How many bytes the caller's MQMD has, which its `Version` tells.
///
/// # Safety
/// `md` is NULL or points to an MQMD.
#[inline]
unsafe fn length_of(md: *const c_void) -> Result<usize, Failure> {
    // SAFETY: an MQMD of either version starts with these eight bytes.
    Ok(Mqmd::length_of(required(unsafe { md.cast::<[u8; 8]>().as_ref() }, "md")?)?)
}

/// Copies the caller's MQMD, never reading past its version's end.
///
/// # Safety
/// `md` is NULL or points to an MQMD.
#[inline]
pub(crate) unsafe fn read_md(md: *const c_void) -> Result<Mqmd, Failure> {
    // SAFETY: the caller vouches for as many bytes as the version has.
    Ok(Mqmd::from_bytes(unsafe { slice::from_raw_parts(md.cast(), length_of(md)?) })?)
}

/// The caller's MQMD, checked so that filling it cannot fail. It keeps its version, as in MQGET.
pub(crate) enum CallersMd<'a> {
    Version1(&'a mut [u8; Mqmd::LENGTH_1]),
    Version2(&'a mut Mqmd),
}

impl CallersMd<'_> {
    /// # Safety
    /// `md` is NULL or points to a writable MQMD.
    #[inline]
    pub(crate) unsafe fn new(md: *mut c_void) -> Result<Self, Failure> {
        // SAFETY: the caller vouches for the version's bytes, and an `Mqmd` is nothing but bytes.
        Ok(unsafe {
            match length_of(md)? {
                Mqmd::LENGTH_1 => CallersMd::Version1(&mut *md.cast()),
                _ => CallersMd::Version2(&mut *md.cast()),
            }
        })
    }

    #[inline]
    pub(crate) fn fill(self, write: impl FnOnce(&mut Mqmd)) {
        let mut spare = None;
        let (md, version, short) = match self {
            CallersMd::Version1(short) => (spare.insert(Mqmd::new()), 1, Some(short)),
            CallersMd::Version2(md) => (md, 2, None),
        };
        write(md);
        md.set_version(version).expect("it is 1 or 2");
        if let Some(short) = short {
            short.copy_from_slice(md.as_bytes());
        }
    }
}

/// # Safety
/// `md` is NULL or points to a writable MQMD.
pub(crate) unsafe fn write_md(value: Mqmd, md: *mut c_void) -> Result<(), Failure> {
    // SAFETY: the caller's promise is the same.
    unsafe { CallersMd::new(md) }.map(|callers| callers.fill(|md| *md = value))
}

/// Gives `md` the values of MQMD_DEFAULT, but with `Version` 2.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_mqmd_init(md: Option<&mut trommel_mqmd>) {
    get((), || {
        let mut default = Mqmd::new();
        default.set_version(2).ok()?;
        // SAFETY: the struct is those 364 bytes, and holds only integers.
        *md? = unsafe { default.as_bytes().as_ptr().cast::<trommel_mqmd>().read_unaligned() };
        Some(())
    });
}

#[test]
fn the_header_declares_every_field_where_the_message_crate_has_it() {
    use std::mem::offset_of;
    macro_rules! offsets {
        ($($field:ident)*) => { [$((stringify!($field), offset_of!(trommel_mqmd, $field))),*] };
    }
    let declared = offsets!(
        Version Report MsgType Expiry Feedback Encoding CodedCharSetId Format Priority Persistence
        MsgId CorrelId BackoutCount ReplyToQ ReplyToQMgr UserIdentifier AccountingToken
        ApplIdentityData PutApplType PutApplName PutDate PutTime ApplOriginData GroupId
        MsgSeqNumber Offset MsgFlags OriginalLength
    );
    let fields = trommel_message::internal::FIELDS.each_ref();
    assert_eq!(declared, fields.map(|field| (field.name, field.offset)));
}
