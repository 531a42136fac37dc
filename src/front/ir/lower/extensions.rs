//! `rule |= alternative;`

use crate::ir::load::File;
use crate::syntax::ast::{Item, Rule, Type};
use crate::syntax::{Diagnostic, did_you_mean};

/// Moves the alternatives of each extension to the end of its rule, those of the root file last.
pub fn apply(files: &mut [File]) -> Vec<Diagnostic> {
    let is_extension = |item: &mut Item| matches!(item, Item::Rule(rule) if rule.extends);
    let extensions =
        files.iter_mut().rev().flat_map(|file| file.items.extract_if(.., is_extension));
    let extensions = Vec::from_iter(extensions.filter_map(|item| match item {
        Item::Rule(rule) => Some(rule),
        _ => None,
    }));
    extensions.into_iter().filter_map(|extension| extend(files, extension).err()).collect()
}

fn extend(files: &mut [File], extension: Rule) -> Result<(), Diagnostic> {
    let mut rules = Vec::new();
    for file in files {
        for item in &mut file.items {
            rules.extend(if let Item::Rule(rule) = item {
                Some((file.standard, rule))
            } else {
                None
            });
        }
    }
    let name = &extension.name;
    let near = did_you_mean(&name.text, rules.iter().map(|own| own.1.name.text.as_str()));
    // A rule of the user's own shadows one of the standard library.
    let found =
        rules.into_iter().filter(|own| own.1.name.text == name.text).min_by_key(|own| own.0);
    let Some((_, rule)) = found else {
        let message = format!("no rule named `{}` to add to", name.text);
        let help = near.unwrap_or_else(|| "a new rule is defined with `=`".to_owned());
        return Err(Diagnostic::error(name.span, message).with_help(help));
    };
    let [ours, theirs] = [&extension.params, &rule.params].map(|params| {
        let params = params.iter().map(|(name, ty)| format!("{}: {}", name.text, written(ty)));
        Vec::from_iter(params).join(", ")
    });
    if ours != theirs {
        let head = if theirs.is_empty() { theirs } else { format!("[{theirs}]") };
        let message = format!("`{}` is defined with other parameters", name.text);
        let help = format!("write `{}{head} |= ...`", name.text);
        return Err(Diagnostic::error(name.span, message).with_help(help));
    }
    rule.hint = extension.hint.or(rule.hint.take());
    rule.alts.extend(extension.alts);
    Ok(())
}

fn written(ty: &Type) -> String {
    match ty {
        Type::Named(name) => name.text.clone(),
        Type::List(item) => format!("[{}]", written(item)),
        Type::Names(value) => format!("names({})", written(value)),
        Type::Unit => "()".to_owned(),
    }
}
