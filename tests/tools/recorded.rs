//! Runs on recorded calls, which are not part of the project. `docs/tool-calls.md` has the commands.

use precedent::tools::*;

use crate::support::*;

fn file(variable: &str) -> String {
    std::fs::read_to_string(std::env::var(variable).unwrap_or_else(|_| panic!("set {variable} to a file"))).unwrap()
}

/// It only maps them: none is run.
#[test]
#[ignore = "needs TOOLS_COMMANDS, a file with a shell command on each line"]
fn each_recorded_command_reads_back_or_is_denied() {
    let (mut mapped, mut opaque, mut denied) = (0, 0, 0);
    for line in file("TOOLS_COMMANDS").lines() {
        match bash_in(FOLDER, &NoDisk, line) {
            Ok(asks) => {
                assert_sound(&asks);
                assert_reads_back(line, &asks, &NoDisk);
                *if is_opaque(&asks) { &mut opaque } else { &mut mapped } += 1;
            }
            Err(denial) => {
                println!("{line}\n  {denial}");
                denied += 1;
            }
        }
    }
    println!("{mapped} commands were taken apart, {opaque} were opaque and {denied} were denied");
    assert!(mapped > 0);
}
