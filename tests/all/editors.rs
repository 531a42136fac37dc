//! What editors need: mistakes past the first, the meaning of names, layout, and the protocol.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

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
fn a_hover_has_a_type_steps_or_examples() {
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

struct Editor(Child, BufReader<ChildStdout>);

impl Editor {
    fn start() -> Editor {
        let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let from = BufReader::new(server.stdout.take().unwrap());
        Editor(server, from)
    }

    fn new() -> Editor {
        let mut editor = Editor::start();
        editor.ask("initialize", json!({"capabilities": {}}));
        editor.send(json!({"method": "initialized", "params": {}}));
        editor
    }

    fn send(&mut self, message: Value) {
        let to = self.0.stdin.as_mut().unwrap();
        write!(to, "Content-Length: {}\r\n\r\n{message}", message.to_string().len()).unwrap()
    }

    fn next(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert!(self.1.read_line(&mut header).unwrap() > 0);
            }
            let length = header.trim().rsplit(' ').next().unwrap().parse().unwrap();
            let message = serde_json::from_reader(self.1.by_ref().take(length)).unwrap();
            if is_it(&message) {
                return message;
            }
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params}));
        self.next(|message| message["id"] == 1)
    }

    fn mistakes(&mut self, uri: &str) -> Value {
        self.next(|message| message["params"]["uri"] == uri)["params"]["diagnostics"].take()
    }

    fn open(&mut self, uri: &str, text: &str) -> Value {
        let document = json!({"uri": uri, "languageId": "specgen", "version": 1, "text": text});
        self.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}));
        self.mistakes(uri)
    }

    fn rename(&mut self, uri: &str, line: u32, character: u32, name: &str) -> Value {
        let position = json!({"line": line, "character": character});
        let params = json!({"textDocument": {"uri": uri}, "position": position, "newName": name});
        self.ask("textDocument/rename", params)
    }

    fn exit(mut self) -> Option<i32> {
        self.send(json!({"method": "exit"}));
        self.0.wait().unwrap().code()
    }
}

/// The line and the column at which each edit of `uri` ends.
fn ends(answer: &Value, uri: &str) -> Value {
    let edits = answer["result"]["changes"][uri].as_array().unwrap_or_else(|| panic!("{answer}"));
    edits
        .iter()
        .map(|edit| &edit["range"]["end"])
        .map(|end| json!([end["line"], end["character"]]))
        .collect()
}

#[test]
fn the_server_counts_columns_in_utf16_and_renames() {
    let mut editor = Editor::new();
    for uri in ["file:///a%20b.spec", "file:///[é] 100%.spec", "untitled:Untitled-1"] {
        let found = editor.open(uri, "start = \"😀\" word wrod;\r\nword = \"a\";");
        assert_eq!(found[0]["range"]["start"], json!({"line": 0, "character": 18}));
        assert_eq!(ends(&editor.rename(uri, 0, 14, "term"), uri), json!([[0, 17], [1, 4]]));
        assert_eq!(
            editor.rename(uri, 0, 14, "where")["error"]["message"],
            "`where` cannot be a name"
        );
    }
}

#[test]
fn a_rename_sees_each_file_as_it_is_now() {
    let (folder, mut editor) = (tempfile::tempdir().unwrap(), Editor::new());
    let root = folder.path().canonicalize().unwrap();
    let [main, library] =
        ["sub/main.spec", "lib.spec"].map(|name| format!("file://{}/{name}", root.display()));
    fs::create_dir(root.join("sub")).unwrap();
    fs::write(root.join("lib.spec"), "a = \"x\";").unwrap();
    assert_eq!(editor.open(&main, "use \"../lib.spec\";\nstart = a;"), json!([]));
    fs::write(root.join("lib.spec"), "\n a = \"x\";").unwrap();
    assert_eq!(ends(&editor.rename(&main, 1, 8, "z"), &library), json!([[1, 2]]));
    assert_eq!(editor.open(&library, "\n\n\na = \"x\";"), json!([]));
    for answer in [editor.rename(&main, 1, 8, "z"), editor.rename(&library, 3, 0, "z")] {
        assert_eq!(
            [ends(&answer, &library), ends(&answer, &main)],
            [json!([[3, 1]]), json!([[1, 9]])]
        );
    }
    editor.open(&library, "a = \"x\";\nb = a ) ;");
    assert_ne!(editor.mistakes(&main), json!([]));
    assert!(editor.rename(&main, 1, 8, "z")["error"].is_object());
}

#[test]
fn a_library_needs_no_start() {
    let mut editor = Editor::new();
    assert_eq!(editor.open("file:///lib.spec", "a = \"x\";"), json!([]));
    assert_eq!(editor.open("file:///lib.spec", "a = b;").as_array().unwrap().len(), 1);
    editor.open("file:///main.spec", "use \"lib.spec\"; start = a; b = \"x\";");
    assert_eq!(editor.mistakes("file:///lib.spec"), json!([]));
}

#[test]
fn the_server_keeps_to_its_life_cycle() {
    let mut editor = Editor::start();
    assert_eq!(editor.ask("shutdown", Value::Null)["error"]["code"], -32002);
    assert_eq!([editor.exit(), Editor::new().exit()], [Some(1); 2]);
    let mut editor = Editor::new();
    assert_eq!(editor.ask("shutdown", Value::Null).get("result"), Some(&Value::Null));
    assert_eq!(editor.rename("file:///a.spec", 0, 0, "a")["error"]["code"], -32600);
    assert_eq!(editor.exit(), Some(0));
}
