//! HTTP servers on loopback: of a folder, of git repositories, and of any answer that a test makes up.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use assert_cmd::Command;

pub struct Server {
    pub url: String,
    requests: Arc<AtomicUsize>,
}

pub struct Request {
    /// 0 for the server's first.
    pub number: usize,
    pub method: String,
    /// With its query.
    pub path: String,
    headers: Vec<String>,
    pub body: Vec<u8>,
}

impl Request {
    fn read(stream: &TcpStream, number: usize) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let headers: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let mut words = headers.first()?.split(' ').map(String::from);
        let mut request = Self { number, method: words.next()?, path: words.next()?, headers, body: Vec::new() };
        request.body = vec![0; request.header("Content-Length").parse().unwrap_or(0)];
        reader.read_exact(&mut request.body).ok()?;
        Some(request)
    }

    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}

impl Server {
    /// `answer` gives the bytes to send, head and all.
    pub fn answering(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (number, answer) = (requests.fetch_add(1, Ordering::SeqCst), answer.clone());
                std::thread::spawn(move || {
                    let request = Request::read(&stream, number)?;
                    stream.write_all(&answer(&request)).ok()
                });
            }
        });
        server
    }

    /// Serves a folder.
    pub fn start(folder: PathBuf) -> Self {
        Self::answering(move |request| file(&folder, request))
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

/// Each of `headers` ends with a line break.
pub fn reply(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n{headers}\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

pub fn file(folder: &Path, request: &Request) -> Vec<u8> {
    match fs::read(folder.join(request.path.trim_start_matches('/'))) {
        Ok(body) => reply(200, "", body),
        Err(_) => reply(404, "", ""),
    }
}

/// The answer of git's own server, which has `repository` at `/team/app.git`.
pub fn git(repository: &Path, request: &Request) -> Vec<u8> {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let mut backend = Command::new("git");
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", repository).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", path.trim_start_matches("/team/app.git")),
        ("QUERY_STRING", query),
        ("REQUEST_METHOD", &request.method),
        ("CONTENT_TYPE", request.header("Content-Type")),
        ("GIT_PROTOCOL", request.header("Git-Protocol")),
    ]);
    let output = backend.write_stdin(request.body.clone()).output().unwrap().stdout;
    let (head, body) = output.split_at(output.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 2);
    let head = str::from_utf8(head).unwrap();
    reply(head.strip_prefix("Status: ").map_or(200, |status| status[..3].parse().unwrap()), head, &body[2..])
}
