//! An SVG bar chart of each benchmark's time, as a fraction of the JIT's.

use crate::suite::Row;
use crate::table::{C_TIME, PROFILED_TIME, Ratio, TIME};

const SERIES: [(&str, &str, Ratio); 3] =
    [("cilc", "#2166ac", TIME), ("cilc with a profile", "#67a9cf", PROFILED_TIME), ("C", "#999999", C_TIME)];

// In pixels.
const WIDTH: f64 = 720.0;
const LEFT: f64 = 110.0;
const RIGHT: f64 = 50.0;
const TOP: f64 = 56.0;
const BAR: f64 = 12.0;
const GAP: f64 = 8.0;
const LEGEND_STEP: f64 = 160.0;

pub fn draw(rows: &[Row]) -> String {
    let longest = SERIES.iter().flat_map(|&(_, _, ratio)| rows.iter().filter_map(ratio)).fold(1.0, f64::max);
    let scale = (WIDTH - LEFT - RIGHT) / longest;
    let mut shapes = Vec::new();

    let shown = SERIES.iter().filter(|(_, _, ratio)| rows.iter().any(|row| ratio(row).is_some()));
    for (index, (label, colour, _)) in shown.enumerate() {
        shapes.push(bar(LEFT + index as f64 * LEGEND_STEP, GAP, BAR, colour, label));
    }
    let mut y = TOP;
    for row in rows {
        shapes.push(text(LEFT - GAP, y, "end", &row.name));
        for (colour, ratio) in SERIES.iter().filter_map(|(_, colour, ratio)| Some((colour, ratio(row)?))) {
            shapes.push(bar(LEFT, y, ratio * scale, colour, &format!("{ratio:.2}")));
            y += BAR;
        }
        y += GAP;
    }
    let jit = LEFT + scale;
    shapes.push(text(jit, TOP - GAP - BAR, "end", "the JIT's time; shorter is faster"));
    shapes.push(format!(r##"<path d="M{jit:.1} {}V{y}" stroke="#b2182b" stroke-dasharray="4"/>"##, TOP - GAP));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="11">
<rect width="100%" height="100%" fill="white"/>
{}
</svg>
"#,
        shapes.join("\n")
    )
}

fn bar(x: f64, y: f64, length: f64, colour: &str, label: &str) -> String {
    let label = text(x + length + GAP / 2.0, y, "start", label);
    format!(r#"<rect x="{x}" y="{y}" width="{length:.1}" height="{}" fill="{colour}"/>{label}"#, BAR - 1.0)
}

/// A line of text level with a bar at `y`.
fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{}" text-anchor="{anchor}">{words}</text>"#, y + BAR - 2.0)
}
