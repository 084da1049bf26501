//! The `tracking` and `session-id` rules: what tells of the visitor and not of the page.

use super::scan::is_dot_segment;
use super::{Rule, strip_prefix_any_case};

/// The rule that drops this parameter, if any. Names match in any letter case.
pub(super) fn rule_for(name: &str, value: &str) -> Option<Rule> {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return rule_for(&name.to_ascii_lowercase(), value);
    }
    let name = name.as_bytes();
    if is_tracking(name) {
        Some(Rule::Tracking)
    } else {
        is_session(name, value).then_some(Rule::SessionId)
    }
}

/// Only names that one vendor coined. A name that a site might choose for itself stays.
#[rustfmt::skip]
fn is_tracking(name: &[u8]) -> bool {
    match name {
        [b'u', b't', b'm', b'_', ..] | [b'm', b't', b'm', b'_', ..] => true,
        // Google
        b"gclid" | b"gclsrc" | b"dclid" | b"gbraid" | b"wbraid" | b"gad_source"
        | b"gad_campaignid" | b"srsltid" | b"_ga" | b"_gl"
        // Other advertising and social networks
        | b"fbclid" | b"igshid" | b"msclkid" | b"twclid" | b"ttclid" | b"yclid" | b"li_fat_id"
        | b"epik" | b"sccid" | b"ndclid" | b"irclickid" | b"ef_id" | b"s_kwcid" | b"mkwid"
        | b"_branch_match_id"
        // Mail and marketing platforms
        | b"mc_cid" | b"mc_eid" | b"mkt_tok" | b"_ke" | b"_kx" | b"dm_i" | b"_bta_tid" | b"_bta_c"
        | b"trk_contact" | b"trk_msg" | b"trk_module" | b"trk_sid"
        // HubSpot
        | b"_hsenc" | b"_hsmi" | b"__hstc" | b"__hssc" | b"__hsfp" | b"hsa_acc" | b"hsa_ad"
        | b"hsa_cam" | b"hsa_grp" | b"hsa_kw" | b"hsa_mt" | b"hsa_net" | b"hsa_src" | b"hsa_tgt"
        | b"hsa_ver"
        // Matomo, once Piwik
        | b"pk_campaign" | b"pk_kwd" | b"pk_keyword" | b"pk_source" | b"pk_medium"
        | b"piwik_campaign" | b"piwik_kwd" | b"piwik_keyword" => true,
        _ => name.starts_with(b"matomo_"),
    }
}

fn is_session(name: &[u8], value: &str) -> bool {
    match name {
        b"jsessionid" | b"phpsessid" | b"oscsid" | b"zenid" | b"cftoken" => is_token(value),
        // These also name stories and conference sessions, by number, slug, UUID or 24-digit
        // object id. Only a longer unbroken mix of letters and digits is taken for a session.
        b"sid" | b"sessid" | b"sessionid" | b"session_id" => {
            value.len() >= 26
                && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && value.bytes().any(|byte| byte.is_ascii_digit())
                && value.bytes().any(|byte| byte.is_ascii_alphabetic())
        }
        _ => name.starts_with(b"aspsessionid") && is_token(value),
    }
}

/// Servers add a node's name to the random part, after a mark such as `.`, `!` or `:`.
fn is_token(value: &str) -> bool {
    value.len() >= 16
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.,!:+*%".contains(&byte))
}

/// Drops Java's `;jsessionid=…` and ASP.NET's `/(S(…))` from a path. `None` if it has neither.
pub(super) fn path_without_session(path: &str, is_kept: impl Fn(&str) -> bool) -> Option<String> {
    let is_session_param = |param: &str| {
        param.split_once('=').is_some_and(|(name, value)| {
            rule_for(name, value) == Some(Rule::SessionId) && !is_kept(name)
        })
    };
    let mut out = String::with_capacity(path.len());
    for segment in path.split('/').skip(1) {
        out.push('/');
        let start = out.len();
        let mut pieces = segment.split(';');
        out.extend(pieces.next());
        for param in pieces.filter(|param| !is_session_param(param)) {
            out.extend([";", param]);
        }
        if is_dot_segment(&out.as_bytes()[start..]) {
            // What is left would climb the path, which the original does not.
            out.replace_range(start.., segment);
        } else if is_asp_session(&out[start..]) {
            out.truncate(start - 1);
        }
    }
    if out.is_empty() {
        out.push('/');
    }
    (out.len() < path.len()).then_some(out)
}

fn is_asp_session(segment: &str) -> bool {
    strip_prefix_any_case(segment, "(s(")
        .and_then(|rest| rest.strip_suffix("))"))
        .is_some_and(is_token)
}
