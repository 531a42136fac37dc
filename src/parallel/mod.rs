//! Work that threads share.

mod ordered;

pub use ordered::{Pool, in_order};

/// Runs `work` on every item, on several threads, each with a state of its own. Keeps the order.
pub fn in_parallel<T, S, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    jobs: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let (pool, mut results) =
        (Pool { jobs: jobs.min(items.len()), backlog: items.len() }, Vec::new());
    let Ok(()) = in_order(items, pool, state, work, |result| {
        results.push(result);
        Ok::<(), std::convert::Infallible>(())
    });
    results
}
