//! The `precedent` binary.

// Decoding and deciding make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Stops OpenSSL from cleaning up at exit, which corrupts the heap if another thread is ending too.
    openssl_sys::init();
    precedent::cli::main()
}
