//! Work that threads share.

use std::sync::Mutex;

/// Runs `work` on every item, on several threads, each with a state of its own. Keeps the order.
pub fn in_parallel<T: Send, S, R: Send>(
    items: impl Iterator<Item = T> + Send,
    jobs: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let most = items.size_hint().1.unwrap_or(jobs);
    let (items, results) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
    let run = || {
        let mut state = state();
        while let Some((index, item)) = items.lock().ok().and_then(|mut items| items.next()) {
            let result = work(&mut state, item);
            results
                .lock()
                .into_iter()
                .next()
                .expect("no thread panics while it holds the lock")
                .push((index, result));
        }
    };
    std::thread::scope(|scope| {
        (1..jobs.min(most)).for_each(|_| _ = scope.spawn(run));
        run();
    });
    let mut results = results.into_inner().unwrap_or_default();
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
