//! Drives the engine with stubs and a virtual clock.
//!
//! A [`Scenario`] says what some nodes return, a [`Simulation`] runs it, and its [`Trace`] says where the run went.
//!
//! Invariants: a stub chooses what a node returns, and only the engine says where the run goes. To learn where a
//! result leads, a copy of the engine is given it. Nothing here touches a file, a clock or a process.

mod driver;
pub mod events;
pub mod explore;
mod flow;
pub mod forecast;
mod names;
pub mod paths;
mod read;
pub mod replay;
mod results;
mod scenario;
mod script;
mod simulation;
mod stub;
pub mod suite;
mod trace;
pub mod why;

pub use dip_engine::visits::Visit;
pub use scenario::{Scenario, ScenarioError};
pub use simulation::{Simulated, Simulation, Stubbed};
pub use stub::Values;
pub use trace::{Trace, Verdict, drawn};
