use super::*;

fn schema() -> Json {
    json!({"type": "object", "properties": {
        "tags": {"type": "array", "items": {"type": "string"}, "default": ["latest"]},
        "most": {"type": "integer"},
        "limits": {"type": "object", "additionalProperties": {"x-kubernetes-int-or-string": true}},
        "paths": {"type": "array", "items": {"type": "object", "properties": {
            "path": {"type": "string"}, "readOnly": {"type": "boolean"},
        }}},
        "deep": {"type": "object", "properties": {"a": {"type": "object"}}},
    }})
}

fn send(spec: &Json, fields: &[(&str, &str)]) -> Result<Json> {
    let mut body = form_urlencoded::Serializer::new(String::new());
    for (name, value) in fields {
        body.append_pair(&format!("spec.parameters.{name}"), value);
    }
    let sent = Params::parse(body.finish().as_bytes())?;
    let draft =
        Draft::new(json!({"metadata": {}, "spec": spec}), &parameter_fields(&schema()), &sent)?;
    draft.finished().map(|object| object["spec"].clone())
}

#[test]
fn each_control_gives_a_value_of_its_type() {
    let fields = [
        ("tags", " a \r\n\r\nb"),
        ("most", "3"),
        ("limits", ""),
        ("limits:key", "cpu"),
        ("limits:value", "2"),
        ("limits:key", "memory"),
        ("limits:value", "1Gi"),
        ("paths", ""),
        ("paths:path", "/a"),
        ("paths:readOnly", "false"),
        ("paths:path", ""),
        ("paths:readOnly", ""),
        ("deep:yaml", "a:\n  b: 1"),
    ];
    let parameters = json!({
        "tags": ["a", "b"], "most": 3, "limits": {"cpu": 2, "memory": "1Gi"},
        "paths": [{"path": "/a", "readOnly": false}], "deep": {"a": {"b": 1}},
    });
    assert_eq!(send(&json!({}), &fields).unwrap(), json!({"parameters": parameters}));
}

#[test]
fn what_was_not_changed_stays_as_it_was() {
    let spec = json!({"match": {"users": ["ada"]}, "parameters": {"most": 3}});
    assert_eq!(send(&spec, &[("tags", "latest"), ("most", "3"), ("paths", "")]).unwrap(), spec);
    assert_eq!(send(&spec, &[("most", "")]).unwrap(), json!({"match": {"users": ["ada"]}}));
}

#[test]
fn an_emptied_list_does_not_fall_back_to_its_default() {
    assert_eq!(send(&json!({}), &[("tags", "")]).unwrap(), json!({"parameters": {"tags": []}}));
}

#[test]
fn what_cannot_be_read_is_refused_by_its_field() {
    let twice = [("limits", ""), ("limits:key", "a"), ("limits:value", "1")].repeat(2);
    let error = send(&json!({}), &twice).unwrap_err();
    assert_eq!(error.message, "spec.parameters.limits[a]: the key \"a\" is given twice");
    let error = send(&json!({}), &[("deep:yaml", "a: 1\nb: c: d")]).unwrap_err();
    assert!(error.message.starts_with("spec.parameters.deep: line 2: "), "{error}");
}

#[test]
fn a_time_keeps_its_seconds_until_it_is_changed() {
    let fields = [Field::new("spec.at", "At", Widget::Time)];
    let object = json!({"metadata": {}, "spec": {"at": "2030-01-31T13:00:30+01:00"}});
    for (sent, expected) in [
        ("2030-01-31T12:00", object["spec"].clone()),
        ("2030-02-01T08:15", json!({"at": "2030-02-01T08:15:00Z"})),
        ("", json!({})),
    ] {
        let draft = Draft::new(object.clone(), &fields, &Params::default().with("spec.at", sent));
        assert_eq!(draft.unwrap().object["spec"], expected);
    }
}

#[test]
fn a_value_that_a_control_would_spoil_is_edited_as_yaml() {
    let lines = Widget::Lines(Scalar::Text);
    assert!(lines.fits(&json!(["a", "b c"])));
    for spoilt in [json!(["a\nb"]), json!([" a"]), json!([""]), json!([1]), json!("a")] {
        assert!(!lines.fits(&spoilt), "{spoilt}");
    }
    assert!(!Widget::Rows(vec![Column::text("a", "A")]).fits(&json!([{"a": "x", "b": "y"}])));
}
