//! A lean HTTP/1.1 client over TLS, since it shares the cores with the server that it measures.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::support::server::Server;
use crate::workload::Review;

/// A server under test.
pub(crate) struct Endpoint {
    address: String,
    path: &'static str,
    tls: Arc<ClientConfig>,
    process: u32,
    /// The CPU time of each thread that was ever seen, in microseconds.
    threads: Mutex<HashMap<OsString, f64>>,
}

pub(crate) struct Connection<'e>(&'e Endpoint, BufReader<StreamOwned<ClientConnection, TcpStream>>);

/// What came of some seconds of load.
pub(crate) struct Round {
    /// The server's own CPU time for each review, in microseconds.
    pub(crate) cpu: f64,
    pub(crate) per_second: f64,
    /// In milliseconds.
    pub(crate) latencies: Vec<f64>,
}

impl Endpoint {
    pub(crate) fn new(address: &str, path: &'static str, authority: &str, process: u32) -> Self {
        let mut roots = RootCertStore::empty();
        for certificate in pem::parse_many(authority).unwrap() {
            roots.add(certificate.into_contents().into()).unwrap();
        }
        #[expect(deprecated, reason = "it is the provider that the server has")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_root_certificates(roots).with_no_client_auth().into();
        Self { address: address.to_owned(), path, tls, process, threads: Mutex::default() }
    }

    pub(crate) fn of(server: &Server) -> Self {
        Self::new(&server.address, "/validate", &server.authority(), server.process.child.id())
    }

    pub(crate) fn connect(&self) -> Connection<'_> {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        let session = ClientConnection::new(self.tls.clone(), "127.0.0.1".try_into().unwrap());
        Connection(self, BufReader::new(StreamOwned::new(session.unwrap(), socket)))
    }

    /// User and system time of all its threads, in microseconds.
    ///
    /// The process counts in ticks of 10 ms, and its threads in nanoseconds, but they take their counts
    /// with them when they end. Neither counts too much, so the greater is the better.
    pub(crate) fn cpu(&self) -> f64 {
        const MICROSECONDS_PER_TICK: f64 = 10_000.0;
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process)).unwrap();
        let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        let ticks: f64 = ticks.map(|count| count.parse::<f64>().unwrap()).sum();
        let mut threads = self.threads.lock();
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.process)).unwrap().flatten() {
            let stat = std::fs::read_to_string(thread.path().join("schedstat")).unwrap_or_default();
            let nanoseconds = stat.split(' ').next().and_then(|count| count.parse::<f64>().ok());
            threads.extend(nanoseconds.map(|count| (thread.file_name(), count / 1e3)));
        }
        threads.values().sum::<f64>().max(ticks * MICROSECONDS_PER_TICK)
    }

    /// In MiB.
    pub(crate) fn memory(&self) -> f64 {
        memory_of(self.process, "VmRSS:").unwrap()
    }

    /// Sends varied copies of a review on each connection, one after the other, and checks every answer.
    pub(crate) fn load(&self, review: &Review, connections: usize, time: Duration) -> Round {
        self.paced(review, connections, time, Duration::ZERO)
    }

    /// The same, with at most one review to each `beat` on a connection.
    pub(crate) fn paced(
        &self,
        review: &Review,
        connections: usize,
        time: Duration,
        beat: Duration,
    ) -> Round {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let mut connections: Vec<_> = (0..connections).map(|_| self.connect()).collect();
        connections.iter_mut().for_each(|connection| drop(connection.ask(review.as_recorded())));
        let (start, cpu_before) = (Instant::now(), self.cpu());
        let client = |mut connection: Connection<'_>| {
            let mut latencies = Vec::new();
            while start.elapsed() < time {
                let body = review.varied(SERIAL.fetch_add(1, Ordering::Relaxed));
                let sent = Instant::now();
                let answer = connection.ask(&body);
                latencies.push(sent.elapsed().as_secs_f64() * 1e3);
                review.verify(&answer);
                std::thread::sleep(beat.saturating_sub(sent.elapsed()));
            }
            latencies
        };
        let latencies: Vec<_> = std::thread::scope(|scope| {
            let clients: Vec<_> =
                connections.into_iter().map(|c| scope.spawn(|| client(c))).collect();
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        let count = latencies.len() as f64;
        Round {
            cpu: (self.cpu() - cpu_before) / count,
            per_second: count / start.elapsed().as_secs_f64(),
            latencies,
        }
    }
}

/// A line of a process's status, in MiB, while the process lives.
pub(crate) fn memory_of(process: u32, key: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<f64>().ok()? / 1024.0)
}

impl Connection<'_> {
    pub(crate) fn ask(&mut self, body: &str) -> Vec<u8> {
        let Self(Endpoint { path, .. }, stream) = self;
        let request = format!(
            "POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        let mut lines = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        assert_eq!(lines.next().unwrap(), "HTTP/1.1 200 OK");
        let length =
            |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
        match lines.filter_map(length).last() {
            Some(length) => read(stream, length),
            None => read_chunks(stream),
        }
    }
}

fn read(stream: &mut impl Read, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).unwrap();
    bytes
}

/// Go's servers send a long answer in chunks.
fn read_chunks(stream: &mut impl BufRead) -> Vec<u8> {
    let mut body = Vec::new();
    loop {
        let length = usize::from_str_radix(&stream.lines().next().unwrap().unwrap(), 16).unwrap();
        body.extend(&read(stream, length + "\r\n".len())[..length]);
        if length == 0 {
            return body;
        }
    }
}
