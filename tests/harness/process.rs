//! Child processes, which never outlive their test.

use std::io::{Seek, Write};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{eventually, until};

/// A port below the range that the kernel hands to clients, so that none takes it before its server starts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..30_000).into());
    std::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub struct Process {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// A process that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end, with this on its standard input.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref())
        .and_then(|()| file.rewind())
        .unwrap();
    Process::start(command.stdin(file)).finish()
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, |_| ())
    }

    /// `redirect` may send the output elsewhere than to this process's files.
    pub fn start_with(command: &mut Command, redirect: impl FnOnce(&mut Command)) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        redirect(
            command
                .stdout(stdout.reopen().unwrap())
                .stderr(stderr.reopen().unwrap()),
        );
        let child = command.spawn().unwrap_or_else(|error| {
            panic!(
                "cannot start {:?}: {error}. `scripts/with-cluster-tools` puts it on PATH.",
                command.get_program()
            )
        });
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stderr).unwrap()).into_owned()
    }

    /// The whole lines of standard output so far, as JSON.
    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The most memory that it has held, where the system tells.
    pub fn peak_mib(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        Some(
            status
                .split_once("VmHWM:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()?
                / 1024.0,
        )
    }

    #[track_caller]
    pub fn assert_stayed_under_mib(&self, limit: f64) {
        if cfg!(target_os = "linux") {
            let peak = self.peak_mib().unwrap();
            assert!(peak < limit, "it took {peak} MiB");
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Returns when its standard error has said this.
    #[track_caller]
    pub fn await_progress(&mut self, says: &str) {
        until(says, || {
            let is_running = self.is_running();
            let has_said = self.stderr().contains(says);
            assert!(is_running || has_said, "{}{}", self.stdout(), self.stderr());
            has_said
        });
    }

    pub fn finish(&mut self) -> Ran {
        let status = eventually("a process to end", || self.child.try_wait().unwrap());
        Ran {
            code: status.code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    let whole = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    whole
        .map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")))
        .collect()
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        super::assert_contains(&self.text(), parts);
        self
    }

    /// The command could not do its job, and names the cause in one line.
    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) {
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.text());
        self.exits(2).says(parts);
    }

    /// The rest of the first line that has these words, such as the command after `Fix: `.
    #[track_caller]
    pub fn after(&self, words: &str) -> String {
        let text = self.text();
        let Some((_, rest)) = text.split_once(words) else {
            panic!("{words:?} is not in:\n{text}");
        };
        rest.lines().next().unwrap_or_default().to_owned()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

/// Each line's workload as `Kind/name`, with the value of one more field.
pub fn by_workload(lines: &[Value], field: &str) -> Value {
    let pair = |line: &Value| {
        let [kind, name] = ["kind", "name"].map(|key| line["workload"][key].as_str().unwrap());
        (format!("{kind}/{name}"), line[field].clone())
    };
    Value::Object(lines.iter().map(pair).collect())
}
