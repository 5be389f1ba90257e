//! One actor's use of one board.

use kb_board::Actor;
use kb_host::Home;

#[derive(Debug, Clone)]
pub struct Client {
    pub home: Home,
    pub actor: Actor,
}
