//! The interface between the executor and the tactics.

use super::Run;
use crate::eval::Frame;
use crate::generate::budget::Task;
use crate::generate::context::{Context, Layer};
use crate::generate::demand::{Demands, Want};
use crate::generate::failure::Outcome;
use crate::ir::{ElemId, Value};
use crate::plan::Choices;
use crate::tree::{Edge, NodeId};

/// How a parent takes a child.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    /// The first that is made will do.
    None,
    /// It is tested once it is whole.
    Tested,
    /// It is an expression whose types are tested as it grows, and nothing else can mend them.
    Typed,
}

/// The search for an alternative of one rule.
pub struct Search<'a> {
    pub choices: &'a Choices,
    /// The picks that are given up, and the failures by chance so far.
    pub tried: &'a [u32],
    pub failures: u32,
    pub wants: &'a [Want<'a>],
    pub env: u32,
}

/// One try at a node of an alternative.
#[derive(Clone, Copy)]
pub struct Attempt {
    /// How many have failed by chance before it.
    pub number: u32,
    pub task: Task,
    pub is_goal: bool,
}

/// One try at a child.
#[derive(Clone, Copy)]
pub struct Turn {
    pub number: u32,
    /// The same for all tries at this child, so that they can go through candidates from there.
    pub offset: u32,
    pub task: Task,
    pub scrutiny: Scrutiny,
}

/// One way of meeting constraints. The executor calls these at each step, in this order, and a
/// tactic leaves out those that it has no use for. They take `&self` because a tactic may run the
/// executor, which calls the tactics again; so state lives in cells, and is never borrowed across that.
///
/// Whatever a tactic does is only advice. The evaluator has the last word on every node.
#[expect(unused_variables, reason = "the names say what each default is given")]
pub trait Tactic<'p> {
    /// An input starts, or a part of one that must not depend on what came before.
    fn forget(&self) {}

    /// The nodes from this one on are taken back.
    fn rewind(&self, first: NodeId) {}

    /// An alternative for a typed child, after others have failed.
    fn suggest(&self, run: &mut Run<'_, 'p>, search: &Search<'_>) -> Option<usize> {
        None
    }

    /// An alternative for a tested child, where some have constant attributes. It may be that none suits.
    fn pick(
        &self,
        run: &mut Run<'_, 'p>,
        search: &Search<'_>,
        task: &mut Task,
    ) -> Option<Outcome<usize>> {
        None
    }

    /// The node on top of the stack is about to get its children.
    fn begin(&self, run: &mut Run<'_, 'p>, attempt: Attempt) -> Outcome<()> {
        Ok(())
    }

    /// Makes those children, if they need more than one pass from left to right.
    fn arrange(&self, run: &mut Run<'_, 'p>, task: Task) -> Option<Outcome<()>> {
        None
    }

    /// How a child is to be taken, apart from its own node's tests.
    fn scrutiny(&self, cx: &Context<'p>, id: ElemId) -> Scrutiny {
        Scrutiny::None
    }

    /// Adds to what is asked of a child.
    fn demand(&self, run: &mut Run<'_, 'p>, id: ElemId, task: Task, demands: &mut Demands<'p>) {}

    /// Narrower demands for one more try at it.
    fn narrow(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<Demands<'p>>> {
        None
    }

    /// Makes the child's node in some way other than by its grammar.
    fn make(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        None
    }

    /// Whether `value`, finished or not, may be the current child of the node at `level`.
    fn accepts(&self, run: &mut Run<'_, 'p>, level: usize, value: Value) -> bool {
        true
    }

    /// Whether the top node can still be what its ancestors need, with the child that it has just
    /// accepted. `env` is the environment after that child.
    fn confirms(&self, run: &mut Run<'_, 'p>, env: u32) -> bool {
        true
    }

    /// A child that was under scrutiny is taken.
    fn take(&self, run: &mut Run<'_, 'p>, edge: Edge) {}

    /// Parts of the top node, whose own start at `first`, have been replaced since they were taken.
    fn changed(&self, run: &mut Run<'_, 'p>, node: NodeId, first: NodeId) {}

    /// Whether the innermost repetition, which is about to get its items, is worth making here.
    fn start_list(&self, run: &mut Run<'_, 'p>) -> bool {
        true
    }

    /// Makes some first items of a repetition that has no limit, and gives their number.
    fn lead(&self, run: &mut Run<'_, 'p>, list: ElemId) -> u64 {
        0
    }

    /// Whether the innermost repetition may keep its latest item.
    fn keeps(&self, run: &mut Run<'_, 'p>) -> bool {
        true
    }

    /// How far that repetition is from a place where it may end.
    fn debt(&self, run: &mut Run<'_, 'p>) -> u64 {
        0
    }

    /// The top node has all of its children, and is about to be judged.
    fn complete(&self, run: &mut Run<'_, 'p>, node: NodeId) -> Outcome<()> {
        Ok(())
    }

    /// Whether another attempt at it stands a better chance than mending.
    fn would_retry(&self, cx: &Context<'p>) -> bool {
        false
    }

    /// Changes a finished subtree until its constraints and the `demands` on its root hold. Gives
    /// the environment after it.
    fn mend(
        &self,
        run: &mut Run<'_, 'p>,
        root: NodeId,
        demands: &[Layer<'p>],
    ) -> Option<Outcome<u32>> {
        None
    }

    /// A node under a finished one that keeps a layer from holding, and what it should be instead.
    fn propose(
        &self,
        run: &mut Run<'_, 'p>,
        frame: Frame<'p>,
        layer: Layer<'p>,
    ) -> Option<(NodeId, Demands<'p>)> {
        None
    }

    /// The top node is about to leave the stack, made or not.
    fn end(&self, run: &mut Run<'_, 'p>) {}

    /// A node of one of these choices has been accepted.
    fn made(&self, run: &mut Run<'_, 'p>, choices: &Choices, node: NodeId) {}

    /// The input is whole, or a scope of hoisted names that nothing outside it adds to. Gives the
    /// environment after it, if that may have changed.
    fn finish(&self, run: &mut Run<'_, 'p>, root: NodeId) -> Option<Outcome<u32>> {
        None
    }
}

/// Each method of a pair asks the first, and combines its answer with the second's.
macro_rules! combine {
    ($($name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? = |$a:ident, $b:ident| $both:expr;)*) => {$(
        #[inline]
        fn $name(&self, $($arg: $type),*) $(-> $result)? {
            let $a = self.0.$name($($arg),*);
            #[allow(unused_mut, reason = "only some hooks are given anything mutable")]
            let mut $b = || self.1.$name($($arg),*);
            $both
        }
    )*};
}

impl<'p, A: Tactic<'p>, B: Tactic<'p>> Tactic<'p> for (A, B) {
    combine! {
        forget() = |_a, b| b();
        rewind(first: NodeId) = |_a, b| b();
        suggest(run: &mut Run<'_, 'p>, search: &Search<'_>) -> Option<usize> = |a, b| a.or_else(&mut b);
        pick(run: &mut Run<'_, 'p>, search: &Search<'_>, task: &mut Task) -> Option<Outcome<usize>> = |a, b| a.or_else(&mut b);
        begin(run: &mut Run<'_, 'p>, attempt: Attempt) -> Outcome<()> = |a, b| a.and_then(|()| b());
        arrange(run: &mut Run<'_, 'p>, task: Task) -> Option<Outcome<()>> = |a, b| a.or_else(&mut b);
        scrutiny(cx: &Context<'p>, id: ElemId) -> Scrutiny = |a, b| a.max(b());
        demand(run: &mut Run<'_, 'p>, id: ElemId, task: Task, demands: &mut Demands<'p>) = |_a, b| b();
        narrow(run: &mut Run<'_, 'p>, id: ElemId, turn: Turn, demands: &Demands<'p>) -> Option<Outcome<Demands<'p>>> = |a, b| a.or_else(&mut b);
        make(run: &mut Run<'_, 'p>, id: ElemId, turn: Turn, demands: &Demands<'p>) -> Option<Outcome<NodeId>> = |a, b| a.or_else(&mut b);
        accepts(run: &mut Run<'_, 'p>, level: usize, value: Value) -> bool = |a, b| a && b();
        confirms(run: &mut Run<'_, 'p>, env: u32) -> bool = |a, b| a && b();
        take(run: &mut Run<'_, 'p>, edge: Edge) = |_a, b| b();
        changed(run: &mut Run<'_, 'p>, node: NodeId, first: NodeId) = |_a, b| b();
        start_list(run: &mut Run<'_, 'p>) -> bool = |a, b| a && b();
        lead(run: &mut Run<'_, 'p>, list: ElemId) -> u64 = |a, b| a + b();
        keeps(run: &mut Run<'_, 'p>) -> bool = |a, b| a && b();
        debt(run: &mut Run<'_, 'p>) -> u64 = |a, b| a.saturating_add(b());
        complete(run: &mut Run<'_, 'p>, node: NodeId) -> Outcome<()> = |a, b| a.and_then(|()| b());
        would_retry(cx: &Context<'p>) -> bool = |a, b| a || b();
        mend(run: &mut Run<'_, 'p>, root: NodeId, demands: &[Layer<'p>]) -> Option<Outcome<u32>> = |a, b| a.or_else(&mut b);
        propose(run: &mut Run<'_, 'p>, frame: Frame<'p>, layer: Layer<'p>) -> Option<(NodeId, Demands<'p>)> = |a, b| a.or_else(&mut b);
        end(run: &mut Run<'_, 'p>) = |_a, b| b();
        made(run: &mut Run<'_, 'p>, choices: &Choices, node: NodeId) = |_a, b| b();
        finish(run: &mut Run<'_, 'p>, root: NodeId) -> Option<Outcome<u32>> = |a, b| a.or_else(&mut b);
    }
}
