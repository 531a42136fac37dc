//! JSON Schema and OpenAPI, imported.

use serde_json::{Value, json};
use specgen::{Error, Loader, Mode, Spec, Stage};

use crate::support::{options, run};

pub fn load_files(files: &[(&str, &str)], loader: Loader) -> Result<Spec, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    loader.load(folder.path().join(files[0].0))
}

pub fn load(schema: &Value) -> Spec {
    load_files(&[("s.json", &schema.to_string())], Loader::new()).unwrap()
}

pub fn broken(spec: &Spec, input: &str) -> Vec<String> {
    let score = spec.score(input.as_bytes()).unwrap();
    assert!(matches!(score.stage, Stage::Valid | Stage::Semantic), "{input}");
    score.violations.into_iter().map(|violation| violation.constraint).collect()
}

#[track_caller]
pub fn exact(schema: Value, valid: &[&str], invalid: &[&str]) {
    let spec = load(&schema);
    assert!(spec.warnings().is_empty(), "{}", spec.warnings());
    valid.iter().for_each(|input| assert_eq!(broken(&spec, input), [""; 0], "{input}"));
    invalid.iter().for_each(|input| assert!(!broken(&spec, input).is_empty(), "{input}"));
    assert_eq!(run(&spec, options(Mode::Valid, |o| o.count = Some(10))).samples.len(), 10);
}

pub fn documents(spec: &Spec, mode: Mode, count: Option<u64>) -> Vec<Value> {
    let samples = run(spec, options(mode, |o| o.count = count)).samples;
    samples.iter().map(|sample| serde_json::from_slice(&sample.bytes).unwrap()).collect()
}

fn person() -> Spec {
    load(&json!({
        "title": "person", "type": "object", "required": ["name", "age"], "additionalProperties": false,
        "properties": {
            "name": {"type": "string", "minLength": 2, "maxLength": 20, "examples": ["Ada", "X"]},
            "age": {"type": "integer", "minimum": 18, "exclusiveMaximum": 130},
            "born": {"format": "date", "type": "string"},
            "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": true, "maxItems": 4},
        },
    }))
}

#[test]
fn each_keyword_is_violated_alone() {
    let spec = person();
    let found = run(&spec, options(Mode::Violate, |_| {}));
    assert_eq!(found.violated(), spec.constraints().collect());
    assert_eq!(broken(&spec, r#"{"age": 17, "n\u0061me": "Bo"}"#), ["age_minimum"]);
    assert_eq!(broken(&spec, r#"{"age": 20}"#), ["person_required_name"]);
    assert_eq!(broken(&spec, r#"{"age": 2e1, "name": "😀", "x": 1}"#).len(), 2);
    assert_eq!(
        broken(&spec, r#"{"age": 20, "name": "Bo", "born": "2023-02-29"}"#),
        ["born_format"]
    );
}

#[test]
fn boundaries_hit_each_limit() {
    let found = documents(&person(), Mode::Boundary, None);
    let name_length = |doc: &Value| doc["name"].as_str().unwrap().chars().count();
    assert!([18, 129].iter().all(|age| found.iter().any(|doc| doc["age"] == *age)));
    assert!([2, 20].iter().all(|&length| found.iter().any(|doc| name_length(doc) == length)));
    assert!(found.iter().any(|doc| doc["tags"].as_array().is_some_and(|tags| tags.len() == 4)));
}

#[test]
fn optional_members_come_and_go_and_valid_examples_turn_up() {
    let found = documents(&person(), Mode::Valid, Some(300));
    let with_tags = found.iter().filter(|doc| doc.get("tags").is_some()).count();
    assert!((60..260).contains(&with_tags), "{with_tags}");
    assert!(found.iter().any(|doc| doc["name"] == "Ada"));
    assert!(found.iter().all(|doc| doc["name"] != "X"));
    let first = |doc: &Value| doc.as_object().unwrap().keys().next().cloned();
    assert_eq!(found.iter().map(first).collect::<std::collections::BTreeSet<_>>().len(), 4);
}

#[test]
fn numbers_are_exact() {
    exact(json!({"multipleOf": 0.01}), &["0.07", "19.99", "1e308", "\"x\""], &["0.075", "1e-40"]);
    exact(json!({"type": "integer"}), &["1.0", "-0", "1e2"], &["1.5", "true"]);
    let old = "http://json-schema.org/draft-04/schema#";
    let schema = json!({"$schema": old, "type": "integer", "minimum": 1, "exclusiveMinimum": true});
    exact(schema, &["2"], &["1", "2.0"]);
    exact(
        json!({"uniqueItems": true}),
        &["[1, true]"],
        &["[1, 1.0]", r#"[{"a":1,"b":2},{"b":2,"a":1}]"#],
    );
}

#[test]
fn patterns_are_read_as_ecmascript() {
    exact(json!({"pattern": "b+"}), &[r#""abc""#], &[r#""ac""#]);
    exact(
        json!({"pattern": r"^\d[\w-.]$|(^|,)x"}),
        &[r#""1-""#, r#""a,x!""#],
        &[r#""٣a""#, r#""ax""#],
    );
    exact(json!({"pattern": r"^(?!a)(?=.*\d).{2}$"}), &[r#""b1""#], &[r#""a1""#, r#""bb""#]);
}

#[test]
fn schemas_combine() {
    let cat = json!({"properties": {"kind": {"const": "cat"}, "lives": {"maximum": 9}}});
    let pets =
        json!({"type": "object", "required": ["kind"], "oneOf": [cat, {"required": ["bark"]}]});
    let both = r#"{"kind": "cat", "bark": 1}"#;
    exact(pets, &[r#"{"kind": "cat"}"#, r#"{"kind": 1, "bark": 1}"#], &[both, r#"{"kind": 1}"#]);
    let schema = json!({"if": cat, "then": {"required": ["lives"]}, "else": {"not": {"required": ["lives"]}}});
    exact(schema, &[r#"{"lives": 9}"#, r#"{"kind": 2}"#], &["{}", r#"{"lives": 10}"#]);
    let schema = json!({"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false});
    exact(schema, &[r#"{"a": 1}"#], &[r#"{"b": 1}"#]);
    let schema =
        json!({"prefixItems": [{"type": "null"}], "items": {"$ref": "#"}, "type": "array"});
    exact(schema, &["[null, [null, []]]"], &["[null, [1]]", "[[]]"]);
    exact(json!({"dependentRequired": {"a": ["b"]}}), &[r#"{"b": 1}"#], &[r#"{"a": 1}"#]);
}

#[test]
fn what_is_left_out_is_located() {
    for (schema, message) in [
        ("{\n\"pattern\": \"(a)\\\\1\"}", "back-reference"),
        ("{\n\"format\": \"colour\"}", "not known"),
        ("{\n\"minimum\": \"3\"}", "should be a number"),
        ("{\n\"dependencies\": {}}", "draft does not have it"),
        ("{\"not\":\n{\"format\": \"ipv4\"}}", "not checked"),
    ] {
        let warnings =
            load_files(&[("s.json", schema)], Loader::new()).unwrap().warnings().to_string();
        assert!(warnings.contains(message) && warnings.contains("s.json:2:"), "{warnings}");
    }
}

#[test]
fn a_broken_schema_is_located() {
    for (name, schema, message) in [
        ("s.json", "{\n\"$ref\": \"https://example.com/a.json\"}", "download it"),
        ("s.json", "{\n\"$ref\": \"#/nothing\"}", "there is nothing at"),
        ("s.json", "\n{\"allOf\": [{\"$ref\": \"#\"}]}", "refers to itself"),
        ("s.json", "{\n\"type\" 3}", "not JSON"),
        ("s.yaml", "a: 1\n b: 2", "not YAML"),
        ("s.json", "\n[]", "a schema is an object"),
    ] {
        let error = load_files(&[(name, schema)], Loader::new()).err().unwrap().to_string();
        assert!(error.contains(message) && error.contains(":2:"), "{error}");
    }
}

#[test]
fn an_api_has_its_schemas_chosen_by_name() {
    let api = "openapi: 3.0.3
paths:
  /pets:
    post:
      operationId: addPet
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Pet'}
components:
  schemas:
    Pet:
      type: object
      properties:
        tag: &text {type: string, nullable: true}
        nick: {<<: *text, maxLength: 2}
        id: {$ref: 'id.json'}
";
    let files = [("api.yaml", api), ("id.json", r#"{"type": "integer", "format": "int32"}"#)];
    for name in ["Pet", "addPet", "POST /pets"] {
        let spec = load_files(&files, Loader::new().schema(name)).unwrap();
        assert_eq!(broken(&spec, r#"{"tag": null, "nick": null, "id": 2147483647}"#), [""; 0]);
        assert_eq!(broken(&spec, r#"{"tag": 1, "nick": "abc", "id": 2147483648}"#).len(), 3);
    }
    let error = load_files(&files, Loader::new()).err().unwrap().to_string();
    assert!(error.contains("--schema") && error.contains("Pet, addPet, POST /pets"), "{error}");
}
