//! Which links act, by their URLs and by their markup.

use bloomcrawl::action::{Action, of_url};

use crate::support::*;

#[track_caller]
fn assert_urls(action: Action, paths: &str) {
    let is_wrong = |path: &&str| of_url(&format!("https://a.test{path}")) != action;
    let wrong: Vec<_> = paths.split_whitespace().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "not {action:?}: {wrong:#?}");
}

#[test]
fn some_urls_act_for_anyone() {
    assert_urls(Action::Always, "
        /logout /accounts/logout/ /users/sign_out /Account/LogOff /logout.php /logout.html /auth/log-out?next=/
        /wp-login.php?action=logout&_wpnonce=1f /index.php?title=Special:UserLogout&returnto=Oak /wiki/Spezial:Abmelden
        /doku.php?id=start&do=logout /ucp.php?mode=logout /?logout /?logout=1 /index.php?page=logout /?_task=logout
        /index.php?route=account/logout /index.php?option=com_users&task=user.logout /index.php?action=logout;sesc=1
        /d%C3%A9connexion /cerrar-sesion /wyloguj /user_logout.aspx /login/logout.php?sesskey=x
        /shop/?add-to-cart=7 /cart/add/7 /basket/add?id=1 /index.php?route=checkout/cart&action=addToCart /?add_to_wishlist=3
        /checkout/cart/add/uenc/x/form_key/abc/ /unsubscribe?u=1 /newsletter/unsubscribe/abc123
        /x?csrf_token=1 /x?authenticity_token=1 /x?_token=1 /index.php?action=x&token=ab%2B%5C /x/1?_method=DELETE
        /blog/unsubscribe?u=1 /blog/unsubscribe/abc123 /blog/logout.php /users/2024/unsubscribe /lists/2041/12/unsubscribe
        /subscribers/ann/news/unsubscribe /news/unsubscribe;u=4711 /news/4711/unsubscribe /posts/4711/12/unsubscribe");
}

#[test]
fn some_urls_act_for_a_user_who_is_signed_in() {
    assert_urls(Action::WhenSignedIn, "
        /note/3/delete/ /notes/delete/3 /posts/7/edit /edit/Home /wiki/Home/edit /projects/x/issues/7/watch /delete-account
        /deleteUser.php?id=3 /delete_note.php?id=3 /?action=deletecomment&c=1 /index.php?title=Oak&action=edit
        /index.php?title=Oak&action=watch /doku.php?id=a&do=revert /index.php?title=Oak&action=rollback /?delete=3
        /wiki/Special:MovePage/Oak /wp-admin/ /wp-admin/post-new.php /beitrag/3/loeschen /article/3/supprimer /docs/3/delete
        /posting.php?mode=delete&p=1 /topic/5/like /docs/logout /posts/delete
        /blog/unsubscribe/ /en/posts/logout.html /2024/05/logout/ /2024/05/17/add-to-cart.html");
}

#[test]
fn a_page_about_an_action_is_none() {
    assert_urls(Action::None, "
        /docs/sql-delete.html /wiki/Logout_procedure /wiki/Edit_distance /wiki/Delete /wiki/Logout /wiki/Help:Edit
        /docs/sql/delete /sql/delete.html /help/unsubscribe.html /blog/how-to-log-out-of-everything /2020/05/delete-old-kernels/
        /tag/delete /search?q=logout /index.php?title=Delete /watch?v=abc /products/watch /new /shop?cat=watch&new=1
        /img/logout.png /icons/delete.svg /cart /editors /editorial/3 /credit /login?next=/logout /index.php?title=Oak&action=history
        /authorize?client_id=1&nonce=2 /page/3/ /download?token=abc /wp-admin/css/login.css");
}

#[test]
fn markup_says_what_an_opaque_link_does() {
    for (action, markup) in [
        (Action::Always, "<a href=/x9>Log&nbsp;out</a>"),
        (
            Action::Always,
            "<a href=/x9><i class=icon></i> <span>Se déconnecter</span></a>",
        ),
        (Action::Always, "<a href=/x9 title='Sign out'><i></i></a>"),
        (
            Action::Always,
            "<a href=/x9><img src=a.png alt='Add to cart'></a>",
        ),
        (
            Action::Always,
            "<a href=/x9 onclick=\"return confirm('Sure?')\">Go</a>",
        ),
        (
            Action::OtherMethod,
            "<a href=/n/3 data-method=delete data-confirm=Sure>Delete</a>",
        ),
        (Action::WhenSignedIn, "<a href=/x?op=9>Delete this note</a>"),
        (Action::WhenSignedIn, "<a href=/x?op=9>削除</a>"),
        (Action::None, "<a href=/x9 data-method=get>Oak</a>"),
        (Action::None, "<a href=sql-delete.html>DELETE</a>"),
        (Action::None, "<a href=/auth#out>logout</a>"),
        (Action::None, "<a href=/wiki/Delete>Delete</a>"),
        (Action::None, "<a href=/x9>How to log out</a>"),
        (Action::None, "<a href=/x9>Edit distance</a>"),
    ] {
        assert_eq!(
            read_as(markup, HTML).links.get(0).hints.action,
            action,
            "{markup}"
        );
    }
}

#[test]
#[ignore = "needs the public test data in ../shared/public"]
fn hardly_any_real_seed_is_taken_for_an_action() {
    let list = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../shared/public/real-urls/urls.txt"
    );
    let urls = std::fs::read_to_string(list).unwrap();
    let urls = urls
        .lines()
        .filter_map(|url| bloomcrawl::canon::request_url(url).ok());
    let actions: Vec<_> = urls
        .map(|url| (of_url(&url), url))
        .filter(|(action, _)| *action != Action::None)
        .collect();
    actions
        .iter()
        .for_each(|(action, url)| println!("{action:?} {url}"));
    assert!(actions.len() <= 10, "{}", actions.len());
}
