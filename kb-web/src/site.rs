//! What every request is served from.

use kb_ops::Client;

pub struct Site {
    pub client: Client,
    pub token: String,
    pub read_only: bool,
}
