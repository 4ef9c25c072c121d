//! `tests/service/Shop` under load from wrk: what a request costs, how soon the first is answered, and peak memory.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cilc_tests::{Outcome, Sandbox, dotnet};

use crate::measure::{CommandLine, alternate, median};
use crate::table;

/// Starting is quick and noisy, so each pair that is asked for stands for this many.
const STARTS_PER_PAIR: usize = 5;
const WARM_SECONDS: u32 = 6;
const LOAD_SECONDS: u32 = 4;
const TRAINING_SECONDS: u32 = 2;
/// The unit of the times in `/proc`, which is the same on every x86-64 Linux.
const TICK_MICROSECONDS: f64 = 10_000.0;

const ORDER: &str = r#"{"id":7,"customer":"a@b.test","lines":[{"dish":"soup","count":2,"size":1,"price":3.5}]}"#;

/// What it exercises, its path, and the body that it posts.
type Request = (&'static str, &'static str, Option<&'static str>);

const REQUESTS: [Request; 4] = [
    ("Text", "/", None),
    ("Validated JSON", "/api/orders", Some(ORDER)),
    ("MVC", "/bills/2", None),
    ("Razor", "/orders/3", None),
];

struct Server {
    process: Child,
    url: String,
    first_response: Duration,
}

struct Load {
    cpu_microseconds: f64,
    p99_milliseconds: f64,
}

/// The figures, as a table.
pub fn measure(sandbox: &Sandbox, pairs: usize, profile: bool) -> String {
    sandbox.copy_directory("tests/service");
    Outcome::of(sandbox.dotnet().args(["publish", "Shop", "--disable-build-servers", "-o", "app"])).succeeds();
    let mut contenders =
        vec![("`dotnet`", vec![dotnet::host().into(), "Shop.dll".into()]), ("cilc", compile(sandbox, "", "plain"))];
    contenders.extend(profile.then(|| ("With a profile", compile_with_profile(sandbox))));

    let start = |contender: usize| Server::start(sandbox, &contenders[contender].1);
    let starts = alternate(contenders.len(), pairs * STARTS_PER_PAIR, |contender| start(contender).first_response);
    let runs = alternate(contenders.len(), pairs, |contender| {
        let server = start(contender);
        let loads =
            REQUESTS.map(|request| [WARM_SECONDS, LOAD_SECONDS].map(|time| server.load(sandbox, request, time)));
        (loads.map(|[_, warm]| warm), server.peak_mebibytes())
    });

    let mut rows = vec![[""].into_iter().chain(contenders.iter().map(|(name, _)| *name)).map(String::from).collect()];
    let mut add_row = |title: String, figure: &dyn Fn(usize) -> f64| {
        let cell = |contender| match contender {
            0 => format!("{:.1}", figure(0)),
            _ => format!("{:.1} ({:.2})", figure(contender), figure(contender) / figure(0)),
        };
        rows.push([title].into_iter().chain((0..contenders.len()).map(cell)).collect());
    };
    add_row("First response, ms".into(), &|side| median(starts[side].iter().map(|time| time.as_secs_f64() * 1e3)));
    add_row("Peak memory, MiB".into(), &|side| median(runs[side].iter().map(|&(_, peak)| peak)));
    for (index, (name, ..)) in REQUESTS.iter().enumerate() {
        let loads = |side: usize| runs[side].iter().map(move |(loads, _)| &loads[index]);
        add_row(format!("{name}: CPU per request, us"), &|side| median(loads(side).map(|it| it.cpu_microseconds)));
        add_row(format!("{name}: p99, ms"), &|side| median(loads(side).map(|it| it.p99_milliseconds)));
    }
    table::markdown(&rows)
}

fn compile(sandbox: &Sandbox, flags: &str, name: &str) -> CommandLine {
    Outcome::of(&mut sandbox.cilc(&format!("build app/Shop.dll {flags} -o app/{name}"))).succeeds_quietly();
    vec![sandbox.path("app").join(name).into()]
}

fn compile_with_profile(sandbox: &Sandbox) -> CommandLine {
    let mut trainer = Server::start(sandbox, &compile(sandbox, "-O0 --profile-generate", "trainer"));
    for request in REQUESTS {
        trainer.load(sandbox, request, TRAINING_SECONDS);
    }
    Outcome::of(sandbox.command("sh").arg("-c").arg(format!("kill {}", trainer.process.id()))).succeeds();
    trainer.process.wait().unwrap();
    compile(sandbox, "--profile-use app/cilc.profile", "profiled")
}

impl Server {
    fn start(sandbox: &Sandbox, line: &CommandLine) -> Server {
        let url = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).args(["--urls", &url]).stdout(Stdio::null());
        // A killed process leaves its diagnostic socket behind.
        command.current_dir(sandbox.path("app")).envs(["HOME", "TMPDIR"].map(|name| (name, sandbox.path("app"))));

        let began = Instant::now();
        let mut server = Server { process: command.spawn().unwrap(), url, first_response: Duration::ZERO };
        while let Err(cause) = client.get(&server.url).call() {
            let is_starting = matches!(cause, ureq::Error::Io(_)) && server.process.try_wait().unwrap().is_none();
            assert!(is_starting, "{line:?} does not answer: {cause}");
            std::thread::sleep(Duration::from_millis(2));
        }
        server.first_response = began.elapsed();
        server
    }

    fn load(&self, sandbox: &Sandbox, (_, path, body): Request, seconds: u32) -> Load {
        let posts = body.map_or_else(String::new, |body| format!("wrk.method, wrk.body = 'POST', [==[{body}]==]"));
        let reports = "function done(all, latency)
            local failed = all.errors.status + all.errors.read + all.errors.write + all.errors.timeout
            print(string.format('[%d, %d, %d]', all.requests, failed, latency:percentile(99)))
        end";
        sandbox.write("load.lua", format!("{posts}\n{reports}"));
        let mut wrk = sandbox.command("wrk");
        wrk.args(["--threads=1", "--connections=32", "--script=load.lua", "--header=Content-Type: application/json"]);
        wrk.arg(format!("--duration={seconds}")).arg(format!("{}{path}", self.url));

        let before = self.cpu_microseconds();
        let report = Outcome::of(&mut wrk).succeeds().text();
        let [requests, failed, p99]: [f64; 3] = serde_json::from_str(report.lines().last().unwrap()).unwrap();
        assert!(failed == 0.0, "{report}");
        Load { cpu_microseconds: (self.cpu_microseconds() - before) / requests, p99_milliseconds: p99 / 1e3 }
    }

    fn cpu_microseconds(&self) -> f64 {
        let status = self.read("stat");
        let user_and_system = status.split(' ').skip(13).take(2);
        user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() * TICK_MICROSECONDS).sum()
    }

    fn peak_mebibytes(&self) -> f64 {
        let status = self.read("status");
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        kibibytes.unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.process.id())).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
