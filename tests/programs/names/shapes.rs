// Methods, trait implementations, closures and async functions. With an argument it runs longer.
use std::future::Future;
use std::hint::black_box;
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

#[inline(always)]
fn spin(rounds: u64) -> u64 {
    (0..rounds).fold(0, |sum, i| black_box(sum ^ i))
}

mod geo {
    pub struct Grid(pub u64);

    pub trait Area {
        fn area(&self) -> u64;
    }

    impl Grid {
        #[inline(never)]
        pub fn cells(&self) -> u64 {
            crate::spin(self.0) + 1
        }
    }

    impl Area for Grid {
        #[inline(never)]
        fn area(&self) -> u64 {
            crate::spin(self.0) + 2
        }
    }

    impl Area for u64 {
        #[inline(never)]
        fn area(&self) -> u64 {
            crate::spin(*self) + 3
        }
    }

    impl Drop for Grid {
        #[inline(never)]
        fn drop(&mut self) {
            crate::spin(self.0);
        }
    }

    impl From<&Grid> for u32 {
        #[inline(never)]
        fn from(grid: &Grid) -> u32 {
            crate::spin(grid.0) as u32 + 4
        }
    }
}

async fn short(rounds: u64) -> u64 {
    spin(rounds) // in short
}

async fn long(rounds: u64) -> u64 {
    spin(3 * rounds) // in long
}

fn finish(future: impl Future<Output = u64>) {
    static TABLE: RawWakerVTable = RawWakerVTable::new(|data| RawWaker::new(data, &TABLE), |_| (), |_| (), |_| ());
    let waker = unsafe { Waker::from_raw(RawWaker::new(std::ptr::null(), &TABLE)) };
    let _ = black_box(Box::pin(future).as_mut().poll(&mut Context::from_waker(&waker)));
}

fn main() {
    use geo::Area;
    let rounds = black_box(if std::env::args().count() > 1 { 60_000_000 } else { 100_000 });
    let grid = geo::Grid(rounds);
    black_box(grid.cells() + grid.area() + rounds.area() + u32::from(&grid) as u64);
    finish(short(rounds));
    finish(long(rounds));
}
