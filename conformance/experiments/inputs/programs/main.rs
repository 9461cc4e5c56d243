use std::cell::Cell;
use std::collections::HashMap;

thread_local!(static CALLS: Cell<u32> = Cell::new(1));

#[no_mangle]
pub extern "C" fn total() -> usize {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for word in "a b a".split(' ') {
        *counts.entry(word).or_default() += 1;
    }
    let worker = std::thread::spawn(|| CALLS.with(|calls| calls.replace(2)));
    let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(1)));
    counts.len() + worker.join().unwrap() as usize + caught.is_err() as usize
}

#[allow(dead_code)]
fn main() {
    println!("total: {}", total());
}
