//! The budget of an evaluation. regorus can only stop by a clock, which it reads after a fixed amount of work. So it
//! gets a clock that spends from the budget each time it is read.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use regorus::Engine;
use regorus::utils::limits::{self, ExecutionTimerConfig, TimeSource};

use crate::text::budget::{Budget, Exceeded};

/// The steps of regorus between two readings of the clock.
const STEPS_PER_READING: usize = 64;
/// Going through this much of a value is one step.
const BYTES_PER_STEP: usize = 64;
const MAX_VALUE_BYTES: usize = 16 << 20;
/// Any step may compare two values. So a step costs one more for each this many bytes of the largest one.
const BYTES_PER_SURCHARGE: usize = 128 << 10;
/// A quarter of a worker's stack.
const MAX_STACK_BYTES: usize = crate::common::workers::STACK_BYTES / 4;
pub const OVER_BUDGET: &str = "it takes more work than the budget of a policy allows";

struct Meter {
    budget: Rc<Budget>,
    /// The evaluation may take this many times the steps of the budget.
    factor: usize,
    stack_start: usize,
    /// The size of the largest value that the policy has made.
    largest: usize,
    /// The size of all values of rules.
    kept: usize,
}

thread_local! {
    static METER: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

/// Ends an evaluation. An error would not do: Rego takes one in a function as "undefined", and goes on.
struct Stopped(&'static str);

pub fn stop(reason: &'static str) -> ! {
    panic::resume_unwind(Box::new(Stopped(reason)))
}

/// Pays from the budget of the running evaluation, or ends it.
pub fn pay<T>(spend: impl FnOnce(&Budget) -> Result<T, Exceeded>) -> T {
    let paid = METER.with_borrow(|meter| spend(&meter.as_ref()?.budget).ok());
    paid.unwrap_or_else(|| stop(OVER_BUDGET))
}

fn with_meter<T>(work: impl FnOnce(&mut Meter) -> T) -> T {
    METER.with_borrow_mut(|meter| meter.as_mut().map(work)).unwrap_or_else(|| stop(OVER_BUDGET))
}

pub fn max_size() -> usize {
    with_meter(|meter| MAX_VALUE_BYTES * meter.factor)
}

pub fn pay_for_reading(bytes: usize) {
    if with_meter(|meter| meter.budget.spend(bytes / BYTES_PER_STEP / meter.factor)).is_err() {
        stop(OVER_BUDGET);
    }
}

pub fn note_size(bytes: usize) {
    with_meter(|meter| meter.largest = meter.largest.max(bytes));
}

pub fn note_kept(bytes: usize) {
    with_meter(|meter| meter.kept = meter.kept.saturating_add(bytes));
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

struct Clock;

impl TimeSource for Clock {
    fn now(&self) -> Option<Duration> {
        let price_of = |it: &Meter| STEPS_PER_READING / it.factor * (1 + it.largest.max(it.kept) / BYTES_PER_SURCHARGE);
        let (price, start) = METER.with_borrow(|meter| meter.as_ref().map(|it| (price_of(it), it.stack_start)))?;
        if start.abs_diff(stack_position()) > MAX_STACK_BYTES {
            stop("its calls and loops are nested too deeply");
        }
        pay(|budget| budget.spend(price));
        Some(Duration::ZERO)
    }
}

pub fn attach(engine: &mut Engine) {
    static CLOCK: Once = Once::new();
    CLOCK.call_once(|| _ = limits::set_time_source(&Clock));
    let check_interval = NonZeroU32::new(STEPS_PER_READING as u32).unwrap_or(NonZeroU32::MIN);
    engine.set_execution_timer_config(ExecutionTimerConfig { limit: Duration::MAX, check_interval });
}

/// Runs an evaluation, or gives the reason why it was stopped. The engine is of no use after that.
pub fn run<T>(budget: &Rc<Budget>, factor: usize, evaluate: impl FnOnce() -> T) -> Result<T, &'static str> {
    METER.set(Some(Meter { budget: budget.clone(), factor, stack_start: stack_position(), largest: 0, kept: 0 }));
    let result = panic::catch_unwind(AssertUnwindSafe(evaluate));
    METER.set(None);
    result.map_err(|payload| match payload.downcast::<Stopped>() {
        Ok(stopped) => stopped.0,
        Err(other) => panic::resume_unwind(other),
    })
}
