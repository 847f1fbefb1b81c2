//! ExceptionRequests on the standalone store.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::client::{named, pod};
use super::{start, submit};

#[test]
fn a_request_is_declined_approved_and_had_by_self_service() {
    let (server, api) = start(&[]);
    let offer = json!({"selfService": {"maxDuration": "1h", "until": "2999-01-01T00:00:00Z"}});
    api.enforce("no-latest", &json!({"template": "image-tags"}), &offer);
    let passes =
        |namespace| submit(&server, &pod(namespace, "cart", "a:latest"))["allowed"] == true;
    let mut spec = json!({
        "rules": [{"name": "no-latest"}], "match": {"names": ["cart"]}, "reason": "We are moving.",
        "expiresAt": "2998-01-01T00:00:00Z",
    });
    let (requests, cart) =
        ("namespaces/shop/exceptionrequests", "namespaces/shop/exceptionrequests/cart");
    assert_eq!(api.create(requests, "cart", &spec)["status"]["state"], "Requested");
    let digest = api.get(&format!("{cart}/review")).ok()["digest"].take();
    let answer = |step, body| api.post(&format!("{cart}/{step}"), &body);
    answer("approve", json!({})).refused(400, "digest");
    answer("decline", json!({"digest": digest})).refused(400, "must tell the team why");

    api.create(
        "exceptions",
        "shop.cart",
        &json!({"rules": [{"name": "a"}], "match": {"names": ["a"]}, "reason": "a"}),
    );
    answer("approve", json!({"digest": digest})).refused(409, "is for something else");
    api.delete("exceptions/shop.cart").ok();
    for (step, state, stored) in [
        ("decline", "Declined", "shop.cart.declined"),
        ("approve", "Active", "shop.cart"),
        ("decline", "Declined", "shop.cart.declined"),
    ] {
        let request = answer(step, json!({"digest": digest, "reason": "No."})).ok();
        assert_eq!(request["status"]["state"], state);
        assert_eq!(api.ids("exceptions"), [stored]);
        assert_eq!((passes("shop"), passes("bank")), (step == "approve", false));
    }

    let soon = SystemTime::now() + Duration::from_secs(1800);
    spec["expiresAt"] = humantime::format_rfc3339_seconds(soon).to_string().into();
    assert_eq!(api.send("PUT", cart, &named("cart", &spec)).ok()["status"]["state"], "Active");
    assert_eq!((passes("shop"), passes("bank")), (true, false));

    spec["approver"] = "someone else".into();
    assert_eq!(api.create("exceptions", "by-hand", &spec)["spec"]["approver"], "admin");
}
