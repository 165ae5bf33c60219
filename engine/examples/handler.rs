//! A handler's loop: decide, make the deliveries, then commit or back out.

use trommel_engine::{Config, Engine, Error, Message, Put, Scratch};

const SCRIPT: &str = "
DEFINE TOPIC(ORDERS) TOPICSTR('orders') DEFPSIST(YES)
DEFINE SUB(AUDIT) TOPICOBJ(ORDERS) TOPICSTR('#') DEST(AUDIT.IN)
DEFINE SUB(LARGE) TOPICOBJ(ORDERS) TOPICSTR('+') DEST(FULL.QUEUE) PUBPRTY(9) +
    SELECTOR('Body.Order.Qty > 100')
";

/// Where a real handler calls MQPUT. Returns whether it succeeded.
fn mqput(put: &Put<'_>) -> bool {
    println!("  put to {} with priority {}", put.queue(), put.md().priority());
    put.queue() != "FULL.QUEUE"
}

fn main() -> Result<(), Error> {
    let mut config = Config::new();
    config.set_content_filtering(true).import_mqsc(SCRIPT)?;
    let (engine, mut scratch) = (Engine::new(config)?, Scratch::new());

    for body in ["<Order><Qty>5</Qty></Order>", "<Order><Qty>500</Qty></Order>", "<Order>"] {
        println!("{body}");
        let mut message = Message::new();
        message.set_queue("ORDERS.IN").set_topic("orders/eu").set_buffer(body.as_bytes());
        let outcome = engine.process(&message, &mut scratch);
        if let Err(cause) = outcome.check() {
            println!("  back out: {cause} [{}]", cause.reason());
        } else if outcome.puts(&message).all(|put| mqput(&put) || !put.is_required()) {
            println!("  commit");
        } else {
            println!("  back out: a required put failed");
        }
    }
    println!("{:?}", engine.counters());
    Ok(())
}
