//! What a library does for every loader.

use super::*;

/// Makes a rule named by each Till's `word`, and refuses the word `bad`.
struct Words;

impl Loader for Words {
    fn owns(&self, kind: &Gvk) -> bool {
        *kind == gvk()
    }

    fn resources(&self) -> Vec<Resource> {
        Vec::new()
    }

    fn load(&self, objects: &[PolicyObject], _: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        for object in objects {
            let read = loaded.read(object, |root, findings| {
                if root.get("word").text() == "bad" {
                    findings.refuse(&root.get("word"), "is bad");
                }
                Some(Rule { name: root.get("word").text().into(), ..rule(refuses) })
            });
            loaded.rules.extend(read);
        }
        loaded
    }
}

fn word(uid: &str, word: &str) -> PolicyObject {
    let document = Document::from(json!({"metadata": {"name": "a", "uid": uid}, "word": word}));
    PolicyObject { gvk: gvk(), document: document.into() }
}

#[test]
fn a_broken_edit_keeps_the_last_good_version_of_that_very_object() {
    let (library, discovery) = (Library::new(vec![Arc::new(Words)]), Discovery::default());
    let load = |object| {
        let edition = library.load(vec![object], &discovery);
        let Standing { remarks, is_superseded, .. } = &edition.standings[0];
        let names: Vec<_> = edition.rules.iter().map(|rule| rule.name.as_str()).collect();
        (names.concat(), remarks.faults.len(), *is_superseded)
    };
    assert_eq!(load(word("1", "first")), ("first".into(), 0, false));
    library.try_out(vec![word("1", "draft")], &discovery);
    assert!(
        library
            .check(&word("1", "checked"), &PolicyObjects::default(), &discovery)
            .0
            .faults
            .is_empty()
    );
    for _ in 0..2 {
        assert_eq!(load(word("1", "bad")), ("first".into(), 1, true));
    }
    assert_eq!(load(word("2", "bad")), (String::new(), 1, false));
}
