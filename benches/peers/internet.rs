//! A small internet for a network namespace: a resolver, and hosts that behave as their names say.
//! A name is its [`Kind`] and a number, such as `good12.test`.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use enum_map::EnumMap;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::{CertifiedKey, SigningKey};
use tokio::net::{TcpListener, TcpSocket, UdpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;

use crate::generated::{Answer, Asked, serve};

/// Hosts that answer share this many addresses.
const ADDRESSES: u32 = 1024;
const SILENT: Ipv4Addr = Ipv4Addr::new(127, 3, 0, 1);

#[derive(Clone, Copy, PartialEq, enum_map::Enum, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Three pages over HTTPS, as all others have unless they say more.
    Good,
    Unnamed,
    Silent,
    Refusing,
    HttpOnly,
    BadCertificate,
    /// 101 pages, each on a connection of its own.
    Closing,
    /// `Crawl-delay: 10`, in 50 kB of robots.txt.
    Slow,
    /// It redirects until a cookie of 1 kB comes back.
    Bouncing,
    /// One page of 1 MB, in two halves.
    Gzip,
    Brotli,
    Zstd,
    /// 100 pages of 58 kB, with a base of 8 kB and 5,000 links each.
    LongBase,
    /// 1,000 pages, of which 20 in a row give 503.
    Patchy,
}

#[derive(Default)]
pub struct Counts {
    pub queries: EnumMap<Kind, AtomicUsize>,
    /// Those that were served with status 200.
    pub pages: EnumMap<Kind, AtomicUsize>,
    /// When the last of them was, counted from the first query.
    pub last_page_ms: EnumMap<Kind, AtomicUsize>,
    first_query: OnceLock<Instant>,
}

pub struct Internet {
    pub counts: Arc<Counts>,
    pub authority_pem: String,
    _runtime: Runtime,
    _silent: Vec<(TcpListener, TcpStream)>,
}

impl Internet {
    pub fn start() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let (counts, certificates) = (Arc::<Counts>::default(), Certificates::new()?);
        let authority_pem = certificates.authority.pem();
        #[expect(deprecated, reason = "ring is the provider that the crawler has")]
        let mut provider = rustls::crypto::ring::default_provider();
        // nginx and the large CDNs choose this group.
        provider
            .kx_groups
            .retain(|group| group.name() == rustls::NamedGroup::X25519);
        let config = rustls::ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(certificates));
        let (tls, entered) = (TlsAcceptor::from(Arc::new(config)), runtime.enter());
        for number in 0..ADDRESSES {
            for (kind, port, tls) in [
                (Kind::Good, 443, Some(tls.clone())),
                (Kind::HttpOnly, 80, None),
            ] {
                let listener = listen((address(kind, number), port).into(), 256)?;
                runtime.spawn(accept(listener, tls, counts.clone()));
            }
        }
        // Once a listener's backlog is full, the kernel drops what else comes.
        let silence = |port| {
            Ok((
                listen((SILENT, port).into(), 0)?,
                TcpStream::connect((SILENT, port))?,
            ))
        };
        let silent = [80, 443].into_iter().map(silence).collect::<Result<_>>()?;
        let resolver = std::net::UdpSocket::bind("127.0.0.1:53")?;
        let shared = counts.clone();
        resolver.set_nonblocking(true)?;
        runtime.spawn(resolve(UdpSocket::from_std(resolver)?, shared));
        drop(entered);
        Ok(Self {
            counts,
            authority_pem,
            _runtime: runtime,
            _silent: silent,
        })
    }
}

fn parse_name(name: &str) -> (Kind, u32) {
    let label = name
        .split('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let (kind, number) = label.split_at(label.trim_end_matches(char::is_numeric).len());
    (
        kind.parse().unwrap_or(Kind::Unnamed),
        number.parse().unwrap_or(0),
    )
}

fn address(kind: Kind, number: u32) -> Ipv4Addr {
    let network = match kind {
        Kind::Silent => return SILENT,
        Kind::HttpOnly => 2,
        Kind::Refusing => 4,
        _ => 1,
    };
    Ipv4Addr::from_bits(Ipv4Addr::new(127, network, 0, 1).to_bits() + number % ADDRESSES)
}

fn listen(address: SocketAddr, backlog: u32) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(backlog)
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, counts: Arc<Counts>) {
    while let Ok((stream, _)) = listener.accept().await {
        let (tls, counts) = (tls.clone(), counts.clone());
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            let answer = |asked: &Asked| answer(asked, &counts);
            match tls {
                Some(tls) => serve(tls.accept(stream).await?, answer).await,
                None => serve(stream, answer).await,
            }
        });
    }
}

/// Answers by RFC 1035, with an A record or else the zone's SOA.
async fn resolve(socket: UdpSocket, counts: Arc<Counts>) -> std::io::Result<()> {
    const TTL: [u8; 4] = 300u32.to_be_bytes();
    let mut query = [0; 512];
    loop {
        let (_, client) = socket.recv_from(&mut query).await?;
        let name_end = 12 + query[12..].iter().position(|&byte| byte == 0).unwrap_or(0);
        let (kind, number) = parse_name(&String::from_utf8_lossy(
            &query[13..13 + usize::from(query[12])],
        ));
        counts.first_query.get_or_init(Instant::now);
        counts.queries[kind].fetch_add(1, Relaxed);
        let (exists, mut reply) = (kind != Kind::Unnamed, query[..name_end + 5].to_vec());
        let has_record = exists && query[name_end + 2] == 1;
        reply[2..12].copy_from_slice(&[
            0x81,
            if exists { 0x80 } else { 0x83 },
            0,
            1,
            0,
            has_record.into(),
            0,
            (!has_record).into(),
            0,
            0,
        ]);
        reply.extend(match has_record {
            true => [
                &[0xc0, 12, 0, 1, 0, 1],
                &TTL[..],
                &[0, 4],
                &address(kind, number).octets(),
            ]
            .concat(),
            false => [
                b"\x04test\0\0\x06\0\x01",
                &TTL[..],
                &[0, 22, 0, 0],
                &TTL.repeat(5),
            ]
            .concat(),
        });
        socket.send_to(&reply, client).await?;
    }
}

fn answer(asked: &Asked, counts: &Counts) -> Answer {
    static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut random = fastrand::Rng::with_seed(1);
        (0..1 << 20)
            .map(|at| {
                if at % 7 == 0 {
                    b' '
                } else {
                    random.u8(b'a'..b'i')
                }
            })
            .collect()
    });
    static GZIP: LazyLock<Vec<u8>> = LazyLock::new(|| crate::server::gzip(&LARGE));
    static BROTLI: LazyLock<Vec<u8>> = LazyLock::new(|| crate::server::brotli(&LARGE));
    static ZSTD: LazyLock<Vec<u8>> = LazyLock::new(|| zstd::encode_all(&LARGE[..], 3).unwrap());
    let (host, target) = (asked.header("host").unwrap_or_default(), asked.target());
    let (kind, number) = (parse_name(host).0, target[1..].parse::<usize>().ok());
    let page = |html: String| Answer::page(Some(html), Duration::ZERO);
    let index = |pages| {
        page(
            (1..pages)
                .map(|page| format!("<a href=/{page}>{host}</a>"))
                .collect(),
        )
    };
    let encoded = |name, body: &[u8]| Answer {
        body: Some(body.into()),
        headers: format!("Content-Encoding: {name}\r\n"),
        pause: Duration::from_secs(1),
        ..Answer::default()
    };
    let mut answer = match (kind, target) {
        (Kind::Slow, "/robots.txt") => {
            let rules = (0..1500).map(|rule| format!("Disallow: /private/{rule:014}\n"));
            return page(format!(
                "User-agent: *\nCrawl-delay: 10\n{}",
                String::from_iter(rules)
            ));
        }
        (_, "/robots.txt" | "/sitemap.xml") => Answer::default(),
        (Kind::Bouncing, _) if asked.header("cookie").is_none() => Answer {
            status: Some(302),
            headers: format!(
                "Location: {target}\r\nSet-Cookie: pass={}\r\n",
                "x".repeat(1000)
            ),
            ..Answer::default()
        },
        (Kind::Gzip, _) => encoded("gzip", &GZIP),
        (Kind::Brotli, _) => encoded("br", &BROTLI),
        (Kind::Zstd, _) => encoded("zstd", &ZSTD),
        (Kind::Closing | Kind::LongBase, "/") => index(101),
        (Kind::Patchy, "/") => index(1000),
        (_, "/") => index(3),
        (Kind::Patchy, _) if matches!(number, Some(500..520)) => Answer {
            status: Some(503),
            ..Answer::default()
        },
        (Kind::LongBase, _) => {
            let links = String::from_iter((0..5000).map(|link| format!("<a href={link}>")));
            page(format!(
                "<base href=//other.test{target}/{}/>{links}",
                "b".repeat(8000)
            ))
        }
        _ => page(format!("<p>Page {target} of {host}")),
    };
    if kind == Kind::Closing {
        answer.headers += "Connection: close\r\n";
    }
    if let (Some(_), Some(start)) = (&answer.body, counts.first_query.get()) {
        counts.pages[kind].fetch_add(1, Relaxed);
        counts.last_page_ms[kind].store(start.elapsed().as_millis() as usize, Relaxed);
    }
    answer
}

/// Signs a certificate for each name that is asked for.
#[derive(Debug)]
struct Certificates {
    authority: CertifiedIssuer<'static, KeyPair>,
    key: KeyPair,
    signer: Arc<dyn SigningKey>,
}

impl Certificates {
    fn new() -> Result<Self> {
        let (mut authority, key) = (CertificateParams::default(), new_key()?);
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "test authority");
        let secret = PrivatePkcs8KeyDer::from(key.serialize_der());
        Ok(Self {
            authority: CertifiedIssuer::self_signed(authority, new_key()?)?,
            signer: rustls::crypto::ring::sign::any_ecdsa_type(&secret.into())?,
            key,
        })
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let name = hello
            .server_name()
            .filter(|name| parse_name(name).0 != Kind::BadCertificate);
        let wanted = CertificateParams::new([name.unwrap_or("other.test").into()]).ok()?;
        let certificate = wanted.signed_by(&self.key, &self.authority).ok()?;
        Some(Arc::new(CertifiedKey::new(
            vec![certificate.der().clone()],
            self.signer.clone(),
        )))
    }
}

/// The curve that most of the web's ECDSA certificates have.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}
