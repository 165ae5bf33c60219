//! A relay on a thread of another program, which steers it by lines on standard input.
//!
//!     cargo run -p trommel-relay --example embedded -- relay.toml

use std::error::Error;

use trommel_relay::Relay;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a configuration with a [relay] table")?;
    let relay = Relay::open(path)?;
    let control = relay.control();
    println!("type `reload` or `stop`");
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            match line.trim() {
                "reload" => control.reload(),
                "stop" => break,
                _ => println!("type `reload` or `stop`"),
            }
        }
        control.stop();
    });
    Ok(relay.run()?)
}
