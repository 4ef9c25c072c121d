//! A size report as text, JSON or one self-contained page.

use std::cmp::Reverse;

use indicatif::HumanCount;

use super::summary::{Node, Summary};

/// The title of each level's table, and how many names from the end of a path make a row's name.
const LEVELS: [(&str, usize); 4] =
    [("Assemblies", 1), ("Namespaces, sections and native code", 1), ("Types", 2), ("Methods", 3)];

pub fn text(summary: &Summary, limit: usize) -> String {
    let Summary { root, generics, tiers } = summary;
    let mut text = format!("{} is {} bytes\n", root.name, HumanCount(root.bytes));
    let mut level = vec![(Vec::new(), root)];
    for (title, shown) in LEVELS {
        level = level.iter().flat_map(|(path, node)| children(path, node)).collect();
        level.sort_by_key(|(_, node)| Reverse(node.bytes));
        text += &format!("\n{title}\n");
        for (path, node) in level.iter().take(limit) {
            let name = path[path.len() - shown..].join(".").replace("[global].", "");
            let place = if path.len() > 1 { format!("  in {}", path[0]) } else { String::new() };
            text += &row(node.bytes, root.bytes, &(name + &place));
        }
        if let Some(rest) = level.get(limit..).filter(|rest| !rest.is_empty()) {
            text += &row(rest.iter().map(|(_, node)| node.bytes).sum(), root.bytes, &format!("[{} more]", rest.len()));
        }
    }
    text += "\nTiers\n";
    for tier in tiers.iter().filter(|tier| tier.methods != 0) {
        text += &row(tier.bytes, root.bytes, &format!("{}, {} methods", tier.name, HumanCount(tier.methods as u64)));
    }
    text += "\nMost instantiated generics\n";
    for generic in generics.iter().take(limit) {
        text += &row(generic.bytes, root.bytes, &format!("{:>4} x {}", generic.instantiations, generic.name));
    }
    text
}

fn children<'a>(path: &[&'a str], node: &'a Node) -> Vec<(Vec<&'a str>, &'a Node)> {
    node.children.iter().map(|child| ([path, &[child.name.as_str()]].concat(), child)).collect()
}

fn row(bytes: u64, total: u64, name: &str) -> String {
    format!("{:>12} {:>5.1}%  {name}\n", HumanCount(bytes).to_string(), bytes as f64 * 100.0 / total as f64)
}

pub fn json(summary: &Summary) -> String {
    serde_json::to_string_pretty(summary).expect("a summary has only strings and numbers") + "\n"
}

/// The page's script draws the data, and puts names into the document only as text.
pub fn html(summary: &Summary) -> String {
    let data = serde_json::to_string(summary).expect("a summary has only strings and numbers");
    // No name can then close the element that holds the data.
    include_str!("treemap.html").replace("{{data}}", &data.replace('<', "\\u003c"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_markup() {
        let root = Node { name: "</script><b>".to_owned(), bytes: 1, children: Vec::new() };
        let page = html(&Summary { root, generics: Vec::new(), tiers: Vec::new() });
        assert!(page.contains(r#""name":"\u003c/script>\u003cb>""#) && !page.contains("<b>"));
    }
}
