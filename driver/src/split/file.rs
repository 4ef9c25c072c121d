//! The files that `cilc split` hands to the other steps: a line that names the kind and the compiler, a checksum, and a
//! value. The value's layout follows the compiler's own types, so no other compiler may read it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostics::{Code, Error, Result};
use crate::identity;

const SPLIT_AGAIN: &str = "run `cilc split` again, or copy the file again";

#[derive(Clone, Copy)]
pub enum Kind {
    Unit,
    Plan,
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Kind::Unit => "unit",
            Kind::Plan => "link plan",
        }
    }

    fn magic(self) -> String {
        format!("{} of ", self.noun())
    }

    pub fn encode(self, value: &impl Serialize) -> Result<Vec<u8>> {
        let body = postcard::to_stdvec(value).map_err(Error::internal)?;
        let heading = format!("{}{}\n", self.magic(), identity::compiler()?);
        Ok([heading.as_bytes(), blake3::hash(&body).as_bytes(), &body].concat())
    }

    /// The file stays in memory for the life of the process, since the value may borrow from it.
    pub fn read<T: Deserialize<'static>>(self, path: &Path) -> Result<T> {
        let refuse = |predicate: String| Error::about(Code::BadUnitFile, path, predicate);
        let damaged = || refuse("is truncated or damaged".to_owned()).help(SPLIT_AGAIN);
        let unreadable = |cause| Error::unreadable(path, cause);

        let (mut file, magic, mut bytes) = (File::open(path).map_err(unreadable)?, self.magic(), Vec::new());
        file.by_ref().take(magic.len() as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes != magic.as_bytes() {
            return Err(refuse(format!("is not a {}", self.noun())).help("name one that `cilc split` wrote"));
        }
        file.read_to_end(&mut bytes).map_err(unreadable)?;
        let rest = &bytes.leak()[magic.len()..];

        let (writer, rest) = rest.split_at(memchr::memchr(b'\n', rest).ok_or_else(damaged)?);
        let (checksum, body) = rest[1..].split_at_checked(blake3::OUT_LEN).ok_or_else(damaged)?;
        if blake3::hash(body) != *checksum {
            return Err(damaged());
        }
        let reader = identity::compiler()?;
        if writer != reader.as_bytes() {
            return Err(refuse(format!("was written by {}, and this is {reader}", writer.escape_ascii()))
                .help("run every step with the same cilc"));
        }
        postcard::from_bytes(body).map_err(|_| damaged())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_truncation_and_no_changed_byte_goes_unnoticed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            Kind::Unit.read::<Vec<u32>>(file.path()).map_err(|error| error.code)
        };
        let whole = Kind::Unit.encode(&vec![1_u32, 2, 3]).unwrap();
        assert_eq!(read(&whole), Ok(vec![1, 2, 3]));
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            assert_eq!([read(&whole[..at]), read(&changed)], [Err(Code::BadUnitFile), Err(Code::BadUnitFile)]);
        }
    }
}
