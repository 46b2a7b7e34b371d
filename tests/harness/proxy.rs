//! A TCP proxy. It plays a Service in front of replicas, or a network that is slow or drops connections.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
struct State {
    backends: Vec<u16>,
    /// Each caller, its backend, and the thread that ends when the caller has closed.
    open: Vec<(TcpStream, TcpStream, JoinHandle<()>)>,
}

pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn start(backends: &[u16]) -> Self {
        Self::with_round_trip(backends, Duration::ZERO)
    }

    pub fn with_round_trip(backends: &[u16], round_trip: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        proxy.route_to(backends);
        let state = Arc::downgrade(&proxy.state);
        std::thread::spawn(move || {
            for (turn, caller) in listener.incoming().flatten().enumerate() {
                let Some(state) = state.upgrade() else { return };
                let mut state = state.lock();
                let port = turn
                    .checked_rem(state.backends.len())
                    .map(|index| state.backends[index]);
                let Some(Ok(backend)) = port.map(|port| TcpStream::connect(("127.0.0.1", port)))
                else {
                    continue;
                };
                let sending = pipe(&caller, &backend, round_trip / 2);
                pipe(&backend, &caller, round_trip / 2);
                state.open.push((caller, backend, sending));
            }
        });
        proxy
    }

    /// New connections go to these ports in turn. As with a Service, open ones stay where they are.
    pub fn route_to(&self, backends: &[u16]) {
        self.state.lock().backends = backends.to_vec();
    }

    pub fn drop_connections(&self) {
        for (caller, backend, _) in self.state.lock().open.drain(..) {
            _ = [caller, backend].map(|stream| stream.shutdown(Shutdown::Both));
        }
    }

    /// Closes the connections and waits until each caller has noticed, so that its next call does not fail on one.
    pub fn retire_connections(&self) {
        let open = std::mem::take(&mut self.state.lock().open);
        for (caller, _, sending) in open {
            _ = caller.shutdown(Shutdown::Write);
            sending.join().unwrap();
        }
    }
}

fn pipe(from: &TcpStream, to: &TcpStream, delay: Duration) -> JoinHandle<()> {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        if delay.is_zero() {
            _ = std::io::copy(&mut from, &mut to);
        } else {
            copy_late(&mut from, &mut to, delay);
        }
        _ = to.shutdown(Shutdown::Write);
    })
}

fn copy_late(from: &mut TcpStream, to: &mut TcpStream, delay: Duration) {
    let (send, receive) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = [0; 16384];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                _ = send.send((Instant::now() + delay, buffer[..length].to_vec()));
            }
        });
        for (due, bytes) in receive {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            _ = to.write_all(&bytes);
        }
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.drop_connections();
    }
}
