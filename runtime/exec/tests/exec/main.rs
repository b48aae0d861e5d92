mod process;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
