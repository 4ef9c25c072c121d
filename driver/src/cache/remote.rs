//! Units that several machines share. A server that does not work only makes the build slower, and not by much: it
//! is dropped for the rest of the build at its first failure, or once it falls behind.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rayon::iter::{ParallelBridge, ParallelIterator};
use ureq::Error::StatusCode;

use super::Key;
use super::server::{Address, CONNECTIONS, Server};
use crate::diagnostics::Code;
use crate::report::{Message, Severity};

/// A server has this long, and [`TIME_PER_UNIT`] more for each unit that it has dealt with.
const GRACE: Duration = Duration::from_secs(3);
/// Compiling a unit takes longer than this.
const TIME_PER_UNIT: Duration = Duration::from_millis(50);

pub struct RemoteCache {
    server: Server,
    dropped: OnceLock<Dropped>,
}

enum Dropped {
    /// That is how most of a team's machines should be set up.
    ReadOnly,
    Failed(String),
}

impl RemoteCache {
    pub fn new(address: Address) -> Self {
        Self { server: Server::new(address), dropped: OnceLock::new() }
    }

    /// The objects that the server has, each with the position of its key.
    pub fn fetch(&self, keys: &[(usize, Key)]) -> Vec<(usize, Vec<u8>)> {
        self.for_each(keys, |&(index, key)| match self.server.get(key) {
            Ok(object) => Ok(object.map(|object| (index, object))),
            Err(cause) => Err(Dropped::Failed(cause.to_string())),
        })
    }

    pub fn store(&self, objects: &[(Key, Vec<u8>)]) {
        self.for_each(objects, |(key, object)| match self.server.put(*key, object) {
            Ok(()) => Ok(Some(())),
            Err(StatusCode(401 | 403 | 405)) => Err(Dropped::ReadOnly),
            Err(StatusCode(413)) => {
                tracing::info!("the remote cache takes no object of {} bytes", object.len());
                Ok(None)
            }
            Err(cause) => Err(Dropped::Failed(cause.to_string())),
        });
    }

    /// Says why the server was dropped, if it was.
    pub fn report(self) {
        match self.dropped.into_inner() {
            None => {}
            Some(Dropped::ReadOnly) => tracing::info!("the remote cache is read-only"),
            Some(Dropped::Failed(cause)) => {
                let text = format!("the build went on without the remote cache '{}': {cause}", self.server.address());
                let help = Some("check the server, or leave out --remote-cache".to_owned());
                Message { help, ..Message::new(Severity::Warning, Code::RemoteCache, text) }.print();
            }
        }
    }

    fn for_each<T: Sync, R: Send>(&self, items: &[T], ask: impl Fn(&T) -> Result<Option<R>, Dropped> + Sync) -> Vec<R> {
        let (start, answered) = (Instant::now(), AtomicU32::new(0));
        let ask_in_time = |item| {
            if start.elapsed() > GRACE + TIME_PER_UNIT * answered.load(Ordering::Relaxed) {
                return Err(Dropped::Failed("it is too slow".to_owned()));
            }
            ask(item).inspect(|_| _ = answered.fetch_add(1, Ordering::Relaxed))
        };
        let ask_all = || {
            let wanted = items.iter().take_while(|_| self.dropped.get().is_none()).par_bridge();
            wanted.filter_map(|item| ask_in_time(item).map_err(|why| self.dropped.set(why)).ok()?).collect()
        };
        let threads = rayon::ThreadPoolBuilder::new().num_threads(items.len().clamp(1, CONNECTIONS)).build();
        threads.map(|threads| threads.install(ask_all)).unwrap_or_else(|cause| {
            self.dropped.get_or_init(|| Dropped::Failed(format!("cannot start threads: {cause}")));
            Vec::new()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of a thousand units a server that behaves like `answer` is asked about, in two rounds.
    fn requests(answer: fn() -> Result<Option<()>, Dropped>) -> usize {
        let (remote, count) = (RemoteCache::new("http://cache.test".parse().unwrap()), AtomicU32::new(0));
        for _round in ["fetch", "store"] {
            remote.for_each(&[(); 1000], |()| {
                count.fetch_add(1, Ordering::Relaxed);
                answer()
            });
        }
        count.into_inner() as usize
    }

    #[test]
    fn a_failure_is_met_once_on_each_connection() {
        assert_eq!(requests(|| Ok(None)), 2000);
        assert!(requests(|| Err(Dropped::Failed("timeout".to_owned()))) <= CONNECTIONS);
    }

    #[test]
    fn a_server_that_answers_slowly_is_dropped_too() {
        let slowly = || {
            std::thread::sleep(GRACE + 2 * TIME_PER_UNIT * CONNECTIONS as u32);
            Ok(None)
        };
        assert!(requests(slowly) <= CONNECTIONS);
    }
}
