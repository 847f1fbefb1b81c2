//! ConfigMaps and Secrets. No message quotes a value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use portcullis_value::Value;
use serde_json::value::RawValue;

use crate::field::Field;
use crate::immutable::RECREATE;
use crate::syntax;

const MAX_DATA_BYTES: usize = 1 << 20;

pub(crate) fn config_map(map: Field<'_>, old: Option<Value<'_>>) {
    let (texts, binaries) = (map.get("data"), map.get("binaryData"));
    texts.keys_are(syntax::data_key);
    for (key, value) in binaries.keys_are(syntax::data_key).entries() {
        value.refuse_if(texts.has(key), "is in data too; remove one of them");
    }
    let size = texts.entries().map(|(_, value)| value.text().len()).sum::<usize>();
    limit_size(if size > 0 { texts } else { binaries }, size + decoded_bytes(binaries));
    if let Some(old) = old {
        stays_immutable(map, old, &["data", "binaryData"]);
    }
}

pub(crate) fn secret(secret: Field<'_>, old: Option<Value<'_>>) {
    let data = secret.get("data").keys_are(syntax::data_key);
    limit_size(data, decoded_bytes(data));
    let is_readable = !secret.write().is_encrypted;
    let needed = |key| {
        data.get(key).refuse_if(data.find(key).is_none(), "is required in a Secret of this type")
    };
    match secret.get("type").text() {
        "kubernetes.io/tls" => {
            needed("tls.crt");
            needed("tls.key");
        }
        "kubernetes.io/dockercfg" => json_object(needed(".dockercfg"), is_readable),
        "kubernetes.io/dockerconfigjson" => json_object(needed(".dockerconfigjson"), is_readable),
        "kubernetes.io/ssh-auth" => {
            let key = needed("ssh-privatekey");
            key.refuse_if(is_readable && key.is_blank(), "must not be empty");
        }
        "kubernetes.io/basic-auth" if data.find("username").or(data.find("password")).is_none() => {
            data.refuse("needs username or password in a Secret of this type");
        }
        "kubernetes.io/service-account-token" => {
            let account = ["metadata", "annotations", "kubernetes.io/service-account.name"];
            secret.at(&account).required_if(true, "in a Secret of this type");
        }
        _ => {}
    }
    if let Some(old) = old {
        secret.keeps(old, &["type"]);
        stays_immutable(secret, old, if is_readable { &["data"] } else { &[] });
    }
}

fn json_object(entry: Field<'_>, is_readable: bool) {
    let Ok(bytes) = BASE64_STANDARD.decode(entry.text()) else { return };
    // Go takes strings that are no Unicode, so they are not decoded here.
    let text = String::from_utf8_lossy(&bytes);
    let parsed = serde_json::from_str::<&RawValue>(&text).map(RawValue::get);
    let is_object = parsed.is_ok_and(|json| json.starts_with('{') || json == "null");
    entry.refuse_if(is_readable && !is_object, "must hold a JSON object");
}

fn decoded_bytes(map: Field<'_>) -> usize {
    map.entries().map(|(_, value)| value.text().trim_end_matches('=').len() * 3 / 4).sum()
}

fn limit_size(data: Field<'_>, size: usize) {
    let problem = format_args!("has {size} bytes, and may have {MAX_DATA_BYTES}; split the object");
    data.refuse_if(size > MAX_DATA_BYTES, problem);
}

fn stays_immutable<'a>(object: Field<'a>, old: Value<'_>, maps: &[&'a str]) {
    if old.get("immutable").is_true() {
        object.keeps(old, &["immutable"]);
        for changed in maps.iter().filter_map(|map| object.get(map).change_from(old.get(map))) {
            changed.refuse(format_args!(
                "the stored object has `immutable: true`, so this {RECREATE}"
            ));
        }
    }
}
