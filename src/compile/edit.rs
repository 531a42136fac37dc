//! What a caller asks of an editable engine: to follow a draft, and to make some of it again.

use std::ops::Range;
use std::sync::Arc;

use specgen_front::ir::ElemId;
use specgen_front::tree::Draft;

use crate::route::Route;

/// A run along a draft. What is not named here stays as it is, whether it is right or not.
pub struct Revision<'a> {
    pub draft: Arc<Draft>,
    pub redraw: Option<Redraw<'a>>,
    /// By piece, or empty: it is made again if a test refuses it, and if that gives one that passes.
    pub mended: Vec<bool>,
}

/// Makes an element again, in the place of some children of a piece.
pub struct Redraw<'a> {
    pub parent: u32,
    /// In a repetition, it is empty for one more item.
    pub range: Range<u32>,
    pub extent: Extent,
    pub bytes: u32,
    /// The bytes are to be used up.
    pub fills: bool,
    pub tolerance: Tolerance,
    pub route: Option<Route<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Element(ElemId),
    /// All items of a repetition from the start of the range on, and the count that it is to have.
    Rest(Option<u32>),
}

/// What becomes of a part that cannot be made to pass its tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    /// The attempt fails.
    Strict,
    /// It is kept all the same. With this chance in percent, a part is not first tried strictly,
    /// which would favour what is easy, and with half of it a field is drawn without its domain.
    Lenient(u64),
}
