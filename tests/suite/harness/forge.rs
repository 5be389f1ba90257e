//! As little of a forge as gives a pass something to do.

use super::{Service, json};

impl Service {
    /// A forge that has one labelled issue, by someone with write access.
    pub fn forge_with_an_issue() -> Self {
        Self::answering(|_, request| {
            let (user, at) = (json!({"login": "ann"}), "2030-01-31T22:00:00Z");
            let label = json!({"name": "kb"});
            let page = "https://example.com/acme/shop";
            let answer = match request.path.split('?').next().unwrap().rsplit('/').next().unwrap() {
                "shop" => {
                    json!({"id": 1, "full_name": "acme/shop", "html_url": page, "permissions": {"admin": true}})
                }
                "issues" => json!([{
                    "number": 7, "html_url": format!("{page}/issues/7"), "title": "Fix it", "state": "open",
                    "updated_at": at, "user": user, "labels": [label],
                }]),
                "events" => {
                    json!([{"id": 1, "event": "labeled", "label": label, "actor": user, "created_at": at}])
                }
                "timeline" => {
                    json!([{"id": 1, "type": "label", "body": "1", "label": label, "user": user, "created_at": at}])
                }
                "permission" => json!({"permission": "write"}),
                _ => json!([]),
            };
            (200, String::new(), answer.to_string())
        })
    }
}
