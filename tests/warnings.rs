//! A program without a `tracing` subscriber shows its warnings. It is a binary of its own, since
//! other tests install one.

use uobject::prelude::*;

#[test]
#[ignore = "the other test runs it in a process of its own"]
fn warn_twice() {
    for _ in 0..2 {
        Runtime::builder().config_dir("no such folder").build().unwrap();
    }
}

#[test]
fn a_warning_goes_to_standard_error_once() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--ignored", "--nocapture"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("no such folder").count(), 1);
}
