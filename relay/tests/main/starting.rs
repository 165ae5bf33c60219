//! What is refused before any connection, and a relay whose server is no broker.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;

use trommel_relay::{Error, Relay};

fn open(config: &str) -> Result<Relay, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("relay.toml");
    std::fs::write(&path, config).unwrap();
    Relay::open(path)
}

#[test]
fn a_bad_configuration_is_refused_with_its_cause_and_without_the_password() {
    let with_url = |url, rest: &str| {
        format!("[relay]\nurl = '{url}'\ninput = [{{ queue = 'IN' }}]\n{rest}\n[priority]")
    };
    let plain = |rest| with_url("amqp://me:sesame@127.0.0.1:1", rest);
    let secure = |rest| with_url("amqps://me:sesame@127.0.0.1:1", rest);
    let clustered = "[[topic]]\nname = 'T'\nstring = 't'\ncluster = 'C'\nproxy_sub = 'force'";
    for (config, cause) in [
        (String::new(), "no [relay] table"),
        (plain("").replace("input", "#"), "add a [[relay.input]]"),
        (plain("").replace(":1'", ":1"), "relay.toml, line 2"),
        (plain("").replace("'IN'", "'IN', exchange = 'X'"), "no [[exchange]] is named `X`"),
        (plain("").replace("IN", &"ü".repeat(128)), "1 to 255 bytes"),
        (with_url("http://me:sesame@127.0.0.1:1", ""), "amqp:// or amqps://"),
        (with_url("amqp://me:sesame@127.0.0.1:port", ""), "`url` is not of the form"),
        (plain("").replace("'amqp://me:sesame@127.0.0.1:1'", "[]"), "at least one address"),
        (
            plain("").replace("url = ", "url = ['amqp://a/other', ").replace(":1'", ":1']"),
            "virtual host",
        ),
        (plain("control_queue = 'C'"), "`control_destinations` go together"),
        (plain("control_queue = 'IN'\ncontrol_destinations = ['*']"), "`IN` is twice"),
        (plain("control_queue = 'C'\ncontrol_destinations = ['{user}*']"), "put a separator"),
        (
            plain("").replace("[priority]", ""),
            "no definition can take the messages of the input `IN`",
        ),
        (plain("prefetch = 0"), "relay.toml, line 4"),
        (plain("declar = true"), "`declare`"),
        (plain("dead_letter_queue = 'IN'"), "`IN` is twice"),
        (plain("password_env = 'TROMMEL_NO_SUCH_VARIABLE'"), "TROMMEL_NO_SUCH_VARIABLE is not set"),
        (plain("password_env = 'sesame'"), "takes the name of an environment variable"),
        (plain("ca_file = 'ca.pem'"), "amqps://"),
        (secure("ca_file = 'ca.pem'"), "ca.pem`: No such file"),
        (secure("ca_file = 'relay.toml'"), "not the PEM file"),
        (secure("key_file = 'key.pem'"), "go together"),
        (plain("[node]\nname = 'A'\nparent = 'B'"), "remove `parent`"),
        (plain(clustered), "need a `name` in [node]"),
    ] {
        let text = open(&config).expect_err(cause).to_string();
        assert!(text.contains(cause) && !text.contains("sesame"), "{config}\n{text}");
    }
    assert!(!format!("{:?}", open(&plain("")).unwrap()).contains("sesame"));
}

#[test]
fn a_bad_configuration_for_ibm_mq_is_refused_before_the_library_is_sought() {
    let mq =
        |rest: &str| format!("[relay]\ntransport = 'ibm-mq'\ninput = [{{ queue = 'IN' }}]\n{rest}");
    let router = "[[router]]\nsource = 'IN'\nroutes = []\notherwise = 'BAD NAME'";
    for (config, cause) in [
        (mq("url = 'amqp://me:sesame@host'"), "`url` is for RabbitMQ"),
        (mq("backout_threshold = 3"), "set BOTHRESH"),
        (mq("control_queue = 'C'\ncontrol_destinations = ['*']"), "would not outlive a restart"),
        (mq("").replace("'IN'", "'IN', streamed_from = 'IN'"), "an application's queue"),
        (
            mq("password_file = 'sesame'\nmq.user = 'me'\n[priority]"),
            "`password_file`: No such file",
        ),
        (mq("password_env = 'P'"), "needs a `user`"),
        (
            mq("password_env = 'NO_SUCH_VARIABLE'\nmq.user = 'me'\n[priority]"),
            "NO_SUCH_VARIABLE is not set",
        ),
        (mq("mq.chanel = 'C'"), "`channel`"),
        (mq("mq.channel = 'C'"), "go together"),
        (mq("dead_letter_queue = 'dead-letters'"), "`dead-letters` has '-'"),
        (mq("").replace("'IN'", "'IN', subscription = 'S'"), "need `subscribe`"),
        (mq("[node]\nname = 'A'"), "remove [node]"),
        (
            mq("[[subscription]]\nid = 'eu-desk'"),
            "line 4: subscription `eu-desk`: `eu-desk` has '-'",
        ),
        (mq("[[subscription]]\nid = 'S'\nqueue_manager = 'Q M'"), "`Q M` has ' '"),
        (mq(router), "line 4: router `IN`: `BAD NAME` has ' '"),
        (mq("[[replication]]\nsource = 'IN'\ntargets = ['AUDIT-COPY']"), "`AUDIT-COPY` has '-'"),
        (
            mq("mq.user = 'me'").replace("transport = 'ibm-mq'", "url = 'amqp://h'"),
            "need `transport",
        ),
    ] {
        let text = open(&config).expect_err(cause).to_string();
        assert!(text.contains(cause) && !text.contains("sesame"), "{config}\n{text}");
    }
}

#[test]
fn a_server_that_is_no_broker_is_tried_again_until_the_relay_is_stopped() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let relay = open(&format!(
        "[relay]\nurl = 'amqp://{address}'\ninput = [{{ queue = 'IN' }}]\n[priority]"
    ))
    .unwrap();
    let control = relay.control();
    let running = std::thread::spawn(move || relay.run());
    for answer in [&b"HTTP/1.1 400 Bad Request\r\n\r\n"[..], b"", b"\x01\0\0\xFF\xFF\xFF\xFF", b""]
    {
        let (mut client, mut greeting) = (server.accept().unwrap().0, [0; 8]);
        client.read_exact(&mut greeting).unwrap();
        assert_eq!(&greeting, b"AMQP\0\0\x09\x01");
        client.write_all(answer).unwrap();
    }
    control.stop();
    running.join().unwrap().unwrap();
}

#[test]
fn without_rabbitmq_the_script_says_what_to_install() {
    let empty = tempfile::tempdir().unwrap();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/broker.sh"));
    let output = script.args(["run", "true"]).env("RABBITMQ_BIN", empty.path()).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt-get install rabbitmq-server"));
}
