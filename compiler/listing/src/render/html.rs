//! One page that needs no other file: the model as JSON, with a script that lays it out.

use std::collections::BTreeSet;

use super::{Parts, keep_only};
use crate::model::Listing;

pub fn html(mut listing: Listing, parts: Parts) -> String {
    keep_only(&mut listing, parts);
    let placements: Vec<_> = listing.methods.iter().map(|method| method.placement.describe()).collect();
    let notes = listing.methods.iter().flat_map(|method| &method.notes);
    let costs: BTreeSet<_> = notes.map(|note| note.kind).filter(|kind| kind.is_cost()).collect();
    let data = serde_json::json!({ "listing": listing, "parts": parts, "placements": placements, "costs": costs });
    // In JSON a `<` can only be inside a string, where this spelling cannot end the script element.
    let data = data.to_string().replace('<', "\\u003c");
    format!(include_str!("page.html"), style = include_str!("page.css"), script = include_str!("page.js"), data = data)
}
