//! The threads that do the work. Each starts only when there is a use for it.

use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{io, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::model::Fatal;

/// Room for every check to recurse through the deepest document that is read.
pub const STACK_BYTES: usize = 16 << 20;

/// One thread ends a run this short sooner than several, which have to start and to hand work over.
const SHORT_RUN: Duration = Duration::from_millis(5);

static SPARE: Mutex<Option<ThreadBuilder>> = Mutex::new(None);

/// Call it once, for all the work: only the workers have stacks that are big enough.
/// `jobs` defaults to the number of cores, with a spare one.
pub fn run<T: Send>(jobs: Option<usize>, work: impl FnOnce() -> Result<T, Fatal> + Send) -> Result<T, Fatal> {
    let count = jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from) + 1);
    let mut others = Vec::new();
    let pool = ThreadPoolBuilder::new()
        .num_threads(count)
        .spawn_handler(|worker| {
            if worker.index() == 0 {
                return start(worker);
            }
            others.push(worker);
            Ok(())
        })
        .build()
        .map_err(|error| Fatal(format!("cannot start a worker thread: {error}")))?;
    if jobs.is_none() {
        *SPARE.lock().unwrap_or_else(PoisonError::into_inner) = others.pop();
    }
    let (sender, result) = mpsc::channel();
    // The workers end with the process, which is quicker than one by one.
    let early = ManuallyDrop::new(pool).in_place_scope(|scope| {
        scope.spawn(move |_| _ = sender.send(work()));
        let early = result.recv_timeout(SHORT_RUN);
        if early.is_err() {
            // The first worker does the share of any that cannot start.
            others.into_iter().for_each(|worker| _ = start(worker));
        }
        early
    });
    early.or_else(|_| result.recv()).expect("a scope ends after its work")
}

/// A core is idle while a renderer starts or ends, and one more worker fills those gaps. Without renderers it only costs.
pub fn start_spare() {
    if let Some(spare) = SPARE.lock().unwrap_or_else(PoisonError::into_inner).take() {
        _ = start(spare);
    }
}

fn start(worker: ThreadBuilder) -> io::Result<()> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(|| worker.run()).map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    #[test]
    fn a_long_run_gets_all_its_workers() {
        let all = Barrier::new(3);
        let count = super::run(Some(3), || Ok(rayon::broadcast(|_| all.wait()).len()));
        assert_eq!(count.ok(), Some(3));
    }
}
