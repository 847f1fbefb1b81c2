//! What a cached verification adds to a review.

use serde_json::json;

use crate::scaling::compare;
use crate::support::server::{Server, assert_denied};
use crate::support::signed_images::{Registry, key};
use crate::support::{own, stream, write};
use crate::workload::Review;

pub(crate) fn run() {
    let (registry, folder) = (Registry::with_signed_images(), tempfile::tempdir().unwrap());
    let parameters =
        json!({"registries": [registry.host], "authorities": [{"key": key(), "ignoreLog": true}]});
    // The same rule about another registry reads the names of the images, and verifies none.
    let [without, with] = ["registry.example", &registry.host].map(|host| {
        let mut parameters = parameters.clone();
        parameters["registries"] = json!([host]);
        let policies = [
            own("Policy", "images", &json!({"template": "signed-images"})),
            own("Rule", "images", &json!({"policy": "images", "parameters": parameters})),
        ];
        Server::start(&["-p", &write(folder.path(), &format!("{host}.json"), stream(&policies))])
    });
    let review = |names: &[&str]| {
        let mut json = Review::named("pod-allowed").json;
        for (place, name) in ["containers/0", "containers/1", "initContainers/0"].iter().zip(names)
        {
            let image = json.pointer_mut(&format!("/request/object/spec/{place}/image")).unwrap();
            *image = registry.pinned(name).into();
        }
        json
    };
    assert_denied(&with.ask("/validate", &review(&["bundle/unsigned"])), "has no signature");
    let signed = ["bundle/signed", "legacy/signed", "bundle/index"];
    for count in [1, 3] {
        let what = format!("a Pod, with 0 to {count} of its images verified");
        compare(&what, &Review::admitted(review(&signed[..count])), &without, &with);
    }
}
