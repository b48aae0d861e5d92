//! Drives the engine with stubs and a virtual clock.
