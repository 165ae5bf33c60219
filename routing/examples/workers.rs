//! Three workers take the orders of one EOIO context, which a filter change moves in mid-stream.

use std::error::Error;
use std::time::Duration;

use trommel_routing::{
    Filter, Message, Prefix, PriorityFilters, PriorityQueues, QualityOfService, Scratch,
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut filters = PriorityFilters::new();
    let queues = PriorityQueues::new(filters.queue_options())?;
    let (mut message, mut scratch) = (Message::new(), Scratch::new());
    message.xi_mut().qos = QualityOfService::ExactlyOnceInOrder;
    message.xi_mut().context = "ORDERS".into();

    for number in 1..=6 {
        if number == 4 {
            filters.add(Filter::new("orders").eoio_queue("ORDER*").prefix(Prefix::XBQ1))?;
        }
        if let Some(placement) = filters.place(&message, &mut scratch)? {
            queues.put(placement.queue(), number, Duration::from_secs(1))?;
        }
    }
    for queue in queues.find_context("ORDERS") {
        println!("{} holds {} and is {:?}", queue.name, queue.depth, queue.state);
    }

    queues.close();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while let Ok(order) = queues.take(Duration::MAX) {
                    println!("order {} from {}", order.token(), order.queue());
                    order.acknowledge();
                }
            });
        }
    });
    println!("{} left over", queues.shutdown(Duration::ZERO).messages.len());
    Ok(())
}
