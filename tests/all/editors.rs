//! What editors need: mistakes past the first, the meaning of names, layout, and the protocol.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use specgen::{Error, Outline, Spec};

use crate::support::in_repository;

fn mistakes(text: &str) -> Vec<&str> {
    let Err(Error::Spec(found)) = Spec::parse(text) else { panic!("{text} has no mistake") };
    found.messages().map(|message| &text[message.place.range]).collect()
}

#[test]
fn checking_goes_on_past_a_mistake() {
    assert_eq!(mistakes("start = wrod broken;\nbroken = ( ;"), ["wrod", ";"]);
    assert_eq!(mistakes("start = 'a' wrod;\nb = ) ;"), ["'a'", "wrod", ")"]);
    assert_eq!(mistakes("start = wrod;\nb = (\"x\""), ["wrod", ""]);
}

const SPEC: &str = r#"start = n:number item* where { require sized: int(n) < limit(3); };
item = n:number where { let size = [n for n in [int(n)]]; };
number = r"[0-9]";
fn limit(n: int) -> int = n;
"#;

#[test]
fn a_name_is_told_from_others_that_are_spelled_alike() {
    let outline = Outline::new("a.spec", SPEC);
    let count = |at: &str| outline.mentions(SPEC.find(at).unwrap()).len();
    assert_eq!(
        ["n:number item", "n for n", "n: int", "number =", "limit(3)"].map(count),
        [2, 2, 2, 3, 2]
    );
    let names = outline.names(SPEC.find("int(n) <").unwrap());
    assert!(names.contains(&("n", "attribute")) && !names.contains(&("size", "attribute")));
}

#[test]
fn a_hover_has_a_type_a_tactic_or_examples() {
    let outline = Outline::new("a.spec", SPEC);
    for (at, said) in
        [("size =", "Type: `[int]`"), ("sized", "constructed"), ("item*", "Examples:")]
    {
        let hover = outline.describe(SPEC.find(at).unwrap()).unwrap().0;
        assert!(hover.contains(said), "{hover}");
    }
}

#[test]
fn layout_keeps_comments_and_meaning() {
    let messy = "// a\n\n\n\nstart=x : item * (\",\"item) {1, 2}where{ // b\nrequire  r :count( x )>-1 /* c */;\n} ;\nitem=\"a\"\n|\"b\";";
    let tidy = "// a\n\nstart = x:item* (\",\" item){1,2} where { // b\n    require r: count(x) > -1 /* c */ ;\n};\nitem = \"a\"\n    | \"b\";\n";
    assert_eq!(specgen::format("a", messy).unwrap(), tidy);
    assert!(specgen::format("a", "start = (;").is_err());
}

#[test]
fn the_specs_in_the_repository_are_tidy() {
    let folders = ["specs", "stdlib", "examples"].map(in_repository);
    let done = Command::new(env!("CARGO_BIN_EXE_specgen"))
        .args(["fmt", "--check"])
        .args(folders)
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stdout));
}

#[test]
fn fmt_rewrites_only_what_parses() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.spec");
    let fmt = |flags: &[&str]| {
        Command::new(env!("CARGO_BIN_EXE_specgen"))
            .arg("fmt")
            .args(flags)
            .arg(&file)
            .output()
            .unwrap()
            .status
            .code()
    };
    for (before, codes, after) in [("a=b;", [1, 0], "a = b;\n"), ("a=(;", [2, 2], "a=(;")] {
        fs::write(&file, before).unwrap();
        assert_eq!([fmt(&["--check"]), fmt(&[])], codes.map(Some));
        assert_eq!(fs::read_to_string(&file).unwrap(), after);
    }
}

#[test]
fn the_server_counts_columns_in_utf16_and_renames() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_specgen"));
    let mut server =
        server.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut to, mut from) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut send = |message: Value| {
        write!(to, "Content-Length: {}\r\n\r\n{message}", message.to_string().len()).unwrap()
    };
    let document = json!({"uri": "file:///a%20b.spec", "languageId": "specgen", "version": 1, "text": "start = \"😀\" word wrod;\r\nword = \"a\";"});
    let rename = |id: u32, name: &str| {
        json!({"id": id, "method": "textDocument/rename", "params": {
        "textDocument": document, "position": {"line": 0, "character": 14}, "newName": name}})
    };
    send(json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}));
    send(json!({"method": "initialized", "params": {}}));
    send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}));
    send(rename(2, "term"));
    send(rename(3, "where"));
    send(json!({"id": 4, "method": "shutdown"}));
    send(json!({"method": "exit"}));
    let answers: [Value; 4] = std::array::from_fn(|_| {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(from.read_line(&mut header).unwrap() > 0);
        }
        let length = header.trim().rsplit(' ').next().unwrap().parse().unwrap();
        serde_json::from_reader(from.by_ref().take(length)).unwrap()
    });
    assert_eq!(
        answers[1]["params"]["diagnostics"][0]["range"]["start"],
        json!({"line": 0, "character": 18})
    );
    let edits = answers[2]["result"]["changes"]["file:///a%20b.spec"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(edits.iter().map(|edit| &edit["range"]["end"]["character"])),
        [17, 4]
    );
    assert_eq!(answers[3]["error"]["message"], "`where` cannot be a name");
    assert!(server.wait().unwrap().success());
}
