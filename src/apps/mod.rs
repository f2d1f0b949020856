//! One folder for each process or job. None imports another.

pub mod audit;
pub mod doctor;
pub mod gate;
pub mod hook;
pub mod mcp;
pub mod operate;
pub mod proposer;
pub mod replay;
pub mod service;
pub mod web;
