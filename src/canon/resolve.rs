//! From a link as written to the URL that a browser would request.

use std::borrow::Cow;
use std::sync::OnceLock;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::{Position, Url};

use super::key::is_route;
use super::scan::{self, Tail};
use super::{AppliedRules, Parts, Rule, UrlError, check_length, only_http, split_before};

/// An absolute http(s) URL as a browser would request it: WHATWG form, no fragment, no userinfo.
pub fn request_url(text: &str) -> Result<String, UrlError> {
    let (before_fragment, _) = split_before(text, b'#');
    check_length(before_fragment)?;
    if scan::in_form(before_fragment).is_some() {
        return Ok(before_fragment.to_owned());
    }
    let mut url = String::new();
    push_request(&only_http(Url::parse(text))?, &mut url);
    check_length(&url)?;
    Ok(url)
}

/// A [`request_url`], and if `keeps_route` also a fragment that selects a view of a single-page app.
pub fn page_url(text: &str, keeps_route: bool) -> Result<String, UrlError> {
    let mut url = request_url(text)?;
    if keeps_route {
        push_route(split_before(text.trim_ascii(), b'#').1, &mut url);
    }
    check_length(&url).map(|()| url)
}

/// Says whether the fragment is a route. An anchor within the view is left out.
fn push_route(fragment: &str, out: &mut String) -> bool {
    const FRAGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    let route = is_route(fragment).then(|| split_before(&fragment[1..], b'#').0);
    route
        .map(|route| {
            out.extend(
                ["#"]
                    .into_iter()
                    .chain(utf8_percent_encode(route, FRAGMENT)),
            )
        })
        .is_some()
}

fn push_request(url: &Url, out: &mut String) {
    let rest = &url[Position::BeforeHost..Position::AfterQuery];
    out.extend([url.scheme(), "://", rest]);
}

/// Resolves the links of one document.
#[derive(Clone, Debug)]
pub struct Resolver {
    base: String,
    origin_len: usize,
    /// Up to and with the path's last slash.
    folder_len: usize,
    path_end: usize,
    encoding: &'static Encoding,
    keeps_routes: bool,
    /// Most pages have no link that needs it.
    parsed: OnceLock<Result<Url, url::ParseError>>,
}

impl Resolver {
    /// Links will be relative to `base`, with their queries in the document's `encoding`.
    pub fn new(base: &str, encoding: &'static Encoding) -> Result<Self, UrlError> {
        let base = request_url(base)?;
        let parts = Parts::of(&base);
        let (origin_len, path) = (parts.origin().len(), parts.path());
        Ok(Self {
            origin_len,
            folder_len: origin_len + path.rfind('/').map_or(0, |slash| slash + 1),
            path_end: origin_len + path.len(),
            encoding: encoding.output_encoding(),
            keeps_routes: false,
            parsed: OnceLock::new(),
            base,
        })
    }

    /// Whether links keep a fragment that starts with `#/` or `#!`.
    #[must_use]
    pub fn keeping_routes(self, keeps_routes: bool) -> Self {
        Self {
            keeps_routes,
            ..self
        }
    }

    /// Appends the request URL for `href` to `out`, which an error leaves as it was.
    ///
    /// Reports [`Rule::Fragment`] if one was dropped, and [`Rule::Syntax`] if an absolute URL had
    /// to be respelled. Being relative fires nothing.
    pub fn resolve(&self, href: &str, out: &mut String) -> Result<AppliedRules, UrlError> {
        let href = href.trim_matches(|c| c <= ' ');
        let (reference, fragment) = split_before(href, b'#');
        let scheme = scheme_of(reference);
        let is_http = |name: &str| {
            ["http", "https"]
                .iter()
                .any(|s| s.eq_ignore_ascii_case(name))
        };
        if scheme.is_some_and(|name| !is_http(name)) {
            return Err(UrlError::NotHttp);
        }
        check_length(reference)?;

        let start = out.len();
        let mut fired = AppliedRules::default();
        if self.push_plain(reference, scheme.is_some(), out).is_none() {
            out.truncate(start);
            push_request(&self.join(href)?, out);
            if scheme.is_some() && out[start..] != *reference {
                fired.insert(Rule::Syntax);
            }
        }
        let is_kept = self.keeps_routes && push_route(fragment, out);
        check_length(&out[start..]).inspect_err(|_| out.truncate(start))?;
        if !fragment.is_empty() && !is_kept {
            fired.insert(Rule::Fragment);
        }
        Ok(fired)
    }

    /// Resolves by joining strings. `None` if the reference needs the parser.
    fn push_plain(&self, reference: &str, is_absolute: bool, out: &mut String) -> Option<()> {
        let (base_len, rest) = match reference.as_bytes() {
            _ if is_absolute => {
                scan::in_form(reference)?;
                out.push_str(reference);
                return Some(());
            }
            [] => {
                out.push_str(&self.base);
                return Some(());
            }
            [b'/', b'/', ..] => {
                let start = out.len();
                out.extend([self.scheme(), reference]);
                return scan::in_form(&out[start..]).map(drop);
            }
            [b'/', ..] => (self.origin_len, reference),
            [b'?', ..] => (self.path_end, reference),
            _ => self.climb(reference)?,
        };
        Tail::of(rest).is_in_form().then(|| {
            out.push_str(&self.base[..base_len]);
            out.push_str(rest);
        })
    }

    /// Follows leading `./` and `../`: how much of the base is left, and of the reference.
    fn climb<'a>(&self, mut reference: &'a str) -> Option<(usize, &'a str)> {
        let mut folder = &self.base[self.origin_len..self.folder_len];
        loop {
            if let Some(rest) = reference.strip_prefix("../") {
                if folder.len() > 1 {
                    let above = folder.strip_suffix('/')?;
                    folder = &folder[..=above.bytes().rposition(|byte| byte == b'/')?];
                }
                reference = rest;
            } else if let Some(rest) = reference.strip_prefix("./") {
                reference = rest;
            } else {
                return Some((self.origin_len + folder.len(), reference));
            }
        }
    }

    #[cold]
    fn join(&self, href: &str) -> Result<Url, UrlError> {
        let base = self.parsed.get_or_init(|| Url::parse(&self.base));
        let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &|text| encode_query(text, self.encoding);
        let options = Url::options()
            .base_url(base.as_ref().ok())
            .encoding_override((self.encoding != UTF_8).then_some(encode));
        // A browser skips any slashes after the first two. The parser does so only after a scheme.
        only_http(match href.as_bytes() {
            [b'/' | b'\\', b'/' | b'\\', ..] => options.parse(&[self.scheme(), href].concat()),
            _ => options.parse(href),
        })
    }

    /// With its colon.
    fn scheme(&self) -> &str {
        split_before(&self.base, b'/').0
    }
}

fn scheme_of(reference: &str) -> Option<&str> {
    let (name, rest) = split_before(reference, b':');
    let is_scheme = !rest.is_empty()
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    is_scheme.then_some(name)
}

/// A character that the encoding lacks is sent as an escaped `&#N;`. `Encoding::encode` would
/// leave that unescaped, where its `&` splits the parameter.
fn encode_query<'a>(mut text: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    let mut encoder = encoding.new_encoder();
    let mut out = Vec::new();
    loop {
        out.reserve(text.len() + 16);
        let (result, read) =
            encoder.encode_from_utf8_to_vec_without_replacement(text, &mut out, true);
        text = &text[read..];
        match result {
            EncoderResult::InputEmpty => return Cow::Owned(out),
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(c) => {
                out.extend(format!("%26%23{}%3B", u32::from(c)).bytes());
            }
        }
    }
}
