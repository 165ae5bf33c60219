//! `trommel dead-letters`

use crate::rig::*;

pub const PICKY: &str = "[[subscription]]\nid = '@A'\nselector = 'Body.N > 0'\n";

#[test]
fn letters_are_counted_and_go_back_as_they_came() {
    let rig = Rig::new();
    let original = changed(letter("<N>1,5</N>"), |md| md.set_coded_char_set_id(819));
    rig.put("@IN", [original.clone(), original, letter("<N"), letter("<N>1</N>")]);
    rig.put_texts("@SMALL", &["full"; 2]);
    rig.put_texts("@DEAD", &["another program's"]);
    let mut relay =
        rig.relay(&format!("{PICKY}[[replication]]\nsource = '@IN'\ntargets = ['@SMALL']"));
    relay.await_finished(4);
    let listed = full(
        "      1  not a relay's
      1  MQRC_Q_FULL (2053) for @SMALL
      2  MQRC_SELECTION_NOT_AVAILABLE (2551) from @IN
      1  MQRC_CONTENT_ERROR (2554) from @IN\n",
    );
    assert_eq!(output_of(&mut rig.dead_letters(&["list"])), listed);

    // Three fail again at once, and the fourth's queue is still full.
    let again = rig.dead_letters(&["replay"]).output().unwrap();
    assert_eq!((again.status.code(), &*again.stdout), (Some(1), &b"3 dead letters replayed\n"[..]));
    relay.await_finished(7);
    assert_eq!(output_of(&mut rig.dead_letters(&["list"])), listed);
    relay.stop();

    rig.drain("@SMALL");
    output_of(&mut rig.dead_letters(&["replay", "--reason", "2053"]));
    output_of(&mut rig.dead_letters(&["replay", "--reason", "2551", "--limit", "1"]));
    assert_eq!(texts(&rig.drain("@SMALL")), ["<N>1</N>"]);
    let [(md, buffer)] = &rig.drain("@IN")[..] else { panic!("not one message") };
    assert_eq!((md.format(), md.coded_char_set_id()), (&b"MQSTR"[..], 819));
    assert_eq!((md.user_identifier(), &buffer[..]), (&b"alice"[..], &b"<N>1,5</N>"[..]));
    assert_eq!(rig.drain("@DEAD").len(), 3);
}
