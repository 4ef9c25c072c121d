//! Reads the kernel's text files without allocating, so that the collector may.

/// Small, since readers nest three deep on the stack of whichever thread collects.
const LONGEST_LINE: usize = 2048;

/// The first answer that `parse` gives for a line of the file whose path is the parts joined. A line that does not fit
/// the buffer is skipped: the options of an overlay mount can be of any length.
pub fn find_map<T>(path_parts: &[&[u8]], mut parse: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    let mut answer = None;
    read_until(path_parts, &mut |line| {
        answer = parse(line);
        answer.is_some()
    });
    answer
}

#[inline(never)]
fn read_until(path_parts: &[&[u8]], is_done: &mut dyn FnMut(&[u8]) -> bool) {
    let Some(file) = File::open(path_parts) else { return };
    let (mut chunk, mut line, mut length) = ([0; 1024], [0; LONGEST_LINE], 0);
    while let bytes @ [_, ..] = file.read(&mut chunk) {
        for &byte in bytes {
            if byte == b'\n' {
                if line.get(..length).is_some_and(&mut *is_done) {
                    return;
                }
                length = 0;
            } else {
                line.get_mut(length).into_iter().for_each(|place| *place = byte);
                length += 1;
            }
        }
    }
}

struct File(core::ffi::c_int);

impl File {
    #[inline(never)]
    fn open(path_parts: &[&[u8]]) -> Option<File> {
        let mut path = [0u8; libc::PATH_MAX as usize];
        let (_terminator, mut room) = path.split_last_mut()?;
        for part in path_parts {
            let (place, rest) = room.split_at_mut_checked(part.len())?;
            place.copy_from_slice(part);
            room = rest;
        }
        // SAFETY: the path ends with a zero byte.
        let descriptor = unsafe { libc::open(path.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC) };
        (descriptor >= 0).then(|| File(descriptor))
    }

    /// Empty at the end of the file, and after an error.
    fn read<'a>(&self, buffer: &'a mut [u8]) -> &'a [u8] {
        // SAFETY: the kernel writes no more than the buffer holds.
        let count = unsafe { libc::read(self.0, buffer.as_mut_ptr().cast(), buffer.len()) };
        buffer.get(..count as usize).unwrap_or_default()
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { libc::close(self.0) };
    }
}
