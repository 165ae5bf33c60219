//! Two members of a cluster in one process: proxies go one way, and publications the other.

use trommel_topics::{Error, Message, PublishOptions, Scratch, Subscription, TopicObject, Topics};

fn main() -> Result<(), Error> {
    let (london, paris) = (Topics::new(), Topics::new());
    for node in [&london, &paris] {
        node.define([TopicObject::new("PRICES", "prices").cluster("EUROPE")])?;
    }
    paris.subscribe(Subscription::new("desk").topic("prices/fx/#").selector("rate > 1.1"))?;

    // A real host would carry these over its network.
    london.receive("PARIS", &paris.take_proxy_actions())?;

    let (mut here, mut there) = (Scratch::new(), Scratch::new());
    for (topic, rate) in [("prices/fx/eur", 1.17), ("prices/fx/chf", 1.05), ("prices/oil", 80.0)] {
        let mut message = Message::new();
        message.set_topic(topic).set_property("rate", rate).expect("the name is valid");
        println!("{topic}");
        for forward in london.publish(&message, &mut here).forwards() {
            println!("  is forwarded to {}", forward.node());
            let arrived = PublishOptions::new().via_cluster();
            for subscriber in paris.publish_with(&message, &arrived, &mut there).subscribers() {
                println!("  is delivered to {}", subscriber.name());
            }
        }
    }
    Ok(())
}
