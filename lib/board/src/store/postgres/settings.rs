//! An address as the client library takes it. Each setting means what it does in libpq.

use super::Address;
use crate::{Result, invalid};
use std::time::Duration;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};

pub fn config(address: &Address, ssl_mode: SslMode) -> Result<Config> {
    let mut config = Config::new();
    config.host(address.text("host")).port(address.port()?).ssl_mode(ssl_mode);
    config.user(address.text("user")).dbname(address.database());
    config.application_name(address.text("application_name"));
    config.channel_binding(match address.text("channel_binding") {
        "require" => ChannelBinding::Require,
        "disable" => ChannelBinding::Disable,
        _ => ChannelBinding::Prefer,
    });
    config.target_session_attrs(match address.text("target_session_attrs") {
        "" | "any" | "prefer-standby" => TargetSessionAttrs::Any,
        "read-write" | "primary" => TargetSessionAttrs::ReadWrite,
        "read-only" | "standby" => TargetSessionAttrs::ReadOnly,
        _ => return Err(invalid!("`target_session_attrs` must be any, read-write, primary, read-only, standby or prefer-standby")),
    });
    if address.text("gssencmode") == "require" {
        return Err(invalid!(
            "kb has no GSSAPI encryption; use `sslmode` in place of `gssencmode`"
        ));
    }
    if let Some(password) = address.password()? {
        config.password(password);
    }
    if let Some(options) = address.get("options") {
        config.options(options);
    }

    // Zero asks for the system's default.
    let number = |key: &str| {
        let parsed = address.get(key).map(str::parse::<u32>).transpose();
        let parsed = parsed.map_err(|_| invalid!("`{key}` must be a whole number"))?;
        Ok::<_, crate::Error>(parsed.filter(|&number| number > 0))
    };
    config.keepalives(address.text("keepalives") != "0");
    if let Some(seconds) = number("keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = number("keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = number("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(millis) = number("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(config)
}
