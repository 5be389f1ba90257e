//! A web service on loopback that notes what it is sent.

use super::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tiny_http::{Header, Response, Server};

#[derive(Clone, Debug)]
pub struct Received {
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
        let server = Server::http("127.0.0.1:0").unwrap();
        let service =
            Self { url: format!("http://{}/hook", server.server_addr()), received: Arc::default() };
        let received = service.received.clone();
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let raw = std::io::read_to_string(request.as_reader()).unwrap();
                let headers = request
                    .headers()
                    .iter()
                    .map(|header| {
                        (header.field.to_string().to_lowercase(), header.value.to_string())
                    })
                    .collect();
                received.lock().unwrap().push(Received {
                    headers,
                    body: serde_json::from_str(&raw).unwrap(),
                    raw,
                });
                let (status, header, body) = answer(number);
                let mut response = Response::from_string(body).with_status_code(status);
                header.parse::<Header>().into_iter().for_each(|header| response.add_header(header));
                _ = request.respond(response);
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
