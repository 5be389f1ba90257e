//! A web service on loopback that notes what it is sent.

use super::Value;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub raw: String,
    pub body: Value,
}

pub struct Service {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Service {
    /// `answer` gives the status, one header and the body for the request of that number.
    pub fn start(answer: impl Fn(usize) -> (u16, String, &'static str) + Send + 'static) -> Self {
        Self::answering(move |number, _| {
            let (status, header, body) = answer(number);
            (status, header, body.into())
        })
    }

    /// As [`Service::start`], with an answer that depends on the request.
    pub fn answering(
        mut answer: impl FnMut(usize, &Received) -> (u16, String, String) + Send + 'static,
    ) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let service = Self {
            url: format!("http://{}/hook", server.local_addr().unwrap()),
            received: Arc::default(),
        };
        let received = service.received.clone();
        std::thread::spawn(move || {
            for (number, (mut stream, request)) in
                server.incoming().flatten().filter_map(read).enumerate()
            {
                received.lock().unwrap().push(request.clone());
                let (status, header, body) = answer(number, &request);
                let lines = [
                    format!("HTTP/1.1 {status} Answer"),
                    header,
                    format!("Content-Length: {}", body.len()),
                ];
                let head: String = lines
                    .iter()
                    .filter(|line| !line.is_empty())
                    .map(|line| format!("{line}\r\n"))
                    .collect();
                _ = write!(stream, "{head}Connection: close\r\n\r\n{body}");
            }
        });
        service
    }

    pub fn willing() -> Self {
        Self::start(|_| (200, String::new(), "ok"))
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

/// `None` if the sender went away first.
fn read(stream: TcpStream) -> Option<(TcpStream, Received)> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&length| length > 0)?;
    }
    let mut fields = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut fields);
    request.parse(head.as_bytes()).unwrap();
    let field = |field: &httparse::Header| {
        (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into())
    };
    let headers: HashMap<String, String> = request.headers.iter().map(field).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let raw = String::from_utf8(body).unwrap();
    Some((
        reader.into_inner(),
        Received {
            path: request.path.unwrap().into(),
            headers,
            body: if raw.is_empty() { Value::Null } else { serde_json::from_str(&raw).unwrap() },
            raw,
        },
    ))
}
