//! A command line as questions: one for each simple command, for the folder that it runs in, and for each redirect.

mod commands;
mod descent;
mod mentions;
mod programs;
mod questions;
mod spelling;
mod syntax;
mod word;

pub(super) use programs::least_prefix;
pub(super) use spelling::command_of;
