//! `precedent mcp`: stands between an MCP client and a server on standard input and output.

mod message;
mod pipes;
mod server;
mod session;

pub use server::Server;
pub use session::proxy;
