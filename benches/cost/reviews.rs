//! The server's CPU and memory under a stream of reviews.

use std::io::{BufRead, BufReader, Read, Write};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Cluster, Guard, Process, TlsStream, case, connect, free_port, rollout_guard, until,
};
use crate::{against, cpu_time, median, quantile, timed};

pub const PARTS: &[crate::Part] = &[("reviews", cpu_and_memory), ("faults", under_faults)];

/// Many short rounds, so that the loads of one round meet the same noise.
const ROUNDS: usize = 61;
const CONNECTIONS: usize = 4;
const REVIEWS_PER_ROUND: usize = 2000;
/// More than the Event queue holds, so that it stays full and its writer busy.
const WORKLOADS: usize = 2000;

/// Whole HTTP requests, each about another workload. Environment variables and their managedFields make them larger.
fn requests(name: &str, times_the_size: usize, count: usize) -> Vec<Vec<u8>> {
    let mut review = case(name);
    let size = review.to_string().len() * times_the_size;
    for number in 0.. {
        if review.to_string().len() >= size {
            break;
        }
        for object in ["object", "oldObject"] {
            let (object, name) = (&mut review["request"][object], format!("SETTING_{number}"));
            let env = object["spec"]["template"]["spec"]["containers"][0]["env"]
                .as_array_mut()
                .unwrap();
            env.push(json!({"name": name, "value": "some value"}));
            let containers = &mut object["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:template"]
                ["f:spec"]["f:containers"];
            containers[r#"k:{"name":"app"}"#]["f:env"][format!(r#"k:{{"name":"{name}"}}"#)] =
                json!({".": {}, "f:name": {}, "f:value": {}});
        }
    }
    let request = |number| {
        review["request"]["name"] = json!(format!("workload-{number}"));
        let body = review.to_string();
        let head = "POST /validate/enforce?timeout=10s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json";
        format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
    };
    (0..count).map(request).collect()
}

/// Sends one request, and checks the answer.
fn call(stream: &mut BufReader<TlsStream>, request: &[u8], expected: &str) {
    stream.get_mut().write_all(request).unwrap();
    let head: Vec<_> = stream
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "))
        .unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    assert!(
        String::from_utf8_lossy(&body).contains(expected),
        "{head:?}"
    );
}

struct Load<'a> {
    name: &'a str,
    server: &'a Process,
    port: u16,
    ca: Vec<u8>,
    requests: Vec<Vec<u8>>,
    expected: &'a str,
}

impl<'a> Load<'a> {
    fn on(
        guard: &'a Guard,
        name: &'a str,
        (case, expected): (&str, &'a str),
        times_the_size: usize,
    ) -> Self {
        let requests = requests(case, times_the_size, WORKLOADS);
        Self {
            name,
            server: &guard.process,
            port: guard.port,
            ca: guard.ca(),
            requests,
            expected,
        }
    }

    /// The server's CPU per review, in microseconds.
    fn round(&self) -> f64 {
        let each = REVIEWS_PER_ROUND / CONNECTIONS / (self.requests[0].len() / 20_000 + 1);
        let before = cpu_time(self.server);
        std::thread::scope(|scope| {
            for connection in 0..CONNECTIONS {
                scope.spawn(move || {
                    let mut stream = BufReader::new(connect(self.port, &self.ca));
                    let requests = self
                        .requests
                        .iter()
                        .cycle()
                        .skip(connection * each)
                        .take(each);
                    requests.for_each(|request| call(&mut stream, request, self.expected));
                });
            }
        });
        (cpu_time(self.server) - before) / (each * CONNECTIONS) as f64
    }
}

pub fn cpu_and_memory() {
    let cluster = Cluster::without_controllers("");
    // Events are written for seconds after a round of denials. On one server the allowed rounds would pay for them.
    let [quiet, flooded] = [(); 2].map(|()| Guard::writing_events_to(&cluster.kubeconfig, ""));
    let bare_port = free_port();
    let bare = Process::start(
        rollout_guard(&format!("bare {bare_port}")).arg(quiet.dir.path().join("certs")),
    );
    until("the bare server", || {
        std::net::TcpStream::connect(("127.0.0.1", bare_port)).is_ok()
    });

    let allowed = ("deadline-moved", r#""allowed":true}"#);
    let denied = ("operator-reverts-daemonset", r#""allowed":false"#);
    let variable = ("reloader-variable-removed", r#""allowed":false"#);
    let only_read = |name, review| Load {
        server: &bare,
        port: bare_port,
        expected: "{}",
        ..Load::on(&quiet, name, review, 1)
    };
    let loads = [
        only_read("allowed, only read", allowed),
        Load::on(&quiet, "allowed", allowed, 1),
        Load::on(&quiet, "allowed, large", allowed, 10),
        only_read("denied, only read", denied),
        Load::on(&flooded, "denied", denied, 1),
        Load::on(&flooded, "denied, large", denied, 10),
        only_read("variable, only read", variable),
        Load::on(&flooded, "variable", variable, 1),
    ];
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| loads.each_ref().map(Load::round))
        .collect();
    for (place, load) in loads.iter().enumerate() {
        let cpu = median(&rounds.iter().map(|round| round[place]).collect::<Vec<_>>());
        println!(
            "{:>19}: {:6} bytes, {cpu:6.1} µs of CPU",
            load.name,
            load.requests[0].len()
        );
    }
    let place_of = |name| loads.iter().position(|load| load.name == name).unwrap();
    for (load, beside, target) in [
        ("allowed", "allowed, only read", 6.0),
        ("denied", "denied, only read", 6.0),
        ("variable", "variable, only read", 6.0),
        ("allowed, large", "allowed", 10.0),
        ("denied, large", "denied", 10.0),
    ] {
        let (load, beside) = (place_of(load), place_of(beside));
        let ratios: Vec<_> = rounds
            .iter()
            .map(|round| round[load] / round[beside])
            .collect();
        let [low, middle, high] = [0.25, 0.5, 0.75].map(|share| quantile(&ratios, share));
        println!(
            "{} / {}: {}, quartiles {low:.2} and {high:.2}",
            loads[load].name,
            loads[beside].name,
            against(target, middle)
        );
    }
    let [one, other] = [&quiet, &flooded].map(|guard| guard.process.peak_mib().unwrap());
    println!("peak MiB: {}", against(24.0, one.max(other)));
    assert!(
        flooded.metric("lines_dropped_total") == 0.0
            && flooded.metric("events_written_total") > 0.0
    );
}

pub fn under_faults() {
    let cluster = Cluster::without_controllers("");
    let mut guard = Guard::writing_events_to(&cluster.kubeconfig, "");
    cluster.api_server.signal(Signal::STOP);

    let mut stream = BufReader::new(connect(guard.port, &guard.ca()));
    let flood = requests("operator-reverts-daemonset", 1, 20_000);
    let took: Vec<_> = flood
        .iter()
        .map(|request| timed(|| call(&mut stream, request, r#""allowed":false"#)))
        .collect();
    let [median, high, highest] = [0.5, 0.99, 1.0].map(|share| quantile(&took, share));
    println!(
        "20,000 distinct findings, API server frozen: median {median:.0} µs, 99th percentile {high:.0}, slowest {highest:.0}"
    );
    println!(
        "peak MiB: {}",
        against(64.0, guard.process.peak_mib().unwrap())
    );

    let large = &requests("operator-reverts-daemonset", 1, 1)[0];
    let body = &large[large.iter().position(|byte| *byte == b'{').unwrap()..];
    let body = [body, &vec![b' '; (8 << 20) - body.len()]].concat();
    std::thread::scope(|scope| {
        for _ in 0..64 {
            let (client, body) = (guard.client(), &body);
            scope.spawn(move || {
                (0..10).for_each(|_| _ = client.try_send("POST", "/validate", body).unwrap())
            });
        }
    });
    println!(
        "then 64 callers with 8 MiB bodies, peak MiB: {}",
        against(128.0, guard.process.peak_mib().unwrap())
    );

    guard.process.signal(Signal::TERM);
    println!(
        "seconds to stop, API server still frozen: {}",
        against(20.0, timed(|| _ = guard.process.finish().ok()) / 1e6)
    );
}
