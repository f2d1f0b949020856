//! The `precedent` binary.

// Decoding and deciding make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Stops OpenSSL from cleaning up at exit, which corrupts the heap if another thread is ending too.
    openssl_sys::init();
    // Its default keeps what is freed for seconds, and a start frees a great deal.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 25);
    precedent::main()
}
