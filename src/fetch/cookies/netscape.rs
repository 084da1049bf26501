//! Reads the Netscape cookie files that browsers' extensions, curl and wget write.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use cookie_store::{Cookie, CookieExpiration};
use encoding_rs_io::DecodeReaderBytesBuilder;
use url::Url;

use super::CookieError;
use crate::fetch::header_text;

/// Several times what a browser keeps in all.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Browsers cap a cookie's life at 400 days.
const MAX_LIFE_SECONDS: f64 = 400.0 * 86_400.0;

/// The file's unexpired cookies.
pub(super) fn read(path: &Path) -> Result<Vec<Cookie<'static>>, CookieError> {
    let text = read_text(path).map_err(|cause| CookieError::Read {
        path: path.to_owned(),
        cause,
    })?;
    let mut cookies = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_start();
        let line = line.trim_prefix("#HttpOnly_");
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        cookies.extend(parse(line).map_err(|problem| CookieError::Line {
            path: path.to_owned(),
            line: index + 1,
            problem,
        })?);
    }
    Ok(cookies)
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(path)?)
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut text)?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 16 MiB"));
    }
    Ok(header_text::from_bytes(&text))
}

/// The cookie on a line, unless it has expired or has no name.
fn parse(line: &str) -> Result<Option<Cookie<'static>>, &'static str> {
    let mut fields: Vec<&str> = line.split('\t').map(str::trim).collect();
    // Editors trim the tab before an empty value.
    if fields.len() == 6 {
        fields.push("");
    }
    let [domain, subdomains, path, secure, expiry, name, value, ..] = fields[..] else {
        return Err(if line.starts_with(['[', '{']) {
            "this is JSON; export the cookies in the Netscape (cookies.txt) format"
        } else {
            "expected 7 fields with tabs between them: domain, subdomains, path, secure, expiry, \
             name and value"
        });
    };
    let (subdomains, secure) = (flag(subdomains)?, flag(secure)?);
    // wget writes a port after the domain. Cookies ignore ports.
    let host = domain
        .parse::<std::net::Ipv6Addr>()
        .map_or(domain.trim_start_matches('.').into(), |address| {
            format!("[{address}]")
        });
    let url =
        Url::parse(&format!("https://{host}/")).map_err(|_| "the first field is not a domain")?;
    let expiry: f64 = match expiry {
        "" => 0.0,
        _ => (expiry.parse()).map_err(|_| "the expiry is not a number of seconds since 1970")?,
    };
    if name.is_empty() {
        return Ok(None);
    }
    let is_special = |c: char| c == ';' || c.is_control();
    if name.contains(is_special) || value.contains(is_special) {
        return Err("the name or the value holds a semicolon or a control character");
    }

    let mut text = format!("{name}={value}; Path={path}");
    if subdomains && let Some(domain) = url.domain() {
        text += &format!("; Domain={domain}");
    }
    if secure {
        text += "; Secure";
    }
    let mut cookie = Cookie::parse(text, &url).map_err(|_| "this is not a valid cookie")?;
    // Zero or less marks a session cookie.
    if expiry > 0.0 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let life = expiry - now.unwrap_or_default().as_secs_f64();
        cookie.expires = CookieExpiration::from(life.clamp(0.0, MAX_LIFE_SECONDS) as u64);
    }
    Ok(Some(cookie).filter(|cookie| !cookie.is_expired()))
}

fn flag(field: &str) -> Result<bool, &'static str> {
    let flag = field.to_ascii_lowercase().parse();
    flag.map_err(|_| "the second and fourth fields must be TRUE or FALSE")
}
