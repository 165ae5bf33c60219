//! A publisher of bytes that the broker accepts and lapin cannot write.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::{Rig, variable};

pub fn short(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

pub fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn send(socket: &mut TcpStream, kind: u8, channel: u8, parts: &[&[u8]]) {
    socket.write_all(&[&[kind, 0, channel], &*long(&parts.concat()), &[0xCE]].concat()).unwrap();
}

#[track_caller]
fn expect(socket: &mut TcpStream, class: u8, method: u8) -> Vec<u8> {
    let mut start = [0; 7];
    socket.read_exact(&mut start).unwrap();
    let mut rest = vec![0; u32::from_be_bytes(*start.last_chunk().unwrap()) as usize + 1];
    socket.read_exact(&mut rest).unwrap();
    assert_eq!(rest[..4], [0, class, 0, method], "{}", String::from_utf8_lossy(&rest));
    rest
}

/// `properties` are the flags and the values, as on the wire.
pub fn publish(rig: &Rig, exchange: &str, key: &[u8], properties: &[u8], body: &[u8]) {
    let socket = &mut TcpStream::connect(format!("127.0.0.1:{}", variable("BROKER_PORT"))).unwrap();
    socket.write_all(b"AMQP\0\0\x09\x01").unwrap();
    expect(socket, 10, 10);
    let login = [long(b""), short(b"PLAIN"), long(b"\0guest\0guest"), short(b"en_US")].concat();
    send(socket, 1, 0, &[&[0, 10, 0, 11], &login]);
    let tune = expect(socket, 10, 30);
    send(socket, 1, 0, &[&[0, 10, 0, 31], &tune[4..10], &[0, 0]]);
    send(socket, 1, 0, &[&[0, 10, 0, 40], &short(rig.vhost.as_bytes()), &[0, 0]]);
    expect(socket, 10, 41);
    send(socket, 1, 1, &[&[0, 20, 0, 10, 0]]);
    expect(socket, 20, 11);
    send(socket, 1, 1, &[&[0, 85, 0, 10, 0]]);
    expect(socket, 85, 11);
    send(socket, 1, 1, &[&[0, 60, 0, 40, 0, 0], &short(exchange.as_bytes()), &short(key), &[0]]);
    send(socket, 2, 1, &[&[0, 60, 0, 0], &(body.len() as u64).to_be_bytes(), properties]);
    send(socket, 3, 1, &[body]);
    expect(socket, 60, 80);
}
