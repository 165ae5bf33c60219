//! Finds the desks that want a payment, and says why one does not.

use trommel_message::Message;
use trommel_selector::{Scratch, Selector, SelectorSet, Settings};

const DESKS: [(&str, &str); 3] = [
    ("euro", "Body.Payment.Amount.Ccy = 'EUR'"),
    ("large", "Body.Payment.Amount > 10000 AND channel IN ('web', 'api')"),
    ("urgent", "Body.Payment.urgent = 'true'"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let set = SelectorSet::new();
    for (number, (_, filter)) in (0..).zip(DESKS) {
        set.add(filter.parse()?, number);
    }

    let mut payment = Message::new();
    payment.set_buffer(b"<Payment Urgent='true'><Amount Ccy='EUR'>12500.00</Amount></Payment>");
    payment.set_property("channel", "api")?;

    for found in set.matches(&payment, &mut Scratch::new()).matched() {
        println!("to the {} desk", DESKS[found.user_data() as usize].0);
    }
    print!("{}", Selector::compile(DESKS[2].1)?.explain(&payment, &Settings::default()));
    Ok(())
}
