//! Values as a person reads them.

use super::Machine;
use crate::ir::Value;
use crate::syntax::printable;

const MOST_BYTES: usize = 60;
const MOST_ITEMS: usize = 8;
const MOST_DEPTH: usize = 5;

impl Machine<'_> {
    /// One short line, safe for a terminal.
    pub fn show(&self, value: Value) -> String {
        self.show_within(value, MOST_DEPTH)
    }

    fn show_within(&self, value: Value, depth: usize) -> String {
        let list = |items: &[Value]| {
            let shown = items
                .iter()
                .take(if depth == 0 { 0 } else { MOST_ITEMS })
                .map(|&item| self.show_within(item, depth - 1));
            let mut shown: Vec<String> = shown.collect();
            shown.extend((shown.len() < items.len()).then(|| "...".to_owned()));
            shown.join(", ")
        };
        match value {
            Value::Int(n) => n.to_string(),
            Value::Big(_) => {
                let digits = self.heap.big(value).unwrap_or_default().to_string();
                if digits.len() > MOST_BYTES {
                    format!("{}... ({} digits)", &digits[..20], digits.len())
                } else {
                    digits
                }
            }
            Value::Bool(b) => b.to_string(),
            Value::Text(_) | Value::Node(_) => {
                let bytes = self.bytes_of(value).unwrap_or_default();
                let (first, more) = bytes.split_at(bytes.len().min(MOST_BYTES));
                let text = match bytes.contains(&0) || str::from_utf8(bytes).is_err() {
                    true => format!("b\"{}\"", first.escape_ascii()),
                    false => format!("\"{}\"", printable(first).replace('\n', "\\n")),
                };
                text + if more.is_empty() { "" } else { "..." }
            }
            Value::List(items) => format!("[{}]", list(self.heap.items(items))),
            Value::Data(variant, 0) => self.program.variants[variant as usize].name.clone(),
            Value::Data(variant, fields) => format!(
                "{}({})",
                self.program.variants[variant as usize].name,
                list(self.heap.items(fields))
            ),
            Value::Names(state, local) => {
                let keys: Vec<Value> = self
                    .heap
                    .bindings
                    .visible(state, local)
                    .map(|entry| entry.0)
                    .take(MOST_ITEMS + 1)
                    .collect();
                format!("{{{}}}", list(&keys))
            }
            Value::Excused => "none".to_owned(),
            _ => "undefined".to_owned(),
        }
    }
}
