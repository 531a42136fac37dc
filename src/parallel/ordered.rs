//! Work on several threads whose results come in the order of its items. The command compiles this
//! file too, which keeps it out of the public API.

use std::sync::Mutex;
use std::sync::mpsc::sync_channel;

pub struct Pool {
    pub jobs: usize,
    /// How many results may wait for an earlier one.
    pub backlog: usize,
}

/// Gives `take` the result of `work` on each item, until it fails. Each thread has a `state` of its own.
pub fn in_order<T, S, R: Send, E>(
    items: impl Iterator<Item = T> + Send,
    Pool { jobs, backlog }: Pool,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
    take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    if jobs <= 1 {
        let mut own = None;
        return items.map(|item| work(own.get_or_insert_with(&state), item)).try_for_each(take);
    }
    let (items, (queue, results)) = (Mutex::new(items), sync_channel(backlog));
    std::thread::scope(|scope| {
        for queue in std::iter::repeat_n(queue, jobs) {
            let (items, state, work) = (&items, &state, &work);
            scope.spawn(move || {
                // An item takes its place in the queue under the same lock that hands it out.
                let next = || {
                    let (mut items, (sender, receiver)) = (items.lock().ok()?, sync_channel(1));
                    let item = items.next()?;
                    queue.send(receiver).ok().map(|()| (item, sender))
                };
                let mut state = state();
                while let Some((item, sender)) = next() {
                    let _ = sender.send(work(&mut state, item));
                }
            });
        }
        results.into_iter().map_while(|result| result.recv().ok()).try_for_each(take)
    })
}
