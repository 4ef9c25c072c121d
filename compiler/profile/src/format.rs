//! Reads and writes profiles. `docs/profiles.md` has the format; users keep these files, so every version stays readable.

use std::fmt::Write;

use cilc_abi::profile::{MAGIC, VERSION};
use xxhash_rust::xxh64::{Xxh64, xxh64};

use crate::counts::add;
use crate::{Counts, FunctionName, MethodKey, Profile, version1};

/// Why a file cannot be used. Each message goes after the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("is not a cilc profile")]
    NotAProfile,
    #[error("is a profile of version {0}, which this cilc does not know")]
    UnknownVersion(u32),
    #[error("is cut short")]
    Truncated,
    #[error("is damaged at line {0}")]
    BadLine(usize),
    #[error("is damaged: it does not match its checksum")]
    BadChecksum,
}

impl Profile {
    /// Adds the runs in a file. Nothing is added unless their checksums are right.
    pub fn add_file(&mut self, text: &str) -> Result<(), Damage> {
        let lines = Vec::from_iter((1..).zip(text.trim_end().lines().map(|line| line.trim_start_matches('\u{feff}'))));
        let runs =
            lines.split_inclusive(|(_, line)| line.starts_with("end ")).map(check).collect::<Result<Vec<_>, _>>()?;
        for &(version, body) in Some(&runs).filter(|runs| !runs.is_empty()).ok_or(Damage::NotAProfile)? {
            if version == 1 {
                let mut run = version1::Run::default();
                body.iter().try_for_each(|&(number, line)| run.add_line(line).ok_or(Damage::BadLine(number)))?;
                self.version1.push(run);
                continue;
            }
            for part in body.chunk_by(|_, (_, next)| !next.starts_with("function ")) {
                self.add_part(part).map_err(Damage::BadLine)?;
            }
        }
        for lines in [&mut self.roots, &mut self.generated] {
            lines.sort_unstable();
            lines.dedup();
        }
        Ok(())
    }

    /// Takes the lines of one function, or those before the first. Fails with the number of a line.
    fn add_part(&mut self, lines: &[(usize, &str)]) -> Result<(), usize> {
        let Some(name) = lines[0].1.strip_prefix("function ") else {
            return lines.iter().try_for_each(|&(number, line)| self.add_line(line).ok_or(number));
        };
        let name = function_name(name).ok_or(lines[0].0)?;
        self.types.insert(name.key.of_type());
        let (counts, mut call) = (self.functions.entry(name).or_default(), None);
        lines[1..].iter().try_for_each(|&(number, line)| counts.add_line(line, &mut call).ok_or(number))
    }

    fn add_line(&mut self, line: &str) -> Option<()> {
        match line.split_once(' ')? {
            ("program", fingerprint) => self.fingerprints.push(hash(fingerprint)?),
            ("root", root) => self.roots.push(root.to_owned()),
            ("generated", description) => self.generated.push(description.to_owned()),
            _ => return None,
        }
        Some(())
    }

    /// Its functions, as one run.
    pub fn to_text(&self) -> String {
        let mut text = format!("{MAGIC} {VERSION}\n");
        for (name, counts) in &self.functions {
            let _ = writeln!(text, "{}", heading(name, counts.is_framework));
            text += if counts.is_heavy { "heavy\n" } else { "" };
            for (offset, edges) in &counts.branches {
                let _ =
                    writeln!(text, "branch {offset} {}", Vec::from_iter(edges.iter().map(u64::to_string)).join(" "));
            }
            for (offset, call) in &counts.calls {
                let _ = writeln!(text, "call {offset} {}", call.total);
                call.targets.iter().for_each(|(target, count)| _ = writeln!(text, "target {count} {target}"));
            }
        }
        format!("{text}end {:016x}\n", xxh64(text.as_bytes(), 0))
    }
}

impl Counts {
    /// `call` is the offset of the latest call.
    fn add_line(&mut self, line: &str, call: &mut Option<u32>) -> Option<()> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, rest.split_once(' ').unwrap_or((rest, ""))) {
            ("framework", ("", "")) => self.is_framework = true,
            ("heavy", ("", "")) => self.is_heavy = true,
            ("entries", (count, "")) => add(&mut self.entries, count.parse().ok()?),
            ("branch", (offset, counts)) => self.add_branch(offset.parse().ok()?, &numbers(counts)?),
            ("call", (offset, total)) => {
                add(&mut self.calls.entry(*call.insert(offset.parse().ok()?)).or_default().total, total.parse().ok()?)
            }
            ("target", (count, name)) => add(
                self.calls.get_mut(&(*call)?)?.targets.entry(function_name(name)?).or_default(),
                count.parse().ok()?,
            ),
            _ => return None,
        }
        Some(())
    }
}

impl FunctionName {
    /// A name must fit on a line. Its hash keeps it unique.
    pub fn new(key: MethodKey, symbol: &str) -> FunctionName {
        // This test has no branch, so it takes many bytes at once.
        let is_plain = symbol.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
        FunctionName { key, name: if is_plain { symbol.to_owned() } else { symbol.replace(char::is_control, "?") } }
    }
}

impl std::fmt::Display for FunctionName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.key, self.name)
    }
}

/// See [`cilc_abi::profile::CountedFunction::heading`].
pub fn heading(name: &FunctionName, is_framework: bool) -> String {
    format!("function {name}{}", if is_framework { "\nframework" } else { "" })
}

type Lines<'a> = &'a [(usize, &'a str)];

/// Gives the version of a run, and the lines between its first and its last.
fn check<'a>(run: Lines<'a>) -> Result<(u32, Lines<'a>), Damage> {
    let version = run[0].1.strip_prefix(MAGIC).and_then(|rest| rest.strip_prefix(' ')?.parse().ok());
    let version = version.ok_or(if run[0].0 == 1 { Damage::NotAProfile } else { Damage::BadLine(run[0].0) })?;
    if !(1..=VERSION).contains(&version) {
        return Err(Damage::UnknownVersion(version));
    }
    let ((_, last), body) = run.split_last().ok_or(Damage::Truncated)?;
    let (checksum, mut sum) = (last.strip_prefix("end ").and_then(hash).ok_or(Damage::Truncated)?, Xxh64::new(0));
    body.iter().flat_map(|(_, line)| [line.as_bytes(), b"\n"]).for_each(|bytes| sum.update(bytes));
    (sum.digest() == checksum).then_some((version, &body[1..])).ok_or(Damage::BadChecksum)
}

fn function_name(text: &str) -> Option<FunctionName> {
    let (key, name) = text.split_once(' ')?;
    Some(FunctionName { key: MethodKey(hash(key)?), name: name.to_owned() })
}

pub fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split(' ').map(|count| count.parse().ok()).collect()
}

pub fn hash(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::version1::{CallCounts, Counts, Run};

    /// Never regenerate these: they stand for the files that users have.
    const VERSION_1: &str = include_str!("version1.profile");
    const VERSION_2: &str = include_str!("version2.profile");

    fn parse(text: &str) -> Result<Profile, Damage> {
        let mut profile = Profile::default();
        profile.add_file(text).map(|()| profile)
    }

    #[test]
    fn a_stored_file_of_version_1_opens() {
        let targets = vec![("Square.Area()~5b1c".to_owned(), 900), ("Ellipse.Área()~77e0".to_owned(), 100)];
        let calls = vec![CallCounts { total: 1000, targets }, CallCounts { total: 0, targets: Vec::new() }];
        let functions = vec![
            Counts { name: "Shapes.Sum(Shape[], int)~90af".into(), shape: 0xabc, counters: vec![1, 1000, 1], calls },
            Counts { name: "Square.Area()~5b1c".into(), shape: 0xdef, counters: vec![900], calls: Vec::new() },
        ];
        assert_eq!(parse(VERSION_1).unwrap().version1, [Run { fingerprint: 0x0123_4567_89ab_cdef, functions }]);
        assert_eq!(parse(&VERSION_1.replace('\n', "\r\n")), parse(VERSION_1));
    }

    #[test]
    fn the_runs_of_version_2_add_up() {
        let profile = parse(&format!("{VERSION_2}\u{feff}{}{VERSION_1}", VERSION_2.replace('\n', "\r\n"))).unwrap();
        let sum = &profile.functions[&FunctionName::new(MethodKey(0xabc), "Shapes.Sum(Shape[], int)~90af")];
        assert_eq!((sum.entries, &sum.branches[&27][..], sum.calls[&12].total), (2, &[2000, 2][..], 2000));
        assert_eq!(sum.calls[&12].targets[&FunctionName::new(MethodKey(0xdef), "Square.Area()~5b1c")], 1800);
        assert_eq!(profile.roots, ["type\tSquare, Shapes"]);
        assert_eq!((profile.generated.len(), profile.fingerprints.len(), profile.version1.len()), (1, 2, 1));
    }

    #[test]
    fn every_cut_and_every_changed_character_is_noticed() {
        for text in [VERSION_1, VERSION_2] {
            for (at, letter) in text.trim_end().char_indices() {
                let (before, after) = (&text[..at], &text[at + letter.len_utf8()..]);
                assert!(parse(before).is_err(), "cut at {at}");
                for other in ['7', ' ', '\n'].into_iter().filter(|&other| other != letter) {
                    assert!(parse(&format!("{before}{other}{after}")).is_err(), "{other:?} at {at}");
                }
            }
        }
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let with = |old, new| parse(&VERSION_1.replacen(old, new, 1)).unwrap_err();
        assert_eq!(parse(""), Err(Damage::NotAProfile));
        assert_eq!(with("profile 1", "profile 3"), Damage::UnknownVersion(3));
        assert_eq!(with("end", "counts"), Damage::Truncated);
        assert_eq!(with("call 1000", "call 1001"), Damage::BadChecksum);
        assert_eq!(parse(&format!("{VERSION_2}more")), Err(Damage::BadLine(VERSION_2.lines().count() + 1)));
    }
}
