//! Which proxy, if any, carries a request.

use std::str::FromStr;
use std::{env, fmt};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::{Position, Url};

use super::SetupError;

const NONE: &str = "none";

const VARIABLES: [&str; 6] = [
    "ALL_PROXY",
    "all_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
];

/// An HTTP, HTTPS, SOCKS4 or SOCKS5 proxy. A bare `host:port` is an HTTP proxy, and `none` is no
/// proxy, whatever the environment says.
#[derive(Clone, PartialEq, Eq)]
pub struct ProxyUrl(Option<Url>);

impl ProxyUrl {
    /// Whether the URL holds a secret. A user name alone counts, as it is often an API key.
    pub fn has_password(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|url| url.authority().contains('@'))
    }

    /// The URL in a form that is safe to store or show.
    pub fn without_credentials(&self) -> String {
        let Some(url) = &self.0 else {
            return NONE.into();
        };
        let address = &url[Position::BeforeHost..Position::AfterPort];
        format!("{}://{address}", url.scheme())
    }
}

impl FromStr for ProxyUrl {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        if text.eq_ignore_ascii_case(NONE) {
            return Ok(Self(None));
        }
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url =
            Url::parse(&format!("{scheme}{}", text.trim())).map_err(|_| SetupError::ProxyForm)?;
        // Anything after the port is likely the rest of a password with a bare `/`, `?` or `#`.
        let ends_at_port = matches!(&url[Position::AfterPort..], "" | "/");
        let usable = Matcher::builder().all(url.as_str()).build_strict().is_ok();
        if !(url.has_host() && ends_at_port && usable) {
            return Err(SetupError::ProxyForm);
        }
        Ok(Self(Some(url)))
    }
}

impl fmt::Debug for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.without_credentials())
    }
}

/// The user's proxy, or those of the environment. The choice depends only on a URL's scheme,
/// unless `NO_PROXY` exempts its host.
pub(super) struct Proxies(Option<Matcher>);

impl Proxies {
    pub(super) fn new(given: Option<&ProxyUrl>) -> Result<Self, SetupError> {
        if let Some(ProxyUrl(url)) = given {
            let Some(url) = url else {
                return Ok(Self(None));
            };
            let matcher = Matcher::builder().all(url.as_str()).build_strict();
            return Ok(Self(Some(matcher.map_err(|_| SetupError::ProxyForm)?)));
        }
        let mut any_set = false;
        for name in VARIABLES {
            let value = env::var(name).unwrap_or_default();
            any_set |= !value.is_empty();
            // `from_env` passes over a bad value, and the crawl would go out directly.
            if Matcher::builder().all(value).build_strict().is_err() {
                return Err(SetupError::ProxyVariable(name));
            }
        }
        Ok(Self(any_set.then(Matcher::from_env)))
    }

    pub(super) fn for_url(&self, url: &Url) -> Option<Intercept> {
        let matcher = self.0.as_ref()?;
        matcher.intercept(&url[..Position::AfterPort].parse().ok()?)
    }
}

/// The proxy in reqwest's terms, and in the SOCKS dialect in which the proxy resolves names.
pub(super) fn to_reqwest(chosen: &Intercept) -> reqwest::Result<reqwest::Proxy> {
    let scheme = match chosen.uri().scheme_str() {
        Some("socks4") => "socks4a",
        Some("socks5") => "socks5h",
        other => other.unwrap_or("http"),
    };
    let address = chosen.uri().authority().map_or_default(|a| a.as_str());
    let mut proxy = reqwest::Proxy::all(format!("{scheme}://{address}"))?;
    if let Some(header) = chosen.basic_auth() {
        proxy = proxy.custom_http_auth(header.clone());
    }
    if let Some((user, password)) = chosen.raw_auth() {
        // reqwest stores these in a URL and decodes them again, without escaping a `%` first.
        proxy = proxy.basic_auth(&user.replace('%', "%25"), &password.replace('%', "%25"));
    }
    Ok(proxy)
}
