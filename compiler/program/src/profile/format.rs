//! Reads a profile. `docs/profiles.md` describes the format; users keep these files, so every version stays readable.

use cilc_abi::profile::{MAGIC, VERSION};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub(super) fingerprint: u64,
    /// Those that ran.
    pub(super) functions: Vec<Counts>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub name: String,
    pub shape: u64,
    pub counters: Vec<u64>,
    pub calls: Vec<CallCounts>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct CallCounts {
    pub total: u64,
    pub targets: Vec<(String, u64)>,
}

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
    pub fn parse(text: &str) -> Result<Profile, Damage> {
        let lines: Vec<&str> = text.trim_end().lines().collect();
        let version = lines.first().and_then(|line| line.strip_prefix(MAGIC)?.strip_prefix(' ')?.parse().ok());
        match version.ok_or(Damage::NotAProfile)? {
            VERSION => {}
            other => return Err(Damage::UnknownVersion(other)),
        }
        let (last, body) = lines.split_last().ok_or(Damage::Truncated)?;
        let checksum = last.strip_prefix("end ").and_then(hash).ok_or(Damage::Truncated)?;

        let mut profile = Profile::default();
        for (index, line) in body.iter().enumerate().skip(1) {
            profile.add_line(line).ok_or(Damage::BadLine(index + 1))?;
        }
        let is_intact = xxhash_rust::xxh64::xxh64((body.join("\n") + "\n").as_bytes(), 0) == checksum;
        is_intact.then_some(profile).ok_or(Damage::BadChecksum)
    }

    fn add_line(&mut self, line: &str) -> Option<()> {
        match line.split_once(' ')? {
            ("program", fingerprint) => self.fingerprint = hash(fingerprint)?,
            ("function", rest) => {
                let (shape, name) = rest.split_once(' ')?;
                self.functions.push(Counts { name: name.to_owned(), shape: hash(shape)?, ..Counts::default() });
            }
            ("counts", counts) => {
                self.functions.last_mut()?.counters =
                    counts.split(' ').map(|count| count.parse().ok()).collect::<Option<_>>()?;
            }
            ("call", total) => {
                self.functions.last_mut()?.calls.push(CallCounts { total: total.parse().ok()?, targets: Vec::new() });
            }
            ("target", rest) => {
                let (count, name) = rest.split_once(' ')?;
                self.functions.last_mut()?.calls.last_mut()?.targets.push((name.to_owned(), count.parse().ok()?));
            }
            _ => return None,
        }
        Some(())
    }
}

fn hash(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Never regenerate it: it stands for the files that users have.
    const VERSION_1: &str = include_str!("version1.profile");

    #[test]
    fn a_stored_file_of_version_1_opens() {
        let targets = vec![("Square.Area()~5b1c".to_owned(), 900), ("Ellipse.Área()~77e0".to_owned(), 100)];
        let calls = vec![CallCounts { total: 1000, targets }, CallCounts { total: 0, targets: Vec::new() }];
        let functions = vec![
            Counts { name: "Shapes.Sum(Shape[], int)~90af".into(), shape: 0xabc, counters: vec![1, 1000, 1], calls },
            Counts { name: "Square.Area()~5b1c".into(), shape: 0xdef, counters: vec![900], calls: Vec::new() },
        ];
        assert_eq!(Profile::parse(VERSION_1), Ok(Profile { fingerprint: 0x0123_4567_89ab_cdef, functions }));
        assert_eq!(Profile::parse(&VERSION_1.replace('\n', "\r\n")), Profile::parse(VERSION_1));
    }

    #[test]
    fn every_cut_and_every_changed_character_is_noticed() {
        for (at, letter) in VERSION_1.trim_end().char_indices() {
            let (before, after) = (&VERSION_1[..at], &VERSION_1[at + letter.len_utf8()..]);
            assert!(Profile::parse(before).is_err(), "cut at {at}");
            for other in ['7', ' ', '\n'].into_iter().filter(|&other| other != letter) {
                assert!(Profile::parse(&format!("{before}{other}{after}")).is_err(), "{other:?} at {at}");
            }
        }
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let with = |old, new| Profile::parse(&VERSION_1.replacen(old, new, 1)).unwrap_err();
        assert_eq!(Profile::parse(""), Err(Damage::NotAProfile));
        assert_eq!(with("profile 1", "profile 2"), Damage::UnknownVersion(2));
        assert_eq!(with("end", "counts"), Damage::Truncated);
        assert_eq!(with("call 1000", "call -1"), Damage::BadLine(5));
        assert_eq!(with("call 1000", "call 1001"), Damage::BadChecksum);
    }
}
