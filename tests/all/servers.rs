//! Schemas and APIs as servers read them.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use specgen::{Loader, Mode, Spec, Status};

use crate::schemas::{broken, documents, exact, load, load_files};
use crate::support::{options, run};

fn record(members: Value) -> Value {
    let names = Vec::from_iter(members.as_object().unwrap().keys().cloned());
    json!({"type": "object", "required": names, "properties": members})
}

fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn chosen(document: &Value, name: &str) -> Spec {
    load_files(&[("api.json", &document.to_string())], Loader::new().schema(name)).unwrap()
}

/// The operation `add` takes this body, and gives it back.
fn api(body: Value, schemas: Value) -> Value {
    let content = json!({"content": {"application/json": {"schema": body}}});
    let operation =
        json!({"operationId": "add", "requestBody": content, "responses": {"201": content}});
    json!({"openapi": "3.0.3", "paths": {"/things": {"post": operation}}, "components": {"schemas": schemas}})
}

fn accepts(spec: &Spec, document: Value) -> bool {
    broken(spec, &document.to_string()).is_empty()
}

fn valid(spec: &Spec) -> Vec<Value> {
    documents(spec, Mode::Valid, Some(60))
}

fn wide(count: usize) -> Spec {
    let members =
        Map::from_iter((0..count).map(|at| (format!("f{at}"), json!({"type": "integer"}))));
    load(&record(members.into()))
}

#[test]
fn many_required_members() {
    let found = documents(&wide(200), Mode::Valid, Some(3));
    assert!(found.iter().all(|own| own.as_object().unwrap().len() >= 200));
    let only = ["f3_type", "document_required_f39"];
    let found = run(&wide(40), options(Mode::Violate, |o| o.only = only.map(String::from).into()));
    assert_eq!(found.violated(), BTreeSet::from(only));
}

#[test]
fn items_that_an_array_must_contain() {
    let role = |name| json!({"contains": record(json!({"role": {"const": name}}))});
    let crew = load(&json!({
        "type": "array", "items": record(json!({"role": {"type": "string"}})), "allOf": [role("pilot"), role("cook")],
    }));
    for found in valid(&crew) {
        let roles = Vec::from_iter(found.as_array().unwrap().iter().map(|item| &item["role"]));
        assert!(roles.contains(&&json!("pilot")) && roles.contains(&&json!("cook")), "{found}");
    }
    assert_eq!(
        broken(&crew, r#"[{"role": "pilot"}, {"role": "cook"}, {"role": 1}]"#),
        ["role_type"]
    );
    assert_eq!(broken(&crew, r#"[{"role": "pilot"}]"#), ["document_part2_contains"]);
    let code = json!({"type": "string", "pattern": "^X-[0-9]{5}$"});
    exact(
        json!({"type": "array", "contains": code, "minContains": 2, "maxContains": 3}),
        &[r#"[1, "X-12345", "X-00000"]"#],
        &[r#"[1, "X-12345"]"#],
    );
}

#[test]
fn long_counts_in_patterns() {
    let text = |letter: &str, count| format!("\"{}\"", letter.repeat(count));
    for pattern in [r"^\p{L}{2,512}$", r"^(\p{L}[\p{L}\p{N}]{1,511})$"] {
        let schema = json!({"type": "string", "pattern": pattern});
        exact(
            schema,
            &[&text("é", 512), &text("a", 2)],
            &[&text("é", 513), &text("a", 1), &text("-", 3)],
        );
    }
    exact(
        json!({"type": "string", "pattern": "^[a-z]{1,2147483647}$"}),
        &["\"abc\""],
        &["\"\"", "\"A\""],
    );
    exact(json!({"type": "string", "pattern": r"-\p{L}{2,4000}"}), &["\"1-ab2\""], &["\"-a2\""]);
    let pair = load(&json!({"type": "string", "pattern": r"^[a-z]{1,90000} [0-9]{1,90000}$"}));
    assert!(pair.warnings().to_string().contains("left out"));
    assert!(valid(&pair).iter().all(|found| found.as_str().unwrap().matches(' ').count() == 1));
}

#[test]
fn a_pattern_that_is_left_out_is_blamed() {
    let spec = load(&json!({"type": "string", "pattern": r"^(a)\1$"}));
    let generator = spec.generator(options(Mode::Valid, |_| {})).unwrap();
    let error = generator.samples().next().unwrap().err().unwrap().to_string();
    assert!(error.contains("PATTERN_THAT_IS_LEFT_OUT"), "{error}");
}

#[test]
fn members_named_like_words_of_a_spec() {
    let schema = json!({"properties": {"true": false, "in": false, "match": {"type": "integer"}}});
    exact(schema, &[r#"{"match": 1}"#], &[r#"{"in": 1}"#, r#"{"true": 1}"#]);
}

#[test]
fn a_limit_past_the_size_limit_is_not_searched_for() {
    let spec = load(&json!({"type": "string", "maxLength": 2147483647}));
    let generator = spec.generator(options(Mode::Boundary, |_| {})).unwrap();
    let goals = generator.goals();
    let edge = goals.iter().find(|own| own.goal.contains("2147483647")).unwrap();
    assert!(
        edge.status == Status::Unknown
            && edge.reason.as_ref().unwrap().starts_with("it would pass")
    );
}

#[test]
fn formats_are_scored_by_their_standards() {
    let cases: [(&str, &[&str], &[&str]); 5] = [
        (
            "time",
            &["23:59:60Z", "15:59:60.5-08:00", "00:29:60+00:30"],
            &["22:59:60Z", "23:59:60+01:00"],
        ),
        ("date-time", &["1998-12-31t23:59:60z"], &["1998-12-31T23:58:60Z"]),
        ("email", &["a@b", "a@[10.0.0.1]", "a@[IPv6:::1]"], &["a@[x]", "a..b@c.d"]),
        (
            "uri",
            &["a:", "http://u@[::1]:8/a?b#c", "urn:a:b"],
            &["http://a/[b]", "http://a:b/", "//a"],
        ),
        ("uri-reference", &["", "../a:b", "//a"], &["1:b", "a#b#c"]),
    ];
    for (format, right, wrong) in cases {
        let spec = load(&json!({"type": "string", "format": format}));
        right.iter().for_each(|text| assert!(accepts(&spec, json!(text)), "{text}"));
        wrong.iter().for_each(|text| assert!(!accepts(&spec, json!(text)), "{text}"));
    }
}

#[test]
fn formats_are_generated_as_validators_take_them() {
    let text = |format| json!({"type": "string", "format": format});
    let spec =
        load(&record(json!({"at": text("date-time"), "mail": text("email"), "link": text("uri")})));
    for found in documents(&spec, Mode::Valid, Some(400)) {
        let [at, mail, link] = ["at", "mail", "link"].map(|name| found[name].as_str().unwrap());
        assert!(&at[17..19] != "60" && !at.starts_with('0') && !at.contains(['t', 'z']), "{at}");
        let domain = mail.split_once('@').unwrap().1;
        assert!(domain.contains('.') && !mail.contains(['[', '"']), "{mail}");
        assert!(
            link.contains("://") || link.starts_with("urn:") || link.starts_with("mailto:"),
            "{link}"
        );
    }
}

#[test]
fn requests_and_replies_leave_members_out() {
    let parts = json!({
        "Id": {"type": "integer", "readOnly": true},
        "User": {"allOf": [
            {"type": "object", "properties": {"id": named("Id"), "password": {"type": "string", "writeOnly": true}}},
            {"required": ["id", "password"]},
        ]},
    });
    let document = api(named("User"), parts);
    for (name, sent, withheld) in
        [("add", "password", "id"), ("POST /things 201", "id", "password")]
    {
        let spec = chosen(&document, name);
        assert!(
            valid(&spec).iter().all(|own| own.get(sent).is_some() && own.get(withheld).is_none())
        );
        assert_eq!(broken(&spec, r#"{"id": 1, "password": "x"}"#).len(), 1);
    }
    assert!(chosen(&document, "User").warnings().to_string().contains("`readOnly` counts only"));
}

#[test]
fn a_discriminator_names_its_branch() {
    let text = json!({"type": "string"});
    let choice = json!({
        "oneOf": [named("Disc"), named("Box")],
        "discriminator": {"propertyName": "form", "mapping": {"round": named("Disc")["$ref"]}},
    });
    let shapes =
        json!({"Disc": record(json!({"form": text, "radius": text})), "Box": {"type": "object"}});
    let spec = chosen(&api(choice, shapes), "add");
    let forms = BTreeSet::from_iter(valid(&spec).iter().map(|own| own["form"].to_string()));
    assert!(forms.iter().eq(["\"Box\"", "\"round\""]), "{forms:?}");
    assert!(accepts(&spec, json!({"form": "Disc", "radius": ""})));
    assert!(!accepts(&spec, json!({"form": "round"})) && !accepts(&spec, json!({"form": "x"})));
}

#[test]
fn a_discriminator_is_inherited() {
    let heir = |member: &str| json!({"allOf": [named("Pet"), {"required": [member]}]});
    let mut pet = json!({"type": "object", "discriminator": {"propertyName": "kind"}});
    for is_listed in [false, true] {
        if is_listed {
            pet["oneOf"] = json!([named("Cat"), named("Dog")]);
        }
        let document =
            api(named("Pet"), json!({"Pet": pet, "Cat": heir("purr"), "Dog": heir("bark")}));
        let spec = chosen(&document, "add");
        assert!(accepts(&spec, json!({"kind": "Cat", "purr": 1})));
        assert!(!accepts(&spec, json!({"kind": "Dog", "purr": 1})));
        assert!(valid(&spec).iter().any(|own| own["kind"] == "Dog" && own.get("bark").is_some()));
        assert!(valid(&chosen(&document, "Dog")).iter().all(|own| own["kind"] == "Dog"));
    }
}

#[test]
fn bodies_are_found_however_they_are_given() {
    let body = json!({"in": "body", "schema": record(json!({"folder": {"type": "string", "x-nullable": true}}))});
    let swagger = json!({
        "swagger": "2.0", "parameters": {"Note": body}, "paths": {"/notes": {"$ref": "#/x-notes"}},
        "x-notes": {"parameters": [{"$ref": "#/parameters/Note"}], "post": {}},
    });
    let spec = chosen(&swagger, "POST /notes");
    assert!(accepts(&spec, json!({"folder": null})) && !accepts(&spec, json!({})));

    let mut document = api(json!({}), json!({"Name": {"type": "string"}}));
    document["paths"]["/things"]["post"]["requestBody"]["content"] = json!({
        "*/*": {"schema": {"type": "null"}},
        "application/json; charset=utf-8": {"schema": {"id": "stray", "type": "array", "items": named("Name")}},
    });
    assert!(accepts(&chosen(&document, "add"), json!(["x"])));
}

#[test]
fn yaml_keys_and_tags() {
    let yaml = "properties:\n  1.10: {enum: [!!str 123, 0o17, !!int '4']}\n  007: true\n  null: true\n  \
        '<<': {<<: {type: integer}}\nadditionalProperties: false\n";
    let spec = load_files(&[("s.yaml", yaml)], Loader::new()).unwrap();
    for right in [
        json!({"1.10": "123", "007": 1, "null": 1}),
        json!({"1.10": 15}),
        json!({"1.10": 4, "<<": 1}),
    ] {
        assert!(accepts(&spec, right.clone()), "{right}");
    }
    assert!(
        [json!({"1.1": 15}), json!({"1.10": 123}), json!({"<<": ""})]
            .into_iter()
            .all(|own| !accepts(&spec, own))
    );
}

#[test]
fn a_reference_is_read_at_the_identifier_around_it() {
    for root in ["root.json", "https://example.com/a/root.json"] {
        let folder = tempfile::tempdir().unwrap();
        let schema = json!({"$id": root, "items": {"$id": "sub/", "items": {"$ref": "leaf.json"}}});
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        let files = [
            ("root.json", schema),
            ("leaf.json", json!(false)),
            ("sub/leaf.json", json!({"type": "null"})),
        ];
        for (name, schema) in files {
            std::fs::write(folder.path().join(name), schema.to_string()).unwrap();
        }
        let spec = Spec::load(folder.path().join("root.json")).unwrap();
        assert!(accepts(&spec, json!([[null]])) && !accepts(&spec, json!([[1]])));
    }
}

#[test]
fn an_embedded_schema_has_its_own_draft() {
    let old = json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": "old", "dependencies": {"a": ["b"]}});
    exact(json!({"items": old}), &[r#"[{"a": 1, "b": 1}]"#], &[r#"[{"a": 1}]"#]);
}

#[test]
fn small_numbers_are_compared_exactly() {
    let right = ["[1.2345678901234567e-15]", "[5e-324, 4e-324, 0]", "[[1e-40], [2e-40]]"];
    exact(json!({"uniqueItems": true}), &right, &["[1e-40, 0.1e-39]"]);
    exact(
        json!({"items": {"type": "number"}, "contains": {"exclusiveMinimum": 0}}),
        &["[1e-300]"],
        &["[-1e-300]"],
    );
}

#[test]
fn a_number_of_json_is_still_an_exact_one() {
    let spec = Spec::parse(
        "use std.json; fn small(n: exact) -> bool = n < 1;
        start = v:json_number where { require r: match v.value { Number(n) => small(n), _ => false }; };",
    )
    .unwrap();
    assert!(broken(&spec, "0.5").is_empty() && broken(&spec, "1.5") == ["r"]);
}

#[test]
fn other_json_is_no_schema() {
    let read = |document: Value| load_files(&[("s.json", &document.to_string())], Loader::new());
    for other in [
        json!({"name": "t", "rules": {}}),
        json!({"description": "d", "type": "module", "main": "a.js"}),
    ] {
        assert!(read(other).err().unwrap().to_string().contains("no JSON Schema"));
    }
    assert!(read(json!({"title": "anything"})).unwrap().warnings().is_empty());
    assert!(
        read(json!({"$defs": {"a": true}})).unwrap().warnings().to_string().contains("--schema")
    );
}
