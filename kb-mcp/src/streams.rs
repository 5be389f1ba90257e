//! Stdin and stdout, with limits on how much a client can make this process hold.

use kb_board::{bounds, invalid};
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, Stdin, Stdout};
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Limits {
    counts: Arc<Mutex<Counts>>,
    refused: Arc<Notify>,
}

#[derive(Default)]
struct Counts {
    /// The bytes of the message that is being read.
    message: usize,
    /// What has been read while an answer waits for the client. `None` if no answer waits.
    backlog: Option<usize>,
    refusal: Option<kb_board::Error>,
}

pub struct Limited<S>(S, Limits);

impl Limits {
    pub fn streams(&self) -> (Limited<Stdin>, Limited<Stdout>) {
        (Limited(tokio::io::stdin(), self.clone()), Limited(tokio::io::stdout(), self.clone()))
    }

    /// Waits until the client has passed a limit.
    pub async fn refusal(&self) -> kb_board::Error {
        loop {
            if let Some(refusal) = self.counts().refusal.take() {
                return refusal;
            }
            self.refused.notified().await;
        }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_write<T>(&self, result: Poll<T>) -> Poll<T> {
        let mut counts = self.counts();
        counts.backlog = result.is_pending().then(|| counts.backlog.unwrap_or(0));
        result
    }
}

impl Counts {
    fn add(&mut self, bytes: &[u8]) -> kb_board::Result<()> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.message += piece.len();
            if self.message > bounds::JSON_LINE {
                return Err(invalid!("a message is limited to {} MiB", bounds::JSON_LINE >> 20));
            }
            if piece.ends_with(b"\n") {
                let weight = std::mem::take(&mut self.message).max(bounds::MESSAGE);
                self.backlog = self.backlog.map(|backlog| backlog + weight);
            }
        }
        if self.backlog > Some(bounds::UNREAD) {
            return Err(invalid!(
                "the client has sent over {} messages or {} MiB without reading an answer",
                bounds::UNREAD / bounds::MESSAGE,
                bounds::UNREAD >> 20
            ));
        }
        Ok(())
    }
}

impl AsyncRead for Limited<Stdin> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(cx, buffer))?;
        let mut counts = self.1.counts();
        let Err(refusal) = counts.add(&buffer.filled()[before..]) else {
            return Poll::Ready(Ok(()));
        };
        counts.refusal = Some(refusal);
        self.1.refused.notify_one();
        // Nothing more is read, and the process is about to end.
        buffer.set_filled(before);
        Poll::Pending
    }
}

impl AsyncWrite for Limited<Stdout> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let result = Pin::new(&mut self.0).poll_write(cx, bytes);
        self.1.note_write(result)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let result = Pin::new(&mut self.0).poll_flush(cx);
        self.1.note_write(result)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
