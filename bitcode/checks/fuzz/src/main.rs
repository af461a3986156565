//! A libFuzzer target: whatever the bytes, reading all of them ends soon, without a panic.
#![no_main]

#[path = "../../../tests/reader/everything.rs"]
mod everything;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(everything::read_everything(bytes.to_vec())));
