//! Telling a connection to the server itself from one to a pooler.
//!
//! At login the other end names its process, so that a statement can be cancelled. The server
//! gives its true id, and a pooler must make one up. The client library keeps that id to
//! itself, so it is read from a request to cancel, which is written to memory and never sent.

use futures_util::FutureExt;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

/// Whether the login was answered by `backend`, the server process that runs the statements.
pub fn is_direct(client: &Client, backend: i64) -> bool {
    let mut written = Vec::new();
    client.cancel_token().cancel_query_raw(Memory(&mut written), NoHandshake).now_or_never();
    // The request ends with the id and a key, of four bytes each.
    written.last_chunk::<8>().is_some_and(|end| end[..4] == (backend as u32).to_be_bytes())
}

struct Memory<'a>(&'a mut Vec<u8>);

struct NoHandshake;

impl<'a> TlsConnect<Memory<'a>> for NoHandshake {
    type Stream = Memory<'a>;
    type Error = io::Error;
    type Future = Ready<io::Result<Memory<'a>>>;

    fn connect(self, stream: Memory<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}

impl TlsStream for Memory<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

/// All that is ever read is the server's "yes" to TLS.
impl AsyncRead for Memory<'_> {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, to: &mut ReadBuf) -> Poll<io::Result<()>> {
        to.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Memory<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.extend(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
