//! URLs to keys, and bodies to links, text and fields, through the library's public API.

mod actions;
mod assets;
mod content;
mod extract;
mod keys;
mod links;
mod public_data;
mod similar;
mod sitemaps;
mod support;
mod text;
mod url_properties;
