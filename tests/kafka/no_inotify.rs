//! A node on which every inotify instance is taken.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::cluster::Cluster;
use crate::support::instance::Instance;
use crate::support::signing::Files;
use crate::support::{Ran, project};

#[test]
fn the_service_starts_and_follows_a_swapped_link_but_no_change_in_place() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let [library, policy, next] = ["no_inotify.so", "policy.toml", "next"].map(|name| files.0.path().join(name));
    let mut compile = Command::new("cc");
    Ran::of(compile.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(project("tests/c/no_inotify.c")), b"").ok();
    let write = |name, action| files.text(name, format!("[adapters]\nfiles = ['{action}']"));
    symlink(write("first.toml", "read"), &policy).unwrap();
    let mut command = cluster.command(&["run", "--policy", policy.to_str().unwrap()]);
    command.env("LD_PRELOAD", library);
    let service = Instance::spawn(command);
    service.wait_for_log("can't watch the folder");
    service.wait_ready();

    symlink(write("second.toml", "write"), &next).unwrap();
    std::fs::rename(next, policy).unwrap();
    service.wait_for_log("reloaded");
    write("second.toml", "*");
    service.wait_for_log("was changed in place");
}
