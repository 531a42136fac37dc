//! How the files of an ANTLR grammar refer to each other.

use super::{balanced, eat, word};
use crate::cursor::Cursor;

/// What a file says before its first rule.
#[derive(Default)]
struct Header<'t> {
    name: &'t str,
    imports: Vec<&'t str>,
    /// The lexer that `tokenVocab` names.
    vocabulary: Option<&'t str>,
}

/// The files of the grammars that `import` and `tokenVocab` name.
pub fn uses(cursor: Cursor<'_>) -> Vec<String> {
    let Header { imports, vocabulary, .. } = header(cursor);
    vocabulary.iter().chain(&imports).map(|name| format!("{name}.g4")).collect()
}

/// Each grammar that no other imports, followed by all that it does, in the order of precedence.
pub fn families<'t>(files: &[Cursor<'t>]) -> Vec<Vec<Cursor<'t>>> {
    let headers: Vec<Header<'_>> = files.iter().map(|&file| header(file)).collect();
    let imports = |by: usize| {
        let find = |name: &&str| headers.iter().position(|header| header.name == *name);
        headers[by].imports.iter().filter_map(find).filter(move |&imported| imported != by)
    };
    let imported: Vec<usize> = (0..files.len()).flat_map(imports).collect();
    let mut roots: Vec<usize> = (0..files.len()).collect();
    // An imported grammar is left to be a root only in a cycle.
    roots.sort_by_key(|root| imported.contains(root));
    let mut seen = vec![false; files.len()];
    let family = |root: usize| {
        let (mut members, mut stack) = (Vec::new(), vec![root]);
        while let Some(next) = stack.pop() {
            if !std::mem::replace(&mut seen[next], true) {
                members.push(files[next]);
                stack.extend(imports(next).rev());
            }
        }
        members
    };
    roots.into_iter().map(family).collect()
}

fn header(mut cursor: Cursor<'_>) -> Header<'_> {
    let (cursor, mut header) = (&mut cursor, Header::default());
    loop {
        match word(cursor) {
            "grammar" => header.name = word(cursor),
            "tokenVocab" if eat(cursor, "=") => {
                eat(cursor, "'");
                header.vocabulary = Some(word(cursor));
            }
            "import" => loop {
                let name = word(cursor);
                header.imports.push(if eat(cursor, "=") { word(cursor) } else { name });
                if !eat(cursor, ",") {
                    break;
                }
            },
            "" if cursor.eat("@") => {
                cursor.take_while(|c| c != '{');
                let _ = cursor.expect("{").and_then(|()| balanced(cursor, '{', '}'));
            }
            "" if cursor.bump().is_none_or(|c| c == ':') => return header,
            _ => {}
        }
    }
}
