//! The results as Markdown, aligned so that it also reads well in a terminal.

use crate::measure::{geometric_mean, median};
use crate::suite::Row;

/// A ratio that some rows may lack.
pub type Ratio = fn(&Row) -> Option<f64>;

pub const TIME: Ratio = |row| Some(row.cilc.milliseconds / row.jit.milliseconds);
pub const PROFILED_TIME: Ratio = |row| Some(row.profiled?.milliseconds / row.jit.milliseconds);
pub const C_TIME: Ratio = |row| Some(row.c?.milliseconds / row.jit.milliseconds);

const COLUMNS: [(&str, Ratio); 4] = [
    ("Time / JIT", TIME),
    ("With a profile", PROFILED_TIME),
    ("Time / C", |row| Some(row.cilc.milliseconds / row.c?.milliseconds)),
    ("Memory / JIT", |row| Some(row.cilc.mebibytes / row.jit.mebibytes)),
];

pub fn of_suite(rows: &[Row]) -> String {
    let mut header: Vec<String> = ["Benchmark", "JIT, ms", "cilc, ms"].map(String::from).into();
    let times = |row: &Row| [row.jit, row.cilc].map(|score| format!("{:.1}", score.milliseconds));
    let mut body: Vec<Vec<String>> =
        rows.iter().map(|row| [std::slice::from_ref(&row.name), &times(row)[..]].concat()).collect();
    let mut summaries = ["Geometric mean", "Median", "Worst"].map(|title| Vec::from([title, "", ""].map(String::from)));
    for (title, ratio) in COLUMNS {
        let ratios = || rows.iter().filter_map(ratio);
        let Some(mean) = geometric_mean(ratios()) else { continue };
        header.push(title.to_owned());
        for (cells, row) in body.iter_mut().zip(rows) {
            cells.push(ratio(row).map(|ratio| format!("{ratio:.2}")).unwrap_or_default());
        }
        for (cells, summary) in summaries.iter_mut().zip([mean, median(ratios()), ratios().fold(0.0, f64::max)]) {
            cells.push(format!("{summary:.2}"));
        }
    }
    markdown(&[vec![header], body, summaries.into()].concat())
}

/// The first row is the header, and all columns but the first hold numbers.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |cells: &Vec<String>| {
        let numbers = cells.iter().zip(&widths).skip(1).map(|(cell, &width)| format!(" {cell:>width$} |"));
        format!("| {:1$} |{2}\n", cells[0], widths[0], numbers.collect::<String>())
    };
    let mut rule: Vec<String> = widths.iter().map(|&width| format!("{:->width$}", ':')).collect();
    rule[0] = "-".repeat(widths[0]);
    [&rows[0], &rule].into_iter().chain(&rows[1..]).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Score;

    #[test]
    fn a_summary_is_over_the_rows_that_have_the_ratio() {
        let score = |milliseconds, mebibytes| Score { milliseconds, mebibytes };
        let row = |name: &str, cilc, c| Row { name: name.into(), jit: score(8.0, 40.0), cilc, profiled: None, c };
        let rows = [row("a", score(2.0, 10.0), Some(score(1.0, 1.0))), row("b", score(8.0, 10.0), None)];
        let expected = "\
            | Benchmark      | JIT, ms | cilc, ms | Time / JIT | Time / C | Memory / JIT |\n\
            | -------------- | ------: | -------: | ---------: | -------: | -----------: |\n\
            | a              |     8.0 |      2.0 |       0.25 |     2.00 |         0.25 |\n\
            | b              |     8.0 |      8.0 |       1.00 |          |         0.25 |\n\
            | Geometric mean |         |          |       0.50 |     2.00 |         0.25 |\n\
            | Median         |         |          |       0.62 |     2.00 |         0.25 |\n\
            | Worst          |         |          |       1.00 |     2.00 |         0.25 |\n";
        assert_eq!(of_suite(&rows), expected);
    }
}
