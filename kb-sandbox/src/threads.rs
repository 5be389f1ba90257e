//! Answering connections side by side, but never so many that a sandbox can exhaust the machine.

use std::io;
use std::sync::Arc;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// After an error such as being out of descriptors, which may last.
const PAUSE: Duration = Duration::from_millis(50);

/// It returns at once. Past `most` at a time, connections wait their turn.
pub fn serve<T: Send + 'static>(
    most: usize,
    accept: impl Fn() -> io::Result<T> + Send + 'static,
    answer: impl Fn(T) + Send + Sync + 'static,
) {
    let answer = Arc::new(answer);
    thread::spawn(move || {
        let (done, finished) = mpsc::channel();
        let mut busy = 0;
        loop {
            busy -= finished.try_iter().count();
            if busy == most {
                _ = finished.recv();
                busy -= 1;
            }
            let (answer, done) = (answer.clone(), done.clone());
            let started = accept().and_then(|connection| {
                thread::Builder::new().spawn(move || {
                    answer(connection);
                    _ = done.send(());
                })
            });
            match started {
                Ok(_) => busy += 1,
                Err(_) => thread::sleep(PAUSE),
            }
        }
    });
}
