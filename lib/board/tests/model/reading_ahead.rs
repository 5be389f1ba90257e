//! A hint to read ahead changes no answer, on either database.

use super::*;

#[test]
fn each_query_gets_its_own_rows_and_sees_the_changes_before_it() {
    let reason = |tx: &Tx, profile| tx.pause(profile).unwrap().reason;
    let pause = |tx: &Tx, profile: &str, why: &str| {
        rules::pause::pause(tx, Some(profile), Some(why.into()), &Actor::person("user"))
    };
    let test = |tx: &Tx| {
        pause(tx, "a", "first")?;
        tx.read_ahead(|| ["a", "b", "c", "c"].map(|profile| reason(tx, profile)));
        assert_eq!(reason(tx, "b"), None);
        assert_eq!(reason(tx, "a").as_deref(), Some("first"));

        tx.read_ahead(|| tx.pauses());
        pause(tx, "c", "second")?;
        assert_eq!(reason(tx, "c").as_deref(), Some("second"));
        assert_eq!(tx.pauses()?.len(), 2);
        Ok(())
    };
    Model::new(0).board.write(test).unwrap();
}
