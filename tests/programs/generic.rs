// Two instances of one generic function, with an inlined helper.
use std::time::{Duration, Instant};

#[inline(always)]
fn mix(mut x: u64) -> u64 {
    let mut i = 0;
    while i < 1_000_000 {
        x = x.wrapping_mul(x) ^ i;
        i += 1;
    }
    x
}

#[inline(never)]
fn grind<T: Into<u64>>(seed: T) -> u64 {
    let (start, mut x) = (Instant::now(), seed.into());
    while start.elapsed() < Duration::from_millis(200) {
        x = mix(x);
    }
    x
}

fn main() {
    let seed = std::env::args().count();
    println!("{}", grind(seed as u8) ^ grind(seed as u32));
}
