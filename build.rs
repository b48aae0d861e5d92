//! Links `dip` at a fixed address on Linux, as Go links its programs. A movable one patches some 60,000 pointers at
//! every start, which is a fifth of a `dip check`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
