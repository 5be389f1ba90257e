//! One connection, on which no call waits for ever, and what its errors mean.

use super::{Address, settings, tls};
use crate::{Error, Result, invalid};
use std::error::Error as _;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{AsyncMessage, Client};

/// To reach the server and log in, unless `connect_timeout` says otherwise.
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

pub struct Connection {
    pub client: Client,
    runtime: Runtime,
    address: Address,
    is_lost: std::cell::Cell<bool>,
    has_lock_timeout: std::cell::Cell<bool>,
}

impl Connection {
    /// `notified` is called for each notification that arrives during a call.
    pub fn open(
        address: &Address,
        latest: Instant,
        notified: impl Fn() + Send + 'static,
    ) -> Result<Self> {
        let (mode, tls) = tls::connector(address)?;
        let config = settings::config(address, mode)?;
        let within =
            address.text("connect_timeout").parse().ok().filter(|&seconds: &u32| seconds > 0);
        let latest = latest.min(
            Instant::now()
                + within.map_or(CONNECT_WITHIN, |seconds| Duration::from_secs(seconds.into())),
        );

        // The thread that looks up a name must not stay to catch a signal that is meant for its caller.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_keep_alive(Duration::ZERO)
            .build();
        let runtime = runtime.map_err(|why| Error::Unavailable(why.to_string()))?;
        let (client, mut socket) = match until(&runtime, address, latest, config.connect(tls)) {
            Ok(connected) => connected,
            Err(error) => {
                runtime.shutdown_background();
                return Err(error);
            }
        };
        runtime.spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|cx| socket.poll_message(cx)).await {
                if let AsyncMessage::Notification(_) = message {
                    notified();
                }
            }
        });
        Ok(Self {
            client,
            runtime,
            address: address.clone(),
            is_lost: false.into(),
            has_lock_timeout: false.into(),
        })
    }

    pub fn wait<T>(
        &self,
        latest: Instant,
        call: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let mut was_refused = false;
        let note = |error: &tokio_postgres::Error| {
            was_refused = is_refusal(error);
            self.has_lock_timeout.set(error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE));
        };
        let call = async { call.await.inspect_err(note) };
        let result = until(&self.runtime, &self.address, latest, call);
        self.is_lost.set(self.is_lost() || (result.is_err() && !was_refused));
        result
    }

    /// Whether the latest error was a wait for a lock that timed out. It says so once.
    pub fn take_lock_timeout(&self) -> bool {
        self.has_lock_timeout.take()
    }

    /// Whether a call went unanswered, so that nobody knows what the server made of it.
    pub fn is_lost(&self) -> bool {
        self.is_lost.get() || self.client.is_closed()
    }
}

fn is_refusal(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().and_then(|error| error.parsed_severity())
        == Some(tokio_postgres::error::Severity::Error)
}

fn until<T>(
    runtime: &Runtime,
    address: &Address,
    latest: Instant,
    call: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    match runtime.block_on(async { tokio::time::timeout_at(latest.into(), call).await }) {
        Ok(result) => result.map_err(|error| explain(address, &error)),
        Err(_) => Err(Error::Unavailable(format!("{address} does not answer"))),
    }
}

fn explain(address: &Address, error: &tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let what = error.to_string();
        let why = error.source().map(ToString::to_string).unwrap_or_default();
        let cause = error.source().and_then(|why| why.downcast_ref::<std::io::Error>());
        // A server that is not of the kind that `target_session_attrs` asks for is one of these.
        let cut_off = cause.is_some_and(|why| why.kind() != std::io::ErrorKind::InvalidData);
        let tls_error = cause.and_then(|why| why.get_ref()?.downcast_ref::<rustls::Error>());
        return if cut_off || error.is_closed() {
            Error::Unavailable(
                format!("{address}: {what}: {why}").trim_end_matches([':', ' ']).into(),
            )
        } else if tls_error == Some(&tls::UNREADABLE_CERTIFICATE) {
            Error::LoginRefused(format!(
                "cannot log in to {address}: kb cannot read its certificate, as with X.509 v1. Sign it \
                 again with an extension, such as a subjectAltName, which makes it v3; or, on a \
                 network that you trust, add sslmode=disable to the URL"
            ))
        } else {
            Error::LoginRefused(format!("cannot log in to {address}: {what}: {why}"))
        };
    };
    let code = refusal.code();
    let why = refusal.message();
    let login_refused = Error::LoginRefused(format!("cannot log in to {address}: {why}"));
    let unavailable = Error::Unavailable(format!("{address}: {why}"));
    match &code.code()[..2] {
        _ if [SqlState::UNDEFINED_TABLE, SqlState::INVALID_SCHEMA_NAME].contains(code) => {
            invalid!("there is no board at {address}; `kb init` makes one")
        }
        _ if *code == SqlState::INSUFFICIENT_PRIVILEGE => Error::LoginRefused(format!(
            "{address} lacks a grant: {why}; the board's owner can give it"
        )),
        "28" | "3D" => login_refused,
        // The URL's `options` name a setting or a value that the server does not know.
        "22" | "42" if refusal.parsed_severity() == Some(Severity::Fatal) => login_refused,
        // PgBouncer has one code for all that it refuses, so only its words tell a bad login from a full pool.
        "08" if why.contains("authentication") || why.starts_with("no such") => login_refused,
        "08" | "25" | "40" | "53" | "55" | "57" | "58" => unavailable,
        // Poolers have no better code for "Max client connections reached". Damage has its own codes.
        _ if *code == SqlState::INTERNAL_ERROR => unavailable,
        "23" => Error::Impossible(why.into()),
        _ => Error::Unusable(format!("{address} cannot be used as a board: {why}")),
    }
}

/// Calls `changed` whenever any host changes the board, for as long as this
/// process lives. It only shortens waits: a change may go untold, as it does
/// through PgBouncer.
pub fn listen(address: Address, changed: impl Fn() + Send + Clone + 'static) {
    const CHECK_EVERY: Duration = Duration::from_secs(5);
    let soon = || Instant::now() + CHECK_EVERY * 2;
    let hear = move || -> Result<()> {
        let connection = Connection::open(&address, soon(), changed.clone())?;
        let request = format!("LISTEN \"{}\"", address.schema());
        connection.wait(soon(), connection.client.batch_execute(&request))?;
        changed();
        loop {
            connection.runtime.block_on(async { tokio::time::sleep(CHECK_EVERY).await });
            connection.wait(soon(), connection.client.check_connection())?;
        }
    };
    std::thread::spawn(move || {
        while hear().is_err() {
            std::thread::sleep(Duration::from_secs(1));
        }
    });
}
