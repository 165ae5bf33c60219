//! Logins, TLS, and a queue manager that goes away.

use crate::rig::*;

const CLIENT: &str = "
password_env = 'PASSWORD'
mq.user = 'relay'
mq.connection = 'mq1(1414),mq2(1414)'
mq.channel = 'APP.SVRCONN'
mq.cipher_spec = 'ANY_TLS13'
mq.peer_name = 'CN=QM1'
mq.key_repository = '/keys/relay.kdb'
mq.key_password_env = 'KEY_PASSWORD'
mq.certificate_label = 'mine'
";

#[test]
fn every_setting_reaches_mqconnx_and_a_wrong_one_ends_the_start_with_2() {
    let rig = Rig::new();
    rig.admin("ALTER QMGR CHANNEL(APP.SVRCONN) USER(relay) PASSWORD(sesame) SSLCIPH(ANY_TLS13) SSLKEYR(/keys/relay)");
    let spawn = |config: &str, password| {
        Process::spawn(&rig.configure(config), &[("PASSWORD", password), ("KEY_PASSWORD", "k")])
    };
    spawn(CLIENT, "sesame").ready().stop();
    assert_eq!(
        rig.admin("DISPLAY CONN"),
        "CLIENT NORECONNECT APPLTAG(trommel relay) CONNAME(mq1(1414),mq2(1414)) CCDT() \
         SSLPEER(CN=QM1) CERTLABL(mine) KEYRPWD(k)"
    );
    rig.write("secret", "sesame\r\n");
    spawn(&CLIENT.replace("password_env = 'PASSWORD'", "password_file = 'secret'"), "")
        .ready()
        .stop();
    for (config, password, reason) in [
        (CLIENT.to_owned(), "sesame!", "(2035)"),
        (CLIENT.replace("APP.", "NO."), "sesame", "(2540)"),
        (CLIENT.replace("/keys", "/none"), "sesame", "(2381)"),
        (CLIENT.replace("TLS13", "TLS12"), "sesame", "(2393)"),
    ] {
        let mut relay = spawn(&config, password);
        assert_eq!(relay.exit_status(), 2);
        assert!(relay.log().contains(reason) && !relay.log().contains("sesame"), "{}", relay.log());
    }
}

#[test]
fn a_ccdt_url_is_passed_on_and_never_logged() {
    let rig = Rig::new();
    let mut relay = rig.relay("mq.ccdt_url = 'file:///sesame/ccdt.json'");
    relay.stop();
    assert!(rig.admin("DISPLAY CONN").contains("CONNAME() CCDT(file:///sesame/ccdt.json)"));
    assert!(!relay.log().contains("sesame"));
    rig.relay("").stop();
    assert!(rig.admin("DISPLAY CONN").starts_with("ANY NORECONNECT"));
}

#[test]
fn without_the_library_it_exits_with_2_and_the_setting_finds_it() {
    let (rig, nowhere) = (Rig::new(), [("LD_LIBRARY_PATH", "")]);
    let named = format!("mq.library = '{}'", built("fake-mq/libmqm_r.so").display());
    Process::spawn(&rig.configure(&named), &nowhere).ready().stop();
    if !std::fs::exists("/opt/mqm").unwrap() {
        let mut relay = Process::spawn(&rig.configure(""), &nowhere);
        assert_eq!(relay.exit_status(), 2);
        assert!(relay.log().contains("/opt/mqm/lib64") && relay.log().contains("https://ibm.biz/"));
    }
}

#[test]
fn a_queue_manager_that_is_away_or_quiescing_is_waited_for() {
    let rig = Rig::new();
    rig.admin("ALTER QMGR STATUS(STOPPED)");
    let mut relay = rig.spawn(TO_A).started();
    relay.await_log("MQRC_Q_MGR_NOT_AVAILABLE (2059); trying again in 200ms", 1);
    for (round, status) in [(1, "QUIESCING"), (2, "STOPPED")] {
        rig.admin("ALTER QMGR STATUS(RUNNING)");
        rig.put_texts("@IN", &["x"]);
        relay.await_finished(round);
        relay.await_health(200, "ok");
        rig.admin(&format!("ALTER QMGR STATUS({status})"));
        relay.await_health(503, "not connected");
    }
    relay.stop();
    assert_eq!(rig.depth("@A"), 2);
}

#[test]
fn a_call_that_hangs_ends_a_stop_with_1_and_nothing_is_lost() {
    let rig = Rig::new();
    rig.put_texts("@IN", &["x"]);
    rig.admin("FAIL CALLS('MQCMIT') HANG");
    let mut relay = rig.relay(&format!("drain_seconds = 1\n{TO_A}"));
    eventually("the commit", || rig.admin("DISPLAY FAULTS") == "0");
    relay.signal("TERM");
    assert_eq!(relay.exit_status(), 1);
    assert_eq!([rig.depth("@IN"), rig.depth("@A")], [1, 0]);
}
