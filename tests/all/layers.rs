//! No modules under `src/` import each other in a circle. A module counts together with all below
//! it, and may use what its ancestors define themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::UseTree;
use syn::visit::{self, Visit};

use crate::support::in_repository;

/// A module or an item, from `src` down.
type Address = Vec<String>;
type Graph = BTreeMap<Address, BTreeSet<Address>>;

#[derive(Default)]
struct Module {
    /// How much of its address is that of its crate.
    root: usize,
    paths: Vec<Vec<String>>,
    imports: BTreeMap<String, Vec<String>>,
}

impl Module {
    fn import(&mut self, mut path: Vec<String>, tree: &UseTree) {
        let (own, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(name) => (&name.ident, &name.rename),
        };
        path.push(own.to_string());
        self.imports.insert(alias.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn read(folder: &Path, address: Address, root: usize, modules: &mut BTreeMap<Address, Module>) {
    let is_crate = ["lib.rs", "main.rs"].iter().any(|name| folder.join(name).exists());
    let root = if is_crate { address.len() } else { root };
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, mut address) = (entry.path(), address.clone());
        let name = path.file_stem().unwrap().to_str().unwrap();
        address.extend((!["lib", "main", "mod"].contains(&name)).then(|| name.to_owned()));
        if entry.file_type().unwrap().is_dir() {
            read(&path, address, root, modules);
        } else if path.extension().is_some_and(|own| own == "rs") {
            let mut module = Module { root, ..Module::default() };
            module.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            modules.insert(address, module);
        }
    }
}

/// The module that defines what a path names, unless that is in another crate.
fn definer(
    modules: &BTreeMap<Address, Module>,
    from: &Address,
    path: &[String],
) -> Option<Address> {
    let mut at = from.clone();
    for (index, step) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(step)].concat();
        match step.as_str() {
            "crate" => at.truncate(modules[from].root),
            "super" => _ = at.pop(),
            "self" => {}
            _ if modules.get(&child).is_some_and(|own| own.root == modules[from].root) => {
                at = child
            }
            _ if index == 0 => return None,
            _ => match modules[&at].imports.get(step) {
                Some(to) => return definer(modules, &at, &[to, &path[index + 1..]].concat()),
                None => break,
            },
        }
    }
    Some(at)
}

/// What each module uses of its siblings.
fn graph(modules: &BTreeMap<Address, Module>) -> Graph {
    let mut graph = Graph::new();
    for (user, module) in modules {
        for used in module.paths.iter().filter_map(|path| definer(modules, user, path)) {
            if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
                graph.entry(user[..=fork].to_vec()).or_default().insert(used[..=fork].to_vec());
            }
        }
    }
    graph
}

/// Those that are in a circle, or use one.
fn circular(mut graph: Graph) -> Vec<String> {
    let is_last = |graph: &Graph, used: &BTreeSet<_>| !used.iter().any(|to| graph.contains_key(to));
    while let Some(last) = graph.iter().find(|own| is_last(&graph, own.1)).map(|own| own.0.clone())
    {
        graph.remove(&last);
    }
    graph.keys().map(|address| address.join("/")).collect()
}

fn graph_of(folder: &Path) -> Graph {
    let mut modules = BTreeMap::new();
    read(folder, Vec::new(), 0, &mut modules);
    graph(&modules)
}

#[test]
fn no_imports_go_in_a_circle() {
    let graph = graph_of(&in_repository("src"));
    assert!(graph.len() > 100, "only {} modules use another", graph.len());
    assert_eq!(circular(graph), [""; 0]);
}

#[test]
fn a_circle_is_seen_through_a_parent_and_an_export() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("a")).unwrap();
    for (name, text) in [
        ("lib.rs", "pub use a::inner::A;"),
        ("a/mod.rs", ""),
        ("a/inner.rs", "pub struct A(crate::b::B);"),
        ("b.rs", "use super::{A as Other};"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(circular(graph_of(folder.path())), ["a", "b"]);
}
