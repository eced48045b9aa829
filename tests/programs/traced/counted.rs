// `work` calls fib 177 times on each of two threads, catches a panic from 4 dives, then calls `after`,
// which leaks 12,345 bytes. As a library it is a Node addon, which does all that when it is loaded.
use std::hint::black_box;

#[inline(never)]
fn fib(n: u64) -> u64 {
    black_box(if n < 2 { n } else { fib(n - 1) + fib(n - 2) })
}

#[inline(never)]
fn dive(depth: u32) -> u32 {
    if depth == 0 {
        std::panic::resume_unwind(Box::new(()));
    }
    black_box(dive(black_box(depth - 1)))
}

#[inline(never)]
fn after() {
    black_box(black_box(Vec::<u8>::with_capacity(12345)).leak());
}

#[inline(never)]
fn work() {
    let other = std::thread::Builder::new().name("other".into()).spawn(|| fib(black_box(10)));
    assert_eq!(fib(black_box(10)), other.unwrap().join().unwrap());
    assert!(std::panic::catch_unwind(|| dive(black_box(3))).is_err());
    after();
    black_box(());
}

#[no_mangle]
pub extern "C" fn napi_register_module_v1(_environment: usize, exports: usize) -> usize {
    work();
    exports
}

#[allow(dead_code)]
fn main() {
    work();
}
