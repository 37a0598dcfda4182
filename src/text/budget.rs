//! The bounds on evaluating what a repository wrote: templates, generators and CEL.
//!
//! Work is counted, not timed, so an input stops at the same place on every machine.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// All the work together. A step is about as much as handling one small value.
    pub steps: usize,
    /// The size of any one value.
    pub bytes: usize,
    /// How deep calls, blocks and values may nest.
    pub depth: usize,
}

/// The bound that an evaluation ran into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exceeded {
    #[error("takes more than the limit of {0} steps")]
    Steps(usize),
    #[error("makes a value larger than the limit of {0} bytes")]
    Bytes(usize),
    #[error("nests deeper than the limit of {0} levels")]
    Depth(usize),
}

/// What one evaluation has used of its bounds.
pub struct Budget {
    bounds: Bounds,
    steps: Cell<usize>,
    depth: Cell<usize>,
    exceeded: Cell<Option<Exceeded>>,
    used: RefCell<FxHashSet<Box<str>>>,
}

impl Budget {
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, steps: Cell::new(0), depth: Cell::new(0), exceeded: Cell::new(None), used: RefCell::default() }
    }

    pub fn spend(&self, steps: usize) -> Result<(), Exceeded> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > self.bounds.steps { self.exceed(Exceeded::Steps(self.bounds.steps)) } else { Ok(()) }
    }

    pub fn spent(&self) -> usize {
        self.steps.get()
    }

    /// Pays for reading or making a text of this size.
    pub fn spend_bytes(&self, bytes: usize) -> Result<(), Exceeded> {
        self.allow_size(bytes)?;
        self.spend(1 + bytes / 16)
    }

    /// Whether this evaluation uses a text for the first time. Work whose result is kept is paid for only then.
    pub fn is_first_use(&self, text: &str) -> bool {
        let mut used = self.used.borrow_mut();
        !used.contains(text) && used.insert(text.into())
    }

    /// Asks whether a value of this size may be made.
    pub fn allow_size(&self, bytes: usize) -> Result<(), Exceeded> {
        if bytes > self.bounds.bytes { self.exceed(Exceeded::Bytes(self.bounds.bytes)) } else { Ok(()) }
    }

    /// Goes one level deeper, until the result is dropped.
    pub fn descend(&self) -> Result<Level<'_>, Exceeded> {
        if self.depth.get() >= self.bounds.depth {
            self.exceed(Exceeded::Depth(self.bounds.depth))?;
        }
        self.depth.set(self.depth.get() + 1);
        Ok(Level(self))
    }

    /// Fails if any bound was run into, even where the code that asked went on.
    pub fn check(&self) -> Result<(), Exceeded> {
        self.exceeded.get().map_or(Ok(()), Err)
    }

    fn exceed(&self, bound: Exceeded) -> Result<(), Exceeded> {
        self.exceeded.set(Some(bound));
        Err(bound)
    }
}

pub struct Level<'a>(&'a Budget);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}
