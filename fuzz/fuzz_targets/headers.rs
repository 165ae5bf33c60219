//! The header chain and its folders. The first byte chooses the descriptor.

#![no_main]

use trommel_message::{Message, Mqmd};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, buffer)) = bytes.split_first() else { return };
    let (mut md, choice) = (Mqmd::new(), usize::from(choice));
    md.set_format(
        ["MQHRF2", "MQDEAD", "MQXMIT", "MQHMDE", "MQHRF", "MQCICS", "MQIMS", "MQSTR"][choice % 8],
    )
    .unwrap();
    md.set_encoding([546, 273, 0, 785][choice / 8 % 4]);
    md.set_coded_char_set_id([1208, 500, 819, 1200, 943, 0, -2, 1047][choice / 32]);
    trommel_fuzz::message(&Message::from_mq(md, buffer));
});
