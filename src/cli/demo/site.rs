//! A made-up seed shop with the faults that real sites have.

use std::collections::HashMap;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::middleware::map_request;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;

const PLANTS: [&str; 12] = [
    "aster", "basil", "clover", "dahlia", "fennel", "iris", "lupin", "mallow", "poppy", "sage",
    "thyme", "yarrow",
];
const COLOURS: [&str; 5] = ["white", "blue", "red", "gold", "dwarf"];
const ITEMS: usize = PLANTS.len() * COLOURS.len();
const ITEMS_A_PAGE: usize = 10;
const WORDS: &str = "sow thin water shade frost mulch bloom root stem leaf soil clay sand lime damp dry early late tall low \
    hardy tender border pot bed row seed bud prune feed stake divide scent bee moth slug sun wind rain glass cold warm";

pub fn routes() -> Router {
    Router::new()
        .route("/", get(home))
        .route("/index.html", get(home))
        .route(
            "/robots.txt",
            get("User-agent: *\nDisallow: /basket\nSitemap: /sitemap.xml\n"),
        )
        .route("/sitemap.xml", get(sitemap))
        .route("/shop", get(shop))
        .route("/seeds/{number}", get(item))
        .route("/print/{number}", get(printed))
        .route("/events/{year}/{month}", get(calendar))
        .route("/about", get(Redirect::permanent("/about-us")))
        .route("/about-us", get(Redirect::permanent("/about/")))
        .route("/about/", get(async || page("About us", "", &prose(1000))))
        .route("/spring-sale", get(sale))
        .fallback(async || (StatusCode::NOT_FOUND, page("Not found", "", "")))
        .layer(map_request(dawdle))
}

/// As a real server does, so that the report's charts have a course to show.
async fn dawdle(request: Request) -> Request {
    tokio::time::sleep(Duration::from_millis(5)).await;
    request
}

fn page(title: &str, head: &str, main: &str) -> Html<String> {
    Html(format!(
        "<!doctype html><title>{title}</title>{head}\
         <nav><a href='/'>Home</a> <a href='/shop?page=1&amp;sort=name'>Shop</a> <a href='/about'>About</a> <a href='/basket'>Basket</a></nav>\
         <main id=top><h1>{title}</h1>{main}</main>\
         <footer><a href='#top'>Top</a> <a href='mailto:shop@example.org'>Write to us</a> <a href='https://example.org/garden-club'>Garden club</a></footer>"
    ))
}

/// A paragraph that is the same for the same number, and like no other.
fn prose(number: usize) -> String {
    let (words, mut random) = (
        WORDS.split_whitespace().collect::<Vec<_>>(),
        fastrand::Rng::with_seed(number as u64),
    );
    format!(
        "<p>{}.</p>",
        (0..160)
            .map(|_| words[random.usize(..words.len())])
            .collect::<Vec<_>>()
            .join(" ")
    )
}

fn name(number: usize) -> String {
    format!(
        "{} {}",
        COLOURS[number / PLANTS.len() % COLOURS.len()],
        PLANTS[number % PLANTS.len()]
    )
}

async fn home() -> Html<String> {
    let links = "<a href='/index.html'>Start</a> <a href='/events/2030/1'>Events</a> <a href='/shop?sort=name&amp;page=1'>All seeds</a> \
        <a href='/shop?page=1&amp;sort=name&amp;utm_source=banner'>Offers</a> <a href='/catalogue-2019.pdf'>Catalogue</a>";
    page("The seed shop", "", &(prose(1002) + links))
}

/// Only the sitemap names it.
async fn sale() -> Html<String> {
    let links = "<a href='/seeds/1?PHPSESSID=9f86d081884c7d659a2feaa0c55ad015'>Our favourite</a> <a href='/seeds/2?'>New this year</a> \
        <a href='/%61bout/'>Who we are</a>";
    page("Spring sale", "", &(prose(1001) + links))
}

async fn sitemap(headers: axum::http::HeaderMap) -> String {
    let host = headers
        .get("host")
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    format!(
        "<urlset><url><loc>http://{host}/</loc></url><url><loc>http://{host}/spring-sale</loc></url></urlset>"
    )
}

async fn shop(Query(query): Query<HashMap<String, String>>) -> Html<String> {
    let pages = ITEMS / ITEMS_A_PAGE;
    let number = query
        .get("page")
        .and_then(|page| page.parse().ok())
        .unwrap_or(1)
        .clamp(1, pages);
    let items = ((number - 1) * ITEMS_A_PAGE..number * ITEMS_A_PAGE)
        .map(|item| format!("<li><a href='/seeds/{item}'>{}</a>", name(item)));
    let paging =
        (1..=pages).map(|page| format!("<a href='?sort=name&amp;page={page}'>{page}</a> "));
    page(
        &format!("Seeds, page {number}"),
        "",
        &items.chain(paging).collect::<String>(),
    )
}

async fn item(Path(number): Path<usize>) -> Response {
    if number >= ITEMS {
        return (StatusCode::NOT_FOUND, page("No such seed", "", "")).into_response();
    }
    // `from` is the shop's own junk: no built-in rule knows it, so the report suggests one.
    let mut links = format!(
        "<a href='/seeds/{}?utm_campaign=related'>Next</a> <a href='#top'>Sowing</a> ",
        number + 1
    );
    // Sizes and kinds of delivery mix to many URLs, none of which shows anything new.
    for (size, delivery) in ["S", "M", "L"]
        .into_iter()
        .flat_map(|size| [(size, "post"), (size, "shop")])
    {
        links += &format!(
            "<a href='/seeds/{number}?size={size}&amp;delivery={delivery}'>{size} by {delivery}</a> "
        );
    }
    if number.is_multiple_of(10) {
        links += &format!(
            "<a href='/seeds/{}?from=tips'>Goes well with</a> <a href='/print/{number}'>Print</a> <a href='/guides/sowing'>Guide</a>",
            number / 10
        );
    }
    let canonical = if number == 7 {
        "/archive/seeds/7".into()
    } else {
        format!("/seeds/{number}")
    };
    page(
        &name(number),
        &format!("<link rel=canonical href='{canonical}'>"),
        &(prose(number) + &links),
    )
    .into_response()
}

async fn printed(Path(number): Path<usize>) -> Html<String> {
    page(&format!("{} (print)", name(number)), "", &prose(number))
}

/// It never ends, and it never has an event.
async fn calendar(Path((year, month)): Path<(u16, u16)>) -> Html<String> {
    let (next_year, next_month) = if month >= 12 {
        (year.saturating_add(1), 1)
    } else {
        (year, month + 1)
    };
    page(
        &format!("Events in {month}/{year}"),
        "",
        &format!(
            "<p>Nothing is planned.</p><a href='/events/{next_year}/{next_month}'>Next month</a>"
        ),
    )
}
