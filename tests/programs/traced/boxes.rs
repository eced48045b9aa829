// With --cfg pool, the global allocator hands out parts of an array, and never calls malloc().
use std::hint::black_box;

#[cfg(pool)]
mod pool {
    use std::alloc::{GlobalAlloc, Layout};
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[repr(align(64))]
    struct Bytes([u8; 1 << 20]);
    static mut BYTES: Bytes = Bytes([0; 1 << 20]);
    static USED: AtomicUsize = AtomicUsize::new(0);
    static RELEASES: AtomicUsize = AtomicUsize::new(0);

    struct Pool;

    unsafe impl GlobalAlloc for Pool {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let start = USED.fetch_add((layout.size() + 63) / 64 * 64, Ordering::Relaxed);
            std::ptr::addr_of_mut!(BYTES.0).cast::<u8>().add(start)
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {
            RELEASES.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[global_allocator]
    static POOL: Pool = Pool;
}

#[inline(never)]
fn lists() {
    let mut numbers: Vec<u64> = Vec::with_capacity(10);
    black_box(&mut numbers).reserve_exact(100);
}

#[inline(never)]
fn boxes() {
    black_box(Box::new([1u8; 48]));
}

fn main() {
    for _ in 0..50 {
        lists();
        boxes();
    }
}
