//! A rayon pool that is a good guest: never the global one, joined when dropped, safe across fork.

use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use crate::SettingError;

/// Threads for batches. With one thread there is no pool, and the caller does the work.
#[derive(Debug)]
pub struct Pool {
    pool: Option<rayon::ThreadPool>,
    handles: Vec<JoinHandle<()>>,
    /// In a forked child the threads are gone, and waiting for them would never end.
    process: u32,
}

impl Pool {
    /// Starts the threads.
    pub fn new(threads: usize) -> Result<Pool, SettingError> {
        if !(1..=32).contains(&threads) {
            return Err(SettingError(format!("the number of threads is 1 to 32, not {threads}")));
        }
        let mut started = Pool { pool: None, handles: Vec::new(), process: std::process::id() };
        if threads > 1 {
            let builder =
                rayon::ThreadPoolBuilder::new().num_threads(threads).spawn_handler(|worker| {
                    let thread =
                        std::thread::Builder::new().name(format!("trommel-{}", worker.index()));
                    thread.spawn(|| worker.run()).map(|handle| started.handles.push(handle))
                });
            let pool = builder
                .build()
                .map_err(|error| SettingError(format!("the threads cannot be started: {error}")));
            started.pool = Some(pool?);
        }
        Ok(started)
    }

    /// How many threads do the work.
    pub fn threads(&self) -> usize {
        self.handles.len().max(1)
    }

    /// Calls `work` for each output with its position, and with a worker that no other thread
    /// has at that time. `workers` grows to one for each thread.
    pub fn for_each<W: Default + Send, O: Send>(
        &self,
        workers: &mut Vec<W>,
        outputs: &mut [O],
        work: impl Fn(&mut W, usize, &mut O) + Sync,
    ) {
        if workers.len() < self.threads() {
            workers.resize_with(self.threads(), W::default);
        }
        let Some(pool) =
            self.pool.as_ref().filter(|_| outputs.len() > 1 && self.process == std::process::id())
        else {
            return outputs
                .iter_mut()
                .enumerate()
                .for_each(|(position, output)| work(&mut workers[0], position, output));
        };
        // Small chunks, taken as threads come free, even out messages of unlike cost.
        let size = (outputs.len() / (16 * self.threads())).clamp(1, 256);
        let chunks = Mutex::new(outputs.chunks_mut(size).enumerate());
        let next_chunk = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
        pool.in_place_scope(|scope| {
            for worker in &mut workers[..self.threads()] {
                scope.spawn(|_| {
                    // Neighbours in `workers` would share cache lines.
                    let mut own = std::mem::take(worker);
                    while let Some((number, chunk)) = next_chunk() {
                        chunk
                            .iter_mut()
                            .zip(number * size..)
                            .for_each(|(output, position)| work(&mut own, position, output));
                    }
                    *worker = own;
                });
            }
        });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let (pool, handles) = (self.pool.take(), std::mem::take(&mut self.handles));
        if self.process != std::process::id() {
            return std::mem::forget((pool, handles));
        }
        drop(pool);
        // A host may unload the library next, so no thread may still be running its code.
        for handle in
            handles.into_iter().filter(|handle| handle.thread().id() != std::thread::current().id())
        {
            _ = handle.join();
        }
    }
}
