//! What each `sslmode` checks, as in libpq.

use super::address::{Address, refuse_pipe};
use crate::{Error, Result, invalid};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, client};
use std::sync::Arc;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

pub const UNREADABLE_CERTIFICATE: rustls::Error =
    rustls::Error::InvalidCertificate(rustls::CertificateError::BadEncoding);

/// For all of kb's TLS. It is ring, which has no post-quantum key exchange, as
/// the alternative is far larger and runs code at the start of every process.
#[allow(deprecated)]
pub fn cryptography() -> Arc<crypto::CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

pub fn connector(address: &Address) -> Result<(SslMode, MakeRustlsConnect)> {
    let name = address.text("sslmode");
    let authority = address.get("sslrootcert");
    let mode = match name {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => {
            return Err(invalid!(
                "`sslmode` must be disable, prefer, require, verify-ca or verify-full"
            ));
        }
    };
    let trusted = match authority {
        Some(file) if file != "system" => Some(certificates(file)?),
        None if !name.starts_with("verify") => None,
        _ => Some(rustls_native_certs::load_native_certs().certs),
    };
    // Anyone can get a certificate from a public authority, so there only the name proves anything.
    let checks_name = name == "verify-full" || authority.is_none_or(|file| file == "system");
    let provider = cryptography();
    let verifier =
        Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder
        .expect("ring has the usual ciphers")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match address.get("sslcert").zip(address.get("sslkey")) {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            refuse_pipe(key)?;
            let key = PrivateKeyDer::from_pem_file(key)
                .map_err(|why| Error::LoginRefused(format!("cannot read the key {key}: {why}")))?;
            builder
                .with_client_auth_cert(certificates(chain)?, key)
                .map_err(|why| Error::LoginRefused(format!("cannot use {chain}: {why}")))?
        }
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>> {
    refuse_pipe(file)?;
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    read.map_err(|why| {
        Error::LoginRefused(format!("cannot read the certificates in {file}: {why}"))
    })
}

#[derive(Debug)]
struct Verifier {
    /// With none, the connection is encrypted but the server is not checked.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Checked<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        let parsed = ParsedCertificate::try_from(own).map_err(|_| UNREADABLE_CERTIFICATE)?;
        if let Some(trusted) = &self.trusted {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            // A self-signed certificate that the user has named is its own authority.
            if !trusted.contains(own) {
                client::verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &roots,
                    chain,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                client::verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
