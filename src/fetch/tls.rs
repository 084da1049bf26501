//! Certificates: which are accepted, and what is wrong with the others in plain words.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

/// Gives rustls its provider, for the whole process.
pub(crate) fn install_cryptography() {
    // This fails only if a provider is installed already, which serves as well.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(super) fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    const DAMAGED: &str = "a certificate in it is damaged";
    let pem = std::fs::read(path).map_err(|error| error.to_string())?;
    let roots = CertificateDer::pem_slice_iter(pem.trim_prefix(b"\xef\xbb\xbf"));
    let roots: Vec<_> = roots.collect::<Result<_, _>>().map_err(|_| DAMAGED)?;
    match RootCertStore::empty().add_parsable_certificates(roots.iter().cloned()) {
        (0, 0) => Err("it holds no PEM certificate (-----BEGIN CERTIFICATE-----)".into()),
        (_, 0) => Ok(roots),
        _ => Err(DAMAGED.into()),
    }
}

/// Trusts the system's roots and `extra_roots`, or else any certificate at all.
pub(super) fn config(
    extra_roots: &[CertificateDer<'static>],
    accepts_any: bool,
) -> Result<ClientConfig, Error> {
    install_cryptography();
    let installed =
        CryptoProvider::get_default().ok_or(Error::General("no cryptography".into()))?;
    let mut provider = CryptoProvider::clone(installed);
    // The first group gets a key share. ring's P-384 is far slower than X25519.
    provider
        .kx_groups
        .sort_by_key(|group| group.name() == rustls::NamedGroup::secp384r1);
    let provider = Arc::new(provider);
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let system = || {
        rustls_platform_verifier::Verifier::new_with_extra_roots(
            extra_roots.to_vec(),
            provider.clone(),
        )
    };
    let verifier = Verifier {
        system: (!accepts_any).then(system).transpose()?,
        extra_roots: extra_roots.to_vec(),
        provider,
    };
    let mut config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    system: Option<rustls_platform_verifier::Verifier>,
    extra_roots: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = self
            .system
            .as_ref()
            .map(|system| system.verify_server_cert(own, chain, name, ocsp, now));
        match verdict {
            // `openssl req -x509` marks a server's certificate as an authority. Its dates have been
            // checked by now, and the user has named this very certificate.
            Some(Err(Error::InvalidCertificate(fault)))
                if is_authority(&fault) && self.extra_roots.contains(own) =>
            {
                let named =
                    rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name);
                named.or_else(|error| {
                    if has_common_name(own, &name.to_str()) {
                        Ok(())
                    } else {
                        Err(error)
                    }
                })?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict.unwrap_or(Ok(ServerCertVerified::assertion())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let check = |system: &rustls_platform_verifier::Verifier| {
            system.verify_tls12_signature(message, own, signed)
        };
        self.system
            .as_ref()
            .map_or(Ok(HandshakeSignatureValid::assertion()), check)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let check = |system: &rustls_platform_verifier::Verifier| {
            system.verify_tls13_signature(message, own, signed)
        };
        self.system
            .as_ref()
            .map_or(Ok(HandshakeSignatureValid::assertion()), check)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}

/// rustls does not pass on this fault's type, so it goes by wording, which a test pins.
fn is_authority(fault: &CertificateError) -> bool {
    format!("{fault:?}").contains("CaUsedAsEndEntity")
}

/// Whether the DER has the attribute 2.5.4.3 with just this text, in either of the usual string types.
fn has_common_name(certificate: &[u8], name: &str) -> bool {
    let attribute = |string_type| {
        [
            &[6, 3, 0x55, 4, 3, string_type, name.len() as u8],
            name.as_bytes(),
        ]
        .concat()
    };
    [0x0C, 0x13]
        .map(attribute)
        .iter()
        .any(|attribute| memchr::memmem::find(certificate, attribute).is_some())
}

/// What is wrong with a server's certificate, and what helps.
pub(super) fn describe(fault: &CertificateError) -> String {
    let day = |time: &UnixTime| {
        let time = UNIX_EPOCH + Duration::from_secs(time.as_secs());
        format!(
            "{:.10}",
            humantime::format_rfc3339_seconds(time).to_string()
        )
    };
    let (what, flags) = match fault {
        CertificateError::ExpiredContext { not_after, .. } => {
            (format!("expired on {}", day(not_after)), "--insecure")
        }
        CertificateError::NotValidYetContext { not_before, .. } => (
            format!("is not valid until {}", day(not_before)),
            "--insecure",
        ),
        CertificateError::NotValidForNameContext {
            expected,
            presented,
        } => {
            let names = presented.iter().take(3).map(|name| {
                name.trim_start_matches("DnsName")
                    .trim_start_matches("IpAddress")
                    .trim_matches(['(', ')', '"'])
            });
            let names = Vec::from_iter(names).join(", ");
            (
                format!(
                    "is not for {}, but for {}",
                    expected.to_str(),
                    if names.is_empty() { "no name" } else { &names }
                ),
                "--insecure",
            )
        }
        CertificateError::UnknownIssuer => (
            "is signed by no authority that this machine trusts".into(),
            "--ca-file or --insecure",
        ),
        _ if is_authority(fault) => ("is self-signed".into(), "--ca-file or --insecure"),
        other => (format!("cannot be used: {other}"), "--insecure"),
    };
    format!("the certificate {what} (on your own site, see {flags})")
}
