//! What `kb-web` serves and refuses. `tests/web/run` tries the page in a browser.

use crate::harness::*;
use std::io::Write;

pub struct Page {
    host: String,
    token: String,
}

impl Page {
    pub fn open(w: &World, flags: &str) -> Self {
        w.start(&format!("exec kb-web {flags} >address"));
        wait_until("the address", || w.read("address").ends_with('\n'));
        let url = w.lines("cat address; rm address")[0]["url"].as_str().unwrap().to_owned();
        let parts: Vec<_> = url.split('/').collect();
        Self { host: parts[2].into(), token: parts[3].into() }
    }

    fn raw(&self, head: &str, body: &str) -> (u32, String) {
        let mut stream = std::net::TcpStream::connect(&self.host).unwrap();
        let head = head.replace("TOKEN", &self.token).replace("HOST", &self.host);
        write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        (answer[9..12].parse().unwrap(), answer)
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, answer) =
            self.raw(&format!("GET /TOKEN/api/{path} HTTP/1.0\r\nHost: HOST"), "");
        assert_eq!(status, 200, "{answer}");
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    pub fn post(&self, path: &str, body: Value) -> u32 {
        self.raw(
            &format!("POST /TOKEN/api/{path} HTTP/1.0\r\nHost: HOST\r\nOrigin: http://HOST"),
            &body.to_string(),
        )
        .0
    }
}

#[test]
fn only_its_own_address_gets_in_and_no_command_does() {
    let w = World::new("");
    let page = Page::open(&w, "");
    assert!(page.host.starts_with("127.0.0.1:"));
    for head in [
        "GET / HTTP/1.0\r\nHost: HOST",
        "POST /api/tasks HTTP/1.0\r\nHost: HOST",
        "POST /TOKENx/api/tasks HTTP/1.0\r\nHost: HOST",
        "POST /TOKEN/api/tasks HTTP/1.0",
        "POST /TOKEN/api/tasks HTTP/1.0\r\nHost: localhost.example",
        "POST /TOKEN/api/tasks HTTP/1.0\r\nHost: HOST\r\nOrigin: http://127.0.0.1:1",
        "POST /TOKEN/api/tasks HTTP/1.0\r\nHost: HOST\r\nOrigin: null",
    ] {
        assert_eq!(page.raw(head, r#"{"title": "t"}"#).0, 403, "{head}");
    }
    assert_has(
        page.raw("GET /TOKEN/ HTTP/1.0\r\nHost: localhost:9", "").1,
        "Content-Security-Policy: default-src 'none'",
    );
    assert_eq!(
        ["command", "verify"]
            .map(|field| page.post("tasks", json!({"title": "t", field: ["true"]}))),
        [400; 2]
    );
    assert_eq!(Page::open(&w, "--read-only").post("tasks", json!({"title": "t"})), 403);
    assert_eq!((w.sh("kb list"), page.post("tasks", json!({"title": "t"}))), (String::new(), 200));
}

#[test]
fn it_shows_the_board_by_its_rules_and_never_a_lease() {
    let w = crate::views::night();
    let page = Page::open(&w, "");
    let secret =
        w.lines("cat board/runs/5/plan.json")[0]["lease"].as_str().unwrap()[2..].to_owned();
    let all = ["board", "timeline", "task/5", "run/5/log", "task/1/diff", "task/4"]
        .map(|path| page.get(path));
    assert!(!json!(all).to_string().contains(&secret));
    assert_eq!(
        (all[1]["rows"].as_array().unwrap().len(), all[5]["graph"].as_array().unwrap().len()),
        (2, 3)
    );
    assert_has(all[4]["patch"].clone(), "+++ b/work");
    let accept = |task: i64| {
        let version = page.get(&format!("task/{task}"))["need"]["version"].take();
        json!({"task": task, "version": version, "remedy": "accept"})
    };
    let twice = accept(3);
    assert_eq!(
        [accept(2), twice.clone(), twice].map(|decision| page.post("needs", decision)),
        [400, 200, 400]
    );
}

#[test]
fn a_column_is_filtered_and_paged() {
    let w = World::new("");
    w.feed(
        "kb add -",
        (1..=60)
            .map(|n| json!({"title": format!("Fix {}", if n % 2 == 0 { "100%" } else { "1000" })}))
            .collect::<Value>()
            .to_string(),
    )
    .ok();
    let page = Page::open(&w, "");
    let first = page.get("board?text=fix+100%25")["columns"]["ready"].take();
    assert_eq!((&first["cards"][24]["task"], &first["has_more"]), (&json!(50), &json!(true)));
    let second = page.get("board?text=fix+100%25&ready=50")["columns"]["ready"].take();
    assert_eq!(column(second["cards"].as_array().unwrap(), "task"), json!([52, 54, 56, 58, 60]));
}

#[test]
fn a_request_that_promises_a_huge_body_is_refused_and_the_page_stays_up() {
    let w = World::new("");
    let page = Page::open(&w, "");
    let mut stream = std::net::TcpStream::connect(&page.host).unwrap();
    let head = format!(
        "POST /api/tasks HTTP/1.0\r\nHost: {}\r\nContent-Length: {}",
        page.host,
        1u64 << 60
    );
    write!(stream, "{head}\r\n\r\n").unwrap();
    assert_has(std::io::read_to_string(stream).unwrap(), "403 Forbidden");
    assert_eq!(page.post("tasks", json!({"title": "t"})), 200);
}
