// A call through a trait object with one hot target, and a branch that is seldom taken.
use std::hint::black_box;

trait Shape {
    fn area(&self, scale: u64) -> u64;
}

struct Square(u64);
struct Line;

impl Shape for Square {
    fn area(&self, scale: u64) -> u64 {
        self.0 * self.0 * scale
    }
}

impl Shape for Line {
    fn area(&self, scale: u64) -> u64 {
        scale & 1
    }
}

#[inline(never)]
fn total(shapes: &[&dyn Shape; 2], count: u64) -> u64 {
    let mut sum = 0;
    for i in 0..count {
        sum += shapes[(i % 20 == 0) as usize].area(i);
    }
    sum
}

fn main() {
    black_box(total(black_box(&[&Square(3), &Line]), black_box(20000)));
}
