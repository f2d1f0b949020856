//! The `precedent` binary. The library, in `core/`, is all that it decides by.

#![deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic at a closed pipe; use `terminal`")]

mod apps;
mod cli;
mod infra;

#[cfg(test)]
#[path = "../tests/internal/mod.rs"]
mod internal;

// Decoding and deciding make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Stops OpenSSL from cleaning up at exit, which corrupts the heap if another thread is ending too.
    openssl_sys::init();
    // Its default keeps what is freed for seconds, and a start frees a great deal. This keeps it for the next batch.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 250);
    cli::main()
}
