//! Message files. What is read can be written as a dump and read again.

#![no_main]

use trommel_message::{DumpWriter, FileFormat, MessageReader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for message in MessageReader::with_format(bytes, FileFormat::Dump)
        .chain(MessageReader::new(bytes, None))
        .flatten()
        .take(8)
    {
        let mut writer = DumpWriter::new(Vec::new(), message.queue()).unwrap();
        writer.write(message.md(), message.buffer()).unwrap();
        let file = writer.into_inner();
        let again =
            MessageReader::with_format(file.as_slice(), FileFormat::Dump).next().unwrap().unwrap();
        assert_eq!(
            (again.buffer(), again.md().msg_id(), again.md().report()),
            (message.buffer(), message.md().msg_id(), message.md().report())
        );
    }
});
