//! Pages that stand between a crawler and a site's content: challenges, login forms and empty shells.

use std::sync::LazyLock;

use minicbor::{Decode, Encode};
use regex::bytes::Regex;

use super::text::{main_text, readable_text};
use super::words::words;
use super::{Document, LinkKind};

/// A page with more of either has content of its own.
const MOST_LINKS: usize = 8;
const MOST_PARAGRAPHS: usize = 12;
const MOST_CHALLENGE_WORDS: usize = 120;
const MOST_SHELL_WORDS: usize = 20;
const MOST_SHELL_LINKS: usize = 2;
const LONGEST_NOTICE: usize = 120;
const MOST_NOTICE_WORDS: usize = 200;

/// What a reply gives in place of content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub(crate) enum Barrier {
    /// A status such as 403, which says no to the visitor and not of the page.
    #[n(0)] Forbidden,
    /// A check that the visitor is a person, or the way to one.
    #[n(1)] Challenge,
    /// A login form, the way to one, or status 401.
    #[n(2)] Login,
    /// Nothing, until a script has run.
    #[n(3)] Shell,
}

/// What a page shows of whether its visitor is signed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Session {
    #[default]
    Unknown,
    /// It offers to log out.
    SignedIn,
    /// It offers only to log in.
    SignedOut,
    /// It asks for a password, and does not offer to log out.
    AsksPassword,
}

/// A built-in pattern for markup, in any letter case.
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a built-in pattern is valid")
}

/// Whether a title or a heading says that there is no such page, and does not merely discuss that.
pub(super) fn says_not_found(heading: &str) -> bool {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(^|[|:!,-]|\xe2\x80[\x93\x94])\s*(error 404|404 error|404\s*$|(error )?(404\W*)?((the |this |that )?(requested )?(page|file|product|article|content|item|post|nothing)( you.{1,30} for| you requested)?( was| is)? ?(not |could ?n.{1,7}t be |can ?n?.{1,7}t be )found|not found|nothing found|no such page|(the |this )?page does ?n.{1,7}t exist|seite (wurde )?nicht gefunden|page (introuvable|non trouv..e)|p..gina (no|n..o) encontrada|pagina (non trovata|niet gevonden)))[.!]?\s*($|[|:-]|\xe2\x80[\x93\x94])",
        )
    });
    // Most headings have no telling word, which spares them the pattern.
    let may_be = || {
        [
            "404", "ound", "OUND", "xist", "such", "funden", "rouv", "ontrada", "rovata", "vonden",
        ]
        .iter()
        .any(|part| heading.contains(part))
    };
    heading.len() <= LONGEST_NOTICE && may_be() && NOTICE.is_match(heading.as_bytes())
}

/// Whether a page is short enough to be a notice. An article may have a notice's words for its title.
pub(super) fn is_notice(html: &str) -> bool {
    words(&main_text(html)).nth(MOST_NOTICE_WORDS).is_none()
}

impl Barrier {
    /// What a 2xx HTML page is, if it has next to nothing to say.
    pub fn of_page(body: &[u8], content_type: Option<&str>, document: &Document) -> Option<Self> {
        static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern("<script"));
        static CHALLENGE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                "captcha|just a moment|attention required|checking (your browser|if the site)|ddos-guard\
                |(you are|you.{1,6}re|are you) (a )?(human|robot|not a (ro)?bot)|pardon our interruption\
                |unusual traffic|access (is )?denied|(been|are|request|temporarily) (blocked|banned|rejected)\
                |security check|bot (protection|detection)|enable javascript and cookies|too many requests",
            )
        });
        let links = document
            .links
            .iter()
            .filter(|link| link.kind == LinkKind::Page);
        let links = links.take(MOST_LINKS + 1).count();
        if links > MOST_LINKS
            || memchr::memmem::find_iter(body, b"</p>")
                .nth(MOST_PARAGRAPHS)
                .is_some()
        {
            return None;
        }
        let (is_challenge, has_script) = (CHALLENGE.is_match(body), SCRIPT.is_match(body));
        let may_be_shell = has_script && links <= MOST_SHELL_LINKS;
        let text = (is_challenge || may_be_shell).then(|| readable_text(body, content_type))?;
        let said = format!("{} {text}", document.title.as_deref().unwrap_or_default());
        match words(&text).count() {
            ..=MOST_CHALLENGE_WORDS if CHALLENGE.is_match(said.as_bytes()) => Some(Self::Challenge),
            ..=MOST_SHELL_WORDS
                if may_be_shell && memchr::memmem::find(body, b"<img").is_none() =>
            {
                Some(Self::Shell)
            }
            _ => None,
        }
    }
}

impl Session {
    pub fn of_page(body: &[u8]) -> Self {
        fn offers(words: &str) -> Regex {
            pattern(&format!(
                r#"(href|action)=["']?[^"'> ]*({words})|>\s*({words})\s*<"#
            ))
        }
        static LOGOUT: LazyLock<Regex> = LazyLock::new(|| {
            offers(
                "(log|sign)[ _-]?(out|off)|abmelden|d.{1,2}connexion|cerrar.sesi.{1,2}n|uitloggen|wyloguj",
            )
        });
        static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
            offers("(log|sign)[ _-]?in|anmelden|connexion|iniciar.sesi.{1,2}n|inloggen|zaloguj")
        });
        static PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"type=["']?password"#));
        let signs = [
            (&LOGOUT, Self::SignedIn),
            (&PASSWORD, Self::AsksPassword),
            (&LOGIN, Self::SignedOut),
        ];
        signs
            .into_iter()
            .find(|(sign, _)| sign.is_match(body))
            .map_or(Self::Unknown, |(_, session)| session)
    }
}
