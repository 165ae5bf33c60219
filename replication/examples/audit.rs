//! Copies a reply for the audit without its COA and COD, and leaves the COA report alone.

use trommel_replication::{Error, Message, Replicator, Scratch, read_ini};

const RULES: &str = "
[PAYMENTS.*]
TargetQueues = AUDIT.PAYMENTS
ClearROCOA = Y
ClearROCOD = Y
SkipCOA = Y
";

fn main() -> Result<(), Error> {
    let replicator = Replicator::new(read_ini(RULES)?)?;
    let mut scratch = Scratch::new();
    for (kind, report, feedback) in [("a reply", 0x900, 0), ("its COA report", 0, 259)] {
        let mut message = Message::new();
        message.set_queue("PAYMENTS.REPLY");
        message.md_mut().set_report(report);
        message.md_mut().set_feedback(feedback);

        let copies = replicator.replicate(&message, &mut scratch).replicas();
        println!("{kind}: {:?}", copies.map(|copy| copy.queue()).collect::<Vec<_>>());
        print!("{}", replicator.explain(&message));
    }
    Ok(())
}
