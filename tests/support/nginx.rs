//! An nginx of the test's own, in a temporary folder.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

use super::port::free_port;

/// A loopback address that no real page links to, as some do to 127.0.0.1.
pub const UNLINKED_HOST: &str = "127.66.77.88";

/// A single nginx process, which stops when this is dropped.
pub struct Nginx {
    process: Child,
    dir: TempDir,
    pub port: u16,
}

impl Nginx {
    /// Starts nginx with `http` inside its `http` block. There, `PORT` stands for a free port,
    /// and `cert.pem` and `key.pem` are valid for 127.0.0.1, localhost and [`UNLINKED_HOST`].
    pub fn start(http: &str) -> Self {
        let dir = TempDir::new().unwrap();
        write_certificates(dir.path());
        let port = free_port();
        let http = http.replace("PORT", &port.to_string());
        let temp_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|module| format!("{module}_temp_path temp;"))
            .concat();
        let config = format!(
            "daemon off; master_process off; user root; pid nginx.pid; error_log error.log;
             events {{ worker_connections 8192; }}
             http {{
                 {temp_paths} include /etc/nginx/mime.types; access_log off;
                 ssl_certificate cert.pem; ssl_certificate_key key.pem;
                 {http}
             }}"
        );
        fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let process = Command::new("nginx")
            .args(["-c", "nginx.conf", "-e", "stderr", "-p"])
            .arg(dir.path())
            .spawn()
            .expect("nginx must be on PATH");
        let mut nginx = Self { process, dir, port };
        let deadline = Instant::now() + Duration::from_secs(20);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let running = nginx.process.try_wait().unwrap().is_none();
            assert!(running && Instant::now() < deadline, "nginx did not start");
            thread::sleep(Duration::from_millis(10));
        }
        nginx
    }

    /// A file in nginx's folder, which is where relative paths in the configuration lead.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The authority that signed the server's certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.file("ca.pem")
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn write_certificates(dir: &Path) {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    (authority.distinguished_name).push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["127.0.0.1", "localhost", UNLINKED_HOST].map(String::from);
    let server = CertificateParams::new(names).unwrap();
    let certificate = server.signed_by(&key, &authority).unwrap();
    fs::write(dir.join("ca.pem"), authority.pem()).unwrap();
    fs::write(dir.join("cert.pem"), certificate.pem()).unwrap();
    fs::write(dir.join("key.pem"), key.serialize_pem()).unwrap();
}
