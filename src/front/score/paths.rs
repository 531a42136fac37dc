//! Grammar k-paths: chains of k alternatives, each directly inside the one before.

use rustc_hash::FxHashSet;

use crate::ir::{AltId, ElemId, Program};
use crate::tree::{NodeId, NodeKind, Tree};

/// Every k-path of the grammar, and the shorter chains from the root that nothing can extend. None
/// if there are more than `most`.
pub fn paths_of(program: &Program, k: usize, most: usize) -> Option<Vec<Vec<AltId>>> {
    let inside = |alt: AltId| {
        let mut inner: Vec<AltId> = program
            .calls(program.alt(alt).body)
            .flat_map(|rule| program.rule(rule).alts.iter().copied())
            .collect();
        inner.sort_unstable();
        inner.dedup();
        inner
    };
    let top = inside(program.root_alt());
    let mut stack: Vec<Vec<AltId>> = program
        .reachable_alts()
        .filter(|alt| alt.0 != program.root_alt())
        .map(|alt| vec![alt.0])
        .collect();
    let mut found = Vec::new();
    while let Some(path) = stack.pop() {
        let next = if path.len() < k { inside(path[path.len() - 1]) } else { Vec::new() };
        stack.extend(next.iter().map(|&alt| [&path[..], &[alt]].concat()));
        found
            .extend((path.len() >= k || next.is_empty() && top.contains(&path[0])).then_some(path));
        if found.len() > most {
            return None;
        }
    }
    found.reverse();
    Some(found)
}

/// Adds the chains of up to `k` alternatives that end at each node of a detailed tree.
pub fn paths_in(tree: &Tree, root: NodeId, k: usize, found: &mut FxHashSet<Vec<AltId>>) {
    let (mut chain, mut stack) =
        (Vec::new(), tree.children(root).iter().map(|edge| (edge.node, 0)).collect::<Vec<_>>());
    while let Some((node, depth)) = stack.pop() {
        chain.truncate(depth);
        if let NodeKind::Rule { alt, .. } = tree.node(node).kind {
            chain.push(alt);
            let path = &chain[chain.len().saturating_sub(k)..];
            if !found.contains(path) {
                found.insert(path.to_vec());
            }
        }
        stack.extend(tree.children(node).iter().map(|edge| (edge.node, chain.len())));
    }
}

/// The 2-paths from a call down to an alternative, through those that only pass a rule on.
pub fn pairs_at(program: &Program, (call, last): (ElemId, AltId)) -> Vec<Vec<AltId>> {
    let call = program.element(call);
    let (mut chains, mut seen) =
        (Vec::from_iter(call.kind.rule().map(|rule| (rule, vec![call.alt]))), FxHashSet::default());
    while let Some((rule, mut chain)) = chains.pop() {
        if rule == program.alt(last).rule {
            chain.push(last);
            let below_root =
                |pair: &[AltId]| pair[usize::from(pair[0] == program.root_alt())..].to_vec();
            return chain.windows(2).map(below_root).collect();
        }
        for &alt in program.rule(rule).alts.iter().rev() {
            let inner = program.alt(alt).passes.filter(|&inner| seen.insert(inner));
            chains.extend(inner.map(|inner| (inner, [&chain[..], &[alt]].concat())));
        }
    }
    Vec::new()
}

impl Program {
    /// A path as `rule#alternative > rule#alternative`, counting alternatives from 1.
    pub fn path_name(&self, path: &[AltId]) -> String {
        let step = |&id: &AltId| {
            let rule = self.rule(self.alt(id).rule);
            match rule.alts.iter().position(|&alt| alt == id).filter(|_| rule.alts.len() > 1) {
                Some(index) => format!("{}#{}", rule.name, index + 1),
                None => rule.name.clone(),
            }
        };
        path.iter().map(step).collect::<Vec<_>>().join(" > ")
    }
}
