//! Messages that other programs wrote. They are not part of the repository, so `make test` runs
//! these tests only where `shared/samples` stands beside it.

use std::path::{Path, PathBuf};

use trommel_message::{Message, MessageReader, ReadOptions};

use crate::rivals::Rivals;
use crate::support::*;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples")
}

fn messages_of(path: &Path) -> Vec<Message<'static>> {
    let bytes = std::fs::read(path).unwrap();
    MessageReader::new(bytes.as_slice(), Some(path)).map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs ../shared/samples"]
fn every_body_is_well_formed() {
    let paths = samples().join("bodies").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| !path.ends_with("SOURCES.md")) {
        let [message] = &messages_of(&path)[..] else { panic!("{path:?} is one message") };
        assert!(read(message).unwrap().len() > 200, "{path:?}");
        let mut rivals = Rivals::new();
        let replayed = [(); 2].map(|()| rivals.agree(message, &ReadOptions::DEFAULT));
        assert_eq!(replayed, [0, 1], "{path:?}");
    }
}

#[test]
#[ignore = "needs ../shared/samples"]
fn captured_buffers_are_read() {
    for name in ["mq/single_rfh2.dat", "mq/multiple_rfh2.dat"] {
        let message = &messages_of(&samples().join(name))[0];
        assert_eq!(read(message).unwrap(), "testData(testVar='testValue')");
        assert_eq!(value_at(message, "MQRFH2.psc.Command"), "'RegSub'");
    }
    assert!(read(&messages_of(&samples().join("mq/statistics_q.dat"))[0]).is_err());
}

#[test]
#[ignore = "needs ../shared/samples"]
fn dumps_are_read() {
    for (name, sizes) in
        [("mq/built-hex.dmpmqmsg", [231, 0, 204]), ("mq/built-mixed.dmpmqmsg", [27, 26, 16])]
    {
        let messages = messages_of(&samples().join(name));
        assert_eq!(
            messages.iter().map(|message| message.buffer().len()).collect::<Vec<_>>(),
            sizes
        );
        messages.iter().for_each(|message| _ = read(message).unwrap());
    }
}
