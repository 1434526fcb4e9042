//! The headers are embedded by their folders, so a new one must rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=runtime");
}
