//! Who may talk to the service.

use std::net::SocketAddr;

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, StatusCode};
use sha1::{Digest, Sha1};

use super::ServiceError;
use crate::listen::{Rejection, names_loopback};

/// The secret that clients send as `Authorization: Bearer TOKEN`. Only its hash is kept, and
/// comparing hashes gives a timing attack nothing to learn from.
pub struct Token([u8; 20]);

impl Token {
    /// The fewest characters of a token.
    pub const MIN_LENGTH: usize = 16;

    /// `None` unless the text, trimmed, is at least [`MIN_LENGTH`](Self::MIN_LENGTH) visible
    /// ASCII characters.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_usable =
            text.len() >= Self::MIN_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic());
        is_usable.then(|| Self(Sha1::digest(text).into()))
    }

    pub(crate) fn is(&self, text: &str) -> bool {
        Self::new(text).is_some_and(|given| given.0 == self.0)
    }

    pub(crate) fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && self.is(token))
    }
}

pub(super) struct Gate(Option<Token>);

impl Gate {
    pub fn new(address: SocketAddr, token: Option<Token>) -> Result<Self, ServiceError> {
        match token {
            None if !address.ip().to_canonical().is_loopback() => {
                Err(ServiceError::NeedsToken(address))
            }
            token => Ok(Self(token)),
        }
    }

    /// Any web page can make a browser send to loopback. The browser then names the page's origin
    /// or, if the page's own name was pointed at loopback, gives that name as the host.
    pub fn refuse_pages(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let from_page = headers.contains_key(ORIGIN)
            || headers
                .get("sec-fetch-site")
                .is_some_and(|site| site != "none");
        if from_page {
            return Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "requests from web pages are refused",
            ));
        }
        // With a token, clients may know this machine by any name, and a page lacks the token.
        if self.0.is_none()
            && !headers
                .get(HOST)
                .is_none_or(|host| names_loopback(host.as_bytes()))
        {
            return Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "without a token, the Host must be localhost or a loopback address",
            ));
        }
        Ok(())
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        match &self.0 {
            Some(token) if !token.is_in(headers) => Err(Rejection::new(
                StatusCode::UNAUTHORIZED,
                "send the service's token as `Authorization: Bearer TOKEN`",
            )),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_served_without_a_token() {
        for (address, is_open) in [
            ("127.0.0.9:1", true),
            ("[::1]:1", true),
            ("0.0.0.0:1", false),
            ("[::]:1", false),
            ("192.0.2.1:1", false),
        ] {
            let address = address.parse().unwrap();
            assert_eq!(Gate::new(address, None).is_ok(), is_open, "{address}");
            assert!(Gate::new(address, Token::new("0123456789abcdef")).is_ok());
        }
    }
}
