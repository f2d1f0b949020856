//! The `precedent` binary.

// Decoding and deciding make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    precedent::cli::main()
}
