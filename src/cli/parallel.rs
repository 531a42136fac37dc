//! Work on several threads whose results come in the order of its items.

use std::sync::Mutex;
use std::sync::mpsc::sync_channel;

/// Gives `take` the result of `work` on each item, until it fails. Each thread has a `state` of its
/// own, and few results wait at a time.
pub fn in_order<T, S, R: Send, E>(
    items: impl Iterator<Item = T> + Send,
    jobs: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
    take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let (items, (queue, results)) = (Mutex::new(items), sync_channel(8 * jobs));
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
