//! Keeping API keys out of a sandbox.
//!
//! Wherever the command would find a key, it finds a random stand-in, and wherever it would find the
//! key's service, it finds a port of kb's proxy. Only this process knows which key a stand-in is for.

mod assignments;
mod codex;
mod in_login;
mod settings;

pub use in_login::KeysInLogin;
pub use settings::Settings;

use crate::job::Job;
use anyhow::{Result, ensure};
use kb_board::rules::claim::new_secret;
use kb_board::{Agent, Network, invalid};
use kb_config::Inject;
use kb_host::launch::Part;
use kb_host::sandbox::PROXY_PORT;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use url::Url;

/// A shorter value is a placeholder for a service that checks none, and would be found by chance.
const SHORTEST_SECRET: usize = 8;
/// Programs tell kinds of key apart by these, so a stand-in begins likewise.
const KINDS: [&str; 3] = ["sk-ant-api03-", "sk-ant-oat01-", "sk-or-v1-"];

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone)]
pub struct Key {
    pub real: String,
    pub stand_in: String,
    /// It says where a request has the key.
    pub rule: Inject,
}

#[derive(Clone)]
pub struct Service {
    pub address: Url,
    /// As the user wrote it.
    written: String,
    /// Where the command finds it.
    pub inside: SocketAddr,
    pub keys: Vec<Key>,
}

#[derive(Default)]
pub struct Keys {
    pub services: Vec<Service>,
    /// One for each service, if the sandbox has this machine's network and so no ports of its own.
    pub listeners: Vec<(SocketAddr, TcpListener)>,
    shares_network: bool,
    /// The variables to set in the sandbox: those with stand-ins, and those with addresses.
    stand_ins: BTreeMap<String, String>,
    addresses: BTreeMap<String, String>,
    /// The keys that only the login has. A worker may have made them up, so they are not searched for in other text.
    from_login: Vec<String>,
}

impl Keys {
    /// Finds them, and rewrites `env` and `settings` to have none.
    /// Any command but the worker gets a stand-in only for a key that `env` has.
    pub fn take_out(job: &Job, env: &mut Variables, settings: &mut Settings) -> Result<Self> {
        let shares_network = job.sandbox.confinement.network == Network::Host;
        let mut keys = Self { shares_network, ..Self::default() };
        let mut rules = job.sandbox.needs.injected().to_vec();
        let is_codex = job.sandbox.agent == Some(Agent::Codex) && !rules.is_empty();
        if is_codex {
            codex::add_providers(&mut keys, &mut rules, settings)?;
        }
        for rule in &rules {
            keys.follow(rule, job, settings)?;
        }
        for rule in &rules {
            keys.follow_in_login(rule, job, settings)?;
        }
        if is_codex {
            codex::point_at_proxy(&keys, job, settings);
        }
        keys.rewrite_variables(env, job.part == Part::Worker);
        for service in &keys.services {
            settings.replace_value(&service.written, &service.address_inside());
        }
        let secrets = keys.searched_for();
        settings.replace_everywhere(&secrets);
        settings.withhold_other_secrets(&secrets, &job.sandbox.confinement.pass_env);
        Ok(keys)
    }

    /// A key goes to the address that is set beside it, if one is.
    fn follow(&mut self, rule: &Inject, job: &Job, settings: &Settings) -> Result<()> {
        let usual = users_address(rule, job, settings);
        for text in settings.texts() {
            let own =
                rule.address_variable.as_ref().and_then(|name| assignments::value(text, name));
            let real =
                assignments::value(text, &rule.key).filter(|real| real.len() >= SHORTEST_SECRET);
            if own.is_some() || real.is_some() {
                self.add(rule, own.or(usual.clone()), real)?;
            }
        }
        let real = job.variable(&rule.key).map(|real| real.trim().to_owned());
        if real.is_some() || usual.is_some() {
            let stand_in = self.add(rule, usual.clone(), real)?;
            self.stand_ins.extend(stand_in.map(|stand_in| (rule.key.clone(), stand_in)));
        }
        self.point_at_service(rule, usual);
        Ok(())
    }

    fn follow_in_login(&mut self, rule: &Inject, job: &Job, settings: &Settings) -> Result<()> {
        let is_key =
            |real: &String| real.len() >= SHORTEST_SECRET && !real.contains(char::is_control);
        let Some(real) = assignments::value(&settings.login, &rule.key).filter(is_key) else {
            return Ok(());
        };
        if self.keys().all(|key| key.real != real) {
            self.from_login.push(real.clone());
        }
        let usual = users_address(rule, job, settings);
        self.add(rule, usual.clone(), Some(real))?;
        self.point_at_service(rule, usual);
        Ok(())
    }

    fn point_at_service(&mut self, rule: &Inject, address: Option<String>) {
        let service = address.or(rule.address.clone()).and_then(|used| self.service_at(&used));
        let inside = service.map(Service::address_inside);
        self.addresses.extend(rule.address_variable.clone().zip(inside));
    }

    /// With no key, the service is only made reachable. Returns the key's stand-in.
    fn add(
        &mut self,
        rule: &Inject,
        address: Option<String>,
        real: Option<String>,
    ) -> Result<Option<String>> {
        let name = rule.address_variable.as_deref().unwrap_or("its `address`");
        let written = address.or(rule.address.clone());
        let written = written.ok_or_else(|| invalid!("{} is set, but {name} is not", rule.key))?;
        if self.service_at(&written).is_none() {
            let address =
                Url::parse(&written).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            let address = address.ok_or_else(|| {
                invalid!(
                    "the address for {} must be an http:// or https:// URL; see {name}",
                    rule.key
                )
            })?;
            let inside = self.next_port()?;
            self.services.push(Service {
                address,
                written: written.clone(),
                inside,
                keys: Vec::new(),
            });
        }
        let Some(real) = real else { return Ok(None) };
        ensure!(
            !real.contains(char::is_control),
            "the value of {} has a control character",
            rule.key
        );
        let known = self.keys().find(|key| key.real == real).map(|key| key.stand_in.clone());
        let stand_in = known.unwrap_or_else(|| new_stand_in(&real));
        let key = Key { real, stand_in: stand_in.clone(), rule: rule.clone() };
        self.services
            .iter_mut()
            .filter(|one| one.written == written)
            .for_each(|one| one.keys.push(key.clone()));
        Ok(Some(stand_in))
    }

    fn next_port(&mut self) -> Result<SocketAddr> {
        if !self.shares_network {
            return Ok((Ipv4Addr::LOCALHOST, PROXY_PORT - 1 - self.services.len() as u16).into());
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        self.listeners.push((address, listener));
        Ok(address)
    }

    fn service_at(&self, written: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.written == written)
    }

    fn keys(&self) -> impl Iterator<Item = &Key> {
        self.services.iter().flat_map(|service| &service.keys)
    }

    /// Each key that is worth hiding, with its stand-in.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let secret = self.keys().filter(|key| key.is_secret());
        secret.map(|key| (key.real.clone(), key.stand_in.clone())).collect()
    }

    /// The longest come first, since one may be a part of another.
    fn searched_for(&self) -> Vec<(String, String)> {
        let mut secrets = self.secrets();
        secrets.retain(|(real, _)| !self.from_login.contains(real));
        secrets.sort_by_key(|(real, _)| std::cmp::Reverse(real.len()));
        secrets
    }

    /// A key may stand in other variables too.
    fn rewrite_variables(&mut self, env: &mut Variables, is_worker: bool) {
        let searched = self.searched_for();
        for value in env.values_mut() {
            if let Some(text) = value.to_str() {
                let whole = self.keys().find(|key| key.is_secret() && key.real == text);
                *value = whole
                    .map_or_else(|| replaced(text, &searched), |key| key.stand_in.clone())
                    .into();
            }
        }
        self.stand_ins.retain(|name, _| is_worker || env.contains_key(&OsString::from(name)));
        env.extend(self.stand_ins.iter().map(|(name, value)| (name.into(), value.into())));

        let is_given =
            |key: &Key| env.values().any(|value| value.to_string_lossy().contains(&key.stand_in));
        self.services.retain(|service| is_worker || service.keys.iter().any(is_given));
        self.addresses
            .retain(|_, address| self.services.iter().any(|one| one.address_inside() == *address));
        env.extend(self.addresses.iter().map(|(name, value)| (name.into(), value.into())));
        for name in ["NO_PROXY", "no_proxy"].map(OsString::from) {
            for service in &self.services {
                let direct = env.entry(name.clone()).or_default();
                direct.push(format!(
                    "{}{}",
                    if direct.is_empty() { "" } else { "," },
                    service.inside
                ));
            }
        }
    }
}

/// The one that the user has set, in a variable or else in the program's settings.
fn users_address(rule: &Inject, job: &Job, settings: &Settings) -> Option<String> {
    let name = rule.address_variable.as_ref()?;
    job.variable(name).or_else(|| settings.texts().find_map(|text| assignments::value(text, name)))
}

fn new_stand_in(real: &str) -> String {
    let kind = KINDS.into_iter().find(|kind| real.starts_with(kind)).unwrap_or_default();
    format!("{kind}kb-stand-in-{}", new_secret())
}

/// `text` with the second of each pair in place of the first.
fn replaced(text: &str, pairs: &[(String, String)]) -> String {
    pairs.iter().fold(text.into(), |text, (from, to)| text.replace(from, to))
}

impl Key {
    pub fn is_secret(&self) -> bool {
        self.real.len() >= SHORTEST_SECRET
    }
}

impl Service {
    /// It has the same path, so that a request's own need not be changed.
    fn address_inside(&self) -> String {
        let rest = &self.address[url::Position::BeforePath..];
        let rest = if rest == "/" && !self.written.ends_with('/') { "" } else { rest };
        format!("http://{}{rest}", self.inside)
    }
}
