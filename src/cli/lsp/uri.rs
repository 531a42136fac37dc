//! URIs as editors spell them, and the paths that they name.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde_json::Value;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Editors leave `[` or `é` unescaped, which no [`Uri`] may have, and know a document only by their
/// own spelling. This holds that spelling for each strict one.
#[derive(Default)]
pub struct Spellings(HashMap<String, String>);

impl Spellings {
    /// Gives the document that `params` names a strict URI.
    pub fn make_strict(&mut self, params: &mut Value) {
        let Some(Value::String(uri)) = params.pointer_mut("/textDocument/uri") else { return };
        let Some(strict) = strict(uri) else { return };
        self.0.insert(strict.clone(), std::mem::replace(uri, strict));
    }

    /// Spells the URIs in an answer as the editor does.
    pub fn restore(&self, answer: &mut Value) {
        let spelled = |uri: &str| self.0.get(uri).map_or(uri, String::as_str).to_owned();
        match answer {
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(members) => {
                if let Some(Value::String(uri)) = members.get_mut("uri") {
                    *uri = spelled(uri);
                }
                if let Some(Value::Object(changes)) = members.get_mut("changes") {
                    let all = std::mem::take(changes).into_iter();
                    changes.extend(all.map(|(uri, edits)| (spelled(&uri), edits)));
                }
            }
            _ => {}
        }
    }
}

fn strict(uri: &str) -> Option<String> {
    let (scheme, rest) = uri.split_once(':')?;
    let bytes = Vec::from_iter(percent_decode_str(rest));
    Some(format!("{scheme}:{}", percent_encode(&bytes, ESCAPED)))
}

/// For a document that is no file, such as `untitled:1` or `git:/a.spec`, a path that no file has.
pub fn path(uri: &Uri) -> PathBuf {
    if !uri.as_str().starts_with("file:") {
        return uri.as_str().into();
    }
    OsStr::from_bytes(&Vec::from_iter(percent_decode_str(uri.path().as_str()))).into()
}

/// None for the name of a built-in file.
pub fn of_file(path: &Path) -> Option<Uri> {
    let path = match path.components().any(|part| part == Component::ParentDir) {
        _ if path.is_relative() => return None,
        true => path.canonicalize().ok()?,
        false => path.components().collect(),
    };
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).parse().ok()
}
