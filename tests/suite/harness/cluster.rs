//! A PostgreSQL server of a test's own, and hosts that share a board on it.

use super::{World, shared_server, wait_until};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres/cluster");

pub struct Cluster {
    pub world: World,
    pub port: u16,
}

/// A way to the server that a test can break.
#[derive(Clone, Default)]
pub struct Wire {
    pub port: u16,
    /// Nothing gets through, and nothing is refused.
    pub is_cut: Arc<AtomicBool>,
    /// The next commit of a change gets through, and its answer does not.
    pub loses_answer: Arc<AtomicBool>,
    /// In bytes a second. 0 is no limit.
    pub speed: Arc<AtomicU64>,
    /// The next large message stops halfway, and its connection stays open.
    pub freezes: Arc<AtomicBool>,
    /// New clients are turned away, in the words of a pooler that is full.
    pub is_full: Arc<AtomicBool>,
}

impl Cluster {
    pub const SCRIPT: &str = CLUSTER;

    /// `None`, with the test noted as left out, unless the tests are run on PostgreSQL.
    pub fn lay_out() -> Option<Self> {
        if shared_server().is_none() {
            super::left_out_for_want_of("PostgreSQL, which tests/postgres/run starts");
            return None;
        }
        let world = World::empty_local();
        let unused = std::env::var("KB_TEST_CLUSTER").unwrap_or_default();
        world.sh(&format!("KB_TEST_CLUSTER='{unused}' '{CLUSTER}' make $W/data"));
        Some(Self { world, port: Self::free_port() })
    }

    pub fn start() -> Option<Self> {
        Self::lay_out().inspect(|cluster| cluster.serve("", "-h 127.0.0.1"))
    }

    pub fn free_port() -> u16 {
        // Below the ports that the kernel hands out to clients.
        std::iter::repeat_with(|| fastrand::u16(10_000..20_000))
            .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
            .unwrap()
    }

    /// `prefix` is a command to run it under.
    pub fn serve(&self, prefix: &str, options: &str) {
        self.world
            .start(&format!("exec {prefix} '{CLUSTER}' serve $W/data -p {} {options}", self.port));
        let ready = format!("pg_isready -q -U admin -h $W/data -p {}", self.port);
        wait_until("the server", || self.world.attempt(&ready).code == 0);
    }

    /// As a crash would.
    pub fn halt(&self) {
        let pid = self.world.read("data/postmaster.pid").lines().next().unwrap().parse().unwrap();
        self.world.signal(pid, super::SIGQUIT);
        wait_until("the server to go", || !super::is_alive(pid));
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let psql =
            format!("psql -XqAt -v ON_ERROR_STOP=1 -U admin -h $W/data -p {} postgres", self.port);
        self.world.feed(&psql, sql).ok().out.trim().into()
    }

    pub fn host(&self, config: &str) -> World {
        self.host_through(self.port, config)
    }

    pub fn host_through(&self, port: u16, config: &str) -> World {
        let mut world = World::empty_local();
        world.url = Some(format!("postgres://admin@127.0.0.1:{port}/postgres?schema=kb"));
        world.initialised(config)
    }

    pub fn wire(&self) -> Wire {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.port);
        let wire = Wire { port: listener.local_addr().unwrap().port(), ..Wire::default() };
        let shared = wire.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if shared.is_full.load(SeqCst) {
                    _ = turn_away(near);
                    continue;
                }
                let (far, is_deaf) = (
                    TcpStream::connect(("127.0.0.1", server)).unwrap(),
                    Arc::new(AtomicBool::new(false)),
                );
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, wire, is_deaf) = (
                        from.try_clone().unwrap(),
                        to.try_clone().unwrap(),
                        shared.clone(),
                        is_deaf.clone(),
                    );
                    std::thread::spawn(move || wire.carry(from, to, &is_deaf));
                }
            }
        });
        wire
    }
}

impl Wire {
    fn carry(&self, mut from: TcpStream, mut to: TcpStream, is_deaf: &AtomicBool) {
        let (mut buffer, _) = ([0; 1 << 16], to.set_nodelay(true));
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let has = |word: &[u8]| buffer[..length].windows(word.len()).any(|part| part == word);
            if has(b"pg_notify") && self.loses_answer.swap(false, SeqCst) {
                is_deaf.store(true, SeqCst);
            } else if has(b"C\0\0\0\x0bCOMMIT\0") && is_deaf.load(SeqCst) {
                break;
            }
            if length > 1 << 14 && self.freezes.swap(false, SeqCst) {
                _ = to.write_all(&buffer[..length / 2]);
                return std::thread::sleep(Duration::from_secs(120));
            }
            if let speed @ 1.. = self.speed.load(SeqCst) {
                std::thread::sleep(Duration::from_secs_f64(length as f64 / speed as f64));
            }
            if !self.is_cut.load(SeqCst) && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    }
}

/// Declines TLS, and answers the login with an error.
fn turn_away(mut client: TcpStream) -> std::io::Result<()> {
    client.read_exact(&mut [0; 8])?;
    client.write_all(b"N")?;
    _ = client.read(&mut [0; 1024])?;
    let fields = b"SFATAL\0CXX000\0MMax client connections reached\0\0";
    client.write_all(&[&b"E"[..], &(fields.len() as u32 + 4).to_be_bytes(), fields].concat())
}
