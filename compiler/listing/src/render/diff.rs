//! Compares the machine code of two methods. Addresses, padding and the numbers of labels do not count.

use anstyle::{AnsiColor, Style};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::text::HEADING;
use crate::model::Method;
use crate::select::short_member;

const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

struct Line {
    shown: String,
    /// With a recursive call unnamed. Labels are numbered in order, so equal code has equal numbers.
    exact: String,
    /// Also without the numbers of labels and constants, which one added jump would shift.
    loose: String,
}

pub fn diff(old: &Method, new: &Method) -> String {
    let (before, after) = (lines(old), lines(new));
    let keys = |key: fn(&Line) -> &str| [&before, &after].map(|lines| lines.iter().map(key).collect::<Vec<_>>());
    let (exact, loose) = (keys(|line| &line.exact), keys(|line| &line.loose));
    if exact[0] == exact[1] {
        return format!("{} and {} have identical code.\n", old.name, new.name);
    }
    // If only the targets of jumps differ, the numbers are all there is to show.
    let [old_keys, new_keys] = if loose[0] == loose[1] { exact } else { loose };

    let mut out = format!("{HEADING}--- {}{HEADING:#}\n{HEADING}+++ {}{HEADING:#}\n", old.name, new.name);
    for run in capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
        for change in run.iter_changes(&old_keys, &new_keys) {
            let line = change.old_index().map(|index| &before[index]).or(change.new_index().map(|index| &after[index]));
            let text = line.map_or("", |line| &line.shown);
            out += &match change.tag() {
                ChangeTag::Equal => format!(" {text}\n"),
                ChangeTag::Delete => format!("{REMOVED}-{text}{REMOVED:#}\n"),
                ChangeTag::Insert => format!("{ADDED}+{text}{ADDED:#}\n"),
            };
        }
    }
    out
}

fn lines(method: &Method) -> Vec<Line> {
    let own_name = short_member(&method.name);
    let mut shown = Vec::new();
    for block in method.code.iter().flat_map(|code| &code.blocks) {
        shown.extend(block.label.iter().map(|label| format!(" {label}:")));
        shown.extend(block.instructions.iter().map(|instruction| match &instruction.comment {
            Some(comment) => format!("       {}  ; {comment}", instruction.text()),
            None => format!("       {}", instruction.text()),
        }));
    }
    let line = |shown: String| {
        let exact = shown.strip_suffix(&format!(" {own_name}")).unwrap_or(&shown).to_owned();
        Line { loose: without_numbering(&exact), exact, shown }
    };
    shown.into_iter().map(line).collect()
}

fn without_numbering(text: &str) -> String {
    let words = text.split_inclusive(|character: char| !character.is_alphanumeric());
    let unnumbered = words.map(|word| {
        let stem = word.split(|character: char| character.is_ascii_digit()).next().unwrap_or_default();
        if ["L", "constant"].contains(&stem) { stem } else { word }
    });
    unnumbered.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Block, BlockRole, Instruction, MachineCode};

    /// Each block is its label and one instruction.
    fn method(name: &str, blocks: &[(&str, &str, &str)]) -> Method {
        let block = |&(label, mnemonic, operands): &(&str, &str, &str)| {
            let (mnemonic, operands) = (mnemonic.to_owned(), operands.to_owned());
            let (bytes, comment, il, inlined) = Default::default();
            let instructions = vec![Instruction { offset: 0, bytes, mnemonic, operands, comment, il, inlined }];
            Block {
                label: Some(label.into()),
                role: BlockRole::Normal,
                loop_depth: 0,
                starts_loop: false,
                instructions,
            }
        };
        let code = MachineCode { size: 0, blocks: blocks.iter().map(block).collect() };
        Method { name: name.to_owned(), code: Some(code), ..Method::default() }
    }

    fn changed_lines(old: &Method, new: &Method) -> usize {
        let starts = [format!("{REMOVED}-"), format!("{ADDED}+")];
        diff(old, new).lines().filter(|line| starts.iter().any(|start| line.starts_with(start))).count()
    }

    #[test]
    fn recursive_twins_are_identical() {
        let twin = |name| method(name, &[("L1", "call", name)]);
        assert_eq!(diff(&twin("A.F()"), &twin("A.G()")), "A.F() and A.G() have identical code.\n");
    }

    #[test]
    fn a_new_label_does_not_disturb_the_others() {
        let old = method("A.F()", &[("L1", "jne", "L1")]);
        assert_eq!(changed_lines(&old, &method("A.G()", &[("L1", "inc", "eax"), ("L2", "jne", "L2")])), 2);
    }

    #[test]
    fn a_jump_to_another_place_is_a_difference() {
        let jumping = |target| method("A.F()", &[("L1", "inc", "eax"), ("L2", "jne", target)]);
        assert_eq!(changed_lines(&jumping("L1"), &jumping("L2")), 2);
    }
}
