//! Where a sandbox may connect to.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Network {
    /// This machine's own, with no limit.
    Host,
    /// Not even the agent's own service.
    Closed,
    /// That service and what these allow, through kb's proxy.
    Only(Vec<HostPattern>),
}

crate::json_shape!(Network => {"type": ["string", "array"], "items": {"type": "string"}});

/// Some hosts, and one port or all.
#[derive(Debug, Clone, PartialEq)]
pub struct HostPattern {
    pub hosts: Hosts,
    pub port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Hosts {
    Public,
    /// Those that the target's own `setup` and check have reached.
    Project,
    /// Every name that ends in this, which starts with a dot.
    Below(String),
    Name(String),
    Address(IpAddr),
    /// `localhost`.
    Loopback,
}

impl Default for Network {
    fn default() -> Self {
        Self::of(Hosts::Project)
    }
}

impl Network {
    fn of(hosts: Hosts) -> Self {
        Self::Only(vec![HostPattern { hosts, port: None }])
    }

    /// What both allow.
    pub fn within(&self, other: &Self) -> Self {
        let (ours, theirs) = match (self, other) {
            (Self::Only(ours), Self::Only(theirs)) => (ours, theirs),
            (Self::Host, narrower) | (narrower, Self::Host) => return narrower.clone(),
            _ => return Self::Closed,
        };
        let mut both: Vec<_> = ours.iter().filter(|one| other.allows(one)).cloned().collect();
        both.extend(theirs.iter().filter(|one| self.allows(one) && !ours.contains(one)).cloned());
        Self::Only(both)
    }

    pub fn allows(&self, wanted: &HostPattern) -> bool {
        match self {
            Self::Host => true,
            Self::Closed => false,
            Self::Only(patterns) => patterns.iter().any(|pattern| pattern.covers(wanted)),
        }
    }

    pub fn has_project(&self) -> bool {
        self.patterns().iter().any(|pattern| pattern.hosts == Hosts::Project)
    }

    pub fn patterns(&self) -> &[HostPattern] {
        match self {
            Self::Host | Self::Closed => &[],
            Self::Only(patterns) => patterns,
        }
    }
}

impl HostPattern {
    fn covers(&self, other: &Self) -> bool {
        let has_hosts = match (&self.hosts, &other.hosts) {
            (Hosts::Public, Hosts::Project | Hosts::Below(_) | Hosts::Name(_)) => true,
            (Hosts::Public, Hosts::Address(address)) => is_public(*address),
            (Hosts::Below(end), Hosts::Below(name) | Hosts::Name(name)) => name.ends_with(end),
            (Hosts::Loopback, Hosts::Address(address)) => address.is_loopback(),
            (ours, theirs) => ours == theirs,
        };
        has_hosts && (self.port.is_none() || self.port == other.port)
    }

    pub fn is_loopback(&self) -> bool {
        match self.hosts {
            Hosts::Address(address) => address.is_loopback(),
            _ => self.hosts == Hosts::Loopback,
        }
    }
}

/// False for loopback, private, link-local and other special addresses, also where
/// one of those is carried inside an IPv6 address.
pub fn is_public(address: IpAddr) -> bool {
    let carried =
        |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into();
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64, 6to4 and Teredo.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(carried(high, low))
            }
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

impl std::str::FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fault = || {
            format!(
                "{text:?} is not a host; write it like example.com, *.example.com or 10.0.0.5:8080"
            )
        };
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(port.parse().map_err(|_| fault())?))
            }
            _ => (text, None),
        };
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let is_name = |name: &str| {
            let is_label = |label: &str| {
                !label.is_empty()
                    && label
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            };
            name.len() <= 253 && name.split('.').all(is_label)
        };
        let hosts = match (&*host, host.trim_matches(['[', ']']).parse::<IpAddr>()) {
            (_, Ok(address)) => Hosts::Address(address.to_canonical()),
            ("public" | "*", _) => Hosts::Public,
            ("project", _) if port.is_none() => Hosts::Project,
            ("localhost", _) => Hosts::Loopback,
            (name, _) if name.strip_prefix("*.").is_some_and(is_name) => {
                Hosts::Below(name[1..].into())
            }
            (name, _) if is_name(name) => Hosts::Name(name.into()),
            _ => return Err(fault()),
        };
        Ok(Self { hosts, port })
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Public => f.write_str("public"),
            Self::Project => f.write_str("project"),
            Self::Below(end) => write!(f, "*{end}"),
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Self::Address(address) => address.fmt(f),
            Self::Loopback => f.write_str("localhost"),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.hosts.fmt(f)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<Value> for Network {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_str() {
            Some("host") => Ok(Self::Host),
            Some("none") => Ok(Self::Closed),
            Some("project") => Ok(Self::of(Hosts::Project)),
            Some("public") => Ok(Self::of(Hosts::Public)),
            _ => {
                let hosts: Vec<String> = serde_json::from_value(value).map_err(
                    |_| r#"expected "project", "public", "none", "host" or a list of hosts"#,
                )?;
                hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>().map(Self::Only)
            }
        }
    }
}

impl From<Network> for Value {
    fn from(network: Network) -> Self {
        match &network {
            Network::Host => json!("host"),
            Network::Closed => json!("none"),
            _ if network == Network::of(Hosts::Project) => json!("project"),
            _ if network == Network::of(Hosts::Public) => json!("public"),
            Network::Only(patterns) => patterns.iter().map(ToString::to_string).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_of_address_is_told_from_its_neighbours() {
        let special = "0.0.0.0 10.0.0.1 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 \
            169.254.0.1 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.8 192.168.0.1 198.18.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:169.254.0.1 64:ff9b::a00:1 64:ff9b:1::1 \
            2001::1 2002:c0a8:1::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 169.253.0.1 172.15.255.255 \
            172.32.0.0 192.167.0.1 203.0.113.7 223.255.255.255 ::ffff:203.0.113.7 64:ff9b::cb00:7107 \
            2001:db8::1 2002:cb00:7107::1";
        for (addresses, expected) in [(special, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_pattern_allows_its_own_hosts_and_no_others() {
        for (pattern, allowed, refused) in [
            (
                "public",
                "a.test:1 203.0.113.7:80",
                "localhost:80 10.0.0.1:80 [::1]:80 [::ffff:10.0.0.1]:80",
            ),
            ("a.test", "a.test:1 A.Test.:443", "b.a.test:1 xa.test:1 a.test.x:1"),
            ("*.a.test:443", "b.a.test:443 c.b.a.test:443", "a.test:443 ba.test:443 b.a.test:80"),
            ("localhost:80", "localhost:80 127.0.0.1:80 [::1]:80", "localhost:81 10.0.0.1:80"),
            ("10.0.0.1", "10.0.0.1:5 [::ffff:10.0.0.1]:5", "10.0.0.2:5"),
        ] {
            let network = Network::try_from(json!([pattern])).unwrap();
            for (hosts, expected) in [(allowed, true), (refused, false)] {
                for host in hosts.split(' ') {
                    assert_eq!(
                        network.allows(&host.parse().unwrap()),
                        expected,
                        "{pattern} and {host}"
                    );
                }
            }
        }
    }

    #[test]
    fn one_network_within_another_is_never_wider_than_either() {
        for (one, other, both) in [
            (json!("host"), json!("public"), json!("public")),
            (json!("public"), json!("none"), json!("none")),
            (json!("public"), json!("project"), json!("project")),
            (json!("project"), json!(["a.test"]), json!([])),
            (json!("public"), json!(["a.test", "10.0.0.1"]), json!(["a.test"])),
            (json!(["*.test", "x.org"]), json!(["a.test:443"]), json!(["a.test:443"])),
        ] {
            let [one, other] = [one, other].map(|value| Network::try_from(value).unwrap());
            assert_eq!(
                [json!(one.within(&other)), json!(other.within(&one))],
                [both.clone(), both]
            );
        }
    }
}
