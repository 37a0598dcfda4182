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
pub const STEPS_PER_READING: usize = 64;
/// A quarter of a worker's stack.
const MAX_STACK_BYTES: usize = crate::common::workers::STACK_BYTES / 4;
const OVER_BUDGET: &str = "it takes more work than the budget of a policy allows";

struct Meter {
    budget: Rc<Budget>,
    price_of_reading: usize,
    stack_start: usize,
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

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

struct Clock;

impl TimeSource for Clock {
    fn now(&self) -> Option<Duration> {
        let (price, start) =
            METER.with_borrow(|meter| meter.as_ref().map(|it| (it.price_of_reading, it.stack_start)))?;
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
pub fn run<T>(budget: &Rc<Budget>, price_of_reading: usize, evaluate: impl FnOnce() -> T) -> Result<T, &'static str> {
    METER.set(Some(Meter { budget: budget.clone(), price_of_reading, stack_start: stack_position() }));
    let result = panic::catch_unwind(AssertUnwindSafe(evaluate));
    METER.set(None);
    result.map_err(|payload| match payload.downcast::<Stopped>() {
        Ok(stopped) => stopped.0,
        Err(other) => panic::resume_unwind(other),
    })
}
