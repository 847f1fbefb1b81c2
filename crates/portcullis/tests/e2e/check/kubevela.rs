//! vela-core's own paths, and places in templates.

use crate::support::server::{Server, assert_denied};
use crate::support::*;

#[test]
fn each_path_does_its_guards_work() {
    let (server, cases) = (Server::start(&[]), case::all());
    let ask = |verb: &str, name: &str| {
        let object = cases.iter().find(|case| case.name() == name).unwrap().subject();
        let kind = object["kind"].as_str().unwrap().to_lowercase();
        server.ask(&format!("/{verb}-core-oam-dev-v1beta1-{kind}s"), &review(object))
    };
    for (name, reason) in [
        ("vela-cue-syntax", "template: line 1, column 16"),
        ("vela-cue-names", "did you mean `parameter`?"),
        ("vela-policy-template", "a policy can import only"),
        ("vela-step-is-compiled", "`paramter` is not declared"),
        ("vela-app-timeouts", "must be a duration"),
        ("vela-identity-forged", "may not impersonate"),
    ] {
        assert_denied(&ask("validating", name), reason);
    }
    for name in ["vela-app-step-names", "vela-definition-fills-type"] {
        let answer = ask("mutating", name);
        assert!(answer["allowed"] == true && answer["patch"].is_string(), "{name}: {answer}");
    }
}

#[test]
fn check_points_into_the_manifest() {
    let manifest = "\
apiVersion: core.oam.dev/v1beta1
kind: TraitDefinition
metadata: {name: tuner}
spec:
  schematic:
    cue:
      template: |
        patch: {
        \ta: [1] + [contxt]
        \tb: parameter.imgae
        }
        parameter: image: string
";
    for manifest in [manifest.to_owned(), manifest.replace('\n', "\r\n")] {
        let said = check(manifest, &[]).stdout;
        for (words, place) in [("line 2, column 12: `contxt`", ":9:20"), ("`imgae`", ":10:23")] {
            let next = said.lines().skip_while(|line| !line.contains(words)).nth(1);
            assert!(next.is_some_and(|line| line.ends_with(place)), "{said}");
        }
    }
}
