//! `--remote-cache`, against nginx and against servers that do not work.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use cilc_tests::{Outcome, Sandbox, dotnet, sandbox};
use sha2::{Digest, Sha256};

use crate::{GREETING, cilc, execute, tool, with_hello};

/// `/cache` is for everyone. `/guarded` holds the same, for one user to read.
const CONFIGURATION: &str = r#"
    daemon off; master_process off; pid pid; events {}
    http {
        access_log off;
        client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
        server {
            listen ADDRESS;
            location /cache/ { root .; dav_methods PUT; create_full_put_path on; client_max_body_size 1G; }
            location /guarded/ { alias cache/; auth_basic cache; auth_basic_user_file users; }
        }
    }"#;

struct Nginx {
    process: Child,
    address: String,
    files: Sandbox,
}

impl Nginx {
    fn start() -> Self {
        let files = sandbox!();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        files.write("nginx.conf", CONFIGURATION.replace("ADDRESS", &address));
        files.write("users", "reader:{PLAIN}p@ss\n");
        let program = which::which("nginx").unwrap_or("/usr/sbin/nginx".into());
        let process = Command::new(program).args(["-e", "log", "-c", "nginx.conf", "-p"]).arg(files.path("")).spawn();
        let mut nginx = Self { process: process.expect("./dev test installs nginx"), address, files };
        // It writes this file once it listens.
        while !nginx.files.path("pid").exists() {
            assert!(nginx.process.try_wait().unwrap().is_none(), "nginx did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// Builds `hello` with `compiler`, as a machine would whose own cache is empty.
fn build(sandbox: &Sandbox, compiler: &str, url: &str) -> Outcome {
    fs::remove_dir_all(sandbox.path("cache")).ok();
    let mut command = sandbox.command(compiler);
    command.args(["build", "hello.dll", "-O0", "--timings", "--warnings-as-errors", "--remote-cache", url]);
    command.env("CILC_CACHE_DIR", "cache").env("DOTNET_ROOT", &*dotnet::ROOT).env("NO_PROXY", "127.0.0.1");
    Outcome::of(&mut command).succeeds()
}

/// How many units there were, and how many of them were compiled.
fn counts(outcome: &Outcome) -> (usize, usize) {
    let line = outcome.stderr.lines().find(|line| line.starts_with("codegen")).unwrap();
    let counts: Vec<usize> = line.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    (counts[0], counts[0] - counts[1])
}

const CILC: &str = env!("CARGO_BIN_EXE_cilc");

#[test]
fn machines_with_the_same_compiler_share_units_and_repair_damage() {
    let (nginx, first, second) = (Nginx::start(), with_hello(), with_hello());
    let url = format!("http://{}/cache", nginx.address);
    let (units, compiled) = counts(&build(&first, CILC, &url));
    assert_eq!(compiled, units);
    let (results, objects) = (nginx.files.files("cache/ac"), nginx.files.files("cache/cas"));
    assert_eq!(results.len(), units);
    assert!(objects.iter().all(|path| path.ends_with(format!("{:x}", Sha256::digest(nginx.files.read(path))))));

    // The packages hold a stripped copy.
    Outcome::of(second.tool("objcopy --strip-all").arg(CILC).arg("copy")).succeeds();
    let copy = second.path("copy").to_str().unwrap().to_owned();
    let compiled_by_second = |url: &str| {
        let outcome = build(&second, &copy, url);
        assert!(!outcome.stderr.contains("CILC"), "{}", outcome.stderr);
        assert!(first.read("hello") == second.read("hello"));
        counts(&outcome).1
    };
    assert_eq!(compiled_by_second(&url), 0);

    nginx.files.write(&results[0], "not a result");
    nginx.files.write(&results[1], nginx.files.read(&results[2]));
    assert_eq!(compiled_by_second(&format!("http://reader:p%40ss@{}/guarded", nginx.address)), 2);
    assert_eq!(compiled_by_second(&url), 2);
    nginx.files.write(&objects[0], "not an object");
    fs::remove_file(&objects[1]).unwrap();
    assert_eq!(compiled_by_second(&url), 2);
    assert_eq!(compiled_by_second(&url), 0);

    let refused = build(&first, CILC, &format!("http://reader:secret@{}/guarded", nginx.address));
    assert!(!refused.mentions(&["warning CILC2401", "401"]).stderr.contains("secret"));
}

#[test]
fn another_compiler_takes_none_of_the_units() {
    let (nginx, sandbox) = (Nginx::start(), with_hello());
    let url = format!("http://{}/cache", nginx.address);
    let cold = counts(&build(&sandbox, CILC, &url));
    fs::copy(CILC, sandbox.path("original")).unwrap();
    tool(&sandbox, "objcopy --strip-all --remove-section .note.gnu.build-id original other").succeeds();
    assert_eq!(counts(&build(&sandbox, sandbox.path("other").to_str().unwrap(), &url)), cold);
}

/// Serves each request with `answer`. Gives the URL, and the number of requests so far.
pub fn mock_server(answer: fn(TcpStream)) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&requests);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            counter.fetch_add(1, Ordering::Relaxed);
            std::thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                answer(stream);
            });
        }
    });
    (url, requests)
}

#[test]
fn a_server_that_does_not_work_is_dropped_and_the_build_goes_on() {
    let hangs_up: fn(TcpStream) = drop;
    let is_silent = |mut stream: TcpStream| _ = std::io::copy(&mut stream, &mut std::io::sink());
    let babbles = |mut stream: TcpStream| _ = stream.write_all(b"\x00\x01 this is not HTTP\r\n\r\n");
    let fails = |mut stream: TcpStream| _ = stream.write_all(b"HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n");
    let sandbox = with_hello();
    for answer in [hangs_up, is_silent, babbles, fails] {
        let (url, requests) = mock_server(answer);
        let outcome = build(&sandbox, CILC, &url).mentions(&["warning CILC2401", &url]);
        assert!(requests.load(Ordering::Relaxed) <= counts(&outcome).0, "{}", outcome.stderr);
        execute(&sandbox, "hello").prints(GREETING);
    }
}

#[test]
fn a_url_of_another_protocol_is_a_wrong_command_line() {
    let outcome = cilc(&sandbox!(), "build a.dll --remote-cache grpc://127.0.0.1").mentions(&["expected http://"]);
    assert_eq!(outcome.status.code(), Some(2));
}
