//! `--check-links`, `--fail-on`, and the findings about single pages.

use crate::run::{Site, not_found, page, texts};
use crate::support::namespace::isolated;
use crate::support::port::free_port;
use crate::support::server::{Response, Server};

#[test]
fn outside_links_assets_and_anchors_are_checked_once_and_not_crawled() {
    let outside = Server::start(|request| match &request.target[..] {
        "/robots.txt" => Response::text("User-agent: *\nDisallow: /private"),
        "/good" => Response::html("<h2 id=here></h2><a href=/further>On</a><img src=/theirs.png>"),
        "/moved" => Response::redirect(301, "/good"),
        "/video" => Response::bytes("video/mp4", vec![0; 5 << 20]),
        "/guarded" => Response::status(403),
        _ => not_found(),
    });
    let busy = Server::start(|request| {
        Response::status(if request.target == "/robots.txt" {
            404
        } else {
            429
        })
    });
    let (other, busy_url, dead) = (
        outside.url(""),
        busy.url(""),
        format!("http://127.0.0.1:{}/", free_port()),
    );
    let home = format!(
        "<a href={other}/good#here>A</a><a href={other}/moved#nowhere>Lost <b>anchor</b></a><a href={other}/gone>Old news</a>
        <a href={other}/video></a><a href={other}/private></a><a href={other}/guarded></a><a href={busy_url}/1></a><a href={busy_url}/2></a>
        <a href={dead}>Dead</a><a href=/out>Out</a><img src=/missing.png><a href=/b#caf%C3%A9></a><a href=/b#named></a><a href=/b#no>None</a>
        <a href=#top></a><a href=#></a><a href=#self>Self</a><a href='http://a b/'>Space</a><a href=htp://a.test/>Slip</a><a href=mailto:a@b.test></a>
        <a href=/cdn-cgi/l/email-protection#1f7a>[email protected]</a>"
    );
    let (gone, far) = (outside.url("/gone"), outside.url("/far"));
    let site = Site::new(move |target| match target {
        "/" => Response::html(home.clone()),
        "/b" => Response::html(format!(
            "<p id=café><a name=named></a><a href={gone}>Again</a>"
        )),
        "/out" => Response::redirect(302, &far),
        _ => not_found(),
    });
    let message = site.fails("crawl ~/ --check-links --allow-private --rate 0 --per-host 1 --retries 0 --fail-on broken,anchors", 4);
    assert!(
        message.contains("4 findings of the kind broken")
            && message.contains("export --table anchors --dir crawl"),
        "{message}"
    );
    let table = |name, columns| {
        let mut rows = Vec::from_iter(site.table(name, columns).iter().map(|row| {
            row.replace(&other, "@")
                .replace(&busy_url, "!")
                .replace(&dead, "dead")
        }));
        rows.sort();
        rows
    };
    assert_eq!(
        table("broken", "url linked_from link_text"),
        [
            "@/far|~/|Out",
            "@/gone|~/b|Again",
            "@/gone|~/|Old news",
            "dead|~/|Dead",
            "~/missing.png|~/|"
        ]
    );
    assert_eq!(
        table("anchors", "url linked_from link_text"),
        [
            "@/moved#nowhere|~/|Lost anchor",
            "~/#self|~/|Self",
            "~/b#no|~/|None"
        ]
    );
    assert_eq!(
        table("malformed", "link link_text"),
        ["htp://a.test/|Slip", "http://a b/|Space"]
    );
    assert_eq!(
        table("unchecked", "url linked_from"),
        ["!/1|~/", "!/2|~/", "@/guarded|~/", "@/private|~/"]
    );
    assert_eq!(
        table("broken-sources", "linked_from broken_links"),
        ["~/b|1", "~/|4"]
    );
    let mut asked = Vec::from_iter(outside.log().into_iter().map(|hit| hit.target));
    asked.sort();
    assert_eq!(
        asked,
        [
            "/far",
            "/gone",
            "/good",
            "/guarded",
            "/moved",
            "/robots.txt",
            "/video"
        ]
    );
    assert_eq!(
        (
            busy.log().len(),
            site.records("")[&outside.url("/video")]["error"].as_str()
        ),
        (2, None)
    );
    site.ok("crawl --dir crawl --fail-on slow");
}

#[test]
fn fail_on_refuses_a_kind_that_it_could_never_find() {
    let site = Site::new(|_| not_found());
    assert!(
        site.fails("crawl ~/ --fail-on anchors", 2)
            .contains("--check-links")
    );
    assert!(
        site.fails("crawl ~/ --fail-on hosts", 2)
            .contains("soft-404")
    );
}

#[test]
fn single_pages_have_their_findings() {
    let site = Site::of_requests(|request| {
        let with = |head: &str| Response::html(format!("{head}<p>{}", request.target));
        match &request.target[..] {
            "/sitemap.xml" => {
                Response::text(format!("http://{}/hidden", request.header("host").unwrap()))
            }
            "/" => page(
                "Home",
                &[
                    "/oops", "/heading", "/main", "/guide", "/one", "/two", "/print", "/hidden",
                    "/slow", "/copy", "/copy-2", "/twin", "/twin-2",
                ],
            ),
            "/oops" => with("<title>Page not found – Shop</title>"),
            "/heading" => with("<title>Shop</title><h1>Sorry, this page could not be found.</h1>"),
            "/main" => with(
                "<title>App</title><meta name=description content=App><h1>App</h1><main><h1>Not found</h1>",
            ),
            "/guide" => with(
                "<title>How to fix a page not found error</title><meta name=description content=Guide>",
            ),
            "/one" | "/two" => with("<title>Same</title><meta name=description content=Alike>"),
            "/print" => with("<title>Same</title><link rel=canonical href=/one>"),
            "/hidden" => with("<meta name=robots content=noindex>"),
            "/slow" => {
                std::thread::sleep(std::time::Duration::from_secs(2));
                with("<meta name=description content=Slow>")
            }
            "/copy" | "/copy-2" => {
                Response::html("<title>Copy</title><meta name=description content=Copy>")
            }
            "/twin" | "/twin-2" => Response::html(
                "<title>Twin</title><meta name=description content=Twin><link rel=canonical href=/twin-2>",
            ),
            _ => not_found(),
        }
    });
    site.crawl("~/");
    assert_eq!(
        site.table("soft-404", "url"),
        ["~/heading", "~/main", "~/oops"]
    );
    assert_eq!(
        site.table("titles", "problem title url"),
        [
            "duplicate|Same|~/one",
            "duplicate|Same|~/two",
            "missing||~/slow"
        ]
    );
    assert_eq!(
        site.table("descriptions", "problem url"),
        ["duplicate|~/one", "duplicate|~/two", "missing|~/"]
    );
    assert_eq!(
        [site.table("noindex", "url"), site.table("slow", "url")],
        [["~/hidden"], ["~/slow"]]
    );
    assert_eq!(
        site.table("duplicates", "keep to_fix"),
        ["~/copy|1", "~/copy|1", "~/twin-2|0", "~/twin-2|0"]
    );
    assert!(
        texts(&site.report(""), ".advice a")
            .contains(&"1 duplicate page without a canonical".into())
    );
}

#[test]
fn a_trap_shows_its_start_and_its_cost() {
    let site = Site::new(|target| match target {
        "/" => page("Home", &["/about"]),
        "/about" => page("About", &["/t?x"]),
        _ if target.starts_with("/t?") => page(target, &[&format!("{target}x")]),
        _ => not_found(),
    });
    site.crawl("~/ --learn=false");
    let [row] = &site.table("traps", "start requests")[..] else {
        panic!()
    };
    let (start, requests) = row.split_once('|').unwrap();
    let on_the_way = site
        .server
        .log()
        .iter()
        .filter(|hit| hit.target.starts_with("/t?") && hit.target.len() >= start.len())
        .count();
    assert!(
        ["~/about", "~/t?x"].contains(&start)
            && requests.parse::<usize>().unwrap().abs_diff(on_the_way) <= 5
            && on_the_way > 15,
        "{row} {on_the_way}"
    );
}

#[test]
#[ignore = "needs Linux, iproute2 and the right to make a network namespace"]
fn a_link_that_this_machine_has_no_route_to_is_unchecked_and_not_broken() {
    isolated(|| {
        let dead = format!("http://127.0.0.1:{}/", free_port());
        let home = format!(
            "<a href=http://192.0.2.1/></a><a href=http://[2001:db8::1]/></a><a href=http://name.example/></a><img src=http://192.0.2.1/a.png><a href={dead}></a>"
        );
        let site = Site::new(move |target| match target {
            "/" => Response::html(home.clone()),
            _ => not_found(),
        });
        site.ok("crawl ~/ --check-links --allow-private --rate 0 --retries 0");
        let mut unchecked = site.table("unchecked", "url");
        unchecked.sort();
        assert_eq!(
            unchecked,
            [
                "http://192.0.2.1/",
                "http://192.0.2.1/a.png",
                "http://[2001:db8::1]/",
                "http://name.example/"
            ]
        );
        assert_eq!(site.table("broken", "url"), [dead]);

        // An asset's host is given up only if another host answers between its attempts. So replies keep coming.
        let site = Site::new(|target| match target[1..].parse::<u32>() {
            Ok(0) => Response::html("<img src=http://192.0.2.1/a.png><a href=/1></a>"),
            Ok(page @ ..30) => Response::html(format!("Page {page}<a href=/{}></a>", page + 1)),
            Ok(_) => Response::html("The last page"),
            Err(_) => not_found(),
        });
        site.ok("crawl ~/0 --assets --allow-private --rate 10 --retries 2");
        assert_eq!(site.table("unchecked", "url"), ["http://192.0.2.1/a.png"]);
    });
}
