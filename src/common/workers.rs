//! The threads that do the work. Each starts only when there is a use for it.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{io, thread};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::common::model::Fatal;

/// Room for every check to recurse through the deepest document that is read.
pub const STACK_BYTES: usize = 16 << 20;

/// One thread ends a run this short sooner than several, which have to start and to hand work over.
const SHORT_RUN: Duration = Duration::from_millis(5);

/// Threads that have not started yet.
type Waiting = Arc<Mutex<Vec<ThreadBuilder>>>;

thread_local! {
    /// That of the pool which this thread belongs to.
    static SPARE: OnceCell<Waiting> = const { OnceCell::new() };
}

/// All work must run on them, since only their stacks are big enough.
pub struct Workers {
    pool: ThreadPool,
    others: Waiting,
    spare: Waiting,
}

impl Workers {
    /// `jobs` defaults to the number of cores, with a spare one.
    pub fn new(jobs: Option<usize>) -> Result<Self, Fatal> {
        let count = jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from) + 1);
        let (others, spare) = (Waiting::default(), Waiting::default());
        let spawn = |worker: ThreadBuilder| {
            if worker.index() == 0 {
                return start(worker, &spare);
            }
            let waiting = if jobs.is_none() && worker.index() == count - 1 { &spare } else { &others };
            waiting.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
            Ok(())
        };
        let pool = ThreadPoolBuilder::new().num_threads(count).spawn_handler(spawn).build();
        let pool = pool.map_err(|error| Fatal(format!("cannot start a worker thread: {error}")))?;
        Ok(Self { pool, others, spare })
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (sender, result) = mpsc::channel();
        let early = self.pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(work()));
            let early = result.recv_timeout(SHORT_RUN);
            if early.is_err() {
                start_all(&self.others, &self.spare);
            }
            early
        });
        early.or_else(|_| result.recv()).expect("a scope ends after its work")
    }
}

/// A core is idle while a renderer starts or ends, and one more worker fills those gaps. Without renderers it only costs.
pub fn start_spare() {
    if let Some(spare) = SPARE.with(|spare| spare.get().cloned()) {
        start_all(&spare, &spare);
    }
}

/// The first worker does the share of any that cannot start.
fn start_all(waiting: &Waiting, spare: &Waiting) {
    for worker in waiting.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
        _ = start(worker, spare);
    }
}

fn start(worker: ThreadBuilder, spare: &Waiting) -> io::Result<()> {
    let spare = spare.clone();
    let work = || {
        SPARE.with(|own| _ = own.set(spare));
        worker.run();
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    #[test]
    fn each_long_run_gets_all_the_workers() {
        let (workers, all) = (super::Workers::new(Some(3)).unwrap(), Barrier::new(3));
        for _ in 0..2 {
            assert_eq!(workers.run(|| rayon::broadcast(|_| all.wait()).len()), 3);
        }
    }
}
