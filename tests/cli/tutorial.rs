//! Runs each command of the tutorial, and compares what it prints with the page.

use std::path::Path;

use cilc_tests::sandbox;

use crate::cilc;

const PAGE: &str = include_str!("../../docs/tutorial.md");

#[test]
fn the_listings_are_what_cilc_prints() {
    let sandbox = sandbox!();
    sandbox.symlink("seeds", &Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/programs/seeds"));
    let blocks: Vec<_> = PAGE.split("```console\n$ cilc ").skip(1).collect();
    assert!(blocks.len() >= 4);
    for block in blocks {
        let (command, expected) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        let printed = cilc(&sandbox, command).succeeds().text();
        // A line of three dots stands for any lines.
        let (whole, parts) = (without_counts(&printed), without_counts(expected));
        parts.split("...\n").fold(whole.as_str(), |rest, part| match rest.split_once(part) {
            Some((_, rest)) => rest,
            None => panic!("`cilc {command}` does not print:\n{part}\nIt prints:\n{printed}"),
        });
    }
}

/// The numbers of labels and the lengths of loops shift with any change to the optimiser, and teach nothing.
fn without_counts(text: &str) -> String {
    let pieces: Vec<_> = text.split_inclusive(' ').collect();
    let masked = pieces.iter().enumerate().map(|(index, &piece)| match piece {
        _ if pieces.get(index + 1) == Some(&"instructions: ") => "N ",
        _ if index > 0 && pieces[index - 1] == "loop " && piece.starts_with('L') => "L ",
        _ => piece,
    });
    masked.collect()
}
