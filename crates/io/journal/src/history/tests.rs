use super::*;

fn object(uid: &str, version: u64, text: &str) -> Document {
    let metadata = json!({"name": "a", "uid": uid, "resourceVersion": version.to_string()});
    json!({"metadata": metadata, "spec": {"text": text}, "status": {"seen": version}}).into()
}

fn seen(version: u64, text: &str, authors: &[&str]) -> Sighting {
    let authors = authors.iter().map(ToString::to_string).collect();
    Sighting::stored(object("u", version, text).root(), version == 1).by(authors)
}

fn story(history: &History) -> String {
    let tell = |change: Modification| {
        let (author, late) = (change.author.unwrap_or("?".into()), ["", " late"]);
        let late = late[usize::from(change.late)];
        format!("{} {} {author}{late}", change.revision, change.operation.as_str())
    };
    Vec::from_iter(history.changes().into_iter().rev().map(tell)).join(", ")
}

#[test]
fn replicas_agree_whatever_each_has_seen() {
    let other = || Sighting::stored(object("v", 9, "a").root(), false).late();
    for (sightings, expected) in [
        (
            vec![seen(1, "a", &[]), seen(2, "b", &[]), seen(1, "a", &["ann"])],
            "1 created ann, 2 updated ?",
        ),
        (
            vec![seen(1, "a", &["ann"]), seen(1, "a", &["ann"]), seen(2, "a", &["bob"])],
            "1 created ann",
        ),
        (
            vec![seen(1, "a", &["ann"]), seen(1, "a", &["bob"]), seen(1, "a", &["ann"])],
            "1 created ?",
        ),
        (
            vec![seen(1, "a", &[]), seen(5, "b", &[]).late(), seen(4, "b", &["bob"])],
            "1 created ?, 2 updated bob",
        ),
        (
            vec![seen(1, "a", &[]), seen(5, "b", &[]).late(), seen(4, "c", &["bob"])],
            "1 created ?, 2 updated ? late",
        ),
        (
            vec![seen(1, "a", &[]), seen(5, "b", &[]), seen(4, "b", &["bob"])],
            "1 created ?, 2 updated ?",
        ),
        (
            vec![seen(1, "a", &["ann"]), other()],
            "1 created ann, 2 deleted ? late, 3 created ? late",
        ),
        (vec![other()], "1 found ? late"),
        (vec![Sighting::deleted(object("u", 3, "a").root())], ""),
    ] {
        let mut history = History::default();
        sightings.into_iter().for_each(|sighting| _ = history.add(sighting));
        assert_eq!(story(&history), expected);
    }
}

#[test]
fn a_history_from_another_cluster_goes_on() {
    let mut history = History::default();
    history.add(seen(900, "a", &[]).late());
    history.forget_versions_after(7);
    assert!(history.add(seen(8, "b", &["ann"])));
    assert_eq!(story(&history), "1 found ? late, 2 updated ann");
}

#[test]
fn it_is_bounded_in_number_and_in_bytes() {
    let mut history = History::default();
    (1..=50).for_each(|version| _ = history.add(seen(version, &version.to_string(), &[])));
    let changes = history.changes();
    assert_eq!((changes.len(), changes[19].revision, changes[19].undoable), (20, 31, true));
    assert_eq!(history.undo(Some(30)).err().unwrap(), "no revision 30 is kept");

    (51..=60).for_each(|n| _ = history.add(seen(n, &n.to_string().repeat(120_000), &[])));
    assert!(history.to_json().to_string().len() <= MAX_BYTES && history.changes().len() == 2);
    history.add(seen(61, &"x".repeat(MAX_BYTES), &[]));
    assert!(matches!(history.undo(None), Ok(Undo::Store(_))));
    history.add(seen(62, "small", &[]));
    assert!(history.undo(None).err().unwrap().ends_with("was too large to keep"));
}
