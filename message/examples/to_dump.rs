//! Turns any message file on standard input into one that `dmpmqmsg` can load onto a queue.
//!
//! ```text
//! echo '{"properties":{"qty":5},"body":"<Order/>"}' | cargo run -p trommel-message --example to_dump
//! ```

use std::error::Error;
use std::io;

use trommel_message::{DumpWriter, MessageReader};

fn main() -> Result<(), Box<dyn Error>> {
    let mut dump = DumpWriter::new(io::stdout().lock(), None)?;
    for message in MessageReader::new(io::stdin().lock(), None) {
        let message = message?;
        // A dump has no place for properties or a topic but an MQRFH2 in the buffer.
        let mut md = message.md().clone();
        let buffer = message.to_mq(&mut md)?;
        dump.write(&md, &buffer)?;
    }
    Ok(())
}
