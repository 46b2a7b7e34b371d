//! A TCP proxy. It plays a Service in front of replicas, or a network that is slow, falls silent or drops connections.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
struct State {
    backends: Vec<u16>,
    silence: Arc<Silence>,
    /// Each caller, its backend, and the thread that ends when the caller has closed.
    open: Vec<(TcpStream, TcpStream, JoinHandle<()>)>,
}

/// A connection that carries this many bytes to its caller passes nothing on from then on. 0 for none.
type Silence = AtomicUsize;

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
                let sending = pipe(&caller, &backend, round_trip / 2, Arc::default());
                pipe(&backend, &caller, round_trip / 2, state.silence.clone());
                state.open.push((caller, backend, sending));
            }
        });
        proxy
    }

    /// New connections go to these ports in turn. As with a Service, open ones stay where they are.
    pub fn route_to(&self, backends: &[u16]) {
        self.state.lock().backends = backends.to_vec();
    }

    /// From now on, a connection that brings its caller this many bytes stays open and brings no more.
    pub fn fall_silent_after(&self, bytes: Option<usize>) {
        self.state.lock().silence.store(bytes.unwrap_or(0), Relaxed);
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

fn pipe(
    from: &TcpStream,
    to: &TcpStream,
    delay: Duration,
    silence: Arc<Silence>,
) -> JoinHandle<()> {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        if delay.is_zero() {
            if !copy_until_silenced(&mut from, &mut to, &silence) {
                return;
            }
        } else {
            copy_late(&mut from, &mut to, delay);
        }
        _ = to.shutdown(Shutdown::Write);
    })
}

/// False if the connection has fallen silent, and so must stay open.
fn copy_until_silenced(from: &mut TcpStream, to: &mut TcpStream, silence: &Silence) -> bool {
    let (mut buffer, mut carried) = ([0; 16384], 0);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let limit = silence.load(Relaxed);
        carried = if limit == 0 { 0 } else { carried + length };
        if carried > limit {
            return false;
        }
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    true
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
