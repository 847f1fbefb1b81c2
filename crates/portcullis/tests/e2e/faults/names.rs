//! Names that the API server passes on before it has checked them, and callers in many groups.

use serde_json::{Value as Json, json};

use super::abuse::*;
use super::{VALIDATE, denial};
use crate::support::*;

#[test]
fn long_ones_are_matched_like_any_other() {
    let refuses = cel("false", "it matches");
    let rule = |(name, field): (&str, &str)| {
        enforced(
            name,
            "Pod",
            &refuses,
            json!({"failurePolicy": "Ignore", "match": {field: [".*-team"]}}),
        )
    };
    let fields = [("group", "groupPatterns"), ("name", "namePatterns"), ("user", "userPatterns")];
    let (server, _folder) = serving(fields.map(rule).as_flattened());
    for length in [5000, 200_000] {
        let named = |ending: &str| {
            let name = "a".repeat(length) + ending;
            let mut request = review(&small_pod("shop", &name));
            let others = (0..length / 36).map(|number| format!("{number:036}"));
            let groups: Json = others.chain([ending.to_owned()]).collect();
            request["request"]["userInfo"] = json!({"username": name, "groups": groups});
            server.ask(VALIDATE, &request)
        };
        let all = ["[group] it matches", "[name] it matches", "[user] it matches"];
        assert_eq!(denial(&named("-team")), all);
        assert_eq!(named("-other"), json!({"uid": "review-1", "allowed": true}));
    }
}
