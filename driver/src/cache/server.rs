//! A client of Bazel's HTTP cache protocol.
//!
//! `cas/HASH` holds bytes whose SHA-256 is `HASH`, and `ac/KEY` an `ActionResult` that names them. A file server checks
//! neither, and a server that was made for Bazel checks both.

use std::fmt;
use std::io::Read;
use std::str::FromStr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use sha2::{Digest as _, Sha256};
use ureq::http::{Request, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

use super::Key;

/// How many requests are made at once, since most of each is spent waiting.
pub const CONNECTIONS: usize = 16;

/// For each of finding the host, connecting to it, and the start of its answer.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);
/// For a whole request, with its body.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

const MAX_RESULT_BYTES: u64 = 1 << 16;
const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// The URL of a cache. It is displayed without its password.
#[derive(Clone)]
pub struct Address {
    base: String,
    authorization: Option<String>,
}

pub struct Server {
    address: Address,
    agent: ureq::Agent,
}

// These are the fields that we use of the messages in Bazel's `remote_execution.proto`.

#[derive(Message)]
struct ActionResult {
    #[prost(message, repeated, tag = "2")]
    output_files: Vec<OutputFile>,
}

#[derive(Message)]
struct OutputFile {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(message, optional, tag = "2")]
    digest: Option<Digest>,
}

#[derive(Message, PartialEq)]
struct Digest {
    #[prost(string, tag = "1")]
    hash: String,
    #[prost(int64, tag = "2")]
    size_bytes: i64,
}

impl Server {
    pub fn new(address: Address) -> Self {
        #[allow(
            deprecated,
            reason = "the other provider takes minutes to build, and adds only post-quantum key exchange"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(cryptography.into());
        let config = ureq::Agent::config_builder()
            .timeout_resolve(Some(STEP_TIMEOUT))
            .timeout_connect(Some(STEP_TIMEOUT))
            .timeout_recv_response(Some(STEP_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT))
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS)
            .tls_config(tls.build())
            .user_agent(concat!("cilc/", env!("CARGO_PKG_VERSION")));
        Self { address, agent: config.build().into() }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// An entry that is damaged counts as absent, and is replaced when its unit has been compiled.
    pub fn get(&self, key: Key) -> Result<Option<Vec<u8>>, ureq::Error> {
        let result = self.download(&format!("ac/{key}"), MAX_RESULT_BYTES)?;
        let Some(digest) = result.and_then(|result| digest_in(&result, key)) else { return Ok(None) };
        let object = self.download(&format!("cas/{}", digest.hash), MAX_OBJECT_BYTES)?;
        Ok(object.filter(|object| Digest::of(object) == digest))
    }

    /// The object goes first, so that no reader is sent to one that is not there.
    pub fn put(&self, key: Key, object: &[u8]) -> Result<(), ureq::Error> {
        let digest = Digest::of(object);
        self.upload(&format!("cas/{}", digest.hash), object)?;
        let output_files = vec![OutputFile { path: file_name(key), digest: Some(digest) }];
        self.upload(&format!("ac/{key}"), &ActionResult { output_files }.encode_to_vec())
    }

    fn download(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ureq::Error> {
        let response = match self.agent.run(self.request(path).body(())?) {
            Err(ureq::Error::StatusCode(status)) if status == StatusCode::NOT_FOUND => return Ok(None),
            response => response?,
        };
        let mut bytes = Vec::new();
        response.into_body().into_reader().take(limit).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    fn upload(&self, path: &str, bytes: &[u8]) -> Result<(), ureq::Error> {
        let request = self.request(path).method("PUT").header(header::CONTENT_TYPE, "application/octet-stream");
        self.agent.run(request.body(bytes)?).map(drop)
    }

    fn request(&self, path: &str) -> ureq::http::request::Builder {
        let request = Request::builder().uri(format!("{}/{path}", self.address.base));
        self.address.authorization.iter().fold(request, |request, value| request.header(header::AUTHORIZATION, value))
    }
}

/// It holds the key, so that a result which was filed under another is not believed.
fn file_name(key: Key) -> String {
    format!("{key}.o")
}

fn digest_in(result: &[u8], key: Key) -> Option<Digest> {
    let file = ActionResult::decode(result).ok()?.output_files.pop().filter(|file| file.path == file_name(key))?;
    // The hash becomes part of a URL.
    file.digest.filter(|digest| digest.hash.len() == 64 && digest.hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        Self { hash: format!("{:x}", Sha256::digest(bytes)), size_bytes: bytes.len() as i64 }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected http://HOST[:PORT][/PATH] or https://..., with USER:PASSWORD@ if it needs them";
        let uri: Uri = text.parse().map_err(|_| EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(authority), None) =
            (uri.scheme_str(), uri.authority(), uri.query())
        else {
            return Err(EXPECTED);
        };
        let (user, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let credentials: Vec<_> = percent_encoding::percent_decode_str(user).collect();
        Ok(Self {
            base: format!("{scheme}://{host}{}", uri.path().trim_end_matches('/')),
            authorization: (!user.is_empty()).then(|| format!("Basic {}", BASE64_STANDARD.encode(credentials))),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.base)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_sent_and_not_shown() {
        let address: Address = "https://me:p%40ss@cache.test:8080/team/".parse().unwrap();
        assert_eq!(address.to_string(), "https://cache.test:8080/team");
        assert_eq!(address.authorization.unwrap(), format!("Basic {}", BASE64_STANDARD.encode("me:p@ss")));
    }

    #[test]
    fn other_protocols_are_refused() {
        for text in ["grpc://cache.test", "cache.test:8080", "/cache", "http://cache.test/?key=1", "http://"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
