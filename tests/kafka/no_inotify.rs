//! A node on which every inotify instance is taken.

use std::os::unix::fs::symlink;

use crate::support::cluster::Cluster;
use crate::support::instance::Instance;
use crate::support::preload::preload;
use crate::support::signing::Files;

#[test]
fn the_service_starts_and_follows_a_swapped_link_but_no_change_in_place() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let [policy, next] = ["policy.toml", "next"].map(|name| files.0.path().join(name));
    let write = |name, action| files.text(name, format!("[adapters]\nfiles = ['{action}']"));
    symlink(write("first.toml", "read"), &policy).unwrap();
    let mut command = cluster.command(&["run", "--policy", policy.to_str().unwrap()]);
    preload(&mut command, &files, "no_inotify");
    let service = Instance::spawn(command);
    service.wait_for_log("can't watch the folder");
    service.wait_ready();

    symlink(write("second.toml", "write"), &next).unwrap();
    std::fs::rename(next, policy).unwrap();
    service.wait_for_log("reloaded");
    write("second.toml", "*");
    service.wait_for_log("was changed in place");
}
