//! No input is known to crash the hook, so this crashes it from inside.

use std::hint::black_box;
use std::process::Command;

use super::support::{PATIENCE, Ran};
use crate::apps::hook::decide_in_time;

const CRASH: &str = "TEST_CRASH";

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

/// It runs itself again for each crash, since the hook takes over its process's signals.
#[test]
fn a_panic_is_an_error_and_a_full_stack_ends_with_the_status_of_a_denial() {
    match std::env::var(CRASH).as_deref() {
        Ok("panic") => assert!(decide_in_time::<()>(PATIENCE, || panic!("on purpose")).is_err()),
        Ok(_) => drop(decide_in_time(PATIENCE, || Ok(recurse(0)))),
        Err(_) => {
            let crash = |how| {
                let mut itself = Command::new(std::env::current_exe().unwrap());
                Ran::of(itself.arg("internal::hook::").env(CRASH, how), b"")
            };
            assert!(crash("panic").ok().stdout.contains("1 passed"));
            let overflowed = crash("stack");
            assert!(overflowed.status == 2 && overflowed.stderr.contains("overflowed its stack"), "{overflowed:#?}");
        }
    }
}
